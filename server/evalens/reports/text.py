"""Makes other people's text safe to print, and words what several reports say."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from evalens.model.definition import title_of
from evalens.model.finished import FinishedRun, RunInfo
from evalens.model.results import Attempt, Grade, Measurement, Result, Summary
from evalens.model.suite import Place

# A model's text must not move the cursor, recolour the screen or reorder a line, and XML has no way to hold these.
# GitHub and Azure also take `##[` and `##vso[` for commands, anywhere in a line.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]|(?<=##)\\[|(?<=##vso)\\["
)
_COMMAND = re.compile(r"(?m)^([^\S\n]*)::")


def plain(text: str) -> str:
    return _UNSAFE.sub(lambda found: "\\x5b" if found[0] == "[" else found[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return plain(text).replace("\n", "\\n")


def without_commands(text: str, stand_in: str = "\\x3a:") -> str:
    """In a workflow's log, a line that starts with `::` is a command."""
    return _COMMAND.sub(lambda found: found[1] + stand_in, text) if "::" in text else text


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}… ({len(text):,} characters in all)"


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or f'{noun}s'}"


def local_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).strftime("%Y-%m-%d %H:%M")


def verdict_word(result: Result) -> str:
    if result.is_excused:
        return "failed as expected"
    return "flaky" if result.status == "passed" and result.is_flaky else result.status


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
        # Each attempt may have passed, and their scores together have fallen short.
        return [Problem(result.place, "", "Its attempts together missed its threshold.")] * (result.status == "failed")
    found = [Problem.of(one) for one in attempt.assertions if one.status in ("failed", "error")]
    found += (Problem(fault.place, "", fault.message) for fault in attempt.faults)
    return (
        [*found, Problem(result.place, "", attempt.note or "It did not pass.")] if attempt.note or not found else found
    )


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
    return run.summary.stopped or ("Nothing was checked." if is_empty else None)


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
    parts += [f"commit {info.commit}"] * bool(info.commit) + [f"shard {info.shard}"] * bool(info.shard)
    return one_line(", ".join(parts))


def has_several_targets(run: FinishedRun) -> bool:
    return any(len(suite.targets) > 1 for suite in run.info.suites)
