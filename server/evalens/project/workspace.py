"""The one loader. The editor, the CLI and the SDK all read files through a workspace."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from evalens.formats import signs
from evalens.formats.interface import Entry, Format, Kind, Unreadable
from evalens.formats.lints.silence import is_silenced
from evalens.model.suite import Problem
from evalens.project import disk
from evalens.project.catalog import Catalog
from evalens.project.file import File
from evalens.project.link import Link
from evalens.project.recognition import Recogniser, known_as
from evalens.project.source import FileSource, Flagged, Listener
from evalens.syntax.buffer import Buffer
from evalens.syntax.spans import Position

# A keystroke in a longer file than this does not change its format. A paste can.
_SHORT_FILE = 300


class Workspace:
    def __init__(self, homes: Iterable[Path] = ()) -> None:
        self.homes = list(homes)
        self.on_change: Listener | None = None
        self._files: dict[Path, File] = {}
        self._links: dict[Path, Link] = {}
        self._opened: set[Path] = set()
        # These two are by folder.
        self._roots: dict[Path, Path] = {}
        self._catalogs: dict[Path, Catalog] = {}
        self._recogniser = Recogniser()

    def identify(self, path: Path) -> tuple[Format, Kind] | None:
        if not (file := self.file(path)).is_recognised:
            self._recognise(path, file)
        return known_as(file.format, path)

    def may_be_suite(self, path: Path) -> bool:
        """For a file that has been made or deleted. What one that is gone held can no longer be told."""
        is_gone = signs.needs_text(path) and disk.stamp(path) is None
        return is_gone or self._recogniser.format_of(path) is not None

    def _recognise(self, path: Path, file: File, is_steady: bool = False) -> bool:
        """Returns whether its format has changed. A steady file keeps its format until it clearly has another."""
        start = _start(file.buffer) if file.is_open and file.buffer and signs.needs_text(path) else None
        found = self._recogniser.format_of(path, start, file.format if is_steady else None)
        is_changed = file.is_recognised and found != file.format
        file.format, file.is_recognised, file.is_set = found, True, bool(self._recogniser.setting(path))
        file.may_be_part = found is None and signs.may_be_part(start or "")
        if is_changed:
            file.sources = {}
            self._catalogs.clear()
            self.unlink(path)
        return is_changed

    def file(self, path: Path) -> File:
        if (file := self._files.get(path)) is None:
            file = self._files[path] = File(stamp=disk.stamp(path))
        return file

    def buffer(self, path: Path) -> Buffer:
        file = self.file(path)
        if file.buffer is None:
            file.buffer = Buffer(disk.read_text(path))
        return file.buffer

    def source(self, path: Path, kind: Kind) -> FileSource:
        sources = self.file(path).sources
        if kind not in sources:
            sources[kind] = FileSource(path, kind, self.buffer(path), self._tell)
        return sources[kind]

    def _tell(self, source: FileSource, removed: list[Entry], added: list[Entry]) -> None:
        if self.on_change:
            self.on_change(source, removed, added)

    def root(self, path: Path) -> Path:
        if (root := self._roots.get(path.parent)) is None:
            root = self._roots[path.parent] = disk.find_root(path, self.homes)
        return root

    def link(self, path: Path) -> Link:
        """Raises Unreadable."""
        if (link := self._links.get(path)) is None:
            if (known := self.identify(path)) is None:
                advice = "A suite's name ends in `.eval.yaml`. For another tool's file, see `formats` in evalens.yaml."
                raise Unreadable(f"`{path.name}` is not an eval file. {advice}")
            link = Link(self, path, self.root(path), known[0])
            link.linked = known[0].link(link.source(path, known[1]), link)
            self._links[path] = link
        return link

    def may_have_links(self, path: Path) -> bool:
        """Spares the search for suites when a file has nothing to do with evals."""
        is_data = path.suffix.lower() in (".csv", ".tsv", ".jsonl")
        return bool(self.identify(path) or is_data or self.file(path).users or self.file(path).may_be_part)

    def links(self, path: Path) -> list[Link]:
        """What a file is checked and run under: the suites that use it, else itself."""
        known = self.identify(path)
        # A suite, or a project file.
        if known and (known[1].is_suite or known[1].list_path is None):
            owners = [path, *sorted(self.file(path).users - {path})]
            return [link for link in self._readable(owners) if link.linked.source.kind.is_suite or link.owner == path]
        catalog = self._catalog(self.root(path))
        candidates = self._may_use(path, catalog) - {path}
        for of_kind in (catalog.suites, catalog.datasets):
            if links := [link for link in self._readable(sorted(candidates & of_kind)) if path in link.paths]:
                return [link for link in links if not any(link.is_part_of(other) for other in links)] or links
        return list(self._readable([path])) if known else []

    def users(self, path: Path) -> list[Link]:
        """Every suite and dataset of its project that draws on a file."""
        candidates = self._may_use(path, self._catalog(self.root(path)))
        return [link for link in self._readable(sorted(candidates)) if path in link.paths]

    def case_sources(self, folder: Path) -> Iterator[FileSource]:
        """The suites and datasets in and below a folder. Each is read as it is reached."""
        catalog = self._catalog(folder)
        for path in (*sorted(catalog.suites), *sorted(catalog.datasets)):
            with suppress(Unreadable):
                if known := self.identify(path):
                    yield self.source(path, known[1])

    def _catalog(self, folder: Path) -> Catalog:
        if folder not in self._catalogs:
            saved = filter(self._recogniser.format_of, disk.walk(folder, descend=not disk.is_vast(folder)))
            # An open file counts before it is first saved.
            paths = {*saved, *(path for path in self._opened if folder in path.parents)}
            known = {path: found[1] for path in paths if (found := self.identify(path))}
            files = {path: (self.file(path).format, kind) for path, kind in known.items() if kind.has_cases}
            self._catalogs[folder] = Catalog(files, watch=self.file)
        return self._catalogs[folder]

    def _may_use(self, path: Path, catalog: Catalog) -> set[Path]:
        """Spares the parsing of files that have nothing to do with this one. A linked file has said what it uses."""
        not_linked = (catalog.may_use(path, self._opened) | catalog.foreign_suites).difference(self._links)
        return not_linked | self.file(path).users

    def _readable(self, paths: Iterable[Path]) -> Iterator[Link]:
        for path in paths:
            try:
                yield self.link(path)
            except Unreadable:
                continue

    def problems(self, path: Path, links: Iterable[Link]) -> list[Problem]:
        """A file's own problems, and those that the given suites have with it."""
        return self.problems_near(path, links, 0, sys.maxsize)[0]

    def problems_near(self, path: Path, links: Iterable[Link], line: int, most: int) -> tuple[list[Problem], int]:
        """A kind of problem that more than `most` entries have is given only near a line.

        So a rare error far away is never hidden by many warnings. The number counts the entries that were passed
        over, once for each kind, even if they are silenced.
        """
        found: dict[Problem, None] = {}
        passed_over = 0
        for group in self._flagged(path, list(links)):
            entries = group.entries
            if len(entries) > most:
                entries = [entry for entry in group.source.entries_near(line, most) if entry in group.entries]
                passed_over += len(group.entries) - len(entries)
            found |= {Problem(path, entry.block, one): None for entry in entries for one in group.findings(entry)}
        lines = buffer.lines if (buffer := self.file(path).buffer) else [""]
        return [problem for problem in found if not is_silenced(problem, lines)], passed_over

    def _flagged(self, path: Path, links: list[Link]) -> Iterator[Flagged]:
        for source in self.file(path).sources.values():
            if any(source in link.sources for link in links):
                yield from source.flagged()
        for link in links:
            yield from link.flagged.get(path, ())

    def open(self, path: Path, text: str) -> None:
        file = self.file(path)
        file.is_open = True
        self._opened.add(path)
        self.replace(path, text)
        self._recognise(path, file)

    def close(self, path: Path) -> None:
        file = self.file(path)
        file.is_open = False
        self._opened.discard(path)
        # A catalog holds for what was on disk, and this may have been saved since.
        if self.identify(path):
            self._catalogs.clear()
        if file.users:
            self._reload(path, file)
        else:
            del self._files[path]

    def edit(self, path: Path, start: Position, end: Position, text: str) -> None:
        """A source that needs a whole parse for this is left behind, for `catch_up` or a plan to bring level."""
        (buffer := self.buffer(path)).edit(start, end, text)
        is_keystroke = end[0] - start[0] <= 1 and text.count("\n") <= 1
        if len(buffer.lines) <= _SHORT_FILE or not is_keystroke:
            self._recognise(path, self.file(path), is_steady=True)
        self._follow(path)

    def replace(self, path: Path, text: str) -> None:
        file = self.file(path)
        if file.buffer is None:
            file.buffer = Buffer(text)
        else:
            file.buffer.replace(text)
        if file.is_open:
            self._recognise(path, file, is_steady=True)
        self._follow(path)

    def _follow(self, path: Path) -> None:
        for source in self.file(path).sources.values():
            if not source.document.is_current:
                source.follow_edit()
        self.unlink(path)

    def behind(self, path: Path) -> list[FileSource]:
        return [source for source in self.file(path).sources.values() if not source.document.is_current]

    def unlink(self, path: Path) -> None:
        for owner in self.file(path).users:
            self._links.pop(owner, None)

    def refresh(self, rescan: bool = False) -> list[Path]:
        """Take in what has changed on disk, and return those files. `rescan` also looks for new suites."""
        changed = [path for path, file in self._files.items() if not file.is_open and file.stamp != disk.stamp(path)]
        rescan = rescan or any(self._files[path].format for path in changed) or not self._recogniser.is_current
        for path in changed:
            self._reload(path, self._files[path])
        if rescan:
            self._recogniser = Recogniser()
            changed += self._recognise_again()
        if rescan or any(self.identify(path) for path in changed):
            self._roots.clear()
            self._catalogs.clear()
            self._links = {path: link for path, link in self._links.items() if self.root(path) == link.root}
        return changed

    def _recognise_again(self) -> list[Path]:
        """The files whose format a project file has changed. An open one is steady unless a glob gave it its format."""
        known = [(path, file) for path, file in self._files.items() if file.is_recognised]
        return [path for path, file in known if self._recognise(path, file, file.is_open and not file.is_set)]

    def _reload(self, path: Path, file: File) -> None:
        file.stamp, file.is_regular, file.listing = disk.stamp(path), False, None
        if file.is_recognised:
            self._recognise(path, file)
        try:
            if file.buffer is not None:
                self.replace(path, disk.read_text(path))
        except Unreadable:
            file.buffer, file.sources = None, {}
        self.unlink(path)


def _start(buffer: Buffer) -> str:
    """As much as tells formats apart."""
    lines, size = [], 0
    for line in buffer.lines:
        lines.append(line[: signs.SAMPLE])
        if (size := size + len(line) + 1) > signs.SAMPLE:
            break
    return "\n".join(lines)
