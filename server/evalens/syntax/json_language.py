"""JSON and JSONL. They never go through YAML, which refuses some valid JSON and accepts some that is not."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import cache
from sys import intern
from typing import Any

from evalens.syntax.index import Token, duplicate_key, nodes
from evalens.syntax.language import MAX_ITEMS, Cut, Definitions, Language, LineList, Parsed, Piece, cut_at, unreadable
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import FENCE, MAX_DEPTH, NO_BREAK_SPACE, TOO_DEEP, is_deeper_than, read_scalar

# A reply may hold a value from a file, inside its own wrapping.
MAX_REPLY_DEPTH = 128

_DEEPEST_INDENT = 80
_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[\[\]{}]|[^\s\[\]{}",:]+')
_SPACE = re.compile(r"[ \t\n]*")
_PROBLEMS = {
    "Expecting ',' delimiter": "A `,` or a closing bracket is missing here.",
    "Expecting ':' delimiter": "A key needs a `:` after it.",
    "Expecting property name": "A key in double quotes is expected here. JSON allows no comma after the last value.",
    "Illegal trailing comma": "JSON allows no comma after the last value.",
    "Expecting value": "A value is expected here. Text goes in double quotes, and no comma follows the last item.",
    "Unterminated string": "This quote is never closed.",
    "Invalid control character": "A quote is not closed, or holds a raw tab or line break: write `\\t` or `\\n`.",
    "Invalid \\": "A backslash starts an escape, and this is not one. Write `\\\\` for a backslash.",
    "Extra data": "More text follows the end of the value.",
}


class _Dubious(ValueError):
    """Python's reader would accept this text, but it has a duplicate key or a number that JSON lacks."""


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # Every row has the same keys, and one copy of each is enough.
    if len(mapping := {intern(key): value for key, value in pairs}) < len(pairs):
        raise _Dubious("a key is given twice")
    return mapping


def _refuse(word: str) -> None:
    raise _Dubious(f"JSON has no {word}")


_AS_TYPED = json.JSONDecoder(
    object_pairs_hook=_unique, parse_float=read_scalar, parse_int=read_scalar, parse_constant=_refuse
)
_LENIENT = json.JSONDecoder(parse_float=read_scalar, parse_int=read_scalar)
_SKIPPER = json.JSONDecoder(parse_int=str)


def tokens(text: str) -> Iterator[Token]:
    for found in _TOKEN.finditer(text):
        word, (start, end) = found[0], found.span()
        if word in "{[":
            yield "map" if word == "{" else "list", "", start, end
        elif word in "}]":
            yield "end", "", start, end
        else:
            yield "scalar", _unquote(word), start, end


def _unquote(word: str) -> str:
    if "\\" not in word:
        return word.strip('"')
    try:
        return str(json.loads(word))
    except ValueError:
        return word


def parse(text: str, hint: str = "") -> Parsed:
    """`hint` is added to the message of a syntax error."""
    try:
        try:
            value, is_dubious = _AS_TYPED.decode(text), False
        except _Dubious:
            value, is_dubious = _LENIENT.decode(text), True
    except json.JSONDecodeError as error:
        return unreadable(_explain(error, text, hint))
    except RecursionError:
        return _too_deep(text)
    if text.count("[") + text.count("{") > MAX_DEPTH and is_deeper_than(value, MAX_DEPTH):
        return _too_deep(text)
    return Parsed(value, tuple(_dubious(text)) if is_dubious else ())


def _too_deep(text: str) -> Parsed:
    deep = (node for node in nodes(tokens(text)) if len(node.path) >= MAX_DEPTH and text[node.start] in "[{")
    start = next((node.start for node in deep), 0)
    return unreadable(Finding("limit", TOO_DEEP, offsets=(start, start + 1)))


def _explain(error: json.JSONDecodeError, text: str, hint: str) -> Finding:
    at = min(error.pos, max(0, len(text.rstrip()) - 1))
    if text.startswith(("//", "/*", "#"), at):
        message = "JSON has no comments."
    elif text.startswith("```", at):
        message = FENCE
    elif text.startswith("\ufeff", at):
        message = "This is a byte-order mark, as is left where two files were joined. Take it out."
    elif text.startswith("\xa0", at):
        message = NO_BREAK_SPACE
    elif hint and text.strip() in ("[", "]"):
        message = "A file that is one list has a name that ends in `.json`."
    else:
        message = next((plain for start, plain in _PROBLEMS.items() if error.msg.startswith(start)), f"{error.msg}.")
    word = _TOKEN.match(text, at)
    return Finding("syntax", message + hint, offsets=word.span() if word else (at, min(at + 1, len(text))))


