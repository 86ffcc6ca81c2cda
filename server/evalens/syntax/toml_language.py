"""TOML. Values come from `tomllib`, and a forgiving scan says where they are."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from evalens.syntax.index import Token
from evalens.syntax.language import Cut, Definitions, Language, LineList, Parsed, Piece, cut_at, unreadable
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import FENCE, MAX_DEPTH, NO_BREAK_SPACE, TOO_DEEP

_ONE_LINE = r""""(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?"""
_NAME = re.compile(rf"[ \t]*({_ONE_LINE}|[\w-]+)[ \t]*(\.)?")
_SCALAR = re.compile(rf""""{{3}}(?:[^\\]|\\.)*?"{{3,5}}|'{{3}}.*?'{{3,5}}|{_ONE_LINE}|[^\s,\]}}#]+""", re.DOTALL)
_BLANK = re.compile(r"(?:[\s,]|#.*)*+")
_EQUALS = re.compile(r"[ \t]*=?[ \t]*")
_WHERE = re.compile(r"(.*) \(at (?:line (\d+), column (\d+)|end of document)\)", re.DOTALL)
_NEVER = re.compile(r"(?!)")


class _Name(NamedTuple):
    text: str
    start: int
    end: int


class _Node(Struct):
    kind: Literal["map", "list", "scalar"]
    start: int
    end: int
    key: _Name | None = None
    children: dict[str | int, _Node] = {}

    def tokens(self) -> Iterator[Token]:
        if self.kind == "scalar":
            yield "scalar", "", self.start, self.end
            return
        yield self.kind, "", self.start, self.start
        for child in self.children.values():
            if child.key:
                yield "scalar", *child.key
            yield from child.tokens()
        # Only a closing bracket has a width.
        yield "end", "", max(self.start, self.end - 1), self.end


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.too_deep_at: int | None = None

    def document(self) -> _Node:
        table = root = _Node("map", 0, 0)
        while self._skip():
            start = self.at
            if not self.text.startswith("[", start):
                self._pair(table, 0)
            else:
                is_list = self.text.startswith("[[", start)
                self.at += 2 if is_list else 1
                table = self._follow(root, self._names(), start, "list" if is_list else "map")
                if is_list:
                    table = table.children.setdefault(len(table.children), _Node("map", start, start))
            line_end = self.text.find("\n", self.at)
            self.at = len(self.text) if line_end < 0 else line_end
        return root

    def _skip(self) -> bool:
        self.at = _BLANK.match(self.text, self.at).end()  # type: ignore[union-attr]
        return self.at < len(self.text)

    def _give_up(self) -> None:
        if self.too_deep_at is None:
            self.too_deep_at = self.at
        self.at = len(self.text)

    def _names(self) -> list[_Name]:
        names: list[_Name] = []
        while found := _NAME.match(self.text, self.at):
            if len(names) == MAX_DEPTH:
                self._give_up()
                break
            names.append(_Name(found[1].strip("\"'"), *found.span(1)))
            self.at = found.end()
            if not found[2]:
                break
        return names

    def _follow(self, node: _Node, names: list[_Name], start: int, last: Literal["map", "list"] = "map") -> _Node:
        for name in names:
            if node.kind == "list" and node.children:
                node = next(reversed(node.children.values()))
            node = node.children.setdefault(name.text, _Node(last if name is names[-1] else "map", start, start, name))
        return node

    def _pair(self, table: _Node, depth: int) -> None:
        if names := self._names():
            self.at = _EQUALS.match(self.text, self.at).end()  # type: ignore[union-attr]
            value = self.value(depth + len(names))
            value.key = names[-1]
            self._follow(table, names[:-1], names[0].start).children.setdefault(names[-1].text, value)

    def value(self, depth: int) -> _Node:
        if depth > MAX_DEPTH:
            self._give_up()
        start, opening = self.at, self.text[self.at : self.at + 1]
        if opening not in ("[", "{"):
            self.at = found.end() if (found := _SCALAR.match(self.text, start)) else start
            return _Node("scalar", start, self.at)
        node = _Node("list" if opening == "[" else "map", start, start)
        self.at += 1
        while self._skip() and self.text[before := self.at] not in "]}":
            if node.kind == "map":
                self._pair(node, depth)
            else:
                node.children[len(node.children)] = self.value(depth + 1)
            self.at = max(self.at, before + 1)
        node.end = self.at = min(self.at + 1, len(self.text))
        return node


