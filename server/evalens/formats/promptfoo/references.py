"""Finds each `$ref` in a value, and follows it."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from evalens.formats.interface import Unreadable
from evalens.syntax.values import MAX_DEPTH

# A few lines of references to references can stand for more than memory holds. These are for one test or setting.
MAX_REFERRED_VALUES = 100_000
MAX_REFERRED_CHARACTERS = 20_000_000

# A `$ref` inside one of these belongs to a JSON Schema.
_SCHEMA_KEYS = ("parameters", "input_schema", "schema")

# From what stands for a reference's own file, the name of its other file or "", and its pointer:
# the value that the pointer starts in, and what stands for the file of that.
Opener = Callable[[Any, str, str], tuple[Any, Any]]


def has_reference(value: Any, key: Any = None) -> bool:
    if isinstance(value, list):
        return any(map(has_reference, value))
    if not isinstance(value, dict) or _is_schema(value, key):
        return False
    return isinstance(value.get("$ref"), str) or any(map(has_reference, value.values(), value))


def _is_schema(value: dict[str, Any], key: Any) -> bool:
    if key == "value" and not isinstance(value.get("$ref"), str):
        return "definitions" in value or "$defs" in value
    return key in _SCHEMA_KEYS


def expand(value: Any, home: Any, opener: Opener) -> Any:
    """With each `$ref` followed. `home` stands for the file that the value is in. Raises Unreadable."""
    return _Expander(opener).expand(value, home, None, 0) if has_reference(value) else value


class _Expander:
    def __init__(self, opener: Opener) -> None:
        self._open = opener
        # The references that are being followed, outermost first.
        self._chain: list[str] = []
        self._values = self._characters = 0

    def expand(self, value: Any, home: Any, key: Any, depth: int, in_schema: bool = False) -> Any:
        if self._chain:
            self._count(value, key, depth)
        if isinstance(value, list):
            return [self.expand(one, home, None, depth + 1, in_schema) for one in value]
        if not isinstance(value, dict):
            return value
        in_schema = in_schema or _is_schema(value, key)
        found = {name: self.expand(one, home, name, depth + 1, in_schema) for name, one in value.items()}
        if in_schema or not isinstance(found.get("$ref"), str):
            return found
        referred = self._follow(found.pop("$ref"), home, key, depth)
        return referred | found if isinstance(referred, dict) else referred

    def _follow(self, reference: str, home: Any, key: Any, depth: int) -> Any:
        file, _, pointer = reference.removeprefix("file://").partition("#")
        whole, its_home = self._open(home, file, pointer)
        self._chain.append(reference)
        referred = self.expand(_pointed_at(whole, pointer, reference), its_home, key, depth + 1)
        self._chain.pop()
        return referred

    def _count(self, value: Any, key: Any, depth: int) -> None:
        self._values += 1
        self._characters += len(key or "") + (len(value) if isinstance(value, str) else 0)
        if depth > MAX_DEPTH:
            raise Unreadable(f"`{self._chain[-1]}` leads back to itself, or more than {MAX_DEPTH} levels deep.")
        if self._values > MAX_REFERRED_VALUES or self._characters > MAX_REFERRED_CHARACTERS:
            most = f"{MAX_REFERRED_VALUES:,} values or {MAX_REFERRED_CHARACTERS:,} characters"
            raise Unreadable(f"`{self._chain[0]}` stands for more than {most}.")


def _pointed_at(value: Any, pointer: str, reference: str) -> Any:
    for step in unquote(pointer).split("/")[1:]:
        try:
            value = value[int(step)] if isinstance(value, list) else value[step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            raise Unreadable(f"`{reference}` leads nowhere: there is no {json.dumps(step)}.") from None
    return value
