"""An index of entries by something that no two of them should share."""

from __future__ import annotations

from bisect import insort
from collections.abc import Callable
from typing import TypeVar

from evalens.formats.interface import Entry
from evalens.syntax.spans import Position

Key = TypeVar("Key")


class Twins(dict[Key, list[Entry]]):
    """The entries with each key, in file order."""

    def __init__(self, may_repeat: Callable[[Entry], bool] = lambda entry: False) -> None:
        self._may_repeat = may_repeat
        # The keys that several entries have.
        self.shared: set[Key] = set()
        # The entries that come after another with the same key, and should not.
        self.repeats: dict[Entry, Key] = {}

    def note(self, key: Key | None, entry: Entry) -> None:
        if key is None:
            return
        if (twins := self.get(key)) is None:
            self[key] = [entry]
            return
        insort(twins, entry, key=position_of)
        self.shared.add(key)
        self._note_repeat(key, twins[1] if entry is twins[0] else entry)

    def forget(self, key: Key | None, entry: Entry) -> None:
        if key is None:
            return
        twins = self[key]
        twins.remove(entry)
        self.repeats.pop(entry, None)
        if twins:
            self.repeats.pop(twins[0], None)
        else:
            del self[key]
        if len(twins) < 2:
            self.shared.discard(key)

    def sort(self) -> None:
        """After entries have changed places."""
        self.repeats.clear()
        for key in self.shared:
            self[key].sort(key=position_of)
            for entry in self[key][1:]:
                self._note_repeat(key, entry)

    def _note_repeat(self, key: Key, entry: Entry) -> None:
        if not self._may_repeat(entry):
            self.repeats[entry] = key


def position_of(entry: Entry) -> Position:
    return entry.block.line, entry.block.column
