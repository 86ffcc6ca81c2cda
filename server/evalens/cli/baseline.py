"""`evalens baseline`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from evalens.cli import reporting, runs
from evalens.cli.reporting import LIMIT, ReportFormat
from evalens.cli.shared import Format, Output, Runs, history, print_json, print_lines

app = typer.Typer(help="Name the runs that later ones are held against.", rich_markup_mode=None)

Name = Annotated[str, typer.Argument(help="The baseline's name, such as `main`.")]


@app.callback(invoke_without_command=True)
def baseline(context: typer.Context, format: Format = Output.terminal) -> None:
    if context.invoked_subcommand is None:
        list_baselines(format)


@app.command("set")
def set_baseline(
    name: Name,
    run: Runs = None,
) -> None:
    """Make a run the baseline of this name, in place of any other."""
    with history() as stored:
        from evalens.reports.words import counts, identity

        found = stored.resolve(run or ["latest"])
        stored.set_baseline(name, found)
    tally = ", ".join(text for _, text in counts(found.summary))
    lines = [f"`{name}` is now {identity(found.info) or 'that of the file'}: {tally}."]
    if not all(suite.is_whole for suite in found.info.suites):
        lines.append("That run was of only some cases, so the others have no baseline.")
    print_lines(lines)


@app.command("list")
def list_baselines(format: Format = Output.terminal) -> None:
    """List the baselines. This is what `evalens baseline` does by itself."""
    with history() as stored:
        from evalens.model.finished import timestamp
        from evalens.reports.history_lines import table
        from evalens.reports.words import local_time

        found = stored.baselines()
    if format is Output.json:
        print_json([one._asdict() | {"set_at": timestamp(one.set_at)} for one in found])
    else:
        rows = [[one.name, one.run or "(from a file)", local_time(one.set_at)] for one in found]
        print_lines(table(("Baseline", "Run", "Set"), rows) if rows else ["There are no baselines."])


@app.command()
def show(
    name: Name,
    format: reporting.Format = ReportFormat.terminal,
    verbose: reporting.Verbose = False,
    limit: reporting.Limit = LIMIT,
) -> None:
    """Show a baseline's run."""
    with history() as stored:
        # Refuses what is no baseline, as `runs show` would not.
        stored.export(name)
    runs.show(name, format, verbose, limit)


@app.command()
def clear(name: Name) -> None:
    """Forget a baseline. Its run stays."""
    with history() as stored:
        stored.clear_baseline(name)
    typer.echo(f"Cleared `{name}`.")


@app.command()
def export(
    name: Name,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: print it.")] = None,
) -> None:
    """Write a baseline as a file to commit. It has verdicts and hashes, and no outputs, times or ids."""
    with history() as stored:
        from evalens.reports.files import write_whole

        if output is None:
            typer.echo(stored.export(name), nl=False)
        else:
            write_whole(output, stored.export(name))
            typer.echo(f"Wrote {output}.")
