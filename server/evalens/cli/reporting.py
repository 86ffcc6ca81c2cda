"""The options and the last steps that `run`, `report` and `runs show` share."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from evalens.reports.contents import Contents
    from evalens.reports.files import Destination


class ReportFormat(StrEnum):
    terminal = "terminal"
    json = "json"
    markdown = "markdown"
    junit = "junit"
    github = "github"
    csv = "csv"
    html = "html"


LIMIT = 50
Format = Annotated[ReportFormat, typer.Option("--format", help="What is printed.")]
Outputs = Annotated[
    list[str] | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Also write a .json, .md, .xml, .csv, .html or .txt report, or FORMAT=FILE. May be repeated.",
    ),
]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="List every case, with its output.")]
Limit = Annotated[int, typer.Option(min=0, metavar="N", help="List at most this many cases. 0 lists all.")]
Baseline = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="Fail on what regressed since this baseline, run or file, and not on old failures."
    ),
]
Strict = Annotated[
    bool,
    typer.Option(
        "--strict", help="Also fail on a case that was weakened, changed, removed or left out, or other conditions."
    ),
]


def destinations(outputs: Sequence[str] | None) -> list[Destination]:
    """Raises UsageError."""
    from evalens.reports.files import Destination

    return [Destination.parse(one) for one in outputs or ()]


def show(contents: Contents, format: ReportFormat) -> None:
    from evalens.reports.formats import render

    pieces = render(contents, format.value, colour=True)
    # Only a terminal's text has colours to strip, and looking for them in the others takes long.
    if format is ReportFormat.terminal:
        typer.echo("".join(pieces), nl=False)
    else:
        sys.stdout.writelines(pieces)


def deliver(contents: Contents, format: ReportFormat, files: Sequence[Destination]) -> int:
    """Returns the exit code. A file that cannot be written keeps back none of the others."""
    from evalens.project.loading import UsageError
    from evalens.reports.files import write_whole
    from evalens.reports.formats import render

    failures = []
    for path, its_format in files:
        try:
            write_whole(path, render(contents, its_format))
        except UsageError as error:
            failures.append(f"evalens: {error}")
    show(contents, format)
    for failure in failures:
        typer.echo(failure, err=True)
    return 2 if failures else contents.exit_code
