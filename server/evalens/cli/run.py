"""`evalens run`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalens.cli import reporting
from evalens.cli.interrupts import on_interrupt
from evalens.cli.reporting import LIMIT, Baseline, Format, Limit, Outputs, ReportFormat, Strict, Verbose
from evalens.cli.shared import (
    Backend,
    Cases,
    Concurrency,
    Image,
    Paths,
    Tags,
    Targets,
    TrustLocal,
    history,
    loading,
    print_json,
    print_lines,
    refuse,
)

if TYPE_CHECKING:
    from evalens.model.finished import FinishedRun
    from evalens.model.results import Result, Summary
    from evalens.model.suite import Suite
    from evalens.reports.contents import Listed
    from evalens.runner.options import Options
    from evalens.runner.warm import Runner


def run(
    context: typer.Context,
    paths: Paths = None,
    case: Cases = None,
    tag: Tags = None,
    target: Targets = None,
    sample: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The same N cases of each suite every time.")
    ] = None,
    concurrency: Concurrency = None,
    budget: Annotated[float | None, typer.Option(metavar="USD", help="In place of each suite's budget_usd.")] = None,
    retries: Annotated[int | None, typer.Option(min=0, metavar="N", help="In place of each target's retries.")] = None,
    no_judge: Annotated[bool, typer.Option("--no-judge", help="Skip the cases that need the judge.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the calls and estimate their cost.")] = False,
    regrade: Annotated[bool, typer.Option("--regrade", help="Grade the stored outputs, and call no target.")] = False,
    no_store: Annotated[bool, typer.Option("--no-store", help="Write nothing to .evalens/.")] = False,
    failed: Annotated[bool, typer.Option("--failed", help="Only what failed when it last ran.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Finish an interrupted run, without paying twice.")] = False,
    source: Annotated[
        str | None, typer.Option("--from", metavar="RUN", help="The run for --failed or --resume to go by.")
    ] = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Only the Ith of N parts, for `report` to merge.")
    ] = None,
    backend: Backend = None,
    image: Image = None,
    trust_local: TrustLocal = False,
    baseline: Baseline = None,
    strict: Strict = False,
    format: Format = ReportFormat.terminal,
    output: Outputs = None,
    verbose: Verbose = False,
    limit: Limit = LIMIT,
) -> None:
    """Run evals, and show each failure at its file and line."""
    if budget is not None and not 0 < budget < float("inf"):
        refuse("--budget must be an amount above 0.")
    selects = bool(paths or case or tag or target or sample or shard or failed)
    for is_wrong, message in (
        (
            resume and (selects or no_judge or regrade or no_store),
            "--resume takes its selection and mode from its run.",
        ),
        (source is not None and not (failed or resume), "--from goes with --failed or --resume."),
        (strict and baseline is None, "--strict goes with --baseline."),
        (dry_run and bool(output or format not in ("terminal", "json")), "--dry-run prints only terminal or json."),
    ):
        if is_wrong:
            refuse(message)
    with loading():
        import asyncio

        from evalens.project.loading import UsageError, load
        from evalens.project.workspace import Workspace
        from evalens.reports.contents import Contents
        from evalens.reports.formats import needs_passes
        from evalens.runner.options import Options, Selection
        from evalens.runner.selection import select
        from evalens.runner.shards import parse_shard
        from evalens.runner.warm import Runner

        files = reporting.destinations(output)
        selection = Selection(
            tuple(case or ()), tuple(tag or ()), tuple(target or ()), sample, backend.value if backend else None, image
        )
        options = Options(
            concurrency,
            budget,
            retries,
            use_judge=not no_judge,
            store=not no_store,
            mode="regrade" if regrade else "run",
            origin="cli",
            shard=None if shard is None else parse_shard(shard),
            runtime=selection.runtime,
            trust_local=trust_local,
        )
        workspace, loop, runner = Workspace([Path.cwd()]), context.with_resource(asyncio.Runner()), Runner()
        context.call_on_close(lambda: loop.run(runner.close()))

        def get_ready(file: Path) -> None:
            loop.run(runner.get_ready_for(file, workspace.root(file)))

        suites = []
        if not resume:
            suites = select(load(workspace, paths or [], None if dry_run else get_ready), selection, options)
        before = None
        if failed or resume or baseline is not None:
            from evalens.history import again

            with history() as stored:
                if resume:
                    suites, options = again.resumed(stored, source, selection, options)
                elif failed:
                    suites = again.failed(stored, suites, source)
                # Before the run, which would become `latest`, and may cost too much to repeat for a misspelt name.
                before = None if baseline is None else stored.resolve([baseline], "no outputs")
            if dry_run and options.resumes:
                suites = again.unpaid(suites, options.resumes)
        if before and options.shard:
            raise UsageError("Gates are judged on the merged run, so give --baseline to `evalens report`.")
    if dry_run:
        raise typer.Exit(_list_calls(suites, options, format))
    keeps_all = before is not None or needs_passes([format.value, *(one.format for one in files)], verbose)
    finished = loop.run(_execute(runner, suites, options, keeps_all))
    comparison = None
    if before:
        from evalens.reports.comparison import Comparison

        comparison = Comparison(before, finished, baseline or "", strict, is_gate=True)
    contents = Contents(finished, comparison, lambda: _runs_before(finished), verbose, limit)
    raise typer.Exit(reporting.deliver(contents, format, files))


def _runs_before(run: FinishedRun) -> list[Listed]:
    from evalens.history.runs import runs_before

    return runs_before(run.info, Path.cwd())


def _list_calls(suites: list[Suite], options: Options, format: ReportFormat) -> int:
    from evalens.reports.plan import plan_json, plan_lines
    from evalens.runner.estimate import estimate

    plan = list(estimate(suites, options))
    if format is ReportFormat.json:
        print_json(plan_json(plan))
    else:
        print_lines(plan_lines(plan))
    return 2 if any(one.errors for one in plan) else 0


async def _execute(runner: Runner, suites: list[Suite], options: Options, keeps_all: bool) -> FinishedRun:
    from evalens.runner.run import Run
    from evalens.runner.selection import count_results

    results: list[Result] = []

    def on_result(result: Result) -> None:
        if keeps_all or result.status != "passed" or result.is_flaky:
            results.append(result)
        advance(current.summary)

    current = Run(runner, suites, options, on_result)
    with _progress_bar(count_results(current.suites)) as advance, on_interrupt(current.cancel):
        await current.execute()
    return current.finished(results)


@contextmanager
def _progress_bar(total: int) -> Iterator[Callable[[Summary], None]]:
    if not sys.stderr.isatty():
        yield lambda summary: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("[red]{task.description}")
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("", total=total)

        def advance(summary: Summary) -> None:
            wrong = summary.failed + summary.error
            progress.update(task, completed=summary.total, description=f"{wrong:,} not passed" if wrong else "")

        yield advance
