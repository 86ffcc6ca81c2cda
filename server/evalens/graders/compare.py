"""The `compare` assertion."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable
from decimal import Decimal
from hashlib import sha256
from itertools import zip_longest
from typing import Any

from evalens.comparator import EXACT, as_number, is_close, tokens_of
from evalens.formats.interface import Unreadable, beside
from evalens.graders.data import number_setting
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

# The tokens of a line, or just one token. Under a tolerance, the numbers among them are Decimals.
Item = tuple[str | Decimal, ...]


def expected_text(spec: specs.Compare | specs.Checker, scene: Scene) -> str:
    if spec.file is None:
        return as_text(wanted_value(spec, scene))
    path = beside(scene.assertion.place.folder / "_", spec.file)
    try:
        scene.modules[str(path)] = sha256(disk.read_bytes(path)).hexdigest()
        return disk.read_text(path)
    except Unreadable as error:
        raise CallError(str(error)) from None


async def compare(spec: specs.Compare, subject: Any, scene: Scene) -> Verdict:
    expected, secrets = expected_text(spec, scene), scene.kit.services.secrets
    if spec.by == "json":
        return _compare_json(spec, expected, subject)

    def show(text: str) -> str:
        text = secrets.redact_piece(text)
        return quoted(text[:_SHOWN]) + "…" * (len(text) > _SHOWN)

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
    difference = _json_difference(wanted, found, "$")
    return Verdict(difference is None, f"be exactly {quoted(wanted)}", note=difference or "")


def _json_difference(wanted: Any, found: Any, path: str) -> str | None:
    if isinstance(wanted, dict) and isinstance(found, dict):
        for name in (*wanted, *found):
            if name not in wanted or name not in found:
                return f"`{path}.{name}` is {'missing' if name in wanted else 'extra'}."
        parts = [(wanted[name], found[name], f"{path}.{name}") for name in wanted]
    elif isinstance(wanted, list) and isinstance(found, list):
        if len(wanted) != len(found):
            return f"`{path}` has {len(found):,} items, not {len(wanted):,}."
        parts = [(one, found[index], f"{path}[{index}]") for index, one in enumerate(wanted)]
    else:
        return (
            None if json.dumps(wanted) == json.dumps(found) else f"`{path}` is {quoted(found)}, not {quoted(wanted)}."
        )
    return next(filter(None, (_json_difference(*part) for part in parts)), None)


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
        self.wanted, self.found = list(map(self._item, self.expected)), list(map(self._item, self.actual))

    def _split(self, text: str) -> list[str]:
        if self.unit == "token":
            return tokens_of(text)
        return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []

    def _item(self, text: str) -> Item:
        text = text.casefold() if self.spec.ignore_case else text
        if self.absolute is None and self.relative is None:
            return (text,)
        return tuple(token if (number := as_number(token)) is None else number for token in tokens_of(text))

    def _matches(self, wanted: Item, found: Item) -> bool:
        return wanted == found or (len(wanted) == len(found) and all(map(self._token_matches, wanted, found)))

    def _token_matches(self, wanted: str | Decimal, found: str | Decimal) -> bool:
        if isinstance(wanted, str) or isinstance(found, str):
            return wanted == found
        return is_close(
            found, wanted, max(self.absolute or Decimal(), EXACT.multiply(self.relative or 0, wanted.copy_abs()))
        )

    def difference(self) -> str | None:
        if self.spec.any_order:
            return self._in_any_order()
        for index, (wanted, found) in enumerate(zip_longest(self.wanted, self.found)):
            if wanted is None or found is None or not self._matches(wanted, found):
                where = f"{self.unit.title()} {index + 1:,}"
                if wanted is None:
                    return f"{where}, {self.show(self.actual[index])}, is extra."
                if found is None:
                    return f"{where} is missing: expected {self.show(self.expected[index])}."
                return (
                    f"{where} differs: expected {self.show(self.expected[index])}, got {self.show(self.actual[index])}."
                )
        return None

    def _in_any_order(self) -> str | None:
        # Only items that are the same apart from their numbers can match.
        groups: defaultdict[Any, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, items in enumerate((self.wanted, self.found)):
            for index, item in enumerate(items):
                groups[tuple(one if isinstance(one, str) else None for one in item)][side].append(index)
        missing, extra = set(range(len(self.wanted))), set(range(len(self.found)))
        for shape, (wanted, found) in groups.items():
            pairs = self._pair_sorted(wanted, found)
            if shape.count(None) > 1 and len(pairs) < len(wanted) == len(found):
                pairs = self._pair_by_trying(wanted, found)
            missing.difference_update(pairs.values())
            extra.difference_update(pairs)
        notes = [
            f"Expected {self.unit} {at + 1:,}, {self.show(self.expected[at])}, is missing."
            for at in sorted(missing)[:1]
        ]
        notes += [
            f"{self.unit.title()} {at + 1:,}, {self.show(self.actual[at])}, is extra." for at in sorted(extra)[:1]
        ]
        return " ".join(notes) or None

    def _pair_sorted(self, wanted: list[int], found: list[int]) -> dict[int, int]:
        """From each found item to its expected one. With at most one number in each, no pairing has more."""
        wanted, found = sorted(wanted, key=self.wanted.__getitem__), sorted(found, key=self.found.__getitem__)
        pairs = {}
        while wanted and found:
            if self._matches(left := self.wanted[wanted[-1]], right := self.found[found[-1]]):
                pairs[found.pop()] = wanted.pop()
            else:
                (wanted if left > right else found).pop()
        return pairs

    def _pair_by_trying(self, wanted: list[int], found: list[int]) -> dict[int, int]:
        """A line may have to give up its match and take another."""
        if len(wanted) > MOST_TRIED:
            raise CallError(
                f"The lines do not match once sorted, and more than {MOST_TRIED} lines of several numbers"
                " cannot be tried in every order within a tolerance. Sort them, or use a `checker`."
            )
        options = {one: [to for to in found if self._matches(self.wanted[one], self.found[to])] for one in wanted}
        pairs: dict[int, int] = {}

        def place(one: int, seen: set[int]) -> bool:
            for to in sorted(options[one], key=pairs.__contains__):
                if to not in seen:
                    seen.add(to)
                    if to not in pairs or place(pairs[to], seen):
                        pairs[to] = one
                        return True
            return False

        for one in wanted:
            place(one, set())
        return pairs
