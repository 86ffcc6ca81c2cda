"""libyaml's events, for any text that an editor can hold."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from evalens.syntax.index import Token
from evalens.syntax.values import MAX_DEPTH

# libyaml breaks lines at U+0085, U+2028 and U+2029, and refuses control characters. To an editor they are text.
_AWKWARD = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
# libyaml refuses a surrogate pair, which is how JSON writers escape an emoji. This stands in for its backslashes.
_HIDDEN_BACKSLASH = "\U0010fffd"
_PAIR = r"\\u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})"
_ESCAPED_PAIR = re.compile(rf"\\\\|{_PAIR}")
_HIDDEN_PAIR = re.compile(_PAIR.replace(r"\\", _HIDDEN_BACKSLASH))


def events(text: str) -> Iterator[Any]:
    """What libyaml would misread is swapped for private-use characters, one for one, and back again in each scalar."""
    originals: dict[int, int] = {}
    if _AWKWARD.search(text):
        used = set(text)
        spare = (point for point in range(0x10F000, 0xF0000, -1) if chr(point) not in used)
        originals = dict(zip(spare, map(ord, set(_AWKWARD.findall(text))), strict=False))
        text = text.translate({original: stand_in for stand_in, original in originals.items()})
    if "\\ud" in text or "\\uD" in text:
        text = _ESCAPED_PAIR.sub(_hide_pair, text)
        originals[ord(_HIDDEN_BACKSLASH)] = ord("\\")
    found = iter(yaml.CBaseLoader(text).get_event, None)
    return _restored(found, originals) if originals else found


def _hide_pair(found: re.Match[str]) -> str:
    return found[0].replace("\\", _HIDDEN_BACKSLASH) if found[1] else found[0]


def _decode_pair(found: re.Match[str]) -> str:
    return bytes.fromhex(found[1] + found[2]).decode("utf-16-be")


def _restored(found: Iterator[Any], originals: dict[int, int]) -> Iterator[Any]:
    for event in found:
        if type(event) is yaml.ScalarEvent:
            value = _HIDDEN_PAIR.sub(_decode_pair, event.value) if event.style == '"' else event.value
            event.value = value.translate(originals)
        yield event


def tokens(text: str, padding: int = 0) -> Iterator[Token]:
    """As far as the text can be read, when it starts after this many spaces."""
    depth = 0
    with suppress(yaml.YAMLError):
        for event in events(" " * padding + text):
            kind, start, end = type(event), event.start_mark.index - padding, event.end_mark.index - padding
            if kind is yaml.ScalarEvent or kind is yaml.AliasEvent:
                # A block scalar's event takes in the empty lines after it.
                while end > start and text[end - 1] in " \n":
                    end -= 1
                yield "scalar", getattr(event, "value", ""), start, end
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                if depth > MAX_DEPTH:
                    return
                depth += 1
                yield "map" if kind is yaml.MappingStartEvent else "list", "", start, end
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                depth -= 1
                yield "end", "", start, end
            elif kind is yaml.DocumentEndEvent:
                return
