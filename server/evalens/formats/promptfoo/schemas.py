"""JSON Schemas as Ajv, which promptfoo validates with, takes them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from evalens.formats.foreign.ajv import DRAFT_7, FORMAT_PATTERNS, as_in_ajv, parts
from evalens.formats.foreign.reading import unsupported
from evalens.formats.lints.schemas import lint_schema
from evalens.model.languages import schema_errors
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import typed
from evalens.syntax.yaml_language import YAML

_CHECKED_FORMATS = (*FORMAT_PATTERNS, "date", "time", "date-time", "uri", "uri-reference", "ipv4", "ipv6", "regex")
# Ajv checks nothing for these either.
_MERE_NOTES = ("float", "double", "password", "binary")


def _as_written(value: Any) -> Any:
    schema = typed(YAML.parse_frame(value).value) if isinstance(value, str) else value
    return {"$schema": DRAFT_7} | schema if isinstance(schema, dict) else schema


def schema_of(value: Any) -> dict[str, Any]:
    """For a valid one."""
    return as_in_ajv(_as_written(value))


def check_schema(value: Any, path: KeyPath) -> Iterator[Finding]:
    written = _as_written(value)
    if errors := [Finding("bad-schema", message, (*path, *at)) for at, message in schema_errors(written)]:
        yield from errors
        return
    for at, part in parts(written, path):
        if "format" in part and (name := part["format"]) not in (*_CHECKED_FORMATS, *_MERE_NOTES):
            yield unsupported(f"evalens does not check the format `{name}`. Use a `pattern`.", (*at, "format"))
    for finding in lint_schema(as_in_ajv(written), path):
        yield finding._replace(severity="error") if finding.code == "unknown-keyword" else finding
