"""Compares fields of the JSON in an output with those of `expected`."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

from evalens.graders.scene import Scene, Verdict, quoted
from evalens.model.foreign.extraction import ABSENT, FieldAccuracy, FieldRule, field_at, find_json
from evalens.model.javascript import to_string
from evalens.syntax.values import same_json
from evalens.targets.errors import CallError

# JavaScript's `parseFloat` reads a number from the start of a text, so `1,200` is 1.
_LEADING_NUMBER = re.compile(r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = re.compile(r"[T ]\d{1,2}:\d\d.*")


async def field_accuracy(spec: FieldAccuracy, subject: str, scene: Scene) -> Verdict:
    """A field that the reference lacks is left out. AgentV gives it full marks."""
    reference, answer = find_json(scene.expected), find_json(subject)
    wanted = [(rule, value) for rule in spec.rules if (value := field_at(reference, rule.path)) is not ABSENT]
    if not wanted:
        raise CallError("`expected_output` has none of these fields, so there is nothing to compare with.")
    wish = "have the expected fields"
    if answer is ABSENT:
        return Verdict(False, wish, note="It has no JSON in it.", score=0.0)
    earned, possible, misses = 0.0, 0.0, []
    for rule, value in wanted:
        if (found := field_at(answer, rule.path)) is ABSENT and not rule.required:
            continue
        possible += rule.weight
        if found is not ABSENT and _matches(rule, found, value):
            earned += rule.weight
        else:
            misses.append(f"`{rule.path}` is {'missing' if found is ABSENT else quoted(found)}, not {quoted(value)}.")
    share = earned / possible if possible else 0.0
    score = float(not misses) if spec.all_or_nothing else share
    return Verdict(not misses, wish, note="\n".join(misses), score=score)


def _matches(rule: FieldRule, found: Any, wanted: Any) -> bool:
    if rule.match == "exact":
        return same_json(found, wanted)
    if rule.match == "date":
        day = _day(to_string(found), rule.formats)
        return day is not None and day == _day(to_string(wanted), rule.formats)
    left, right = _number(found), _number(wanted)
    return abs(left - right) / (abs(right) if rule.relative and right else 1) <= rule.tolerance


def _number(value: Any) -> float:
    start = _LEADING_NUMBER.match(to_string(value)) if isinstance(value, str | int | float) else None
    return float(start[0]) if start else math.nan


def _day(text: str, formats: list[str] | None) -> date | None:
    """The month comes first wherever it can, as in JavaScript. A time with a zone gives its day in UTC."""
    with suppress(ValueError, OverflowError):
        if re.match(r"\d{4}-\d\d-\d\d", text := text.strip()[:100]):
            moment = datetime.fromisoformat(text)
            return (moment.astimezone(UTC) if moment.tzinfo else moment).date()
    text = _TIME.sub("", text)
    numbers = [int(one) for one in re.findall(r"[0-9]+", text)]
    months = [_MONTHS.index(word[:3]) + 1 for word in re.findall(r"[a-z]+", text.lower()) if word[:3] in _MONTHS]
    with suppress(ValueError, OverflowError):
        if months:
            day, year = sorted(numbers)
            return date(year, months[0], day)
        first, second, third = numbers
        if first > 31:
            return date(first, second, third)
        is_month_only = re.search("MM[/-]DD", str(formats)) and not re.search("DD[/-]MM", str(formats))
        return date(third, first, second) if first <= 12 or is_month_only else date(third, second, first)
    return None


GRADERS: dict[type, Any] = {FieldAccuracy: field_accuracy}
