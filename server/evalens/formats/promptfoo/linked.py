"""Checks a promptfoo config across its entries and files."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from evalens.formats.facts import CASES, FILE, Facts, Site, Use, head_site
from evalens.formats.foreign.linked import ForeignLinked
from evalens.formats.interface import Entry, Files, Kind, Pick, Source, Unreadable, beside
from evalens.formats.promptfoo import kinds, uses, values, vendors
from evalens.formats.promptfoo.assertions import Check
from evalens.formats.promptfoo.guide import PromptfooGuide
from evalens.formats.promptfoo.lineup import Column, Graders, Lineup, is_named
from evalens.formats.promptfoo.lowering import Lowering
from evalens.formats.promptfoo.needs import NeedChecker
from evalens.formats.promptfoo.parts import Layers, Part
from evalens.formats.promptfoo.reading import Read, check_variables, read_test
from evalens.formats.promptfoo.references import Expander
from evalens.model import javascript
from evalens.model.suite import Suite
from evalens.syntax.spans import Finding, KeyPath

MAX_VARIANTS = 100_000


class PromptfooLinked(ForeignLinked):
    def __init__(self, source: Source, files: Files) -> None:
        super().__init__(source, files)
        self.head = head_site(source)
        self.default: Part | None = None
        # The layers of each group of items, and of each test that is in a frame.
        self.items: dict[tuple[Source, Facts], Layers] = {}
        self.framed: dict[Source, list[Layers]] = {}
        # Files of parts of tests, which are not files of cases.
        self.part_sources: list[Source] = []
        # What is wrong with a test only in some mix of layers, with the `id` of each such mix.
        self.mixes: dict[Finding, set[int]] = {}
        self.lineup: Lineup | None = None
        self.fallback = Graders()
        self._read_default()
        self.follow()
        for cases in self.case_sources:
            self.framed[cases] = [self._layers(part) for part in self._parts(head_site(cases), uses.CASE)]
        self.framed[source] += self._scenarios(self.head, 0)
        if (config := source.head.spec) is not None:
            self._check_tests(config)
            if not (len(source) or source.head.id or source.head.findings or self.included or self.findings):
                message = f"`{source.path.name}` has no cases."
                self.report(self.head, Finding("checks-nothing", message, ("tests",), "key", severity="warning"))

    def locate(self, source: Source, use: Use) -> Path:
        """From the config's folder, wherever it is written. Only a file of tests names others from its own."""
        is_own = use.what == CASES or (
            use.what == uses.VARS_FILE and source.kind in (kinds.TESTS, kinds.PARTS) and not uses.file_named(use.value)
        )
        return beside((source if is_own else self.source).path, use.value.removeprefix(uses.PREFIX))

    def relative(self, path: Path, folder: Path | None = None) -> str:
        with suppress(ValueError):
            return Path(os.path.relpath(path, folder or self.source.path.parent)).as_posix()
        return str(path)

    def case_kind(self, path: Path) -> Kind:
        kinds.require_suffix(path, ".jsonl", ".csv")
        return kinds.TABLE if path.suffix.lower() == ".csv" else kinds.TESTS

    def value_of(self, name: str) -> Any:
        """The data of a JSON or YAML file, and the trimmed text of any other. Raises Unreadable."""
        return self._value_at(beside(self.source.path, name))

    def variables_in(self, source: Source, name: str) -> dict[str, Any]:
        """Those of a file that `source` names as a test's `vars`. Raises Unreadable."""
        if not isinstance(variables := self._value_at(self.locate(source, Use(uses.VARS_FILE, name, ()))), dict):
            raise Unreadable(f"`{name}` must be a mapping of names to values.")
        return variables

    def _value_at(self, path: Path) -> Any:
        if path.suffix.lower() not in (".json", ".yaml", ".yml"):
            return javascript.trim(self.files.text(path))
        head = self.files.source(path, kinds.VALUE).head
        if any(finding.severity == "error" for finding in head.findings):
            raise Unreadable(f"`{path.name}` has errors in it.")
        return head.spec

    def expanded(self, value: Any, source: Source) -> Any:
        """With each `$ref` followed. Raises Unreadable."""

        def whole_file(home: Source, file: str, pointer: str) -> tuple[Any, Source]:
            if file:
                kinds.require_suffix(path := beside(home.path, file))
                home = self.files.source(path, kinds.VALUE)
            whole, list_path = home.head.block.value, home.kind.list_path
            if list_path is not None and len(home) and pointer.startswith("".join(f"/{step}" for step in list_path)):
                items = [entry.block.value for entry in home.entries]
                whole = {list_path[0]: items} if list_path else items
            return whole, home

        return Expander(whole_file).expand(value, source)

    def _opened(self, site: Site, use: Use, kind: Kind) -> Iterator[Site]:
        """The frames of the files of parts that a use names."""
        with self.reading(site, use.path):
            for path in self.case_files(site.source, use):
                kinds.require_suffix(path)
                self.part_sources.append(source := self.files.source(path, kind))
                inner = head_site(source)
                self._require_files(inner, inner.facts)
                yield inner

    def _require_files(self, site: Site, facts: Facts) -> None:
        for use in facts.uses:
            if use.what == FILE:
                with self.reading(site, use.path):
                    self.files.require(self.locate(site.source, use))

    def _read_default(self) -> None:
        files = (
            site
            for use in self.head.facts.uses
            if use.what == uses.DEFAULT_FILE
            for site in self._opened(self.head, use, kinds.DEFAULT)
        )
        for site in (self.head, *files):
            self.default = next(self._parts(site, uses.DEFAULT), self.default)

    def _scenarios(self, site: Site, depth: int) -> list[Layers]:
        found: list[Layers] = []
        # The parts of each scenario, by `config` and `tests`.
        scenarios: dict[KeyPath, dict[Any, list[Part]]] = {}
        for use in site.facts.uses:
            if use.what == uses.SCENARIO_FILE and not depth:
                found += (
                    layers for inner in self._opened(site, use, kinds.SCENARIOS) for layers in self._scenarios(inner, 1)
                )
            elif use.what in (uses.SCENARIO, uses.PARTS_FILE):
                step = next(index for index, step in enumerate(use.path) if step in ("config", "tests"))
                parts = scenarios.setdefault(use.path[:step], {}).setdefault(use.path[step], [])
                if use.what == uses.SCENARIO:
                    parts.append(self._part(site, use.path, use.value))
                else:
                    parts += (
                        part
                        for inner in self._opened(site, use, kinds.PARTS)
                        for part in self._parts(inner, uses.SCENARIO)
                    )
        for sides in scenarios.values():
            for config in sides.get("config", ()):
                found += (
                    [self._layers(config, test) for test in sides["tests"]]
                    if "tests" in sides
                    else [self._layers(config)]
                )
        return found

    def _parts(self, site: Site, role: str) -> Iterator[Part]:
        return (self._part(site, use.path, use.value) for use in site.facts.uses if use.what == role)

    def _layers(self, *parts: Part) -> Layers:
        return Layers((self.default, *parts) if self.default else parts)

    def check_cases(self, site: Site) -> None:
        self.items[site.source, site.facts] = self._layers(self._part(site, (), site.facts))

    def _part(self, site: Site, path: KeyPath, facts: Facts) -> Part:
        """Follows what it names in other places."""
        all_uses, variables, has_assertions = list(facts.uses), set(facts.variables), facts.has_assertions
        # The list grows as references add to it.
        for use in all_uses:
            try:
                more = self._follow_use(site, use)
            except Unreadable as error:
                self.report(
                    site,
                    Finding("bad-reference" if use.what == uses.REFERENCE else "missing-file", str(error), use.path),
                )
                more = Facts((Use(uses.SETTING, ("transform_vars", True), path),), has_assertions=True)
            if more is not None:
                all_uses += more.uses
                variables |= more.variables
                has_assertions |= more.has_assertions
                self._require_files(site, more)
        return Part(
            site,
            path,
            facts._replace(uses=tuple(all_uses), variables=frozenset(variables), has_assertions=has_assertions),
        )

    def _follow_use(self, site: Site, use: Use) -> Facts | None:
        found: list[Any]
        if use.what == uses.REFERENCE:
            _, findings, facts = _read_json_test(uses.frozen(self.expanded(json.loads(use.value), site.source)))
            found = [*findings, *facts.uses]
        elif use.what == uses.VARS_FILE:
            variables = self.variables_in(site.source, use.value)
            found, facts = list(check_variables(variables, ())), Facts(variables=frozenset(variables))
        elif use.what == uses.GLOB:
            matching = self.case_files(self.source, Use(CASES, use.value[1], ()))
            found, facts = [Use(uses.LIST, (use.value[0], len(matching)), ())], Facts()
            for path in matching:
                self.files.require(path)
        elif use.what == uses.VALUE_FILE:
            check = _read_json_test(f'{{"assert": [{use.value}]}}').spec.assertions[0]  # type: ignore[union-attr,index]
            assert isinstance(check, Check)
            value = values.with_files(check, self.value_of)
            found, facts = list(values.check_value(check, value, ("value",), renders=False)), Facts()
        else:
            return None
        for finding in (one for one in found if isinstance(one, Finding)):
            self.report(site, finding._replace(path=use.path, part="value"))
        return facts._replace(uses=tuple(one._replace(path=use.path) for one in found if isinstance(one, Use)))

    def _check_tests(self, config: Any) -> None:
        default_settings = (use.value for use in self.default.uses(uses.SETTING)) if self.default else ()
        more = {
            name: one for what, text in default_settings if what == "config" for name, one in json.loads(text).items()
        }
        lineup = self.lineup = Lineup(self, config, more)
        tests = [*self.items.values(), *(layers for framed in self.framed.values() for layers in framed)]
        parts = {
            id(part): part for part in (self.default, *(part for layers in tests for part in layers)) if part
        }.values()
        for part in parts:
            for use in part.facts.uses:
                if use.what == uses.PROVIDER:
                    lineup.add_provider(part.site, use)
                elif use.what == uses.GRADER:
                    lineup.add_grader(part.site, use)
        if any(True for part in parts for _ in part.uses(uses.NEEDS_MODEL)):
            self._choose_fallback(config, lineup)
        needs = NeedChecker(self, config, list(parts))
        for layers in tests:
            needs.check(layers, self._checked_columns(layers))
        needs.report()

    def _choose_fallback(self, config: Any, lineup: Lineup) -> None:
        """The graders of tests that name none. Those of evalens.yaml come before these."""
        _ = self.project
        grader = config.command_line and config.command_line.grader
        path = ("commandLineOptions", "grader")
        names = {"text": grader or vendors.DEFAULT_JUDGE, "embedding": vendors.DEFAULT_EMBEDDINGS}
        self.fallback = lineup.add_grader(self.head, Use(uses.GRADER, json.dumps(names), path))

    def report_test(self, layers: Layers, finding: Finding) -> None:
        finding = finding._replace(path=layers[-1].path, part="first line")
        self.mixes.setdefault(finding, set()).add(id(layers))
        self.report(layers[-1].site, finding)

    def columns_of(self, layers: Layers) -> list[Column]:
        assert self.lineup is not None
        providers, prompts = (None if layers.provider else layers.setting("providers")), layers.setting("prompts")
        columns = self.lineup.columns[layers.provider]
        return [
            one
            for one in columns
            if is_named(one.provider.names, providers) and one.prompt and is_named(one.prompt.names, prompts)
        ]

    def _checked_columns(self, layers: Layers) -> list[Column]:
        assert self.lineup is not None
        own, columns = layers[-1], self.columns_of(layers)
        known = {
            "prompts": [one.names for one in self.lineup.prompts],
            "providers": [one.provider.names for one in self.lineup.columns[None]],
        }
        unknown = [
            (part, use.path, f"No {use.value[0][:-1]} has the label or the id `{name}`.")
            for part in layers
            for use in part.uses(uses.SETTING)
            for name in (use.value[1] if use.value[0] in known else ())
            if not any(is_named(names, [name]) for names in known[use.value[0]])
        ]
        if not unknown and not columns and self.lineup.columns[None]:
            unknown = [(own, own.path, "Its `prompts` and `providers` leave this test nothing to run on.")]
        for part, path, message in unknown:
            self.report(part.site, Finding("unknown-label", message, path, "first line"))
        if layers.size > MAX_VARIANTS:
            message = f"Its lists make more than {MAX_VARIANTS:,} tests."
            self.report(own.site, Finding("limit", message, (*own.path, "vars"), "key"))
        return columns

    def size(self, source: Source, entry: Entry) -> int | None:
        if not entry.block.is_item:
            is_red_team = bool(getattr(entry.spec, "redteam", None))
            return sum(layers.size for layers in self.framed.get(source, ())) + is_red_team or None
        layers = self.items.get((source, entry.facts))
        return layers.size if layers and layers.size > 1 else None

    @property
    def guide(self) -> PromptfooGuide:
        return PromptfooGuide(self)

    def suite(self, picks: list[Pick] | None = None) -> Suite:
        return Lowering(self, picks).suite()


@lru_cache(maxsize=1024)
def _read_json_test(text: str) -> Read:
    return read_test(json.loads(text))
