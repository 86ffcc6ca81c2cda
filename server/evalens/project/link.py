"""A file that has been checked with all that it draws on, and the record of what that was."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from evalens.formats.interface import Entry, Format, Kind, Linked
from evalens.formats.names import PROJECT_NAMES
from evalens.project import disk
from evalens.project.file import File
from evalens.project.source import FileSource, Flagged
from evalens.syntax.spans import Finding

if TYPE_CHECKING:
    from evalens.project.workspace import Workspace


@dataclass(eq=False)
class Link:
    """It is also the `Files` through which its format reads the others."""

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
        if not (file := self._depend(path)).is_open and not file.is_regular:
            disk.require_file(path)
            file.is_regular = True

    def listing(self, folder: Path) -> dict[str, bool]:
        if (file := self._depend(folder)).listing is None:
            file.listing = disk.listing(folder)
        return file.listing

    def project_file(self) -> Path | None:
        # One may come under a usual name, or be open before it is first saved.
        unsaved = [path for name in PROJECT_NAMES if self._depend(path := self.root / name).is_open]
        if found := disk.project_file(self.root) or next(iter(unsaved), None):
            self._depend(found)
        return found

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
        return frozenset((path, with_cases.get(path, _version(path, file))) for path, file in files.items())

    @cached_property
    def flagged(self) -> dict[Path, list[Flagged]]:
        """What the checks across entries found, by file."""
        found: dict[Path, list[Flagged]] = {}
        for shared in self.linked.findings:
            group = Flagged(cast(FileSource, shared.source), shared.entries, partial(_always, shared.finding))
            found.setdefault(shared.source.path, []).append(group)
        return found


def _version(path: Path, file: File) -> Hashable:
    # Python runs as it was saved.
    return file.buffer.last_edit if file.buffer and path.suffix != ".py" else file.stamp


def _always(finding: Finding, entry: Entry) -> list[Finding]:
    return [finding]
