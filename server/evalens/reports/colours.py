"""A terminal's colours. Whoever prints to anything else takes them out."""

import re

_RED, _GREEN, _YELLOW, _BLUE = 31, 32, 33, 34
_BY_WORD = {
    **dict.fromkeys(("passed", "held", "fix"), _GREEN),
    **dict.fromkeys(("failed", "missed", "error", "regression"), _RED),
    **dict.fromkeys(("info", "added"), _BLUE),
}
_CODE = re.compile(r"\x1b\[[\d;]*m")


def coloured(word: str, text: str | None = None) -> str:
    """A word such as `failed`, or other text, in that word's colour."""
    return f"\x1b[{_BY_WORD.get(word, _YELLOW)}m{bold(text or word)}"


def bold(text: str) -> str:
    return f"\x1b[1m{text}\x1b[0m"


def without_colour(text: str) -> str:
    return _CODE.sub("", text)
