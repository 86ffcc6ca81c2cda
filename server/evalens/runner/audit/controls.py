"""The reference must pass, and each fault must fail in its own dimension."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sized

from msgspec.structs import replace

from evalens.model.audits import Outcome, Trial
from evalens.model.results import Attempt, Result, Summary
from evalens.model.suite import Case, Control, Metric, Suite

_SEED = re.compile(r"\[-?\d+/")


def suite_of(suite: Suite, every_case: bool) -> Suite:
    """The suite with its controls as targets. A fault needs only the cases that could detect it."""

    def narrowed(case: Case) -> Case:
        labels = {None, *(one.spec.label for one in case.all_assertions)}
        controls = (one for one in suite.controls if every_case or case.errors or one.dimension in labels)
        return replace(case, targets=tuple(one.target.name for one in controls))

    # Naming a label as a metric keeps a paid assertion from being skipped in a case that is already lost.
    named = (Metric(one.dimension, one.place) for one in suite.controls if one.dimension)
    return replace(
        suite,
        targets=tuple(one.target for one in suite.controls),
        cases=[narrowed(case) for case in suite.cases],
        metrics=(*named, *suite.metrics),
    )


def judge(suite: Suite, results: list[Result], summary: Summary, every_case: bool) -> Iterator[Trial]:
    by_name: defaultdict[str, list[Result]] = defaultdict(list)
    for result in results:
        if result.status != "skipped" and not (result.xfail and result.status != "error"):
            by_name[result.target].append(result)
    scores = {one.target: one.value for one in summary.metrics if one.name == "score"}
    sound = {one.case: one.deciding for one in by_name[suite.controls[0].target.name] if one.status == "passed"}
    for control in suite.controls:
        own = by_name[name := control.target.name]
        if errors := [one for one in own if one.status == "error"]:
            outcome: Outcome = "error"
            message, evidence = f"{_cases(errors)} could not be graded. {_in_case(errors[0])}", errors
        elif control.is_fault:
            outcome, message, evidence = _judge_fault(control, own, sound)
        else:
            outcome, message, evidence = _judge_reference(own)
        yield Trial(
            suite.file,
            "fault" if control.is_fault else "reference",
            name,
            outcome,
            control.place,
            message,
            dimension=control.dimension,
            evidence=tuple(one.case for one in evidence),
            score=scores.get(name) if (every_case or not control.dimension) and not errors else None,
        )


def _judge_reference(results: list[Result]) -> tuple[Outcome, str, list[Result]]:
    if not results:
        return "error", "No case was run on the reference.", []
    if failed := [one for one in results if one.status == "failed"]:
        return "failed", f"The reference fails {_cases(failed)}. {_in_case(failed[0])}", failed
    return "passed", f"The reference passes {_cases(results)}.", []


def _judge_fault(
    control: Control, results: list[Result], sound: dict[str, Attempt]
) -> tuple[Outcome, str, list[Result]]:
    """A case that the reference fails too tells nothing about the fault."""
    where = f" in `{control.dimension}`" if control.dimension else ""
    failed = [one for one in results if one.status == "failed" and one.case in sound]
    if found := [
        one for one in failed if any(_detects(each, sound[one.case], control.dimension) for each in one.attempts)
    ]:
        # The margin: one case under three seeds is still one case.
        names = dict.fromkeys(_SEED.sub("[", one.case, count=1) if one.row is None else one.case for one in found)
        return "detected", f"Detected{where} by {_cases(names)}: {_listed(names)}.", found
    if crashed := [one for one in failed if any(map(_has_crashed, one.attempts))]:
        return "crashed", f"A crash is not a detection. {_in_case(crashed[0])}", []
    if not any(one.case in sound for one in results):
        return "missed", f"No case that the reference passes checks anything{where}.", []
    return "missed", f"No case fails{where} because of this fault.", []


def _has_crashed(attempt: Attempt) -> bool:
    return any(grade.type == "target" for grade in attempt.grades)


def _detects(attempt: Attempt, reference: Attempt, dimension: str | None) -> bool:
    """Under a `threshold`, the reference may fail an assertion too. Then the fault must score less on it."""
    shared = {(one.place, one.via, one.turn): one.score for one in reference.assertions if one.status == "failed"}
    is_noticed = dimension is None or any(
        one.score < shared.get((one.place, one.via, one.turn), math.inf)
        for one in attempt.assertions
        if one.status == "failed" and one.label == dimension
    )
    return attempt.status == "failed" and is_noticed and not _has_crashed(attempt)


def _cases(cases: Sized) -> str:
    return "1 case" if len(cases) == 1 else f"{len(cases):,} cases"


def _listed(names: dict[str, None]) -> str:
    return ", ".join(f"`{name}`" for name in list(names)[:3]) + (", …" if len(names) > 3 else "")


def _in_case(result: Result) -> str:
    return f"In `{result.case}`:\n{first_problem(result)}"


def first_problem(result: Result) -> str:
    return next((one.message for one in result.assertions if one.status == result.status), result.message)
