"""Assertions on numbers and JSON."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from evalens.comparator import is_close
from evalens.graders.scene import Scene, Unfit, Verdict, bounds, quoted, within
from evalens.graders.subject import as_data, name_of
from evalens.graders.text import wanted_value
from evalens.model import assertions as specs
from evalens.model.languages import read_number
from evalens.syntax.values import as_text
from evalens.targets.errors import CallError


def number_setting(name: str, value: Any) -> Decimal | None:
    if value is None:
        return None
    if (number := read_number(as_text(value))) is None:
        raise CallError(f"Its `{name}`, {quoted(value)}, is not a number.")
    return number


async def number(spec: specs.Number, subject: Any, scene: Scene) -> Verdict:
    low, high, tolerance = (
        number_setting("min", spec.min),
        number_setting("max", spec.max),
        number_setting("tolerance", spec.tolerance),
    )
    has_bounds = low is not None or high is not None
    value = number_setting("value", spec.value if has_bounds else wanted_value(spec, scene))
    if (actual := read_number(as_text(subject))) is None:
        hint = "" if spec.extract else " To pick one out of text, use `extract`."
        raise Unfit(f"Expected {name_of(spec)} to be a number, and it is not.{hint}")
    wanted = []
    if value is not None:
        wanted.append(f"within {tolerance} of {value}" if tolerance else str(value))
    if has_bounds:
        wanted.append(bounds(low, high))
    holds = within(actual, low, high) and (value is None or is_close(actual, value, tolerance))
    return Verdict(holds, f"be {' and '.join(wanted)}")


def _as_json(subject: Any) -> Any:
    is_fenced = isinstance(subject, str) and subject.lstrip().startswith("```")
    return as_data(subject, "It is in a code fence, which `extract` can take off" if is_fenced else "It is not JSON")


async def is_json(spec: specs.IsJson, subject: Any, scene: Scene) -> Verdict:
    try:
        _as_json(subject)
    except Unfit as unfit:
        return Verdict(False, "be JSON", note=str(unfit))
    return Verdict(True, "be JSON")


async def json_schema(spec: specs.MatchesSchema, subject: Any, scene: Scene) -> Verdict:
    try:
        # What a path found is already data, even if it is text.
        value = subject if spec.path and not spec.extract else _as_json(subject)
    except Unfit as unfit:
        return Verdict(False, "fit the schema", note=str(unfit))
    errors = await scene.kit.patterns.schema_errors(spec.value, value)
    return Verdict(not errors, "fit the schema", note="\n".join(errors))
