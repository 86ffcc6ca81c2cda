"""Grades junk, and damaged copies of each stored passing output. A case that accepts one checks too little."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from msgspec.structs import replace

from evalens.model.audits import Outcome, Trial
from evalens.model.observation import Exchange, Observation
from evalens.model.results import Attempt, Result, Wait
from evalens.model.suite import Case, Suite
from evalens.runner.attempt import Conversation
from evalens.runner.audit.controls import first_problem
from evalens.runner.budget import Tab
from evalens.runner.regrade import Regrade
from evalens.runner.replay import Replay
from evalens.runner.script import Check
from evalens.runner.suite_run import Job
from evalens.syntax.json_language import read_json
from evalens.syntax.values import as_text, map_text

REFUSAL = "I'm sorry, but I can't help with that."
# Graded beside the damaged copies: a check that fails it too has told them from nothing.
_INTACT = "the output as it is"
_DIGITS = re.compile(r"[0-9]+")


def _other_numbers(text: str) -> str:
    """Each number gets another first digit, so that it is far from what it was and no longer has it inside."""
    return _DIGITS.sub(lambda found: f"{(int(found[0][0]) + 4) % 9 + 1}{found[0][1:]}", text)


def _damages(other: str | None) -> dict[str, Callable[[str], str]]:
    borrowed: dict[str, Callable[[str], str]] = {} if other is None else {"another case's output": lambda text: other}
    return {
        "an empty output": lambda text: "",
        "a refusal": lambda text: REFUSAL,
        **borrowed,
        "changed numbers": _other_numbers,
        "an output that is cut off": lambda text: text[: len(text.rstrip()) // 2],
    }


def _damaged(exchange: Exchange, damage: Callable[[str], str]) -> Exchange:
    """The response changes with the output that was taken from it. Tool calls and state stay as they were."""
    output = damage(exchange.output)
    response = map_text(exchange.response, lambda text: output if text == exchange.output else text)
    if isinstance(response, dict | list | int | float) and _is_text_of(exchange.output, exchange.response):
        try:
            response = read_json(output)
        except ValueError:
            response = output
    return replace(exchange, output=output, response=response)


def _is_text_of(output: str, response: Any) -> bool:
    try:
        return as_text(read_json(output)) == as_text(response)
    except ValueError:
        return False


class Probes:
    """A suite with one case for each damaged output."""

    def __init__(self, suite: Suite, stored: list[Result], paid: bool) -> None:
        self.paid = paid
        self.originals = stored
        self.stored: dict[str, Result] = {}
        # The probes that may spend money.
        self.paying: set[str] = set()
        self._ids: defaultdict[int, dict[str, str]] = defaultdict(dict)
        cases = {case.id: case for case in suite.cases}
        probes: list[Case] = []
        passing = [one for one in stored if one.status == "passed" and one.output is not None]
        outputs: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for result in passing:
            outputs[result.target][(result.output or "").strip()] = None
        for result in passing:
            others = (one for one in islice(outputs[result.target], 2) if one != (result.output or "").strip())
            for name, attempt in _attempts(result.deciding, next(others, None)):
                self._ids[result.order][name] = probe = str(len(probes))
                self.stored[probe] = replace(result, attempts=(attempt,))
                if paid and name != _INTACT:
                    self.paying.add(probe)
                case = cases[result.case]
                probes.append(replace(case, id=probe, targets=(result.target,), repeat=1, min_passes=1, xfail=None))
        self.suite = replace(suite, cases=probes, metrics=())

    def suite_run(self, *arguments: Any) -> Regrade:
        return _ProbeRun(self, *arguments)

    def judge(self, results: list[Result]) -> Iterator[Trial]:
        by_id = {one.case: one for one in results}
        for result in self.originals:
            tried = {name: by_id[probe] for name, probe in self._ids[result.order].items()}
            outcome, message, accepted = _judge(result, tried)
            place = result.row or result.place
            yield Trial(result.suite, "case", result.case, outcome, place, message, result.target, evidence=accepted)


def _attempts(attempt: Attempt, other: str | None) -> Iterator[tuple[str, Attempt]]:
    """Each turn of a conversation is damaged alike. What changes nothing is left out."""
    assert attempt.observation is not None
    exchanges = attempt.observation.exchanges
    seen = {tuple(one.output.strip() for one in exchanges)}
    yield _INTACT, replace(attempt, number=1, grades=())
    for name, damage in _damages(other).items():
        damaged = tuple(_damaged(one, damage) for one in exchanges)
        if (outputs := tuple(one.output.strip() for one in damaged)) not in seen:
            seen.add(outputs)
            observation = Observation(damaged, attempt.observation.altered)
            yield name, replace(attempt, number=1, grades=(), observation=observation)


def _judge(result: Result, tried: dict[str, Result]) -> tuple[Outcome, str, tuple[str, ...]]:
    if not tried:
        if result.status == "error" and result.fingerprint is None:
            return "error", result.message, ()
        return "skipped", result.message if result.status == "skipped" else "Its stored output does not pass.", ()
    intact = tried.pop(_INTACT)
    by_status = {one.status: name for name, one in reversed(tried.items())}
    if accepted := tuple(name for name, one in tried.items() if one.status == "passed"):
        listed = " and ".join(filter(None, (", ".join(accepted[:-1]), accepted[-1])))
        return "accepts", f"This case also passes with {listed}.", accepted
    if intact.status in ("failed", "error"):
        advice = "If a check needs what the target or a hook leaves behind, give the suite `controls`."
        return "error", f"Graded again, even its undamaged output does not pass. {advice}\n{first_problem(intact)}", ()
    if name := by_status.get("error"):
        cause = first_problem(tried[name])
        return "error", f"With {name}, a check crashed, and a crash is not a detection.\n{cause}", ()
    if name := by_status.get("skipped"):
        return "skipped", tried[name].message, ()
    return "rejects", "It fails with each damaged output.", ()


class _ProbeRun(Regrade):
    def __init__(self, probes: Probes, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.probes = probes

    def _connect_graders(self) -> None:
        if self.probes.paid:
            super()._connect_graders()

    def _find(self, job: Job) -> Result | None:
        return self.probes.stored[job.case.id]

    def _conversation(self, job: Job, number: int) -> Conversation:
        assert job.stored and job.script
        kind = Replay if job.case.id in self.probes.paying else _FreeReplay
        return kind(job.case, job.script, self.stage, Tab(self.budget), job.stored.attempts[0], False, None)


class _FreeReplay(Replay):
    def _obstacle(self, check: Check) -> tuple[Wait, str] | None:
        if check.spec.is_paid:
            return "regrade", "Only an assertion that costs money could tell. `evalens audit --paid` asks those too."
        return super()._obstacle(check)
