"""An index of entries by something that no two of them should share."""

from __future__ import annotations

from bisect import insort
from collections.abc import Iterator
from typing import TypeVar

from evalens.formats.interface import Entry
from evalens.syntax.spans import Position

Key = TypeVar("Key")


class Twins(dict[Key, list[Entry]]):
    """The entries with each key, in file order."""

    def __init__(self) -> None:
        self.shared: set[Key] = set()

    def note(self, key: Key | None, entry: Entry) -> None:
        if key is not None:
            insort(twins := self.setdefault(key, []), entry, key=position_of)
            if len(twins) > 1:
                self.shared.add(key)

    def forget(self, key: Key | None, entry: Entry) -> None:
        if key is not None:
            (twins := self[key]).remove(entry)
            if len(twins) < 2:
                self.shared.discard(key)
            if not twins:
                del self[key]

    def sort(self) -> None:
        """After a whole parse, in which entries can change places."""
        for key in self.shared:
            self[key].sort(key=position_of)

    def groups(self) -> Iterator[list[Entry]]:
        return (self[key] for key in self.shared)


def position_of(entry: Entry) -> Position:
    return entry.block.line, entry.block.column
