"""Builds values from libyaml's events. One loop checks depth, aliases, duplicate keys and dropped text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml

from evalens.syntax import yaml_errors
from evalens.syntax.index import Token, duplicate_key
from evalens.syntax.language import Definition, Definitions, Parsed
from evalens.syntax.spans import Finding
from evalens.syntax.values import MAX_DEPTH, SCALAR_STARTS, TOO_DEEP, as_text, read_scalar

# Sizes count characters, and this many more for each value.
VALUE_SIZE = 16
MAX_BLOCK_EXPANSION = 2_000_000

# libyaml breaks lines at U+0085, U+2028 and U+2029, and refuses control characters. To an editor they are text.
_AWKWARD = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
# libyaml refuses a surrogate pair, which is how JSON writers escape an emoji. This stands in for its backslashes.
_HIDDEN_BACKSLASH = "\U0010fffd"
_PAIR = r"\\u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})"
_ESCAPED_PAIR = re.compile(rf"\\\\|{_PAIR}")
_HIDDEN_PAIR = re.compile(_PAIR.replace(r"\\", _HIDDEN_BACKSLASH))
_DROPPED_COMMENT = re.compile(r" (#)[^\s#]")
_NO_KEY: Any = object()
_MERGE: Any = object()
_DROP: Any = object()


def _events(text: str) -> tuple[Iterator[Any], dict[int, int] | None]:
    """The text's events, and the table that restores the characters which were hidden from libyaml."""
    restore = None
    if _AWKWARD.search(text):
        used = set(text)
        spare = (point for point in range(0x10F000, 0xF0000, -1) if chr(point) not in used)
        restore = dict(zip(spare, map(ord, set(_AWKWARD.findall(text))), strict=False))
        text = text.translate({awkward: stand_in for stand_in, awkward in restore.items()})
    if "\\ud" in text or "\\uD" in text:
        text = _ESCAPED_PAIR.sub(
            lambda found: found[0].replace("\\", _HIDDEN_BACKSLASH) if found[1] else found[0], text
        )
        restore = (restore or {}) | {ord(_HIDDEN_BACKSLASH): ord("\\")}
    return iter(yaml.CBaseLoader(text).get_event, None), restore


def _restored(event: Any, restore: dict[int, int]) -> str:
    value: str = getattr(event, "value", "")
    if getattr(event, "style", None) == '"':
        value = _HIDDEN_PAIR.sub(lambda found: bytes.fromhex(found[1] + found[2]).decode("utf-16-be"), value)
    return value.translate(restore)


def tokens(text: str) -> Iterator[Token]:
    events, restore = _events(text)
    depth = 0
    with suppress(yaml.YAMLError):
        for event in events:
            start, end = event.start_mark.index, event.end_mark.index
            if isinstance(event, yaml.CollectionStartEvent):
                if (depth := depth + 1) > MAX_DEPTH:
                    return
                yield Token("map" if isinstance(event, yaml.MappingStartEvent) else "list", "", start, end)
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
                yield Token("end", "", start, end)
            elif isinstance(event, yaml.NodeEvent):
                value = getattr(event, "value", "")
                while end > start and text[end - 1] in " \n":
                    end -= 1
                yield Token("scalar", _restored(event, restore) if restore else value, start, end)
            elif isinstance(event, yaml.DocumentEndEvent):
                return


def parse(text: str, anchors: Definitions) -> Parsed:
    builder = _Builder(text, anchors)
    value, readable = None, False
    try:
        value, readable = builder.build(), True
    except yaml.MarkedYAMLError as error:
        builder.findings.append(yaml_errors.explain(error, text))
    except _Refusal as refusal:
        builder.findings.append(refusal.args[0])
    return Parsed(value, tuple(builder.findings), readable, builder.defines, builder.uses, builder.expanded)


class _Refusal(Exception):
    pass


@dataclass(slots=True)
class _Open:
    value: Any
    event: Any
    key: Any = _NO_KEY
    key_event: Any = None
    # Where the key before this one had its value, in case a comma split that value.
    last_start: int | None = None
    merged: list[dict[str, Any]] | None = None


