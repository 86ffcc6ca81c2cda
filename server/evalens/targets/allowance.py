"""What one rendering of a template may make and do. The limits are far above any prompt that a model would take."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

# Characters in its result, or in any one value on the way.
MAX_RENDERED = 20_000_000
# Characters in all of those values together, which caps its memory.
MAX_MADE = 5 * MAX_RENDERED
# Turns of loops, calls and filters, and seconds of processor time. The run can do nothing else meanwhile.
MAX_STEPS = 200_000
MAX_SECONDS = 5
# Multiplying takes quadratic time.
MAX_BITS = 10_000
# What an item of a list counts as, beside its own characters.
_ITEM = 20


class Allowance:
    """Each method raises OverflowError."""

    def __init__(self) -> None:
        self._steps = self._made = 0
        self._deadline = time.thread_time() + MAX_SECONDS

    def step(self) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise OverflowError(f"it takes more than {MAX_STEPS:,} steps")
        if time.thread_time() > self._deadline:
            raise OverflowError(f"it takes more than {MAX_SECONDS} s")

    def count(self, value: Any) -> None:
        if isinstance(value, int):
            require_bits(value.bit_length())
        require_room(size := size_of(value))
        self._made += size
        if self._made > MAX_MADE:
            raise OverflowError(f"it makes more than {MAX_MADE:,} characters on the way")


# That of the rendering in progress. Compiling needs one too, since Jinja then works out what is constant.
allowance: ContextVar[Allowance] = ContextVar("allowance")


def require_room(size: int) -> None:
    if size > MAX_RENDERED:
        raise OverflowError(f"it gives more than {MAX_RENDERED:,} characters")


def join_within_limit(parts: Iterable[str]) -> str:
    kept, size = [], 0
    for part in parts:
        require_room(size := size + len(part))
        kept.append(part)
    return "".join(kept)


def require_bits(bits: int) -> None:
    if bits > MAX_BITS:
        raise OverflowError(f"a number in it has more than {MAX_BITS:,} bits")


def size_of(value: Any) -> int:
    """About how long it is as text. The count stops once it is past the limit."""
    size, waiting = 0, [value]
    while waiting and size <= MAX_RENDERED:
        if isinstance(one := waiting.pop(), str | bytes):
            size += len(one)
        elif isinstance(one, list | tuple | dict):
            size += len(one) * _ITEM
            waiting += [*one, *one.values()] if isinstance(one, dict) else one
    return size


def growth(name: str, subject: Any, arguments: Sequence[Any]) -> int:
    """About how much the filter or method of this name would add. It is 0 for those that cannot add much."""
    numbers = [abs(one) for one in arguments if isinstance(one, int)]
    widest = max((*numbers, *map(size_of, arguments)), default=0)
    match name:
        case "center" | "ljust" | "rjust" | "zfill" | "to_bytes":
            return widest
        case "batch" | "slice" | "round":
            return max(numbers, default=0) * _ITEM
        case "indent" | "expandtabs":
            return (str(subject).count("\n") + str(subject).count("\t") + 1) * widest
        case "tojson":
            return size_of(subject) // _ITEM * widest + widest
        case "translate" | "wordwrap":
            return size_of(subject) * _longest_text(arguments)
        case "replace" if len(arguments) > 1:
            return str(subject).count(str(arguments[0])) * size_of(arguments[1])
        case "join":
            return len(subject) * _longest_text(arguments)
        case "format" | "format_map":
            return _formatted_size(str(subject), arguments)
    return 0


def _longest_text(values: Iterable[Any]) -> int:
    return max((len(one) for one in _leaves(values) if isinstance(one, str | bytes)), default=0)


def _leaves(values: Iterable[Any]) -> list[Any]:
    """With the values of a mapping in its place."""
    return [leaf for one in values for leaf in (one.values() if isinstance(one, Mapping) else [one])]


def _formatted_size(pattern: str, arguments: Sequence[Any]) -> int:
    """Any field may take the largest value. Its width is written in it, or else is another of the values."""
    values = _leaves(arguments)
    largest = max(map(size_of, values), default=0)
    given_width = max((abs(one) for one in values if isinstance(one, int)), default=0)
    size = 0
    for field in re.findall(r"%(?:\([^()]*\))?[-+ #\d.*]*|\{[^{}]*\{?", pattern):
        size += largest + sum(map(int, re.findall(r"\d+", field)))
        if "*" in field or "{" in field[1:].removeprefix("{"):
            size += given_width
    return size
