"""Changes a value by changing as little text as it can. Each edit is parsed first, to prove that it does only that."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

import yaml

from evalens.formats.guide import Put
from evalens.ide.docs import inline_yaml
from evalens.syntax.block import Block
from evalens.syntax.document import Document
from evalens.syntax.index import Node
from evalens.syntax.language import Parsed
from evalens.syntax.spans import KeyPath
from evalens.syntax.values import as_text, same_json, texts_in, typed

_MOST_TRIES = 12
_LONG = 80
_FLOW_OPENING = re.compile(r"(?:&\S+\s+)?[\[{]")
_COMMENT_BEFORE_VALUE = re.compile(r" *:?(?: *[|>][-+\d]*)?( +#.*)")
_BEFORE_COMMENT = re.compile(r"( *,)? +#.*")


class Splice(NamedTuple):
    """By offsets into a block's text."""

    start: int
    end: int
    text: str


def reparse(document: Document, block: Block, splices: Sequence[Splice]) -> Parsed:
    text = block.text
    for start, end, new in sorted(splices, key=lambda one: one.start)[::-1]:
        text = text[:start] + new + text[end:]
    return document.parse_like(block, text)


def splices_for(document: Document, block: Block, puts: Sequence[Put]) -> list[Splice] | None:
    """None if no edit makes just these changes, as where an alias shares the value with another case."""
    wanted = typed(block.value)
    for put in puts:
        wanted = _with(wanted, put.path, put)
    writer = _Writer(block)
    for ways in islice(product(*(writer.ways(put) for put in puts)), _MOST_TRIES):
        splices = [splice for way in ways for splice in way]
        parsed = reparse(document, block, splices)
        is_harmless = len(parsed.findings) <= len(block.parsed.findings) and _anchors(parsed) == _anchors(block.parsed)
        if parsed.readable and is_harmless and same_json(typed(parsed.value), wanted):
            return splices
    return None


def _anchors(parsed: Parsed) -> dict[str, int]:
    return {name: one.digest for name, one in parsed.defines.items()}


def _with(value: Any, path: KeyPath, put: Put) -> Any:
    if not path:
        return [*value, *put.value] if put.extends and isinstance(value, list) else put.value
    if isinstance(value, list):
        return [_with(item, path[1:], put) if index == path[0] else item for index, item in enumerate(value)]
    mapping = value if isinstance(value, dict) else {}
    return mapping | {path[0]: _with(mapping.get(path[0]), path[1:], put)}


