"""`evalens report`."""

from __future__ import annotations

import typer

from evalens.cli import reporting
from evalens.cli.reporting import LIMIT, Baseline, Format, Limit, Outputs, ReportFormat, Strict, Verbose
from evalens.cli.shared import Runs, history, refuse


def report(
    runs: Runs = None,
    baseline: Baseline = None,
    strict: Strict = False,
    format: Format = ReportFormat.terminal,
    output: Outputs = None,
    verbose: Verbose = False,
    limit: Limit = LIMIT,
) -> None:
    """Report a run again, or merge its shards and judge its gates. It exits as the run would."""
    if strict and baseline is None:
        refuse("--strict goes with --baseline.")
    with history() as stored:
        from evalens.history.runs import runs_before
        from evalens.reports.comparison import Comparison
        from evalens.reports.contents import Contents
        from evalens.reports.formats import needs_passes

        files = reporting.destinations(output)
        formats = [format.value, *(one.format for one in files)]
        needs_all = baseline is not None or needs_passes(formats, verbose)
        run, comparison = stored.resolve(runs or ["latest"], "all" if needs_all else "no passes"), None
        if baseline is not None:
            comparison = Comparison(stored.resolve([baseline], "no outputs"), run, baseline, strict, True)
        contents = Contents(run, comparison, lambda: runs_before(run.info, stored.folder), verbose, limit)
        raise typer.Exit(reporting.deliver(contents, format, files))
