"""What the rest of evalens knows of a format, and what a format knows of the project."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from msgspec import Struct

from evalens.formats.guide import Guide
from evalens.model.shapes import Shape
from evalens.model.suite import Suite
from evalens.syntax.block import Block
from evalens.syntax.language import Language
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import as_text


class Entry(Struct, eq=False):
    """One block, read without a look at the rest of its file or at any other."""

    block: Block
    # None if it has errors. Otherwise what its format needs to lower it.
    spec: Any
    findings: tuple[Finding, ...]
    # All that checks across entries need to know of it. Those run once for all the entries with equal facts.
    facts: Any = None
    id: str | None = None
    # Its id was made up, so another entry may have the same one.
    is_unnamed: bool = False
    # Equal for cases that send and check the same.
    content: int | None = None

    @property
    def tags(self) -> tuple[str, ...]:
        """As they are written, so an entry with errors has them too."""
        value = self.block.value
        if not isinstance(value, dict) or not (tags := value.get("tags")):
            return ()
        return tuple(str(as_text(one)) for one in (tags if isinstance(tags, list) else [tags]))


@dataclass(frozen=True, eq=False)
class Kind:
    """A kind of file."""

    name: str
    # Where its list of items is: under a top-level key, at the root, or nowhere.
    list_path: KeyPath | None
    language: Callable[[Path], Language]
    read: Callable[[Path, Block], Entry]
    shape: Shape | None = None
    # It runs by itself, so it is where checks across files start.
    is_suite: bool = False
    has_cases: bool = False
    # Where an entry can hold a comment as text, for a language that has none.
    comment_path: KeyPath = ()


class EntryIndex(Protocol):
    def note(self, entry: Entry) -> None: ...

    def forget(self, entry: Entry) -> None: ...


AnyIndex = TypeVar("AnyIndex", bound=EntryIndex)


class Source(Protocol):
    """A file of some kind, kept read as it is edited."""

    path: Path
    kind: Kind

    @property
    def lines(self) -> list[str]: ...

    @property
    def head(self) -> Entry:
        """The entry of the frame."""

    @property
    def entries(self) -> list[Entry]:
        """Those of the items, in file order. This takes time in proportion to their number."""

    @property
    def groups(self) -> dict[Any, dict[Entry, None]]:
        """The items' entries by their facts."""

    @property
    def ids(self) -> dict[str, list[Entry]]: ...

    @property
    def contents(self) -> dict[int, list[Entry]]: ...

    def indexed(self, make: Callable[[str], AnyIndex], name: str) -> AnyIndex:
        """`make(name)`, told of all the entries when it is first asked for, and from then on of each change."""

    def __len__(self) -> int: ...

    def index(self, entry: Entry) -> int: ...

    def unique_id(self, entry: Entry) -> str:
        """Its id, with a number added where a made-up one is shared."""

    def errors(self, entry: Entry) -> list[Finding]:
        """An entry's own errors, and those that come from its place in the file, such as a duplicate id."""


class Unreadable(Exception):
    """A file cannot be read. The message says why."""

    def __init__(self, message: str, code: str = "missing-file") -> None:
        super().__init__(message)
        self.code = code


class Files(Protocol):
    """Reads files, unsaved buffers first, and records that the reader depends on them. Raises Unreadable."""

    root: Path

    def source(self, path: Path, kind: Kind) -> Source: ...

    def text(self, path: Path) -> str: ...

    def require(self, path: Path) -> None: ...

    def project_file(self) -> Path | None:
        """The project's `evalens.yaml`, however its name is spelt. None if it has none."""

    def listing(self, folder: Path) -> dict[str, bool]:
        """Each name in a folder, with whether it is a folder. Empty if there is no such folder."""


@lru_cache(maxsize=4096)
def beside(file: Path, name: str) -> Path:
    """The path that a file means by `name`. Either slash separates folders, so that files travel between systems."""
    return Path(os.path.normpath(file.parent / name.replace("\\", "/")))


class Shared(NamedTuple):
    """One finding that holds for each of many entries."""

    source: Source
    entries: Collection[Entry]
    finding: Finding


class Pick(NamedTuple):
    """A part of a suite: all that a file or one entry of it takes part in. `turn` ends a conversation early."""

    source: Source
    entry: Entry | None = None
    turn: int | None = None


class Vocabulary(NamedTuple):
    """What can be named at some place in a suite, each with a word on where it comes from."""

    variables: dict[str, str]
    targets: dict[str, str]


class Linked:
    """A suite with the files that it draws on, checked as a whole."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.findings: list[Shared] = []
        # The files whose cases it runs, its own first.
        self.case_sources: list[Source] = []
        # The files whose rows its cases run over.
        self.data_sources: list[Source] = []
        # False if code generates some of its cases, so that only a run can count them.
        self.is_counted = True

    @property
    def controls_line(self) -> int | None:
        """Where it declares a reference and faults for an audit, if it does."""
        return None

    @property
    def guide(self) -> Guide:
        raise NotImplementedError

    def suite(self, picks: list[Pick] | None = None) -> Suite:
        """Its `cases` are lowered as they are iterated."""
        raise NotImplementedError

    def count(self, source: Source, entry: Entry | None = None) -> int | None:
        """How many cases a file or an entry stands for. None for an entry that is just one case."""
        raise NotImplementedError

    def turn_paths(self, source: Source, entry: Entry) -> list[KeyPath]:
        """Where an entry has turns that a conversation can be run up to."""
        raise NotImplementedError

    def vocabulary(self, source: Source, path: KeyPath, written: Any) -> Vocabulary:
        """For the place at `path` in a file, around which the half-written text reads as `written`."""
        raise NotImplementedError


class Format(Protocol):
    def kind_of(self, path: Path) -> Kind | None:
        """The kind of a file that is known to be this format's, by its name."""

    def link(self, source: Source, files: Files) -> Linked:
        """Check a suite, or another file that no suite uses, across its entries and files."""

    def offers(self, shape: Shape, path: Path) -> bool:
        """Whether a file can be named in a slot of this shape."""
