"""The lenses of a file: what each one runs, and how that last went."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from evalens.formats.interface import Entry
from evalens.ide.board import Board, LensKey, Standing, entry_key
from evalens.ide.wording import WORDS, counted, duration, moment, tally
from evalens.model.results import Grade
from evalens.project.link import Link
from evalens.project.source import FileSource

SAMPLE = 20
# A file with more cases than this gets lenses only near what is on screen.
MOST_CASES = 300
_LINES_AROUND = 100
# A lens over more results than this is worded from the first of them, where it cannot be from their counts.
_MOST_LOOKED_AT = 20
# Both texts of a diff travel with its lens and its cell. `evalens/detail` has longer ones.
LONGEST_DIFF = 20_000
_RUNNING = "Running… (click to cancel)"


class Wish(Struct, frozen=True):
    """What a lens asks to run. The id finds a case that has moved since, and the line finds one that was renamed."""

    file: Path
    case: str | None = None
    line: int | None = None
    turn: int | None = None
    sample: int | None = None
    regrade: bool = False
    audit: bool = False


class Cancel(NamedTuple):
    run: int


class Diff(NamedTuple):
    title: str
    expected: str
    actual: str


class Results(NamedTuple):
    suite: Path


class Lens(NamedTuple):
    line: int
    title: str
    action: Wish | Cancel | Diff | Results


def find_entry(source: FileSource, wish: Wish) -> Entry | None:
    if twins := source.ids.get(wish.case or ""):
        return min(twins, key=lambda entry: abs(entry.block.start[0] - (wish.line or 0)))
    return None if wish.line is None else source.entry_at(wish.line)


class LensMaker:
    def __init__(
        self, source: FileSource, links: list[Link], board: Board, running: Mapping[Hashable, int], has_views: bool
    ) -> None:
        """`running` has the runs under way, by the keys of the board's standings. Some clients have views to open."""
        self.has_views = has_views
        self.source = source
        self.linked = [link.linked for link in links if link.linked.source.kind.has_cases]
        self.board = board
        self.running = running

    def lenses(self, viewport: tuple[int, int]) -> Iterator[Lens]:
        source = self.source
        can_run = source.kind.has_cases or source.kind.name in ("data", "turns")
        count = self.linked[0].count(source) if can_run and self.linked else None
        if not count:
            return
        first, last = 0, len(source.document.buffer.lines)
        if len(source) > MOST_CASES:
            first, last = viewport[0] - _LINES_AROUND, viewport[1] + _LINES_AROUND
        for entry in source.entries_between(first, last)[:MOST_CASES]:
            yield from self._entry_lenses(entry)
        if source.kind.name != "turns":
            yield from self._run_lenses(0, Wish(source.path), (source.path, None), count, None)
            yield from self._audit_lenses()
            if self.has_views and (source.path, None) in self.board.standings:
                yield Lens(0, "☰ Results", Results(self.linked[0].source.path))

    def _audit_lenses(self) -> Iterator[Lens]:
        """On the suite's `controls`. With none, an audit needs outputs that passed."""
        source, linked, key = self.source, self.linked[0], (self.source.path, None)
        line, standing = linked.controls_line, self.board.standings.get(key)
        if linked.source is source and line is not None:
            if key in self.running:
                yield Lens(line, _RUNNING, Cancel(self.running[key]))
            else:
                yield Lens(line, "⚑ Audit", Wish(source.path, audit=True))
        elif line is None and standing and standing.counts["passed"] and key not in self.running:
            yield Lens(0, "⚑ Audit", Wish(source.path, audit=True))

    def _entry_lenses(self, entry: Entry) -> Iterator[Lens]:
        source, linked, line = self.source, self.linked[0], entry.block.start[0]
        wish = Wish(source.path, entry.id, line)
        if source.kind.name != "turns":
            yield from self._run_lenses(line, wish, entry_key(source, entry), linked.count(source, entry), entry)
            if self.has_views:
                yield from self._diff_lenses(entry)
        for path in linked.turn_paths(source, entry):
            if (turn_line := entry.block.line_of(path)) != line or not path:
                yield Lens(turn_line, "▶ Run to here", replace(wish, turn=int(path[-1]) if path else None))

    def _run_lenses(
        self, line: int, wish: Wish, key: LensKey, count: int | None, entry: Entry | None
    ) -> Iterator[Lens]:
        if (run := self.running.get(key)) is not None:
            yield Lens(line, _RUNNING, Cancel(run))
            return
        if count is not None and count > SAMPLE and (entry or not self.source.kind.is_suite):
            yield Lens(line, f"▶ Run {SAMPLE}", replace(wish, sample=SAMPLE))
        standing = self.board.standings.get(key)
        state = self._state(standing, count, entry) if standing else ()
        yield Lens(line, " · ".join([self._run_title(count, entry), *state]), wish)
        if standing and standing.regradable:
            title = f"↻ Re-grade {standing.regradable:,}" if len(standing.members) > 1 else "↻ Re-grade"
            yield Lens(line, title, replace(wish, regrade=True))

    def _run_title(self, count: int | None, entry: Entry | None) -> str:
        if entry is None and not self.linked[0].is_counted:
            return "▶ Run all"
        if count is None:
            return "▶ Run"
        return "▶ Run 1 case" if count == 1 else f"▶ Run all {count:,} cases"

    def _state(self, standing: Standing, count: int | None, entry: Entry | None) -> Iterator[str]:
        """A verdict on text that has since changed is never shown as if it still held."""
        result, total = next(reversed(standing.members)).result, len(standing.members)
        is_copy = entry and entry.id and self.source.kind.has_cases and result.place.block is not entry.block
        if is_copy or standing.counts["changed"] == total:
            yield "shares its id with another case" if is_copy and not standing.counts["changed"] else WORDS["changed"]
            return
        case = (result.parent or result.case) if entry else None
        due = (count or 1) * sum(self.board.targets_of(one.source.path, case) for one in self.linked)
        yield _verdict(standing, max(0, due - standing.covered), with_reason=entry is not None)
        if standing.regressions:
            yield "▼ regression" if total == 1 else f"▼ {counted(standing.regressions, 'regression')}"
        if entry is None:
            if any(self.board.has_faults(one.source.path) for one in self.linked):
                yield "⚠ the run had an error"
            gates = {one.gate for one in self.board.metrics.get(self.source.path, ())}
            if worst := next((word for word in ("missed", "undecided", "held") if word in gates), None):
                yield f"gates {worst}"
        elif standing.regraded:
            made = (one.result.fingerprint for one in islice(standing.members, _MOST_LOOKED_AT))
            if times := [one.time for one in made if one]:
                yield f"{'output' if total == 1 else 'outputs'} from {moment(min(times))}"

    def _diff_lenses(self, entry: Entry) -> Iterator[Lens]:
        """Above a failed `equals`, or on the case or the row where that is written elsewhere."""
        standing, lines = self.board.standing(self.source, entry), set()
        for posted in islice(standing.members if standing else (), _MOST_LOOKED_AT):
            result = posted.result
            if posted.state == "changed" or (result.row or result.place).block is not entry.block:
                continue
            for grade in filter(has_diff, result.assertions):
                line = grade.place.span.start[0] if grade.place.block is entry.block else entry.block.start[0]
                if (line, result.target) not in lines:
                    lines.add((line, result.target))
                    is_compared = self.board.targets_of(result.suite, result.parent or result.case) > 1
                    title = f"⇄ Show diff ({result.target})" if is_compared else "⇄ Show diff"
                    yield Lens(line, title, Diff(result.case, grade.expected or "", grade.actual or ""))


