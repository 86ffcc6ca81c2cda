"""Notices when an edit changes the ids of cases that it does not touch.

A row's id is its number. Of cases that share an id, each but the first is numbered by its rank, or is an error.
"""

from __future__ import annotations

from itertools import chain, compress
from operator import is_not
from typing import TypeVar

from evalens.formats.interface import Entry
from evalens.project.link import Link
from evalens.project.source import FileSource
from evalens.syntax.block import Block

Item = TypeVar("Item", Block, Entry)


class Numbering:
    def __init__(self, link: Link) -> None:
        with_rows, with_cases = set(link.linked.data_sources), set(link.linked.case_sources)
        self._rows = {source: list(source.document.items) for source in link.sources if source in with_rows}
        self._twins = {source: _twins(source) for source in link.sources if source in with_cases}

    def has_shifted(self, source: FileSource, added: list[Entry]) -> bool:
        """Call it after each edit. It compares whole lists, since two items that change places are not `added`."""
        return self._rows_shifted(source, {entry.block for entry in added}) or self._twins_shifted(source, set(added))

    def _rows_shifted(self, source: FileSource, added: set[Block]) -> bool:
        if (before := self._rows.get(source)) is None:
            return False
        self._rows[source] = list(source.document.items)
        return _has_moved(before, self._rows[source], added)

    def _twins_shifted(self, source: FileSource, added: set[Entry]) -> bool:
        if (before := self._twins.get(source)) is None:
            return False
        now = self._twins[source] = _twins(source)
        for name in before.keys() | now.keys() if before != now else ():
            twins = source.ids.get(name, [])
            if _has_moved(before.get(name, twins[:1]), twins, added):
                return True
        return False


def _twins(source: FileSource) -> dict[str, list[Entry]]:
    return {name: list(source.ids[name]) for name in source.ids.shared}


def _has_moved(before: list[Item], now: list[Item], added: set[Item]) -> bool:
    """Whether an item that is not new has another position."""
    in_new_positions = chain(compress(now, map(is_not, before, now)), now[len(before) :])
    return not added.issuperset(in_new_positions)
