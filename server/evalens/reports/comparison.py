"""Holds one run against another."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from evalens.model.changes import CASE_KEYS, Change, Kind, pair_up
from evalens.model.finished import FinishedRun, SuiteInfo, names_of
from evalens.model.observation import FILE, RUNTIME
from evalens.model.results import Result
from evalens.reports.statistics import SIGNIFICANCE, Rate, mcnemar
from evalens.reports.text import listing
from evalens.runner.metrics import decides

# In the order that reports list them.
KINDS: tuple[Kind, ...] = ("regression", "weakened", "changed", "removed", "not assessed", "added", "fix")
_MOST_FILES = 5


class Shift(NamedTuple):
    """How one target's pass rate moved."""

    target: str
    before: Rate
    after: Rate
    # The cases that both runs judged by the same assertions, and how many of those went each way.
    pairs: int
    worse: int
    better: int

    @property
    def p_value(self) -> float:
        return mcnemar(self.worse, self.better)

    @property
    def is_significant(self) -> bool:
        return self.p_value < SIGNIFICANCE


@dataclass(repr=False)
class Comparison:
    before: FinishedRun
    after: FinishedRun
    # What the earlier run was asked for by: a baseline's name, say.
    name: str
    # What is lost from sight fails it too, as do conditions that differ.
    is_strict: bool = False
    # It decides the later run's exit code, as with `run --baseline`.
    is_gate: bool = False
    changes: list[Change] = field(default_factory=list, init=False)
    shifts: list[Shift] = field(default_factory=list, init=False)
    # In words: the conditions that differ, and what differs in the targets, which is what the runs are there to test.
    differences: list[str] = field(default_factory=list, init=False)
    target_changes: list[str] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self.differences += _differences(self.before.info.conditions, self.after.info.conditions)
        by_target: defaultdict[str, list[Change]] = defaultdict(list)
        for old, new in _pair_suites(self.before, self.after):
            start = len(self.changes)
            for target, changes in self._compare_suite(old, new):
                by_target[target] += changes
                self.changes += changes
            self.changes[start:] = sorted(self.changes[start:], key=lambda one: (one.after is None, one.result.order))
        self.shifts = [_shift(target, changes) for target, changes in by_target.items()]
        self.differences = list(dict.fromkeys(self.differences))
        self.target_changes = list(dict.fromkeys(self.target_changes))
        self._by_kind: defaultdict[Kind, list[Change]] = defaultdict(list)
        for change in self.changes:
            self._by_kind[change.kind].append(change)

    def _compare_suite(self, old: SuiteInfo | None, new: SuiteInfo | None) -> Iterator[tuple[str, list[Change]]]:
        was, now = _by_target(self.before, old), _by_target(self.after, new)
        # A run's only target is the other's only one, whatever their names.
        has_one_each = len(was) == len(now) == 1
        targets = list(pair_up(list(was), list(now), [lambda name: has_one_each or name]))
        if old and new:
            self._compare_settings(old, new, targets)
        # A suite or a target that only the later run has is new. One that it lacks may just not have been selected.
        was_whole, is_whole = not old or _is_whole(self.before, old), bool(new and _is_whole(self.after, new))
        for first, second in targets:
            changes = []
            earlier, later = [] if first is None else was[first], [] if second is None else now[second]
            for before, after in pair_up(earlier, later, CASE_KEYS):
                if after is None:
                    changes.append(Change(before, None, is_left_out=not (is_whole and second)))
                elif before is None:
                    changes.append(Change(None, after, is_left_out=not was_whole))
                else:
                    changes.append(Change.between(before, after))
            yield second or first or "", changes

    def _compare_settings(self, old: SuiteInfo, new: SuiteInfo, targets: list[tuple[str | None, str | None]]) -> None:
        self.differences += _differences(*({"gating": "none", **one.conditions} for one in (old, new)))
        was, now = self.before.sources(old), self.after.sources(new)
        for first, second in targets:
            if not (first and second and first in old.targets and second in new.targets):
                continue
            self.differences += _differences(_having(RUNTIME, was[first]), _having(RUNTIME, now[second]))
            if first != second:
                self.target_changes.append(f"`{second}` has taken the place of `{first}`.")
            elif old.targets[first] != new.targets[second]:
                self.target_changes.append(f"The settings, prompt or set-up of `{second}` changed.")
            files_then, files_now = _having(FILE, was[first]), _having(FILE, now[second])
            if edited := [f"`{name}`" for name, digest in files_then.items() if files_now.get(name, digest) != digest]:
                self.target_changes.append(f"{listing(edited, _MOST_FILES)} changed.")

    def of_kind(self, kind: Kind) -> list[Change]:
        return self._by_kind.get(kind, [])

    @property
    def regressions(self) -> list[Change]:
        return self.of_kind("regression")

    @property
    def fixes(self) -> list[Change]:
        return self.of_kind("fix")

    @property
    def matches(self) -> bool:
        """Whether the runs were made under the same conditions."""
        return not self.differences

    @cached_property
    def doubt(self) -> str | None:
        """Why there is no telling that nothing regressed."""
        if not any(one.is_assessed for one in self.changes):
            return "The two runs have a verdict on no case in common."
        if self.is_gate and self.before.info.id == self.after.info.id:
            return "The baseline is this very run, which cannot excuse its own failures."
        if self.after.summary.stopped:
            return "The later run did not finish."
        if self.after.summary.exit_code == 2 or any(one.statuses == ("passed", "error") for one in self.changes):
            return "The later run has errors, or results that need a run."
        return None

    @cached_property
    def objection(self) -> str | None:
        """Why it fails, if it does."""
        if self.regressions:
            return "Something that passed now fails."
        lost = (one for one in self.of_kind("not assessed") if one.statuses[0] in ("passed", "failed"))
        # Not by their kinds: a case that was an error before is `not assessed`, however it was edited.
        edited = (one for one in self.changes if one.weakenings or one.rewrites)
        if self.is_strict and (self.differences or self.of_kind("removed") or any(edited) or any(lost)):
            return "It is strict, and the later run does not check all that the earlier one did, in the same way."
        if self.is_gate and self.after.summary.exit_code == 1:
            metrics = self.after.summary.metrics
            if any(one.gate == "missed" for one in metrics):
                return "A gate was missed."
            gated = {one.suite for one in metrics if decides(one)}
            if any(one.is_new_failure and one.result.suite not in gated for one in self.changes):
                return "A case fails in a way that it did not in the baseline."
        return None

    @property
    def exit_code(self) -> Literal[0, 1, 2]:
        return 2 if self.doubt else 1 if self.objection else 0


