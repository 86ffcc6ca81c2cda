"""Where a promptfoo config names things, and how it writes an assertion."""

from __future__ import annotations

from collections.abc import Iterator

from evalens.formats.foreign.guide import ForeignGuide
from evalens.formats.guide import Mention, Put
from evalens.formats.interface import Entry, Source
from evalens.formats.promptfoo import uses
from evalens.model.assertions import AssertionSpec, MatchesSchema
from evalens.syntax.spans import KeyPath

_FILES = (uses.MENTION, uses.DEFAULT_FILE, uses.SCENARIO_FILE, uses.PARTS_FILE, uses.VARS_FILE)


class PromptfooGuide(ForeignGuide):
    def mentions(self, source: Source, entry: Entry) -> Iterator[Mention]:
        yield from super().mentions(source, entry)
        for use in getattr(entry.facts, "uses", ()):
            if use.what in _FILES:
                yield Mention(use.path, self.linked.locate(source, use), use.function)

    def add_assertions(self, holder: KeyPath, specs: list[AssertionSpec]) -> Put | None:
        schemas = [{"type": "is-json", "value": spec.value} for spec in specs if isinstance(spec, MatchesSchema)]
        return Put((*holder, "assert"), schemas, extends=True) if len(schemas) == len(specs) else None
