"""The lenses of a file: what each one runs, and how that last went."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from evalens.formats.interface import Entry
from evalens.ide.board import Board, Standing, entry_key
from evalens.ide.wording import WORDS, duration, moment, tally
from evalens.model.results import Grade
from evalens.project.source import FileSource
from evalens.project.workspace import Link

SAMPLE = 20
# A file with more cases than this gets lenses only near what is on screen.
MOST_CASES = 300
_LINES_AROUND = 100
# A lens over more results than this is worded from the first of them, where it cannot be from their counts.
_MOST_LOOKED_AT = 20
RUNNING = "Running… (click to cancel)"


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
        if (
            not self.linked
            or not self.linked[0].count(source)
            or not (source.kind.has_cases or source.kind.name in ("data", "turns"))
        ):
            return
        first, last = (
            (0, 2**31) if len(source) <= MOST_CASES else (viewport[0] - _LINES_AROUND, viewport[1] + _LINES_AROUND)
        )
        for entry in source.entries_between(first, last)[:MOST_CASES]:
            yield from self._entry_lenses(entry)
        if source.kind.name != "turns":
            count = self.linked[0].count(source) or 0
            yield from self._run_lenses(0, Wish(source.path), (source.path, None), count, None)
            yield from self._audit_lenses()
            if self.has_views and (source.path, None) in self.board.standings:
                yield Lens(0, "☰ Results", Results(self.linked[0].source.path))

    def _audit_lenses(self) -> Iterator[Lens]:
        """On the suite's `controls`. With none, an audit needs outputs that passed."""
        source, linked, key = self.source, self.linked[0], (self.source.path, None)
        line, standing = linked.controls_line, self.board.standings.get(key)
        if linked.source is source and line is not None:
            run = self.running.get(key)
            yield (
                Lens(line, "⚑ Audit", Wish(source.path, audit=True))
                if run is None
                else Lens(line, RUNNING, Cancel(run))
            )
        elif line is None and standing and standing.counts["passed"] and key not in self.running:
            yield Lens(0, "⚑ Audit", Wish(source.path, audit=True))

    def _entry_lenses(self, entry: Entry) -> Iterator[Lens]:
        source, linked, line = self.source, self.linked[0], entry.block.start[0]
        wish = Wish(source.path, entry.id, line)
        if source.kind.name != "turns":
            yield from self._run_lenses(line, wish, entry_key(source, entry), linked.count(source, entry), entry)
            yield from self._diff_lenses(entry) if self.has_views else ()
        for path in linked.turn_paths(source, entry):
            if (turn_line := entry.block.marker(path).span.start[0]) != line or not path:
                yield Lens(turn_line, "▶ Run to here", replace(wish, turn=int(path[-1]) if path else None))

    def _run_lenses(
        self, line: int, wish: Wish, key: tuple[Path, Hashable], count: int | None, entry: Entry | None
    ) -> Iterator[Lens]:
        if (run := self.running.get(key)) is not None:
            yield Lens(line, RUNNING, Cancel(run))
            return
        if count is not None and count > SAMPLE and (entry or not self.source.kind.is_suite):
            yield Lens(line, f"▶ Run {SAMPLE}", replace(wish, sample=SAMPLE))
        title = "▶ Run" if count is None else "▶ Run 1 case" if count == 1 else f"▶ Run all {count:,} cases"
        title = title if entry or self.linked[0].is_counted else "▶ Run all"
        standing = self.board.standings.get(key)
        yield Lens(line, " · ".join([title, *self._state(standing, count, entry)]) if standing else title, wish)
        if standing and standing.regradable:
            several = f" {standing.regradable:,}" * (len(standing.members) > 1)
            yield Lens(line, f"↻ Re-grade{several}", replace(wish, regrade=True))

    def _state(self, standing: Standing, count: int | None, entry: Entry | None) -> Iterator[str]:
        """A verdict on text that has since changed is never shown as if it still held."""
        posted, total = next(reversed(standing.members)), len(standing.members)
        result = posted.result
        is_copy = entry and entry.id and self.source.kind.has_cases and result.place.block is not entry.block
        if is_copy or standing.counts["changed"] == total:
            yield WORDS["changed"]
            return
        case = (result.parent or result.case) if entry else None
        unrun = (count or 1) * sum(self.board.targets_of(one.source.path, case) for one in self.linked) - total
        verdict = tally(standing.counts, with_counts=unrun > 0)
        verdict += " or a re-grade" * (total == standing.regradable == standing.counts["waiting"] == 1 and unrun <= 0)
        if total == 1 and result.up_to:
            verdict = f"{verdict.removesuffix(' part of the way')} to turn {result.up_to}"
        if total == 1 and len(result.attempts) > 1 and not result.waits:
            verdict += f" ({result.passes} of {len(result.attempts)}{', flaky' * result.is_flaky})"
        if entry and (reason := _reason(standing)):
            verdict += f": {reason}"
        elif not standing.regraded and (total == 1 or standing.elapsed):
            verdict += f" in {duration(standing.elapsed or result.seconds)}"
        yield verdict + f", {unrun:,} not run" * (unrun > 0)
        if count := standing.regressions:
            yield "▼ regression" if total == 1 else f"▼ {count:,} regression{'s' * (count > 1)}"
        if entry is None:
            gates = {one.gate for one in self.board.metrics.get(self.source.path, ())}
            yield from islice((f"gates {word}" for word in ("missed", "undecided", "held") if word in gates), 1)
        elif standing.regraded:
            made = (one.result.fingerprint for one in islice(standing.members, _MOST_LOOKED_AT))
            if times := [one.time for one in made if one]:
                yield f"output{'s' * (total > 1)} from {moment(min(times))}"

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
                    which = f" ({result.target})" * (
                        self.board.targets_of(result.suite, result.parent or result.case) > 1
                    )
                    yield Lens(line, f"⇄ Show diff{which}", Diff(result.case, grade.expected or "", grade.actual or ""))


def has_diff(grade: Grade) -> bool:
    return grade.status == "failed" and grade.expected is not None and grade.actual is not None


def _reason(standing: Standing) -> str:
    """Why there is no verdict, where the reason is likely the same for all."""
    if len(standing.members) not in (standing.counts[state] for state in ("skipped", "stale", "waiting")):
        return ""
    result = next(iter(standing.members)).result
    attempt = next((one for one in result.attempts if one.waits), result.deciding)
    reason = attempt.message.partition(": ")[2] if attempt.waits else attempt.message
    return " ".join(reason.replace("`", "").removesuffix(" since its output was made.").split()).rstrip(".")[:80]
