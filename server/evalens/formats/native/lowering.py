"""Turns a checked native suite into the model that the runner takes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from msgspec.structs import replace

from evalens.formats.data import DATA, SCHEMA
from evalens.formats.interface import Entry, Kind, Pick, Source, Unreadable, beside
from evalens.formats.lowering import Broken, Lowerer, faults_of, first_turns
from evalens.formats.native import kinds
from evalens.formats.native.entries import case_spec
from evalens.formats.native.files import HOOK_TIMEOUT, AssertInclude, CaseSpec, FileContent, HookSpec, TurnInclude
from evalens.formats.native.programs import controls_of
from evalens.formats.native.variables import column_for, column_groups
from evalens.model.assertions import Judge, MatchesSchema
from evalens.model.messages import IMAGE_TYPES, Attachment, Input, JsonInput, Message
from evalens.model.suite import (
    Assertion,
    Case,
    Fault,
    Generator,
    Hook,
    HookName,
    Metric,
    Place,
    Row,
    Suite,
    Target,
    Turn,
)
from evalens.model.templates import is_template
from evalens.syntax.values import typed

if TYPE_CHECKING:
    from evalens.formats.native.linked import NativeLinked

Item = TypeVar("Item", bound=Assertion | Turn)

# Of a file of data in which no row can be used, this many rows say why.
_ROWS_BLAMED = 20


class Lowering(Lowerer["NativeLinked"]):
    def __init__(self, linked: NativeLinked, picks: list[Pick] | None) -> None:
        super().__init__(linked, picks)
        self.spec = linked.spec
        self.shared: tuple[Assertion, ...] = ()
        self._spliced: dict[Source, list[Any]] = {}
        # Cases that name the same file share its text.
        self._text = cache(self.files.text)

    def lower_suite(self, suite: Suite) -> Suite:
        """It raises nothing, so that a suite with errors still has a result for each row."""
        try:
            return self._with_settings(suite)
        except (Broken, Unreadable) as error:
            return replace(suite, errors=faults_of(error, suite.place))

    def _with_settings(self, suite: Suite) -> Suite:
        source, settings, spec, place = self.linked.source, self.linked.settings, self.spec, suite.place
        self.require_sound(source, source.head)
        if settings.project is not None and settings.borrowed:
            self.require_sound(settings.project, settings.project.head)
        if not settings.targets:
            raise Broken([Fault("There is no `target` to run this on.", place)])
        self.shared = self._assertions(spec.assertions, place, renders=True)
        targets = tuple(self._targets(place))
        hooks = {name: _hooks(getattr(spec, name), place.at(name)) for name in get_args(HookName)}
        return replace(
            suite,
            targets=targets,
            judge=settings.judge,
            embedder=settings.embedder,
            concurrency=settings.concurrency,
            hooks={name: lines for name, lines in hooks.items() if lines},
            budget_usd=spec.budget_usd,
            controls=tuple(controls_of(spec.controls, targets[0], place)),
            metrics=tuple(
                Metric(name, place.at("metrics", name), one.min, one.confusion, one.weight)
                for name, one in spec.metrics.items()
            ),
        )

    def _targets(self, place: Place) -> Iterator[Target]:
        prompts = {name: lower_input(one, self._content, place) for name, one in (self.spec.prompts or {}).items()}
        for target in self.linked.settings.targets:
            if not prompts:
                yield target
            for name, prompt in prompts.items():
                aliases = (*target.aliases, target.name, name)
                yield replace(target, name=f"{target.name}/{name}", prompt=prompt, aliases=aliases)

    def picked_cases(self, pick: Pick) -> Iterable[Case]:
        if self.linked.has_cases_of(pick.source):
            return super().picked_cases(pick)
        if pick.source in self.linked.data_sources:
            return self._cases_over(pick.source, pick.entry)
        return filter(None, (_part_with(case, pick) for case in self.file_cases(self.linked.source, ())))

    def _cases_over(self, data: Source, row: Entry | None) -> Iterator[Case]:
        for (source, facts), reach in self.linked.reaches.items():
            for entry in sorted(source.groups[facts], key=source.index) if reach.data is data else ():
                yield from self.item_cases(source, entry, self.via(source), partial(self.lower_case, only=row))

    def up_to_turn(self, case: Case, index: int) -> Case:
        return _up_to(case, case.place.at("turns", index)) or case

    def lower_case(self, source: Source, entry: Entry, case: Case, only: Entry | None = None) -> Case:
        """`only` is the one row that is wanted, if not all are."""
        spec, place = case_spec(entry), case.place
        renders = spec.vars is not None or spec.each is not None
        repeat = spec.repeat or self.spec.repeat or 1
        generator = None
        if spec.generate:
            generator = Generator(spec.generate, tuple(spec.seeds or ()), place.at("generate"))
        return replace(
            case,
            turns=() if generator else self._turns(spec, place, renders),
            assertions=self._assertions(spec.assertions, place, renders) + self.shared,
            expected=spec.expected,
            renders=renders,
            vars=spec.vars or {},
            rows=None if spec.each is None else self._rows(source, entry, spec.each, only),
            metadata=spec.metadata,
            threshold=spec.threshold or self.spec.threshold,
            aggregation=spec.aggregation,
            stop_on_failure=spec.on_turn_failure == "stop",
            window=spec.window,
            mocks=None if spec.mocks is None else tuple(spec.mocks),
            repeat=repeat,
            min_passes=spec.min_passes or (None if spec.repeat else self.spec.min_passes) or repeat,
            skip=spec.skip,
            xfail=spec.xfail,
            generator=generator,
        )

    def _rows(self, source: Source, case: Entry, name: str, only: Entry | None) -> tuple[Row, ...]:
        reach = self.linked.reaches.get((source, case.facts))
        if reach is None or (data := reach.data) is None:
            data = self.files.source(beside(source.path, name), DATA)
            faults = [one for entry in (data.head, *data.entries[:_ROWS_BLAMED]) for one in self.faults(data, entry)]
            raise Broken(faults or [Fault(f"No row of `{name}` has any fields.", Place(source.path, case.block))])
        names = {need.use.value for need in (*reach.needs, *self.linked.shared.needs)} | case.facts.variables
        # Each name that a template uses for a column that is spelt another way.
        spellings = {
            columns: {name: column for name in names if (column := column_for(name, columns)) not in (None, name)}
            for columns in column_groups(data)
        }
        rows = []
        for number, entry in enumerate(data.entries, 1) if only is None else [(data.index(only) + 1, only)]:
            values = typed(entry.spec or {})
            for name, column in spellings.get(entry.facts, {}).items():
                values[name] = values[column]
            place = Place(data.path, entry.block)
            # Another row may have this one's number as its id.
            row_id = entry.id or (f"row-{number}" if str(number) in data.ids else str(number))
            rows.append(Row(row_id, values, place, tuple(self.faults(data, entry))))
        return tuple(rows)

    def _turns(self, spec: CaseSpec, place: Place, renders: bool) -> tuple[Turn, ...]:
        if spec.turns is None:
            return (Turn(turn_input(spec, self._content, place), place, renders=renders),)
        turns: list[Turn] = []
        for index, one in enumerate(spec.turns):
            turns += self._turn(one, place.at("turns", index), renders)
        return tuple(turns)

    def _turn(self, spec: Any, place: Place, renders: bool) -> list[Turn]:
        if type(spec) is TurnInclude:
            return self._splice(spec.include, place, kinds.TURNS, self._turn)
        sent, assertions = turn_input(spec, self._content, place), self._assertions(spec.assertions, place, renders)
        return [Turn(sent, place, spec.expected, assertions, renders, then=spec.then)]

    def _assertions(self, specs: list[Any], holder: Place, renders: bool) -> tuple[Assertion, ...]:
        assertions: list[Assertion] = []
        for index, spec in enumerate(specs):
            assertions += self._assertion(spec, holder.at("assert", index), renders)
        return tuple(assertions)

    def _assertion(self, spec: Any, place: Place, renders: bool) -> list[Assertion]:
        if type(spec) is AssertInclude:
            return self._splice(spec.include, place, kinds.ASSERTIONS, self._assertion)
        parts: tuple[Place, ...] = ()
        if type(spec) is MatchesSchema and spec.file:
            schema = self.files.source(beside(place.file, spec.file), SCHEMA)
            self.require_sound(schema, schema.head)
            spec = spec.model_copy(update={"value": schema.head.spec})
        elif type(spec) is Judge and isinstance(spec.value, list):
            parts = tuple(place.at("value", index) for index in range(len(spec.value)))
        return [Assertion(spec, place, renders, parts=parts)]

    def _splice(
        self, name: str, place: Place, kind: Kind, lower: Callable[[Any, Place, bool], list[Item]]
    ) -> list[Item]:
        source = self.files.source(beside(place.file, name), kind)
        if source not in self._spliced:
            if faults := [fault for entry in (source.head, *source.entries) for fault in self.faults(source, entry)]:
                raise Broken(faults)
            self._spliced[source] = [
                one for entry in source.entries for one in lower(entry.spec, Place(source.path, entry.block), True)
            ]
        return [replace(one, via=(place, *one.via)) for one in self._spliced[source]]

    def _content(self, content: FileContent, place: Place) -> str | Attachment:
        path = beside(place.file, content.file)
        if is_template(content.file) or path.suffix.lower() in IMAGE_TYPES:
            return Attachment(place.file.parent, content.file)
        return self._text(path)


# Gives what `{file: path}` stands for at a place.
Opener = Callable[[FileContent, Place], str | Attachment]


def turn_input(spec: Any, open_file: Opener, place: Place) -> Input:
    """Of a turn, or of a case that is one call."""
    return JsonInput(spec.input_json) if spec.input is None else lower_input(spec.input, open_file, place)


def lower_input(given: Any, open_file: Opener, place: Place) -> Input:
    if not isinstance(given, list):
        return given if isinstance(given, str) else open_file(given, place)
    messages = []
    for one in given:
        parts = one.content if isinstance(one.content, list) else [one.content]
        content = tuple(part if isinstance(part, str) else open_file(part, place) for part in parts)
        messages.append(Message(one.role, content))
    return tuple(messages)


def _hooks(written: Any, place: Place) -> tuple[Hook, ...]:
    if isinstance(written, list):
        return tuple(hook for index, one in enumerate(written) for hook in _hooks(one, place.at(index)))
    if isinstance(written, HookSpec):
        return (Hook(written.run, written.timeout, place),)
    return (Hook(written, HOOK_TIMEOUT, place),) if written else ()


def _part_with(case: Case, pick: Pick) -> Case | None:
    """What a case has to do with a file of turns or assertions, if anything."""
    if pick.source.kind is kinds.TURNS and pick.entry:
        return _up_to(case, Place(pick.source.path, pick.entry.block))
    items: list[Turn | Assertion] = [*case.turns, *case.all_assertions]
    places = [*(place for item in items for place in (item.place, *item.via)), *(fault.place for fault in case.errors)]
    return case if any(place.file == pick.source.path for place in places) else None


def _up_to(case: Case, place: Place) -> Case | None:
    """The conversation as far as a turn, or as the last turn that an include brings in."""
    counts = [count for count, turn in enumerate(case.turns, 1) if place in (turn.place, *turn.via)]
    return first_turns(case, counts[-1]) if counts else None
