"""The functions that load, check and run suites."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Mapping
from contextlib import aclosing, closing
from pathlib import Path
from typing import Any, Unpack

from msgspec.structs import replace

from evalens.project import disk, loading
from evalens.project.loading import Diagnostic, UsageError
from evalens.runner.selection import count_results
from evalens.sdk.batch import Batch, SuiteError
from evalens.sdk.collector import collector_paused
from evalens.sdk.files import Files
from evalens.sdk.job import Job, Runnable, as_suite, cases_of
from evalens.sdk.options import CaseOptions, RunOptions, require_known
from evalens.sdk.parts import Root, StrPath
from evalens.sdk.results import Plan, Report
from evalens.sdk.specs import Case
from evalens.sdk.streaming import Stream
from evalens.sdk.verdicts import Result, public

OnResult = Callable[[Result], object]


def load(*paths: StrPath) -> Files:
    """The suites in these files, folders or `FILE:LINE`s, or in the current project. This runs nothing.

    Raises UsageError if there is no such file. A mistake inside one is for `check` to list, and an `error` in a run.
    """
    files = Files(paths or [_project()], {}, Path.cwd())
    loading.find_files(files.paths)
    return files


def check(*suites: Runnable) -> list[Diagnostic]:
    """The mistakes in these files, folders or suites, or in the current project. This uses up a generator of cases."""
    # Paths are checked together, so that a file that several of them use is reported once.
    paths = [one for one in suites if isinstance(one, str | os.PathLike)]
    loaded: list[Root | Files] = [load(*paths)] if paths or not suites else []
    loaded += (as_suite(one) for one in suites if not isinstance(one, str | os.PathLike))
    found = []
    with collector_paused():
        for suite in loaded:
            try:
                found += (suite if isinstance(suite, Files) else Batch(suite, list(cases_of(suite)))).diagnostics()
            except SuiteError as error:
                found += error.diagnostics
    return found


def _project() -> Path:
    return disk.project_folder(Path.cwd()) or Path.cwd()


def run(suite: Runnable, *, on_result: OnResult | None = None, **options: Unpack[RunOptions]) -> Report:
    """Run a `Suite`, a path or what `load` returned. `on_result` is called on this thread as each result comes.

    Raises UsageError before any call if the selection matches nothing, or a suite in code has a mistake.
    Ctrl-C, or an exception from `on_result`, cancels the run and is raised once the clean-up hooks have run.
    """
    if inspect.iscoroutinefunction(on_result):
        raise UsageError("An async `on_result` needs `run_async`.")
    return finish(Job(suite, options), on_result)


async def run_async(suite: Runnable, *, on_result: OnResult | None = None, **options: Unpack[RunOptions]) -> Report:
    """As `run`, on the running loop. `on_result` may be async. Cancelling it runs the clean-up hooks."""
    return await finish_async(Job(suite, options), on_result)


def run_case(suite: Runnable, case: str | Case | Mapping[str, Any], **options: Unpack[CaseOptions]) -> Result:
    """Run one case under a suite's target, assertions and hooks: one of its own by id, or any under a `Suite`."""
    return _only_result(finish(_one_case(suite, case, options)))


async def run_case_async(
    suite: Runnable, case: str | Case | Mapping[str, Any], **options: Unpack[CaseOptions]
) -> Result:
    """As `run_case`, on the running loop."""
    return _only_result(await finish_async(_one_case(suite, case, options)))


def stream(suite: Runnable, **options: Unpack[RunOptions]) -> Stream:
    """As `run`, but for `for` or `async for`: results come as they finish, and none is kept."""
    if options.get("baseline") is not None:
        raise UsageError("A stream keeps no results to compare, so it does not take `baseline`. Use `run`.")
    return Stream(Job(suite, options))


def dry_run(suite: Runnable, **options: Unpack[RunOptions]) -> Plan:
    """The calls that `run` would make, and an estimate of their cost. It calls nothing, and needs no keys."""
    # It brings the HTTP client with it, which a run on a function has no use for.
    from evalens.runner.estimate import estimate

    job = Job(suite, options, lazily=False)
    if job.options.mode != "run":
        raise UsageError("`dry_run` plans a run, so it does not take `regrade`.")
    with collector_paused():
        items = estimate(job.suites, job.options)
        return Plan([replace(one, place=job.locate(one.place), errors=public(one.errors, job.locate)) for one in items])


def _one_case(suite: Runnable, case: str | Case | Mapping[str, Any], options: CaseOptions) -> Job:
    require_known(options, CaseOptions.__annotations__)
    if isinstance(suite, Root):
        # One case says nothing of a suite's metrics, and need not have their labels.
        suite = suite.replace(cases=_having_id(suite, case) if isinstance(case, str) else [case], metrics=None)
    elif not isinstance(case, str):
        raise UsageError("A case of a file is run by its id. To run a new case, pass a `Suite`.")
    job = Job(suite, options, only=case if isinstance(case, str) else None)
    if (count := count_results(job.suites)) != 1:
        raise UsageError(f"This would give {count} results, not one. Name one row and one `target`, or use `run`.")
    return job


def _only_result(report: Report) -> Result:
    """It stands for its whole run, so an error that belongs to no case, such as a clean-up hook's, becomes its own."""
    (result,), faults = report.results, report.summary.faults
    if not faults or result.status == "error":
        return result
    *others, last = result.attempts
    return replace(result, status="error", attempts=(*others, replace(last, status="error", faults=tuple(faults))))


def _having_id(suite: Root, name: str) -> list[Any]:
    """Spares the loading of the other cases, unless the id is one that only the loader can tell."""
    cases = list(cases_of(suite))
    return [one for one in cases if isinstance(one, Case) and one.written.get("id") == name] or cases


def finish(job: Job, on_result: OnResult | None = None) -> Report:
    results, source = [], Stream(job)
    with closing(iter(source)) as reader:
        for result in reader:
            results.append(result)
            if on_result:
                on_result(result)
    return source.report(results)


async def finish_async(job: Job, on_result: OnResult | None = None) -> Report:
    results, source = [], Stream(job)
    async with aclosing(aiter(source)) as reader:
        async for result in reader:
            results.append(result)
            if on_result and inspect.isawaitable(returned := on_result(result)):
                await returned
    return source.report(results)
