"""Navigation in other tools' files, from their entries' facts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from evalens.formats.data import column_place
from evalens.formats.facts import CASES, FILE, Facts, sites
from evalens.formats.guide import Heading, Mention, Put, items_under, text_under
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
            return _inside(value, ())
        if entry.id is None:
            return (Heading((), "include", as_text(value)),)
        detail = text_under(value, "description", "input")
        return (Heading((), "case", source.unique_id(entry), detail, _inside(value, ())),)

    def variable(self, source: Source | None, entry: Entry | None, path: KeyPath, name: str) -> Iterator[Place]:
        if source is not None and entry is not None and name in getattr(entry.facts, "variables", ()):
            yield _variable_place(source, entry, name)
            return
        for site in (site for cases in self.linked.case_sources for site in sites(cases)):
            if name in site.facts.variables:
                yield from (_variable_place(site.source, case, name) for case in site.entries)

    def own_assertions(self, entry: Entry) -> list[AssertionSpec]:
        return []

    def set_expected(self, holder: KeyPath, text: str) -> Put | None:
        return None

    def add_assertions(self, holder: KeyPath, specs: list[AssertionSpec]) -> Put | None:
        return None


def _variable_place(source: Source, entry: Entry, name: str) -> Place:
    is_row = entry.block.language.name == "table"
    return column_place(source, name) if is_row else Place(source.path, entry.block, ("vars", name))


def _inside(holder: Any, path: KeyPath) -> tuple[Heading, ...]:
    turns = (
        Heading(at, "turn", f"turn {number}", text_under(turn, "input", "content"), _inside(turn, at))
        for number, (at, turn) in enumerate(items_under(holder, path, "turns"), 1)
    )
    assertions = (
        Heading(at, "assertion", text_under(one, "type") or "assertion", text_under(one, "value"), _inside(one, at))
        for name in ("assert", "assertions")
        for at, one in items_under(holder, path, name)
    )
    return (*turns, *assertions)