class Toml(Language):
    """The items of its list are the sections under `[[name]]`, or else the inline tables of `name = [...]`."""

    name = "toml"

    def find_line_list(self, lines: list[str], list_path: KeyPath) -> LineList | None:
        starts = re.compile(rf"""\s*\[\[\s*["']?{re.escape(str(list_path[0]))}["']?\s*\]\]""")
        first = next((row for row, line in enumerate(lines) if starts.match(line)), None)
        return None if first is None else LineList(first, starts, _NEVER)

    def cut(self, lines: list[str], list_path: KeyPath) -> Cut:
        text = "\n".join(lines)
        found = _Scanner(text).document().children.get(list_path[0])
        items = list(found.children.values()) if found and found.kind == "list" else []
        if not found or not all(one.kind == "map" for one in items) or not _parse(text).readable:
            return Cut(text)
        return cut_at(text, [(one.start, one.end) for one in items], found.end - 1)

    def parse_frame(self, text: str) -> Parsed:
        return _parse(text)

    def parse_item(self, piece: Piece, definitions: Definitions) -> Parsed:
        if piece.text.startswith("{"):
            return Parsed(_read(f"item = {piece.text}")["item"])
        if not (parsed := _parse(piece.text)).readable:
            return parsed
        # The piece starts with its `[[name]]`. Any other table in it is no part of the item.
        items = next(iter(parsed.value.values()))
        _, *others = _Scanner(piece.text).document().children.values()
        strays = (one.key for one in others if one.key)
        findings = [
            Finding("unknown-key", f"Unknown table `{key.text}`.", offsets=(key.start, key.end)) for key in strays
        ]
        return Parsed(items[0], tuple(findings))

    def tokens(self, piece: Piece, is_item: bool) -> Iterator[Token]:
        scanner = _Scanner(piece.text)
        if is_item and piece.text.startswith("{"):
            return scanner.value(0).tokens()
        root = scanner.document()
        return (next(iter(root.children.values())).children.get(0, root) if is_item else root).tokens()


def _read(text: str) -> Any:
    """A date becomes text, as in the other languages."""
    return json.loads(json.dumps(tomllib.loads(text), default=str))


def _parse(text: str) -> Parsed:
    # tomllib recurses on nesting, and takes memory in the square of a dotted key's length.
    (scanner := _Scanner(text)).document()
    if (at := scanner.too_deep_at) is not None:
        return unreadable(Finding("limit", TOO_DEEP, offsets=(at, min(at + 1, len(text)))))
    try:
        return Parsed(_read(text))
    except (ValueError, RecursionError) as error:
        return unreadable(_explain(str(error), text))


def _explain(error: str, text: str) -> Finding:
    message, line, column = found.groups() if (found := _WHERE.fullmatch(error)) else (error, None, None)
    lines = text.rstrip().split("\n")
    row = min(int(line or len(lines)), len(lines)) - 1
    end = len("\n".join(lines[: row + 1]))
    start = min(end - len(lines[row]) + int(column or 1) - 1, max(0, end - 1))
    if text.startswith("```", start):
        return Finding("syntax", FENCE, offsets=(start, end))
    if text.startswith("\xa0", start):
        return Finding("syntax", NO_BREAK_SPACE, offsets=(start, start + 1))
    return Finding("syntax", f"This is not TOML: {message[:1].lower()}{message[1:]}.", offsets=(start, end))


TOML = Toml()
