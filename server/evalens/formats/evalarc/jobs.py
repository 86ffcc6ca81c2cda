"""Checks a suite of jobs, and lowers each to a target and a generator of its pack's standard cases."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from evalens import packs
from evalens.formats.candidates import folder_problem
from evalens.formats.evalarc.files import JOB, MANIFEST, SUITE, Job
from evalens.formats.facts import Facts, Site, Use, head_site
from evalens.formats.foreign.linked import ForeignLinked
from evalens.formats.interface import Entry, Files, Kind, Pick, Source
from evalens.formats.lowering import Broken, Lowerer
from evalens.formats.validation import Checker, suggest
from evalens.model.shapes import Mark
from evalens.model.suite import Case, Generator, Metric, Place, Suite, Target
from evalens.model.targets import ProgramTarget
from evalens.syntax.block import Block
from evalens.syntax.spans import Finding
from evalens.syntax.toml_language import TOML
from evalens.syntax.values import typed
from evalens.syntax.yaml_language import YAML

# EvalArc's own limits.
MAX_JOBS = 100
MAX_JOB_ATTEMPTS = 1000


@cache
def _pack(task: str) -> Any:
    """The pack's own suite, which says all that a job leaves out."""
    return typed(YAML.parse_frame(packs.suite_file(task).read_text(encoding="utf-8")).value)


def _in_pack(task: str, function: str) -> str:
    return str(packs.suite_file(task).parent / function)


def _dimensions(task: str) -> dict[str, float]:
    return {name: metric["weight"] for name, metric in _pack(task)["metrics"].items() if "weight" in metric}


def _entry(block: Block, checker: Checker, value: Any) -> Entry:
    spec, findings = checker.check(value) if block.parsed.readable else (None, [])
    return Entry(block, spec, (*block.parsed.findings, *findings))


def _read_suite(path: Path, block: Block) -> Entry:
    if not block.is_item:
        # The jobs have been cut out of the frame.
        has_jobs = block.gap is not None and block.parsed.readable
        entry = _entry(block, SUITE, {"jobs": [], **block.value} if has_jobs else block.value)
        if entry.spec and entry.spec.jobs:
            entry.findings += (Finding("duplicate-key", "`jobs` is given twice.", ("jobs",), "key"),)
        return entry
    entry, written = _entry(block, JOB, block.value), block.value or {}
    entry.id, entry.is_unnamed = str(written.get("id", "job")), "id" not in written
    folder = written.get("candidate")
    uses = (Use(Mark.FOLDER, folder, ("candidate",)),) if isinstance(folder, str) else ()
    entry.facts = Facts(uses, is_case=True, has_assertions=True)
    for index, name in enumerate(entry.spec.gate.required_dimensions if entry.spec else ()):
        if name not in (known := _dimensions(entry.spec.task)):
            fix, advice = suggest(name, known, "It has")
            message = f"`{entry.spec.task}` has no dimension `{name}`.{advice}"
            entry.findings += (Finding("unknown-label", message, ("gate", "required_dimensions", index), fix=fix),)
    return entry


SUITE_FILE = Kind("jobs", ("jobs",), lambda path: TOML, _read_suite, SUITE.shape, is_suite=True, has_cases=True)
MANIFEST_FILE = Kind(
    "manifest", None, lambda path: TOML, lambda path, block: _entry(block, MANIFEST, block.value), MANIFEST.shape
)


class EvalArcLinked(ForeignLinked):
    def __init__(self, source: Source, files: Files) -> None:
        super().__init__(source, files)
        self.is_counted = False
        self.follow()
        if source.kind is SUITE_FILE and source.head.spec:
            if not 0 < len(source) <= MAX_JOBS:
                self._refuse(f"A suite has from 1 to {MAX_JOBS} jobs.")
            elif sum(one.spec.attempts for one in source.entries if one.spec) > MAX_JOB_ATTEMPTS:
                self._refuse(f"A suite's jobs have at most {MAX_JOB_ATTEMPTS:,} attempts in all.")

    def _refuse(self, message: str) -> None:
        self.report(head_site(self.source), Finding("limit", message, ("name",), "first line"))

    def check_cases(self, site: Site) -> None:
        for use in site.facts.uses:
            if problem := folder_problem(site.source.path, use.value, self.files):
                self.report(site, Finding("missing-file", problem, use.path))

    def suite(self, picks: list[Pick] | None = None) -> Suite:
        return _Lowering(self, picks).suite()


class _Lowering(Lowerer[EvalArcLinked]):
    def lower_suite(self, suite: Suite) -> Suite:
        source = self.linked.source
        picked = {pick.entry for pick in self.picks or ()}
        jobs = [one for one in source.entries if self.picks is None or one in picked or None in picked]
        # No job starts unless all of them can.
        if faults := [fault for entry in (source.head, *jobs) for fault in self.faults(source, entry)]:
            raise Broken(faults)
        placed = [(one.spec, Place(source.path, one.block)) for one in jobs]
        return replace(
            suite,
            targets=tuple(_target(*one) for one in placed),
            metrics=tuple(metric for one in placed for metric in _metrics(*one)),
            all_or_none=True,
        )

    def lower_case(self, source: Source, entry: Entry, case: Case) -> Case:
        job: Job = entry.spec
        function = next(one["generate"] for one in _pack(job.task)["cases"] if one["id"] == "standard")
        generator = Generator(_in_pack(job.task, function), tuple(job.seeds), case.place.at("task"))
        return replace(case, generator=generator, targets=(job.id,), repeat=job.attempts, min_passes=job.attempts)


def _target(job: Job, place: Place) -> Target:
    usual, runtime = _pack(job.task)["target"], job.runtime
    settings = {name: getattr(runtime, name) for name in ("backend", "image", "timeout", "case_timeout")}
    settings |= {"candidate": job.candidate, "max_output_bytes": runtime.output_limit}
    if "environment" in usual:
        settings["environment"] = _in_pack(job.task, usual["environment"])
    return Target(job.id, ProgramTarget.model_construct(**usual | settings), place)


def _metrics(job: Job, place: Place) -> Iterator[Metric]:
    gate, at = job.gate, place.at("gate")
    yield Metric("score", at.at("min_mean_score"), gate.min_mean_score, target=job.id)
    yield Metric("resolution_rate", at.at("min_resolution_rate"), gate.min_resolution_rate, target=job.id)
    for name, weight in _dimensions(job.task).items():
        least = 1.0 if name in gate.required_dimensions else None
        yield Metric(name, at.at("required_dimensions"), least, weight=weight, target=job.id)
