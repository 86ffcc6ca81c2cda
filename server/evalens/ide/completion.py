"""What can be written at the cursor."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from evalens.formats.interface import Vocabulary, beside
from evalens.ide import docs, snippets
from evalens.model.shapes import Key, Mark, Shape
from evalens.project import disk
from evalens.project.link import Link
from evalens.project.source import FileSource
from evalens.syntax.cursor import Cursor, find_cursor
from evalens.syntax.spans import KeyPath, Position

ItemKind = Literal["key", "value", "snippet", "file", "folder", "variable"]

_MOST_FILES = 500
_IN_TEMPLATE = re.compile(r"\{[{%](?:(?![}%]\}).)*?(?:(vars\[['\"])([^'\"\]]*)|(?<![\w.|])(?<!\| )(?:vars\.)?(\w*))$")


class Item(Struct, frozen=True):
    label: str
    kind: ItemKind
    # A snippet. Its later lines are indented relative to the start of the text that it replaces.
    text: str
    docs: str = ""
    detail: str = ""
    # Its value has choices of its own, so they are worth showing next.
    leads_on: bool = False


class Completions(Struct, frozen=True):
    items: list[Item]
    # The columns of the text that an item replaces, on the cursor's line.
    start: int
    end: int


def complete(source: FileSource, link: Link, position: Position) -> Completions:
    position = source.document.buffer.clamp(position)
    if source.document.language.name == "toml" and source.kind.shape:
        from evalens.ide.toml import complete_toml

        return complete_toml(source, source.kind.shape, position)
    cursor = find_cursor(source.document, position)
    if cursor is None or source.kind.shape is None:
        return Completions([], position[1], position[1])
    return _Completer(source, link, cursor, position).complete(source.kind.shape)


class _Completer:
    def __init__(self, source: FileSource, link: Link, cursor: Cursor, position: Position) -> None:
        self.source = source
        self.link = link
        self.cursor = cursor
        self.is_json = source.document.language.name != "yaml"
        line = source.document.buffer.lines[position[0]]
        self.column = position[1]
        self.line_before, self.line_after = line[: self.column], line[self.column :]
        self.typed = cursor.before.rpartition("\n")[2].lstrip()
        self.rest = leading(r"[\w./-]*", self.line_after)

    def vocabulary(self) -> Vocabulary:
        return self.link.linked.vocabulary(self.source, self.cursor.path, self.cursor.root)

    def complete(self, root: Shape) -> Completions:
        cursor = self.cursor
        shape, value = root.at(cursor.path, cursor.root)
        if shape is None and cursor.path[-1:] != ("type",):
            return self._replacing("", [])
        # Until a `type` is whole, what holds it has no shape.
        shape = shape or Shape("text")
        if template := _IN_TEMPLATE.search(self.line_before[-200:]):
            is_template = any(one.mark in (Mark.TEMPLATE, Mark.CONTENT) for one in _members(shape))
            return self._variables(template) if is_template else self._replacing("", [])
        if not cursor.is_key and (marked := next((one for one in _members(shape) if one.mark in _NAMING_FILES), None)):
            return self._files(marked)
        written = value if isinstance(value, dict) else {}
        if not cursor.path and isinstance(frame := self.source.head.block.value, dict):
            written = {name: None for name in frame if name != cursor.before + cursor.after} | written
        items = list(self._keys(shape, written) if cursor.is_key else self._values(root, shape))
        if cursor.is_key and not (cursor.has_colon or cursor.in_flow or written):
            items += self._targets(shape)
        is_prose = not cursor.is_key and self.typed and any(one.mark is Mark.TEMPLATE for one in _members(shape))
        if not cursor.has_colon and (not written or not cursor.is_key) and not is_prose:
            items += self._snippets(shape)
        if cursor.quote and self.is_json:
            # The opening quote is replaced too, and so is a closing one that the editor has added.
            closed = self.line_after[len(self.rest) :].startswith('"')
            return Completions(items, self.column - len(self.typed) - 1, self.column + len(self.rest) + closed)
        return self._replacing(self.typed, items)

    def _replacing(self, typed: str, items: list[Item], rest: str | None = None) -> Completions:
        return Completions(items, self.column - len(typed), self.column + len(self.rest if rest is None else rest))

    def _word(self, text: Any) -> str:
        if self.is_json:
            return snippets.escaped(json.dumps(text, ensure_ascii=False))
        word = snippets.escaped(text if self.cursor.quote and isinstance(text, str) else docs.yaml_word(text))
        return self._spaced(word)

    def _spaced(self, text: str) -> str:
        return f" {text}" if self.line_before.endswith(":") else text

    def _keys(self, shape: Shape, written: dict[str, Any]) -> Iterator[Item]:
        if shape.kind == "list" and not self.cursor.in_flow:
            return
        own = self.cursor.before + self.cursor.after if self.cursor.has_colon else None
        others = {name: value for name, value in written.items() if name != own}
        for key in keys_of(shape, others):
            if key.name not in others:
                text = self._word(key.name).lstrip() + ("" if self.cursor.has_colon else self._after_key(key))
                has_choices = any(
                    one.choices or one.mark in (*_NAMING_FILES, Mark.TARGET) for one in _members(key.shape)
                )
                yield Item(
                    key.name, "key", text, docs.key_docs(key), leads_on=has_choices and not self.cursor.has_colon
                )

    def _after_key(self, key: Key) -> str:
        if self.cursor.quote and not self.is_json:
            return ""
        is_block = not self.cursor.in_flow and not self.is_json
        if key.shape.kind == "list" and key.shape.item and key.shape.item.kind != "text":
            return ":\n  - " if is_block else ": [$1]"
        return ":\n  " if is_block and key.shape.kind in ("map", "spec") else ": "

    def _targets(self, shape: Shape) -> Iterator[Item]:
        if any(member.mark is Mark.TARGET for member in _members(shape)):
            for name, kind in self.vocabulary().targets.items():
                yield Item(name, "value", self._word(name), detail=f"{kind} target in evalens.yaml")

    def _values(self, root: Shape, shape: Shape) -> Iterator[Item]:
        yield from self._targets(shape)
        if self.cursor.path[-1:] != ("type",):
            key = key_at(root, self.cursor.path, self.cursor.root) if shape.choices else None
            for choice in shape.choices:
                yield Item(docs.choice_label(choice), "value", self._word(choice), docs.key_docs(key) if key else "")
            return
        holder = root.at(self.cursor.path[:-1], self.cursor.root)[0]
        for name, member in holder.types.items() if holder else ():
            yield Item(name, "value", self._word(name), docs.type_docs(name, member))

    def _snippets(self, shape: Shape) -> Iterator[Item]:
        cursor = self.cursor
        is_block = cursor.is_key and not cursor.in_flow
        # On a new line under a list, the item still needs its dash.
        needs_dash = is_block and shape.kind == "list"
        if needs_dash and shape.item:
            shape = shape.item
        if cursor.quote and not (self.is_json and cursor.is_key):
            return
        style: snippets.Style = "json" if self.is_json else "block" if is_block else "flow"
        dash = "- " if needs_dash else ""
        opening = dash if cursor.is_key else self._spaced("{")
        yield from _snippet_items(shape, style, opening)

    def _variables(self, template: re.Match[str]) -> Completions:
        in_brackets = template[1] is not None
        items = []
        for name, about in self.vocabulary().variables.items():
            quote = '"' if self.cursor.quote == "'" else "'"
            text = name if in_brackets or name.isidentifier() else f"vars[{quote}{name}{quote}]"
            items.append(Item(name, "variable", snippets.escaped(text), detail=about))
        return self._replacing(template[2] if in_brackets else template[3], items, leading(r"\w*", self.line_after))

    def _files(self, shape: Shape) -> Completions:
        folder, _, name = self.typed.rpartition("/")
        path, items = beside(self.source.path, folder or "."), []
        needs_quotes = self.is_json and not self.cursor.quote

        def fits(file: Path) -> bool:
            return file != self.source.path and self.link.format.offers(shape, file)

        for is_folder, label in listing(path, fits) if ":" not in name else ():
            ending = "/" if is_folder else ":" if shape.mark is Mark.FUNCTION else ""
            text = self._word(label + ending) if needs_quotes else self._spaced(snippets.escaped(label + ending))
            items.append(Item(f"{label}/", "folder", text, leads_on=True) if is_folder else Item(label, "file", text))
        return self._replacing(name, items)


def listing(folder: Path, fits: Callable[[Path], bool]) -> list[tuple[bool, str]]:
    """The files that fit and then the folders, each after whether it is a folder."""
    found = disk.listing(folder).items()
    shown = ((is_folder, name) for name, is_folder in found if not name.startswith((".", "__", "node_modules")))
    return sorted(islice((one for one in shown if one[0] or fits(folder / one[1])), _MOST_FILES))


def leading(pattern: str, text: str) -> str:
    found = re.match(pattern, text)
    return found[0] if found else ""


_NAMING_FILES = tuple(mark for mark in Mark if mark not in (Mark.TEMPLATE, Mark.TARGET, Mark.LABEL))


def _members(shape: Shape) -> list[Shape]:
    return shape.options or [shape]


@cache
def _snippet_items(shape: Shape, style: snippets.Style, opening: str) -> list[Item]:
    """`opening` is the dash or the brace that the text at the cursor still lacks."""
    named = [(name, member, name) for name, member in shape.types.items()]
    named += [(_noun(member), member, "") for member in _members(shape) if member.spec and "type" not in member.keys]
    items = []
    for label, member, type_name in named:
        entries = snippets.skeleton(member, type_name)
        # One key with nothing around it is already offered as a key.
        if len(entries) > 1 or (entries and (type_name or opening)):
            text = opening + snippets.write_entries(entries, style) + ("\\}" if opening.endswith("{") else "")
            about = docs.type_docs(type_name, member) if type_name else docs.spec_docs(member)
            items.append(Item(label, "snippet", text.replace("\n", "\n" + " " * len(opening)), about, "snippet"))
    return items


def _noun(shape: Shape) -> str:
    name = shape.spec.__name__ if shape.spec else ""
    return next(iter(shape.keys)) if len(shape.keys) == 1 else re.sub(r"(Spec|File|Map)$", "", name).lower()


def keys_of(shape: Shape, written: dict[str, Any]) -> list[Key]:
    """The keys of the mapping that `written` is the start of. Until that is clear, the keys that would make it so."""
    member = shape.pick(written)
    if member is not None and (written or member is shape):
        return list(member.keys.values())
    keys: dict[str, Key] = {}
    for option in shape.options:
        keys |= {name: key for name, key in option.keys.items() if name == "type" or "type" not in option.keys}
    return list(keys.values())


def key_at(root: Shape, path: KeyPath, written: Any) -> Key | None:
    shape, holder = root.at(path[:-1], written)
    if shape is None or not path or not isinstance(holder, dict):
        return None
    return next((key for key in keys_of(shape, holder) if key.name == path[-1]), None)
