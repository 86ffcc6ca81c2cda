"""The verdict after each assertion and turn."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from evalens.ide.board import Board
from evalens.ide.lenses import MOST_CASES
from evalens.ide.wording import SIGNS, tally
from evalens.project.source import FileSource
from evalens.syntax.spans import KeyPath, Position


def hints(source: FileSource, board: Board, first: int, last: int) -> Iterator[tuple[Position, str]]:
    # A client may ask for a whole file, of which it shows a screenful.
    for entry in (source.head, *source.entries_between(first, last)[:MOST_CASES]):
        by_path: defaultdict[KeyPath, Counter[str]] = defaultdict(Counter)
        for (path, outcome), count in board.verdicts.get(entry.block, {}).items():
            if count:
                by_path[path][outcome] = count
        for path, counts in by_path.items():
            end = entry.block.marker(path, "first line").span.end
            if first <= end[0] <= last:
                yield end, _label(counts)


def _label(counts: Counter[str]) -> str:
    if not counts.keys() <= {"passed", "failed"}:
        return tally(counts)
    names = [name for name in ("passed", "failed") if counts[name]]
    return SIGNS[names[0]] if counts.total() == 1 else " ".join(f"{SIGNS[name]} {counts[name]:,}" for name in names)
