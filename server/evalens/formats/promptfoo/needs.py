"""Checks that each test has something to check, and the variables that its templates use."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from evalens.formats.facts import Site, Use
from evalens.formats.foreign.reading import no_assertions, unsupported
from evalens.formats.promptfoo import uses
from evalens.formats.promptfoo.files import ConfigFile
from evalens.formats.promptfoo.lineup import Column
from evalens.formats.promptfoo.parts import Layers, Part
from evalens.formats.promptfoo.reading import OWN_OUTPUT
from evalens.formats.promptfoo.uses import TOOL
from evalens.formats.validation import suggest
from evalens.model import nunjucks
from evalens.syntax.spans import Finding

if TYPE_CHECKING:
    from evalens.formats.promptfoo.linked import PromptfooLinked

_NOT_GIVEN = {
    "env": "evalens fills in `env` only in a provider's settings, where its value is kept out of results.",
    "_conversation": "evalens runs each test alone, so it does not support `_conversation`.",
}
_Key = tuple[int, Use]


class NeedChecker:
    def __init__(self, linked: PromptfooLinked, config: ConfigFile, parts: list[Part]) -> None:
        self.linked = linked
        self._own_filters = config.filters or {}
        self._stored = {use.value for part in parts for use in part.uses(uses.STORES)}
        self._met: set[_Key] = set()
        self._unmet: defaultdict[_Key, list[Layers]] = defaultdict(list)
        self._sites: dict[int, Site] = {}
        self._filters: set[_Key] = set()

    def check(self, layers: Layers, columns: list[Column]) -> None:
        variables = layers.variables
        if not all(part.facts.is_case for part in layers):
            return
        checked = layers[1:] if layers.setting("skips_defaults") and layers[0] is self.linked.default else layers
        is_unclear = self.linked.default is None and any(
            use.what == uses.DEFAULT_FILE for use in self.linked.head.facts.uses
        )
        if not any(part.facts.has_assertions for part in checked) and not is_unclear:
            self.linked.report_test(layers, no_assertions(f"{TOOL} passes it every time."))
        for part in checked:
            self._check_assertions(part, layers)
        for name in sorted(self._stored - variables):
            if layers.setting(f"reads {name}"):
                self._report_stored(layers, name)
        # A test that brings its own output sends no prompt.
        for site, use in self._needs(checked, [] if layers.provider == uses.frozen(OWN_OUTPUT) else columns):
            self._sites[id(site)] = site
            if use.what == uses.FILTER:
                self._filters.add((id(site), use))
            elif use.value in variables or layers.setting("transform_vars") or is_unclear:
                self._met.add((id(site), use))
            else:
                self._unmet[id(site), use].append(layers)

    def _check_assertions(self, part: Part, layers: Layers) -> None:
        for use in part.uses(uses.CLASH) if not layers.setting("threshold") else ():
            self.linked.report(part.site, use.value._replace(path=use.path))
        for use in part.uses(uses.NEEDS_MODEL):
            if use.value and not layers.setting("rubricPrompt"):
                message = "This has no `value` and no `rubricPrompt`, so there is nothing to grade by."
                self.linked.report(part.site, Finding("missing-key", message, use.path, "first line"))

    def _needs(self, parts: tuple[Part, ...], columns: list[Column]) -> Iterator[tuple[Site, Use]]:
        for part in parts:
            yield from ((part.site, use) for use in part.facts.uses if use.what in (uses.VARIABLE, uses.FILTER))
        prompts = {id(column.prompt): column.prompt for column in columns if column.prompt}
        yield from ((self.linked.head, use) for prompt in prompts.values() for use in prompt.needs)
        yield from ((column.provider.site, use) for column in columns for use in column.needs)

    def report(self) -> None:
        """What no test has is a mistake where it is used. What only some lack is a mistake in those."""
        for number, use in self._filters:
            self.linked.report(self._sites[number], self._unknown_filter(use))
        for (number, use), tests in self._unmet.items():
            site, name = self._sites[number], use.value
            if name in _NOT_GIVEN:
                self.linked.report(site, unsupported(_NOT_GIVEN[name], use.path)._replace(word=name))
            elif name in self._stored:
                for layers in tests:
                    self._report_stored(layers, name)
            elif (number, use) in self._met:
                user = "a prompt" if use.path[0] == "prompts" else f"a template in {site.source.path.name}"
                message = f"This test has no `{name}`, which {user} uses. {TOOL} leaves it empty, and may pass."
                for layers in tests:
                    self.linked.report_test(layers, Finding("undefined-variable", message))
            else:
                fix, advice = suggest(
                    name, sorted(set[str]().union(*(one.variables for one in tests))), "The variables are"
                )
                message = f"`{name}` is not defined. {TOOL} leaves it empty, and may pass.{advice}"
                self.linked.report(site, Finding("undefined-variable", message, use.path, word=name, fix=fix))

    def _report_stored(self, layers: Layers, name: str) -> None:
        message = f"This test needs `{name}` from an earlier test's output, and evalens runs each test alone."
        self.linked.report_test(layers, unsupported(message))

    def _unknown_filter(self, use: Use) -> Finding:
        if use.value in self._own_filters:
            return unsupported(f"evalens does not run the filter `{use.value}`, which is JavaScript.", use.path)
        fix, advice = suggest(use.value, nunjucks.FILTERS, "For JSON, use `dump`. evalens has")
        return Finding(
            "bad-template", f"Nunjucks has no filter `{use.value}`.{advice}", use.path, word=use.value, fix=fix
        )
