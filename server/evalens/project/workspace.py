"""The one loader. The editor, the CLI and the SDK all read files through a workspace."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from evalens.formats import signs
from evalens.formats.interface import Entry, Format, Kind, Linked, Unreadable
from evalens.formats.lints.silence import is_silenced
from evalens.formats.names import PROJECT_NAMES
from evalens.model.suite import Problem
from evalens.project import disk
from evalens.project.recognition import Recogniser, eval_files, known_as
from evalens.project.source import FileSource, Listener
from evalens.syntax.buffer import Buffer
from evalens.syntax.spans import Position

# A keystroke in a longer file than this does not change its format. A paste can.
_SHORT_FILE = 300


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
    format: str | None = None
    is_recognised: bool = False
    # A glob of the project file decided that.
    is_set: bool = False
    # It is open, and looks like a piece of some suite.
    may_be_part: bool = False
    # For a folder.
    listing: dict[str, bool] | None = None


@dataclass(eq=False)
class Link:
    """A linked file, and the reader through which it saw the others."""

    workspace: Workspace
    owner: Path
    root: Path
    format: Format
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

    def listing(self, folder: Path) -> dict[str, bool]:
        if (file := self._depend(folder)).listing is None:
            file.listing = disk.listing(folder)
        return file.listing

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
        files = {path: file for path in self.paths if (file := self.workspace.file(path)).listing is None}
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
        """Returns whether its format has changed."""
        start = _start(file.buffer) if file.is_open and file.buffer and signs.needs_text(path) else None
        found = self._recogniser.format_of(path, start, file.format if is_steady else None)
        is_changed = file.is_recognised and found != file.format
        file.format, file.is_recognised, file.is_set = found, True, bool(self._recogniser.setting(path))
        file.may_be_part = found is None and signs.may_be_part(start or "")
        if is_changed:
            file.sources = {}
            self._suites.clear()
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
        if (root := self._roots.get(path)) is None:
            root = self._roots[path] = disk.find_root(path, self.homes)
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
                if known := self.identify(path):
                    yield self.source(path, known[1])

    def _case_files(self, folder: Path) -> list[list[Path]]:
        """The suites, and then the datasets."""
        if folder not in self._suites:
            # An open file counts before it is first saved.
            opened = (one for one, file in self._files.items() if file.is_open and folder in one.parents)
            files = sorted({*eval_files(folder), *opened})
            kinds = {one: found[1] for one in files if (found := self.identify(one)) and found[1].has_cases}
            self._suites[folder] = [[one for one in kinds if kinds[one].is_suite is wanted] for wanted in (True, False)]
        return self._suites[folder]

    def _may_use(self, owner: Path, path: Path) -> bool:
        """Spares the parsing of large files that name no other file."""
        if owner in self._links or self.file(owner).sources:
            return True
        if self.file(owner).format != signs.NATIVE:
            # Other tools' suites have globs, and their datasets name no files.
            return bool((known := self.identify(owner)) and known[1].is_suite)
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
        self._recognise(path, file)

    def close(self, path: Path) -> None:
        file = self.file(path)
        file.is_open = False
        if file.users:
            self._reload(path, file)
        else:
            del self._files[path]

    def edit(self, path: Path, start: Position, end: Position, text: str) -> None:
        """A source that needs a whole parse for this is left behind, for `catch_up` or a plan to bring level."""
        (buffer := self.buffer(path)).edit(start, end, text)
        if len(buffer.lines) <= _SHORT_FILE or end[0] - start[0] > 1 or text.count("\n") > 1:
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
        rescan = rescan or any(self._files[path].format for path in changed)
        for path in changed:
            self._reload(path, self._files[path])
        if rescan or not self._recogniser.is_current:
            self._recogniser, rescan = Recogniser(), True
            changed += self._recognise_again()
        if rescan or any(self.identify(path) for path in changed):
            roots, self._roots = self._roots, {}
            self._suites.clear()
            for path, root in roots.items():
                if self.root(path) != root:
                    self._links.pop(path, None)
        return changed

    def _recognise_again(self) -> list[Path]:
        """The files whose format a project file has changed. An open one is steady unless a glob gave it its format."""
        known = [(path, file) for path, file in self._files.items() if file.is_recognised]
        return [path for path, file in known if self._recognise(path, file, file.is_open and not file.is_set)]

    def _reload(self, path: Path, file: File) -> None:
        file.stamp, file.listing = disk.stamp(path), None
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
