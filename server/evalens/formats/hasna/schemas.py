"""JSON Schema as Ajv reads it by default: draft 7, with `nullable`, and with no keyword that it does not know."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from evalens.formats.foreign.ajv import DRAFT_7, as_in_ajv, parts
from evalens.formats.lints import warning
from evalens.formats.lints.schemas import lint_schema
from evalens.model.languages import schema_errors
from evalens.syntax.spans import Finding, KeyPath

_ALWAYS_FAILS = "In @hasna/evals this assertion always fails."


def as_draft_7(written: dict[str, Any] | bool) -> dict[str, Any]:
    """For a valid schema."""
    return as_in_ajv(written if isinstance(written, dict) else {} if written else {"not": {}}) | {"$schema": DRAFT_7}


def check_schema(written: Any, path: KeyPath) -> Iterator[Finding]:
    if isinstance(written, bool):
        written = as_draft_7(written)
    if isinstance(written, dict) and str(written.get("$schema", DRAFT_7)).rstrip("#") != DRAFT_7.rstrip("#"):
        yield Finding("bad-schema", f"Only draft 7 is read here. {_ALWAYS_FAILS}", (*path, "$schema"))
        return
    schema = written | {"$schema": DRAFT_7} if isinstance(written, dict) else written
    if errors := schema_errors(schema):
        yield from (Finding("bad-schema", f"{message} {_ALWAYS_FAILS}", (*path, *at)) for at, message in errors)
        return
    for finding in lint_schema(schema, path):
        if finding.code != "unknown-keyword":
            yield finding
        elif finding.path[-1] != "nullable":
            original = "@hasna/evals then passes any output." if finding.path[-1] == "$async" else _ALWAYS_FAILS
            yield finding._replace(message=f"{finding.message} {original}", severity="error")
    for at, part in parts(schema, path):
        for name in part:
            if name == "format" or name.startswith("x-"):
                does = "checks the format" if name == "format" else "passes over it"
                message = f"Ajv does not know `{name}` here. {_ALWAYS_FAILS} evalens {does}."
                yield warning("differs", message, (*at, name), "key")
