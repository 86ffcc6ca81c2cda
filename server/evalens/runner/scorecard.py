"""Keeps the grades of one attempt as they come in, and says what they add up to."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from evalens.graders.grading import ungraded
from evalens.model.results import Grade, Status
from evalens.model.suite import Case
from evalens.runner.script import Check, Script

_AGGREGATIONS: dict[str, Callable[[list[float]], float]] = {
    "mean": lambda scores: sum(scores) / len(scores),
    "min": min,
    "max": max,
}
# So that 0.1 + 0.7 reaches 0.8.
_ROUNDING = 1e-9


@dataclass(slots=True)
class Slot:
    check: Check
    # The index of its turn, or None if it applies to the whole conversation.
    turn: int | None
    grade: Grade | None = None
    # Why it has no grade, where that is its own reason and not its attempt's.
    excuse: str = ""

    def skip(self, reason: str) -> None:
        self.grade = self.grade or ungraded(self.check.assertion, "skipped", reason)


class Scorecard:
    def __init__(self, case: Case, script: Script) -> None:
        self.case = case
        self.turns = [[Slot(check, index) for check in line.checks] for index, line in enumerate(script.lines)]
        self.overall = [Slot(check, None) for check in script.checks]
        self.slots = [*(slot for turn in self.turns for slot in turn), *self.overall]

    @property
    def has_error(self) -> bool:
        return any(slot.grade and slot.grade.status == "error" for slot in self.slots)

    @property
    def score(self) -> float:
        """Assertions that are still to come count as passed. Each checked turn weighs as much as `assert`."""
        turn_scores = [self._mean(turn) for turn in self.turns if turn]
        parts = [(_AGGREGATIONS[self.case.aggregation](turn_scores), len(turn_scores))] if turn_scores else []
        parts += [(self._mean(self.overall), 1)] if self.overall else []
        return _weighted(parts)

    @property
    def can_pass(self) -> bool:
        return self._suffices(self.score, self.slots)

    def turn_can_pass(self, index: int) -> bool:
        turn = self.turns[index]
        return not turn or self._suffices(self._mean(turn), turn)

    def _suffices(self, score: float, slots: list[Slot]) -> bool:
        for slot in slots:
            if slot.grade and (
                slot.grade.status == "error" or (slot.check.spec.required and slot.grade.status != "passed")
            ):
                return False
        return score >= self.case.threshold - _ROUNDING if self.case.threshold else score == 1

    def _mean(self, slots: list[Slot]) -> float:
        return _weighted((self._value(slot.grade), slot.check.spec.weight) for slot in slots)

    def _value(self, grade: Grade | None) -> float:
        if grade is None:
            return 1.0
        return grade.score if self.case.threshold else float(grade.status == "passed")

    def tree(self) -> tuple[Grade, ...]:
        """Call it once every slot has a grade."""
        nodes = []
        for index, (turn, slots) in enumerate(zip(self.case.turns, self.turns, strict=True)):
            if grades := tuple(_in_turn(slot.grade, index + 1) for slot in slots if slot.grade):
                statuses = {grade.status for grade in grades}
                status: Status = "passed" if self.turn_can_pass(index) else "failed"
                status = "error" if "error" in statuses else "skipped" if statuses == {"skipped"} else status
                nodes.append(
                    Grade("turn", status, self._mean(slots), turn.place, via=turn.via, turn=index + 1, children=grades)
                )
        return (*nodes, *(slot.grade for slot in self.overall if slot.grade))


def _weighted(parts: Iterable[tuple[float, float]]) -> float:
    pairs = list(parts)
    if all(value == 1 for value, _ in pairs):
        return 1.0
    # However small a failed assertion's weight, the score stays below 1.
    return min(sum(value * weight for value, weight in pairs) / sum(weight for _, weight in pairs), 1 - 1e-15)


def _in_turn(grade: Grade, number: int) -> Grade:
    return replace(grade, turn=number, children=tuple(replace(child, turn=number) for child in grade.children))
