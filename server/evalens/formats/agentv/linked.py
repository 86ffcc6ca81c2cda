"""A suite with its files of tests, its templates and its targets."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from evalens.formats.agentv import entries, files
from evalens.formats.agentv.folders import Folders
from evalens.formats.agentv.language import LIST_NAMES
from evalens.formats.agentv.providers import MAX_ALIASES
from evalens.formats.agentv.reading import DEPENDS, ONLY_ON, OUTLINE, TYPES, Outline, Reading
from evalens.formats.agentv.substitution import ENV, Variables
from evalens.formats.agentv.survey import CUSTOM, PROMPT, READER, TARGET, UNFILLED, check_prompt
from evalens.formats.facts import CASES, FILE, Site, Use, head_site, sites
from evalens.formats.foreign.guide import ForeignGuide
from evalens.formats.foreign.linked import ForeignLinked
from evalens.formats.foreign.reading import unsupported
from evalens.formats.guide import Put
from evalens.formats.interface import Entry, Files, Kind, Pick, Source, Unreadable, Vocabulary, beside
from evalens.formats.limits import MAX_SPLICED, MAX_SPLICED_IN_ALL, MAX_TARGETS
from evalens.formats.lints import warning
from evalens.formats.lowering import UNSUPPORTED
from evalens.formats.validation import did_you_mean, nearest, suggest
from evalens.model.suite import Suite
from evalens.syntax.spans import Finding, KeyPath, Severity

TARGET_FILES = ("targets.yaml", "targets.yml")
# AgentV's own limit.
MAX_INCLUDE_DEPTH = 3
TOO_DEEP = f"Includes can be nested {MAX_INCLUDE_DEPTH} deep."
TOO_MANY_SPLICED = f"Includes bring more than {MAX_SPLICED:,} assertions into this."
NO_TARGET = "This suite names no target. There is no `default` in a targets.yaml, and no `target` in evalens.yaml."

_RETIRED = {"code-judge": "code-grader", "llm-judge": "llm-grader"}


class _Guide(ForeignGuide):
    def set_expected(self, holder: KeyPath, text: str) -> Put | None:
        return None if "{{" in text else Put((*holder, "expected_output"), text, after=("input",))


class AgentvLinked(ForeignLinked):
    def __init__(self, source: Source, reader: Files) -> None:
        super().__init__(source, reader)
        self.folders = Folders(source.path, reader)
        self.targets: Source | None = source if source.kind is entries.TARGETS else None
        # The suite's settings: a dataset that runs by itself has them in a YAML file of the same name, if at all.
        self.frame: Source | None = source if source.kind is entries.SUITE else None
        self.config: Source | None = None
        # Findings on the suite that concern only the results of one target.
        self.of_one_target: set[Finding] = set()
        self.order: dict[str, set[str]] = {}
        # How many assertions each template brings in, by how deep it is included.
        self._template_sizes: dict[tuple[Source, int], int] = {}
        self._spliced = 0
        self._unfilled: list[tuple[Site, Use]] = []
        if source.kind.has_cases:
            self._open_settings()
            self.follow()
            self._check_settings()
            self._check_order()
            self._check_unfilled()
            if self._spliced > MAX_SPLICED_IN_ALL:
                self.refuse(f"Includes bring more than {MAX_SPLICED_IN_ALL:,} assertions into this suite's tests.")
        self._check_targets()

    @property
    def settings(self) -> files.SuiteSpec | None:
        """None if they have errors."""
        if self.frame is None:
            return files.SuiteSpec.model_construct()
        reading: Reading | None = self.frame.head.spec
        return reading.spec if reading else None

    def _open_settings(self) -> None:
        source, folders = self.source, self.folders
        self.variables = Variables(self.files, folders.roots)
        # Results depend on these, and on any judge of the project's.
        for path in self.variables.paths:
            with suppress(Unreadable):
                self.files.require(path)
        _ = self.project
        with self.reading(head_site(source), ()):
            if self.frame is None and folders.exists(sidecar := source.path.with_suffix(".yaml")):
                self.frame = self.files.source(sidecar, entries.SUITE)
            if found := folders.settings_file([*TARGET_FILES, *(f".agentv/{name}" for name in TARGET_FILES)]):
                self.targets = self.files.source(found, entries.TARGETS)
            if found := folders.settings_file([".agentv/config.yaml"]):
                self.config = self.files.source(found, entries.CONFIG)

    def locate(self, source: Source, use: Use) -> Path:
        if use.what is CASES or use.path == ("workspace",):
            return beside(source.path, use.value)
        if isinstance(use.value, tuple):
            cwd, name = use.value
            if "hooks" in use.path:
                return beside(beside(source.path, cwd or ".") / "_", name)
            return beside((self.folders.find(cwd) if cwd else self.folders.home) / "_", name)
        return self.folders.template(use.value) if use.path[-1] == "include" else self.folders.find(use.value)

    def case_files(self, source: Source, use: Use) -> list[Path]:
        folder = self.locate(source, use)
        if ENV.search(use.value):
            message = "evalens finds tests before it reads the environment, so their path cannot have a variable."
            raise Unreadable(message)
        if not use.path or not self.files.listing(folder.parent).get(folder.name):
            return super().case_files(source, use)
        inner = sorted(folder / name for name, is_folder in self.files.listing(folder).items() if is_folder)
        found = [one / name for one in inner for name in ("case.yaml", "case.yml") if self.folders.exists(one / name)]
        if not found:
            raise Unreadable(f"No folder in `{folder.name}` has a `case.yaml`.")
        return found

    def case_kind(self, path: Path) -> Kind:
        if path.suffix.lower() not in (".yaml", ".yml", ".jsonl"):
            raise Unreadable(f"`{path.name}` cannot hold tests. They are in a `.yaml` or a `.jsonl` file.")
        return entries.CASE if path.stem == "case" and path.suffix != ".jsonl" else entries.CASES

    def _check_settings(self) -> None:
        if (settings := self.settings) is None:
            return
        site = head_site(self.source if self.frame is None else self.frame)
        if self.frame is not None:
            spliced = self._check_uses(site, is_followed=self.frame is self.source)
            self._spliced += spliced and spliced * (self.count(self.source) or 0)
        if self.frame is self.source and not len(self.source) and not any(getattr(settings, one) for one in LIST_NAMES):
            self.report(site, warning("checks-nothing", "This suite has no tests.", ("tests",), "first line"))
        if isinstance(settings.workspace, str):
            with suppress(Unreadable):
                workspace = self.files.source(beside(site.source.path, settings.workspace), entries.WORKSPACE)
                self._check_uses(head_site(workspace))
        if len(settings.execution.targets) > MAX_TARGETS:
            self.refuse(f"A suite has at most {MAX_TARGETS:,} targets.", ("execution", "targets"))
            return
        for _, name, path in matrix(settings):
            if name == "default" and not path and not self._is_known(name):
                if self.project is None or self.project.lacks("target"):
                    self.report(site, warning("no-target", NO_TARGET, part="first line"))
            elif not ENV.search(name):
                self._check_target(site, name, path)
                self._mark_unsupported(site, name, path)
        if len({self._judge_of(name) for _, name, _ in matrix(settings)}) > 1:
            message = "These have different judges in AgentV. evalens grades them all with that of the first."
            self.report(site, Finding("differs", message, ("execution", "targets"), "key", severity="info"))

    def _judge_of(self, name: str) -> str:
        written = (entry.block.value for entry in self.aliases(name))
        return str(next(filter(None, (one.get("grader_target") or one.get("judge_target") for one in written)), name))

    def _mark_unsupported(self, site: Site, name: str, path: KeyPath) -> None:
        for entry in self.aliases(name):
            if reason := next((one.message for one in entry.findings if one.code == UNSUPPORTED), None):
                finding = unsupported(f"The target `{name}` cannot be used. {reason}", path, "first line")
                self.of_one_target.add(finding)
                self.report(site, finding)

    def aliases(self, name: str) -> list[Entry]:
        """A target and those that it stands for, as far as they can be told without the environment."""
        chain: list[Entry] = []
        known = self.targets.ids if self.targets is not None else {}
        while name in known and known[name][0] not in chain and len(chain) < MAX_ALIASES:
            chain.append(known[name][0])
            name = str(chain[-1].block.value.get("use_target") or "")
        return chain

    def _is_known(self, name: str) -> bool:
        """Or may be, behind a syntax error."""
        if name in self.target_names or self.targets is None:
            return name in self.target_names
        return not all(entry.block.parsed.readable for entry in (self.targets.head, *self.targets.entries))

    @cached_property
    def target_names(self) -> dict[str, str]:
        names = dict.fromkeys(self.project.named, "An evalens.yaml") if self.project else {}
        own = (entry for entry in self.targets.entries if entry.id) if self.targets is not None else ()
        return names | {str(entry.id): str(entry.block.value.get("provider") or "An alias") for entry in own}

    def _check_target(self, site: Site, name: str, path: KeyPath, severity: Severity = "error") -> None:
        if not self._is_known(name):
            fix, advice = suggest(name, self.target_names, "The targets are")
            message = f"Unknown target `{name}`.{advice or ' There is no targets.yaml in this folder or above it.'}"
            self.report(site, Finding("unknown-target", message, path, severity=severity, fix=fix))

    def _check_targets(self) -> None:
        for site in sites(self.targets) if self.targets is not None else ():
            for use in site.facts.uses:
                if use.path != ("use_target",):
                    # A judge is needed only by tests that have one.
                    self._check_target(site, use.value, use.path, "warning")
                    continue
                self._check_target(site, use.value, use.path)
                if circle := [entry for entry in self.aliases(use.value) if entry in site.entries]:
                    finding = Finding("wrong-value", "This leads back to itself.", use.path)
                    self.report(site._replace(entries=circle), finding)

    def check_cases(self, site: Site) -> None:
        self._spliced += self._check_uses(site, is_followed=True) * len(site.entries)
        if site.source.kind is entries.CASE and self.files.listing(site.source.path.parent).get("workspace"):
            message = "evalens does not copy the `workspace` folder beside this test."
            self.report(site, unsupported(message, (), "first line"))
        if (settings := self.settings) is None:
            return
        names = [name for name, _, _ in matrix(settings)]
        for use in site.facts.uses:
            if use.what == OUTLINE:
                self._check_outline(site, use.value, settings)
            elif use.what == DEPENDS:
                self.order.setdefault(use.value[0], set()).add(use.value[1])
            elif use.what == ONLY_ON and not settings.execution.targets:
                message = "This selects among the suite's `execution.targets`. There are none, so it is ignored."
                self.report(site, warning("not-used", message, use.path))
            elif use.what == ONLY_ON and use.value not in names:
                fix, advice = suggest(use.value, names, "It has")
                message = f"`{use.value}` is not among the suite's `targets`.{advice}"
                self.report(site, Finding("unknown-target", message, use.path, fix=fix))

    def _check_outline(self, site: Site, test: Outline, settings: files.SuiteSpec) -> None:
        shared = head_site(self.frame).facts if self.frame is not None and not test.skips_defaults else None
        has_checks = site.facts.has_assertions or test.has_own or bool(shared and shared.has_assertions)
        if settings.input_files and test.refuses_files and not test.skips_defaults:
            message = "The suite's `input_files` need an `input` that is text. AgentV drops the test."
            self.report(site, Finding("wrong-value", message, ("input",), "key"))
        if test.turns and not has_checks and not any(test.turns):
            self.report_no_assertions(site, "AgentV passes it: a turn with nothing to check scores 1.", ("turns",))
        elif test.turns:
            free = test.turns.index(True) if test.stops and any(test.turns) else test.turns.count(False)
            least = {"mean": free / (len(test.turns) + has_checks), "min": 0, "max": min(free, 1)}[test.aggregation]
            if least >= (test.threshold or settings.execution.threshold):
                message = f"A turn with nothing to check scores 1, so this scores {least:.2g} or more and cannot fail."
                advice = "AgentV passes it. Use `aggregation: min`."
                self.report(site, Finding("cannot-miss", f"{message} {advice}", ("turns",), "key"))
        elif not has_checks and not test.goals:
            self.report_no_assertions(site, "AgentV drops it, and the run can still pass.", ("id",))
        elif not site.facts.has_assertions and not test.has_own and not test.goals:
            message = "AgentV drops a test that has only the suite's assertions. evalens runs it."
            self.report(site, warning("differs", message, ("id",)))
        elif has_checks and all(use.what != READER for use in (*site.facts.uses, *(shared.uses if shared else ()))):
            for name in test.goals:
                message = f"Nothing grades `{name}`: only judges and scripts read it, and this test has none."
                self.report(site, Finding("not-used", message, (name,), "key", severity="info"))

    def _check_uses(self, site: Site, depth: int = 0, is_followed: bool = False) -> int:
        """Gives how many assertions its includes bring in. `is_followed` says that its files have been looked for."""
        spliced = 0
        for use in site.facts.uses:
            if use.what is FILE and not is_followed:
                with self.reading(site, use.path):
                    self.files.require(self.locate(site.source, use))
            if use.what is FILE and use.path[-1] == "include":
                spliced += self._check_include(site, use, depth)
            elif use.what == PROMPT:
                self._check_prompt(site, use)
            elif use.what == TARGET:
                self._check_target(site, use.value, use.path)
            elif use.what == CUSTOM:
                self._check_type(site, use)
            elif use.what == UNFILLED:
                self._unfilled.append((site, use))
        if spliced <= MAX_SPLICED:
            return spliced
        self.report(site, Finding("limit", TOO_MANY_SPLICED, part="first line"))
        return 0

    def _check_include(self, site: Site, use: Use, depth: int) -> int:
        if depth == MAX_INCLUDE_DEPTH:
            self.report(site, Finding("limit", TOO_DEEP, use.path))
            return 0
        try:
            template = self.files.source(self.locate(site.source, use), entries.TEMPLATE)
        except Unreadable:
            return 0
        if (template, depth) not in self._template_sizes:
            spec = template.head.spec and template.head.spec.spec
            own = len(spec.assertions) if spec else 0
            self._template_sizes[template, depth] = own + self._check_uses(head_site(template), depth + 1)
        return self._template_sizes[template, depth]

    def _check_prompt(self, site: Site, use: Use) -> None:
        name, needs_variable = use.value
        with suppress(Unreadable):
            for finding in check_prompt(self.files.text(self.folders.find(name)), needs_variable, use.path):
                self.report(site, finding)

    def _check_type(self, site: Site, use: Use) -> None:
        if use.value not in (scripts := self.folders.scripts()):
            fix = _RETIRED.get(use.value.replace("_", "-")) or nearest(use.value, [*TYPES, *scripts]) or ""
            advice = did_you_mean(fix) or " There is no script of that name in `.agentv/assertions/`."
            self.report(site, Finding("unknown-type", f"Unknown type `{use.value}`.{advice}", use.path, fix=fix))

    def _check_unfilled(self) -> None:
        for site, use in self._unfilled:
            name, finding = use.value
            if any(name in tests.facts.variables for source in self.case_sources for tests in sites(source)):
                self.report(site, finding)

    def _check_order(self) -> None:
        circle: list[str] = []
        try:
            TopologicalSorter(self.order).prepare()
        except CycleError as error:
            circle = error.args[1]
        for site in (site for source in self.case_sources for site in sites(source)) if self.order else ():
            for use in (use for use in site.facts.uses if use.what == DEPENDS):
                if not any(use.value[1] in source.ids for source in self.case_sources):
                    self.report(site, Finding("wrong-value", f"No test has the id `{use.value[1]}`.", use.path))
                elif set(use.value) <= set(circle):
                    self.report(site, Finding("wrong-value", "These tests depend on each other.", use.path))

    def turn_paths(self, source: Source, entry: Entry) -> list[KeyPath]:
        spec = entry.spec and entry.spec.spec
        return [("turns", index) for index in range(len(spec.turns))] if isinstance(spec, files.TestSpec) else []

    def vocabulary(self, source: Source, path: KeyPath, written: Any) -> Vocabulary:
        variables: dict[str, str] = {}
        with suppress(LookupError, TypeError):
            for step in path:
                if isinstance(written, dict) and isinstance(written.get("vars"), dict):
                    variables = dict.fromkeys(written["vars"], "One of this test's `vars`")
                written = written[step]
        return Vocabulary(variables, self.target_names)

    @property
    def guide(self) -> ForeignGuide:
        return _Guide(self)

    def suite(self, picks: list[Pick] | None = None) -> Suite:
        from evalens.formats.agentv.lowering import AgentvLowering

        return AgentvLowering(self, picks).suite()


def matrix(settings: files.SuiteSpec) -> list[tuple[str, str, KeyPath]]:
    """For each target that a suite runs on: its name in results, the name to look up, and where that is written."""
    execution = settings.execution
    found: list[tuple[str, str, KeyPath]] = []
    for index, one in enumerate(execution.targets):
        at = ("execution", "targets", index)
        if isinstance(one, str):
            found.append((one, one, at))
        else:
            found.append((one.name, one.use_target or one.name, (*at, "use_target" if one.use_target else "name")))
    if found:
        return found
    if execution.target:
        return [(execution.target, execution.target, ("execution", "target"))]
    return [(settings.target, settings.target, ("target",)) if settings.target else ("default", "default", ())]
