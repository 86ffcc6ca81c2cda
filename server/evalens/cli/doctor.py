"""`evalens doctor`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from evalens.cli.shared import Backend, Files, Format, Image, Output, loading, print_json, print_lines

_COLOURS = {"ok": "green", "problem": "red", "unused": "yellow"}


def doctor(
    paths: Files = None,
    candidate: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Check this program's folder too.")] = None,
    backend: Backend = None,
    image: Image = None,
    format: Format = Output.terminal,
) -> None:
    """Check that this machine has what the evals need, and say how to fix what it lacks. Exits with 1 if it does."""
    with loading():
        from evalens.model.targets import ProgramTarget
        from evalens.project.disk import project_folder
        from evalens.project.loading import load
        from evalens.project.recognition import eval_files
        from evalens.project.workspace import Workspace
        from evalens.reports.text import plain
        from evalens.runner.doctor import Doctor
        from evalens.runner.options import Selection
        from evalens.runner.selection import with_runtime

        root = project_folder(Path.cwd()) or Path.cwd()
        selection = Selection(backend=backend.value if backend else None, image=image)
        suites = load(Workspace([Path.cwd()]), paths or []) if paths or eval_files(root) else []
        alone = None
        if candidate is not None:
            where = selection.backend or "docker"
            alone = ProgramTarget.model_construct(type="program", candidate=str(candidate), backend=where, image=image)
        findings = Doctor().examine([with_runtime(one, selection) for one in suites], root, alone, image)
    problems = sum(one.status == "problem" for one in findings)
    if format is Output.json:
        print_json({"ready": not problems, "findings": [one._asdict() for one in findings]})
    else:
        for status, topic, message in findings:
            text = plain(message).replace("\n", "\n    | ")
            print_lines([f"{typer.style(f'{status:<8}', fg=_COLOURS[status], bold=True)}{topic:<10}{text}"])
        print_lines([f"\nNot ready: {problems:,} to fix." if problems else "\nReady."])
    raise typer.Exit(1 if problems else 0)
