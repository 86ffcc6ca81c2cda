"""`evalens runs`."""

from __future__ import annotations

from typing import Annotated

import typer

from evalens.cli import reporting
from evalens.cli.reporting import LIMIT, ReportFormat
from evalens.cli.shared import Format, Output, history, print_json, print_lines

app = typer.Typer(help="List, show, delete, prune and trust the stored runs.", rich_markup_mode=None)

Size = Annotated[int, typer.Option("--limit", min=1, metavar="N", help="How many runs a page has.")]
Page = Annotated[int, typer.Option(min=1, metavar="N", help="Which page. The newest runs are on the first.")]
All = Annotated[bool, typer.Option("--all", help="Also the runs that were clicked in the editor.")]


@app.callback(invoke_without_command=True)
def runs(
    context: typer.Context, limit: Size = 20, page: Page = 1, everything: All = False, format: Format = Output.terminal
) -> None:
    if context.invoked_subcommand is None:
        list_runs(limit, page, everything, format)


@app.command("list")
def list_runs(limit: Size = 20, page: Page = 1, everything: All = False, format: Format = Output.terminal) -> None:
    """List the runs, newest first. This is what `evalens runs` does by itself."""
    with history() as stored:
        from evalens.reports.history_lines import run_table
        from evalens.reports.json_report import info_json, summary_json
        from evalens.reports.paths import shown_path
        from evalens.reports.text import plural

        entries, first = stored.entries(everything), (page - 1) * limit
        listed = [stored.listed(one.id) for one in entries[first : first + limit]]
        clicks = len(stored.entries()) - len(entries)
        baselines: dict[str | None, list[str]] = {}
        for one in stored.baselines():
            baselines.setdefault(one.run, []).append(one.name)
    if format is Output.json:
        rows = [
            info_json(info)
            | {"suites": [shown_path(one.file) for one in info.suites], "baselines": baselines.get(info.id, [])}
            | {"summary": summary_json(summary)}
            for info, summary in listed
        ]
        print_json({"total": len(entries), "page": page, "runs": rows})
        return
    nothing = f"There is no page {page}: the list has {plural(len(entries), 'run')}." if entries else "No runs to list."
    lines = list(run_table(listed, baselines)) if listed else [nothing]
    if listed and len(entries) > first + limit:
        lines.append(f"{plural(len(entries) - first - limit, 'older run')}: --page {page + 1}")
    if clicks:
        lines.append(f"{plural(clicks, 'run')} from the editor: --all")
    print_lines(lines)


@app.command()
def show(
    run: Annotated[str, typer.Argument(help="An id, the start of one, `latest` or `latest~N`.")] = "latest",
    format: reporting.Format = ReportFormat.terminal,
    verbose: reporting.Verbose = False,
    limit: reporting.Limit = LIMIT,
) -> None:
    """Show a run: its commit, conditions and targets, and its results."""
    with history() as stored:
        from evalens.history.merging import merge
        from evalens.reports.contents import Contents
        from evalens.reports.history_lines import about_lines

        parts = stored.parts(run)
        found = merge(parts) if len(parts) > 1 else parts[0]
        if format is ReportFormat.terminal:
            print_lines(about_lines(found))
        reporting.show(Contents(found, None, lambda: stored.before(found.info), verbose, limit), format)


@app.command()
def delete(names: Annotated[list[str], typer.Argument(metavar="RUN", help="Ids, prefixes or `latest`.")]) -> None:
    """Delete runs, with all their outputs."""
    with history() as stored:
        print_lines(f"Deleted {run}." for run in stored.delete(names))


@app.command()
def prune(
    keep: Annotated[int | None, typer.Option(min=0, metavar="N", help="Keep the newest N. Default: 20.")] = None,
    older_than: Annotated[float | None, typer.Option(metavar="DAYS", help="Keep all that are newer.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the runs that would go.")] = False,
) -> None:
    """Delete old runs. Baselines stay, and so does the last result of each case."""
    with history() as stored:
        from evalens.reports.text import plural

        pruned = stored.prune(keep, older_than, dry_run)
    print_lines(
        [*(pruned if dry_run else ()), f"{'Would prune' if dry_run else 'Pruned'} {plural(len(pruned), 'run')}."]
    )


@app.command()
def trust() -> None:
    """Use this project's runs, though another user or machine stored them, as with a CI cache."""
    with history() as stored:
        from evalens.reports.paths import shown_path

        path = stored.trust()
    print_lines([f"Trusted {shown_path(path)}." if path else "This project has no store."])
