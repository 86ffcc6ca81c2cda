"""A file's validation errors and run results, as the one list that an editor shows."""

from __future__ import annotations

import heapq
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from itertools import chain, islice

from evalens.ide.notes import Note, Spot
from evalens.model.suite import Place, Problem
from evalens.syntax.block import Block
from evalens.syntax.spans import Severity, Span

# Sending more than this stalls an editor, so a large file gets those nearest to what is on screen.
MOST_SHOWN = 200
_MOST_NOTES = 5
_RANKS = ("error", "warning", "info")


@dataclass(frozen=True, slots=True)
class Squiggle:
    span: Span
    severity: Severity
    code: str
    message: str
    is_result: bool = False
    related: tuple[tuple[Place, str], ...] = ()


def squiggles(
    problems: list[Problem], notes: Mapping[Spot, Mapping[Hashable, list[Note]]], focus: int
) -> list[Squiggle]:
    def distance(block: Block) -> int:
        return abs(block.line - focus) if block.is_item else 0

    # However many warnings there are, they must not hide an error.
    near = heapq.nsmallest(MOST_SHOWN, problems, key=lambda one: (one.finding.severity != "error", distance(one.block)))
    found = [Squiggle(one.span, one.finding.severity, one.finding.code, one.finding.message) for one in near]
    for spot in heapq.nsmallest(MOST_SHOWN, notes, key=lambda spot: distance(spot.block)):
        if span := spot.span:
            found.append(_from_notes(span, notes[spot]))
    found.sort(key=lambda one: one.span)
    if hidden := max(0, len(problems) - MOST_SHOWN) + max(0, len(notes) - MOST_SHOWN):
        message = (
            f"{hidden:,} more problems are not shown here. Scroll to them, or use `evalens check` and `evalens run`."
        )
        found.append(Squiggle(Span((0, 0), (0, 1)), "info", "more", message))
    return found


def _from_notes(span: Span, by_result: Mapping[Hashable, list[Note]]) -> Squiggle:
    """A shared assertion can fail in thousands of cases. It gets one squiggle, which quotes the first few."""
    shown = list(dict.fromkeys(islice(chain.from_iterable(by_result.values()), _MOST_NOTES)))
    paragraphs = [f"[{note.who}] {note.message}" if note.who else note.message for note in shown]
    if len(by_result) > _MOST_NOTES:
        paragraphs.append(f"{len(by_result):,} results in all failed here.")
    related = tuple(dict.fromkeys((note.related, note.who or "The assertion") for note in shown if note.related))
    severity = min((note.severity for note in shown), key=_RANKS.index)
    return Squiggle(span, severity, "result", "\n\n".join(paragraphs), True, related)
