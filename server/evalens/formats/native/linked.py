"""Checks a suite across its entries and files. The work grows with the variety of its cases, not their number."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from evalens.formats.facts import Facts, Site, Use, head_site
from evalens.formats.interface import Entry, Files, Kind, Pick, Source, Unreadable, Vocabulary, beside
from evalens.formats.limits import MAX_SPLICED_IN_ALL, MAX_TARGETS
from evalens.formats.linking import Linker
from evalens.formats.lints import warning
from evalens.formats.native import kinds
from evalens.formats.native.facts import EMBEDDINGS, JUDGE, MOCKS, UNREADABLE, traits_of
from evalens.formats.native.files import SuiteFile
from evalens.formats.native.guide import NativeGuide
from evalens.formats.native.linting import Linter
from evalens.formats.native.lowering import Lowering
from evalens.formats.native.programs import check_programs
from evalens.formats.native.reach import Follower, Need, Reach
from evalens.formats.native.settings import Settings
from evalens.formats.native.variables import NeedChecker
from evalens.formats.native.vocabulary import vocabulary_at
from evalens.formats.validation import suggest
from evalens.model.messages import IMAGE_TYPES
from evalens.model.suite import Suite
from evalens.model.targets import ModelSpec, is_outside_budget
from evalens.model.templates import is_template, read_template
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import texts_in

_BUILT_IN_METRICS = ("pass_rate", "score", "resolution_rate")
_NO_HISTORY = {
    "program": "It takes turns with `protocol: lines` and no `environment`.",
    "http": "Use `{{ messages }}` or `{{ session }}` in its request.",
    "mcp": "Use `{{ messages }}` or `{{ session }}` in its `args`.",
}


class NativeLinked(Linker):
    def __init__(self, source: Source, files: Files) -> None:
        super().__init__(source, files)
        self.follower = Follower(self)
        self.settings = Settings(source, self.follower)
        self.head = head_site(source)
        # The suite's own keys. They are all unset in a dataset, and where they have errors.
        self.spec = source.head.spec if isinstance(source.head.spec, SuiteFile) else SuiteFile.model_construct(cases=[])
        # Of each group of cases, and of what the suite adds to every case.
        self.reaches: dict[tuple[Source, Facts], Reach] = {}
        self.shared = Reach()
        self._needs = NeedChecker(self)
        if source.kind.has_cases:
            self._check_suite()
        elif source.kind is kinds.PROJECT:
            self.follower.reach(self.head)
        else:
            self.follower.file_reach(source)
        Linter(self).lint()

    def _check_suite(self) -> None:
        with self.inside(self.source.path):
            own = [use for use in self.head.facts.uses if use.path[0] not in ("target", "judge")]
            self.shared = self.follower.reach(self.head, own)
        self.shared.needs |= self.settings.reach.needs
        self.follow()
        self._needs.report()
        if self.source.kind.is_suite and not len(self.source) and not self.source.head.findings:
            message = f"`{self.source.path.name}` has no cases."
            self.report(self.head, warning("checks-nothing", message, ("cases",), "key"))
        self._check_size()
        self._check_services()
        self._check_metrics()
        self._check_prompts()
        check_programs(self)

    def case_files(self, source: Source, use: Use) -> list[Path]:
        return [path] if (path := kinds.named_file(source.path, use)) else []

    def case_kind(self, path: Path) -> Kind:
        return kinds.DATASET

    def check_site(self, site: Site) -> None:
        if not site.facts.is_case:
            return
        traits = traits_of(site.facts)
        reach = self.reaches[site.source, site.facts] = self.follower.reach(site)
        self.is_counted &= not traits.generates
        self._needs.add_case(site, reach, self.shared.needs)
        if reach.data is not None and reach.data not in self.data_sources:
            self.data_sources.append(reach.data)
        if not reach.has_assertions and not self.shared.has_assertions:
            hint = " `expected` alone is compared with nothing." if "expected" in traits.given else ""
            message = f"This case has nothing to check. Add an `assert` to it or to its suite.{hint}"
            self.report(site, Finding("checks-nothing", message, part="first line"))
        for target in self.settings.targets if reach.turns > 1 else ():
            if not target.spec.keeps_history:
                advice = _NO_HISTORY.get(target.spec.type, "Give it `protocol: json`, so that it gets `messages`.")
                message = f"The target `{target.name}` can keep no history, so it cannot take turns. {advice}"
                self.report(site, Finding("no-history", message, ("turns",), "key"))
        # With a `repeat` of its own, its model has checked this.
        if traits.min_passes and not traits.repeat and traits.min_passes > (repeat := self.spec.repeat or 1):
            message = f"`min_passes` cannot be more than `repeat`, which is {repeat}."
            self.report(site, Finding("wrong-value", message, ("min_passes",)))

    def size(self, source: Source, entry: Entry) -> int | None:
        reach = self.reaches.get((source, entry.facts))
        return len(reach.data) if reach and reach.data is not None else None

    def needs(self) -> set[Need]:
        return {need for reach in (self.shared, *self.reaches.values()) for need in reach.needs}

    def labels(self) -> list[str] | None:
        """None where there may be more, in cases that are generated or that cannot be read just now."""
        if not self.is_counted or any(UNREADABLE in source.groups for source in self.case_sources):
            return None
        return sorted({label for reach in (self.shared, *self.reaches.values()) for label in reach.labels})

    def _check_size(self) -> None:
        prompts = self.spec.prompts
        if (targets := len(self.settings.targets) * (len(prompts) if prompts else 1)) > MAX_TARGETS:
            message = f"This suite has {targets:,} targets, with one for each prompt. The limit is {MAX_TARGETS:,}."
            self.refuse(message, ("prompts",) if prompts else ("target",))
        shared = len(self.spec.assertions) + self.shared.spliced
        spliced = sum(
            len(source.groups[facts]) * (shared + reach.spliced) for (source, facts), reach in self.reaches.items()
        )
        if spliced > MAX_SPLICED_IN_ALL:
            self.refuse(
                f"The suite's `assert` and the includes add {spliced:,} items to these cases in all."
                f" The limit is {MAX_SPLICED_IN_ALL:,}."
            )

    def _check_services(self) -> None:
        is_suite = self.source.kind.is_suite
        if self.settings.lacks("target") and (len(self.source) or self.source.head.spec):
            if is_suite:
                message = "This suite has no `target`, and no `evalens.yaml` gives a default."
                advice = "Try `target: {type: echo}`."
                self.report(self.head, Finding("unknown-target", f"{message} {advice}", ("cases",), "key"))
            else:
                message = "No suite includes this dataset and no `evalens.yaml` gives a default `target`"
                self.report(self.head, warning("unknown-target", f"{message}, so it cannot run.", part="first line"))
        for target in (*self.settings.targets, self.settings.judge) if self.spec.budget_usd else ():
            if target and is_outside_budget(target.spec):
                message = f"`{target.name}` reports no cost, so what it spends is not counted in the budget."
                self.report(self.head, warning("not-counted", message, ("budget_usd",)))
        where = f"{self.source.path.name} or evalens.yaml" if is_suite else "evalens.yaml"
        has_only_apps = {isinstance(one.spec, ModelSpec) for one in self.settings.targets} == {False}
        for need in self.needs():
            if need.use.what == MOCKS and has_only_apps:
                message = "`mocks` answer the tool calls of an `openai` or `anthropic` target, and there is none here."
                self.report(need.site, warning("not-used", message, need.use.path, "key"))
            if need.use.what in (JUDGE, EMBEDDINGS) and self.settings.lacks(name := str(need.use.what)):
                self.report(need.site, Finding("unknown-target", f"This needs `{name}` set in {where}.", need.use.path))

    def _check_prompts(self) -> None:
        for name, prompt in (self.spec.prompts or {}).items():
            # After a closing message of another role, the input is sent as a message of its own.
            if isinstance(prompt, list) and prompt[-1].role != "user":
                continue
            written = texts_in(self.source.head.block.value["prompts"][name])
            if not any(self._varies(text, is_file=path[-1:] == ("file",)) for path, text in written):
                message = "This prompt uses neither `{{ input }}` nor a variable, so every case sends the same text."
                self.report(self.head, Finding("checks-nothing", message, ("prompts", name), "key"))

    def _varies(self, text: str, is_file: bool) -> bool:
        """A template or a file that cannot be read has its own error, so it passes here."""
        if is_template(text):
            return any(read_template(text))
        if not is_file or (path := beside(self.source.path, text)).suffix.lower() in IMAGE_TYPES:
            return False
        try:
            return self._varies(self.files.text(path), is_file=False)
        except Unreadable:
            return True

    def _check_metrics(self) -> None:
        spec = self.spec
        if spec.min_passes and not spec.repeat and spec.min_passes > 1:
            self.report(self.head, Finding("wrong-value", "`min_passes` needs `repeat`.", ("min_passes",)))
        reaches = (self.shared, *self.reaches.values())
        labels = self.labels() if spec.metrics else None
        for name, metric in spec.metrics.items():
            if metric.weight and name in _BUILT_IN_METRICS:
                self.report(self.head, Finding("wrong-value", "`weight` is for a label.", ("metrics", name, "weight")))
            elif labels is None:
                continue
            elif name not in (*_BUILT_IN_METRICS, *labels):
                fix, advice = suggest(name, [*_BUILT_IN_METRICS, *labels], "The metrics are")
                message = f"No assertion has the label `{name}`.{advice}"
                self.report(self.head, Finding("unknown-label", message, ("metrics", name), "key", fix=fix))
            elif metric.confusion and not any(name in reach.classes for reach in reaches):
                message = "`confusion` is for the label of an `equals` assertion."
                self.report(self.head, Finding("wrong-value", message, ("metrics", name, "confusion"), "key"))

    @property
    def controls_line(self) -> int | None:
        return self.source.head.block.marker(("controls",), "key").span.start[0] if self.spec.controls else None

    @property
    def guide(self) -> NativeGuide:
        return NativeGuide(self)

    def suite(self, picks: list[Pick] | None = None) -> Suite:
        return Lowering(self, picks).suite()

    def turn_paths(self, source: Source, entry: Entry) -> list[KeyPath]:
        if source.kind is kinds.TURNS:
            return [()]
        turns = entry.spec.get("turns") if entry.spec is not None and source.kind.has_cases and entry.id else None
        return [("turns", index) for index in range(len(turns or ()))]

    def vocabulary(self, source: Source, path: KeyPath, written: Any) -> Vocabulary:
        return vocabulary_at(self, source, path, written)
