"""The latest result of each case, indexed by the text that shows it."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from evalens.formats.interface import Entry, Source
from evalens.ide.notes import Note, Pins, notes_of
from evalens.model.changes import Baseline
from evalens.model.results import Attempt, Grade, Measurement, Result, Wait
from evalens.model.suite import Fault, Suite
from evalens.syntax.block import Block
from evalens.syntax.spans import KeyPath

# `partial`: it passed as far as it was run. `changed`: its text has been edited, and it has not been graded since.
State = Literal["passed", "failed", "error", "skipped", "xfailed", "partial", "stale", "waiting", "changed"]
# A suite, a case and a target.
Key = tuple[Path, str, str]
# What a lens stands for: a file with the id of a case, the block of a row or an include, or None for all of it.
LensKey = tuple[Path, Hashable]
# An assertion or a turn of some block, and how it went.
Verdict = tuple[KeyPath, str]


class Posted(Struct, eq=False):
    key: Key
    result: Result
    state: State
    # The run that it came from, if it came from a click.
    run: int | None
    can_regrade: bool
    # The name of the baseline that it has regressed from.
    regression: str | None = None
    time: float = field(default_factory=time.time)
    # Where it is counted.
    standings: tuple[Standing, ...] = ()
    verdicts: tuple[tuple[Block, Verdict], ...] = ()

    @property
    def blocks(self) -> set[Block]:
        """The text that is its own. A row can be written in its case."""
        return {place.block for place in (self.result.place, self.result.row) if place}


class Standing(Struct):
    """The results that one lens stands for."""

    members: dict[Posted, None] = {}
    counts: Counter[State] = field(default_factory=Counter)
    regradable: int = 0
    regraded: int = 0
    regressions: int = 0
    # Those of generated cases, by their generator and target.
    generated: Counter[Key] = field(default_factory=Counter)
    # How long they took side by side, if they are all of one run.
    elapsed: float | None = None

    def add(self, posted: Posted) -> None:
        self.members[posted] = None
        self.counts[posted.state] += 1
        self.regradable += posted.can_regrade
        self.regressions += bool(posted.regression)
        self.regraded += posted.result.is_regraded
        if generator := _generator_of(posted.result):
            self.generated[generator] += 1
        self.elapsed = None

    def outdate(self, posted: Posted) -> None:
        self.counts[posted.state] -= 1
        self.counts["changed"] += 1
        self.regradable -= posted.can_regrade
        self.regressions -= bool(posted.regression)

    def remove(self, posted: Posted) -> None:
        """One that is outdated."""
        del self.members[posted]
        self.counts["changed"] -= 1
        self.regraded -= posted.result.is_regraded
        if generator := _generator_of(posted.result):
            self.generated[generator] -= 1
        self.elapsed = None

    @property
    def covered(self) -> int:
        """How many results it has of what is written. A generator's many must not make up for another case's."""
        return len(self.members) - sum(count - 1 for count in self.generated.values() if count)


def _generator_of(result: Result) -> Key | None:
    return (result.suite, result.parent, result.target) if result.parent and not result.row else None


def state_of(result: Result) -> State:
    if result.status == "skipped" and result.waits:
        return "stale" if result.waits == "stale" else "waiting"
    if result.status == "passed" and result.up_to:
        return "partial"
    return "xfailed" if result.is_excused else result.status


def entry_key(source: Source, entry: Entry) -> LensKey:
    """A case is known by its id, which outlasts an edit. A row is known by its text."""
    if not source.kind.has_cases or entry.id is None:
        return source.path, entry.block
    return source.path, source.unique_id(entry)


class Board:
    def __init__(self) -> None:
        self.pins = Pins()
        self.standings: dict[LensKey, Standing] = {}
        self.verdicts: dict[Block, dict[Verdict, int]] = {}
        self.target_counts: dict[Path, int] = {}
        self.baselines: dict[Path, Baseline | None] = {}
        # Each suite's metrics, until one of its results changes.
        self.metrics: dict[Path, list[Measurement]] = {}
        # What has changed since it was last taken.
        self.news: dict[Key, None] = {}
        self._own_target_counts: defaultdict[Path, dict[str, int]] = defaultdict(dict)
        self._posted: dict[Key, Posted] = {}
        self._current: defaultdict[Path, dict[Posted, None]] = defaultdict(dict)
        self._changed: defaultdict[Path, dict[Posted, None]] = defaultdict(dict)
        self._by_block: dict[Block, dict[Posted, None]] = {}

    def expect(self, suite: Suite) -> None:
        """Note how many results each case of a lowered suite gives."""
        self.target_counts[suite.file] = len(suite.targets)
        own = self._own_target_counts[suite.file]
        for case in suite.cases:
            if case.targets is None:
                own.pop(case.id, None)
            else:
                own[case.id] = len(case.targets)

    def targets_of(self, suite: Path, case: str | None) -> int:
        """For a case that is not named, the least that any has."""
        own = self._own_target_counts[suite]
        return 1 if own and case is None else own.get(case or "", self.target_counts.get(suite, 1))

    def get(self, key: Key) -> Posted | None:
        return self._posted.get(key)

    def of_suite(self, suite: Path) -> list[Posted]:
        return [*self._current[suite], *self._changed[suite]]

    def count(self, suite: Path) -> int:
        return len(self._current[suite]) + len(self._changed[suite])

    def standing(self, source: Source, entry: Entry) -> Standing | None:
        return self.standings.get(entry_key(source, entry))

    def latest(self, source: Source, entry: Entry) -> list[Result]:
        """A case's or a row's results, unless their outputs are stale, or may be."""
        standing = self.standing(source, entry)
        members = standing.members if standing else ()
        return [one.result for one in members if one.state != "changed" and one.result.waits != "stale"]

    def post(self, result: Result, run: int | None, is_current: bool = True) -> None:
        key = result.suite, result.case, result.target
        posted = Posted(key, result, state_of(result), run, any(map(_can_regrade, result.attempts)))
        if earlier := self._posted.get(key):
            if _outranks(earlier, posted):
                return
            self._take_down(earlier)
        baseline, regressed = self.baselines.get(result.suite), {}
        if baseline and result.waits != "stale":
            change = baseline.change(result, self.target_counts.get(result.suite) == 1)
            if change and change.is_regression:
                posted.regression = baseline.name
                regressed = {leaf.place: baseline.name for grade in change.regressed for leaf in grade.leaves()}
        self._put_up(posted)
        self.pins.pin(key, notes_of(result, self.targets_of(result.suite, result.parent or result.case) > 1, regressed))
        if not is_current:
            self._outdate(posted)
            posted.run = run

    def outdate_blocks(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            for posted in self._by_block.get(block, ()):
                self._outdate(posted)

    def outdate_suite(self, suite: Path) -> None:
        current = self._current.pop(suite, {})
        for posted in current:
            self._mark_changed(posted)
        self._changed[suite] |= current
        self.metrics.pop(suite, None)

    def sweep(self, suite: Path, cases: set[str] | None = None) -> None:
        """Take down what was outdated and has not been replaced, or that of some cases."""
        for posted in list(self._changed[suite]):
            if cases is None or (posted.result.parent or posted.result.case) in cases:
                self._take_down(posted)

    def forget(self, suite: Path) -> None:
        """Take down all that is shown of a suite whose results are outdated."""
        self.sweep(suite)
        for kind in ("faults", "gates", "audit"):
            self.pins.pin((suite, kind), [])

    def post_faults(self, suite: Path, faults: list[Fault]) -> None:
        """Those that belong to no result, such as a clean-up hook's."""
        unshown = (one for one in faults if not one.place.finding)
        self.pins.pin((suite, "faults"), [(one.place, "first line", Note(one.message, "error")) for one in unshown])

    def has_faults(self, suite: Path) -> bool:
        return self.pins.shows((suite, "faults"))

    def post_metrics(self, suite: Path, metrics: list[Measurement]) -> None:
        self.metrics[suite] = metrics
        gates = [(one.place, one) for one in metrics if one.place and one.gate in ("missed", "undecided")]
        self.pins.pin((suite, "gates"), [(place, "first line", _gate_note(one)) for place, one in gates])

    def _put_up(self, posted: Posted) -> None:
        result = posted.result
        self._posted[posted.key] = posted
        self._current[result.suite][posted] = None
        self.news[posted.key] = None
        self.metrics.pop(result.suite, None)
        keys = _lens_keys(result)
        self.standings |= {key: Standing() for key in keys if key not in self.standings}
        posted.standings = tuple(self.standings[key] for key in keys)
        for standing in posted.standings:
            standing.add(posted)
        for block in posted.blocks:
            self._by_block.setdefault(block, {})[posted] = None
        posted.verdicts = tuple(_verdicts(result))
        for block, verdict in posted.verdicts:
            counts = self.verdicts.setdefault(block, {})
            counts[verdict] = counts.get(verdict, 0) + 1

    def _outdate(self, posted: Posted) -> None:
        if posted.state != "changed":
            suite = posted.result.suite
            self._mark_changed(posted)
            self._changed[suite][posted] = self._current[suite].pop(posted)
            self.metrics.pop(suite, None)

    def _mark_changed(self, posted: Posted) -> None:
        """Its squiggles stay, and move with the text. One keystroke can do this to a whole suite, so it does little."""
        for standing in posted.standings:
            standing.outdate(posted)
        for block, verdict in posted.verdicts:
            self.verdicts[block][verdict] -= 1
        posted.state, posted.run, posted.can_regrade, posted.regression = "changed", None, False, None
        self.news[posted.key] = None

    def _take_down(self, posted: Posted) -> None:
        self._outdate(posted)
        del self._posted[posted.key], self._changed[posted.result.suite][posted]
        self.news[posted.key] = None
        self.pins.pin(posted.key, [])
        for key in _lens_keys(posted.result):
            self.standings[key].remove(posted)
            if not self.standings[key].members:
                del self.standings[key]
        for block in posted.blocks:
            del self._by_block[block][posted]
            if not self._by_block[block]:
                del self._by_block[block]
        for block, _ in posted.verdicts:
            if not any(self.verdicts.get(block, {}).values()):
                self.verdicts.pop(block, None)


