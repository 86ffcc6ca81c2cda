"""Turns a checked native suite into the model that the runner takes."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from msgspec.structs import replace

from evalens.formats.data import DATA, SCHEMA
from evalens.formats.interface import Entry, Kind, Pick, Source, Unreadable, beside
from evalens.formats.native import kinds
from evalens.formats.native.files import (
    HOOK_TIMEOUT,
    AssertInclude,
    CaseSpec,
    FileContent,
    HookSpec,
    SuiteFile,
    TurnInclude,
)
from evalens.formats.native.programs import controls_of
from evalens.formats.native.reach import Reach
from evalens.formats.native.variables import column_for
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
    Problem,
    Row,
    Suite,
    Target,
    Turn,
)
from evalens.model.templates import is_template
from evalens.syntax.spans import Finding

if TYPE_CHECKING:
    from evalens.formats.native.linked import NativeLinked

Via = tuple[Place, ...]
Item = TypeVar("Item", bound=Assertion | Turn)


class _Broken(Exception):
    """What is being lowered has errors in its text."""

    def __init__(self, faults: list[Fault]) -> None:
        self.faults = tuple(faults)


class Lowering:
    def __init__(self, linked: NativeLinked, picks: list[Pick] | None) -> None:
        self.linked = linked
        self.files = linked.files
        self.picks = None if picks is None or Pick(linked.source) in picks else picks
        self.spec: SuiteFile = linked.source.head.spec or SuiteFile.model_construct(cases=[])
        self.shared: tuple[Assertion, ...] = ()
        self._linked_errors: defaultdict[Entry, dict[Finding, None]] = defaultdict(dict)
        for shared in linked.findings:
            if shared.finding.severity == "error":
                for entry in shared.entries:
                    self._linked_errors[entry][shared.finding] = None
        self._spliced: dict[Source, Any] = {}

    def suite(self) -> Suite:
        source, settings = self.linked.source, self.linked.settings
        place = Place(source.path, source.head.block)
        suite = Suite(source.path, self.files.root, place, self._picked_cases(), is_whole=self.picks is None)
        try:
            self._require_sound(source, source.head)
            if settings.project is not None and settings.borrowed:
                self._require_sound(settings.project, settings.project.head)
            if not settings.targets:
                raise _Broken([Fault("There is no `target` to run this on.", place)])
            self.shared = tuple(self._assertions(self.spec.assertions, place, renders=True))
            targets = tuple(self._targets(place))
        except _Broken as broken:
            return replace(suite, errors=broken.faults)
        concurrency = settings.find("concurrency")
        return replace(
            suite,
            targets=targets,
            judge=settings.judge,
            embedder=settings.embedder,
            concurrency=concurrency.spec if concurrency else None,
            hooks={
                name: hooks
                for name in get_args(HookName)
                if (hooks := _hooks(getattr(self.spec, name), place.at(name)))
            },
            budget_usd=self.spec.budget_usd,
            controls=tuple(controls_of(self.spec.controls, targets[0], place)),
            metrics=tuple(
                Metric(name, place.at("metrics", name), one.min, one.confusion, one.weight)
                for name, one in self.spec.metrics.items()
            ),
        )

    def _faults(self, source: Source, entry: Entry) -> list[Fault]:
        findings = [*source.errors(entry), *self._linked_errors.get(entry, ())]
        return [Problem(source.path, entry.block, finding).fault for finding in findings]

    def _require_sound(self, source: Source, entry: Entry) -> None:
        if faults := self._faults(source, entry):
            raise _Broken(faults)

    def _targets(self, place: Place) -> Iterator[Target]:
        for target in self.linked.settings.targets:
            if self.spec.prompts is None:
                yield target
            for name, prompt in (self.spec.prompts or {}).items():
                aliases = (*target.aliases, target.name, name)
                yield replace(target, name=f"{target.name}/{name}", prompt=self._input(prompt, place), aliases=aliases)

    def _picked_cases(self) -> Iterator[Case]:
        if self.picks is None:
            yield from self._cases(self.linked.source, self.linked.source.entries, ())
            return
        seen = set()
        for case in (case for pick in self.picks for case in self._cases_of(pick)):
            if (identity := (case.place, case.rows and case.rows[0].id)) not in seen:
                seen.add(identity)
                yield case

    def _cases_of(self, pick: Pick) -> Iterator[Case]:
        root = self.linked.source
        if pick.source in self.linked.case_sources:
            entries = [pick.entry] if pick.entry else pick.source.entries
            for case in self._cases(pick.source, entries, self._via(pick.source)):
                yield case if pick.turn is None else _up_to(case, case.place.at("turns", pick.turn)) or case
        elif pick.source in self.linked.data_sources:
            for (source, facts), reach in self.linked.reaches.items():
                if reach.data is pick.source:
                    entries = sorted(source.groups[facts], key=source.index)
                    yield from self._cases(source, entries, self._via(source), pick.entry)
        else:
            for case in self._cases(root, root.entries, ()):
                if part := _part_with(case, pick):
                    yield part

    def _via(self, dataset: Source) -> Via:
        for (source, facts), included in self.linked.datasets.items():
            if included is dataset and source.groups.get(facts):
                return (*self._via(source), Place(source.path, next(iter(source.groups[facts])).block))
        return ()

    def _cases(self, source: Source, entries: list[Entry], via: Via, row: Entry | None = None) -> Iterator[Case]:
        if source is not self.linked.source and (faults := self._faults(source, source.head)):
            yield Case(
                source.path.name, Place(source.path, source.head.block), via=via, errors=tuple(faults), is_unread=True
            )
        for entry in entries:
            place = Place(source.path, entry.block)
            dataset = self.linked.datasets.get((source, entry.facts))
            try:
                self._require_sound(source, entry)
                if dataset is not None:
                    yield from self._cases(dataset, dataset.entries, (*via, place))
                else:
                    yield self._case(source, entry, place, via, row)
            except Unreadable as error:
                yield _broken_case(source, entry, place, via, (Fault(str(error), place),))
            except _Broken as broken:
                yield _broken_case(source, entry, place, via, broken.faults)

    def _case(self, source: Source, entry: Entry, place: Place, via: Via, row: Entry | None) -> Case:
        spec: CaseSpec = entry.spec
        renders = spec.vars is not None or spec.each is not None
        if spec.generate:
            turns: tuple[Turn, ...] = ()
        elif spec.turns is None:
            turns = (Turn(self._turn_input(spec, place), place, renders=renders),)
        else:
            turns = tuple(self._turns(spec.turns, place, renders))
        repeat = spec.repeat or self.spec.repeat or 1
        return Case(
            id=source.unique_id(entry),
            place=place,
            via=via,
            turns=turns,
            assertions=(*self._assertions(spec.assertions, place, renders), *self.shared),
            expected=spec.expected,
            renders=renders,
            vars=spec.vars or {},
            rows=None if spec.each is None else self._rows(source, entry, row),
            tags=tuple(spec.tags),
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
            generator=Generator(spec.generate, tuple(spec.seeds or ()), place.at("generate"))
            if spec.generate
            else None,
        )

    def _rows(self, source: Source, case: Entry, only: Entry | None) -> tuple[Row, ...]:
        reach = self.linked.reaches.get((source, case.facts), Reach())
        if (data := reach.data) is None:
            data = self.files.source(beside(source.path, case.spec.each), DATA)
            raise _Broken([fault for entry in (data.head, *data.entries[:20]) for fault in self._faults(data, entry)])
        names = {need.use.value for need in (*reach.needs, *self.linked.shared.needs)} | set(case.spec.vars or ())
        # Each name that a template uses for a column that is spelt another way.
        spellings = {
            columns: {name: column for name in names if (column := column_for(name, columns)) not in (None, name)}
            for columns in data.groups
            if isinstance(columns, tuple)
        }
        rows = []
        for number, entry in enumerate(data.entries, 1) if only is None else [(data.index(only) + 1, only)]:
            values = entry.spec or {}
            if other := spellings.get(entry.facts):
                values = values | {name: values[column] for name, column in other.items()}
            rows.append(
                Row(entry.id or str(number), values, Place(data.path, entry.block), tuple(self._faults(data, entry)))
            )
        return tuple(rows)

    def _turns(self, specs: list[Any], holder: Place, renders: bool) -> Iterator[Turn]:
        for index, spec in enumerate(specs):
            yield from self._turn(spec, holder.at("turns", index), renders)

    def _turn(self, spec: Any, place: Place, renders: bool) -> Iterator[Turn]:
        if isinstance(spec, TurnInclude):
            yield from self._splice(spec.include, place, kinds.TURNS, self._turn)
        else:
            assertions = tuple(self._assertions(spec.assertions, place, renders))
            yield Turn(self._turn_input(spec, place), place, spec.expected, assertions, renders, then=spec.then)

    def _assertions(self, specs: list[Any], holder: Place, renders: bool) -> Iterator[Assertion]:
        for index, spec in enumerate(specs):
            yield from self._assertion(spec, holder.at("assert", index), renders)

    def _assertion(self, spec: Any, place: Place, renders: bool) -> Iterator[Assertion]:
        if isinstance(spec, AssertInclude):
            yield from self._splice(spec.include, place, kinds.ASSERTIONS, self._assertion)
            return
        if isinstance(spec, MatchesSchema) and spec.file:
            schema = self.files.source(beside(place.file, spec.file), SCHEMA)
            self._require_sound(schema, schema.head)
            spec = spec.model_copy(update={"value": schema.head.spec})
        criteria = spec.value if isinstance(spec, Judge) and isinstance(spec.value, list) else ()
        yield Assertion(spec, place, renders, parts=tuple(place.at("value", index) for index in range(len(criteria))))

    def _splice(
        self, name: str, place: Place, kind: Kind, lower: Callable[[Any, Place, bool], Iterator[Item]]
    ) -> list[Item]:
        source: Source = self.files.source(beside(place.file, name), kind)
        if source not in self._spliced:
            if faults := [fault for entry in (source.head, *source.entries) for fault in self._faults(source, entry)]:
                raise _Broken(faults)
            self._spliced[source] = [
                one for entry in source.entries for one in lower(entry.spec, Place(source.path, entry.block), True)
            ]
        items: list[Any] = self._spliced[source]
        return [replace(one, via=(place, *one.via)) for one in items]

    def _turn_input(self, spec: Any, place: Place) -> Input:
        return JsonInput(spec.input_json) if spec.input is None else self._input(spec.input, place)

    def _input(self, given: Any, place: Place) -> Input:
        if not isinstance(given, list):
            return self._content(given, place)
        return tuple(
            Message(
                one.role,
                tuple(
                    self._content(part, place)
                    for part in (one.content if isinstance(one.content, list) else [one.content])
                ),
            )
            for one in given
        )

    def _content(self, content: str | FileContent, place: Place) -> str | Attachment:
        if isinstance(content, str):
            return content
        path = beside(place.file, content.file)
        if is_template(content.file) or path.suffix.lower() in IMAGE_TYPES:
            return Attachment(place.file.parent, content.file)
        return self.files.text(path)


def _broken_case(source: Source, entry: Entry, place: Place, via: Via, faults: tuple[Fault, ...]) -> Case:
    """It keeps its tags, so that a run by tag does not pass by leaving it out."""
    value = entry.block.value
    # Where they cannot be read, any word of the case may be one.
    tags = (
        value.get("tags")
        if isinstance(value, dict)
        else "tags" in entry.block.text and re.findall(r"[\w.:/-]+", entry.block.text)
    )
    written = tuple(map(str, tags if isinstance(tags, list) else [tags] if tags else []))
    included = value.get("include") if isinstance(value, dict) else None
    name = source.unique_id(entry) or str(included or "case")
    return Case(name, place, via=via, tags=written, errors=faults, is_unread=bool(included))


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
    """The conversation as far as a turn. What applies at its end is left out unless that is its last."""
    counts = [count for count, turn in enumerate(case.turns, 1) if place in (turn.place, *turn.via)]
    if not counts:
        return None
    count = counts[-1]
    return case if count == len(case.turns) else replace(case, turns=case.turns[:count], assertions=(), up_to=count)
