"""Reads a test's assertions: validates them, lints them, and notes what they ask of the config."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct

from evalens.formats.facts import Use
from evalens.formats.foreign.patterns import ignored_flags
from evalens.formats.foreign.reading import Reader, unsupported
from evalens.formats.lints.checks import Check
from evalens.formats.lints.scores import Pair, compare
from evalens.formats.lowering import stops_case
from evalens.formats.promptfoo import assertions as written
from evalens.formats.promptfoo import specs, uses, values
from evalens.formats.promptfoo.files import Options
from evalens.formats.promptfoo.references import has_reference
from evalens.formats.promptfoo.uses import CHECKING, SETTING, TOOL, Found, placed
from evalens.model.assertions import AssertionSpec
from evalens.model.foreign.code import language_of_code
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import texts_in

_ITEM = Reader(written.AssertItem, "An item of `assert`", TOOL, (*CHECKING, "vars", "options", "negate"))


class ReadAssertion(Struct, frozen=True, eq=False):
    # None if it is not well formed.
    spec: Any
    # Their paths start at the assertion.
    found: tuple[Found, ...]
    # It can fail its test, or errors hide whether it can.
    counts: bool
    # Those of an `assert-set`.
    members: tuple[ReadAssertion, ...] = ()
    # What grades it, if it is sound and names no file. A judge's also depends on its test's options.
    graded: AssertionSpec | None = None
    # Its value is a template.
    renders: bool = False


class _Content(str):
    """The `repr` of a value, with that value."""

    value: Any


def read_assertion(value: Any) -> ReadAssertion:
    """Tests repeat their assertions, so equal ones are read once and share what is made of them."""
    content = _Content(repr(value))
    content.value = value
    return _read(content)


@lru_cache(maxsize=512)
def _read(content: _Content) -> ReadAssertion:
    value = content.value
    if "$ref" in content and has_reference(value):
        reference = Use(uses.REFERENCE, uses.frozen({"assert": [value]}), ())
        return ReadAssertion(written.Reference.model_construct(ref=""), (reference,), counts=False)
    # Red-teaming has too many types to list.
    if isinstance(value, dict) and str(value.get("type")).startswith(written.RED_TEAM):
        value = {"type": written.RED_TEAM}
    spec, findings = _ITEM.read(value)
    if spec is None:
        return ReadAssertion(None, tuple(findings), counts=True)
    if value.get("type") == "not-regex" and value.get("flags"):
        findings = [*(one for one in findings if one.path != ("flags",)), ignored_flags((), TOOL)]
    return _examined(spec, findings)


def _examined(spec: Any, findings: Sequence[Finding] = ()) -> ReadAssertion:
    if isinstance(spec, written.AssertSet):
        members = tuple(map(_examined, spec.members))
        return ReadAssertion(spec, (*findings, *_examine_set(spec, members)), counts=True, members=members)
    if not isinstance(spec, written.Check):
        return ReadAssertion(spec, tuple(findings), counts=True)
    files = values.value_files(spec)
    found = tuple(_examine(spec, files))
    is_sound = not any(isinstance(one, Finding) and stops_case(one) for one in found)
    graded = specs.spec_of(spec, spec.value) if is_sound and not files else None
    counts = bool(spec.weight) or any(one.severity == "error" for one in findings)
    return ReadAssertion(spec, (*findings, *found), counts, graded=graded, renders=values.is_rendered(spec, files))


def _examine_set(spec: written.AssertSet, members: tuple[ReadAssertion, ...]) -> Iterator[Found]:
    yield from check_list(members, ("assert",), spec.threshold is not None)
    yield from check_threshold(spec.threshold, ())
    if not any(one.counts for one in members):
        message = f"No assertion in this set counts, so it checks nothing. {TOOL} passes it every time."
        yield Finding("checks-nothing", message, (), "first line")


def _examine(spec: written.Check, files: dict[KeyPath, str]) -> Iterator[Found]:
    if () not in files:
        yield from values.check_value(spec, spec.value, ("value",))
    for steps, name in files.items():
        path = ("value", *steps)
        if problems := list(values.check_value_file(name, path)):
            yield from problems
        else:
            yield uses.file_use(name, path)
            value = [uses.PREFIX + name] if steps else spec.value
            yield Use(uses.VALUE_FILE, uses.frozen({"type": spec.type, "value": value}), path)
    if spec.transform:
        yield from uses.check_code(spec.transform, uses.transform_code(spec.transform), ("transform",))
    if spec.model_role:
        yield from check_grading(spec, ())
        own = None if spec.provider is None else uses.frozen(spec.provider)
        need = uses.ModelNeed(spec.model_role, own, isinstance(spec, written.Rubric) and not spec.value)
        yield Use(uses.NEEDS_MODEL, need, ())
        if isinstance(spec, written.GEval | written.Similar):
            yield from check_threshold(spec.threshold, ())


def check_list(items: tuple[ReadAssertion, ...], at: KeyPath, has_threshold: bool) -> Iterator[Found]:
    """What was found in each, and those that repeat or contradict another."""
    for index, item in enumerate(items):
        if item.found:
            yield from placed(item.found, (*at, index))
    for pair, earlier, later in _pairs(items) if len(items) > 1 else ():
        finding = pair.finding(
            (*at, later), f"the `{items[earlier].spec.type}` that is item {earlier + 1} of this list"
        )
        if pair.is_repeat:
            yield finding
        elif not has_threshold:
            # Under a threshold, which may come from `defaultTest`, it is a way to say "either".
            yield Use(uses.CLASH, finding, finding.path)


@lru_cache(maxsize=64)
def _pairs(items: tuple[ReadAssertion, ...]) -> list[tuple[Pair, int, int]]:
    """Each with the indexes of its two items."""
    checks = {
        index: Check.of(item.graded, ())
        for index, item in enumerate(items)
        if item.graded and item.spec.weight and not (item.spec.transform or item.spec.provider)
    }
    indexes = list(checks)
    return [(pair, indexes[pair.earlier], indexes[pair.later]) for pair in compare(list(checks.values()))[0]]


def check_threshold(threshold: float | None, at: KeyPath) -> Iterator[Finding]:
    if threshold == 0:
        message = f"Every score reaches a `threshold` of 0, so this checks nothing. {TOOL} passes it every time."
        yield Finding("checks-nothing", message, (*at, "threshold"))


def check_grading(holder: Options | written.Check, at: KeyPath) -> Iterator[Found]:
    if holder.provider is not None:
        yield Use(uses.GRADER, uses.frozen(holder.provider), (*at, "provider"))
    if (prompt := holder.rubric_prompt) is None:
        return
    path = (*at, "rubricPrompt")
    yield Use(SETTING, ("rubricPrompt", True), path)
    if (file := uses.file_named(prompt)) is not None:
        if language_of_code(uses.split_name(file)[0]):
            yield unsupported("evalens does not support a grader's prompt that code makes.", path)
        else:
            yield uses.file_use(file, path)
    elif isinstance(prompt, dict):
        yield unsupported("evalens does not support a `rubricPrompt` of `steps` and `evaluate`.", path, "key")
    else:
        for where, text in texts_in(prompt, path):
            yield from (one for one in uses.check_template(text, where) if isinstance(one, Finding))
