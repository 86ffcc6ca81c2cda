"""Says where two texts, or two JSON values, first differ."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from os.path import commonprefix
from typing import Any

from evalens.graders.scene import quoted
from evalens.syntax.json_language import read_json
from evalens.syntax.spans import advance
from evalens.syntax.values import same_json

_TEXT_SHOWN, _VALUE_SHOWN = 30, 80


def first_difference(expected: str, actual: str, ignore_case: bool) -> str:
    """For `equals`. The texts have no secrets in them any more."""
    with suppress(ValueError):
        wanted, found = read_json(expected), read_json(actual)
        is_data = isinstance(wanted, dict | list) and not ignore_case
        if is_data and (note := json_difference(wanted, found, same_json, lambda one: quoted(one)[:_VALUE_SHOWN])):
            return note
    at = len(commonprefix([expected.lower(), actual.lower()] if ignore_case else [expected, actual]))  # noqa: RUF071
    line, column = advance((0, 0), actual, 0, min(at, len(actual)))
    where = f"line {line + 1}, column {column + 1}" if "\n" in actual else f"character {at + 1}"
    return f"They first differ at {where}: expected {_rest(expected, at)}, got {_rest(actual, at)}."


def quoted_start(text: str, length: int) -> str:
    return quoted(text) if len(text) <= length else f"{quoted(text[:length])}…"


def _rest(text: str, at: int) -> str:
    return quoted_start(text[at:], _TEXT_SHOWN) if at < len(text) else "the end"


def json_difference(
    wanted: Any, found: Any, is_same: Callable[[Any, Any], bool], show: Callable[[Any], str], path: str = "$"
) -> str | None:
    """`is_same` is for two values that are not both lists or both objects."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        step = "{}.{}"
    elif isinstance(wanted, list) and isinstance(found, list):
        wanted, found, step = dict(enumerate(wanted)), dict(enumerate(found)), "{}[{}]"
    elif is_same(wanted, found):
        return None
    else:
        return f"They first differ at {path}: expected {show(wanted)}, got {show(found)}."
    for key in wanted | found:
        inner = step.format(path, key)
        if key not in wanted or key not in found:
            return f"They first differ at {inner}, which is {'missing' if key in wanted else 'extra'}."
        if note := json_difference(wanted[key], found[key], is_same, show, inner):
            return note
    return None