def _outranks(earlier: Posted, later: Posted) -> bool:
    """Two cases or rows with one id have one place on the board, where the pass of one must not hide the other."""
    if earlier.state not in ("failed", "error") or later.state in ("failed", "error"):
        return False
    return earlier.blocks != later.blocks and not any(block.is_retired for block in earlier.blocks)


def _can_regrade(attempt: Attempt) -> bool:
    """After a judge's outage, too, there is no need to pay for the output again."""
    return attempt.waits == "regrade" or (
        attempt.status == "error" and bool(attempt.observation) and not attempt.faults
    )


def _lens_keys(result: Result) -> set[LensKey]:
    keys: set[LensKey] = {(result.place.file, result.parent or result.case)}
    keys |= {(result.suite, None), (result.place.file, None), *((one.file, one.block) for one in result.via)}
    return keys | {(result.row.file, result.row.block), (result.row.file, None)} if result.row else keys


def _verdicts(result: Result) -> Iterator[tuple[Block, Verdict]]:
    for attempt in result.attempts:
        for grade in attempt.grades:
            yield from _grade_verdicts(grade, attempt.waits)


def _grade_verdicts(grade: Grade, waits: Wait | None) -> Iterator[tuple[Block, Verdict]]:
    outcome: str = grade.status
    if waits == "stale":
        outcome = "stale"
    elif waits and outcome != "failed" and any(one.status == "skipped" for one in grade.leaves()):
        # A turn cannot be said to pass while one of its assertions waits.
        outcome = "waiting"
    if grade.type != "target":
        yield grade.place.block, _shared_verdict(grade.place.path, outcome)
    for child in grade.children:
        if child.place != grade.place:
            yield from _grade_verdicts(child, waits)


@lru_cache(maxsize=1024)
def _shared_verdict(path: KeyPath, outcome: str) -> Verdict:
    """Most cases have the same few, and need no copies of their own."""
    return path, outcome


def _gate_note(one: Measurement) -> Note:
    value = "nothing to measure" if one.value is None else f"{one.value:.3f}"
    verdict = "is missed" if one.gate == "missed" else "cannot be decided"
    return Note(f"The gate of {one.min:g} {verdict} for `{one.target}`: {value}.", "error")
