"""The parts that plans and bundles share."""

from __future__ import annotations

import hashlib
import stat
import time
import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evalens.model.finished import timestamp
from evalens.project.loading import UsageError
from evalens.proof.contracts import breaches, is_uri

# Our key in a document's `metadata`.
OURS = "evalens"


def parties(subject: str | Mapping[str, Any] | None, verifier: str | Mapping[str, Any] | None) -> dict[str, Any]:
    """Those that are given, from `KIND:ID` or as they are."""
    given = {"subject": (subject, "release:1.4.0"), "verifier": (verifier, "human:ada")}
    found: dict[str, Any] = {}
    for role, (value, example) in given.items():
        if isinstance(value, str):
            kind, _, name = value.partition(":")
            if not kind or not name:
                raise UsageError(f"Give the {role} as KIND:ID, such as {example}.")
            found[role] = {"kind": kind, "id": name}
        elif value is not None:
            found[role] = dict(value)
    return found


def evidence(given: str | Mapping[str, Any]) -> dict[str, Any]:
    """From `KIND=URI`, or from `KIND=FILE`, of which only the name and the hash are kept."""
    if not isinstance(given, str):
        return dict(given)
    kind, _, where = given.partition("=")
    if not where:
        raise UsageError("Give evidence as KIND=FILE or KIND=URI, such as report=report.html.")
    if is_uri(where):
        return {"id": where, "kind": kind, "uri": where}
    try:
        # A pipe or a device may never end.
        if not stat.S_ISREG(Path(where).stat().st_mode):
            raise UsageError(f"The evidence `{where}` is not a regular file.")
        with Path(where).open("rb") as file:
            return {"id": Path(where).name, "kind": kind, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}
    except OSError as error:
        raise UsageError(f"The evidence `{where}` cannot be read: {error.strerror}.") from None


def check_ids(cases: Sequence[tuple[str, str]]) -> list[str]:
    """For pairs of a suite's name and a case's id. One result must not answer for two checks."""
    counts = Counter(case for _, case in cases)
    return [case if counts[case] == 1 else f"{suite}:{case}" for suite, case in cases]


def document(schema: str, fields: dict[str, Any]) -> dict[str, Any]:
    """Raises UsageError, since only what the user gave can break the contract."""
    whole = {"schema": schema, "id": str(uuid.uuid4()), "createdAt": timestamp(time.time()), **fields}
    if found := breaches(whole):
        raise UsageError(f"That would be no valid {schema}. {found[0]}")
    return whole
