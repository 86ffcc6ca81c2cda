"""The `compare` assertion."""

from __future__ import annotations

import json
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable
from decimal import Decimal
from hashlib import sha256
from itertools import zip_longest
from typing import Any

from evalens.comparator import EXACT, as_number, is_close, tokens_of
from evalens.formats.interface import Unreadable, beside
from evalens.graders.data import number_setting
from evalens.graders.differences import json_difference, quoted_start
from evalens.graders.pairing import pair_up
from evalens.graders.scene import Scene, Unfit, Verdict, quoted
from evalens.graders.text import wanted_value
from evalens.model import assertions as specs
from evalens.project import disk
from evalens.syntax.json_language import read_json
from evalens.syntax.values import as_text
from evalens.targets.errors import CallError

_SHOWN = 120
# Lines of several numbers, in any order and within a tolerance, may have to be tried against each other.
MOST_TRIED = 300

# A token, or the tokens of a line that has several. Under a tolerance, the numbers among them are Decimals.
Item = str | Decimal | tuple[str | Decimal, ...]
# Items that are the same apart from their numbers, by their positions in the text.
Items = dict[int, Any]


def expected_text(spec: specs.Compare | specs.Checker, scene: Scene) -> str:
    if spec.file is None:
        return as_text(wanted_value(spec, scene))
    path = beside(scene.assertion.place.folder / "_", spec.file)
    try:
        scene.modules[str(path)] = sha256(disk.read_bytes(path)).hexdigest()
        text = disk.read_text(path)
    except Unreadable as error:
        raise CallError(str(error)) from None
    if spec.negated and not text.strip():
        raise CallError(f"`{spec.file}` is empty, so nearly any output would pass.")
    return text


async def compare(spec: specs.Compare, subject: Any, scene: Scene) -> Verdict:
    expected, secrets = expected_text(spec, scene), scene.kit.services.secrets
    if spec.by == "json":
        return _compare_json(spec, expected, subject)

    def show(text: str) -> str:
        return quoted_start(secrets.redact_piece(text), _SHOWN)

    difference = _Comparison(spec, expected, as_text(subject), show).difference()
    return Verdict(difference is None, f"have the expected {spec.by}", note=difference or "")


def _compare_json(spec: specs.Compare, expected: str, subject: Any) -> Verdict:
    try:
        wanted = read_json(expected)
        # `1e999` reads as infinity, and so would any other number that large.
        json.dumps(wanted, allow_nan=False)
    except ValueError as error:
        raise CallError(f"What is expected is not JSON: {error}.") from None
    try:
        # What a `path` has found is a value already.
        is_text = isinstance(subject, str) and (spec.extract or (spec.of == "output" and not spec.path))
        found = read_json(subject) if is_text else subject
    except ValueError as error:
        raise Unfit(f"Expected JSON, and this is not: {error}.") from None
    difference = None if _is_written_alike(wanted, found) else json_difference(wanted, found, _is_written_alike, quoted)
    return Verdict(difference is None, f"be exactly {quoted(wanted)}", note=difference or "")


def _is_written_alike(wanted: Any, found: Any) -> bool:
    """`1` is not `1.0`, and `0.0` is not `-0.0`."""
    return json.dumps(wanted, sort_keys=True) == json.dumps(found, sort_keys=True)


