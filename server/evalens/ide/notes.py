"""What results have to say, pinned to the text that they say it of."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from evalens.model.audits import BAD, AuditReport
from evalens.model.results import Attempt, Result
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


class Pins:
    def __init__(self) -> None:
        self.by_file: defaultdict[Path, dict[Spot, dict[Hashable, list[Note]]]] = defaultdict(dict)
        # The files whose notes have changed since this was last emptied.
        self.touched: set[Path] = set()
        # How each spot was last shown, until its notes change.
        self.drawn: dict[Spot, Any] = {}
        self._by_owner: dict[Hashable, list[tuple[Path, Spot]]] = {}

    def shows(self, owner: Hashable) -> bool:
        return any(spot.span for _, spot in self._by_owner.get(owner, ()))

    def pin(self, owner: Hashable, notes: Iterable[tuple[Place, Part, Note]]) -> None:
        """These take the place of the owner's earlier notes."""
        for file, spot in self._by_owner.pop(owner, []):
            self.touched.add(file)
            self.drawn.pop(spot, None)
            if (by_owner := self.by_file[file].get(spot)) is not None:
                by_owner.pop(owner, None)
                if not by_owner:
                    del self.by_file[file][spot]
        for place, part, note in notes:
            spot = Spot(place.block, place.path, part)
            self.touched.add(place.file)
            self.drawn.pop(spot, None)
            self.by_file[place.file].setdefault(spot, {}).setdefault(owner, []).append(note)
            self._by_owner.setdefault(owner, []).append((place.file, spot))


def audit_notes(report: AuditReport, suite: Path) -> Iterator[tuple[Place, Part, Note]]:
    for trial in report.trials:
        if trial.suite == suite and trial.outcome in (*BAD, "error"):
            yield trial.place, "first line", Note(f"Audit: {trial.message}", "warning", trial.name)


def notes_of(result: Result, show_target: bool, regressed: Mapping[Place, str]) -> Iterator[tuple[Place, Part, Note]]:
    """`regressed` has the assertions that passed in a baseline, with its name."""
    if result.xfail and result.status == "passed":
        yield result.place.at("xfail"), "value", Note("This case passed, but is marked as known to fail.", "warning")
    if result.up_to and result.status == "skipped" and result.output is not None:
        yield result.place, "first line", Note(f"Turn {result.up_to} got: {result.output[:1500]}", "info")
    for attempt in result.attempts:
        yield from _attempt_notes(result, attempt, show_target, regressed)


def _attempt_notes(
    result: Result, attempt: Attempt, show_target: bool, regressed: Mapping[Place, str]
) -> Iterator[tuple[Place, Part, Note]]:
    who = [result.target] if show_target else []
    if len(result.attempts) > 1:
        who.append(f"attempt {attempt.number}")
    if attempt.waits == "stale":
        who.append("stale")
    # Beside the case's own text there is no need to name it.
    here, elsewhere = ", ".join(who), ", ".join([result.case, *who])
    # A failure that did not lose the case, was expected or is stale is worth seeing, but is no alarm.
    is_alarm = result.status in ("failed", "error") and not result.is_excused
    severity: Severity = "error" if is_alarm else "info"
    case_block = result.place.block
    for (message, place), part, via in _failures(result, attempt):
        if place in regressed:
            message = f"Regression: this passed in the baseline `{regressed[place]}`.\n{message}"
        if place.block is case_block and not place.path:
            part = "first line"
        if place.block is case_block and not (result.row or result.parent):
            yield place, part, Note(message, severity, here)
        else:
            yield place, part, Note(message, severity, elsewhere, result.row or result.place)
        for include in (*via, *(result.via if place.file != result.suite else ())):
            name = here if include.block is case_block and not result.row else elsewhere
            yield include, "value", Note(message, severity, name, place)
        if result.row and result.row.block is not case_block:
            yield result.row, "first line", Note(message, severity, elsewhere, place)


def _failures(result: Result, attempt: Attempt) -> Iterator[tuple[Fault, Part, tuple[Place, ...]]]:
    """Each with what to underline, and the includes that lead to it."""
    for fault in attempt.faults:
        # A mistake in the text has a squiggle already.
        if not fault.place.finding:
            yield fault, "first line", ()
    for grade in attempt.assertions:
        if grade.status in ("failed", "error"):
            yield Fault(grade.message, grade.place), "value", grade.via
    if attempt.status == "failed" and attempt.note:
        yield Fault(attempt.note, result.place), "first line", ()
