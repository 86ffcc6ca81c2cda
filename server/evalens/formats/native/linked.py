"""Checks a suite across its entries and files. The work grows with the variety of its cases, not their number."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from evalens.formats.data import DATA
from evalens.formats.interface import Entry, Files, Linked, Pick, Shared, Source, Unreadable, Vocabulary, beside
from evalens.formats.lints import warning
from evalens.formats.native import kinds
from evalens.formats.native.facts import ONLY_VARS, WITH_EXPECTED, Facts, given_at
from evalens.formats.native.guide import NativeGuide
from evalens.formats.native.linting import Linter
from evalens.formats.native.lowering import Lowering
from evalens.formats.native.programs import check_programs
from evalens.formats.native.reach import Follower, Need, Reach, Site, head_site, item_sites
from evalens.formats.native.settings import Settings
from evalens.formats.native.variables import NeedChecker, columns_of
from evalens.formats.validation import suggest
from evalens.model.messages import IMAGE_TYPES
from evalens.model.shapes import Mark
from evalens.model.suite import Suite
from evalens.model.targets import is_outside_budget
from evalens.model.templates import is_template, read_template
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import texts_in

_BUILT_IN_METRICS = ("pass_rate", "score", "resolution_rate")
_BUILT_INS = {
    "input": "The case's input",
    "expected": "The case's expected answer",
    "vars": "All the variables, as in vars['Ticket Text']",
    "messages": "The conversation so far",
    "session": "An id that is new for each result",
}
_NO_HISTORY = {
    "program": "It takes turns with `protocol: lines` and no `environment`.",
    "http": "Use `{{ messages }}` or `{{ session }}` in its request.",
    "mcp": "Use `{{ messages }}` or `{{ session }}` in its `args`.",
}


class NativeLinked(Linked):
    def __init__(self, source: Source, files: Files) -> None:
        super().__init__(source)
        self.files = files
        self.follower = Follower(files, self.findings)
        self.settings = Settings(source, self.follower)
        self.head = head_site(source)
        # By the file and the facts of a group of entries.
        self.reaches: dict[tuple[Source, Facts], Reach] = {}
        self.datasets: dict[tuple[Source, Facts], Source] = {}
        self.shared = Reach()
        if source.kind.has_cases:
            self._check_suite()
        elif source.kind is kinds.PROJECT:
            self.follower.reach(self.head)
        else:
            self.follower.file_reach(source)
        Linter(self).lint()

    def _check_suite(self) -> None:
        own = [use for use in self.head.facts.uses if use.path[0] not in ("target", "judge")]
        self.shared = self.follower.reach(self.head, own)
        self.shared.needs |= self.settings.reach.needs
        needs = NeedChecker(self.source, self.follower)
        self._check_cases(self.source, needs)
        needs.report()
        if self.source.kind.is_suite and not len(self.source) and not self.source.head.findings:
            message = f"`{self.source.path.name}` has no cases."
            self.follower.report(self.head, "checks-nothing", message, ("cases",), "key", severity="warning")
        self._check_services()
        self._check_twins()
        self._check_metrics()
        self._check_prompts()
        check_programs(self)

    def _check_cases(self, source: Source, needs: NeedChecker) -> None:
        self.case_sources.append(source)
        with self.follower.inside(source):
            for site in item_sites(source):
                if site.facts.is_case:
                    reach = self.reaches[source, site.facts] = self.follower.reach(site)
                    reach.has_bad_data |= site.facts.generates
                    self.is_counted &= not site.facts.generates
                    needs.add_case(site, reach, self.shared.needs)
                    self._check_case(site, reach)
                elif site.facts.uses and (dataset := self.follower.open(site, site.facts.uses[0])) is not None:
                    if dataset in self.case_sources or len(site.entries) > 1:
                        message = f"`{dataset.path.name}` is included twice, so each of its cases would be there twice."
                        self.follower.report(site, "duplicate-id", message, ("include",))
                        continue
                    if not len(dataset) and not dataset.head.findings:
                        message = f"`{dataset.path.name}` has no cases."
                        self.follower.report(site, "checks-nothing", message, ("include",), severity="warning")
                    self.datasets[source, site.facts] = dataset
                    self._check_cases(dataset, needs)

    def _check_case(self, site: Site, reach: Reach) -> None:
        if reach.data is not None and reach.data not in self.data_sources:
            self.data_sources.append(reach.data)
        if not reach.has_assertions and not self.shared.has_assertions:
            hint = " `expected` alone is compared with nothing." if "expected" in site.facts.given else ""
            message = f"This case has nothing to check. Add an `assert` to it or to its suite.{hint}"
            self.follower.report(site, "checks-nothing", message, part="first line")
        for target in self.settings.targets if reach.turns > 1 else ():
            if not target.spec.keeps_history:
                advice = _NO_HISTORY.get(target.spec.type, "Give it `protocol: json`, so that it gets `messages`.")
                message = f"The target `{target.name}` can keep no history, so it cannot take turns. {advice}"
                self.follower.report(site, "no-history", message, ("turns",), "key")
        repeat, min_passes = site.facts.repeats
        if min_passes and not repeat and min_passes > (repeat := getattr(self.source.head.spec, "repeat", None) or 1):
            message = f"`min_passes` cannot be more than `repeat`, which is {repeat}."
            self.follower.report(site, "wrong-value", message, ("min_passes",))

    def needs(self) -> set[Need]:
        return {need for reach in (self.shared, *self.reaches.values()) for need in reach.needs}

    def _check_services(self) -> None:
        is_suite = self.source.kind.is_suite
        if self.settings.lacks("target") and (len(self.source) or self.head.source.head.spec):
            if is_suite:
                message = (
                    "This suite has no `target`, and no `evalens.yaml` gives a default. Try `target: {type: echo}`."
                )
                self.follower.report(self.head, "unknown-target", message, ("cases",), "key")
            else:
                message = (
                    "No suite includes this dataset and no `evalens.yaml` gives a default `target`, so it cannot run."
                )
                self.follower.report(self.head, "unknown-target", message, part="first line", severity="warning")
        if getattr(self.source.head.spec, "budget_usd", None):
            for target in (*self.settings.targets, self.settings.judge):
                if target and is_outside_budget(target.spec):
                    message = f"`{target.name}` reports no cost, so what it spends is not counted in the budget."
                    self.follower.report(self.head, "not-counted", message, ("budget_usd",), severity="warning")
        for need in self.needs():
            if need.use.what in ("judge", "embeddings") and self.settings.lacks(name := str(need.use.what)):
                where = f"{self.source.path.name} or " if is_suite else ""
                self.follower.report(
                    need.site, "unknown-target", f"This needs `{name}` set in {where}evalens.yaml.", need.use.path
                )

    def _check_twins(self) -> None:
        for first, second, case_id in self._in_two_files(lambda source: source.ids):
            finding = Finding("duplicate-id", f"A case in {first.path.name} has the id `{case_id}` too.", ("id",))
            self.findings.append(Shared(second, [one for one in second.ids[case_id] if not one.is_unnamed], finding))
        for first, second, content in self._in_two_files(lambda source: source.contents):
            message = f"This case sends and checks the same as one in {first.path.name}."
            self.findings.append(
                Shared(second, second.contents[content][:1], warning("duplicate-case", message, part="first line"))
            )

    def _in_two_files(self, index: Callable[[Source], dict[Any, Any]]) -> Iterator[tuple[Source, Source, Any]]:
        """Each file looks after its own keys. The largest is only ever looked up, never walked."""
        *smaller, largest = sorted(self.case_sources, key=len)
        seen: dict[Any, Source] = {}
        for source in (*smaller, largest) if smaller else ():
            for key in seen.keys() & index(source).keys():
                first, second = sorted((seen[key], source), key=self.case_sources.index)
                yield first, second, key
            if source is not largest:
                seen.update(dict.fromkeys(index(source), source))

    def _check_prompts(self) -> None:
        for name, prompt in (getattr(self.source.head.spec, "prompts", None) or {}).items():
            # After a closing message of another role, the input is sent as a message of its own.
            if isinstance(prompt, list) and prompt[-1].role != "user":
                continue
            written = texts_in(self.source.head.block.value["prompts"][name])
            if not any(self._varies(text, is_file=path[-1:] == ("file",)) for path, text in written):
                message = "This prompt uses neither `{{ input }}` nor a variable, so every case sends the same text."
                self.follower.report(self.head, "checks-nothing", message, ("prompts", name), "key")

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

    def labels(self) -> list[str] | None:
        """None where there may be more, in cases that are generated or that cannot be read just now."""
        if not self.is_counted or any(Facts(has_assertions=True) in source.groups for source in self.case_sources):
            return None
        return sorted(set[str]().union(*(reach.labels for reach in (self.shared, *self.reaches.values()))))

    def _check_metrics(self) -> None:
        spec = self.source.head.spec
        if spec is None:
            return
        if spec.min_passes and not spec.repeat and spec.min_passes > 1:
            self.follower.report(self.head, "wrong-value", "`min_passes` needs `repeat`.", ("min_passes",))
        reaches = (self.shared, *self.reaches.values())
        labels = self.labels()
        for name, metric in spec.metrics.items():
            if metric.weight and name in _BUILT_IN_METRICS:
                self.follower.report(self.head, "wrong-value", "`weight` is for a label.", ("metrics", name, "weight"))
            elif labels is None:
                continue
            elif name not in (*_BUILT_IN_METRICS, *labels):
                fix, advice = suggest(name, [*_BUILT_IN_METRICS, *labels], "The metrics are")
                message = f"No assertion has the label `{name}`.{advice}"
                self.follower.report(self.head, "unknown-label", message, ("metrics", name), "key", fix=fix)
            elif metric.confusion and not any(name in reach.classes for reach in reaches):
                message = "`confusion` is for the label of an `equals` assertion."
                self.follower.report(self.head, "wrong-value", message, ("metrics", name, "confusion"), "key")

    @property
    def controls_line(self) -> int | None:
        block = self.source.head.block
        return (
            block.marker(("controls",), "key").span.start[0]
            if getattr(self.source.head.spec, "controls", None)
            else None
        )

    @property
    def guide(self) -> NativeGuide:
        return NativeGuide(self)

    def suite(self, picks: list[Pick] | None = None) -> Suite:
        return Lowering(self, picks).suite()

    def count(self, source: Source, entry: Entry | None = None) -> int | None:
        if entry is not None:
            return self._count(source, entry.facts)
        if source not in self.case_sources:
            return len(source)
        counts = ((self._count(source, facts), entries) for facts, entries in source.groups.items())
        return sum((1 if count is None else count) * len(entries) for count, entries in counts)

    def _count(self, source: Source, facts: Any) -> int | None:
        if (dataset := self.datasets.get((source, facts))) is not None:
            return self.count(dataset)
        reach = self.reaches.get((source, facts))
        return len(reach.data) if reach and reach.data is not None else None

    def turn_paths(self, source: Source, entry: Entry) -> list[KeyPath]:
        if source.kind is kinds.TURNS:
            return [()]
        return [("turns", index) for index in range(len(getattr(entry.spec, "turns", None) or ()))]

    def vocabulary(self, source: Source, path: KeyPath, written: Any) -> Vocabulary:
        steps = len(source.kind.list_path or ())
        variables: dict[str, str] = {}
        if source.kind.list_path is not None and path[:steps] == source.kind.list_path and len(path) > steps:
            for step in path[: steps + 1]:
                written = written[step]
            path = path[steps + 1 :]
        is_own = (
            source.kind.has_cases and isinstance(written, dict) and "cases" not in written and path[:1] != ("prompts",)
        )
        if is_own and not (source.kind.is_suite and path[:1] in (("target",), ("judge",))):
            if isinstance(written.get("each"), str) and kinds.fits(
                Mark.DATA, data := beside(source.path, written["each"])
            ):
                with suppress(Unreadable):
                    variables |= dict.fromkeys(columns_of(self.files.source(data, DATA)), f"A column of {data.name}")
            if isinstance(written.get("vars"), dict):
                variables |= dict.fromkeys(written["vars"], "A variable of this case")
            given = given_at(path, written, ONLY_VARS)
        else:
            for (_, facts), reach in self.reaches.items():
                variables |= dict.fromkeys(sorted(facts.variables), "A variable of some cases")
                if reach.data is not None:
                    variables |= dict.fromkeys(columns_of(reach.data), f"A column of {reach.data.path.name}")
            is_assertion = source.kind is kinds.ASSERTIONS or "assert" in path
            given = WITH_EXPECTED if is_assertion else given_at(path, written, ONLY_VARS)
        variables |= {name: about for name, about in _BUILT_INS.items() if name in given}
        targets = {name: str(one.get("type", "")) for name, one in self.settings.named.items() if isinstance(one, dict)}
        return Vocabulary(variables, targets)
