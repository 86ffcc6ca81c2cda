"""A suite's cases and rows, for a client's tree of tests."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from evalens.formats.interface import Linked, Pick
from evalens.model.suite import Place

# A case with more rows than this is one node, since a tree of them all would stall the client.
MOST_ROWS = 5000


class Node(NamedTuple):
    case: str
    label: str
    place: Place
    tags: tuple[str, ...] = ()
    rows: int = 0


def case_nodes(linked: Linked) -> Iterator[Node]:
    """File by file. This lowers nothing, so it stays quick in a large file."""
    for source in linked.case_sources:
        for entry in (*source.entries, source.head):
            if entry.id is not None:
                name, rows = source.unique_id(entry), linked.count(source, entry) or 0
                yield Node(name, name, Place(source.path, entry.block), entry.tags, rows)


def row_nodes(linked: Linked, case: str) -> Iterator[Node]:
    for lowered in linked.suite(picks_for(linked, [case])).cases:
        for row in lowered.rows or ():
            yield Node(f"{lowered.id}[{row.id}]", row.id, row.place, lowered.tags)


def picks_for(linked: Linked, ids: Iterable[str]) -> list[Pick]:
    """The cases with these ids, or with rows that have them, in file order."""
    wanted = {name for one in ids for name in (one, one.partition("[")[0], one.rpartition("[")[0])}
    # Cases with no id of their own can share a made-up one, and are told apart by a number after it.
    stems = wanted | {name.rpartition("-")[0] for name in wanted}
    picks = []
    for source in linked.case_sources:
        entries = (entry for stem in stems for entry in source.ids.get(stem, ()) if source.unique_id(entry) in wanted)
        picks += [Pick(source, entry) for entry in sorted(entries, key=lambda one: (one.block.line, one.block.column))]
    return picks
