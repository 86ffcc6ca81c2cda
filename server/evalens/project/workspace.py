"""The one loader. The editor, the CLI and the SDK all read files through a workspace."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from evalens.formats.interface import Entry, Kind, Linked, Unreadable
from evalens.formats.lints.silence import is_silenced
from evalens.formats.native.kinds import PROJECT_NAMES
from evalens.model.suite import Problem
from evalens.project import disk
from evalens.project.source import FileSource, Listener
from evalens.syntax.buffer import Buffer
from evalens.syntax.spans import Position


@dataclass(eq=False)
class File:
    buffer: Buffer | None = None
    # The editor has it open, so the buffer counts and the disk does not.
    is_open: bool = False
    stamp: disk.Stamp = None
    # A file can be read as more than one kind.
    sources: dict[Kind, FileSource] = field(default_factory=dict)
    # The files whose links depend on this one.
    users: set[Path] = field(default_factory=set)


@dataclass(eq=False)
class Link:
    """A linked file, and the reader through which it saw the others."""

    workspace: Workspace
    owner: Path
    root: Path
    linked: Linked = field(init=False)
    paths: set[Path] = field(default_factory=set)
    sources: dict[FileSource, None] = field(default_factory=dict)

    def source(self, path: Path, kind: Kind) -> FileSource:
        self._depend(path)
        source = self.workspace.source(path, kind)
        self.sources[source] = None
        return source

    def text(self, path: Path) -> str:
        self._depend(path)
        return self.workspace.buffer(path).text

    def require(self, path: Path) -> None:
        if not (file := self._depend(path)).is_open and file.stamp is None:
            disk.require_file(path)

    def _depend(self, path: Path) -> File:
        self.paths.add(path)
        file = self.workspace.file(path)
        file.users.add(self.owner)
        return file

    def is_part_of(self, other: Link) -> bool:
        """A dataset that another one includes runs only there, unless they include each other."""
        return self.owner in other.paths and other.owner not in self.paths

    @cached_property
    def basis(self) -> Hashable:
        """Changes with all that a case's result depends on, apart from the text of the case and of its row."""
        sources = (*self.linked.case_sources, *self.linked.data_sources)
        with_cases = {source.path: source.head.block.text for source in sources}
        files = {path: self.workspace.file(path) for path in self.paths}
        return frozenset(
            (path, with_cases.get(path, file.buffer.last_edit if file.buffer and path.suffix != ".py" else file.stamp))
            for path, file in files.items()
        )

    def problems(self, path: Path) -> Iterator[Problem]:
        for shared in self.linked.findings:
            if shared.source.path == path:
                yield from shared.problems()


