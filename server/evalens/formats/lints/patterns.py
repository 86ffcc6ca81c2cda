"""Finds patterns that check nothing, by reading them. None is ever matched."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from evalens.formats.lints import warning
from evalens.syntax.spans import Finding, KeyPath

# Whatever the text, a match can count only on its start (0) and its end (1). So each part of a pattern is reduced to
# the moves between those two that it can always make.
Moves = frozenset[tuple[int, int]]
_NEVER: Moves = frozenset()
_STAY: Moves = frozenset({(0, 0), (1, 1)})
_CROSS: Moves = frozenset({(0, 1)})
_ANCHORS: dict[str, Moves] = {"^": frozenset({(0, 0)}), "$": frozenset({(1, 1)})}
_ANY_CHARACTER = {"[^]", *(f"[\\{one}\\{one.swapcase()}]" for one in "sSdDwW")}

_PART = re.compile(
    r"(\(\?(?:<?[=!]|<[^>]*>|[-a-z]*:)|\[(?:\\.|[^\]\\])*+\]|\\[pPu]\{[^}]*\}|\\u\w{4}|\\x\w\w|\\k<[^>]*>|\\.|.)"
    r"(?:([*+?]|\{\d+,?\d*\})\??)?",
    re.DOTALL,
)
_SLASHED = re.compile(r"/((?:\\.|[^/\\])++)/([gimsuy]*)")


def lint_slashes(pattern: str, path: KeyPath) -> Iterator[Finding]:
    if found := _SLASHED.fullmatch(pattern):
        flags = ", and set its flags apart from it" if found[2] else ""
        message = f"The slashes are part of this pattern, so the text must have them too. Take them off{flags}."
        yield warning("slashed-pattern", message, path)


@lru_cache(maxsize=1024)
def matches_everything(pattern: str, flags: str = "") -> bool:
    """For a valid pattern. It errs towards False."""
    outer: list[tuple[Moves, Moves, str]] = []
    # Of the group that is being read: its earlier alternatives, and this one so far.
    earlier, current = _NEVER, _STAY
    for part, count in _PART.findall(pattern):
        if part == "|":
            earlier, current = earlier | current, _STAY
        elif part.startswith("("):
            outer.append((earlier, current, part))
            earlier, current = _NEVER, _STAY
        elif part == ")" and outer:
            inner = earlier | current
            earlier, current, opening = outer.pop()
            is_plain = not re.search("[=!-]", opening)
            current = _then(current, _repeated(inner if is_plain else _NEVER, count))
        else:
            # With `m`, the start and the end are those of the first line.
            takes_any = part in _ANY_CHARACTER or (part == "." and ("s" in flags or "m" in flags))
            crosses = takes_any and count in ("*", "{0,}")
            current = _then(current, _STAY | _CROSS if crosses else _repeated(_ANCHORS.get(part, _NEVER), count))
    return bool(earlier | current)


def _repeated(moves: Moves, count: str) -> Moves:
    if count in ("*", "?") or count.startswith(("{0,", "{0}")):
        return moves | _STAY
    return _then(moves, moves) if count.startswith("{") else moves


def _then(first: Moves, second: Moves) -> Moves:
    return frozenset((start, end) for start, middle in first for again, end in second if middle == again)
