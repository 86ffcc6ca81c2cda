"""`evalens compare`."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated

import typer

from evalens.cli.reporting import LIMIT, Limit, Strict
from evalens.cli.shared import history


class ComparisonFormat(StrEnum):
    terminal = "terminal"
    json = "json"
    markdown = "markdown"


def compare(
    before: Annotated[str, typer.Argument(help="An id, a baseline, `latest~1`, or a JSON file.")],
    after: Annotated[str | None, typer.Argument(help="The same, for the later run. Default: latest.")] = None,
    strict: Strict = False,
    format: Annotated[ComparisonFormat, typer.Option("--format", help="What is printed.")] = ComparisonFormat.terminal,
    limit: Limit = LIMIT,
) -> None:
    """List what changed between two runs. A regression exits 1, even where the total rose."""
    with history() as stored:
        from evalens.reports.comparison import Comparison
        from evalens.reports.formats import render_comparison

        old = stored.resolve([before], "no outputs")
        new = stored.after(old, "no outputs") if after is None else stored.resolve([after], "no outputs")
        comparison = Comparison(old, new, before, strict)
        typer.echo(render_comparison(comparison, format.value, limit), nl=False)
    raise typer.Exit(comparison.exit_code)
