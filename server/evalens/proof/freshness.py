"""Whether a run's results are of the cases and the code as they are now."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Literal

from evalens.formats.interface import Unreadable
from evalens.model.finished import Commit, FinishedRun, SuiteInfo
from evalens.model.observation import FILE
from evalens.model.suite import Fault, Suite, Target
from evalens.model.templates import ENV_REFERENCE
from evalens.project import disk
from evalens.project.loading import UsageError, load
from evalens.project.workspace import Workspace
from evalens.runner.definitions import define, describe_suite
from evalens.runner.options import Options, Selection
from evalens.runner.selection import select
from evalens.store.git import commit_of
from evalens.targets.programs.candidate import folder_digest

Freshness = Literal["fresh", "stale", "unknown"]
_Finding = tuple[Freshness, str]
# Each question takes a process, and many suites have one root.
_Git = Callable[[Path], Commit | None]

# A run notes all the project's code that these load. Of a command or a server, it notes the files that are named.
_IN_SIGHT = ("python", "program")
_MOST_REASONS = 10


def freshness(run: FinishedRun) -> tuple[Freshness, list[str]]:
    """With the reasons why it is not `fresh`."""
    if run.summary.checked_nothing:
        return "unknown", []
    workspace, commit_now = Workspace([Path.cwd()]), cache(commit_of)
    findings = [one for info in run.info.suites for one in _of_suite(run, info, workspace, commit_now)]
    for state in ("stale", "unknown"):
        if reasons := list(dict.fromkeys(reason for found, reason in findings if found == state)):
            return state, [f"Freshness is {state}: {reason}" for reason in reasons[:_MOST_REASONS]]
    return "fresh", []


def _of_suite(run: FinishedRun, info: SuiteInfo, workspace: Workspace, commit_now: _Git) -> Iterator[_Finding]:
    try:
        loaded = [one for one in load(workspace, [info.file]) if one.file == info.file]
        suites = select(loaded, Selection().with_runtime_of(run.info), Options())
    except UsageError:
        suites = []
    if not suites or suites[0].errors:
        yield "unknown", f"`{info.name}` cannot be loaded here."
        return
    suite, results = suites[0], [one for one in run.by_suite[info.file] if one.definition]
    cases = {case.id: None if isinstance(one, Fault) else one.fingerprint for case, one in define(suite)}
    for result in results:
        if result.definition and cases.get(result.case) != result.definition.fingerprint:
            yield "stale", f"the case `{result.case}` has changed since the run."
    if info.is_whole and not run.summary.stopped:
        ran = {one.case for one in run.by_suite[info.file]}
        for case in suite.cases:
            if case.id not in ran and any(one and one.name in info.targets for one in suite.targets_of(case)):
                yield "stale", f"the case `{case.id}` has been added since the run."
    # Only a stored run has these: the modules that its assertions' code loaded, however it did so.
    for name, was in sorted({source for one in results for grade in one.assertions for source in grade.code}):
        if name.startswith(FILE) and not _is_unchanged(suite.root / name.removeprefix(FILE), was):
            yield "stale", f"`{name.removeprefix(FILE)}` has changed since the run."
    now, sources = describe_suite(suite, info.name), run.sources(info)
    # A judge that the selected cases had no use for is no change, but a first gate is.
    for role in dict.fromkeys((*info.conditions, "gating")):
        if now.conditions.get(role) != info.conditions.get(role):
            yield "stale", f"the {role} has changed since the run."
    targets = {one.name: one for one in suite.targets}
    for name in dict.fromkeys(one.target for one in results):
        if name not in targets or now.targets[name] != info.targets.get(name):
            yield "stale", f"the target `{name}` has changed since the run."
        else:
            files = {key.removeprefix(FILE): was for key, was in sources[name].items() if key.startswith(FILE)}
            yield from _of_target(run, suite, targets[name], files, commit_now)


def _of_target(
    run: FinishedRun, suite: Suite, target: Target, files: Mapping[str, str], commit_now: _Git
) -> Iterator[_Finding]:
    for name, was in files.items():
        if not _is_unchanged(suite.root / name, was):
            yield "stale", f"`{name}` has changed since the run."
    if (kind := target.spec.type) == "echo":
        return
    is_local = kind in _IN_SIGHT or bool(getattr(target.spec, "command", None))
    code = [suite.root / name for name in files if not name.startswith("..") and Path(name).suffix]
    if not is_local or not code:
        yield "unknown", f"the code of `{target.name}` is out of sight."
    elif ENV_REFERENCE.search(str(target.spec.model_dump())):
        yield "unknown", f"`{target.name}` has settings from the environment, which a bundle does not record."
    elif (
        (then := run.info.commit)
        and (now := commit_now(suite.root))
        and (then.id, then.is_dirty) != (now.id, now.is_dirty)
    ):
        yield "unknown", "the repository has changed since the run, in files that the target may read."
    elif kind not in _IN_SIGHT and any(_has_newer_neighbour(path, run.info.started) for path in code):
        yield "unknown", f"code that `{target.name}` may load has been written since the run."


def _is_unchanged(path: Path, was: str) -> bool:
    """The run may have been on a machine where git gives files the other line ending."""
    if path.is_dir():
        return bool(was) and folder_digest(path).startswith(was)
    try:
        data = disk.read_bytes(path)
    except Unreadable:
        return False
    plain = data.replace(b"\r\n", b"\n")
    return bool(was) and any(
        sha256(one).hexdigest().startswith(was) for one in (data, plain, plain.replace(b"\n", b"\r\n"))
    )


def _has_newer_neighbour(path: Path, seconds: float) -> bool:
    stamps = (disk.stamp(one) for one in path.parent.glob(f"*{path.suffix}") if one != path)
    return any(stamp and stamp[0] / 1e9 > seconds for stamp in stamps)
