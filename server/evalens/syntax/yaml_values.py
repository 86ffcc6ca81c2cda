"""Builds values from libyaml's events, and checks depth, aliases, duplicate keys and dropped text on the way."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from sys import intern
from typing import Any

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from evalens.syntax import yaml_errors
from evalens.syntax.index import duplicate_key
from evalens.syntax.language import NOTHING, Definition, Definitions, Parsed
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import MAX_DEPTH, SCALAR_STARTS, TOO_DEEP, as_text, read_scalar
from evalens.syntax.yaml_events import events

# A few hundred bytes of aliases can stand for gigabytes. This is more than any model takes as input.
MAX_BLOCK_EXPANSION = 2_000_000
# Sizes count characters, and this many more for each value.
_VALUE_SIZE = 16
# Keys, and words up to this long, recur in every case. One copy of each saves a tenth of the memory.
_LONGEST_WORD = 16

_DROPPED_COMMENT = re.compile(r" (#)[^\s#]")


def parse(text: str, anchors: Definitions, has_dash: bool = False) -> Parsed:
    """With `has_dash`, the text is one item of a block list, and the value is that item's."""
    builder = _Builder(text, anchors)
    value, readable = None, False
    try:
        value, readable = builder.document(has_dash), True
    except yaml.MarkedYAMLError as error:
        builder.findings.append(yaml_errors.explain(error, text))
    except _Refusal as refusal:
        builder.findings.append(refusal.args[0])
    lines = _shared_lines(tuple(builder.lines))
    defines, uses = builder.defines or NOTHING, builder.uses or NOTHING
    return Parsed(value, tuple(builder.findings), readable, defines, uses, builder.expanded, lines)


@lru_cache(maxsize=1024)
def _shared_lines(lines: tuple[tuple[KeyPath, int], ...]) -> Mapping[KeyPath, int]:
    """Most cases of a file are laid out alike, so they can share one table. Of a duplicate key, the first counts."""
    return dict(reversed(lines))


class _Refusal(Exception):
    pass


