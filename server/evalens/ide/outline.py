"""A file's structure: its outline, what can be folded, and the search for cases by name."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from evalens.formats.guide import Guide, Heading, SymbolKind
from evalens.formats.interface import Entry
from evalens.project.source import FileSource
from evalens.syntax.block import Block
from evalens.syntax.spans import Span

# In a file with more items than this, only so many near the viewport are looked at.
MOST_ITEMS = 300
MOST_FOUND = 200
_LONGEST_NAME = 80


class Symbol(NamedTuple):
    name: str
    kind: SymbolKind
    span: Span
    detail: str = ""
    children: tuple[Symbol, ...] = ()


def items_near(source: FileSource, viewport: tuple[int, int]) -> range:
    middle = source.document.item_index(((viewport[0] + viewport[1]) // 2, 0))
    first = max(0, min(middle - MOST_ITEMS // 2, len(source) - MOST_ITEMS))
    return range(first, min(len(source), first + MOST_ITEMS))


def entries_near(source: FileSource, viewport: tuple[int, int]) -> list[Entry]:
    """With the frame's."""
    return [source.head, *(source.entry_of(source.document.items[index]) for index in items_near(source, viewport))]


def outline(source: FileSource, guide: Guide, viewport: tuple[int, int]) -> list[Symbol]:
    entries, shown = entries_near(source, viewport), items_near(source, viewport)
    found = [_symbol(entry.block, heading) for entry in entries for heading in guide.headings(source, entry)]
    items = source.document.items
    for hidden in (range(shown.start), range(shown.stop, len(items))):
        if hidden and found:
            span = Span(item_span(items[hidden[0]]).start, item_span(items[hidden[-1]]).end)
            found.append(Symbol(f"{len(hidden):,} more", "more", span, "Search the workspace's symbols for these"))
    return sorted(found, key=lambda one: one.span)


def _symbol(block: Block, heading: Heading) -> Symbol:
    node = block.index.get(heading.path) if heading.path else None
    span = block.span_at((node.key_start, node.end)) if node else item_span(block)
    # What an alias brings in has no text of its own here.
    children = (one for one in heading.children[:MOST_ITEMS] if one.path in block.index)
    symbols = sorted((_symbol(block, one) for one in children), key=lambda one: one.span)
    return Symbol(_short(heading.name) or heading.kind, heading.kind, span, _short(heading.detail), tuple(symbols))


def _short(text: str) -> str:
    line = " ".join(text[: _LONGEST_NAME + 1].split())
    return line if len(text) <= _LONGEST_NAME else f"{line[: _LONGEST_NAME - 1]}…"


def item_span(block: Block) -> Span:
    """From its dash, and without the comments that lead up to the next item."""
    node = block.index.get(()) if block.parsed.readable else None
    start = len(block.text) - len(block.text.lstrip())
    return block.span_at((start, max(start, node.end if node else len(block.text.rstrip()))))


def folds(source: FileSource, viewport: tuple[int, int]) -> list[tuple[int, int]]:
    """The first and the last line of each. A closing bracket that starts a line stays in sight."""
    document = source.document
    ends: dict[int, int] = {}
    spans = [span for entry in entries_near(source, viewport) for span in _long_values(entry.block)]
    if document.items:
        # The frame has only the list's key and its brackets.
        list_node = document.frame.index.get(source.kind.list_path or ())
        if list_node and document.language.name != "table":
            start, end = document.frame.span_at((list_node.key_start, list_node.end))
            spans.append(Span(start, max(end, item_span(document.items[-1]).end)))
    for (first, _), (last, column) in spans:
        is_closer = document.buffer.lines[last][:column].strip() in ("]", "}")
        if (last := last - is_closer) > first:
            ends[first] = max(last, ends.get(first, 0))
    return sorted(ends.items())


def _long_values(block: Block) -> Iterator[Span]:
    if block.is_item:
        yield item_span(block)
    if "\n" in block.text.strip():
        for node in islice(block.index.values(), 1, 10 * MOST_ITEMS):
            if block.text.find("\n", node.key_start, node.end) >= 0:
                yield block.span_at((node.key_start, node.end))


def search(sources: Iterable[FileSource], query: str) -> Iterator[tuple[FileSource, str, Entry]]:
    """The cases whose ids have the query's letters in order, those with the whole of it first."""
    wanted, sources = query.casefold()[:100], list(sources)
    scattered = re.compile("".join(f"[^{re.escape(letter)}]*+{re.escape(letter)}" for letter in wanted))
    for is_whole in (True, False):
        for source in sources:
            for name, entries in source.ids.items():
                folded = name.casefold()
                if (wanted in folded) == is_whole and (is_whole or scattered.match(folded)):
                    yield from ((source, source.unique_id(entry), entry) for entry in entries)
