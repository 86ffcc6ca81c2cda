"""Finds the layers of each test, and follows what they name in other places."""

from __future__ import annotations

import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from evalens.formats.facts import Facts, Site, Use, head_site
from evalens.formats.interface import Kind, Source, Unreadable
from evalens.formats.promptfoo import kinds, uses, values
from evalens.formats.promptfoo.checks import read_assertion
from evalens.formats.promptfoo.parts import Layers, Part
from evalens.formats.promptfoo.reading import check_variables, read_test
from evalens.formats.promptfoo.uses import Found
from evalens.syntax.spans import Finding, KeyPath

if TYPE_CHECKING:
    from evalens.formats.promptfoo.linked import PromptfooLinked

# Each item of a scenario's `config` with each of its tests, over all scenarios. An edit checks them all again.
MAX_SCENARIO_TESTS = 50_000


class Layering:
    def __init__(self, linked: PromptfooLinked) -> None:
        self._linked = linked
        # The files of parts of tests, which are not files of cases.
        self.sources: list[Source] = []
        self.default: Part | None = None
        head = linked.head
        files = (site for use in _uses(head, uses.DEFAULT_FILE) for site in self._opened(head, use, kinds.DEFAULT))
        for site in (head, *files):
            self.default = next(self._parts(site, uses.DEFAULT), self.default)

    def of_items(self, site: Site) -> Layers:
        return self._layers(self._part(site, (), site.facts))

    def of_frame(self, site: Site) -> list[Layers]:
        """The tests that are no items of a list."""
        tests = list(map(self._layers, self._parts(site, uses.CASE)))
        files = (one for use in _uses(site, uses.SCENARIO_FILE) for one in self._opened(site, use, kinds.SCENARIOS))
        mixes = (mix for holder in (site, *files) for mix in self._scenario_mixes(holder))
        if len(listed := list(itertools.islice(mixes, MAX_SCENARIO_TESTS + 1))) > MAX_SCENARIO_TESTS:
            self._linked.refuse(f"These scenarios make more than {MAX_SCENARIO_TESTS:,} tests.", ("scenarios",))
            return tests
        return tests + [self._layers(*mix) for mix in listed]

    def _scenario_mixes(self, site: Site) -> Iterator[tuple[Part, ...]]:
        # The parts of each scenario, by `config` and `tests`.
        scenarios: defaultdict[KeyPath, defaultdict[str | int, list[Part]]] = defaultdict(lambda: defaultdict(list))
        for use in _uses(site, uses.SCENARIO, uses.PARTS_FILE):
            side = next(index for index, step in enumerate(use.path) if step in ("config", "tests"))
            parts = scenarios[use.path[:side]][use.path[side]]
            if use.what == uses.SCENARIO:
                parts.append(self._part(site, use.path, use.value))
            else:
                for inner in self._opened(site, use, kinds.PARTS):
                    parts += self._parts(inner, uses.SCENARIO)
        for sides in scenarios.values():
            yield from itertools.product(sides["config"], sides["tests"]) if "tests" in sides else zip(sides["config"])

    def _layers(self, *parts: Part) -> Layers:
        return Layers(self.default, *parts) if self.default else Layers(*parts)

    def _opened(self, site: Site, use: Use, kind: Kind) -> Iterator[Site]:
        """The frames of the files of parts that a use names."""
        linked = self._linked
        with linked.reading(site, use.path):
            for path in linked.case_files(site.source, use):
                kinds.require_suffix(path)
                self.sources.append(source := linked.files.source(path, kind))
                inner = head_site(source)
                linked.require_files(inner, inner.facts.uses)
                yield inner

    def _parts(self, site: Site, role: str) -> Iterator[Part]:
        return (self._part(site, use.path, use.value) for use in _uses(site, role))

    def _part(self, site: Site, path: KeyPath, facts: Facts) -> Part:
        all_uses, variables, has_assertions = list(facts.uses), facts.variables, facts.has_assertions
        # The list grows as references add to it.
        for use in all_uses:
            if use.what in (uses.REFERENCE, uses.VARS_FILE, uses.GLOB, uses.VALUE_FILE):
                more = self._followed(site, use)
                all_uses += more.uses
                variables |= more.variables
                has_assertions |= more.has_assertions
        return Part(
            site, path, facts._replace(uses=tuple(all_uses), variables=variables, has_assertions=has_assertions)
        )

    def _followed(self, site: Site, use: Use) -> Facts:
        """What a use adds to its test. What is wrong with that is reported at the use."""
        try:
            found, facts = self._read(site.source, use)
        except Unreadable as error:
            code = "bad-reference" if use.what == uses.REFERENCE else error.code
            self._linked.report(site, Finding(code, str(error), use.path))
            # It may have had any variable and any assertion, so their lack is not reported as well.
            return Facts((Use(uses.SETTING, ("transform_vars", True), use.path),), has_assertions=True)
        more = []
        for one in found:
            if isinstance(one, Finding):
                self._linked.report(site, one._replace(path=use.path, part="value"))
            else:
                more.append(one._replace(path=use.path))
        self._linked.require_files(site, more)
        return facts._replace(uses=tuple(more))

    def _read(self, source: Source, use: Use) -> tuple[Iterable[Found], Facts]:
        linked = self._linked
        if use.what == uses.REFERENCE:
            read = read_test(linked.expanded(json.loads(use.value), source))
            return (*read.findings, *read.facts.uses), read.facts
        if use.what == uses.VARS_FILE:
            variables = linked.variables_in(source, use.value)
            return check_variables(variables, ()), Facts(variables=frozenset(variables))
        if use.what == uses.GLOB:
            name, glob = use.value
            paths = linked.matching(glob)
            for path in paths:
                linked.files.require(path)
            return [Use(uses.LIST, (name, len(paths)), ())], Facts()
        check = read_assertion(json.loads(use.value)).spec
        return values.check_value(check, values.with_files(check, linked.value_of), (), from_file=True), Facts()


def _uses(site: Site, *kinds: str) -> Iterator[Use]:
    return (use for use in site.facts.uses if use.what in kinds)