class _Builder:
    def __init__(self, text: str, anchors: Definitions) -> None:
        self.text = text
        self.events = events(text)
        self.anchors = anchors
        self.has_comments = "#" in text
        self.findings: list[Finding] = []
        self.defines: dict[str, Definition] = {}
        self.uses: dict[str, int | None] = {}
        self.expanded = 0
        self.lines: list[tuple[KeyPath, int]] = []

    def document(self, has_dash: bool) -> Any:
        next(self.events)  # The start of the stream.
        if type(next(self.events)) is not yaml.DocumentStartEvent:
            return None
        if has_dash:
            next(self.events)  # The start of the list.
        value = self._value(next(self.events), ())
        for event in self.events:
            if type(event) is yaml.DocumentStartEvent:
                message = "`---` starts a second YAML document here. A file holds only one."
                raise _Refusal(Finding("syntax", message, offsets=_offsets(event)))
        return value

    def _value(self, event: Any, path: KeyPath) -> Any:
        kind = type(event)
        if kind is ScalarEvent:
            value = event.value
            if not event.style and event.tag is None:
                if self.has_comments:
                    self._check_comment(event)
                if not value:
                    value = None
                elif value[0] in SCALAR_STARTS:
                    value = read_scalar(value)
                if type(value) is str and len(value) <= _LONGEST_WORD:
                    value = intern(value)
        elif kind is AliasEvent:
            return self._follow(event, len(path))
        elif len(path) >= MAX_DEPTH:
            raise _Refusal(Finding("limit", TOO_DEEP, offsets=_offsets(event)))
        else:
            value = self._mapping(event, path) if kind is MappingStartEvent else self._list(path)
        if event.anchor is not None or event.tag is not None:
            self._read_properties(event, value)
        return value

    def _list(self, path: KeyPath) -> list[Any]:
        items: list[Any] = []
        for event in self.events:
            if type(event) is SequenceEndEvent:
                break
            item_path = (*path, len(items))
            if type(event) is not ScalarEvent:
                self.lines.append((item_path, event.start_mark.line))
            items.append(self._value(event, item_path))
        return items

    def _mapping(self, start: Any, path: KeyPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: list[dict[str, Any]] = []
        last_event = None
        for key_event in self.events:
            if type(key_event) is MappingEndEvent:
                break
            key = self._key(key_event)
            if key in mapping:
                self.findings.append(duplicate_key(key, _offsets(key_event)))
            event = next(self.events)
            value = self._value(event, (*path, key))
            if value is None and start.flow_style and last_event and self._lacks_colon(key_event, event):
                self._note_split(last_event, key_event)
            elif key == "<<" and not getattr(key_event, "style", None):
                merged += self._mappings_to_merge(value, key_event)
            elif key not in mapping:
                mapping[key], last_event = value, event
        for defaults in merged:
            mapping = defaults | mapping
        return mapping

    def _key(self, event: Any) -> str:
        if type(event) is AliasEvent and not isinstance(value := self._follow(event, 0), dict | list):
            return as_text(value)
        if type(event) is not ScalarEvent:
            raise _Refusal(yaml_errors.collection_as_key(self.text, event.start_mark.index))
        if event.anchor is not None or event.tag is not None:
            self._read_properties(event, event.value)
        return intern(event.value)

    def _lacks_colon(self, key_event: Any, event: Any) -> bool:
        return ":" not in self.text[key_event.end_mark.index : event.end_mark.index]

    def _note_split(self, first_part: Any, last_part: Any) -> None:
        start = first_part.start_mark.index
        # A value with several commas is still one mistake.
        if self.findings and (earlier := self.findings[-1].offsets) and earlier[0] == start:
            self.findings.pop()
        self.findings.append(yaml_errors.split_at_comma((start, last_part.end_mark.index)))

    def _mappings_to_merge(self, value: Any, key_event: Any) -> list[dict[str, Any]]:
        mappings = value if isinstance(value, list) else [value]
        if all(isinstance(mapping, dict) for mapping in mappings):
            return mappings
        message = "`<<` merges mappings, such as `<<: *defaults`."
        self.findings.append(Finding("syntax", message, offsets=_offsets(key_event)))
        return []

    def _check_comment(self, event: Any) -> None:
        if found := _DROPPED_COMMENT.match(self.text, event.end_mark.index):
            start = event.start_mark.index if event.value else found.start(1)
            self.findings.append(yaml_errors.dropped_comment(self.text, start, found.start(1)))

    def _read_properties(self, event: Any, value: Any) -> None:
        if event.tag is not None and event.tag != "tag:yaml.org,2002:str":
            self.findings.append(yaml_errors.dropped_tag(self.text, event.start_mark.index))
        if event.anchor is not None:
            size, depth = _measure(value)
            self.defines[event.anchor] = Definition(value, hash(repr(value)), size, depth, _offsets(event))

    def _follow(self, event: Any, depth: int) -> Any:
        name = event.anchor
        earlier = self.anchors.get(name)
        self.uses.setdefault(name, earlier.digest if earlier else None)
        if (anchor := self.defines.get(name) or earlier) is None:
            raise _Refusal(yaml_errors.unknown_alias(name, _offsets(event)))
        self.expanded += anchor.size
        if self.expanded > MAX_BLOCK_EXPANSION:
            message = f"The aliases here stand for more than {MAX_BLOCK_EXPANSION:,} characters."
            raise _Refusal(Finding("limit", message, offsets=_offsets(event)))
        if depth + anchor.depth > MAX_DEPTH:
            raise _Refusal(Finding("limit", TOO_DEEP, offsets=_offsets(event)))
        return anchor.value


def _offsets(event: Any) -> tuple[int, int]:
    return event.start_mark.index, event.end_mark.index


def _measure(value: Any) -> tuple[int, int]:
    """A value's size and depth."""
    if not isinstance(value, dict | list):
        return _VALUE_SIZE + (len(value) if isinstance(value, str) else 0), 0
    parts = [_measure(part) for part in ([*value, *value.values()] if isinstance(value, dict) else value)]
    return _VALUE_SIZE + sum(size for size, _ in parts), 1 + max((depth for _, depth in parts), default=0)
