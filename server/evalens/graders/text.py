"""Assertions on text and lists."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from evalens.graders.scene import Scene, Unfit, Verdict, bounds, quoted, within
from evalens.model import assertions as specs
from evalens.syntax.json_language import read_json
from evalens.syntax.values import as_text, same_json
from evalens.targets.errors import CallError
from evalens.targets.rendering import NULL

# Counting edits takes the longer text's length times the shorter's, or times the count. This is about a second.
MAX_EDIT_WORK = 10_000_000_000


def wanted_value(spec: Any, scene: Scene) -> Any:
    value = scene.expected if spec.value is None else spec.value
    if value is None:
        raise CallError("This has no `value`, and there is no `expected` for it to compare with.")
    # Written as `value: ""`, it is meant. From a dataset, it is a gap.
    if spec.negated and (value is NULL or value == "") and vars(scene.assertion.spec)["value"] != "":
        raise CallError("Its value is empty, so nearly any output would pass.")
    return value


def wanted_text(spec: Any, scene: Scene) -> str:
    return _needle(wanted_value(spec, scene))


def _needle(value: Any) -> str:
    """Values from data are checked here, since validation never saw them."""
    if isinstance(value, dict | list):
        raise _not_one_text(value)
    if value is None or value is NULL or value == "":
        raise CallError(f"Its value is empty. {specs.EMPTY_TEXT}")
    return as_text(value)


def _not_one_text(value: Any) -> CallError:
    return CallError(f"This takes one text, not {quoted(value)}. For a list, use `contains-any` or `contains-all`.")


def _folded(text: str, ignore_case: bool) -> str:
    return text.casefold() if ignore_case else text


def is_equal(actual: Any, expected: Any, ignore_case: bool, trim: bool = True) -> bool:
    """Two texts are compared as text. Once either side is data, the other is read as JSON."""
    if not isinstance(expected, dict | list):
        expected = as_text(expected)
    if isinstance(actual, str) and isinstance(expected, str):
        left, right = (actual.strip(), expected.strip()) if trim else (actual, expected)
        return _folded(left, ignore_case) == _folded(right, ignore_case)
    with suppress(ValueError):
        return same_json(*(read_json(_folded(as_text(side), ignore_case)) for side in (actual, expected)))
    return False


async def equals(spec: specs.Equals, subject: Any, scene: Scene) -> Verdict:
    value = wanted_value(spec, scene)
    expected = as_text(value).strip() if spec.trim else as_text(value)
    shown = quoted(value) if isinstance(value, dict | list) or not isinstance(subject, str) else quoted(expected)
    return Verdict(is_equal(subject, value, spec.ignore_case, spec.trim), f"equal {shown}", expected=expected)


def _has(subject: Any, value: Any, ignore_case: bool) -> bool:
    if isinstance(subject, list):
        wanted = value if isinstance(value, dict | list) else _needle(value)
        return any(is_equal(item, wanted, ignore_case) for item in subject)
    return _folded(_needle(value), ignore_case) in _folded(as_text(subject), ignore_case)


async def contains(spec: specs.Contains, subject: Any, scene: Scene) -> Verdict:
    value = wanted_value(spec, scene)
    if isinstance(value, list):
        raise _not_one_text(value)
    return Verdict(_has(subject, value, spec.ignore_case), f"contain {quoted(value)}")


async def contains_several(spec: specs.ContainsAny | specs.ContainsAll, subject: Any, scene: Scene) -> Verdict:
    values = wanted_value(spec, scene)
    if isinstance(values, str):
        # A cell of a table is always text.
        with suppress(ValueError):
            values = read_json(values)
    if not isinstance(values, list) or not values:
        raise CallError(f'This takes a list with something in it, such as ["red", "blue"], not {quoted(values)}.')
    found: list[Any] = []
    missing: list[Any] = []
    for value in values:
        (found if _has(subject, value, spec.ignore_case) else missing).append(value)
    if isinstance(spec, specs.ContainsAny):
        return Verdict(
            bool(found), f"contain any of {quoted(values)}", note=f"It has {quoted(found)}." if found else ""
        )
    return Verdict(
        not missing, f"contain all of {quoted(values)}", note=f"It lacks {quoted(missing)}." if missing else ""
    )


async def starts_or_ends(spec: specs.StartsWith | specs.EndsWith, subject: Any, scene: Scene) -> Verdict:
    value = wanted_text(spec, scene)
    text, edge = _folded(as_text(subject), spec.ignore_case), _folded(value, spec.ignore_case)
    if isinstance(spec, specs.StartsWith):
        return Verdict(text.startswith(edge) or text.lstrip().startswith(edge), f"start with {quoted(value)}")
    return Verdict(text.endswith(edge) or text.rstrip().endswith(edge), f"end with {quoted(value)}")


def refuse_slashes(pattern: str) -> None:
    if re.fullmatch(r"/.+/[gimsuy]*", pattern):
        raise CallError(
            f"The slashes of `{pattern}` are part of the pattern, so finding no match shows nothing."
            " Take them off, or write `\\/` if the text would have them."
        )


async def regex(spec: specs.Regex, subject: Any, scene: Scene) -> Verdict:
    pattern = wanted_text(spec, scene)
    flags = f"{spec.flags}i" if spec.ignore_case else spec.flags
    match = await scene.kit.patterns.find(pattern, flags, as_text(subject))
    if match is None and spec.negated:
        refuse_slashes(pattern)
    note = "" if match is None else f"It matches at {quoted(scene.kit.services.secrets.redact_piece(match))}."
    return Verdict(match is not None, f"match `{pattern}`", note=note)


async def length(spec: specs.Length, subject: Any, scene: Scene) -> Verdict:
    if isinstance(subject, bool):
        raise Unfit("True and false have no length.")
    if isinstance(subject, list | dict):
        count, unit = len(subject), "items" if isinstance(subject, list) else "keys"
    else:
        text, unit = as_text(subject), spec.unit
        count = len(text) if unit == "characters" else len(text.split() if unit == "words" else text.splitlines())
    return Verdict(
        within(count, spec.min, spec.max), f"have {bounds(spec.min, spec.max)} {unit}", note=f"It has {count:,}."
    )


async def levenshtein(spec: specs.Levenshtein, subject: Any, scene: Scene) -> Verdict:
    value = as_text(wanted_value(spec, scene))
    left, right = (_folded(text.strip(), spec.ignore_case) for text in (as_text(subject), value))
    edits = _edits_between(left, right)
    score = round(1 - edits / max(len(left), len(right), 1), 12)
    limits = []
    if spec.max is not None:
        limits.append(f"within {spec.max} edits of")
    if spec.min_score is not None:
        limits.append(f"at least {spec.min_score} similar to")
    return Verdict(
        within(edits, None, spec.max) and within(score, spec.min_score, None),
        f"be {' and '.join(limits)} {quoted(value)}",
        note=f"It is {edits:,} edits away, {score:.2f} similar.",
        score=score,
    )


def _edits_between(left: str, right: str) -> int:
    from rapidfuzz.distance import Levenshtein

    shorter, longer = sorted((len(left), len(right)))
    if shorter * longer <= MAX_EDIT_WORK:
        return Levenshtein.distance(left, right)
    most = MAX_EDIT_WORK // longer
    if (edits := Levenshtein.distance(left, right, score_cutoff=most)) > most:
        raise CallError(
            f"The texts are more than {most:,} edits apart, and at {longer:,} characters that is too many to count."
        )
    return edits
