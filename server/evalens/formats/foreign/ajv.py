"""Rewrites a JSON Schema that was written for Ajv, so that it means the same to a validator of plain draft 7."""

from __future__ import annotations

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from evalens.formats.lints.schemas import subschemas
from evalens.syntax.spans import KeyPath

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
# Ajv checks these formats more closely than jsonschema does.
FORMAT_PATTERNS = {
    "uuid": r"^(urn:uuid:)?[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$",
    "email": r"^[\w!#$%&'*+/=?^`{|}~-]+(\.[\w!#$%&'*+/=?^`{|}~-]+)*@[a-zA-Z\d-]+(\.[a-zA-Z\d-]+)+$",
}


def parts(schema: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    """It and each schema in it, the inner ones first."""
    if isinstance(schema, dict):
        for name, value in schema.items():
            for steps, inner in subschemas(name, value):
                yield from parts(inner, (*path, name, *steps))
        yield path, schema


def as_in_ajv(written: dict[str, Any]) -> dict[str, Any]:
    """For a valid schema."""
    schema = deepcopy(written)
    for _, part in list(parts(schema)):
        if part.pop("nullable", False) is True and "type" in part:
            types = part["type"] if isinstance(part["type"], list) else [part["type"]]
            part["type"] = list(dict.fromkeys([*types, "null"]))
        if pattern := FORMAT_PATTERNS.get(str(part.get("format"))):
            part["allOf"] = [*part.get("allOf", ()), {"pattern": pattern}]
        # Draft 7 passes over all that stands beside a `$ref`, and Ajv does not.
        if "$ref" in part and len(part) > 1:
            part["allOf"] = [*part.get("allOf", ()), {"$ref": part.pop("$ref")}]
    return {"$schema": DRAFT_7} | schema
