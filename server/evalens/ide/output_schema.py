"""A JSON Schema of the shape that some values have in common."""

from __future__ import annotations

from typing import Any

_MOST_LEVELS = 6
# An object with more keys than this is a table by name, whose keys will differ next time.
_MOST_KEYS = 50
# A number that is whole this time need not be so the next.
_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}


def schema_of(values: list[Any], depth: int = 0) -> dict[str, Any]:
    types = list(dict.fromkeys(_TYPES.get(type(value), "null") for value in values))
    schema: dict[str, Any] = {"type": types[0] if len(types) == 1 else types}
    if depth >= _MOST_LEVELS:
        return schema
    objects = [value for value in values if isinstance(value, dict)]
    if 0 < len(keys := dict.fromkeys(key for one in objects for key in one)) <= _MOST_KEYS:
        if required := [key for key in keys if all(key in one for one in objects)]:
            schema["required"] = required
        schema["properties"] = {key: schema_of([one[key] for one in objects if key in one], depth + 1) for key in keys}
    if items := [item for value in values if isinstance(value, list) for item in value]:
        schema["items"] = schema_of(items, depth + 1)
    return schema
