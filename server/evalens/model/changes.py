"""What became of one case between two runs, down to its assertions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Literal, TypeVar

from msgspec import Struct

from evalens.model.definition import BOUNDS, RULES, Criterion, Definition
from evalens.model.results import Grade, Result, Status

T = TypeVar("T")
Kind = Literal["regression", "fix", "weakened", "changed", "added", "removed", "not assessed", "same"]

_ASSESSED = ("passed", "failed")
_LENIENCY: dict[object, int] = {"min": 0, "mean": 1, "max": 2}


class Change(Struct):
    """One case on one target. `before` or `after` is None where that run has no result for it."""

    before: Result | None
    after: Result | None
    # The run that has no result for it ran only a part of the suite, so the case may well be there.
    is_left_out: bool = False
    # The later run's grades that failed and had passed, that passed and had failed, and that had passed and have no
    # verdict now.
    regressed: list[Grade] = []
    fixed: list[Grade] = []
    unassessed: list[Grade] = []
    # It fails on an input or an assertion that the earlier run did not have.
    fails_anew: bool = False
    # Edits to the case, in words: those that make it easier to pass, those that may, and those that cannot.
    weakenings: list[str] = []
    rewrites: list[str] = []
    tightenings: list[str] = []

    @classmethod
    def between(cls, before: Result, after: Result) -> Change:
        change = cls(before, after)
        if after.xfail and not before.xfail:
            change.weakenings.append("It is now marked `xfail`.")
        if before.definition and after.definition:
            change._compare_rules(before.definition, after.definition)
            change._compare_assertions(before, after)
        return change

    @property
    def result(self) -> Result:
        result = self.before if self.after is None else self.after
        assert result is not None
        return result

    @property
    def statuses(self) -> tuple[Status | None, Status | None]:
        before, after = (None if one is None else one.status for one in (self.before, self.after))
        return before, after

    @property
    def is_assessed(self) -> bool:
        """Both runs have a verdict on it."""
        return all(status in _ASSESSED for status in self.statuses)

    @property
    def is_edited(self) -> bool:
        return bool(self.weakenings or self.rewrites or self.tightenings)

    @property
    def is_regression(self) -> bool:
        """An assertion can regress in a case that failed already, or that still reaches its threshold."""
        if self.result.xfail or self.result.status == "skipped":
            return False
        return self.statuses == ("passed", "failed") or bool(self.regressed)

    @property
    def is_new_failure(self) -> bool:
        """A baseline excuses only the failure that it had itself, and counted."""
        if self.after is None or self.after.status != "failed" or self.after.xfail:
            return False
        return self.before is None or self.before.status != "failed" or bool(self.before.xfail) or self.fails_anew

    @property
    def is_fix(self) -> bool:
        """A case that passes after it was made easier has not been fixed."""
        if not self.is_assessed or self.is_regression or self.weakenings or self.rewrites:
            return False
        return self.statuses == ("failed", "passed") or bool(self.fixed)

    @property
    def kind(self) -> Kind:
        if self.before is None or self.after is None:
            return "not assessed" if self.is_left_out else "added" if self.before is None else "removed"
        if self.is_regression:
            return "regression"
        if not self.is_assessed:
            return "not assessed"
        return "weakened" if self.weakenings else "changed" if self.rewrites else "fix" if self.is_fix else "same"

    def _compare_rules(self, before: Definition, after: Definition) -> None:
        if before.input != after.input:
            self.rewrites.append("Its input or its variables changed.")
        if before.rules == after.rules:
            return
        old, new = ({**RULES, **one.rules} for one in (before, after))
        for name in dict.fromkeys((*old, *new)):
            if (was := old.get(name)) == (now := new.get(name)):
                continue
            is_looser = None
            if name == "threshold":
                # Without one, every assertion must pass, which is not always the stricter of the two.
                is_looser = now < (was or 1) if now and (was or now < 1) else None
            elif name == "aggregation":
                is_looser = _LENIENCY.get(now, 1) > _LENIENCY.get(was, 1)
            elif name in ("repeat", "min_passes"):
                may_fail = new["repeat"] - new["min_passes"] > old["repeat"] - old["min_passes"]
                is_looser = may_fail or new["min_passes"] < old["min_passes"]
            self._note(f"`{name}` went from {_shown(was)} to {_shown(now)}.", is_looser)

    def _compare_assertions(self, before: Result, after: Result) -> None:
        assert before.definition and after.definition
        old, new = before.definition.criteria, after.definition.criteria
        was, now, grades = verdicts(before), verdicts(after), after.deciding.checks[-len(new) :]
        has_threshold = "threshold" in after.definition.rules
        # Under a threshold an easy assertion lifts the mean, and under `max` one more turn is one more chance.
        more_may_help = has_threshold or after.definition.rules.get("aggregation") == "max"
        is_same_input = before.definition.input == after.definition.input
        self.fails_anew = not is_same_input and after.status == "failed"
        # Indexes from 0 are the earlier run's, and those from len(old) the later one's.
        both = (*old, *new)
        keys: list[Callable[[int], Hashable]] = [
            lambda at: (both[at].fingerprint, str(both[at].settings)),
            lambda at: both[at].fingerprint,
            lambda at: (both[at].type, both[at].label, both[at].turn),
        ]
        indexes = range(len(old)), range(len(old), len(both))
        for first, second in zip(*indexes, strict=True) if old == new else pair_up(*indexes, keys):
            if second is None:
                assert first is not None
                self.weakenings.append(f"`{both[first].title}` was removed.")
                continue
            if now and (first is None or both[first].fingerprint != both[second].fingerprint):
                self.fails_anew |= grades[second - len(old)].status == "failed"
            if first is None:
                self._note(f"`{both[second].title}` was added.", None if more_may_help else False)
            elif both[first].fingerprint != both[second].fingerprint:
                self.rewrites.append(f"`{both[second].title}` was rewritten.")
            else:
                self._compare_settings(both[first], both[second], has_threshold)
                if is_same_input and was and now:
                    self._compare_verdicts(was[first], now[second - len(old)], grades[second - len(old)])

    def _compare_settings(self, before: Criterion, after: Criterion, has_threshold: bool) -> None:
        for name in dict.fromkeys((*before.settings, *after.settings)):
            if (was := before.settings.get(name)) == (now := after.settings.get(name)):
                continue
            is_looser = None
            if name == "weight" and 0 in (was, now):
                # Another tool's assertion of no weight is only measured.
                is_looser = now == 0
            elif name in ("weight", "required") and not has_threshold:
                continue
            elif name == "required":
                is_looser = not now
            elif name == "tolerance":
                is_looser = (now or 0) > (was or 0)
            elif name in BOUNDS and was is not None and now is not None:
                is_looser = (now - was) * BOUNDS[name] < 0
            elif name in ("min", "max"):
                is_looser = now is None
            self._note(f"`{name}` of `{after.title}` went from {_shown(was)} to {_shown(now)}.", is_looser)

    def _compare_verdicts(self, was: list[Status], now: list[Status], grade: Grade) -> None:
        """By its parts, where they tell more: a judge that failed on one criterion may now fail on another."""
        found = len(self.regressed)
        if 1 < len(was) == len(now):
            for part in zip(was[1:], now[1:], grade.leaves(), strict=True):
                self._compare_verdict(*part)
        if len(was) == 1 or len(was) != len(now) or (grade.status == "failed" and len(self.regressed) == found):
            self._compare_verdict(was[0], now[0], grade)

    def _compare_verdict(self, was: Status, now: Status, grade: Grade) -> None:
        if was == "passed" and grade.status == "failed" and (now == "failed" or self.statuses == ("passed", "failed")):
            self.regressed.append(grade)
        elif was == "failed" and now == "passed":
            self.fixed.append(grade)
        elif was == "passed" and grade.status not in _ASSESSED:
            self.unassessed.append(grade)

    def _note(self, edit: str, is_looser: bool | None) -> None:
        (self.rewrites if is_looser is None else self.weakenings if is_looser else self.tightenings).append(edit)


def _shown(value: object) -> str:
    return "none" if value is None else f"{value:g}" if isinstance(value, float) else str(value).lower()


def verdicts(result: Result) -> list[list[Status]]:
    """For each of its criteria, its own verdict and then its parts'. Empty if the case was not graded."""
    count = len(result.definition.criteria) if result.definition else 0
    if not count or len(deciding := result.deciding.checks) < count:
        return []
    attempts = (checks[-count:] for one in result.attempts if len(checks := one.checks) >= count)
    return [_agreed(*grades) for grades in zip(deciding[-count:], *attempts, strict=True)]


