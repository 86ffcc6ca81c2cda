"""JSON Schema as Ajv reads it by default: draft 7, with `nullable`, and with no keyword that it does not know."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from evalens.formats.lints import warning
from evalens.formats.lints.schemas import lint_schema, subschemas
from evalens.model.languages import schema_errors
from evalens.syntax.spans import Finding, KeyPath

_DRAFT_7 = "http://json-schema.org/draft-07/schema#"
_ALWAYS_FAILS = "In @hasna/evals this assertion always fails."


def _parts(schema: Any, path: KeyPath) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    if isinstance(schema, dict):
        for name, value in list(schema.items()):
            for steps, inner in subschemas(name, value):
                yield from _parts(inner, (*path, name, *steps))
        yield path, schema


def as_draft_7(written: Any) -> dict[str, Any]:
    """For a valid schema. It changes the value that it is given."""
    schema: dict[str, Any] = written if isinstance(written, dict) else {} if written else {"not": {}}
    for _, part in list(_parts(schema, ())):
        if part.pop("nullable", False) is True and "type" in part:
            types = part["type"] if isinstance(part["type"], list) else [part["type"]]
            part["type"] = list(dict.fromkeys([*types, "null"]))
        # Draft 7 passes over all that stands beside a `$ref`, and Ajv does not.
        if "$ref" in part and len(part) > 1:
            part["allOf"] = [*part.get("allOf", ()), {"$ref": part.pop("$ref")}]
    return schema | {"$schema": _DRAFT_7}


def check_schema(written: Any, path: KeyPath) -> Iterator[Finding]:
    if isinstance(written, bool):
        written = as_draft_7(written)
    if isinstance(written, dict) and str(written.get("$schema", _DRAFT_7)).rstrip("#") != _DRAFT_7.rstrip("#"):
        yield Finding("bad-schema", f"Only draft 7 is read here. {_ALWAYS_FAILS}", (*path, "$schema"))
        return
    schema = written | {"$schema": _DRAFT_7} if isinstance(written, dict) else written
    if errors := schema_errors(schema):
        yield from (Finding("bad-schema", f"{message} {_ALWAYS_FAILS}", (*path, *at)) for at, message in errors)
        return
    for finding in lint_schema(schema, path):
        if finding.code != "unknown-keyword":
            yield finding
        elif finding.path[-1] != "nullable":
            original = "@hasna/evals then passes any output." if finding.path[-1] == "$async" else _ALWAYS_FAILS
            yield finding._replace(message=f"{finding.message} {original}", severity="error")
    for at, part in _parts(schema, path):
        for name in part:
            if name == "format" or name.startswith("x-"):
                does = "checks the format" if name == "format" else "passes over it"
                message = f"Ajv does not know `{name}` here. {_ALWAYS_FAILS} evalens {does}."
                yield warning("differs", message, (*at, name), "key")