class Workspace:
    def __init__(self, homes: Iterable[Path] = ()) -> None:
        self.homes = list(homes)
        self.on_change: Listener | None = None
        self._files: dict[Path, File] = {}
        self._links: dict[Path, Link] = {}
        self._roots: dict[Path, Path] = {}
        self._suites: dict[Path, list[list[Path]]] = {}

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
        if (root := self._roots.get(path)) is None:
            root = self._roots[path] = disk.find_root(path, self.homes)
        return root

    def link(self, path: Path) -> Link:
        """Raises Unreadable."""
        if (link := self._links.get(path)) is None:
            if (known := disk.identify(path)) is None:
                raise Unreadable(f"`{path.name}` is not an eval file. A suite's name ends in `.eval.yaml`.")
            link = Link(self, path, self.root(path))
            link.linked = known[0].link(link.source(path, known[1]), link)
            self._links[path] = link
        return link

    def links(self, path: Path) -> list[Link]:
        """What a file is checked and run under: the suites that use it, else itself."""
        known = disk.identify(path)
        if known and (known[1].is_suite or known[1].list_path is None):
            owners = [path, *sorted(self.file(path).users - {path})]
            return [link for link in self._readable(owners) if link.linked.source.kind.is_suite or link.owner == path]
        for owners in self._case_files(self.root(path)):
            owners = [one for one in owners if one != path and self._may_use(one, path)]
            if links := [link for link in self._readable(owners) if path in link.paths]:
                return [link for link in links if not any(link.is_part_of(other) for other in links)] or links
        return list(self._readable([path])) if known else []

    def users(self, path: Path) -> list[Link]:
        """Every suite and dataset of its project that draws on a file."""
        known = sorted(self.file(path).users)
        owners = [one for owners in self._case_files(self.root(path)) for one in owners if self._may_use(one, path)]
        return [link for link in self._readable(dict.fromkeys([*owners, *known])) if path in link.paths]

    def case_sources(self, folder: Path) -> Iterator[FileSource]:
        """The suites and datasets in and below a folder. Each is read as it is reached."""
        for path in (path for paths in self._case_files(folder) for path in paths):
            with suppress(Unreadable):
                if known := disk.identify(path):
                    yield self.source(path, known[1])

    def _case_files(self, folder: Path) -> list[list[Path]]:
        """The suites, and then the datasets."""
        if folder not in self._suites:
            # An open file counts before it is first saved.
            opened = (one for one, file in self._files.items() if file.is_open and folder in one.parents)
            files = sorted({*disk.eval_files(folder), *opened})
            kinds = {one: found[1] for one in files if (found := disk.identify(one)) and found[1].has_cases}
            self._suites[folder] = [[one for one in kinds if kinds[one].is_suite is wanted] for wanted in (True, False)]
        return self._suites[folder]

    def _may_use(self, owner: Path, path: Path) -> bool:
        """Spares the parsing of large files that name no other file."""
        if owner in self._links or self.file(owner).sources:
            return True
        try:
            text = self.buffer(owner).text
        except Unreadable:
            return False
        return path.name in text or "include" in text or path.name in PROJECT_NAMES

    def _readable(self, paths: Iterable[Path]) -> Iterator[Link]:
        for path in paths:
            try:
                yield self.link(path)
            except Unreadable:
                continue

    def problems(self, path: Path, links: Iterable[Link]) -> list[Problem]:
        """A file's own problems, and those that the given suites have with it."""
        links = list(links)
        sources = [
            source for source in self.file(path).sources.values() if any(source in link.sources for link in links)
        ]
        own = (problem for source in sources for problem in source.problems())
        found = dict.fromkeys([*own, *(problem for link in links for problem in link.problems(path))])
        lines = buffer.lines if (buffer := self.file(path).buffer) else [""]
        return [problem for problem in found if not is_silenced(problem, lines)]

    def open(self, path: Path, text: str) -> None:
        file = self.file(path)
        file.is_open = True
        self.replace(path, text)

    def close(self, path: Path) -> None:
        file = self.file(path)
        file.is_open = False
        if file.users:
            self._reload(path, file)
        else:
            del self._files[path]

    def edit(self, path: Path, start: Position, end: Position, text: str) -> None:
        """A source that needs a whole parse for this is left behind, for `catch_up` or a plan to bring level."""
        self.buffer(path).edit(start, end, text)
        self._follow(path)

    def replace(self, path: Path, text: str) -> None:
        file = self.file(path)
        if file.buffer is None:
            file.buffer = Buffer(text)
        else:
            file.buffer.replace(text)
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
        for path in changed:
            self._reload(path, self._files[path])
        if rescan or any(disk.identify(path) for path in changed):
            roots, self._roots = self._roots, {}
            self._suites.clear()
            for path, root in roots.items():
                if self.root(path) != root:
                    self._links.pop(path, None)
        return changed

    def _reload(self, path: Path, file: File) -> None:
        file.stamp = disk.stamp(path)
        try:
            if file.buffer is not None:
                self.replace(path, disk.read_text(path))
        except Unreadable:
            file.buffer, file.sources = None, {}
        self.unlink(path)