class _Builder:
    def __init__(self, text: str, anchors: Definitions) -> None:
        self.text = text
        self.anchors = anchors
        self.findings: list[Finding] = []
        self.defines: dict[str, Definition] = {}
        self.uses: dict[str, int | None] = {}
        self.expanded = 0

    def build(self) -> Any:
        events, restore = _events(self.text)
        has_comments = "#" in self.text
        root = top = _Open([], None)
        stack: list[_Open] = []
        for event in events:
            kind = type(event)
            if kind is yaml.ScalarEvent:
                value = _restored(event, restore) if restore else event.value
                is_key = top.key is _NO_KEY and type(top.value) is dict
                if not event.style and not is_key and event.tag is None:
                    if has_comments:
                        self._check_comment(event)
                    value = None if not value else read_scalar(value) if value[0] in SCALAR_STARTS else value
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                if len(stack) >= MAX_DEPTH:
                    raise _Refusal(Finding("limit", TOO_DEEP, offsets=_offsets(event)))
                if top.key is _NO_KEY and type(top.value) is dict:
                    raise _Refusal(yaml_errors.collection_as_key(self.text, event.start_mark.index))
                stack.append(top)
                top = _Open({} if kind is yaml.MappingStartEvent else [], event)
                continue
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                value, event = top.value, top.event
                for merged in top.merged or ():
                    value = merged | value
                top = stack.pop()
            elif kind is yaml.AliasEvent:
                self._place(top, self._follow(event, len(stack)), event)
                continue
            elif kind is yaml.DocumentStartEvent and root.value:
                message = "`---` starts a second YAML document here. A file holds only one."
                raise _Refusal(Finding("syntax", message, offsets=_offsets(event)))
            else:
                continue
            if event.anchor is not None or event.tag is not None:
                self._read_properties(event, value)
            self._place(top, value, event)
        return root.value[0] if root.value else None

    def _place(self, top: _Open, value: Any, event: Any) -> None:
        container, key = top.value, top.key
        if type(container) is list:
            container.append(value)
        elif key is _NO_KEY:
            top.key, top.key_event = as_text(value), event
            if value == "<<" and not getattr(event, "style", None):
                top.key = _MERGE
            elif top.key in container:
                self.findings.append(duplicate_key(top.key, _offsets(event)))
                top.key = _DROP
        else:
            top.key = _NO_KEY
            if value is None and top.last_start is not None and self._lacks_colon(top, event):
                # A value with several commas is still one mistake.
                if self.findings and (self.findings[-1].offsets or (None,))[0] == top.last_start:
                    self.findings.pop()
                self.findings.append(yaml_errors.split_at_comma((top.last_start, top.key_event.end_mark.index)))
            elif key is _MERGE:
                self._merge(top, value)
            elif key is not _DROP:
                container[key] = value
                top.last_start = event.start_mark.index if top.event.flow_style else None

    def _lacks_colon(self, top: _Open, event: Any) -> bool:
        return ":" not in self.text[top.key_event.end_mark.index : event.end_mark.index]

    def _merge(self, top: _Open, value: Any) -> None:
        mappings = value if isinstance(value, list) else [value]
        if all(isinstance(mapping, dict) for mapping in mappings):
            top.merged = [*(top.merged or ()), *mappings]
        else:
            message = "`<<` merges mappings, such as `<<: *defaults`."
            self.findings.append(Finding("syntax", message, offsets=_offsets(top.key_event)))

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
        anchor = self.defines.get(name) or self.anchors.get(name)
        self.uses.setdefault(name, known.digest if (known := self.anchors.get(name)) else None)
        if anchor is None:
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
        return VALUE_SIZE + (len(value) if isinstance(value, str) else 0), 0
    parts = [_measure(part) for part in ([*value, *value.values()] if isinstance(value, dict) else value)]
    return VALUE_SIZE + sum(size for size, _ in parts), 1 + max((depth for _, depth in parts), default=0)