class _Writer:
    def __init__(self, block: Block) -> None:
        self.block = block
        self.text = block.text
        self.index = block.index
        self.is_yaml = block.language.name == "yaml"

    def ways(self, put: Put) -> Iterator[list[Splice]]:
        """The ways to make a change, neatest first."""
        path, old = put.path, self.block.value
        while path and path not in self.index:
            path = path[:-1]
        if (node := self.index.get(path)) is None:
            return
        for step in put.path:
            old = old[int(step)] if isinstance(old, list) else old.get(step) if isinstance(old, dict) else None
        if self.block.language.name == "table":
            yield from self._in_place(node, as_text(old), put.value)
        elif path != put.path:
            key, *rest = put.path[len(path) :]
            yield from self._add(node, str(key), _with(None, tuple(rest), put), put.after)
        elif put.extends:
            yield from self._add(node, None, put.value, ())
        else:
            yield from self._replace(node, old, put.value)

    def _in_place(self, node: Node, old: str, new: str) -> Iterator[list[Splice]]:
        for found in re.compile(rf"(?<!\w){re.escape(old)}(?!\w)").finditer(self.text, node.start, node.end):
            yield [Splice(*found.span(), new)]

    def _replace(self, node: Node, old: Any, new: Any) -> Iterator[list[Splice]]:
        # Text that only grows keeps its quotes, or its lack of them.
        if isinstance(old, str) and old and isinstance(new, str) and new.startswith(old) and "\n" not in new:
            yield from islice(self._in_place(node, old, new), 1)
        start = node.key[1] if node.key and self.is_yaml else node.start
        header = _COMMENT_BEFORE_VALUE.match(self.text, start, node.end)
        comment = header[1] if header else ""
        if not node.key or not self.is_yaml:
            yield [Splice(start, node.end, self._inline(new))]
            return
        parent = self.index[node.path[:-1]]
        if not self._is_flow(parent) and (lines := self._literal(new, self.block.column_at(node.key[0]))):
            end, kept = self._line_end(node.end), self.text[node.end : self._line_end(node.end)]
            yield [Splice(start, end, f": {lines[0]}{comment or kept}\n" + "\n".join(lines[1:]))]
        yield [Splice(start, node.end, f": {self._inline(new)}{comment}")]

    def _add(self, parent: Node, key: str | None, value: Any, after: tuple[str, ...]) -> Iterator[list[Splice]]:
        """A key to a mapping or, with no key, items to a list."""
        depth = len(parent.path)
        children = [one for path, one in self.index.items() if len(path) == depth + 1 and path[:depth] == parent.path]
        if not children:
            yield [Splice(parent.end - 1, parent.end - 1, self._flow_entries(key, value, None))]
            return
        last = next((one for name in after for one in children if one.path[-1] == name), children[-1])
        if self._is_flow(parent):
            yield self._after_in_flow(last, key, value)
            return
        column, end = self.block.column_at(last.key[0] if last.key else parent.start), self._line_end(last.end)
        for lines in self._block_entries(key, value, like_flow=not key and self._is_flow(last)):
            yield [Splice(end, end, "".join(f"\n{' ' * column}{line}" if line else "\n" for line in lines))]
        # Text after a block scalar at the very end of a file would give it a line break.
        if last.key and key:
            yield [Splice(last.key[0], last.key[0], f"{key}: {self._inline(value)}\n{' ' * column}")]

    def _after_in_flow(self, last: Node, key: str | None, value: Any) -> list[Splice]:
        start = last.key_start
        line_start = self.text.rfind("\n", 0, start) + 1
        if not line_start or self.text[line_start:start].strip():
            return [Splice(last.end, last.end, f", {self._flow_entries(key, value, None)}")]
        indent = self.text[line_start:start]
        entries = f"\n{indent}{self._flow_entries(key, value, indent)}"
        # A comment stays with the value that it follows.
        if self.is_yaml and (rest := _BEFORE_COMMENT.match(self.text, last.end)):
            has_comma = rest[1] is not None
            if has_comma:
                return [Splice(rest.end(), rest.end(), f"{entries},")]
            return [Splice(last.end, last.end, ","), Splice(rest.end(), rest.end(), entries)]
        return [Splice(last.end, last.end, f",{entries}")]

    def _flow_entries(self, key: str | None, value: Any, indent: str | None) -> str:
        """With no indent, all on one line."""

        def write(one: Any) -> str:
            text = self._inline(one)
            if indent is None or self.is_yaml or len(text) <= _LONG:
                return text
            return json.dumps(one, ensure_ascii=False, indent=2).replace("\n", f"\n{indent}")

        if key is not None:
            return f"{self._inline(key)}: {write(value)}"
        return (", " if indent is None else f",\n{indent}").join(map(write, value))

    def _block_entries(self, key: str | None, value: Any, like_flow: bool) -> Iterator[list[str]]:
        if key is None:
            yield [line for item in value for line in self._block_item(item, like_flow)]
            return
        if isinstance(value, list):
            yield [f"{key}:", *(f"  {line}" for item in value for line in self._block_item(item, False))]
        elif lines := self._literal(value, 0):
            yield [f"{key}: {lines[0]}", *lines[1:]]
        yield [f"{key}: {self._inline(value)}"]

    def _block_item(self, item: dict[str, Any], like_flow: bool) -> list[str]:
        if like_flow and len(text := self._inline(item)) <= _LONG:
            return [f"- {text}"]
        lines = []
        for name, value in item.items():
            text = self._inline(value)
            if len(text) <= _LONG or not isinstance(value, dict):
                lines.append(f"{name}: {text}")
            else:
                options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": 2**30}
                lines += yaml.safe_dump({name: value}, default_flow_style=None, **options).split("\n")[:-1]
        return [f"{'  ' if row else '- '}{line}" for row, line in enumerate(lines)]

    def _literal(self, value: Any, column: int) -> list[str]:
        """A block scalar, for text of several lines that has nothing invisible in it."""
        if not isinstance(value, str) or "\n" not in value or not value.replace("\n", "").isprintable():
            return []
        return ["|-", *(" " * (column + 2) + line if line else "" for line in value.split("\n"))]

    def _inline(self, value: Any) -> str:
        is_plain = self.is_yaml and all(text.isprintable() for _, text in texts_in(value))
        if is_plain and "\n" not in (text := inline_yaml(value)):
            return text
        text = json.dumps(value, ensure_ascii=False)
        # Editors take some of these for line breaks, and offer to remove them.
        return re.sub("[\x7f-\x9f\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text)

    def _is_flow(self, node: Node) -> bool:
        return _FLOW_OPENING.match(self.text, node.start) is not None

    def _line_end(self, offset: int) -> int:
        end = self.text.find("\n", offset)
        return len(self.text) if end < 0 else end
