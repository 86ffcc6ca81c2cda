"""What JavaScript makes of values, text and patterns. Other tools' files were written against it."""

from __future__ import annotations

import json
import math
import re
from decimal import Decimal
from functools import lru_cache
from typing import Any

import regress

from evalens.model.languages import MAX_PATTERN_LENGTH

SPACE = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_ESCAPE = re.compile(r"\\(?:u([dD][89a-fA-F][0-9a-fA-F]{2})|.)", re.DOTALL)
# The engine takes no surrogates, so the private-use characters that follow them stand in.
_STAND_IN = 0x800
_PATTERN_HINTS = (
    (r"\(\?[ims]+\)", " JavaScript has no `(?i)`: write `(?i:...)` around the pattern, or `[Aa]`."),
    (r"\(\?P<", " Write a named group as `(?<name>...)`."),
)


def trim(text: str) -> str:
    return text.strip(SPACE)


def length(text: str) -> int:
    return len(text) if text.isascii() else len(in_units(text))


def to_string(value: Any) -> str:
    """`String(value)`, where None is null."""
    if isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    if isinstance(value, list):
        return ",".join("" if item is None else to_string(item) for item in value)
    if isinstance(value, dict):
        return "[object Object]"
    return _number(value) if isinstance(value, float) else json.dumps(value)


def to_json(value: Any, indent: int = 0) -> str:
    """`JSON.stringify(value, null, indent)`."""
    separators = (",", ": " if indent else ":")
    return json.dumps(_whole_numbers(value), ensure_ascii=False, indent=indent or None, separators=separators)


def to_text(value: Any) -> str:
    """Text as it is, and anything else as compact JSON."""
    return to_string(value) if isinstance(value, str | int) else to_json(value)


def _whole_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _whole_numbers(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_whole_numbers, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e21 else value


def _number(value: float) -> str:
    if not math.isfinite(value):
        return json.dumps(value)
    digits = Decimal(float.__repr__(value + 0.0)).normalize()
    return f"{digits:f}" if not value or 1e-6 <= abs(value) < 1e21 else f"{digits:e}"


def in_units(text: str) -> str:
    """With one character for each UTF-16 unit, so that counting and matching go as they do in JavaScript."""

    def halves(found: re.Match[str]) -> str:
        high, low = divmod(ord(found[0]) - 0x10000, 0x400)
        return chr(0xD800 + _STAND_IN + high) + chr(0xDC00 + _STAND_IN + low)

    return _ASTRAL.sub(halves, text)


def pattern_in_units(pattern: str) -> str:
    """For matching against `in_units`, outside Unicode mode."""
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16) + _STAND_IN) if found[1] else found[0], in_units(pattern))


@lru_cache(maxsize=4096)
def pattern_error(pattern: str, flags: str = "") -> str | None:
    """Of `new RegExp(pattern, flags)`."""
    if len(pattern) > MAX_PATTERN_LENGTH:
        return f"A pattern can be at most {MAX_PATTERN_LENGTH:,} characters long."
    try:
        regress.Regex(pattern if "u" in flags else pattern_in_units(pattern), flags)
    except (regress.RegressError, UnicodeError) as error:
        hint = next((hint for mistake, hint in _PATTERN_HINTS if re.search(mistake, pattern)), "")
        return f"This is not a valid JavaScript pattern: {str(error).lower()}.{hint}"
    return None
