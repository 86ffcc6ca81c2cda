"""The base of every format's `Linked`. It follows files of cases, counts the cases, and reports findings."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evalens.formats.facts import CASES, Facts, Site, Use, head_site, sites
from evalens.formats.interface import Entry, Files, Kind, Linked, Shared, Source, Unreadable
from evalens.formats.limits import MAX_CASES, MAX_INCLUDE_DEPTH
from evalens.formats.lints import warning
from evalens.syntax.spans import Finding, KeyPath

# The items of a file that have equal facts, or with None its frame.
Group = tuple[Source, Facts | None]


class Linker(Linked):
    """It is made anew at each keystroke, so nothing in it may go over single entries.

    A format's `__init__` checks its settings and calls `follow`.
    """

    def __init__(self, source: Source, files: Files) -> None:
        super().__init__(source)
        self.files = files
        # The files of cases that each group splices in, and the other way round.
        self.included: dict[Group, list[Source]] = {}
        self.includers: dict[Source, Group] = {}
        # For each id that several files have: the first of them.
        self.first_with_id: dict[str, Source] = {}
        # It is past a limit, so its cases must not even be listed.
        self.is_too_large = False
        self._open: list[Path] = []

    def case_files(self, source: Source, use: Use) -> list[Path]:
        """The files of cases that a use names. Raises Unreadable."""
        raise NotImplementedError

    def case_kind(self, path: Path) -> Kind:
        """How a file of cases is read. Raises Unreadable for one that cannot hold any."""
        raise NotImplementedError

    def check_site(self, site: Site) -> None:
        """Called once for the frame and for each group of items of each file of cases."""

    def size(self, source: Source, entry: Entry) -> int | None:
        """How many cases an entry stands for, apart from the files that it includes. None for just one."""
        return (entry.facts or Facts()).size

    def report(self, site: Site, finding: Finding) -> None:
        self.findings.append(Shared(site.source, site.entries, finding))

    def refuse(self, message: str, path: KeyPath = ()) -> None:
        """The suite is past a limit. `path` is in its frame."""
        self.is_too_large = True
        self.report(head_site(self.source), Finding("limit", message, path or self.source.kind.list_path or (), "key"))

    @contextmanager
    def reading(self, site: Site, path: KeyPath) -> Iterator[None]:
        """Reports a file that cannot be read at the place that names it."""
        try:
            yield
        except Unreadable as error:
            self.report(site, Finding(error.code, str(error), path))

    @contextmanager
    def inside(self, path: Path) -> Iterator[None]:
        """For as long as the includes of a file are being followed."""
        self._open.append(path)
        yield
        self._open.pop()

    def require_room(self, path: Path, depth: int = 1) -> None:
        """Raises Unreadable unless a file, which is `depth` files deep with its own includes, can be included here."""
        if path in self._open:
            circle = " → ".join(one.name for one in (*self._open[self._open.index(path) :], path))
            raise Unreadable(f"These files include each other: {circle}.", "cyclic-include")
        if len(self._open) - 1 + depth > MAX_INCLUDE_DEPTH:
            raise Unreadable(f"Includes are nested more than {MAX_INCLUDE_DEPTH} deep here.", "limit")

    def follow(self) -> None:
        if self.source.kind.has_cases:
            self._follow(self.source)
            self._check_twins()
            self._check_count()

    def _follow(self, source: Source) -> None:
        self.case_sources.append(source)
        with self.inside(source.path):
            for site in sites(source):
                for use in site.facts.uses:
                    if use.what is CASES:
                        with self.reading(site, use.path):
                            self._include(site, use)
                self.check_site(site)

    def _include(self, site: Site, use: Use) -> None:
        group = group_of(site.source, next(iter(site.entries)))
        for path in self.case_files(site.source, use):
            kind = self.case_kind(path)
            self.require_room(path)
            cases = self.files.source(path, kind)
            if cases in self.includers or len(site.entries) > 1:
                message = f"`{path.name}` is included twice, so each of its cases would be there twice."
                self.report(site, Finding("duplicate-id", message, use.path))
                continue
            if not len(cases) and not cases.head.findings and not cases.head.facts:
                self.report(site, warning("checks-nothing", f"`{path.name}` has no cases.", use.path))
            self.included.setdefault(group, []).append(cases)
            self.includers[cases] = group
            self._follow(cases)

    def _check_twins(self) -> None:
        for name, (first, *others) in self._in_several_files(lambda source: source.ids).items():
            self.first_with_id[name] = first
            finding = Finding("duplicate-id", f"A case in {first.path.name} has the id `{name}` too.", ("id",))
            for source in others:
                self.findings.append(Shared(source, [one for one in source.ids[name] if not one.is_unnamed], finding))
        for content, (first, *others) in self._in_several_files(lambda source: source.contents).items():
            message = f"This case sends and checks the same as one in {first.path.name}."
            finding = warning("duplicate-case", message, part="first line")
            self.findings += (Shared(source, source.contents[content][:1], finding) for source in others)

    def _in_several_files(self, index_of: Callable[[Source], Mapping[Any, Any]]) -> dict[Any, list[Source]]:
        """Each key that several files have, with those files in order. The largest is only looked up, never walked."""
        *smaller, largest = sorted(self.case_sources, key=len)
        seen: set[Any] = set()
        shared: set[Any] = set()
        for source in smaller:
            shared |= index_of(source).keys() & seen
            seen.update(index_of(source))
        shared |= index_of(largest).keys() & seen
        holders: dict[Any, list[Source]] = {}
        for source in self.case_sources if shared else ():
            for key in index_of(source).keys() & shared:
                holders.setdefault(key, []).append(source)
        return holders

    def _check_count(self) -> None:
        if (count := self.count(self.source) or 0) > MAX_CASES:
            self.refuse(f"This suite has {count:,} cases, with one for each row. The limit is {MAX_CASES:,}.")

    def has_cases_of(self, source: Source) -> bool:
        return source in self.includers or (source is self.source and source.kind.has_cases)

    def count(self, source: Source, entry: Entry | None = None) -> int | None:
        if entry is not None:
            return self._count(source, entry)
        if not self.has_cases_of(source):
            return len(source)
        total = self._count(source, source.head) or 0
        for entries in source.groups.values():
            each = self._count(source, next(iter(entries)))
            total += len(entries) * (1 if each is None else each)
        return total

    def _count(self, source: Source, entry: Entry) -> int | None:
        own = self.size(source, entry)
        if (included := self.included.get(group_of(source, entry))) is None:
            return own
        return (own or 0) + sum(self.count(one) or 0 for one in included)


def group_of(source: Source, entry: Entry) -> Group:
    return source, entry.facts if entry.block.is_item else None
