"""JSON Schemas as Ajv, which promptfoo validates with, takes them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from evalens.formats.foreign.reading import unsupported
from evalens.formats.lints.schemas import lint_schema, subschemas
from evalens.model.languages import schema_errors
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import typed
from evalens.syntax.yaml_language import YAML

_DRAFT_7 = "http://json-schema.org/draft-07/schema#"
# Ajv checks these formats more closely than jsonschema does.
_FORMAT_PATTERNS = {
    "uuid": r"^(urn:uuid:)?[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$",
    "email": r"^[\w!#$%&'*+/=?^`{|}~-]+(\.[\w!#$%&'*+/=?^`{|}~-]+)*@[a-zA-Z\d-]+(\.[a-zA-Z\d-]+)+$",
}
_CHECKED_FORMATS = (*_FORMAT_PATTERNS, "date", "time", "date-time", "uri", "uri-reference", "ipv4", "ipv6", "regex")
# Ajv checks nothing for these either.
_MERE_NOTES = ("float", "double", "password", "binary")


def schema_of(value: Any) -> Any:
    schema = typed(YAML.parse_frame(value).value) if isinstance(value, str) else value
    return {"$schema": _DRAFT_7} | _as_in_ajv(schema) if isinstance(schema, dict) else schema


def _as_in_ajv(schema: Any) -> Any:
    """With OpenAPI's `nullable`, and with a pattern for some formats."""
    if isinstance(schema, list):
        return list(map(_as_in_ajv, schema))
    if not isinstance(schema, dict):
        return schema
    found = {name: one if name in ("const", "enum") else _as_in_ajv(one) for name, one in schema.items()}
    if isinstance(found.get("nullable"), bool) and isinstance(found.get("type"), str) and found.pop("nullable"):
        found["type"] = [found["type"], "null"]
    if (pattern := _FORMAT_PATTERNS.get(str(found.get("format")))) and isinstance(found.get("allOf", []), list):
        found["allOf"] = [*found.get("allOf", []), {"pattern": pattern}]
    return found


def check_schema(value: Any, path: KeyPath) -> Iterator[Finding]:
    schema = schema_of(value)
    if errors := [Finding("bad-schema", message, (*path, *at)) for at, message in schema_errors(schema)]:
        yield from errors
        return
    yield from _unchecked_formats(schema, path)
    for finding in lint_schema(schema, path):
        yield finding._replace(severity="error") if finding.code == "unknown-keyword" else finding


def _unchecked_formats(schema: Any, path: KeyPath) -> Iterator[Finding]:
    if not isinstance(schema, dict):
        return
    for name, value in schema.items():
        if name == "format" and value not in (*_CHECKED_FORMATS, *_MERE_NOTES):
            yield unsupported(f"evalens does not check the format `{value}`. Use a `pattern`.", (*path, name))
        for steps, inner in subschemas(name, value):
            yield from _unchecked_formats(inner, (*path, name, *steps))
