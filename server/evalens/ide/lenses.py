"""The lenses of a file: what each one runs, and how that last went."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from evalens.formats.interface import Entry
from evalens.ide.board import Board, Standing
from evalens.project.source import FileSource
from evalens.project.workspace import Link

SAMPLE = 20
# A file with more cases than this gets lenses only near what is on screen.
MOST_CASES = 300
_LINES_AROUND = 100
RUNNING = "Running… (click to cancel)"
_SIGNS = {"passed": "✓", "failed": "✗", "error": "⚠", "skipped": "○", "xfailed": "✗"}


@dataclass(frozen=True, slots=True)
class Wish:
    """What a lens asks to run. The id finds a case that has moved since, and the line finds one that was renamed."""

    file: Path
    case: str | None = None
    line: int | None = None
    turn: int | None = None
    sample: int | None = None


class Lens(NamedTuple):
    line: int
    title: str
    wish: Wish
    # The run that it cancels, while one is under way.
    run: int | None = None


class FileRun(NamedTuple):
    """How a run of a whole file went, and the version of the text that it was for."""

    counts: Counter[str]
    seconds: float
    version: Hashable
    gates: str = ""


def find_entry(source: FileSource, wish: Wish) -> Entry | None:
    if twins := source.ids.get(wish.case or ""):
        return min(twins, key=lambda entry: abs(entry.block.start[0] - (wish.line or 0)))
    return None if wish.line is None else source.entry_at(wish.line)


class LensMaker:
    def __init__(
        self,
        source: FileSource,
        links: list[Link],
        board: Board,
        running: Mapping[Hashable, int],
        basis: Callable[[Path], Hashable],
    ) -> None:
        """`running` has the runs under way, by a file's path or by an entry's `key`."""
        self.source = source
        self.linked = [link.linked for link in links if link.linked.source.kind.has_cases]
        self.board = board
        self.running = running
        self.basis = basis

    def lenses(self, viewport: tuple[int, int], last_run: FileRun | None, version: Hashable) -> Iterator[Lens]:
        source = self.source
        if not self.linked or not len(source) or not (source.kind.has_cases or source.kind.name in ("data", "turns")):
            return
        first, last = (
            (0, 2**31) if len(source) <= MOST_CASES else (viewport[0] - _LINES_AROUND, viewport[1] + _LINES_AROUND)
        )
        for entry in source.entries_between(first, last)[:MOST_CASES]:
            yield from self._entry_lenses(entry)
        if source.kind.name != "turns":
            count = self.linked[0].count(source) or 0
            state = (
                last_run and _verdict(last_run.counts, last_run.seconds, last_run.version != version) + last_run.gates
            )
            yield from self._run_lenses(
                0, Wish(source.path), source.path, count, state, offers_sample=not source.kind.is_suite
            )

    def _entry_lenses(self, entry: Entry) -> Iterator[Lens]:
        source, linked, line = self.source, self.linked[0], entry.block.start[0]
        wish = Wish(source.path, entry.id, line)
        if source.kind.name != "turns":
            standing = self.board.standings.get(entry_key(source, entry))
            state = self._state(standing, entry) if standing else None
            yield from self._run_lenses(
                line, wish, entry_key(source, entry), linked.count(source, entry), state, offers_sample=True
            )
        for path in linked.turn_paths(source, entry):
            if (turn_line := entry.block.marker(path).span.start[0]) != line or not path:
                yield Lens(turn_line, "▶ Run to here", replace(wish, turn=int(path[-1]) if path else None))

    def _run_lenses(
        self, line: int, wish: Wish, key: Hashable, count: int | None, state: str | None, offers_sample: bool
    ) -> Iterator[Lens]:
        if (run := self.running.get(key)) is not None:
            yield Lens(line, RUNNING, wish, run)
            return
        if offers_sample and count is not None and count > SAMPLE:
            yield Lens(line, f"▶ Run {SAMPLE}", replace(wish, sample=SAMPLE))
        title = "▶ Run" if count is None else "▶ Run 1 case" if count == 1 else f"▶ Run all {count:,} cases"
        yield Lens(line, f"{title} · {state}" if state else title, wish)

    def _state(self, standing: Standing, entry: Entry) -> str:
        is_edited = self.source.kind.has_cases and standing.texts.keys() != {entry.block.text.rstrip()}
        is_stale = is_edited or any(basis != self.basis(suite) for suite, basis in standing.bases)
        result = standing.last
        if standing.counts.total() > 1 or result is None or is_stale:
            return _verdict(standing.counts, standing.seconds, is_stale)
        detail = f" to turn {result.up_to}" if result.up_to else ""
        if len(result.attempts) > 1:
            detail += f" ({result.passes} of {len(result.attempts)}{', flaky' * result.is_flaky})"
        if result.status == "skipped":
            return f"○ skipped: {' '.join(result.message.split())[:80]}"
        return _verdict(standing.counts, standing.seconds, False, detail)


def entry_key(source: FileSource, entry: Entry) -> tuple[Path, Hashable]:
    if not source.kind.has_cases or entry.id is None:
        return source.path, entry.block
    return source.path, source.unique_id(entry)


def _verdict(counts: Counter[str], seconds: float, is_stale: bool, detail: str = "") -> str:
    """A verdict on text that has since changed is never shown as if it still held."""
    if is_stale:
        return "changed since its last run"
    names = {"xfailed": "failed as expected"}
    parts = [
        f"{sign} {f'{counts[status]:,} ' * (counts.total() > 1)}{names.get(status, status)}"
        for status, sign in _SIGNS.items()
        if counts[status]
    ]
    return f"{', '.join(parts) or 'nothing ran'}{detail} in {duration(seconds)}"


def duration(seconds: float) -> str:
    return f"{max(1, round(seconds * 1000))} ms" if seconds < 1 else f"{seconds:.1f} s"