def _pair_suites(before: FinishedRun, after: FinishedRun) -> Iterator[tuple[SuiteInfo | None, SuiteInfo | None]]:
    names = Counter(one.name for run in (before, after) for one in run.info.suites)

    def longest_name(suite: SuiteInfo) -> str | None:
        """A run of several projects may have known it by a longer name than a run of its own project does."""
        path = suite.file.relative_to(suite.root).as_posix() if suite.file.is_relative_to(suite.root) else suite.name
        return next((name for name in reversed(names_of(suite.root, path)) if name in names), None)

    keys: list[Callable[[SuiteInfo], Hashable]] = [lambda one: one.name, longest_name]
    pairs = list(pair_up(before.info.suites, after.info.suites, keys))
    # A file that was moved or renamed still has some of its cases, on the same target.
    gone = {id(old): _marks(before, old) for old, new in pairs if old and not new}
    come = {id(new): _marks(after, new) for old, new in pairs if new and not old} if gone else {}
    shared = set[str]().union(*gone.values()) & set[str]().union(*come.values())
    marks = {key: min(found & shared, default=None) for key, found in (gone | come).items()}
    return pair_up(before.info.suites, after.info.suites, [*keys, lambda one: marks.get(id(one))])


def _marks(run: FinishedRun, suite: SuiteInfo) -> set[str]:
    results = run.by_suite[suite.file]
    return {f"{one.case} {one.definition.input} {suite.targets.get(one.target)}" for one in results if one.definition}


def _by_target(run: FinishedRun, suite: SuiteInfo | None) -> dict[str, list[Result]]:
    found: dict[str, list[Result]] = {name: [] for name in suite.targets} if suite else {}
    for result in run.by_suite[suite.file] if suite else ():
        found.setdefault(result.target, []).append(result)
    return found


def _is_whole(run: FinishedRun, suite: SuiteInfo) -> bool:
    return suite.is_whole and not run.info.shard and len(run.by_suite[suite.file]) >= max(1, suite.size)


def _having(prefix: str, sources: Mapping[str, str]) -> dict[str, str]:
    return {name.removeprefix(prefix): value for name, value in sources.items() if name.startswith(prefix)}


def _differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    """A condition that only one run recorded is not known to differ."""
    return (f"{name}: {was}, then {after[name]}" for name, was in before.items() if after.get(name, was) != was)


def _shift(target: str, changes: list[Change]) -> Shift:
    before = Rate.of(one.before for one in changes if one.before is not None)
    after = Rate.of(one.after for one in changes if one.after is not None)
    moves = Counter(one.statuses for one in changes if one.is_assessed and not (one.is_edited or one.result.xfail))
    return Shift(target, before, after, moves.total(), moves["passed", "failed"], moves["failed", "passed"])
