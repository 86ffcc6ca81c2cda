"""What a hover says of a case: its output, tool calls, time, cost and verdicts."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from itertools import islice

from evalens.formats.interface import Entry
from evalens.ide.board import Board, Posted
from evalens.ide.wording import SIGNS, as_block, as_code, dollars, duration, moment, tally
from evalens.model.observation import Exchange, Observation
from evalens.model.results import Attempt, Grade
from evalens.project.source import FileSource

_MOST_RESULTS = 4
_MOST_LISTED = 20


def card(source: FileSource, entry: Entry, board: Board) -> str | None:
    if (standing := board.standing(source, entry)) is None:
        return None
    # Of many results, those that did not pass say the most.
    shown = heapq.nsmallest(_MOST_RESULTS, standing.members, key=lambda one: (one.state == "passed", one.result.order))
    sections = ["\n\n".join(_result(one, len(standing.members) > 1)) for one in shown]
    if len(standing.members) > len(shown):
        sections.insert(0, f"{tally(standing.counts)}. {len(shown)} are shown.")
    return "\n\n---\n\n".join(sections)


def _result(posted: Posted, is_one_of_several: bool) -> Iterator[str]:
    result = posted.result
    attempt = result.deciding
    facts = [f"**{tally({posted.state: 1})}**"]
    if posted.regression:
        facts.append(f"**a regression** from {as_code(posted.regression)}")
    if is_one_of_several:
        facts.append(f"{as_code(result.case)} on {as_code(result.target)}")
    if len(result.attempts) > 1:
        facts.append(f"{result.passes} of {len(result.attempts)} attempts passed")
    if result.score not in (None, 0, 1):
        facts.append(f"score {result.score:.2f}")
    facts += _measures(attempt)
    if made := attempt.fingerprint:
        facts.append(f"output from {moment(made.time)}")
    yield " · ".join(facts)
    if attempt.message:
        yield as_block(attempt.message)
    if attempt.observation:
        yield from _transcript(attempt.observation)
    if posted.state not in ("stale", "changed"):
        yield from islice((_reasoning(one) for one in attempt.assertions if _has_reasoning(one)), _MOST_LISTED)


def _measures(attempt: Attempt) -> Iterator[str]:
    observation = attempt.observation
    if observation is None:
        return
    if observation.seconds is not None:
        yield f"answered in {duration(observation.seconds)}"
    if observation.usage.total is not None:
        yield f"{observation.usage.total:,} tokens"
    if costs := [cost for cost in (attempt.cost_usd, observation.cost_usd) if cost is not None]:
        yield dollars(max(costs))


def _transcript(observation: Observation) -> Iterator[str]:
    exchanges = observation.exchanges
    for number, exchange in list(enumerate(exchanges, 1))[-_MOST_LISTED:]:
        if len(exchanges) > 1:
            yield f"Turn {number}"
        yield from _calls(exchange)
        yield as_block(exchange.output, 2000 if len(exchanges) == 1 else 600) if exchange.output else "*(no text)*"


def _calls(exchange: Exchange) -> Iterator[str]:
    if calls := exchange.tool_calls:
        lines = [f"- called {as_code(str(call))}" for call in calls[:_MOST_LISTED]]
        if len(calls) > len(lines):
            lines.append(f"- and {len(calls) - len(lines):,} more")
        yield "\n".join(lines)


def _has_reasoning(grade: Grade) -> bool:
    """A failure's message is on its squiggle already, but a judge's reasons are worth reading either way."""
    return bool(grade.message) and (grade.status == "passed" or grade.type.endswith("judge"))


def _reasoning(grade: Grade) -> str:
    return f"{SIGNS[grade.status]} {as_code(grade.label or grade.type)}\n\n{as_block(grade.message, 1000)}"
