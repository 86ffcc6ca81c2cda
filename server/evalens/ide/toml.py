"""Completion and hover in TOML, which has one key on a line, under the header of its table."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from evalens.formats.interface import beside
from evalens.ide import docs, snippets
from evalens.ide.completion import Completions, Item, leading, listing
from evalens.model.shapes import Mark, Shape
from evalens.project.source import FileSource
from evalens.syntax.spans import Position, Span

_HEADER = re.compile(r"\s*\[+\s*([\w.]+)\s*\]")
_OPEN_HEADER = re.compile(r"\s*(\[+[\w.]*)")
# The key of an inline table that is still open, a key that has its `=`, and what has been typed since.
_LINE = re.compile(r"""\s*(?:([\w.]+)\s*=\s*\{(?:[^{}]*,)?\s*)?(?:([\w.]+)\s*=\s*)?("?[\w./-]*)""")
_KEY = re.compile(r"(\w+)\s*=")


def hover_toml(source: FileSource, position: Position) -> tuple[str, Span] | None:
    block, root = source.entry_around(position).block, source.kind.shape
    path = block.path_at(position)
    span = block.marker(path, "key").span
    if root is None or not path or not span.start <= position <= span.end:
        return None
    list_path = source.kind.list_path if block.is_item else None
    holder = _shape_at(root, *map(str, (*(list_path or ()), *path[:-1])))
    key = holder.keys.get(str(path[-1])) if holder else None
    return (docs.key_docs(key), span) if key else None


def complete_toml(source: FileSource, root: Shape, position: Position) -> Completions:
    lines, (row, column) = source.document.buffer.lines, position
    before, after = lines[row][:column], lines[row][column:]
    if header := _OPEN_HEADER.fullmatch(before):
        return Completions(list(_headers(root, "")), header.start(1), len(lines[row].rstrip()))
    top = next((at for at in range(row - 1, -1, -1) if _HEADER.match(lines[at])), -1)
    bottom = next((at for at in range(row + 1, len(lines)) if _HEADER.match(lines[at])), len(lines))
    table, found = _HEADER.match(lines[top]) if top >= 0 else None, _LINE.fullmatch(before)
    if not found or not (shape := _shape_at(root, table and table[1], found[1], found[2])):
        return Completions([], column, column)
    inline, name, typed = found.groups()
    end = column + len(leading(r'[\w./-]*"?' if name else r"\w*", after))
    if name:
        return Completions(list(_values(source, shape, typed.lstrip('"'))), column - len(typed), end)
    written = _KEY.findall(lines[row] if inline else "\n".join(lines[top + 1 : row] + lines[row + 1 : bottom]))
    equals = "" if lines[row][end:].lstrip().startswith("=") else " = "
    keys = (key for key in shape.keys.values() if key.name not in written)
    items = [
        Item(key.name, "key", key.name + equals, docs.key_docs(key), leads_on=bool(key.shape.choices)) for key in keys
    ]
    return Completions(items + ([] if inline else list(_headers(root, ""))), column - len(typed), end)


def _shape_at(root: Shape, *paths: str | None) -> Shape | None:
    shape: Shape | None = root
    for name in (name for path in paths if path for name in path.split(".")):
        shape = shape.child(name) if shape and shape.kind == "spec" else None
        shape = shape.item if shape and shape.item and shape.item.kind == "spec" else shape
    return shape


def _headers(shape: Shape, prefix: str) -> Iterator[Item]:
    for key in shape.keys.values():
        if (table := key.shape.item or key.shape).kind == "spec":
            header = f"[[{prefix}{key.name}]]" if key.shape.item else f"[{prefix}{key.name}]"
            yield Item(header, "snippet", header, docs.key_docs(key))
            yield from _headers(table, f"{prefix}{key.name}.")


def _values(source: FileSource, shape: Shape, typed: str) -> Iterator[Item]:
    for choice in map(json.dumps, shape.choices):
        yield Item(choice, "value", choice)
    if shape.mark is Mark.FOLDER:
        parent = typed[: typed.rfind("/") + 1]
        for _, name in listing(beside(source.path, parent or "."), fits=lambda _: False):
            text = json.dumps(parent + name, ensure_ascii=False)
            yield Item(text, "folder", snippets.escaped(text))
