"""The base of a front end's lowering. It picks the entries, and makes an error of each case that cannot run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from msgspec.structs import replace

from evalens.formats.foreign.linked import ForeignLinked, group_of
from evalens.formats.foreign.reading import stops_case
from evalens.formats.interface import Entry, Pick, Source, Unreadable
from evalens.model.suite import Case, Fault, Place, Problem, Suite
from evalens.syntax.spans import Finding

Its = TypeVar("Its", bound=ForeignLinked)


class Broken(Exception):
    """What is being lowered cannot run."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = tuple(faults)


class ForeignLowering(Generic[Its]):
    """A front end supplies `lower_suite` and `lower_case`. Either may raise Broken or Unreadable."""

    def __init__(self, linked: Its, picks: list[Pick] | None) -> None:
        self.linked = linked
        self.files = linked.files
        self.picks = None if picks is None or Pick(linked.source) in picks else picks
        self._found: defaultdict[Entry, dict[Finding, None]] = defaultdict(dict)
        for shared in linked.findings:
            if stops_case(shared.finding):
                for entry in shared.entries:
                    self._found[entry][shared.finding] = None
        self._is_sound = False
        # Where some cases have targets of their own: the names of the others, on which a broken case is an error.
        self.default_targets: tuple[str, ...] | None = None

    def lower_suite(self, suite: Suite) -> Suite:
        """Adds the targets and the other settings. It starts with `require_sound` on each frame that it reads."""
        raise NotImplementedError

    def lower_case(self, source: Source, entry: Entry, case: Case) -> Case:
        """Fills in a case that has its id and its place. Its entry has no errors, nor has the suite."""
        raise NotImplementedError

    def frame_cases(self, source: Source) -> Iterable[Case]:
        """For cases that are no items of a list: one with the id of the frame's entry, and a row for each."""
        return ()

    def tags_of(self, entry: Entry) -> tuple[str, ...]:
        """A case that cannot run keeps them, so that a run by tag does not pass by leaving it out."""
        written = entry.block.value.get("tags") if isinstance(entry.block.value, dict) else None
        tags = getattr(entry.spec, "tags", None) or (written if isinstance(written, list) else ())
        return tuple(map(str, tags))

    def suite(self) -> Suite:
        source = self.linked.source
        place = Place(source.path, source.head.block)
        suite = Suite(source.path, self.files.root, place, self._picked(), is_whole=self.picks is None)
        try:
            suite = self.lower_suite(suite)
        except (Broken, Unreadable) as error:
            return replace(suite, errors=faults_of(error, place))
        self._is_sound = True
        return suite

    def faults(self, source: Source, entry: Entry) -> list[Fault]:
        """All that keeps an entry from running. Each has its `finding` in its place."""
        findings = [*source.errors(entry), *filter(stops_case, entry.findings), *self._found.get(entry, ())]
        return [Problem(source.path, entry.block, finding).fault for finding in dict.fromkeys(findings)]

    def require_sound(self, source: Source, entry: Entry) -> None:
        if faults := self.faults(source, entry):
            raise Broken(faults)

    def _picked(self) -> Iterator[Case]:
        seen, sources = set(), self.linked.case_sources
        for pick in self.picks if self.picks is not None else [Pick(self.linked.source)]:
            # Every case depends on a file of settings.
            source, entry = (pick.source, pick.entry) if pick.source in sources else (self.linked.source, None)
            via = self._via(source)
            for case in self._of_entry(source, entry, via) if entry else self._of_file(source, via):
                if (identity := (case.place, case.id)) not in seen:
                    seen.add(identity)
                    yield case if pick.turn is None else _up_to(case, pick.turn + 1)

    def _via(self, cases: Source) -> tuple[Place, ...]:
        for (source, facts), included in self.linked.included.items():
            if cases in included and (facts is None or source.groups.get(facts)):
                return (*self._via(source), _include_place(source, next(iter(source.groups.get(facts, [source.head])))))
        return ()

    def _of_file(self, source: Source, via: tuple[Place, ...]) -> Iterator[Case]:
        if source is not self.linked.source and (faults := self.faults(source, source.head)):
            name, place = source.head.id or source.path.name, Place(source.path, source.head.block)
            yield Case(name, place, via=via, errors=tuple(faults), targets=self.default_targets or None, is_unread=True)
            return
        for entry in source.entries:
            yield from self._of_entry(source, entry, via)
        yield from self._included(source, source.head, via)
        yield from self._of_entry(source, source.head, via)

    def _included(self, source: Source, entry: Entry, via: tuple[Place, ...]) -> Iterator[Case]:
        for cases in self.linked.included.get(group_of(source, entry), ()):
            yield from self._of_file(cases, (*via, _include_place(source, entry)))

    def _of_entry(self, source: Source, entry: Entry, via: tuple[Place, ...]) -> Iterator[Case]:
        if not entry.block.is_item:
            yield from (replace(case, via=via) for case in self.frame_cases(source)) if self._is_sound else ()
            return
        place = Place(source.path, entry.block)
        case = Case(
            source.unique_id(entry) or f"{source.path.name}:{place.line}", place, via=via, tags=self.tags_of(entry)
        )
        # Files of the same name in two folders can make up the same id.
        first = next((one for one in self.linked.case_sources if entry.id in one.ids), source)
        if entry.is_unnamed and first is not source:
            case = replace(case, id=f"{case.id}[{source.path.parent.name}]", parent=case.id)
        try:
            self.require_sound(source, entry)
            if entry.id is None:
                yield from self._included(source, entry, via)
            else:
                yield self.lower_case(source, entry, case) if self._is_sound else case
        except (Broken, Unreadable) as error:
            case = replace(case, is_unread=entry.id is None or not entry.block.parsed.readable)
            yield replace(case, errors=faults_of(error, place), targets=self.default_targets or None)


def faults_of(error: Broken | Unreadable, place: Place) -> tuple[Fault, ...]:
    return error.faults if isinstance(error, Broken) else (Fault(str(error), place),)


def _include_place(source: Source, entry: Entry) -> Place:
    return Place(source.path, entry.block, () if entry.block.is_item else source.kind.list_path or ())


def _up_to(case: Case, count: int) -> Case:
    """What applies at the end of a conversation is left out unless that is reached."""
    return case if count >= len(case.turns) else replace(case, turns=case.turns[:count], assertions=(), up_to=count)
