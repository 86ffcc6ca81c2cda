"""What a document needs from the language it is written in."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from types import MappingProxyType
from typing import Any, NamedTuple

from msgspec import Struct

from evalens.syntax.index import Token
from evalens.syntax.spans import Finding, KeyPath, Position, advance

# Ten times the largest datasets that people run. Each item is held in memory, at up to a few kilobytes.
MAX_ITEMS = 1_000_000


class Definition(Struct, frozen=True):
    """What one block gives to those after it: a YAML anchor, or a table's header."""

    value: Any
    # Equal digests mean equal values, so blocks that use this one need no new parse.
    digest: int
    size: int = 0
    depth: int = 0
    offsets: tuple[int, int] = (0, 0)


Definitions = Mapping[str, Definition]
# Shared, since an empty dict in each of 100,000 blocks adds up.
NOTHING: Mapping[Any, Any] = MappingProxyType({})


class Parsed(Struct, frozen=True):
    value: Any
    findings: tuple[Finding, ...] = ()
    # False where a syntax error leaves no value to look at.
    readable: bool = True
    defines: Definitions = NOTHING
    # The digest of each definition that was looked up, or None where there was none.
    uses: Mapping[str, int | None] = NOTHING
    # How much text its aliases stand for.
    expanded: int = 0
    # The line, within the block, of some of its values. This spares a run a second parse for each assertion's.
    lines: Mapping[KeyPath, int] = NOTHING


def unreadable(*findings: Finding) -> Parsed:
    return Parsed(None, findings, readable=False)


class Piece(NamedTuple):
    text: str
    start: Position


class LineList(NamedTuple):
    """A list whose items can be told apart by looking at single lines."""

    first: int
    starts: re.Pattern[str]
    ends: re.Pattern[str]

    def split(self, lines: list[str], start: int, stop: int) -> tuple[list[Piece], int]:
        """The items between two lines, and the line at which the list ended."""
        starts, ends, rows = self.starts.match, self.ends.match, []
        for row in range(start, stop):
            if starts(lines[row]):
                rows.append(row)
                if len(rows) > MAX_ITEMS:
                    break
            elif ends(lines[row]):
                stop = row
                break
        return [Piece(_join(lines, first, last), (first, 0)) for first, last in pairwise([*rows, stop])], stop

    def cut(self, lines: list[str], stop: int) -> Cut:
        head = _join(lines, 0, self.first)
        return Cut(head + _join(lines, stop, len(lines)), gap=len(head), resume=(stop, 0), line_list=self)


def _join(lines: list[str], start: int, stop: int) -> str:
    # A missing last line break must stay missing: a YAML block scalar would keep it.
    return "\n".join(lines[start:stop]) + ("\n" if start < stop < len(lines) else "")


class Cut(Struct):
    """A text taken apart into the items of its list and the frame that is left."""

    frame: str
    items: list[Piece] = []
    # The offset in the frame at which the items were taken out, and where the text after it really is.
    gap: int | None = None
    resume: Position = (0, 0)
    line_list: LineList | None = None
    # What only the whole text shows. They become the frame's.
    findings: tuple[Finding, ...] = ()


def cut_at(text: str, bounds: list[tuple[int, int]], list_end: int) -> Cut:
    """Cut a text whose items lie at these offsets."""
    if not bounds:
        return Cut(text)
    items, position, offset = [], (0, 0), 0
    for start, end in bounds:
        position, offset = advance(position, text, offset, start), start
        items.append(Piece(text[start:end], position))
    gap = bounds[0][0]
    return Cut(text[:gap] + text[list_end:], items, gap, advance(position, text, offset, list_end))


class Language:
    name: str

    def find_line_list(self, lines: list[str], list_path: KeyPath) -> LineList | None:
        return None

    def cut(self, lines: list[str], list_path: KeyPath) -> Cut:
        """Take apart a text that has no line list. This reads all of it, or stops once it is past MAX_ITEMS."""
        return Cut("\n".join(lines))

    def parse_frame(self, text: str) -> Parsed:
        raise NotImplementedError

    def parse_item(self, piece: Piece, definitions: Definitions) -> Parsed:
        raise NotImplementedError

    def tokens(self, piece: Piece, is_item: bool) -> Iterator[Token]:
        """The tokens of a block's value, as far as they can be read."""
        raise NotImplementedError
