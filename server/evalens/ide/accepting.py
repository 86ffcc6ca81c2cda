"""Actions that write a case's last output into it: as `expected`, or as assertions that it would pass."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from evalens.formats.guide import Put
from evalens.formats.interface import Entry, Linked, Pick
from evalens.ide.edits import splices_for
from evalens.ide.fixes import Action, edits_of
from evalens.ide.output_schema import schema_of
from evalens.model import assertions as specs
from evalens.model.observation import Exchange
from evalens.model.results import Result
from evalens.model.suite import Case
from evalens.model.templates import is_template
from evalens.project.source import FileSource
from evalens.syntax.json_language import read_json
from evalens.syntax.spans import KeyPath
from evalens.syntax.values import as_text

# These are worked out at every move of the cursor, and the text goes into a file that people read.
MAX_ACCEPTED = 20_000
_MAX_SHAPED = 200_000
_MOST_RESULTS = 50
_MOST_TARGETS = 5


class _Reply(NamedTuple):
    result: Result
    # One for a turn, and all of them for a case.
    exchanges: tuple[Exchange, ...]


class _Holder(NamedTuple):
    """The case or the turn at the cursor."""

    path: KeyPath
    assertions: list[specs.AssertionSpec]
    # None for a case with rows, each of which has its own answer.
    case: Case | None = None
    # Counted from 1.
    turn: int | None = None


def output_actions(
    source: FileSource, linked: Linked, entry: Entry, path: KeyPath, results: Sequence[Result]
) -> Iterator[Action]:
    if not results or (holder := _holder_at(source, linked, entry, path)) is None:
        return
    replies = [reply for result in results[:_MOST_RESULTS] if (reply := _reply(result, holder))]
    offers = [*_accept(linked, holder, replies), *_add(linked, holder, replies)] if replies else []
    for title, puts in offers:
        if all(puts) and (splices := splices_for(source.document, entry.block, list(filter(None, puts)))):
            yield Action(title, edits_of(entry.block, splices))


def _holder_at(source: FileSource, linked: Linked, entry: Entry, path: KeyPath) -> _Holder | None:
    if entry.spec is None or entry.id is None or source not in linked.case_sources:
        return None
    if linked.count(source, entry) is not None:
        return _Holder((), linked.guide.own_assertions(entry))
    case = next(iter(linked.suite([Pick(source, entry)]).cases), None)
    if case is None or case.errors:
        return None
    for number, turn in enumerate(case.turns, 1):
        at = turn.place.path
        if turn.place.block is entry.block and at and path[: len(at)] == at:
            return _Holder(at, [one.spec for one in turn.assertions], case, number)
    return _Holder((), [one.spec for one in case.assertions], case)


def _reply(result: Result, holder: _Holder) -> _Reply | None:
    observation = result.attempts[-1].observation if result.attempts else None
    if observation is None or any(one.is_cut_off for one in observation.exchanges):
        return None
    if not {"output", "tool_calls"}.isdisjoint(observation.altered):
        return None
    exchanges = observation.exchanges
    # A conversation can have ended before the reply that is wanted.
    needed = holder.turn or (len(holder.case.turns) if holder.case else 1)
    if len(exchanges) < needed or (holder.turn is None and result.up_to):
        return None
    return _Reply(result, exchanges[needed - 1 : needed] if holder.turn else exchanges)


Offer = tuple[str, list[Put | None]]


def _accept(linked: Linked, holder: _Holder, replies: list[_Reply]) -> Iterator[Offer]:
    if (case := holder.case) is None:
        return
    turn = case.turns[holder.turn - 1] if holder.turn else None
    expected, renders = (turn.expected, turn.renders) if turn else (case.expected, case.renders)
    readers = [spec for spec in holder.assertions if specs.needs_expected(type(spec), vars(spec))]
    is_read = readers or any(isinstance(spec, specs.Judge | specs.CodeSpec) for spec in holder.assertions)
    comparing = [] if is_read else [linked.guide.add_assertions(holder.path, [specs.Equals(type="equals")])]
    answers = {text: reply for reply in reversed(replies) if (text := _answer(reply, holder, readers)) is not None}
    for text, reply in list(reversed(answers.items()))[:_MOST_TARGETS]:
        written = f"{{% raw %}}{text}{{% endraw %}}" if renders and is_template(text) else text
        is_new = expected is None or written != as_text(expected).strip()
        if is_new and len(text) <= MAX_ACCEPTED and not (renders and "endraw" in text):
            whose = f" of {reply.result.target}" if len(answers) > 1 else ""
            puts = [linked.guide.set_expected(holder.path, written), *comparing]
            yield f"Accept the last output{whose} as expected", puts


def _answer(reply: _Reply, holder: _Holder, readers: list[Any]) -> str | None:
    """What `expected` is compared with: the output, or the part of it that an `equals` picked out."""
    if not any(spec.path or spec.extract or spec.of != "output" for spec in readers):
        return reply.exchanges[-1].output.strip()
    grades = [one for one in reply.result.attempts[-1].assertions if one.type == "equals" and one.turn == holder.turn]
    equals = [spec for spec in holder.assertions if spec.type == "equals"]
    if len(grades) != len(equals):
        return None
    return next((grade.actual for grade, spec in zip(grades, equals, strict=True) if spec in readers), None)


def _add(linked: Linked, holder: _Holder, replies: list[_Reply]) -> Iterator[Offer]:
    """They hold for every target and every row that has a reply."""
    has_schema = any(spec.type == "json-schema" and not vars(spec)["path"] for spec in holder.assertions)
    outputs = [reply.exchanges[-1].output for reply in replies]
    with suppress(ValueError):
        values = [read_json(output) for output in outputs] if sum(map(len, outputs)) <= _MAX_SHAPED else []
        if values and not has_schema and all(isinstance(value, dict | list) for value in values):
            spec = specs.MatchesSchema.model_construct(type="json-schema", value=schema_of(values))
            yield "Add a JSON schema of the last output", [linked.guide.add_assertions(holder.path, [spec])]
    checked = {vars(spec)["name"] for spec in holder.assertions if spec.type == "tool-called"}
    called = [
        dict.fromkeys(call.name for exchange in reply.exchanges for call in exchange.tool_calls or ())
        for reply in replies
    ]
    names = [name for name in called[0] if name.strip() and name not in checked and not is_template(name)]
    if names := [name for name in names if all(name in its_names for its_names in called)]:
        tools: list[specs.AssertionSpec] = [specs.ToolCalled(type="tool-called", name=name) for name in names]
        yield "Add assertions for the tools that were called", [linked.guide.add_assertions(holder.path, tools)]