def _dubious(text: str) -> Iterator[Finding]:
    seen = set()
    for node in nodes(tokens(text)):
        if node.key and node.path in seen:
            yield duplicate_key(str(node.path[-1]), node.key)
        seen.add(node.path)
        if (word := text[node.start : node.end]) in ("NaN", "Infinity", "-Infinity"):
            yield Finding(
                "syntax", f"JSON has no `{word}`. Use null, or text in quotes.", offsets=(node.start, node.end)
            )


@cache
def _reply_decoder(unique_keys: bool) -> json.JSONDecoder:
    return json.JSONDecoder(parse_constant=_refuse, object_pairs_hook=_unique if unique_keys else None)


def read_json(text: str, unique_keys: bool = False) -> Any:
    """The value of JSON that a program wrote. Raises ValueError, also for NaN and for endless nesting."""
    try:
        value = _reply_decoder(unique_keys).decode(text)
        if not is_deeper_than(value, MAX_REPLY_DEPTH):
            return value
    except RecursionError:
        pass
    raise ValueError(f"it is nested more than {MAX_REPLY_DEPTH} levels deep")


def is_json(text: str) -> bool:
    try:
        _SKIPPER.decode(text)
    except (ValueError, RecursionError):
        return False
    return True


class Json(Language):
    name = "json"

    def cut(self, lines: list[str], list_path: KeyPath) -> Cut:
        text = "\n".join(lines)
        at = _skip(text, 0)
        if list_path:
            path_nodes = (node for node in nodes(tokens(text)) if node.path == list_path)
            at = next((node.start for node in path_nodes), len(text))
        if not text.startswith("[", at):
            return Cut(text)
        bounds: list[tuple[int, int]] = []
        at = _skip(text, at + 1)
        while at < len(text) and text[at] != "]" and len(bounds) <= MAX_ITEMS:
            end, following = _item_end(text, at)
            bounds.append((at, end))
            at = following
        return cut_at(text, bounds, at)

    def parse_frame(self, text: str) -> Parsed:
        return parse(text) if text.strip() else Parsed(None)

    def parse_item(self, piece: Piece, definitions: Definitions) -> Parsed:
        parsed = parse(piece.text)
        if parsed.findings and parsed.findings[0].message == _PROBLEMS["Extra data"]:
            message = "Items of a list have one comma between them, and none after the last."
            return unreadable(parsed.findings[0]._replace(message=message))
        return parsed

    def tokens(self, piece: Piece, is_item: bool) -> Iterator[Token]:
        return tokens(piece.text)


def _skip(text: str, at: int) -> int:
    return _SPACE.match(text, at).end()  # type: ignore[union-attr]


def _item_end(text: str, start: int) -> tuple[int, int]:
    """Where the item at `start` ends, and where the next item or the closing bracket is."""
    try:
        end = _SKIPPER.scan_once(text, start)[1]  # type: ignore[attr-defined]
    except (StopIteration, ValueError, RecursionError):
        return _broken_item_end(text, start)
    after = _skip(text, end)
    if after == len(text) or text[after] == "]":
        return end, after
    following = _skip(text, after + 1) if text[after] == "," else after
    # An item with a comma missing or to spare takes in one more character, which then fails its parse.
    is_separated = text[after] == "," and not text.startswith("]", following)
    return (end if is_separated else after + 1), following


def _broken_item_end(text: str, start: int) -> tuple[int, int]:
    """Pick up again at the next object that is indented like this one, so that the items after it still work."""
    indent = text[max(0, start - _DEEPEST_INDENT) : start].rpartition("\n")[2]
    sibling = -1 if indent.strip() else text.find(f"\n{indent}{{", start)
    if sibling >= 0:
        return start + len(text[start:sibling].rstrip().removesuffix(",")), sibling + 1 + len(indent)
    end = start + len(text[start:].rstrip(" \t\n").removesuffix("]"))
    return end, _skip(text, end)


class JsonLines(Json):
    name = "jsonl"
    _filled, _never = re.compile(r"\s*\S"), re.compile(r"(?!)")

    def find_line_list(self, lines: list[str], list_path: KeyPath) -> LineList | None:
        first = next((row for row, line in enumerate(lines) if self._filled.match(line)), None)
        return None if first is None else LineList(first, self._filled, self._never)

    def parse_item(self, piece: Piece, definitions: Definitions) -> Parsed:
        return parse(piece.text.rstrip(), hint=" In JSONL, each line is one whole object.")


JSON = Json()
JSONL = JsonLines()
