"""A stretch of a file that is parsed alone: one item of its list, or the frame around the list."""

from __future__ import annotations

import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from msgspec import Struct

from evalens.syntax.index import Index, nodes
from evalens.syntax.language import Language, Parsed, Piece
from evalens.syntax.spans import Edit, Finding, KeyPath, Marker, Part, Position, Span, advance


class Clock(Struct, eq=False):
    """The edit as of which blocks' positions hold. A document's live blocks share one."""

    edit: Edit


@dataclass(slots=True, eq=False)
class Block:
    """Its text and value never change. Once an edit has replaced it, its spans go on following the buffer."""

    text: str
    line: int
    column: int
    parsed: Parsed
    language: Language
    clock: Clock
    is_item: bool = True
    # In a frame: the offset at which the items were taken out, and where the text after it is.
    gap: int | None = None
    resume: Position = (0, 0)
    # Once it is retired: the spans that were asked for, so that none follows the same edits twice.
    _markers: dict[tuple[int, int], Marker] | None = None

    @property
    def value(self) -> Any:
        return self.parsed.value

    @property
    def start(self) -> Position:
        return self._marker((0, 0)).span.start

    @property
    def is_retired(self) -> bool:
        return self._markers is not None

    def retire(self) -> None:
        self.clock, self._markers = Clock(self.clock.edit), {}

    def marker(self, path: KeyPath, part: Part = "value") -> Marker:
        return self._marker(self._offsets(path, part))

    def line_of(self, path: KeyPath) -> int:
        """The line on which a value starts. Mostly that is known without a look at the text."""
        is_in_place = self.clock.edit.next is None
        if self.is_item and is_in_place:
            if (line := self.parsed.lines.get(path)) is not None:
                return self.line + line
            if not path or self.text.find("\n", 0, -1) < 0:
                return self.line
        # An item starts where its block does, even if its dash has a line to itself.
        return (self.start if self.is_item and not path else self.marker(path).span.start)[0]

    @property
    def index(self) -> Index:
        return _index(self.language, Piece(self.text, (0, self.column)), self.is_item)

    def span_at(self, offsets: tuple[int, int]) -> Span:
        return self._marker(offsets).span

    def column_at(self, offset: int) -> int:
        return self._position(offset, is_end=False)[1]

    def path_at(self, position: Position) -> KeyPath:
        """The innermost value that has a position in it or in its key. For a block that is not retired."""
        offset = bisect_left(range(len(self.text)), position, key=lambda at: self._position(at, is_end=False))
        around = (node for node in self.index.values() if node.key_start <= offset <= node.end)
        return max((node.path for node in around), key=len, default=())

    def span_of(self, finding: Finding) -> Span:
        return self.span_at(self.offsets_of(finding))

    def offsets_of(self, finding: Finding) -> tuple[int, int]:
        start, end = finding.offsets or self._offsets(finding.path, finding.part)
        if finding.word and (found := self._find_word(finding.word, start, end)):
            start, end = found.span(1)
        return start, end

    def _find_word(self, word: str, start: int, end: int) -> re.Match[str] | None:
        """In a template if it is in one, since the text around that may have the same word."""
        whole = rf"(?<!\w)({re.escape(word)})(?!\w)"
        in_template = re.compile(rf"\{{[{{%][^}}]{{0,200}}?{whole}").search(self.text, start, end)
        return in_template or re.compile(whole).search(self.text, start, end)

    def _offsets(self, path: KeyPath, part: Part) -> tuple[int, int]:
        index = self.index
        # A path that runs into an alias, or names a missing key, stops at the last value that is in the text.
        while path and path not in index:
            path = path[:-1]
        if (node := index.get(path)) is None:
            start, end, part = len(self.text) - len(self.text.lstrip()), len(self.text.rstrip()), "first line"
        elif node.key and (part == "key" or node.start == node.end):
            return node.key
        else:
            start, end = node.start, node.end
        if part != "value" and (line_end := self.text.find("\n", start, end)) >= 0:
            end = line_end
        return min(start, end), end

    def _marker(self, offsets: tuple[int, int]) -> Marker:
        marker = self._markers.get(offsets) if self._markers else None
        if marker is None:
            start = self._position(offsets[0], is_end=False)
            marker = Marker(Span(start, max(start, self._position(offsets[1], is_end=True))), self.clock.edit)
            if self._markers is not None:
                self._markers[offsets] = marker
        return marker.follow()

    def _position(self, offset: int, is_end: bool) -> Position:
        # At the gap itself, an end belongs to the text before it and a start to the text after it.
        if self.gap is not None and self.gap < len(self.text) and (offset > self.gap if is_end else offset >= self.gap):
            return advance(self.resume, self.text, self.gap, offset)
        return advance((self.line, self.column), self.text, 0, offset)


@lru_cache(maxsize=1024)
def _index(language: Language, piece: Piece, is_item: bool) -> Index:
    index: Index = {}
    for node in nodes(language.tokens(piece, is_item)):
        index.setdefault(node.path, node)
    return index