def _agreed(deciding: Grade, *attempts: Grade) -> list[Status]:
    """Where attempts disagree, there is no verdict."""
    rows = [[one.status, *(leaf.status for leaf in one.leaves() if one.children)] for one in (deciding, *attempts)]
    columns = ({row[index] for row in rows if index < len(row)} - {"skipped"} for index in range(len(rows[0])))
    return [statuses.pop() if len(statuses) == 1 else "skipped" for statuses in columns]


def pair_up(
    before: Sequence[T], after: Sequence[T], keys: Sequence[Callable[[T], Hashable]]
) -> Iterator[tuple[T | None, T | None]]:
    """Pairs what has the same key, trying each key in turn on what is left. A key of None matches nothing.

    The pairs come in the order of `after`, and then what only `before` has.
    """
    partners: dict[int, int] = {}
    unpaired = dict(enumerate(before))
    for key in keys:
        waiting: defaultdict[Hashable, list[int]] = defaultdict(list)
        for index, one in reversed(unpaired.items()):
            waiting[key(one)].append(index)
        waiting.pop(None, None)
        for index, one in enumerate(after):
            if waiting and index not in partners and (found := waiting.get(key(one))):
                partners[index] = found.pop()
                del unpaired[partners[index]]
    yield from ((before[partners[index]] if index in partners else None, one) for index, one in enumerate(after))
    yield from ((one, None) for one in unpaired.values())


