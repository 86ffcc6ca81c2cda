"""What must be true of an output for an assertion to pass, in a form that shows when two cannot both pass."""

from __future__ import annotations

from collections.abc import Hashable
from math import inf
from typing import Any

from msgspec import Struct

from evalens.formats.lints.checks import Check
from evalens.model import assertions as specs
from evalens.model.languages import read_number

# Each is compared with each text of the other assertions.
_MOST_TEXTS = 100


class Claim(Struct):
    """It leaves out whatever is not certain, so a clash between two claims is."""

    # Claims about different things never clash.
    subject: Hashable
    # Otherwise it may be a list, in which `contains` means membership.
    is_text: bool = False
    ignore_case: bool = False
    # It has at least one text of each group.
    has: list[list[str]] = []
    lacks: list[str] = []
    whole: str | None = None
    start: str | None = None
    end: str | None = None
    # What is measured, and its least and its most.
    bounds: tuple[str, Any, Any] | None = None


def claim_of(check: Check) -> Claim | None:
    # Asking a model for a key that it lacks, or whether it is of some class, is slow, and this runs for every case.
    spec: Any = check.spec
    settings = vars(spec)
    if "of" in settings:
        is_text = bool(spec.extract) or (spec.of == "output" and not spec.path)
        claim = Claim((spec.of, spec.path, spec.extract), is_text, settings.get("ignore_case", False))
        _note_text(claim, spec, check.value)
    else:
        claim = Claim("the call")
        _note_tools(claim, spec)
    if "max" in settings and not spec.negated:
        claim.bounds = _bounds(spec, check.value) or claim.bounds
    return claim if claim.has or claim.lacks or claim.bounds else None


def _note_text(claim: Claim, spec: specs.SubjectSpec, value: Any) -> None:
    texts = value if isinstance(value, list) else [value]
    if not 0 < len(texts) <= _MOST_TEXTS or not all(isinstance(one, str) for one in texts):
        return
    match spec.type:
        case "contains" | "contains-all":
            claim.has = [[one] for one in texts]
        case "contains-any":
            claim.has = [texts]
        case "not-contains" | "not-contains-any":
            claim.lacks = texts
        case "equals" if isinstance(value, str):
            claim.whole = claim.start = claim.end = value.strip()
            claim.has = [[claim.whole]]
        case "starts-with" if claim.is_text:
            claim.start, claim.has = texts[0].strip(), [texts]
        case "ends-with" if claim.is_text:
            claim.end, claim.has = texts[0].strip(), [texts]
    if claim.has and claim.is_text and not claim.ignore_case:
        claim.bounds = "characters", max(min(map(len, group)) for group in claim.has), inf


def _note_tools(claim: Claim, spec: specs.AssertionSpec) -> None:
    if isinstance(spec, specs.ToolCalled) and "{" not in spec.name:
        if not spec.negated:
            claim.has, claim.bounds = [[spec.name]], ("tool-calls", 1, inf)
        elif not spec.args:
            claim.lacks = [spec.name]
    elif isinstance(spec, specs.ToolCalls) and not spec.negated:
        claim.has = [[one if isinstance(one, str) else one.name] for one in spec.value or ()]


def _bounds(spec: Any, value: Any) -> tuple[str, Any, Any] | None:
    low, high = vars(spec).get("min"), spec.max
    if isinstance(spec, specs.Number):
        low, high = read_number(low or ""), read_number(high or "")
        exact, tolerance = read_number(str(value)), read_number(spec.tolerance or "0")
        if exact is not None and tolerance is not None:
            low, high = exact - tolerance, exact + tolerance
    elif isinstance(spec, specs.ToolCalls) and spec.value is not None:
        low, high = len(spec.value), len(spec.value) if spec.order == "exact" else high
    elif not isinstance(spec, specs.Length | specs.MeasureSpec | specs.ToolCalls):
        return None
    measure = vars(spec).get("unit") or vars(spec).get("count", spec.type)
    return measure, -inf if low is None else low, inf if high is None else high


def clash(one: Claim, other: Claim) -> bool:
    return one.subject == other.subject and (_rules_out(one, other) or _rules_out(other, one))


def _rules_out(one: Claim, other: Claim) -> bool:
    if one.bounds and other.bounds and one.bounds[0] == other.bounds[0] and one.bounds[1] > other.bounds[2]:
        return True
    fold = str.casefold if one.ignore_case or other.ignore_case else str

    def is_banned(text: str) -> bool:
        return any(fold(ban) in fold(text) if one.is_text else fold(ban) == fold(text) for ban in other.lacks)

    # To have a text in any letter case is not to have it in the one that is banned.
    if other.lacks and other.ignore_case >= one.ignore_case and any(all(map(is_banned, group)) for group in one.has):
        return True
    if not one.is_text:
        # As data, `1` equals `1.0` and `"a"` equals `a`.
        words = [fold(text) for text in (one.whole, other.whole) if text and text[0].isalpha()]
        return len(set(words)) == 2
    if one.whole is not None:
        whole = fold(one.whole)
        fits = whole.startswith(fold(other.start or "")) and whole.endswith(fold(other.end or ""))
        return not fits or not all(any(fold(text.strip()) in whole for text in group) for group in other.has)
    starts = sorted((fold(one.start or ""), fold(other.start or "")), key=len)
    ends = sorted((fold(one.end or ""), fold(other.end or "")), key=len)
    return not (starts[1].startswith(starts[0]) and ends[1].endswith(ends[0]))
