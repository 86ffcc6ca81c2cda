"""A run as GitHub Actions' workflow commands, which mark the failing lines of a pull request."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from evalens.model.results import Result
from evalens.model.suite import Place
from evalens.reports import change_words
from evalens.reports.contents import Contents
from evalens.reports.paths import shown_path, shown_place
from evalens.reports.text import cut, plain, within
from evalens.reports.words import closing, gate_text, has_several_targets, name_of, problems, unfinished, verdict_word

_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})
# GitHub cuts an annotation that is much longer.
_LONGEST_MESSAGE = 4000
_LONGEST_TITLE = 250


class _Annotation(NamedTuple):
    level: Literal["error", "warning"]
    place: Place | None
    title: str
    message: str


def render(contents: Contents) -> str:
    """GitHub shows only the first few annotations, so the most pressing come first."""
    of_cases, more = within(list(_of_cases(contents)), contents.limit)
    lines = [_command(one) for one in (*_of_the_run(contents), *of_cases)]
    if more:
        lines.append(f"{more:,} more are not listed.")
    lines.append(closing(contents.run.summary))
    if contents.comparison:
        lines.append(change_words.tally(contents.comparison))
    return "\n".join(lines) + "\n"


def _of_the_run(contents: Contents) -> Iterator[_Annotation]:
    summary = contents.run.summary
    if why := unfinished(contents.run):
        yield _Annotation("error", None, "The run did not finish", why)
    if contents.comparison and (why := change_words.conclusion(contents.comparison)):
        yield _Annotation("error", None, change_words.heading(contents.comparison), why)
    if contents.comparison and contents.comparison.differences:
        yield _Annotation("warning", None, change_words.MISMATCH, "\n".join(contents.comparison.differences))
    for gate in summary.metrics:
        if gate.gate in ("missed", "undecided"):
            yield _Annotation("error", gate.place, f"Gate {gate.gate}", gate_text(gate))
    yield from (_Annotation("error", fault.place, "evalens", fault.message) for fault in summary.faults)
    yield from (_Annotation("warning", fault.place, "evalens", fault.message) for fault in summary.warnings)


def _of_cases(contents: Contents) -> Iterator[_Annotation]:
    changes = contents.comparison.changes if contents.comparison else []
    regressions = contents.comparison.regressions if contents.comparison else []
    names_targets = has_several_targets(contents.run)

    def name(result: Result) -> str:
        return name_of(result, names_targets) + (f" ({shown_place(result.row)})" if result.row else "")

    for change in regressions:
        for problem in change_words.failures(change):
            yield _Annotation("error", problem.place, f"Regression in {name(change.result)}", problem.message)
    regressed = {id(one.after) for one in regressions}
    failed_before = {id(one.after) for one in changes if one.result.status == "failed" and not one.is_new_failure}
    listed = [one for one in contents.run.results if verdict_word(one) in ("failed", "error", "flaky")]
    for result in sorted(listed, key=lambda one: id(one) in failed_before or one.status == "passed"):
        if id(result) in regressed:
            continue
        word = "Still failing" if id(result) in failed_before else verdict_word(result).capitalize()
        for problem in problems(result):
            title = f"{word}: {name(result)}" + (f", {problem.title}" if problem.title else "")
            yield _Annotation(
                "error" if word in ("Failed", "Error") else "warning", problem.place, title, problem.message
            )
    for change in changes:
        if change.weakenings:
            title = f"Weakened: {name(change.result)}"
            yield _Annotation("warning", change.result.place, title, "\n".join(change.weakenings))


def _command(annotation: _Annotation) -> str:
    level, place, title, message = annotation
    properties = {"file": _in_repository(place.file), "line": str(place.line)} if place else {}
    properties["title"] = title[:_LONGEST_TITLE]
    listed = ",".join(f"{name}={plain(value).translate(_IN_PROPERTY)}" for name, value in properties.items())
    return f"::{level} {listed}::{plain(cut(message, _LONGEST_MESSAGE)).translate(_IN_MESSAGE)}"


def _in_repository(path: Path) -> str:
    """GitHub knows a file by its path from the repository's root, wherever the step runs."""
    root = next((folder for folder in path.parents if os.path.lexists(folder / ".git")), None)
    root = root or Path(os.environ.get("GITHUB_WORKSPACE") or Path.cwd())
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else shown_path(path)
