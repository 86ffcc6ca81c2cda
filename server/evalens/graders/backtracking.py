"""A bound on the work of matching a pattern. It may be far too high, and is never too low."""

from __future__ import annotations

import math
import re
from functools import lru_cache

# One item of a pattern: an escape, a character class, a repeat with any `?` that makes it lazy, or one character.
_ITEM = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\(\?|(?:[*+?]|\{\d+(?:,\d*)?\})\??|.", re.DOTALL)
_BACK_REFERENCE = re.compile(r"\\[1-9k]")
# A group has choices of its own. The others take no character, so the text does not limit their count.
_UNSAFE_TO_REPEAT = (")", r"\b", r"\B", "^", "$")
# With this many choices, no text is short enough.
_MOST_CHOICES = 30


def most_steps(pattern: str, flags: str, length: int) -> float:
    """From each start, each repeat can stop at each character, and each `?` and `|` can go two ways."""
    # Under `v`, classes nest and can hold strings.
    if "v" in flags or (choices := _choices(pattern)) is None:
        return math.inf
    repeats, forks = choices
    return float(len(pattern) * (length + 1) ** (repeats + 1) * 2**forks)


@lru_cache(maxsize=1024)
def _choices(pattern: str) -> tuple[int, int] | None:
    """None for a repeated group or anchor, or a back-reference, whose work has no such bound."""
    repeats = forks = 0
    previous = ""
    for item in _ITEM.findall(pattern):
        is_repeat = item[0] in "*+" or (item[0] == "{" and len(item) > 1)
        if (is_repeat and previous in _UNSAFE_TO_REPEAT) or _BACK_REFERENCE.fullmatch(item):
            return None
        repeats += is_repeat
        forks += item[0] in "?|"
        previous = item
    return (repeats, forks) if repeats + forks < _MOST_CHOICES else None