def _same_case(result: Result) -> Hashable:
    return result.definition and (result.case, result.definition.input)


def _same_row(result: Result) -> Hashable:
    """A row that is added above this one changes its number."""
    return result.parent and result.definition and (result.parent, result.definition.input)


def _renamed(result: Result) -> Hashable:
    return result.definition and result.definition.fingerprint


def _renamed_and_edited(result: Result) -> Hashable:
    return result.definition and result.definition.input


def _same_id(result: Result) -> Hashable:
    return result.case


# What makes two results of one suite and target the same case, from the surest down.
CASE_KEYS = (_same_case, _same_row, _renamed, _same_id, _renamed_and_edited)
# One result alone cannot tell a case that was renamed from a copy of one.
_SINGLE_KEYS = (_same_case, _same_row, _same_id)


class Baseline:
    """One suite's results in a named baseline, to hold single results against as they come."""

    def __init__(self, name: str, results: Sequence[Result]) -> None:
        self.name = name
        self._targets = {one.target for one in results}
        self._indexes = [(key, {(one.target, key(one)): one for one in results if key(one)}) for key in _SINGLE_KEYS]

    def change(self, result: Result, is_only_target: bool = False) -> Change | None:
        """None if the baseline lacks the case. A suite's only target is the baseline's only one, whatever its name."""
        target = next(iter(self._targets)) if is_only_target and len(self._targets) == 1 else result.target
        for key, index in self._indexes:
            if (before := index.get((target, key(result)))) is not None:
                return Change.between(before, result)
        return None
