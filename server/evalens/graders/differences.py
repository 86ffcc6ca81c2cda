"""Says where two texts, or two JSON values, first differ."""

from __future__ import annotations

from contextlib import suppress
from os.path import commonprefix
from typing import Any

from evalens.graders.scene import quoted
from evalens.syntax.json_language import read_json
from evalens.syntax.spans import advance
from evalens.syntax.values import same_json

_SHOWN = 30


def first_difference(expected: str, actual: str, ignore_case: bool) -> str:
    with suppress(ValueError):
        left, right = read_json(expected), read_json(actual)
        if isinstance(left, dict | list) and not ignore_case and not same_json(left, right):
            return _in_data(left, right, "$")
    at = len(commonprefix([expected.lower(), actual.lower()] if ignore_case else [expected, actual]))  # noqa: RUF071
    line, column = advance((0, 0), actual, 0, min(at, len(actual)))
    where = f"line {line + 1}, column {column + 1}" if "\n" in actual else f"character {at + 1}"
    return f"They first differ at {where}: expected {_rest(expected, at)}, got {_rest(actual, at)}."


def _rest(text: str, at: int) -> str:
    return quoted(text[at : at + _SHOWN]) + "…" * (len(text) > at + _SHOWN) if at < len(text) else "the end"


def _in_data(expected: Any, actual: Any, path: str) -> str:
    if isinstance(expected, dict) and isinstance(actual, dict):
        left, right, step = expected, actual, "{}.{}"
    elif isinstance(expected, list) and isinstance(actual, list):
        left, right, step = dict(enumerate(expected)), dict(enumerate(actual)), "{}[{}]"
    else:
        return f"They first differ at {path}: expected {quoted(expected)[:80]}, got {quoted(actual)[:80]}."
    key = next(
        key for key in (*left, *right) if key not in left or key not in right or not same_json(left[key], right[key])
    )
    if key in left and key in right:
        return _in_data(left[key], right[key], step.format(path, key))
    return f"They first differ at {step.format(path, key)}, which is {'missing' if key in left else 'extra'}."
