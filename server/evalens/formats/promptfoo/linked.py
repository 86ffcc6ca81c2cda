"""Checks a promptfoo config across its entries and files."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from evalens.formats.facts import CASES, FILE, Facts, Site, Use, head_site
from evalens.formats.foreign.linked import ForeignLinked
from evalens.formats.interface import Entry, Files, Kind, Pick, Source, Unreadable, beside
from evalens.formats.lints import warning
from evalens.formats.promptfoo import kinds, uses
from evalens.formats.promptfoo.files import ConfigFile
from evalens.formats.promptfoo.guide import PromptfooGuide
from evalens.formats.promptfoo.layering import Layering
from evalens.formats.promptfoo.lineup import Lineup
from evalens.formats.promptfoo.lowering import Lowering
from evalens.formats.promptfoo.needs import NeedChecker
from evalens.formats.promptfoo.parts import Layers
from evalens.formats.promptfoo.references import expand
from evalens.model import javascript
from evalens.model.foreign.launch import way_to
from evalens.model.suite import Suite
from evalens.syntax.spans import Finding

# The tests that the lists of one test's variables make. Ten lists of ten are more likely a slip than a wish.
MAX_VARIANTS = 100_000


class PromptfooLinked(ForeignLinked):
    def __init__(self, source: Source, files: Files) -> None:
        super().__init__(source, files)
        self.head = head_site(source)
        # The layers of each group of items, and of each test that is in a frame.
        self.items: dict[tuple[Source, Facts], Layers] = {}
        self.framed: dict[Source, list[Layers]] = {}
        # What is wrong with a test only in some mixes of layers, with those mixes.
        self.mixes: dict[Finding | None, set[Layers]] = {}
        # None if the config is not well formed.
        self.lineup: Lineup | None = None
        self._item_values: dict[Source, list[Any]] = {}
        self.layering = Layering(self)
        self.follow()
        if (config := source.head.spec) is not None:
            self._check_tests(config)
            if not (len(source) or source.head.id or source.head.findings or self.included or self.findings):
                self.report(
                    self.head, warning("checks-nothing", f"`{source.path.name}` has no cases.", ("tests",), "key")
                )

    def check_site(self, site: Site) -> None:
        super().check_site(site)
        if site.source not in self.framed:
            self.framed[site.source] = self.layering.of_frame(head_site(site.source))

    def check_cases(self, site: Site) -> None:
        self.items[site.source, site.facts] = self.layering.of_items(site)

    @property
    def tests(self) -> list[Layers]:
        return [*self.items.values(), *(layers for framed in self.framed.values() for layers in framed)]

    def _check_tests(self, config: ConfigFile) -> None:
        tests = self.tests
        all_parts = (self.layering.default, *(part for layers in tests for part in layers.parts))
        parts = list(dict.fromkeys(filter(None, all_parts)))
        self.lineup = Lineup(self, config, parts)
        needs = NeedChecker(self, self.lineup, config, parts)
        for layers in tests:
            needs.check(layers)
            if layers.size > MAX_VARIANTS:
                message = f"Its lists make more than {MAX_VARIANTS:,} tests."
                self.report_test(layers, Finding("limit", message))
        needs.report()

    def report_test(self, layers: Layers, finding: Finding) -> None:
        finding = finding._replace(path=layers.own.path, part="first line")
        if layers.own.site.entries == (layers.own.site.source.head,):
            self.mixes.setdefault(finding, set()).add(layers)
        self.report(layers.own.site, finding)

    def size(self, source: Source, entry: Entry) -> int | None:
        if not entry.block.is_item:
            is_red_team = bool(getattr(entry.spec, "redteam", None))
            return sum(map(_size, self.framed.get(source, ()))) + is_red_team or None
        layers = self.items.get((source, entry.facts))
        return layers.size if layers and _size(layers) > 1 else None

    def locate(self, source: Source, use: Use) -> Path:
        """From the config's folder, wherever it is written. Only a file of tests names others from its own."""
        is_own = use.what is CASES or (
            use.what == uses.VARS_FILE and source.kind in (kinds.TESTS, kinds.PARTS) and not uses.file_named(use.value)
        )
        return beside((source if is_own else self.source).path, use.value.removeprefix(uses.PREFIX))

    def path_of(self, name: str) -> Path:
        return beside(self.source.path, name)

    def relative(self, path: Path) -> str:
        return way_to(path, self.source.path.parent)

    def matching(self, name: str) -> list[Path]:
        """The files that a name or a glob stands for. Raises Unreadable."""
        return self.case_files(self.source, Use(CASES, name, ()))

    def require_files(self, site: Site, named: Iterable[Use]) -> None:
        for use in named:
            if use.what is FILE:
                with self.reading(site, use.path):
                    self.files.require(self.locate(site.source, use))

    def case_kind(self, path: Path) -> Kind:
        kinds.require_suffix(path, ".jsonl", ".csv")
        return kinds.TABLE if path.suffix.lower() == ".csv" else kinds.TESTS

    def value_of(self, name: str) -> Any:
        """The data of a JSON or YAML file, and the trimmed text of any other. Raises Unreadable."""
        return self._value_at(self.path_of(name))

    def variables_in(self, source: Source, name: str) -> dict[str, Any]:
        """Those of a file that `source` names as a test's `vars`. Raises Unreadable."""
        if not isinstance(variables := self._value_at(self.locate(source, Use(uses.VARS_FILE, name, ()))), dict):
            raise Unreadable(f"`{name}` must be a mapping of names to values.")
        return variables

    def _value_at(self, path: Path) -> Any:
        if path.suffix.lower() not in kinds.DATA_SUFFIXES:
            return javascript.trim(self.files.text(path))
        head = self.files.source(path, kinds.VALUE).head
        if any(finding.severity == "error" for finding in head.findings):
            raise Unreadable(f"`{path.name}` has errors in it.")
        return head.spec

    def expanded(self, value: Any, source: Source) -> Any:
        """With each `$ref` followed. Raises Unreadable."""
        return expand(value, source, self._open_referred)

    def _open_referred(self, home: Source, file: str, pointer: str) -> tuple[Any, Source]:
        if file:
            kinds.require_suffix(path := beside(home.path, file))
            home = self.files.source(path, kinds.VALUE)
        list_path = home.kind.list_path
        # A frame's value is without its items.
        if list_path is None or not len(home) or not pointer.startswith("".join(f"/{step}" for step in list_path)):
            return home.head.block.value, home
        if home not in self._item_values:
            self._item_values[home] = [entry.block.value for entry in home.entries]
        items = self._item_values[home]
        return {list_path[0]: items} if list_path else items, home

    @property
    def guide(self) -> PromptfooGuide:
        return PromptfooGuide(self)

    def suite(self, picks: list[Pick] | None = None) -> Suite:
        return Lowering(self, picks).suite()


def _size(layers: Layers) -> int:
    """A test that is past the limit is one error."""
    return layers.size if layers.size <= MAX_VARIANTS else 1
