"""One file, read entry by entry, with the indexes that keep checks across entries cheap."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Collection, Hashable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from evalens.formats.interface import AnyIndex, Entry, Kind
from evalens.formats.lints import warning
from evalens.project.twins import Twins, position_of
from evalens.syntax.block import Block
from evalens.syntax.buffer import Buffer
from evalens.syntax.document import Change, Document, Layout
from evalens.syntax.spans import Edit, Finding, Position

Plan = tuple[Layout, dict[Block, Entry]]
# Hears of the entries that an edit removed, and of those that it added.
Listener = Callable[["FileSource", list[Entry], list[Entry]], None]


class Flagged(Struct):
    """Entries that have one kind of problem. It is put into words only for those that are shown."""

    source: FileSource
    entries: Collection[Entry]
    findings: Callable[[Entry], list[Finding]]


class FileSource:
    def __init__(self, path: Path, kind: Kind, buffer: Buffer, on_change: Listener | None = None) -> None:
        self.path = path
        self.kind = kind
        self.document = Document(buffer, kind.language(path), kind.list_path)
        self.groups: dict[Hashable, dict[Entry, None]] = {}
        self.ids = Twins[str](may_repeat=lambda entry: entry.is_unnamed)
        self.contents = Twins[int]()
        self._indexes: dict[Hashable, Any] = {}
        self._entries: dict[Block, Entry] = {}
        # By the code of each of their own findings.
        self._flagged: dict[str, dict[Entry, None]] = {}
        self._dropped_anchors: dict[Entry, list[Finding]] = {}
        self._on_change: Listener | None = None
        self.catch_up()
        self._on_change = on_change

    def __len__(self) -> int:
        return len(self.document.items)

    @property
    def lines(self) -> list[str]:
        return self.document.buffer.lines

    @property
    def head(self) -> Entry:
        return self._entries[self.document.frame]

    @property
    def entries(self) -> list[Entry]:
        return [self._entries[block] for block in self.document.items]

    def entries_between(self, first_line: int, last_line: int) -> list[Entry]:
        first = max(0, self.document.item_index((first_line, 0)))
        blocks = self.document.items[first : self.document.item_index((last_line + 1, -1)) + 1]
        return [self._entries[block] for block in blocks]

    def entries_near(self, line: int, count: int) -> list[Entry]:
        """The frame, and about this many items."""
        first = max(0, self.document.item_index((line, 0)) - count // 2)
        return [self.head, *(self._entries[block] for block in self.document.items[first : first + count])]

    def entry_at(self, line: int) -> Entry | None:
        """The last item that starts on or before a line, unless the list has ended by then."""
        index, frame = self.document.item_index((line + 1, -1)), self.document.frame
        if index < 0 or (self.kind.list_path and (line, 0) >= frame.resume):
            return None
        return self._entries[self.document.items[index]]

    def entry_of(self, block: Block) -> Entry:
        return self._entries[block]

    def entry_around(self, position: Position) -> Entry:
        """The item at a position, or else the frame."""
        index, frame = self.document.item_index(position), self.document.frame
        has_tail = self.kind.list_path and frame.gap != len(frame.text)
        if index < 0 or (has_tail and position >= frame.resume):
            return self.head
        return self._entries[self.document.items[index]]

    def index(self, entry: Entry) -> int:
        return bisect_left(self.document.items, position_of(entry), key=lambda block: (block.line, block.column))

    def indexed(self, make: Callable[[str], AnyIndex], name: str) -> AnyIndex:
        index: AnyIndex | None = self._indexes.get((make, name))
        if index is None:
            index = self._indexes[make, name] = make(name)
            for entry in self._entries.values():
                index.note(entry)
        return index

    def unique_id(self, entry: Entry) -> str:
        name = entry.id or ""
        if not entry.is_unnamed or name not in self.ids.shared:
            return name
        earlier = bisect_left(self.ids[name], position_of(entry), key=position_of)
        return f"{name}-{earlier + 1}" if earlier else name

    def errors(self, entry: Entry) -> list[Finding]:
        own = [finding for finding in entry.findings if finding.severity == "error"]
        return own + self._duplicate_id(entry) + self._dropped_anchors.get(entry, [])

    def flagged(self) -> Iterator[Flagged]:
        """The entries that have a problem, once for each kind of problem."""
        for code, entries in self._flagged.items():
            yield Flagged(self, entries, partial(_own_findings, code))
        yield Flagged(self, self.contents.repeats, self._duplicate_case)
        yield Flagged(self, self.ids.repeats, self._duplicate_id)
        yield Flagged(self, self._dropped_anchors, self._dropped_anchors.__getitem__)

    def _duplicate_case(self, entry: Entry) -> list[Finding]:
        first = self.contents[self.contents.repeats[entry]][0]
        message = f"This case sends and checks the same as the one on line {first.block.line + 1}."
        return [warning("duplicate-case", message, part="first line")]

    def _duplicate_id(self, entry: Entry) -> list[Finding]:
        if entry not in self.ids.repeats:
            return []
        first = next(twin for twin in self.ids[self.ids.repeats[entry]] if not twin.is_unnamed)
        message = f"The id `{entry.id}` is already used on line {first.block.start[0] + 1}."
        return [] if entry is first else [Finding("duplicate-id", message, ("id",))]

    def follow_edit(self) -> bool:
        """Catch up with the buffer's last edit, if that takes no whole parse."""
        if (change := self.document.follow_edit()) is not None:
            self._apply(change, {})
        return change is not None

    def catch_up(self) -> None:
        if not self.document.is_current:
            self.adopt(self.plan(self.document.buffer.lines, self.document.buffer.last_edit))

    def plan(self, lines: list[str], edit: Edit) -> Plan:
        """The slow part of a whole parse. It changes nothing, so another thread can do it."""
        layout = self.document.plan(lines, edit)
        new = (block for block, _ in layout.items if block not in self._entries)
        return layout, {block: self.kind.read(self.path, block) for block in new}

    def adopt(self, plan: Plan) -> None:
        self._apply(self.document.adopt(plan[0]), plan[1])

    def _apply(self, change: Change, ready: dict[Block, Entry]) -> None:
        removed = [self._entries.pop(block) for block in change.removed if block in self._entries]
        added = [ready.get(block) or self.kind.read(self.path, block) for block in change.added]
        for entry in removed:
            self._forget(entry)
        for entry in added:
            self._note(entry)
        if change.is_reordered:
            self.ids.sort()
            self.contents.sort()
        self._dropped_anchors = {}
        for block, finding in self.document.unused_anchors():
            self._dropped_anchors.setdefault(self._entries[block], []).append(finding)
        if self._on_change:
            self._on_change(self, removed, added)

    def _note(self, entry: Entry) -> None:
        self._entries[entry.block] = entry
        for finding in entry.findings:
            self._flagged.setdefault(finding.code, {})[entry] = None
        if entry.block.is_item:
            self.groups.setdefault(entry.facts, {})[entry] = None
        for index in self._indexes.values():
            index.note(entry)
        self.ids.note(entry.id, entry)
        self.contents.note(entry.content, entry)

    def _forget(self, entry: Entry) -> None:
        for code in {finding.code for finding in entry.findings}:
            _take_out(self._flagged, code, entry)
        if entry.block.is_item:
            _take_out(self.groups, entry.facts, entry)
        for index in self._indexes.values():
            index.forget(entry)
        self.ids.forget(entry.id, entry)
        self.contents.forget(entry.content, entry)


def _own_findings(code: str, entry: Entry) -> list[Finding]:
    return [finding for finding in entry.findings if finding.code == code]


def _take_out(index: dict[Any, dict[Entry, None]], key: Hashable, entry: Entry) -> None:
    del index[key][entry]
    if not index[key]:
        del index[key]
