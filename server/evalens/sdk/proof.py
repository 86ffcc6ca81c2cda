"""Validation plans and proof bundles, from code."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from evalens.history.files import read_json
from evalens.proof import bundle, contracts, plan, pointers
from evalens.reports.files import write_whole
from evalens.reports.text import json_text
from evalens.sdk.collector import collector_paused
from evalens.sdk.comparing import RunLike, resolve
from evalens.sdk.job import Job, Runnable
from evalens.sdk.options import RunOptions
from evalens.sdk.parts import StrPath

# "KIND:ID", or the pointer as the contract has it.
Pointer = str | Mapping[str, Any]


class Proof(dict[str, Any]):
    """A plan or a bundle, as its JSON. A bundle is true only if its verdict is `passed`."""

    def write(self, file: StrPath) -> None:
        write_whole(Path(file), json_text(self, indent=2))

    def __bool__(self) -> bool:
        return self.get("schema") == contracts.PLAN or self.get("verdict") == "passed"


@collector_paused()
def proof_plan(
    suite: Runnable,
    objective: str,
    *,
    subject: Pointer | None = None,
    verifier: Pointer | None = None,
    require_evidence: Sequence[str] = (),
    **options: Unpack[RunOptions],
) -> Proof:
    """A `hasna.validation_plan.v1` with a check for each selected case, bound to the case as it is now."""
    suites = Job(suite, options, lazily=False).suites
    return Proof(plan.make_plan(suites, objective, pointers.parties(subject, verifier), require_evidence))


@collector_paused()
def proof_bundle(
    *runs: RunLike,
    plan: Mapping[str, Any] | StrPath | None = None,
    subject: Pointer | None = None,
    verifier: Pointer | None = None,
    evidence: Sequence[str | Mapping[str, Any]] = (),
    risks: Sequence[str] = (),
) -> Proof:
    """A `hasna.proof_bundle.v1` of a run, by default the latest. Evidence is "KIND=FILE", "KIND=URI" or a pointer."""
    run, parties = resolve(runs or ["latest"], Path.cwd()), pointers.parties(subject, verifier)
    # A file that holds `null` is a bad plan, and not the lack of one.
    planned = None if plan is None else _document(plan) or {}
    return Proof(bundle.make_bundle(run, planned, parties, list(map(pointers.evidence, evidence)), risks))


@collector_paused()
def verify_proof(document: Mapping[str, Any] | StrPath) -> list[contracts.Breach]:
    """How a plan or a bundle breaks its contract, each with a `path` and a `message`. Empty if it is valid."""
    return contracts.breaches(_document(document))


def _document(given: Mapping[str, Any] | StrPath) -> Any:
    return read_json(Path(given)) if isinstance(given, str | os.PathLike) else dict(given)
