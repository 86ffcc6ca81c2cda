"""Places in text. Lines and columns count from 0, and a column counts code points."""

from __future__ import annotations

from typing import Literal, NamedTuple

from msgspec import Struct

Position = tuple[int, int]
KeyPath = tuple[str | int, ...]
Severity = Literal["error", "warning", "info"]
Part = Literal["value", "key", "first line"]


class Span(NamedTuple):
    start: Position
    end: Position


class Finding(NamedTuple):
    """Something wrong in one block of text. Its span is worked out only when it is shown."""

    code: str
    message: str
    path: KeyPath = ()
    part: Part = "value"
    # Narrows the span to this word of the value.
    word: str = ""
    # Where there is no value to point at, offsets into the block's text take the place of the path.
    offsets: tuple[int, int] | None = None
    severity: Severity = "error"
    # The word that was probably meant.
    fix: str = ""


def advance(origin: Position, text: str, start: int, end: int) -> Position:
    """The position of offset `end`, given that offset `start` is at `origin`."""
    breaks = text.count("\n", start, end)
    if breaks:
        return origin[0] + breaks, end - text.rindex("\n", start, end) - 1
    return origin[0], origin[1] + end - start


class Edit(Struct, eq=False):
    """One change of a buffer. Edits link forwards, so a history lasts only as long as something follows it."""

    start: Position = (0, 0)
    end: Position = (0, 0)
    new_end: Position = (0, 0)
    next: Edit | None = None

    def touches(self, span: Span) -> bool:
        typed_at_end = self.start == span.end and self.new_end[0] == self.start[0] and self.new_end > self.start
        return typed_at_end or (self.start < span.end and self.end > span.start)

    def move(self, span: Span) -> Span:
        start = self._move(span.start)
        return Span(start, max(start, span.end if span.end <= self.start else self._move(span.end)))

    def _move(self, position: Position) -> Position:
        if position < self.end:
            return min(position, self.start)
        line, column = position
        if line == self.end[0]:
            return self.new_end[0], self.new_end[1] + column - self.end[1]
        return line + self.new_end[0] - self.end[0], column


class Marker(Struct, eq=False):
    """A span as it was after `edit`, which can catch up with the edits since."""

    span: Span
    edit: Edit
    touched: bool = False

    def follow(self) -> Marker:
        while (edit := self.edit.next) is not None:
            self.touched = self.touched or edit.touches(self.span)
            self.span, self.edit = edit.move(self.span), edit
        return self
