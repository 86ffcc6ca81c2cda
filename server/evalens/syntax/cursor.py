"""Finds what the cursor is in, in YAML or JSON that is half written and so cannot be parsed."""

from __future__ import annotations

import re
from typing import Any

from msgspec import Struct

from evalens.syntax.document import Document
from evalens.syntax.spans import KeyPath, Position
from evalens.syntax.values import MAX_DEPTH

# It stands in the text where the cursor is.
_MARK = "\0"
_QUOTED = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\n]|'')*+'?"""
_DASH = re.compile(r"-(?: +|$)")
_KEY = re.compile(rf"""((?>{_QUOTED})|[^\s"'\[{{#][^#]*?(?<! )) *:(?: +|$|(?={_MARK}))""")
_ANCHOR = re.compile(r"&[\w-]+(?: +|$)")
_FLOW_TOKEN = re.compile(rf"\s*+(?:$|#.*|({_QUOTED}|[\[\]{{}},:]|(?:[^\[\]{{}},:\n]|:(?![\s,\]}}{_MARK}]|$))++))")


class Cursor(Struct):
    """For a key, `path` leads to its mapping. A lone word on a new line counts as a key, though it may be a value."""

    path: KeyPath
    is_key: bool
    # The key or value that the cursor is in, on each side of it.
    before: str
    after: str
    quote: str
    in_flow: bool
    has_colon: bool
    # The text around the cursor as loose data, in which every scalar is text.
    root: Any = None


def find_cursor(document: Document, position: Position) -> Cursor | None:
    """Reads the head of the file and the one item at the cursor, however many others there are."""
    buffer, items = document.buffer, document.items
    position = buffer.clamp(position)
    if document.language.name == "jsonl":
        head, start, end = "[", (position[0], 0), (position[0], len(buffer.lines[position[0]]))
    else:
        index = document.item_index(position)
        head, start = (buffer.between((0, 0), items[0].start), items[index].start) if index > 0 else ("", (0, 0))
        end = items[index + 1].start if index + 1 < len(items) else buffer.end
    before, after = head + buffer.between(start, position), buffer.between(position, end)
    scanner = _Scanner(before.replace(_MARK, " ") + _MARK + after.replace(_MARK, " "), document.language.name == "yaml")
    scanner.scan()
    if scanner.cursor:
        scanner.cursor.root = scanner.holder[0]
    return scanner.cursor


class _Slot(Struct):
    """Where a value goes."""

    container: Any
    key: str | int
    path: KeyPath

    def fill(self, value: Any) -> Any:
        self.container[self.key] = value
        return value


class _Level(Struct):
    value: Any
    path: KeyPath
    indent: int = 0

    def slot(self, key: str = "") -> _Slot:
        if isinstance(self.value, list):
            self.value.append(None)
            return _Slot(self.value, len(self.value) - 1, (*self.path, len(self.value) - 1))
        self.value.setdefault(key, None)
        return _Slot(self.value, key, (*self.path, key))


class _Scanner:
    def __init__(self, text: str, is_yaml: bool) -> None:
        self.lines = text.split("\n") if is_yaml else [text]
        self.is_yaml = is_yaml
        self.row = 0
        self.holder: list[Any] = [None]
        self.levels: list[_Level] = []
        self.waiting: _Slot | None = _Slot(self.holder, 0, ())
        self.cursor: Cursor | None = None

    def scan(self) -> None:
        if not self.is_yaml and self.waiting:
            self._flow(self.lines[0], self.waiting)
            return
        while self.row < len(self.lines):
            line = self.lines[self.row]
            self.row += 1
            if not line.lstrip().startswith("#") and line.strip() not in ("", "---"):
                self._line(line)

    def _line(self, line: str) -> None:
        column = len(line) - len(line.lstrip())
        while dash := _DASH.match(line, column):
            level = self._level(column, list)
            self.waiting = level.slot() if level else None
            column = dash.end()
        column = anchor.end() if (anchor := _ANCHOR.match(line, column)) else column
        rest = line[column:]
        if key := _KEY.match(rest):
            level = self._level(column, dict)
            self.waiting = level.slot(self._word(key[1], level.path, is_key=True, has_colon=True)) if level else None
            rest = rest[key.end() :]
            self._value(rest[anchor.end() :] if (anchor := _ANCHOR.match(rest)) else rest)
        elif _MARK in rest and not rest.startswith(("[", "{", '"', "'", "|", ">")):
            if level := self._level(column, dict):
                self._word(rest, level.path, is_key=True)
        else:
            self._value(rest)

    def _level(self, column: int, kind: type) -> _Level | None:
        """The list or mapping that a dash or a key at this column belongs to."""
        waiting, self.waiting = self.waiting, None
        top = self.levels[-1] if self.levels else None
        # A list may be indented as far as the key that holds it.
        opens = (
            top is None or column > top.indent or (column == top.indent and kind is list and type(top.value) is dict)
        )
        if waiting and opens and len(self.levels) < MAX_DEPTH:
            self.levels.append(_Level(waiting.fill(kind()), waiting.path, column))
            return self.levels[-1]
        for depth in reversed(range(len(self.levels))):
            if self.levels[depth].indent == column and type(self.levels[depth].value) is kind:
                del self.levels[depth + 1 :]
                return self.levels[-1]
        return None

    def _value(self, text: str) -> None:
        if not text.strip() or text.startswith("#") or self.waiting is None:
            return
        slot, self.waiting = self.waiting, None
        indent = self.levels[-1].indent if self.levels else -1
        parts = [text]
        while self.row < len(self.lines):
            line = self.lines[self.row]
            if line.strip() and len(line) - len(line.lstrip()) <= indent:
                break
            parts.append(line)
            self.row += 1
        if text.startswith(("[", "{")) and not text.startswith("{{"):
            self._flow("\n".join(parts), slot)
        else:
            slot.fill(self._word("\n".join(parts).strip("\n"), slot.path, is_key=False))

    def _flow(self, text: str, slot: _Slot | None) -> None:
        levels: list[_Level] = []
        tokens = [found[1] for found in _FLOW_TOKEN.finditer(text) if found[1] and found[1].strip()]
        for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
            top = levels[-1] if levels else None
            if token in "]}":
                del levels[-1:]
                slot = None
            elif token == ",":
                slot = None
            elif token == ":" or (slot is None and top is None):
                continue
            elif slot is None and top and type(top.value) is dict and token not in "[{":
                key = self._word(token, top.path, is_key=True, in_flow=True, has_colon=following == ":")
                slot = top.slot(key) if following == ":" else None
            else:
                target = slot or levels[-1].slot()
                slot = None
                if token not in "[{":
                    target.fill(self._word(token, target.path, is_key=False, in_flow=bool(levels)))
                elif len(levels) < MAX_DEPTH:
                    levels.append(_Level(target.fill({} if token == "{" else []), target.path))

    def _word(self, text: str, path: KeyPath, is_key: bool, in_flow: bool = False, has_colon: bool = False) -> str:
        """A key or a scalar without its quotes. Takes note of the cursor if it is in there."""
        if text.startswith((f'{_MARK}"', f"{_MARK}'")):
            return text[1:].strip(text[1])
        quote = text[0] if text[0] in "\"'" else ""
        text = text[1:].rstrip().removesuffix(quote) if quote else text.split(" #")[0].rstrip()
        before, mark, after = text.partition(_MARK)
        if mark and not (quote and before.endswith(quote) and not after):
            self.cursor = Cursor(path, is_key, before, after, quote, in_flow, has_colon)
        return before + after
