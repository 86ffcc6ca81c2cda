"""Navigation in other tools' files, from their entries' facts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from evalens.formats.data import column_place
from evalens.formats.facts import CASES, FILE, Facts, sites
from evalens.formats.guide import Heading, Mention, Put
from evalens.formats.interface import Entry, Source
from evalens.model.assertions import AssertionSpec
from evalens.model.suite import Place
from evalens.syntax.spans import KeyPath
from evalens.syntax.values import as_text

if TYPE_CHECKING:
    from evalens.formats.foreign.linked import ForeignLinked


class ForeignGuide:
    def __init__(self, linked: ForeignLinked) -> None:
        self.linked = linked

    def mentions(self, source: Source, entry: Entry) -> Iterator[Mention]:
        for use in entry.facts.uses if isinstance(entry.facts, Facts) else ():
            if use.what in (FILE, CASES):
                yield Mention(use.path, self.linked.locate(source, use), use.function)

    def headings(self, source: Source, entry: Entry) -> tuple[Heading, ...]:
        value = entry.block.value
        if not entry.block.is_item or not source.kind.has_cases:
            return tuple(_inside(value, ()))
        if entry.id is None:
            return (Heading((), "include", as_text(value)),)
        return (
            Heading(
                (), "case", source.unique_id(entry), _text(value, "description", "input"), tuple(_inside(value, ()))
            ),
        )

    def variable(self, source: Source | None, entry: Entry | None, path: KeyPath, name: str) -> Iterator[Place]:
        if source is not None and entry is not None and name in getattr(entry.facts, "variables", ()):
            yield _variable_place(source, entry, name)
            return
        for site in (site for cases in self.linked.case_sources for site in sites(cases)):
            if name in site.facts.variables:
                yield from (_variable_place(site.source, case, name) for case in site.entries)

    def set_expected(self, holder: KeyPath, text: str) -> Put | None:
        return None

    def add_assertions(self, holder: KeyPath, specs: list[AssertionSpec]) -> Put | None:
        return None


def _variable_place(source: Source, entry: Entry, name: str) -> Place:
    is_row = entry.block.language.name == "table"
    return column_place(source, name) if is_row else Place(source.path, entry.block, ("vars", name))


def _text(holder: Any, *names: str) -> str:
    values = (holder.get(name) for name in names) if isinstance(holder, dict) else (holder,)
    return next((as_text(value) for value in values if value is not None), "")


def _inside(holder: Any, path: KeyPath) -> Iterator[Heading]:
    for name in ("turns", "assert", "assertions") if isinstance(holder, dict) else ():
        for index, item in enumerate(holder[name] if isinstance(holder.get(name), list) else ()):
            at = (*path, name, index)
            children = tuple(_inside(item, at))
            if name == "turns":
                yield Heading(at, "turn", f"turn {index + 1}", _text(item, "input", "content"), children)
            else:
                yield Heading(at, "assertion", _text(item, "type") or "assertion", _text(item, "value"), children)
