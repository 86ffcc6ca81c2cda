"""What several reports say of a run."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from evalens.model.definition import title_of
from evalens.model.finished import FinishedRun, RunInfo
from evalens.model.results import Attempt, Grade, Measurement, Result, Summary
from evalens.model.suite import Place
from evalens.reports.text import one_line, plural


def local_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).strftime("%Y-%m-%d %H:%M")


def verdict_word(result: Result) -> str:
    if result.is_excused:
        return "failed as expected"
    return "flaky" if result.status == "passed" and result.is_flaky else result.status


def is_notable(result: Result) -> bool:
    """Whether a report lists it without being verbose."""
    return verdict_word(result) not in ("passed", "skipped")


def is_pressing(result: Result) -> bool:
    """Whether it comes first where not all can be listed."""
    return verdict_word(result) in ("failed", "error")


def name_of(result: Result, with_target: bool) -> str:
    return f"{result.case} on {result.target}" if with_target and result.target else result.case


class Problem(NamedTuple):
    place: Place
    # Empty for what is no assertion's.
    title: str
    message: str

    @classmethod
    def of(cls, grade: Grade) -> Problem:
        return cls(grade.place, title_of(grade.type, grade.label, grade.turn), grade.message)


def worst_attempt(result: Result) -> Attempt:
    """Of a flaky case, one that failed."""
    wanted = "error" if result.status == "error" else "failed"
    return next((one for one in result.attempts if one.status == wanted), result.deciding)


def problems(result: Result) -> list[Problem]:
    """All that kept a case, or one attempt at it, from passing."""
    attempt = worst_attempt(result)
    if attempt.status not in ("failed", "error"):
        if result.status != "failed":
            return []
        return [Problem(result.place, "", "Its attempts together missed its threshold.")]
    found = [Problem.of(one) for one in attempt.assertions if one.status in ("failed", "error")]
    found += (Problem(fault.place, "", fault.message) for fault in attempt.faults)
    if attempt.note or not found:
        found.append(Problem(result.place, "", attempt.note or "It did not pass."))
    return found


def reason(result: Result) -> str:
    """Why it did not pass, or was skipped."""
    if result.status == "skipped":
        return result.message
    return "\n".join(f"{one.title}: {one.message}" if one.title else one.message for one in problems(result))


def gate_text(gate: Measurement) -> str:
    value = "nothing to measure" if gate.value is None else f"{gate.value:.4g}"
    return f"The gate of {gate.min:g} on {gate.name} for {gate.target} is {gate.gate}: {value}."


def unfinished(run: FinishedRun) -> str | None:
    """Why the run says too little, apart from its errors."""
    is_empty = run.summary.checked_nothing and run.summary.exit_code == 2
    if run.summary.stopped or is_empty:
        return run.summary.stopped or "Nothing was checked."
    waiting = sum(one.status == "skipped" and bool(one.waits) for one in run.results)
    return f"The re-grade had no current output for {plural(waiting, 'result')}." if waiting else None


def counts(summary: Summary) -> Iterator[tuple[str, str]]:
    """Each status that there is any of, with its count in words."""
    for status in ("passed", "failed", "error", "skipped", "flaky"):
        if count := getattr(summary, status):
            excused = f" ({summary.xfailed:,} as expected)" if status == "failed" and summary.xfailed else ""
            yield status, plural(count, status) if status == "error" else f"{count:,} {status}{excused}"


def spent(summary: Summary) -> str:
    return f"in {summary.seconds:.2f} s" + ("" if summary.cost_usd is None else f", for ${summary.cost_usd:.4f}")


def closing(summary: Summary) -> str:
    return f"{', '.join(text for _, text in counts(summary)) or 'Nothing ran'} {spent(summary)}"


def identity(info: RunInfo) -> str:
    """Empty for an exported baseline, which is of no one run."""
    parts = [f"run {info.id}", local_time(info.started)] if info.id else []
    if info.commit:
        parts.append(f"commit {info.commit}")
    if info.shard:
        parts.append(f"shard {info.shard}")
    return one_line(", ".join(parts))


def has_several_targets(*runs: FinishedRun) -> bool:
    return any(len(suite.targets) > 1 for run in runs for suite in run.info.suites)
