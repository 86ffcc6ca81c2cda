"""The base of a front end's `Linked`. It follows files of cases, counts them, and finds the project's defaults."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from evalens.formats import globs
from evalens.formats.foreign.facts import CASES, FILE, Facts, Site, Use, sites
from evalens.formats.foreign.guide import ForeignGuide
from evalens.formats.foreign.reading import no_assertions
from evalens.formats.interface import Entry, Files, Kind, Linked, Shared, Source, Unreadable, Vocabulary, beside
from evalens.formats.native.kinds import PROJECT, PROJECT_NAMES
from evalens.formats.native.reach import MAX_INCLUDE_DEPTH, Follower
from evalens.formats.native.settings import Settings
from evalens.syntax.spans import Finding, KeyPath


class ForeignLinked(Linked):
    """It is made anew at each keystroke, so nothing in it may go over single entries.

    A front end's `__init__` checks its settings, calls `follow`, and supplies `suite` and `check_cases`.
    """

    def __init__(self, source: Source, files: Files) -> None:
        super().__init__(source)
        self.files = files
        # The files of cases that each group of entries, or a frame, splices in.
        self.included: dict[tuple[Source, Facts | None], list[Source]] = {}

    def check_cases(self, site: Site) -> None:
        """Called once for each group of cases."""

    def locate(self, source: Source, use: Use) -> Path:
        """The file, or the glob, that a use names."""
        return beside(source.path, use.value)

    def case_files(self, source: Source, use: Use) -> list[Path]:
        """Raises Unreadable."""
        path = self.locate(source, use)
        if not globs.is_glob(use.value):
            return [path]
        # The folders that lead to the pattern may have any characters in their names.
        steps = [step for step in use.value.replace("\\", "/").split("/") if step not in ("", ".")]
        pattern = steps[next((index for index, step in enumerate(steps) if globs.is_glob(step)), 0) :]
        folder = path.parents[min(len(pattern), len(path.parents)) - 1]
        if not (found := globs.find(self.files, folder, "/".join(pattern))):
            raise Unreadable(f"No file matches `{use.value}`.")
        return found

    def case_kind(self, path: Path) -> Kind:
        """How a file of cases is read. Raises Unreadable for one that cannot hold any."""
        raise NotImplementedError

    def follow(self) -> None:
        if self.source.kind.has_cases:
            self._follow(self.source, 0)
            self._check_twins()

    def _follow(self, source: Source, depth: int) -> None:
        self.case_sources.append(source)
        for site in sites(source):
            for use in site.facts.uses:
                if use.what in (FILE, CASES):
                    with self.reading(site, use.path):
                        self._open(site, use, depth)
            if site.facts.is_case:
                self.check_cases(site)

    def _open(self, site: Site, use: Use, depth: int) -> None:
        if use.what == FILE:
            self.files.require(self.locate(site.source, use))
            return
        if depth == MAX_INCLUDE_DEPTH:
            raise Unreadable(f"Files of cases are nested more than {MAX_INCLUDE_DEPTH} deep here.")
        included = self.included.setdefault(group_of(site.source, next(iter(site.entries))), [])
        for path in self.case_files(site.source, use):
            cases = self.files.source(path, self.case_kind(path))
            if cases in self.case_sources or len(site.entries) > 1:
                message = f"`{path.name}` is included twice, so each of its cases would be there twice."
                self.report(site, Finding("duplicate-id", message, use.path))
                continue
            if not len(cases) and not cases.head.findings and not cases.head.facts:
                self.report(
                    site, Finding("checks-nothing", f"`{path.name}` has no cases.", use.path, severity="warning")
                )
            included.append(cases)
            self._follow(cases, depth + 1)

    def _check_twins(self) -> None:
        """The largest file is only ever looked up, never walked."""
        *smaller, largest = sorted(self.case_sources, key=len)
        seen: dict[str, Source] = {}
        for source in (*smaller, largest) if smaller else ():
            for name in seen.keys() & source.ids.keys():
                first, second = sorted((seen[name], source), key=self.case_sources.index)
                finding = Finding("duplicate-id", f"A case in {first.path.name} has the id `{name}` too.", ("id",))
                self.findings.append(Shared(second, [one for one in second.ids[name] if not one.is_unnamed], finding))
            if source is not largest:
                seen.update(dict.fromkeys(source.ids, source))

    def report(self, site: Site, finding: Finding) -> None:
        self.findings.append(Shared(site.source, site.entries, finding))

    def report_no_assertions(self, site: Site, original: str, path: KeyPath = ()) -> None:
        self.report(site, no_assertions(original)._replace(path=path))

    @contextmanager
    def reading(self, site: Site, path: KeyPath) -> Iterator[None]:
        """Reports a file that cannot be read at the place that names it."""
        try:
            yield
        except Unreadable as error:
            self.report(site, Finding("missing-file", str(error), path))

    @cached_property
    def project(self) -> Settings | None:
        """The `targets`, `judge` and `embedder` of evalens.yaml. Ask for it while linking, and only if it is needed."""
        for name in PROJECT_NAMES:
            with suppress(Unreadable):
                return Settings(self.files.source(self.files.root / name, PROJECT), Follower(self.files, self.findings))
        return None

    @property
    def guide(self) -> ForeignGuide:
        return ForeignGuide(self)

    def count(self, source: Source, entry: Entry | None = None) -> int | None:
        if entry is not None:
            return self._count(source, entry)
        if source not in self.case_sources:
            return len(source)
        counts = ((self._count(source, next(iter(entries))), len(entries)) for entries in source.groups.values())
        return (self._count(source, source.head) or 0) + sum((1 if one is None else one) * many for one, many in counts)

    def _count(self, source: Source, entry: Entry) -> int | None:
        own = self.size(source, entry)
        if (included := self.included.get(group_of(source, entry))) is None:
            return own
        return (own or 0) + sum(self.count(one) or 0 for one in included)

    def size(self, source: Source, entry: Entry) -> int | None:
        """How many cases it stands for, apart from the files that it includes."""
        return (entry.facts or Facts()).size

    def turn_paths(self, source: Source, entry: Entry) -> list[KeyPath]:
        return []

    def vocabulary(self, source: Source, path: KeyPath, written: Any) -> Vocabulary:
        every = (site for cases in self.case_sources for site in sites(cases))
        return Vocabulary({name: "A variable" for site in every for name in sorted(site.facts.variables)}, {})


def group_of(source: Source, entry: Entry) -> tuple[Source, Facts | None]:
    return source, entry.facts if entry.block.is_item else None
