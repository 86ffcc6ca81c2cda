"""Grades a stored attempt against the case as it is now written. It calls no target."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from evalens.model import assertions as specs
from evalens.model.results import Attempt, Grade, Wait
from evalens.model.suite import Assertion, Case, Fault
from evalens.runner.attempt import Conversation, Stage
from evalens.runner.budget import Tab
from evalens.runner.scorecard import Slot
from evalens.runner.script import Check, Script
from evalens.targets.session import Caller, Reply, Request


class _NeverSent(Exception):
    """The stored conversation ended before this turn."""


class Replay(Conversation):
    def __init__(
        self, case: Case, script: Script, stage: Stage, tab: Tab, stored: Attempt, is_live: bool, change: str | None
    ) -> None:
        """A live one neither spends nor runs the user's code. `change` is what has made the output stale."""
        super().__init__(case, script, stage, tab)
        self.stored = stored
        self.change = change
        self.is_live = is_live or change is not None
        self._replies = stored.observation.exchanges if stored.observation else ()
        self._altered = set(stored.observation.altered if stored.observation else ())
        self._verdicts = {grade.check: grade for grade in _nodes(stored.grades) if grade.check}
        self._had_error = any(grade.status == "error" for grade in self._verdicts.values())
        self._waits: dict[Wait, str] = {}

    async def hold(self, caller: Caller[Any] | None) -> None:
        slots = self.card.slots
        try:
            await self._converse(self._reply)
        except _NeverSent:
            sent = len(self.exchanges)
            if not self.stored.faults:
                reason = f"It needs a run: turn {sent + 1} was never sent."
                self._waits.setdefault("run", reason)
                for slot in slots:
                    if slot.turn is None or slot.turn >= sent:
                        slot.excuse = reason
            slots = [slot for slot in slots if slot.turn is not None and slot.turn < sent]
        await self._grade(slots, paid=False)
        await self._grade(slots, paid=True)
        self.faults += (Fault(fault.message, self.last_turn.place) for fault in self.stored.faults)

    async def _reply(self, request: Request) -> Reply:
        if len(self.exchanges) == len(self._replies):
            raise _NeverSent
        return Reply(self._replies[len(self.exchanges)])

    def _recall(self, slot: Slot) -> Grade | None:
        if self._obstacle(slot.check):
            return self._kept(slot)
        # A runaway pattern is not tried again at every keystroke.
        kept = self._kept(slot) if self.is_live and self._had_error else None
        return kept if kept and kept.status == "error" else None

    def _kept(self, slot: Slot) -> Grade | None:
        """The stored verdict, if neither the assertion nor anything behind it has changed."""
        kept, assertion = self._verdicts.get(self._check_of(slot)), slot.check.assertion
        return _moved(kept, assertion) if kept and self.stage.fingerprints.still_holds(kept, assertion) else None

    async def _decide(self, slot: Slot) -> Grade | None:
        if obstacle := self._obstacle(slot.check):
            self._wait(slot, *obstacle)
            return None
        return await super()._decide(slot)

    def _obstacle(self, check: Check) -> tuple[Wait, str] | None:
        assertion, spec = check.assertion, check.spec
        if self._altered & (_parts_read(spec) | ({"output", "response"} if assertion.transforms else set())):
            return "run", "It needs a run: the stored output was redacted or cut."
        if self.is_live and (spec.is_paid or isinstance(spec, specs.CodeSpec) or assertion.transforms):
            why = "costs money" if spec.is_paid else "runs your code"
            return (
                "regrade",
                f"It needs a run or a re-grade: `{assertion.shown_type or spec.type}` {why}, so it waits for a click.",
            )
        return None

    def _wait(self, slot: Slot, wait: Wait, reason: str) -> None:
        slot.excuse = reason
        self._waits.setdefault(wait, reason)

    def conclude(self, number: int, seconds: float) -> Attempt:
        wait: Wait | None = "run" if "run" in self._waits else "regrade" if self._waits else None
        self.interruption = self.interruption or (wait and self._waits[wait])
        attempt, stored = super().conclude(number, self.stored.seconds), self.stored
        attempt = replace(attempt, observation=stored.observation, fingerprint=stored.fingerprint, waits=wait)
        if self.is_live:
            attempt = replace(attempt, cost_usd=stored.cost_usd if self.change is None else None)
        if self.change is None:
            return attempt
        note = f"It needs a run: {self.change} has changed since its output was made."
        grades = tuple(_stale(grade, note) for grade in attempt.grades)
        return replace(attempt, status="skipped", score=None, grades=grades, faults=(), note=note, waits="stale")


def _parts_read(spec: specs.AssertionSpec) -> set[str]:
    if isinstance(spec, specs.CodeSpec):
        return {"output", "response", "state", "tool_calls"}
    if isinstance(spec, specs.Judge):
        return {spec.of, "output", "tool_calls"} | ({"response"} if spec.context else set())
    if isinstance(spec, specs.SubjectSpec):
        return {spec.of}
    return set() if isinstance(spec, specs.MeasureSpec) else {"tool_calls"}


def _nodes(grades: Iterable[Grade]) -> Iterator[Grade]:
    for grade in grades:
        yield grade
        yield from _nodes(grade.children)


def _moved(grade: Grade, assertion: Assertion) -> Grade:
    """A stored verdict, on the assertion as it is now written."""
    now = replace(grade, place=assertion.place, via=assertion.via, label=assertion.spec.label, children=())
    places = assertion.parts or [assertion.place] * len(grade.children)
    parts = (
        replace(part, place=place, via=now.via, label=now.label)
        for part, place in zip(grade.children, places, strict=True)
    )
    return replace(now, children=tuple(parts))


def _stale(grade: Grade, note: str) -> Grade:
    """What failed stays in sight while it is being fixed. Nothing stays green."""
    grade = replace(grade, children=tuple(_stale(child, note) for child in grade.children))
    return grade if grade.status == "failed" else replace(grade, status="skipped", score=0.0, message=note)
