"""From the paths that a user gives to diagnostics and suites."""

from __future__ import annotations

import glob
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from evalens.formats.interface import Pick, Unreadable
from evalens.model.suite import Problem, Suite
from evalens.project import disk, recognition
from evalens.project.link import Link
from evalens.project.workspace import Workspace
from evalens.syntax.spans import Severity

_WITH_LINE = re.compile(r"(.+?):(\d{1,9})(?::\d+)?")


class UsageError(ValueError):
    """What was asked for cannot be done: no such file, say, or a selection that matches nothing."""


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """A mistake in a file. Lines and columns count from 1."""

    file: Path
    line: int
    column: int
    end_line: int
    end_column: int
    severity: Severity
    code: str
    message: str

    @classmethod
    def of(cls, problem: Problem) -> Diagnostic:
        start, end = problem.span
        finding = problem.finding
        return cls(
            problem.file,
            start[0] + 1,
            start[1] + 1,
            end[0] + 1,
            end[1] + 1,
            finding.severity,
            finding.code,
            finding.message,
        )


def find_files(paths: Sequence[str | Path]) -> list[tuple[Path, int | None]]:
    """Each eval file that is meant, with the line of a `FILE:LINE`, from 0. No path means the current project."""
    given = paths or [disk.project_folder(Path.cwd()) or Path.cwd()]
    return list(dict.fromkeys(found for one in given for found in _files_meant_by(str(one))))


def _files_meant_by(name: str) -> list[tuple[Path, int | None]]:
    path, line = disk.absolute(name), None
    if not disk.stamp(path) and (parts := _WITH_LINE.fullmatch(name)):
        path, line = disk.absolute(parts[1]), int(parts[2]) - 1
    # Windows leaves a glob for the program to expand.
    if not disk.stamp(path) and re.search("[*?]", name):
        if not (matches := sorted(glob.glob(name, recursive=True))):  # noqa: PTH207
            raise UsageError(f"No file matches `{name}`.")
        return [(disk.absolute(match), None) for match in matches if Path(match).is_file()]
    if disk.stamp(path) and path.is_dir():
        if not (files := recognition.eval_files(path)):
            raise UsageError(f"There are no eval files in {path}. `evalens init` writes one to start from.")
        return [(file, None) for file in files]
    try:
        disk.require_file(path)
    except Unreadable as error:
        raise UsageError(str(error)) from None
    return [(path, line)]


def _links(workspace: Workspace, path: Path) -> list[Link]:
    """Raises Unreadable if there are none."""
    return workspace.links(path) or [workspace.link(path)]


def check(workspace: Workspace, paths: Sequence[str | Path]) -> list[Diagnostic]:
    """Every problem of these files and of the files that they use, in file order."""
    diagnostics, links = [], {}
    for path, _ in find_files(paths):
        try:
            links.update(dict.fromkeys(_links(workspace, path)))
        except Unreadable as error:
            if not workspace.identify(path):
                raise UsageError(str(error)) from None
            diagnostics.append(Diagnostic(path, 1, 1, 1, 1, "error", error.code, str(error)))
    return sorted([*diagnostics, *diagnose(workspace, list(links))], key=lambda one: (one.file, one.line, one.column))


def diagnose(workspace: Workspace, links: list[Link]) -> Iterator[Diagnostic]:
    users: dict[Path, list[Link]] = {}
    for link in links:
        for path in link.paths:
            users.setdefault(path, []).append(link)
    for path, its_links in users.items():
        yield from map(Diagnostic.of, workspace.problems(path, its_links))


def load(
    workspace: Workspace, paths: Sequence[str | Path], on_found: Callable[[Path], object] | None = None
) -> list[Suite]:
    """The suites to run. A dataset runs under the suites that include it, and never twice.

    `on_found` is told of the first file before that is read.
    """
    files = find_files(paths)
    if on_found and files:
        on_found(files[0][0])
    named = {disk.absolute(given) for given in paths}
    picks: dict[Link, list[Pick] | None] = {}
    for path, line in files:
        known = workspace.identify(path)
        if known and not known[1].has_cases and path not in named and line is None:
            continue
        try:
            links = _links(workspace, path)
        except Unreadable as error:
            raise UsageError(str(error)) from None
        for link in links:
            if not link.linked.source.kind.has_cases:
                raise UsageError(f"`{path.name}` has no cases, and no suite uses it.")
            if path == link.owner and line is None:
                picks[link] = None
            elif (earlier := picks.setdefault(link, [])) is not None:
                earlier.append(pick_at(link, path, line))
    return [link.linked.suite(its_picks) for link, its_picks in picks.items()]


def pick_at(link: Link, path: Path, line: int | None) -> Pick:
    source = next((source for source in link.sources if source.path == path), None)
    if source is None:
        raise UsageError(f"`{path.name}` has no cases or rows to run.")
    if line is None:
        return Pick(source)
    if (entry := source.entry_at(line)) is None or line >= len(source.document.buffer.lines):
        raise UsageError(f"There is no case at line {line + 1} of `{path.name}`.")
    return Pick(source, entry)
