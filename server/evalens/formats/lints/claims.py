"""What must be true of an output for an assertion to pass, in a form that shows when two cannot both pass."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from math import inf
from typing import Any

from msgspec import Struct

from evalens.formats.lints.checks import Check
from evalens.model import assertions as specs
from evalens.model.languages import read_number

# Each is compared with each text of the other assertions.
_MOST_TEXTS = 100

# Takes out letter case, where that is ignored.
Fold = Callable[[str], str]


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
    if isinstance(value, str):
        texts = [value]
    elif isinstance(value, list) and 0 < len(value) <= _MOST_TEXTS and all(isinstance(one, str) for one in value):
        texts = value
    else:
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
        shortest = 0
        for group in claim.has:
            shortest = max(shortest, min(map(len, group)))
        claim.bounds = "characters", shortest, inf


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
    if one.subject != other.subject:
        return False
    fold = str.casefold if one.ignore_case or other.ignore_case else str
    if one.is_text and _edges_differ(one, other, fold):
        return True
    return _rules_out(one, other, fold) or _rules_out(other, one, fold)


def _edges_differ(one: Claim, other: Claim, fold: Fold) -> bool:
    if one.start and other.start:
        short, long = sorted((fold(one.start), fold(other.start)), key=len)
        if not long.startswith(short):
            return True
    if one.end and other.end:
        short, long = sorted((fold(one.end), fold(other.end)), key=len)
        return not long.endswith(short)
    return False


def _rules_out(one: Claim, other: Claim, fold: Fold) -> bool:
    if one.bounds and other.bounds and one.bounds[0] == other.bounds[0] and one.bounds[1] > other.bounds[2]:
        return True
    # To have a text in any letter case is not to have it in the one that is banned.
    if other.lacks and (other.ignore_case or not one.ignore_case):
        for group in one.has:
            if _are_banned(group, other, fold):
                return True
    return one.whole is not None and _cannot_be(one.whole, other, fold)


def _are_banned(texts: list[str], claim: Claim, fold: Fold) -> bool:
    for text in map(fold, texts):
        if not any(ban in text if claim.is_text else ban == text for ban in map(fold, claim.lacks)):
            return False
    return True


def _cannot_be(whole: str, claim: Claim, fold: Fold) -> bool:
    """Whether an output that equals `whole` breaks a claim."""
    if claim.is_text:
        return not all(any(fold(text.strip()) in fold(whole) for text in group) for group in claim.has)
    # As data, `1` equals `1.0` and `"a"` equals `a`, so only words are sure to differ.
    other = claim.whole or ""
    return whole[:1].isalpha() and other[:1].isalpha() and fold(whole) != fold(other)
