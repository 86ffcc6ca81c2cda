"""Keeps a buffer parsed, as a frame and a list of items, by parsing again only what an edit touched."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from evalens.syntax.block import Block, Clock
from evalens.syntax.buffer import Buffer
from evalens.syntax.language import (
    MAX_ITEMS,
    Cut,
    Definition,
    Definitions,
    Language,
    LineList,
    Parsed,
    Piece,
    unreadable,
)
from evalens.syntax.spans import Edit, Finding, KeyPath, Position
from evalens.syntax.yaml_errors import dropped_anchor

# Each case stays under its own limit on aliases, but there can be a great many cases.
MAX_FILE_EXPANSION = 50_000_000

_line = attrgetter("line")
_place = attrgetter("line", "column")
_content = attrgetter("text", "gap", "parsed.findings")


class Change(Struct):
    removed: list[Block]
    added: list[Block]
    # Some of the blocks that were kept have changed places with each other.
    is_reordered: bool


class Layout(Struct):
    """A whole parse. Making one changes nothing, so it can be made on another thread."""

    edit: Edit
    frame: Block
    items: list[tuple[Block, Position]]
    line_list: LineList | None


class Document:
    """Any sequence of edits leaves it as a fresh parse of the same text would."""

    def __init__(self, buffer: Buffer, language: Language, list_path: KeyPath | None) -> None:
        """`list_path` says where the list is: under a top-level key, at the root, or nowhere."""
        self.buffer = buffer
        self.language = language
        self.list_path = list_path
        self._clock = Clock(Edit())
        self.frame = self._frame(Cut(""), Parsed(None))
        self.items: list[Block] = []
        self._line_list: LineList | None = None
        # The items that define something, in file order, and how many blocks use each name.
        self._definers: list[Block] = []
        self._used: Counter[str] = Counter()
        self._expanded = 0

    @property
    def is_current(self) -> bool:
        return self._clock.edit is self.buffer.last_edit

    def item_index(self, position: Position) -> int:
        """The index of the last item that starts at or before a position, or -1."""
        key = _place if self.is_current else attrgetter("start")
        return bisect_right(self.items, position, key=key) - 1

    def unused_anchors(self) -> Iterator[tuple[Block, Finding]]:
        """`&nbsp text` loses its first word. Only the whole file can tell that from a real anchor."""
        for block in (self.frame, *self._definers):
            for name, anchor in block.parsed.defines.items():
                if not self._used[name] and not isinstance(anchor.value, dict | list | tuple):
                    yield block, dropped_anchor(name, anchor.offsets)

    def parse_like(self, block: Block, text: str) -> Parsed:
        """What a block would be with another text."""
        if not block.is_item:
            return self.language.parse_frame(text)
        return self.language.parse_item(Piece(text, _place(block)), self._definitions_above(block))

    def _definitions_above(self, block: Block) -> dict[str, Definition]:
        above = self._definers[: bisect_left(self._definers, _place(block), key=_place)]
        return {name: one for definer in (self.frame, *above) for name, one in definer.parsed.defines.items()}

    def follow_edit(self) -> Change | None:
        """Catch up with the buffer's last edit. Returns None, and changes nothing, if that takes a whole parse."""
        edit = self._clock.edit.next
        if edit is not self.buffer.last_edit or self._line_list is None:
            return None
        first, stop = self._line_list.first, self.frame.resume[0]
        if first <= edit.start[0] and edit.end[0] < stop:
            return self._edit_items(edit, self._line_list)
        if edit.end[0] < first or edit.start[0] >= stop:
            return self._edit_frame(edit, self._line_list)
        return None

    def _edit_items(self, edit: Edit, line_list: LineList) -> Change | None:
        shift = edit.new_end[0] - edit.end[0]
        # An edit of an item's first line can join it to the item before, so that one is looked at too.
        low = max(0, bisect_left(self.items, edit.start[0], key=_line) - 1)
        high = bisect_right(self.items, edit.end[0], key=_line)
        old = self.items[low:high]
        stop = (self.items[high].line if high < len(self.items) else self.frame.resume[0]) + shift
        pieces, end = line_list.split(self.buffer.lines, old[0].line, stop)
        if end != stop or not pieces or pieces[0].start[0] != old[0].line:
            return None
        placed = list(self._parse_items(pieces, self._definitions_above(old[0]), old))
        new = [block for block, _ in placed]
        expanded = self._expanded + _expansion(new) - _expansion(old)
        count = len(self.items) + len(new) - len(old)
        if _digests(new) != _digests(old) or expanded > MAX_FILE_EXPANSION or count > MAX_ITEMS:
            return None
        change = self._retire(old, new)
        self._shift(high, shift)
        self.items[low:high] = new
        return self._settle(change, placed, edit)

    def _edit_frame(self, edit: Edit, line_list: LineList) -> Change | None:
        lines = self.buffer.lines
        shift = edit.new_end[0] - edit.end[0] if edit.end[0] < line_list.first else 0
        moved, stop = line_list._replace(first=line_list.first + shift), self.frame.resume[0] + shift
        if self.language.find_line_list(lines, self.list_path or ()) != moved:
            return None
        if stop < len(lines) and not moved.ends.match(lines[stop]):
            return None
        frame = self._frame(moved.cut(lines, stop))
        if _digests([frame]) != _digests([self.frame]):
            return None
        change = self._retire([self.frame], [frame])
        self._shift(0, shift)
        self.frame, self._line_list = frame, moved
        return self._settle(change, [], edit)

    def plan(self, lines: list[str], edit: Edit) -> Layout:
        """Parse the whole of `lines`, the buffer as of `edit`, keeping the blocks that have not changed."""
        if self.list_path is None:
            cut = Cut("\n".join(lines))
        elif line_list := self.language.find_line_list(lines, self.list_path):
            pieces, stop = line_list.split(lines, line_list.first, len(lines))
            cut = line_list.cut(lines, stop)
            cut.items = pieces
        else:
            cut = self.language.cut(lines, self.list_path)
        if len(cut.items) > MAX_ITEMS:
            return self._refusal(lines, edit, f"This file has more than {MAX_ITEMS:,} cases or rows. Split it.")
        frame = self._frame(cut)
        items = list(self._parse_items(cut.items, dict(frame.parsed.defines), list(self.items)))
        if _expansion(block for block, _ in items) > MAX_FILE_EXPANSION:
            message = f"The aliases in this file stand for more than {MAX_FILE_EXPANSION:,} characters."
            return self._refusal(lines, edit, message)
        return Layout(edit, frame, items, cut.line_list)

    def _refusal(self, lines: list[str], edit: Edit, message: str) -> Layout:
        """Nothing of the file is kept but a place for the error."""
        start = lines[0][:80]
        finding = Finding("limit", message, offsets=(0, len(start)))
        return Layout(edit, self._frame(Cut(start), unreadable(finding)), [], None)

    def adopt(self, layout: Layout) -> Change:
        items = [block for block, _ in layout.items]
        # The empty frame that a document starts with has never been read, so it is not kept.
        if self.frame.text and _content(layout.frame) == _content(self.frame):
            self.frame.resume = layout.frame.resume
            layout.frame = self.frame
        change = self._retire([self.frame, *self.items], [layout.frame, *items])
        self.frame, self.items, self._line_list = layout.frame, items, layout.line_list
        return self._settle(change, layout.items, layout.edit)

    def _frame(self, cut: Cut, parsed: Parsed | None = None) -> Block:
        if parsed is None:
            parsed = self.language.parse_frame(cut.frame)
            parsed = replace(parsed, findings=parsed.findings + cut.findings)
            # Items may use only the anchors that come before them.
            if cut.line_list and cut.gap is not None and parsed.defines:
                before = {name: one for name, one in parsed.defines.items() if one.offsets[0] < cut.gap}
                parsed = replace(parsed, defines=before)
        return Block(cut.frame, 0, 0, parsed, self.language, self._clock, False, cut.gap, cut.resume)

    def _parse_items(
        self, pieces: list[Piece], definitions: dict[str, Definition], old: list[Block]
    ) -> Iterator[tuple[Block, Position]]:
        unchanged: defaultdict[str, list[Block]] = defaultdict(list)
        for block in reversed(old):
            unchanged[block.text].append(block)
        for piece in pieces:
            same = unchanged.get(piece.text)
            if same and _still_holds(same[-1], piece, definitions):
                block = same.pop()
            else:
                parsed = self.language.parse_item(piece, definitions)
                block = Block(piece.text, *piece.start, parsed, self.language, self._clock)
            if block.parsed.defines:
                definitions.update(block.parsed.defines)
            yield block, piece.start

    def _retire(self, old: list[Block], new: list[Block]) -> Change:
        kept = set(old) & set(new)
        change = Change(
            removed=[block for block in old if block not in kept],
            added=[block for block in new if block not in kept],
            is_reordered=[block for block in old if block in kept] != [block for block in new if block in kept],
        )
        for block in change.removed:
            block.retire()
        if any(block.parsed.defines for block in change.removed):
            self._definers = [block for block in self._definers if block.clock is self._clock]
        return change

    def _shift(self, first: int, lines: int) -> None:
        # The one step that grows with the file: about 30 ns an item, and only when the number of lines changes.
        if lines:
            for block in self.items[first:]:
                block.line += lines
            if self.frame.clock is self._clock:
                self.frame.resume = self.frame.resume[0] + lines, 0

    def _settle(self, change: Change, placed: list[tuple[Block, Position]], edit: Edit) -> Change:
        for block, start in placed:
            block.line, block.column = start
        for block in change.removed:
            if block.parsed.uses:
                self._used.subtract(block.parsed.uses.keys())
        for block in change.added:
            if block.parsed.uses:
                self._used.update(block.parsed.uses.keys())
        self._expanded += _expansion(change.added) - _expansion(change.removed)
        self._definers += (block for block in change.added if block.is_item and block.parsed.defines)
        self._definers.sort(key=_place)
        self._clock.edit = edit
        return change


def _digests(blocks: list[Block]) -> list[tuple[str, int]]:
    return [(name, one.digest) for block in blocks for name, one in block.parsed.defines.items()]


def _expansion(blocks: Iterable[Block]) -> int:
    return sum(block.parsed.expanded for block in blocks if block.is_item)


def _still_holds(block: Block, piece: Piece, definitions: Definitions) -> bool:
    """Whether a block with the same text as a piece has the value that the piece would."""
    # Only one line in the middle of another means the same at any column.
    can_move = block.column > 0 and piece.start[1] > 0 and "\n" not in piece.text
    if block.column != piece.start[1] and not can_move:
        return False
    uses = block.parsed.uses.items()
    return all(digest == (known.digest if (known := definitions.get(name)) else None) for name, digest in uses)
