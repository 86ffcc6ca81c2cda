"""Makes other people's text safe to print, and fits it to a report."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, TypeVar

T = TypeVar("T")

# A model's text must not move the cursor, recolour the screen or reorder a line, and XML has no way to hold these.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# In a log, GitHub, Azure and TeamCity take these for the start of a command, anywhere in a line.
_INLINE_COMMAND = re.compile(r"(##(?:vso|teamcity)?)\[")
_LINE_COMMAND = re.compile(r"(?m)^([^\S\n]*)::")


def plain(text: str) -> str:
    text = _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return _INLINE_COMMAND.sub(r"\1\\x5b", text) if "##" in text else text


def without_commands(text: str, stand_in: str = "\\x3a:") -> str:
    """In a workflow's log, a line that starts with `::` is a command."""
    return _LINE_COMMAND.sub(lambda found: found[1] + stand_in, text) if "::" in text else text


def one_line(text: str) -> str:
    """Safe anywhere in a line, its start included."""
    return without_commands(plain(text).replace("\n", "\\n"))


def indented(text: str) -> str:
    # The bar keeps any line of a model's from being read as a CI system's command.
    return "\n".join(f"    | {line}".rstrip() for line in plain(text).split("\n"))


def json_text(value: Any, indent: int | None = None, end: str = "\n") -> str:
    """Not indented by default, which Python does ten times as slowly."""
    try:
        text = json.dumps(value, allow_nan=False, indent=indent)
    except ValueError:
        # JSON has no NaN, which a case's `metadata` or a tool's arguments can hold.
        text = json.dumps(json.loads(json.dumps(value), parse_constant=str), indent=indent)
    return (_INLINE_COMMAND.sub(r"\1\\u005b", text) if "##" in text else text) + end


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}… ({len(text):,} characters in all)"


def within(items: Sequence[T], limit: int) -> tuple[Sequence[T], int]:
    """The first items, and how many are left out. A limit of 0 is none."""
    shown = items[:limit] if limit else items
    return shown, len(items) - len(shown)


def listing(names: Sequence[str], most: int) -> str:
    shown, more = within(names, most)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or f'{noun}s'}"
