"""What one entry asks of the rest of its suite. Checks across files run once for all entries with equal facts."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from evalens.formats.interface import Entry, Source
from evalens.model.shapes import Mark
from evalens.syntax.spans import KeyPath

# The uses that every format has: a file that must exist, and files of cases to splice in.
FILE, CASES = Mark.FILE, Mark.CASES


class Use(NamedTuple):
    """Something that is named at `path`."""

    what: Mark | str
    # Hashable. For a file: its name as written, less any `file://`. For cases, that can be a glob.
    value: Any
    path: KeyPath
    # For a file of code: the function in it.
    function: str = ""
    # The built-in names of templates at that place, which an included file's templates get too.
    given: frozenset[str] = frozenset()


class Facts(NamedTuple):
    """Put in nothing that differs from case to case, such as an input: each new value costs every keystroke."""

    uses: tuple[Use, ...] = ()
    is_case: bool = False
    # True too where errors hide whether it has any.
    has_assertions: bool = False
    variables: frozenset[str] = frozenset()
    # How many cases it stands for, unless it is just one.
    size: int | None = None
    # What only its own format asks about.
    traits: Any = None


class Site(NamedTuple):
    """Entries of one file that have the same facts, and so the same findings."""

    source: Source
    entries: Collection[Entry]
    facts: Facts


def head_site(source: Source) -> Site:
    return Site(source, (source.head,), source.head.facts or Facts())


def item_sites(source: Source) -> Iterator[Site]:
    return (Site(source, entries, facts or Facts()) for facts, entries in source.groups.items())


def sites(source: Source) -> Iterator[Site]:
    yield head_site(source)
    yield from item_sites(source)
