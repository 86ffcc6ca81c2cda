"""Scalars that remember how they were typed, and the one way that any value becomes text."""

from __future__ import annotations

import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from evalens.syntax.spans import KeyPath

# Real files reach about 10. Values are walked by recursion, here and in libraries, which a few hundred would overflow.
MAX_DEPTH = 64
TOO_DEEP = f"This is nested more than {MAX_DEPTH} levels deep."
FENCE = "This is a Markdown code fence. Take it out."
NO_BREAK_SPACE = "This is a no-break space. An ordinary one is needed here."


class Plain(str):
    """An unquoted scalar, such as `1.10` or `True`, whose value would be written back differently.

    It is the text as typed where text is expected, and `value` everywhere else.
    """

    value: Any

    def __repr__(self) -> str:
        return f"Plain({self!s})"


class Spelled(float):
    """A number that turns back into the text it was read from."""

    text: str


_WORDS = {
    spelling: value
    for word, value in (("true", True), ("false", False), ("null", None))
    for spelling in (word, word.title(), word.upper())
} | {"~": None}
# Digits after a leading zero are a code, such as 007, and stay text.
# Python refuses to read an integer of some thousands of digits.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,999}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
# Only a scalar that starts with one of these can be anything but text.
SCALAR_STARTS = frozenset("0123456789+-.~tTfFnN")


def read_scalar(text: str) -> Any:
    """The value of an unquoted scalar, by YAML 1.2's words and decimal numbers."""
    if text in ("true", "false"):
        return text == "true"
    if text in _WORDS:
        return _plain(text, _WORDS[text])
    if _INTEGER.fullmatch(text):
        return int(text)
    if text.lstrip("+-").isdigit() or not _FLOAT.fullmatch(text) or not math.isfinite(number := float(text)):
        return text
    if repr(number) == text:
        return number
    spelled = Spelled(number)
    spelled.text = text
    return _plain(text, spelled)


def _plain(text: str, value: Any) -> Plain:
    plain = Plain(text)
    plain.value = value
    return plain


def map_text(value: Any, change: Callable[[str], Any], keys: bool = False) -> Any:
    """Apply `change` to each piece of text in a JSON value."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(key) if keys else key: map_text(item, change, keys) for key, item in value.items()}
    if isinstance(value, list):
        return [map_text(item, change, keys) for item in value]
    return value


def texts_in(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts_in(item, (*path, step))


def is_deeper_than(value: Any, depth: int) -> bool:
    """Without recursion, since the value may be too deep for that."""
    level = [value]
    for _ in range(depth):
        containers = (one.values() if isinstance(one, dict) else one for one in level if isinstance(one, dict | list))
        if not (level := [item for container in containers for item in container]):
            return False
    return any(isinstance(one, dict | list) for one in level)


def typed(value: Any) -> Any:
    """A value for a slot that takes any JSON."""
    return map_text(value, lambda text: text.value if isinstance(text, Plain) else text)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Spelled):
        return value.text
    return json.dumps(value, ensure_ascii=False)


def same_json(left: Any, right: Any) -> bool:
    """Equality as JSON has it: 1 is 1.0, and is not true."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same_json(item, right[key]) for key, item in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same_json, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """What is left of a column's name without its letter case and the way that its words are joined."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", name).strip().casefold())
