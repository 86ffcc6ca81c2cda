"""The latest result of each case, and the marks that those put on the text."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from evalens.model.results import Attempt, Result, Summary
from evalens.model.suite import Fault, Place
from evalens.syntax.block import Block
from evalens.syntax.spans import KeyPath, Part, Severity, Span


class Note(NamedTuple):
    """What one result has to say about one place."""

    message: str
    severity: Severity
    # The case, its target and its attempt, as far as they are needed to tell it from other notes.
    who: str = ""
    # The other end: the assertion for a note on an `include` line or a row, and the case for a note elsewhere.
    related: Place | None = None


class Spot(NamedTuple):
    block: Block
    path: KeyPath
    part: Part

    @property
    def span(self) -> Span | None:
        """None once its own text has been edited."""
        marker = self.block.marker(self.path, self.part)
        return None if marker.touched else marker.span


@dataclass(slots=True)
class Standing:
    """The results of the cases that one lens stands for."""

    counts: Counter[str] = field(default_factory=Counter)
    seconds: float = 0.0
    # The versions of the text that they were run on, by suite.
    bases: Counter[tuple[Path, Hashable]] = field(default_factory=Counter)
    texts: Counter[str] = field(default_factory=Counter)
    last: Result | None = None

    def add(self, result: Result, basis: Hashable, text: str, sign: int) -> None:
        self.counts[shown_status(result)] += sign
        self.seconds += sign * result.seconds
        # Adding in place drops what has come down to zero.
        self.bases += Counter({(result.suite, basis): sign})
        self.texts += Counter({text: sign})
        self.last = result if sign > 0 else self.last


def shown_status(result: Result) -> str:
    return "xfailed" if result.xfail and result.status == "failed" else result.status


class _Posted(NamedTuple):
    result: Result
    basis: Hashable
    notes: list[tuple[Path, Spot]]


class Board:
    def __init__(self) -> None:
        self.notes: defaultdict[Path, dict[Spot, dict[Hashable, list[Note]]]] = defaultdict(dict)
        # By a file and a case's id, or by a file and the block of a row.
        self.standings: dict[tuple[Path, Hashable], Standing] = {}
        self._results: defaultdict[Path, defaultdict[str, dict[str, _Posted]]] = defaultdict(lambda: defaultdict(dict))
        self._summaries: dict[Path, list[tuple[Path, Spot]]] = {}

    def post(self, result: Result, basis: Hashable, show_target: bool) -> set[Path]:
        """Returns the files whose marks have changed. `basis` is the version of the suite that it ran on."""
        earlier = self._results[result.suite][result.case]
        touched: set[Path] = set()
        for target, posted in list(earlier.items()):
            # Results for another version of the suite may be for targets that it no longer has.
            if target == result.target or posted.basis != basis:
                touched |= self._take_down(earlier.pop(target))
        key = result.suite, result.case, result.target
        earlier[result.target] = _Posted(
            result, basis, [self._pin(key, *found) for found in _notes(result, show_target)]
        )
        self._count(earlier[result.target], 1)
        return touched | {file for file, _ in earlier[result.target].notes}

    def clear(self, suite: Path, case: str | None = None) -> set[Path]:
        """Takes down a suite's results, or those of one case and its rows."""
        touched: set[Path] = set()
        cases = self._results[suite]
        for name in [name for name in cases if case is None or name == case or name.startswith(f"{case}[")]:
            for posted in cases.pop(name).values():
                touched |= self._take_down(posted)
        return touched | self._unpin(suite, self._summaries.pop(suite, []))

    def post_summary(self, suite: Path, summary: Summary, is_first: bool) -> set[Path]:
        """Gates, and the faults and warnings that belong to no result."""
        touched = self._unpin(suite, self._summaries.pop(suite, []))
        found = [
            (one.place, Note(one.message, "error")) for one in summary.faults if is_first and not one.place.finding
        ]
        for one in summary.metrics:
            if one.place and one.suite == suite and one.gate in ("missed", "undecided"):
                value = "nothing to measure" if one.value is None else f"{one.value:.3f}"
                verdict = "is missed" if one.gate == "missed" else "cannot be decided"
                found.append(
                    (one.place, Note(f"The gate of {one.min:g} {verdict} for `{one.target}`: {value}.", "error"))
                )
        self._summaries[suite] = [self._pin(suite, place, "first line", note) for place, note in found]
        return touched | {file for file, _ in self._summaries[suite]}

    def _pin(self, key: Hashable, place: Place, part: Part, note: Note) -> tuple[Path, Spot]:
        spot = Spot(place.block, place.path, part)
        self.notes[place.file].setdefault(spot, {}).setdefault(key, []).append(note)
        return place.file, spot

    def _unpin(self, key: Hashable, spots: list[tuple[Path, Spot]]) -> set[Path]:
        for file, spot in spots:
            if (notes := self.notes[file].get(spot)) is not None:
                notes.pop(key, None)
                if not notes:
                    del self.notes[file][spot]
        return {file for file, _ in spots}

    def _take_down(self, posted: _Posted) -> set[Path]:
        self._count(posted, -1)
        return self._unpin((posted.result.suite, posted.result.case, posted.result.target), posted.notes)

    def _count(self, posted: _Posted, sign: int) -> None:
        result = posted.result
        keys: list[tuple[Path, Hashable]] = [(result.place.file, result.parent or result.case)]
        keys += [(result.row.file, result.row.block)] if result.row else []
        for key in keys:
            standing = self.standings.setdefault(key, Standing())
            standing.add(result, posted.basis, result.place.block.text.rstrip(), sign)
            if not standing.bases:
                del self.standings[key]


def _notes(result: Result, show_target: bool) -> Iterator[tuple[Place, Part, Note]]:
    if result.xfail and result.status == "passed":
        yield result.place.at("xfail"), "value", Note("This case passed, but is marked as known to fail.", "warning")
    if result.up_to and result.status == "skipped" and result.output is not None:
        yield result.place, "first line", Note(f"Turn {result.up_to} got: {result.output[:1500]}", "info")
    for attempt in result.attempts:
        yield from _attempt_notes(result, attempt, show_target)


def _attempt_notes(result: Result, attempt: Attempt, show_target: bool) -> Iterator[tuple[Place, Part, Note]]:
    who = [result.target] * show_target + [f"attempt {attempt.number}"] * (len(result.attempts) > 1)
    # A failure that did not lose the case, or that was expected, is worth seeing but is no alarm.
    severity: Severity = (
        "error" if result.status == "error" or (result.status == "failed" and not result.xfail) else "info"
    )
    found: list[tuple[Fault, Part, tuple[Place, ...]]] = [
        (fault, "first line", ()) for fault in attempt.faults if not fault.place.finding
    ]
    found += [
        (Fault(one.message, one.place), "value", one.via)
        for one in attempt.assertions
        if one.status in ("failed", "error")
    ]
    if attempt.status == "failed" and attempt.note:
        found.append((Fault(attempt.note, result.place), "first line", ()))
    for (message, place), part, via in found:
        is_own = place.block is result.place.block and not result.row
        name = ", ".join(who if is_own else [result.case, *who])
        yield (
            place,
            part if place.path or place.block is not result.place.block else "first line",
            Note(message, severity, name, None if is_own else result.row or result.place),
        )
        for include in (*via, *(result.via if place.file != result.suite else ())):
            name = ", ".join(who if include.block is result.place.block and not result.row else [result.case, *who])
            yield include, "value", Note(message, severity, name, place)
        if result.row:
            yield result.row, "first line", Note(message, severity, ", ".join([result.case, *who]), place)