def has_diff(grade: Grade) -> bool:
    if grade.status != "failed" or grade.expected is None or grade.actual is None:
        return False
    return len(grade.expected) + len(grade.actual) <= LONGEST_DIFF


def _verdict(standing: Standing, unrun: int, with_reason: bool) -> str:
    result, is_single = next(reversed(standing.members)).result, len(standing.members) == 1
    verdict = tally(standing.counts, with_counts=unrun > 0)
    if is_single and not unrun and standing.regradable and standing.counts["waiting"]:
        verdict += " or a re-grade"
    if is_single and result.up_to:
        verdict = f"{verdict.removesuffix(' part of the way')} to turn {result.up_to}"
    if is_single and len(result.attempts) > 1 and not result.waits:
        verdict += f" ({result.passes} of {len(result.attempts)}{', flaky' if result.is_flaky else ''})"
    if with_reason and (reason := _reason(standing)):
        verdict += f": {reason}"
    elif not standing.regraded and (is_single or standing.elapsed):
        verdict += f" in {duration(standing.elapsed or result.seconds)}"
    return f"{verdict}, {unrun:,} not run" if unrun else verdict


def _reason(standing: Standing) -> str:
    """Why there is no verdict, where the reason is likely the same for all."""
    if len(standing.members) not in (standing.counts[state] for state in ("skipped", "stale", "waiting")):
        return ""
    result = next(iter(standing.members)).result
    attempt = next((one for one in result.attempts if one.waits), result.deciding)
    reason = attempt.message.partition(": ")[2] if attempt.waits else attempt.message
    return " ".join(reason.replace("`", "").removesuffix(" since its output was made.").split()).rstrip(".")[:80]
