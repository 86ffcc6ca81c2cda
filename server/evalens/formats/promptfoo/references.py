"""`$ref`: takes references out of a test so that it can be read alone, and follows them."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from evalens.formats.facts import Use
from evalens.formats.interface import Unreadable
from evalens.formats.promptfoo.assertions import RED_TEAM
from evalens.formats.promptfoo.uses import REFERENCE, frozen
from evalens.syntax.spans import KeyPath

_MOST_FOLLOWED = 1000
_MAX_DEPTH = 40
# A `$ref` inside one of these belongs to a JSON Schema.
_SCHEMA_KEYS = ("parameters", "input_schema", "schema")

# Gives the value of the file that a reference names, from the one that it is in, and what stands for that file.
Opener = Callable[[Any, str, str], tuple[Any, Any]]


def has_reference(value: Any, key: Any = None) -> bool:
    if isinstance(value, list):
        return any(map(has_reference, value))
    if not isinstance(value, dict) or key in _SCHEMA_KEYS:
        return False
    if isinstance(value.get("$ref"), str):
        return True
    return not _is_schema(value, key) and any(has_reference(one, name) for name, one in value.items())


def _is_schema(value: dict[str, Any], key: Any) -> bool:
    return key == "value" and ("definitions" in value or "$defs" in value)


def without_references(test: dict[str, Any], at: KeyPath) -> tuple[dict[str, Any], list[Use]]:
    """Each use has the JSON of a test that holds only what was taken out."""
    if not has_reference(test):
        return test, []
    if "$ref" in test:
        return {}, [Use(REFERENCE, frozen(test), at)]
    kept, taken = {}, []
    for name, value in test.items():
        if name == "assert" and isinstance(value, list):
            kept[name] = [{"$ref": ""} if has_reference(one) else one for one in value]
            taken += [
                Use(REFERENCE, frozen({name: [one]}), (*at, name, index))
                for index, one in enumerate(value)
                if has_reference(one)
            ]
        elif has_reference(value):
            taken.append(Use(REFERENCE, frozen({name: value}), (*at, name)))
        else:
            kept[name] = value
    return kept, taken


def with_known_types(assertions: Any) -> Any:
    """Red-teaming has too many types to list."""
    if not isinstance(assertions, list):
        return assertions
    return [
        {"type": RED_TEAM} if isinstance(one, dict) and str(one.get("type")).startswith(RED_TEAM) else one
        for one in assertions
    ]


class Expander:
    def __init__(self, opener: Opener) -> None:
        self._open = opener
        self._followed = 0

    def expand(self, value: Any, home: Any, key: Any = None, depth: int = 0) -> Any:
        """`home` stands for the file that the value is in. Raises Unreadable."""
        if isinstance(value, list):
            return [self.expand(one, home, None, depth) for one in value]
        if not has_reference(value, key):
            return value
        others = {name: self.expand(one, home, name, depth) for name, one in value.items() if name != "$ref"}
        if not isinstance(reference := value.get("$ref"), str):
            return others
        self._followed += 1
        if depth > _MAX_DEPTH or self._followed > _MOST_FOLLOWED:
            raise Unreadable(f"`{reference}` leads back to itself, or through too many other references.")
        file, _, pointer = reference.removeprefix("file://").partition("#")
        whole, its_home = self._open(home, file, pointer)
        found = self.expand(_follow(whole, pointer, reference), its_home, key, depth + 1)
        return found | others if others and isinstance(found, dict) else found


def _follow(value: Any, pointer: str, reference: str) -> Any:
    for step in unquote(pointer).split("/")[1:]:
        try:
            value = value[int(step)] if isinstance(value, list) else value[step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            raise Unreadable(f"`{reference}` leads nowhere: there is no {json.dumps(step)}.") from None
    return value
