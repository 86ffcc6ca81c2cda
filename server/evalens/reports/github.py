"""A run as GitHub Actions' workflow commands, which mark the failing lines of a pull request."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from evalens.model.results import Result
from evalens.model.suite import Place
from evalens.reports import change_words
from evalens.reports.contents import Contents
from evalens.reports.paths import shown_path, shown_place
from evalens.reports.text import closing, cut, gate_text, has_several_targets, plain, problems, unfinished, verdict_word

_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})
_LONGEST = 4000


def render(contents: Contents) -> str:
    """GitHub shows only the first few annotations, so the most pressing come first."""
    lines = [*_of_the_run(contents), *(cases := list(_of_cases(contents)))[: contents.limit or None]]
    lines += [f"{len(cases) - contents.limit:,} more are not listed."] * (0 < contents.limit < len(cases))
    lines.append(closing(contents.run.summary))
    if contents.comparison:
        lines.append(change_words.tally(contents.comparison))
    return "\n".join(lines) + "\n"


def _of_the_run(contents: Contents) -> Iterator[str]:
    summary = contents.run.summary
    if why := unfinished(contents.run):
        yield _command("error", None, "The run did not finish", why)
    if contents.comparison and (why := change_words.conclusion(contents.comparison)):
        yield _command("error", None, change_words.heading(contents.comparison), why)
    if contents.comparison and contents.comparison.differences:
        yield _command("warning", None, change_words.MISMATCH, "\n".join(contents.comparison.differences))
    for gate in summary.metrics:
        if gate.gate in ("missed", "undecided"):
            yield _command("error", gate.place, f"Gate {gate.gate}", gate_text(gate))
    for level, faults in (("error", summary.faults), ("warning", summary.warnings)):
        yield from (_command(level, fault.place, "evalens", fault.message) for fault in faults)


def _of_cases(contents: Contents) -> Iterator[str]:
    changes = contents.comparison.changes if contents.comparison else []
    names_targets = has_several_targets(contents.run)

    def name(result: Result) -> str:
        row = f" ({shown_place(result.row)})" if result.row else ""
        return result.case + f" on {result.target}" * names_targets + row

    regressed, known = (
        set(),
        {id(one.after) for one in changes if one.result.status == "failed" and not one.is_new_failure},
    )
    for change in contents.comparison.regressions if contents.comparison else ():
        regressed.add(id(change.after))
        for problem in change_words.failures(change):
            yield _command("error", problem.place, f"Regression in {name(change.result)}", problem.message)
    listed = [one for one in contents.run.results if verdict_word(one) in ("failed", "error", "flaky")]
    for result in sorted(listed, key=lambda one: id(one) in known or one.status == "passed"):
        word = "Still failing" if id(result) in known else verdict_word(result).capitalize()
        level = "error" if word in ("Failed", "Error") else "warning"
        for problem in () if id(result) in regressed else problems(result):
            title = f"{word}: {name(result)}" + f", {problem.title}" * bool(problem.title)
            yield _command(level, problem.place, title, problem.message)
    for change in changes:
        if change.weakenings:
            yield _command(
                "warning", change.result.place, f"Weakened: {name(change.result)}", "\n".join(change.weakenings)
            )


def _command(level: str, place: Place | None, title: str, message: str) -> str:
    properties = {"file": _in_repository(place.file), "line": str(place.line)} if place else {}
    properties["title"] = title[:250]
    listed = ",".join(f"{name}={plain(value).translate(_IN_PROPERTY)}" for name, value in properties.items())
    return f"::{level} {listed}::{plain(cut(message, _LONGEST)).translate(_IN_MESSAGE)}"


def _in_repository(path: Path) -> str:
    """GitHub knows a file by its path from the repository's root, wherever the step runs."""
    root = next((folder for folder in path.parents if os.path.lexists(folder / ".git")), None)
    root = root or Path(os.environ.get("GITHUB_WORKSPACE") or Path.cwd())
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else shown_path(path)
