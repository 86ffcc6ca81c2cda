"""`evalens run`."""

from __future__ import annotations

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalens.cli.shared import Format, Output, loading, print_json, print_lines, refuse

if TYPE_CHECKING:
    from evalens.model.results import Result, Summary
    from evalens.model.suite import Suite
    from evalens.runner.options import Options

Names = list[str] | None


def run(
    paths: Annotated[Names, typer.Argument(help="Files, folders or FILE:LINE. Default: the current project.")] = None,
    case: Annotated[Names, typer.Option(metavar="ID", help="Only this case, or its rows. May be repeated.")] = None,
    tag: Annotated[Names, typer.Option(metavar="TAG", help="Only cases with this tag. May be repeated.")] = None,
    target: Annotated[Names, typer.Option(metavar="NAME", help="Only this target or prompt. May be repeated.")] = None,
    sample: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The same N cases of each suite every time.")
    ] = None,
    concurrency: Annotated[
        int | None, typer.Option(min=1, max=1024, metavar="N", help="How many cases run at once.")
    ] = None,
    budget: Annotated[float | None, typer.Option(metavar="USD", help="In place of each suite's budget_usd.")] = None,
    retries: Annotated[int | None, typer.Option(min=0, metavar="N", help="In place of each target's retries.")] = None,
    no_judge: Annotated[bool, typer.Option("--no-judge", help="Skip the cases that need the judge.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the calls and estimate their cost.")] = False,
    regrade: Annotated[bool, typer.Option("--regrade", help="Grade the stored outputs, and call no target.")] = False,
    no_store: Annotated[bool, typer.Option("--no-store", help="Write nothing to .evalens/.")] = False,
    format: Format = Output.terminal,
) -> None:
    """Run evals, and show each failure at its file and line."""
    if budget is not None and not 0 < budget < float("inf"):
        refuse("--budget must be an amount above 0.")
    with loading():
        import asyncio

        from evalens.project.loading import load
        from evalens.project.workspace import Workspace
        from evalens.reports import json_report, terminal
        from evalens.runner.options import Options, Selection
        from evalens.runner.selection import select

        selection = Selection(tuple(case or ()), tuple(tag or ()), tuple(target or ()), sample)
        suites = select(load(Workspace([Path.cwd()]), paths or []), selection)
    options = Options(
        concurrency, budget, retries, use_judge=not no_judge, store=not no_store, mode="regrade" if regrade else "run"
    )
    if dry_run:
        raise typer.Exit(_list_calls(suites, options, format))
    results: list[Result] = []

    def keep(result: Result) -> None:
        if format is Output.json or result.status != "passed" or result.is_flaky:
            results.append(result)

    summary = asyncio.run(_execute(suites, options, keep))
    if format is Output.json:
        print_json(json_report.run_json(summary, results))
    else:
        print_lines(terminal.run_lines(summary, results))
    raise typer.Exit(summary.exit_code)


def _list_calls(suites: list[Suite], options: Options, format: Output) -> int:
    from evalens.reports.plan import plan_json, plan_lines
    from evalens.runner.estimate import estimate

    plan = list(estimate(suites, options))
    if format is Output.json:
        print_json(plan_json(plan))
    else:
        print_lines(plan_lines(plan))
    return 2 if any(one.errors for one in plan) else 0


async def _execute(suites: list[Suite], options: Options, keep: Callable[[Result], None]) -> Summary:
    import asyncio

    from evalens.runner.run import Run, Runner
    from evalens.runner.selection import count_results

    loop = asyncio.get_running_loop()
    with _progress_bar(count_results(suites)) as advance:

        def on_result(result: Result) -> None:
            keep(result)
            advance(current.summary)

        async with Runner() as runner:
            current = Run(runner, suites, options, on_result)
            with _on_interrupt(lambda: loop.call_soon_threadsafe(current.cancel)):
                return await current.execute()


@contextmanager
def _on_interrupt(cancel: Callable[[], object]) -> Iterator[None]:
    """The first Ctrl-C ends the calls, runs the clean-up hooks and reports. The second ends everything at once."""
    interrupts = []

    def handle(number: int, frame: object) -> None:
        interrupts.append(number)
        if interrupts.count(signal.SIGINT) < 2:
            cancel()
            return
        from evalens.targets.processes import exit_with_children

        exit_with_children(2)

    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    # Under `nohup` a hang-up is ignored, and must stay so.
    before = {
        one: signal.signal(one, handle)
        for one in numbers
        if one == signal.SIGINT or signal.getsignal(one) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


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
