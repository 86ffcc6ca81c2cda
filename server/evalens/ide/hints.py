"""The verdict after each assertion and turn."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from evalens.ide.board import Board
from evalens.ide.wording import SIGNS, tally
from evalens.project.source import FileSource
from evalens.syntax.spans import Position

# A client may ask for a whole file, of which it shows a screenful.
_MOST_CASES = 300


def hints(source: FileSource, board: Board, first: int, last: int) -> Iterator[tuple[Position, str]]:
    for entry in (source.head, *source.entries_between(first, last)[:_MOST_CASES]):
        for path, counts in board.verdicts.get(entry.block, {}).items():
            if counts.total() and first <= (end := entry.block.marker(path, "first line").span.end)[0] <= last:
                yield end, _label(+counts)


def _label(counts: Counter[str]) -> str:
    if counts.keys() <= {"passed", "failed"}:
        total = counts.total()
        return " ".join(
            f"{SIGNS[name]}{f' {counts[name]:,}' * (total > 1)}" for name in ("passed", "failed") if counts[name]
        )
    return tally(counts)
