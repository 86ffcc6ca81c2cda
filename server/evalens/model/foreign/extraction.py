"""Compares fields of the JSON in an output with those of `expected`."""

import re
from contextlib import suppress
from typing import Any, Literal

from evalens.model.assertions import SubjectSpec
from evalens.model.shapes import Spec
from evalens.syntax.json_language import read_json

Match = Literal["exact", "numeric_tolerance", "date"]
ABSENT = object()


class FieldRule(Spec):
    path: str
    match: Match
    required: bool
    weight: float
    tolerance: float
    relative: bool
    formats: list[str] | None


class FieldAccuracy(SubjectSpec):
    reads_expected = True
    rules: list[FieldRule]
    all_or_nothing: bool


def find_json(value: Any) -> Any:
    """Text is read from its first `{` to its last `}`, without code fences. ABSENT if that is not JSON."""
    if not isinstance(value, str):
        return value
    text = re.sub(r"```json\n?|```", "", value)
    start, end = text.find("{"), text.rfind("}")
    with suppress(ValueError):
        return read_json(text[start : end + 1] if 0 <= start < end else text)
    return ABSENT


def field_at(value: Any, path: str) -> Any:
    """For a path such as `a.b[0].c`, where a negative index counts from the end. ABSENT if there is nothing there."""
    for step in re.findall(r"[^.\[\]]+", path):
        if isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", step) and -len(value) <= int(step) < len(value):
            value = value[int(step)]
        elif isinstance(value, dict) and step in value:
            value = value[step]
        else:
            return ABSENT
    return value
