"""`evalens check`."""

from __future__ import annotations

from pathlib import Path

import typer

from evalens.cli.shared import Files, Format, Output, loading, print_json, print_lines


def check(
    paths: Files = None,
    format: Format = Output.terminal,
) -> None:
    """Find the mistakes in eval files, as the editor does. This runs nothing."""
    with loading():
        from evalens.project import loading as project
        from evalens.project.workspace import Workspace
        from evalens.reports.diagnostics import diagnostic_lines, diagnostics_json

        diagnostics = project.check(Workspace([Path.cwd()]), paths or [])
    if format is Output.json:
        print_json(diagnostics_json(diagnostics))
    else:
        print_lines(diagnostic_lines(diagnostics))
    raise typer.Exit(1 if any(one.severity == "error" for one in diagnostics) else 0)
