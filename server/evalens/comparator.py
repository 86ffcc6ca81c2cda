"""Helpers for a `checker` function, like those of `comparator.h`. It runs on Python 3.8 and later.

    from evalens.comparator import are_sequences_equal, with_precision

    def compare(given, expected, actual):
        return are_sequences_equal(expected, actual, with_precision("1e-6"), Decimal)

The import works in the project's interpreter, whether or not evalens is installed there.
"""

from __future__ import annotations

import io
import math
import operator
import re
from collections.abc import Callable
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    Comparison = Callable[[Any, Any], bool]

# Decimals round at 28 digits by default.
EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
# A longer exponent would make a difference of any length.
_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?0*[0-9]{1,4})?")
# As in C. Python would also take a no-break space and some control characters for whitespace.
_TOKEN = re.compile(r"\S+", re.ASCII)


def tokens_of(text: str) -> list[str]:
    return _TOKEN.findall(text)


def as_number(token: str) -> Decimal | None:
    """Takes `-1.5`, `.5` and `1e3`, and neither `nan` nor `inf`."""
    return Decimal(token) if _NUMBER.fullmatch(token) else None


def is_close(actual: Decimal, expected: Decimal, tolerance: Decimal | None) -> bool:
    return actual == expected or EXACT.subtract(actual, expected).copy_abs() < (tolerance or 0)


def read_token(stream: TextIO, kind: Callable[[str], Any] = str) -> Any:
    """The next word as a `str`, `int`, `float` or `Decimal`. None at the end, or unless all of the word is one."""
    return _parse(_read_word(stream), kind)


def _read_word(stream: TextIO) -> str:
    letters: list[str] = []
    while True:
        before, letter = stream.tell(), stream.read(1)
        if _TOKEN.match(letter):
            letters.append(letter)
        elif letters or not letter:
            stream.seek(before)
            return "".join(letters)


def _parse(word: str, kind: Callable[[str], Any]) -> Any:
    if not word or (kind in (int, float, Decimal) and as_number(word) is None):
        return None
    try:
        value = kind(word)
    except ValueError:
        return None
    # As floats, `1e999` and `2e999` would be the same.
    return None if kind is float and math.isinf(value) else value


def read_line(stream: TextIO) -> str | None:
    """The next line, without its line break. None at the end."""
    line = stream.readline()
    return line.rstrip("\n") if line else None


def are_equal(expected: Any, actual: Any, compare: Comparison = operator.eq) -> bool:
    """False if either is missing."""
    return expected is not None and actual is not None and bool(compare(expected, actual))


def are_sequences_equal(
    expected: TextIO, actual: TextIO, compare: Comparison = operator.eq, kind: Callable[[str], Any] = str
) -> bool:
    """All the tokens that are left. An expected one that is not of this kind raises ValueError."""
    wanted, found = ([_parse(word, kind) for word in tokens_of(stream.read())] for stream in (expected, actual))
    if None in wanted:
        raise ValueError(f"token {wanted.index(None) + 1} of the expected text is not of the kind that is compared")
    return _pair_up(wanted, found, compare)


def are_lines_equal(expected: TextIO, actual: TextIO, compare: Comparison = operator.eq) -> bool:
    """All the lines that are left."""
    return _pair_up([line.rstrip("\n") for line in expected], [line.rstrip("\n") for line in actual], compare)


def _pair_up(wanted: list[Any], found: list[Any], compare: Comparison) -> bool:
    return len(wanted) == len(found) and all(are_equal(one, found[at], compare) for at, one in enumerate(wanted))


def exactly() -> Comparison:
    return operator.eq


def with_precision(tolerance: float | str | Decimal) -> Comparison:
    """Two numbers, or their texts, are equal or differ by less than this, in exact decimals."""
    limit = Decimal(str(tolerance))

    def compare(expected: Any, actual: Any) -> bool:
        wanted, found = as_number(str(expected)), as_number(str(actual))
        return wanted is not None and found is not None and is_close(found, wanted, limit)

    return compare


def adapt(function: Callable[..., Any]) -> Callable[[list[str]], Any]:
    """How evalens calls a checker function."""
    return lambda texts: function(*(io.StringIO(text) for text in texts))
