"""A file's validation errors and run results, as the one list that an editor shows."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from evalens.ide.notes import Note, Pins, Spot
from evalens.model.suite import Place, Problem
from evalens.syntax.spans import Severity, Span

# Sending more than this stalls an editor, so a large file gets those nearest to what is on screen.
MOST_SHOWN = 200
_MOST_NOTES = 5
_RANKS = ("error", "warning", "info")
Item = TypeVar("Item", Problem, Spot)


class Squiggle(Struct, frozen=True, eq=False):
    span: Span
    severity: Severity
    code: str
    message: str
    is_result: bool = False
    related: tuple[tuple[Place, str], ...] = ()


def squiggles(problems: list[Problem], passed_over: int, pins: Pins, file: Path, focus: int) -> list[Squiggle]:
    """`passed_over` counts the problems, far from the line in focus, that were not even listed."""
    # However many warnings there are, they must not hide an error.
    errors = [one for one in problems if one.finding.severity == "error"]
    near = _nearest(errors, focus, MOST_SHOWN)
    others = [one for one in problems if one.finding.severity != "error"]
    near += _nearest(others, focus, MOST_SHOWN - len(near))
    found = [Squiggle(one.span, one.finding.severity, one.finding.code, one.finding.message) for one in near]
    notes = pins.by_file.get(file, {})
    found += filter(None, (_squiggle_at(spot, notes, pins.drawn) for spot in _nearest(list(notes), focus, MOST_SHOWN)))
    found.sort(key=attrgetter("span"))
    if hidden := passed_over + len(problems) - len(near) + max(0, len(notes) - MOST_SHOWN):
        advice = "Scroll to them, or use `evalens check` and `evalens run`."
        message = f"Up to {hidden:,} more problems are not shown here. {advice}"
        found.append(Squiggle(Span((0, 0), (0, 1)), "info", "more", message))
    return found


def _nearest(items: list[Item], focus: int, most: int) -> list[Item]:
    if len(items) <= most:
        return items
    distances = [abs(block.line - focus) if block.is_item else 0 for block in map(attrgetter("block"), items)]
    return [items[index] for index in sorted(range(len(items)), key=distances.__getitem__)[:most]]


def _squiggle_at(
    spot: Spot, notes: Mapping[Spot, Mapping[Hashable, list[Note]]], drawn: dict[Spot, Any]
) -> Squiggle | None:
    """Most are where they were at the last keystroke, and are not worked out again."""
    block = spot.block
    where = None if block.is_retired else (block.line, block.column, block.resume)
    if where is None or (known := drawn.get(spot)) is None or known[0] != where:
        span = spot.span
        known = drawn[spot] = where, span and _from_notes(span, notes[spot])
    return known[1]


def _from_notes(span: Span, by_result: Mapping[Hashable, list[Note]]) -> Squiggle:
    """A shared assertion can fail in thousands of cases. It gets one squiggle, which quotes the first few."""
    shown = list(dict.fromkeys(islice(chain.from_iterable(by_result.values()), _MOST_NOTES)))
    paragraphs = [f"[{note.who}] {note.message}" if note.who else note.message for note in shown]
    if len(by_result) > _MOST_NOTES:
        paragraphs.append(f"{len(by_result):,} results in all failed here.")
    related = tuple(dict.fromkeys((note.related, note.who or "The assertion") for note in shown if note.related))
    severity = min((note.severity for note in shown), key=_RANKS.index)
    return Squiggle(span, severity, "result", "\n\n".join(paragraphs), True, related)
