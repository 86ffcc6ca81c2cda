"""`evalens check`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from evalens.cli.shared import Format, Output, loading, print_json, print_lines


def check(
    paths: Annotated[list[str] | None, typer.Argument(help="Files or folders. Default: the current project.")] = None,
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
