"""Keeps the grades of one attempt as they come in, and says what they add up to."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from evalens.graders.grading import ungraded
from evalens.model.assertions import AssertionSet
from evalens.model.results import Grade, status_of
from evalens.model.suite import ROUNDING, Case, leaves
from evalens.runner.script import Check, Script

_AGGREGATIONS: dict[str, Callable[[list[float]], float]] = {
    "mean": lambda scores: sum(scores) / len(scores),
    "min": min,
    "max": max,
}


class Slot(Struct):
    check: Check
    # The index of its turn, or None if it applies to the whole conversation.
    turn: int | None
    grade: Grade | None = None
    # Why it has no grade, where that is its own reason and not its attempt's.
    excuse: str = ""
    # A set is never graded itself: its members are.
    members: Sequence[Slot] = ()

    @classmethod
    def of(cls, check: Check, turn: int | None) -> Slot:
        return cls(check, turn, members=[cls.of(member, turn) for member in check.members] if check.members else ())

    def skip(self, reason: str) -> None:
        self.grade = self.grade or ungraded(self.check.assertion, "skipped", reason)

    @property
    def score(self) -> float:
        """What is still to come counts as passed, here and in `passes`."""
        if not isinstance(spec := self.check.spec, AssertionSet):
            return self.grade.score if self.grade else 1.0
        if spec.negated:
            # The 0 of a member that was skipped must not turn into credit.
            statuses = {slot.grade.status if slot.grade else None for slot in leaves(self.members)}
            if "skipped" in statuses or None in statuses:
                return float("skipped" not in statuses)
        score = 0.0 if _misses_required(self.members) else _mean(self.members, is_graded=not spec.by_verdicts)
        return 1 - score if spec.negated else score

    @property
    def passes(self) -> bool:
        spec, least = self.check.spec, self.check.assertion.min_score
        if not isinstance(spec, AssertionSet):
            return self.grade is None or self.grade.status == "passed"
        return _all_pass(self.members) if least is None else self.score >= least - ROUNDING

    def node(self) -> Grade:
        if not self.members:
            assert self.grade is not None
            return self.grade
        children, least = tuple(member.node() for member in self.members), self.check.assertion.min_score
        status = status_of(children, self.passes)
        message = f"Its score of {self.score:.3g} is below {least:g}." if least and status == "failed" else ""
        return replace(ungraded(self.check.assertion, status, message), score=self.score, children=children)


class Scorecard:
    def __init__(self, case: Case, script: Script) -> None:
        self.case = case
        self._turns = [[Slot.of(check, index) for check in line.checks] for index, line in enumerate(script.lines)]
        self._overall = [Slot.of(check, None) for check in script.checks]
        # Those that are graded, which are all but the sets.
        self.turns = [list(leaves(turn)) for turn in self._turns]
        self.slots = [*(slot for turn in self.turns for slot in turn), *leaves(self._overall)]

    @property
    def has_error(self) -> bool:
        return _has_error(self.slots)

    @property
    def score(self) -> float:
        """Assertions that are still to come count as passed. Each checked turn weighs as much as `assert`."""
        aggregate = _AGGREGATIONS[self.case.aggregation]
        overall = [self._score(self._overall)] if self._overall else []
        if self.case.scoring.all_turns_count:
            stops = (index for index in range(len(self._turns)) if not self.turn_can_pass(index))
            held = next(stops, len(self._turns)) + 1 if self.case.stop_on_failure else len(self._turns)
            return aggregate([*map(self._score, self._turns[:held]), *(0.0 for _ in self._turns[held:]), *overall])
        turn_scores = [self._score(turn) for turn in self._turns if turn]
        parts = [(aggregate(turn_scores), len(turn_scores))] if turn_scores else []
        return _weighted([*parts, *((score, 1) for score in overall)])

    def can_pass(self, score: float) -> bool:
        """Given its `score`."""
        return self._suffices(score, [*(slot for turn in self._turns for slot in turn), *self._overall])

    def turn_can_pass(self, index: int) -> bool:
        turn = self._turns[index]
        return not turn or self._suffices(self._score(turn), turn)

    def _suffices(self, score: float, slots: Sequence[Slot]) -> bool:
        if _has_error(leaves(slots)) or (not self.case.scoring.required_zeroes and _misses_required(slots)):
            return False
        if self.case.threshold:
            return score >= self.case.threshold - ROUNDING
        return _all_pass(slots) if self.case.scoring.is_graded else score == 1

    def _score(self, slots: Sequence[Slot]) -> float:
        scoring = self.case.scoring
        if scoring.required_zeroes and _misses_required(slots):
            return 0.0
        return _mean(slots, scoring.is_graded or bool(self.case.threshold))

    def tree(self) -> tuple[Grade, ...]:
        """Call it once every slot has a grade."""
        nodes = []
        for index, (turn, slots) in enumerate(zip(self.case.turns, self._turns, strict=True)):
            if grades := tuple(_in_turn(slot.node(), index + 1) for slot in slots):
                status = status_of(grades, self.turn_can_pass(index))
                nodes.append(
                    Grade("turn", status, self._score(slots), turn.place, via=turn.via, turn=index + 1, children=grades)
                )
        return (*nodes, *(slot.node() for slot in self._overall))


def _has_error(slots: Iterable[Slot]) -> bool:
    return "error" in [slot.grade.status for slot in slots if slot.grade]


def _misses_required(slots: Sequence[Slot]) -> bool:
    return any(slot.check.spec.required and not slot.passes for slot in slots)


def _all_pass(slots: Sequence[Slot]) -> bool:
    """One of no weight is only there to be measured."""
    return all(slot.passes or not (slot.check.spec.weight or slot.members) for slot in slots)


def _mean(slots: Sequence[Slot], is_graded: bool) -> float:
    return _weighted([(slot.score if is_graded else slot.passes, slot.check.spec.weight) for slot in slots])


def _weighted(parts: list[tuple[float, float]]) -> float:
    values = {value for value, weight in parts if weight}
    if values <= {1}:
        return 1.0 if values or not parts else 0.0
    mean = sum(value * weight for value, weight in parts) / sum(weight for _, weight in parts)
    # However small a failed assertion's weight, the score stays below 1.
    return mean if max(values) > 1 else min(mean, 1 - 1e-15)


def _in_turn(grade: Grade, number: int) -> Grade:
    return replace(grade, turn=number, children=tuple(_in_turn(child, number) for child in grade.children))
