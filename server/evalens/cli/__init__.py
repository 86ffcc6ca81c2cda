"""The `evalens` command. Each command imports what it needs when it runs, so that none pays for another's start-up."""

from __future__ import annotations

import io
import sys
from typing import Annotated

import typer

from evalens import __version__
from evalens.cli import audit, baseline, check, compare, doctor, init, lsp, proof, report, run, runs, schema

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    init.init,
    check.check,
    run.run,
    audit.audit,
    report.report,
    compare.compare,
    doctor.doctor,
    lsp.lsp,
    schema.schema,
):
    app.command()(command)
app.add_typer(runs.app, name="runs")
app.add_typer(baseline.app, name="baseline")
app.add_typer(proof.app, name="proof")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"evalens {__version__}")
        raise typer.Exit


@app.callback()
def about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Check and run evals.

    Exit codes: 0 all passed; 1 something failed; 2 could not tell.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="evalens")
    except Exception:
        # Python would exit with 1, which here means that an eval failed.
        sys.excepthook(*sys.exc_info())
        sys.exit(2)
