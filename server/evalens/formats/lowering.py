"""The base of every format's lowering. It picks the entries, and makes an error of each case that cannot run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

from msgspec.structs import replace

from evalens.formats.interface import Entry, Pick, Source, Unreadable
from evalens.formats.linking import Linker, group_of
from evalens.model.suite import Case, Fault, Place, Problem, Suite
from evalens.syntax.block import Block
from evalens.syntax.spans import Finding

# The codes of warnings on what is right in another tool's file, and still cannot run.
UNSUPPORTED, NO_ASSERTIONS = "unsupported", "no-assertions"

AnyLinker = TypeVar("AnyLinker", bound=Linker)
# The `include` lines that lead to something, outermost first.
Via = tuple[Place, ...]


class Broken(Exception):
    """What is being lowered cannot run."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = tuple(faults)


class Lowerer(Generic[AnyLinker]):
    """A format supplies `lower_suite` and `lower_case`. Either may raise Broken or Unreadable."""

    def __init__(self, linked: AnyLinker, picks: list[Pick] | None) -> None:
        self.linked = linked
        self.files = linked.files
        self.picks = None if picks is None or Pick(linked.source) in picks else picks
        # Where some cases have targets of their own: the names of the others, on which a broken case is an error.
        self.default_targets: tuple[str, ...] | None = None
        self._has_suite = False
        self._linked_errors: defaultdict[Entry, list[Finding]] = defaultdict(list)
        for shared in linked.findings:
            if stops_case(shared.finding):
                for entry in shared.entries:
                    self._linked_errors[entry].append(shared.finding)

    def lower_suite(self, suite: Suite) -> Suite:
        """Adds the targets and the other settings. It starts with `require_sound` on each frame that it reads."""
        raise NotImplementedError

    def lower_case(self, source: Source, entry: Entry, case: Case) -> Case:
        """Fills in a case that has its id, place and tags. Its entry has no errors, and `lower_suite` has returned."""
        raise NotImplementedError

    def frame_cases(self, source: Source) -> Iterable[Case]:
        """For cases that are no items of a list: one with the id of the frame's entry, and a row for each."""
        return ()

    def tags_of(self, entry: Entry) -> tuple[str, ...]:
        """A case that cannot run keeps them, so that a run by tag does not pass by leaving it out."""
        return entry.tags

    def suite(self) -> Suite:
        source = self.linked.source
        place = Place(source.path, source.head.block)
        suite = Suite(source.path, self.files.root, place, self._cases(), is_whole=self.picks is None)
        if self.linked.is_too_large:
            return replace(suite, cases=(), errors=tuple(self.faults(source, source.head)))
        try:
            suite = self.lower_suite(suite)
        except (Broken, Unreadable) as error:
            return replace(suite, errors=faults_of(error, place))
        self._has_suite = True
        return suite

    def faults(self, source: Source, entry: Entry) -> list[Fault]:
        """All that keeps an entry from running. Each has its `finding` in its place."""
        findings = [*source.errors(entry), *filter(stops_case, entry.findings), *self._linked_errors.get(entry, ())]
        if not findings:
            return []
        return [Problem(source.path, entry.block, finding).fault for finding in dict.fromkeys(findings)]

    def require_sound(self, source: Source, entry: Entry) -> None:
        if faults := self.faults(source, entry):
            raise Broken(faults)

    def _cases(self) -> Iterator[Case]:
        if self.picks is None:
            yield from self.file_cases(self.linked.source, ())
            return
        # Picks can overlap, as a row does with its case. These are the cases so far, each with its rows so far.
        seen: dict[tuple[Place, str], set[tuple[str, Block]]] = {}
        picked = [case for pick in self.picks for case in self.picked_cases(pick)]
        # A conversation goes as far as the pick that takes it furthest.
        longest = {(case.place, case.id): case for case in sorted(picked, key=lambda case: len(case.turns))}
        for case in picked:
            is_new = (key := (case.place, case.id)) not in seen
            taken = seen.setdefault(key, set())
            rows = tuple(row for row in case.rows or () if (row.id, row.place.block) not in taken)
            taken.update((row.id, row.place.block) for row in rows)
            if is_new or rows:
                whole = longest[key] if case.up_to else case
                yield replace(whole, rows=case.rows if is_new else rows)

    def picked_cases(self, pick: Pick) -> Iterable[Case]:
        if not self.linked.has_cases_of(pick.source):
            # Every case depends on a file of settings.
            return self.file_cases(self.linked.source, ())
        via = self.via(pick.source)
        cases = self.entry_cases(pick.source, pick.entry, via) if pick.entry else self.file_cases(pick.source, via)
        return cases if pick.turn is None else [self.up_to_turn(case, pick.turn) for case in cases]

    def up_to_turn(self, case: Case, index: int) -> Case:
        """The conversation as far as an item of its `turns`."""
        return first_turns(case, index + 1)

    def via(self, cases: Source) -> Via:
        if cases not in self.linked.includers:
            return ()
        source, facts = self.linked.includers[cases]
        # An edit may have taken the include away since this was linked.
        entry = source.head if facts is None else next(iter(source.groups.get(facts, ())), None)
        return (*self.via(source), _include_place(source, entry)) if entry else ()

    def file_cases(self, source: Source, via: Via) -> Iterator[Case]:
        if source is not self.linked.source and (faults := self.faults(source, source.head)):
            name, place = source.head.id or source.path.name, Place(source.path, source.head.block)
            yield Case(name, place, via=via, errors=tuple(faults), targets=self.default_targets or None, is_unread=True)
            return
        for entry in source.entries:
            yield from self.entry_cases(source, entry, via)
        yield from self._included_cases(source, source.head, via)
        yield from self.entry_cases(source, source.head, via)

    def _included_cases(self, source: Source, entry: Entry, via: Via) -> Iterator[Case]:
        for cases in self.linked.included.get(group_of(source, entry), ()):
            yield from self.file_cases(cases, (*via, _include_place(source, entry)))

    def entry_cases(self, source: Source, entry: Entry, via: Via) -> Iterable[Case]:
        if not entry.block.is_item:
            return [replace(case, via=via) for case in self.frame_cases(source)] if self._has_suite else ()
        return self.item_cases(source, entry, via, self.lower_case)

    def item_cases(
        self, source: Source, entry: Entry, via: Via, lower: Callable[[Source, Entry, Case], Case]
    ) -> Iterable[Case]:
        case = self._bare_case(source, entry, via)
        try:
            self.require_sound(source, entry)
            if entry.id is None:
                return self._included_cases(source, entry, via)
            return [lower(source, entry, case) if self._has_suite else case]
        except (Broken, Unreadable) as error:
            is_unread = entry.id is None or not entry.block.parsed.readable
            faults = faults_of(error, case.place)
            return [replace(case, errors=faults, targets=self.default_targets or None, is_unread=is_unread)]

    def _bare_case(self, source: Source, entry: Entry, via: Via) -> Case:
        place = Place(source.path, entry.block)
        name = source.unique_id(entry) or f"{source.path.name}:{place.line}"
        case = Case(name, place, via=via, tags=self.tags_of(entry))
        # Files of the same name in two folders can make up the same id.
        if entry.is_unnamed and self.linked.first_with_id.get(entry.id or "", source) is not source:
            return replace(case, id=f"{name}[{source.path.parent.name}]", parent=name)
        return case


def stops_case(finding: Finding) -> bool:
    return finding.severity == "error" or finding.code in (UNSUPPORTED, NO_ASSERTIONS)


def faults_of(error: Broken | Unreadable, place: Place) -> tuple[Fault, ...]:
    return error.faults if isinstance(error, Broken) else (Fault(str(error), place),)


def first_turns(case: Case, count: int) -> Case:
    """What applies at the end of a conversation is left out unless that is reached."""
    return case if count >= len(case.turns) else replace(case, turns=case.turns[:count], assertions=(), up_to=count)


def _include_place(source: Source, entry: Entry) -> Place:
    return Place(source.path, entry.block, () if entry.block.is_item else source.kind.list_path or ())
