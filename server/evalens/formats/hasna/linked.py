"""A dataset with the project's defaults."""

from __future__ import annotations

from pathlib import Path

from evalens.formats.facts import Site, Use, head_site
from evalens.formats.foreign.guide import ForeignGuide
from evalens.formats.foreign.linked import ForeignLinked
from evalens.formats.guide import Put
from evalens.formats.hasna.checks import TOOL
from evalens.formats.hasna.entries import DEFAULT
from evalens.formats.interface import Files, Pick, Source, beside
from evalens.formats.lints import warning
from evalens.model.assertions import AssertionSpec
from evalens.model.suite import Suite
from evalens.syntax.spans import KeyPath

NO_TARGET = "A case with no `adapter` runs on the `target` of evalens.yaml, and there is none."


class _Guide(ForeignGuide):
    def add_assertions(self, holder: KeyPath, specs: list[AssertionSpec]) -> Put | None:
        keys = {"json-schema": "value", "tool-called": "name"}
        if any(spec.type not in keys for spec in specs):
            return None
        written = [{"type": spec.type.replace("-", "_"), "value": getattr(spec, keys[spec.type])} for spec in specs]
        return Put((*holder, "assertions"), written, extends=True)


class HasnaLinked(ForeignLinked):
    def __init__(self, source: Source, files: Files) -> None:
        super().__init__(source, files)
        # Any case may need its judge or its embeddings.
        self.settings = self.project
        self.needs_default = False
        self.follow()
        if self.needs_default and (self.settings is None or self.settings.lacks("target")):
            self.report(head_site(source), warning("no-target", NO_TARGET, part="first line"))

    def check_cases(self, site: Site) -> None:
        self.needs_default |= any(use.what == DEFAULT for use in site.facts.uses)
        if not site.facts.has_assertions:
            self.report_no_assertions(site, f"{TOOL} passes it: `expected` is never compared with the output.", ("id",))

    def locate(self, source: Source, use: Use) -> Path:
        from_root = beside(self.files.root / "_", use.value)
        return from_root if from_root.name in self.files.listing(from_root.parent) else beside(source.path, use.value)

    @property
    def guide(self) -> ForeignGuide:
        return _Guide(self)

    def suite(self, picks: list[Pick] | None = None) -> Suite:
        from evalens.formats.hasna.lowering import HasnaLowering

        return HasnaLowering(self, picks).suite()
