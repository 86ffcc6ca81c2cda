"""Checks the cases that a `generate` function gave, and lowers them. Their text is data, and is never rendered."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from evalens.formats.native.entries import CASE
from evalens.formats.native.files import CaseSpec, FileContent
from evalens.formats.native.lowering import turn_input
from evalens.formats.native.programs import can_restart
from evalens.formats.native.rules import check_case
from evalens.model.messages import Input
from evalens.model.shapes import Mark
from evalens.model.suite import Assertion, Case, Fault, Place, Suite, Turn
from evalens.syntax.spans import KeyPath

_READ_WHILE_LOADING = (Mark.CASES, Mark.ASSERTIONS, Mark.TURNS, Mark.DATA, Mark.CONTENT, Mark.SCHEMA)
# What a generated case takes from its generator's entry, unless it has its own.
_OWN = {"threshold", "aggregation", "window", "repeat", "min_passes", "skip", "xfail"}


def lower_generated(suite: Suite, node: Case, seed: int, values: list[Any]) -> Iterator[Case]:
    assert node.generator is not None
    place, names = node.generator.place, set()
    for number, value in enumerate(values, 1):
        name = str(value.get("id", number) if isinstance(value, dict) else number)
        spec, problem = _check(value)
        if name in names:
            name, problem = f"{name}#{number}", f"The id `{name}` is already used."
        names.add(name)
        case = replace(node, id=f"{node.id}[{seed}/{name}]", parent=node.id, generator=None)
        if not problem:
            case = _lower(case, spec, place)
            problem = _misfit(case, suite)
        if problem:
            fault = Fault(f"In the generated case `{name}`: {problem}", place)
            case = replace(case, generator=node.generator, errors=(fault,))
        yield case


def _check(value: Any) -> tuple[Any, str | None]:
    spec, findings = CASE.check(value)
    if not findings and isinstance(spec, CaseSpec):
        findings += check_case(value)
    if error := next((one for one in findings if one.severity == "error"), None):
        return None, error.message + (f" (at `{_written(error.path)}`)" if error.path else "")
    for path, mark, _ in CASE.shape.marked(value):
        if mark in _READ_WHILE_LOADING or path == ("generate",):
            return None, f"`{_written(path)}` cannot be used here. Give the content itself."
    return spec, None


def _written(path: KeyPath) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".")


def _lower(case: Case, spec: Any, place: Place) -> Case:
    def checks(holder: Any) -> tuple[Assertion, ...]:
        return tuple(Assertion(one, place) for one in holder.assertions)

    turns = [Turn(_input(one, place), place, one.expected, checks(one), then=one.then) for one in spec.turns or ()]
    own = {name: value for name in _OWN & spec.model_fields_set if (value := getattr(spec, name)) is not None}
    if "repeat" in own:
        own.setdefault("min_passes", own["repeat"])
    if "on_turn_failure" in spec.model_fields_set:
        own["stop_on_failure"] = spec.on_turn_failure == "stop"
    return replace(
        case,
        turns=tuple(turns or [Turn(_input(spec, place), place)]),
        assertions=(*checks(spec), *case.assertions),
        expected=spec.expected,
        vars=spec.vars or {},
        tags=(*case.tags, *spec.tags),
        metadata={**case.metadata, **spec.metadata},
        mocks=case.mocks if spec.mocks is None else tuple(spec.mocks),
        **own,
    )


def _input(spec: Any, place: Place) -> Input:
    def no_file(content: FileContent, place: Place) -> str:
        raise AssertionError("`_check` has refused it.")

    return turn_input(spec, no_file, place)


def _misfit(case: Case, suite: Suite) -> str | None:
    """What linking would have found, had the case been written down."""
    if not case.all_assertions:
        return "It has nothing to check. Give it an `assert`."
    if case.min_passes > case.repeat:
        return f"`min_passes` cannot be more than `repeat`, which is {case.repeat}."
    for target in filter(None, suite.targets_of(case)):
        if len(case.turns) > 1 and not target.spec.keeps_history:
            return f"The target `{target.name}` can keep no history, so it cannot take turns."
        if any(turn.then for turn in case.turns) and not can_restart(target.spec):
            return f"`then` is for a `program` with `protocol: lines`, which `{target.name}` is not."
    return None
