"""What navigation and fixes need from a format: where its files name things, and how it writes them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from evalens.model.assertions import AssertionSpec
from evalens.model.suite import Place
from evalens.syntax.spans import KeyPath
from evalens.syntax.values import as_text

if TYPE_CHECKING:
    from evalens.formats.interface import Entry, Source

SymbolKind = Literal["case", "turn", "assertion", "target", "prompt", "include", "more"]


class Mention(NamedTuple):
    """A value that names a file, a function in a file, or a place in one. The file need not exist."""

    path: KeyPath
    file: Path
    function: str = ""
    place: Place | None = None


class Heading(NamedTuple):
    """A value that the outline shows."""

    path: KeyPath
    kind: SymbolKind
    name: str
    detail: str = ""
    children: tuple[Heading, ...] = ()


class Put(NamedTuple):
    """A change of an entry's value. Mappings that are missing on the way are made."""

    path: KeyPath
    value: Any
    # The value is a list of items to add to the list that is there, if there is one.
    extends: bool = False
    # A new key follows the first of these that is there. Otherwise it comes last.
    after: tuple[str, ...] = ()


class Guide(Protocol):
    """To the files of one suite. An entry that it is asked about may have errors."""

    def mentions(self, source: Source, entry: Entry) -> Iterator[Mention]: ...

    def headings(self, source: Source, entry: Entry) -> tuple[Heading, ...]: ...

    def variable(self, source: Source | None, entry: Entry | None, path: KeyPath, name: str) -> Iterator[Place]:
        """Where a name that a template uses gets its value. A prompt file has no source and no entry."""

    def own_assertions(self, entry: Entry) -> list[AssertionSpec]:
        """Those on its final output that are written in a case with no errors, as far as they are known unlowered."""

    def set_expected(self, holder: KeyPath, text: str) -> Put | None:
        """For the case or the turn at `holder`. None if the format has no way to write it."""

    def add_assertions(self, holder: KeyPath, specs: list[AssertionSpec]) -> Put | None: ...


def text_under(holder: Any, *names: str) -> str:
    """The value of the first of these keys that a mapping has. What is no mapping stands for itself."""
    values = [holder.get(name) for name in names] if isinstance(holder, dict) else [holder]
    return next((as_text(value) for value in values if value is not None), "")


def items_under(holder: Any, path: KeyPath, name: str) -> list[tuple[KeyPath, Any]]:
    """Each item of a mapping's list, with its path. `path` is that of the mapping."""
    items = holder.get(name) if isinstance(holder, dict) else None
    return [((*path, name, index), item) for index, item in enumerate(items)] if isinstance(items, list) else []
