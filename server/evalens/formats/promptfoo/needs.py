"""Checks that each test has something to run on, something to check, and the variables that its templates use."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from evalens.formats.data import header_advice
from evalens.formats.facts import Site, Use
from evalens.formats.foreign.reading import no_assertions, unsupported
from evalens.formats.promptfoo import uses
from evalens.formats.promptfoo.files import ConfigFile
from evalens.formats.promptfoo.lineup import Column, Lineup, is_named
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
_NO_GRADER = {
    "text": "The `provider` that is to grade this has no chat model. Name one, under `text` if there are two.",
    "embedding": "The `provider` that is to grade `similar` has no embeddings that evalens can get. Name"
    " `openai:embedding:MODEL` or `ollama:embeddings:MODEL`, under `embedding` if there are two.",
}
_OWN_OUTPUT = uses.frozen(OWN_OUTPUT)
# A use, with the `id` of its site.
_Need = tuple[int, Use]


class NeedChecker:
    def __init__(self, linked: PromptfooLinked, lineup: Lineup, config: ConfigFile, parts: list[Part]) -> None:
        self._linked, self._lineup = linked, lineup
        self._default = linked.layering.default
        # It may have had any variable and any assertion.
        self._default_is_unread = not self._default and any(
            use.what == uses.DEFAULT_FILE for use in linked.head.facts.uses
        )
        self._own_filters = config.filters or {}
        self._stored = {use.value for part in parts for use in part.uses(uses.STORES)}
        self._labels = {
            "prompts": [one.names for one in lineup.prompts],
            "providers": [one.provider.names for one in lineup.columns[None]],
        }
        self._sites: dict[int, Site] = {}
        self._met: set[_Need] = set()
        self._unmet: defaultdict[_Need, list[Layers]] = defaultdict(list)
        self._filters: set[_Need] = set()

    def check(self, layers: Layers) -> None:
        columns = self._lineup.columns_of(layers)
        self._check_labels(layers, columns)
        if not all(part.facts.is_case for part in layers.parts):
            return
        checked = layers.parts[1:] if self._default and layers.settings.get("skips_defaults") else layers.parts
        if not any(part.facts.has_assertions for part in checked) and not self._default_is_unread:
            self._linked.report_test(layers, no_assertions(f"{TOOL} passes it every time."))
        for part in checked:
            self._check_assertions(part, layers)
        # A test that brings its own output sends no prompt.
        self._check_variables(layers, self._needs(checked, [] if layers.provider == _OWN_OUTPUT else columns))

    def _check_labels(self, layers: Layers, columns: list[Column]) -> None:
        are_known = True
        for part in layers.parts:
            for use in part.uses(uses.SETTING):
                key, labels = use.value
                for label in labels if key in self._labels else ():
                    if not any(is_named(names, [label]) for names in self._labels[key]):
                        are_known, message = False, f"No {key.removesuffix('s')} has the label or the id `{label}`."
                        self._linked.report(part.site, Finding("unknown-label", message, use.path, "first line"))
        if are_known and not columns and self._lineup.columns[None]:
            message = "Its `prompts` and `providers` leave this test nothing to run on."
            self._linked.report_test(layers, Finding("unknown-label", message))

    def _check_assertions(self, part: Part, layers: Layers) -> None:
        for use in part.facts.uses:
            if use.what == uses.CLASH and not layers.settings.get("threshold"):
                self._linked.report(part.site, use.value._replace(path=use.path))
            elif use.what == uses.NEEDS_MODEL:
                self._check_grader(part, use, layers)

    def _check_grader(self, part: Part, use: Use, layers: Layers) -> None:
        need: uses.ModelNeed = use.value
        if need.needs_prompt and not layers.settings.get("rubricPrompt"):
            message = "This has no `value` and no `rubricPrompt`, so there is nothing to grade by."
            self._linked.report(part.site, Finding("missing-key", message, use.path, "first line"))
        # No other model may stand in for one that is named, as the output would go where the user did not send it.
        if (named := need.grader or layers.settings.get("grader")) and need.role not in self._lineup.graders[named]:
            if need.grader:
                self._linked.report(part.site, unsupported(_NO_GRADER[need.role], use.path, "first line"))
            else:
                self._linked.report_test(layers, unsupported(_NO_GRADER[need.role]))

    def _needs(self, parts: Sequence[Part], columns: list[Column]) -> Iterator[tuple[Site, Use]]:
        for part in parts:
            yield from ((part.site, use) for use in part.facts.uses if use.what in (uses.VARIABLE, uses.FILTER))
        prompts = {id(column.prompt): column.prompt for column in columns if column.prompt}
        yield from ((self._linked.head, use) for prompt in prompts.values() for use in prompt.needs)
        yield from ((column.provider.site, use) for column in columns for use in column.needs)

    def _check_variables(self, layers: Layers, needs: Iterator[tuple[Site, Use]]) -> None:
        variables, may_have_any = layers.variables, layers.settings.get("transform_vars") or self._default_is_unread
        for name in sorted(self._stored - variables):
            if layers.settings.get(f"reads {name}"):
                self._report_stored(layers, name)
        for site, use in needs:
            self._sites[id(site)] = site
            if use.what == uses.FILTER:
                self._filters.add((id(site), use))
            elif may_have_any or use.value in variables:
                self._met.add((id(site), use))
            else:
                self._unmet[id(site), use].append(layers)

    def report(self) -> None:
        """What no test has is a mistake where it is used. What only some lack is a mistake in those."""
        for number, use in self._filters:
            self._linked.report(self._sites[number], self._unknown_filter(use))
        for (number, use), tests in self._unmet.items():
            site, name = self._sites[number], use.value
            if name in _NOT_GIVEN:
                self._linked.report(site, unsupported(_NOT_GIVEN[name], use.path)._replace(word=name))
            elif name in self._stored:
                for layers in tests:
                    self._report_stored(layers, name)
            elif (number, use) in self._met:
                user = "a prompt" if use.path[0] == "prompts" else f"a template in {site.source.path.name}"
                message = f"This test has no `{name}`, which {user} uses. {TOOL} leaves it empty, and may pass."
                for layers in tests:
                    self._linked.report_test(layers, Finding("undefined-variable", message))
            else:
                known = sorted({variable for layers in tests for variable in layers.variables})
                fix, advice = suggest(name, known, "The variables are")
                advice += header_advice((layers.own.site.source for layers in tests), name)
                message = f"`{name}` is not defined. {TOOL} leaves it empty, and may pass.{advice}"
                self._linked.report(site, Finding("undefined-variable", message, use.path, word=name, fix=fix))

    def _report_stored(self, layers: Layers, name: str) -> None:
        message = f"This test needs `{name}` from an earlier test's output, and evalens runs each test alone."
        self._linked.report_test(layers, unsupported(message))

    def _unknown_filter(self, use: Use) -> Finding:
        if use.value in self._own_filters:
            return unsupported(f"evalens does not run the filter `{use.value}`, which is JavaScript.", use.path)
        fix, advice = suggest(use.value, nunjucks.FILTERS, "For JSON, use `dump`. evalens has")
        message = f"Nunjucks has no filter `{use.value}`.{advice}"
        return Finding("bad-template", message, use.path, word=use.value, fix=fix)