class _Comparison:
    def __init__(self, spec: specs.Compare, expected: str, actual: str, show: Callable[[str], str]) -> None:
        self.spec = spec
        self.show = show
        self.unit = spec.by.removesuffix("s")
        self.absolute = number_setting("tolerance", spec.tolerance)
        self.relative = number_setting("relative_tolerance", spec.relative_tolerance)
        if (self.absolute or 0) < 0 or not 0 <= (self.relative or 0) <= 1:
            raise CallError("`tolerance` must be 0 or more, and `relative_tolerance` from 0 to 1.")
        self.expected, self.actual = self._split(expected), self._split(actual)

    def _split(self, text: str) -> list[str]:
        if self.unit == "token":
            return tokens_of(text)
        return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []

    def _item(self, text: str) -> Item:
        text = text.casefold() if self.spec.ignore_case else text
        if self.absolute is None and self.relative is None:
            return text
        if (number := as_number(text)) is not None:
            return number
        tokens = [token if (number := as_number(token)) is None else number for token in tokens_of(text)]
        return tokens[0] if len(tokens) == 1 else tuple(tokens)

    def _matches(self, wanted: Item, found: Item) -> bool:
        if isinstance(wanted, Decimal) and isinstance(found, Decimal):
            return is_close(found, wanted, self._tolerance(wanted))
        if isinstance(wanted, tuple) and isinstance(found, tuple):
            return len(wanted) == len(found) and all(map(self._matches, wanted, found))
        return wanted == found

    def _tolerance(self, wanted: Decimal) -> Decimal:
        absolute = self.absolute or Decimal()
        return max(absolute, EXACT.multiply(self.relative, wanted.copy_abs())) if self.relative else absolute

    def difference(self) -> str | None:
        return self._in_any_order() if self.spec.any_order else self._in_order()

    def _in_order(self) -> str | None:
        for index, (wanted, found) in enumerate(zip_longest(self.expected, self.actual)):
            # Reading the numbers takes far longer than seeing that the texts are the same.
            if wanted == found:
                continue
            where = f"{self.unit.title()} {index + 1:,}"
            if wanted is None:
                return f"{where}, {self.show(found)}, is extra."
            if found is None:
                return f"{where} is missing: expected {self.show(wanted)}."
            if not self._matches(self._item(wanted), self._item(found)):
                return f"{where} differs: expected {self.show(wanted)}, got {self.show(found)}."
        return None

    def _in_any_order(self) -> str | None:
        if Counter(self.expected) == Counter(self.actual):
            return None
        # Only items that are the same apart from their numbers can match.
        groups: defaultdict[object, tuple[Items, Items]] = defaultdict(lambda: ({}, {}))
        for side, texts in enumerate((self.expected, self.actual)):
            for index, item in enumerate(map(self._item, texts)):
                groups[_shape(item)][side][index] = item
        missing, extra = set(range(len(self.expected))), set(range(len(self.actual)))
        for shape, (wanted, found) in groups.items():
            pairs = self._pair_sorted(wanted, found)
            if isinstance(shape, tuple) and shape.count(None) > 1 and len(pairs) < len(wanted) == len(found):
                pairs = self._pair_by_trying(wanted, found, shape.index(None))
            missing.difference_update(pairs.values())
            extra.difference_update(pairs)
        notes = []
        if (at := min(missing, default=None)) is not None:
            notes.append(f"Expected {self.unit} {at + 1:,}, {self.show(self.expected[at])}, is missing.")
        if (at := min(extra, default=None)) is not None:
            notes.append(f"{self.unit.title()} {at + 1:,}, {self.show(self.actual[at])}, is extra.")
        return " ".join(notes) or None

    def _pair_sorted(self, wanted: Items, found: Items) -> dict[int, int]:
        """From each found item to its expected one. With at most one number in each, no pairing has more."""
        lefts, rights = sorted(wanted, key=wanted.__getitem__), sorted(found, key=found.__getitem__)
        pairs = {}
        while lefts and rights:
            left, right = wanted[lefts[-1]], found[rights[-1]]
            if self._matches(left, right):
                pairs[rights.pop()] = lefts.pop()
            elif left > right:
                lefts.pop()
            else:
                rights.pop()
        return pairs

    def _pair_by_trying(self, wanted: Items, found: Items, column: int) -> dict[int, int]:
        """A line is tried against those whose number in this column is near its own."""
        if len(wanted) > MOST_TRIED:
            raise CallError(
                f"The lines do not match once sorted, and more than {MOST_TRIED} lines of several numbers"
                " cannot be tried in every order within a tolerance. Sort them, or use a `checker`."
            )
        order = sorted(found, key=lambda at: found[at][column])
        numbers = [found[at][column] for at in order]

        def options(line: tuple[Any, ...]) -> list[int]:
            reach = self._tolerance(number := line[column])
            start = bisect_left(numbers, EXACT.subtract(number, reach))
            near = order[start : bisect_right(numbers, EXACT.add(number, reach))]
            return sorted(at for at in near if self._matches(line, found[at]))

        return pair_up({at: options(line) for at, line in wanted.items()})


def _shape(item: Item) -> object:
    """The item with None for each number."""
    if isinstance(item, tuple):
        return tuple([one if isinstance(one, str) else None for one in item])
    return item if isinstance(item, str) else None
