"""Gives as many wanted things as possible a match of their own."""

from __future__ import annotations

from collections.abc import Mapping


def pair_up(options: Mapping[int, list[int]]) -> dict[int, int]:
    """`options` has what each wanted thing would match. The result leads from each match to the one that got it.

    Taking the first that fits could take the only one that fits another, so one may have to move on to its next.
    """
    pairs: dict[int, int] = {}

    def place(wanted: int, seen: set[int]) -> bool:
        # Those that are still free come first.
        for found in sorted(options[wanted], key=pairs.__contains__):
            if found not in seen:
                seen.add(found)
                if found not in pairs or place(pairs[found], seen):
                    pairs[found] = wanted
                    return True
        return False

    for wanted in options:
        place(wanted, set())
    return pairs
