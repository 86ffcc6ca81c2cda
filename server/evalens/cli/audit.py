"""`evalens audit`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalens.cli.run import Names, on_interrupt
from evalens.cli.shared import Backend, Format, Image, Output, TrustLocal, loading, print_json, print_lines

if TYPE_CHECKING:
    from evalens.model.audits import AuditReport


def audit(
    paths: Annotated[Names, typer.Argument(help="Files, folders or FILE:LINE. Default: the current project.")] = None,
    case: Annotated[Names, typer.Option(metavar="ID", help="Only this case, or its rows. May be repeated.")] = None,
    tag: Annotated[Names, typer.Option(metavar="TAG", help="Only cases with this tag. May be repeated.")] = None,
    paid: Annotated[bool, typer.Option("--paid", help="Also give damaged outputs to judges and embeddings.")] = False,
    every_case: Annotated[
        bool, typer.Option("--every-case", help="Run each fault outside its dimension too, to get its score.")
    ] = False,
    concurrency: Annotated[
        int | None, typer.Option(min=1, max=1024, metavar="N", help="How many cases run at once.")
    ] = None,
    backend: Backend = None,
    image: Image = None,
    trust_local: TrustLocal = False,
    format: Format = Output.terminal,
) -> None:
    """Find out whether a suite would notice a wrong answer.

    A suite with `controls` runs its reference and its faults. Any other grades damaged copies of its stored passing
    outputs, and calls no target.
    """
    with loading():
        import asyncio

        from evalens.project.loading import load
        from evalens.project.workspace import Workspace
        from evalens.reports.audit import audit_json, audit_lines
        from evalens.runner.audit import Audit
        from evalens.runner.options import Options, Selection
        from evalens.runner.run import Runner
        from evalens.runner.selection import select

        options = Options(concurrency, trust_local=trust_local)
        selection = Selection(
            tuple(case or ()), tuple(tag or ()), backend=backend.value if backend else None, image=image
        )
        suites = select(load(Workspace([Path.cwd()]), paths or []), selection, options)

    async def execute() -> AuditReport:
        loop = asyncio.get_running_loop()
        async with Runner() as runner:
            current = Audit(runner, suites, options, paid, every_case)
            with on_interrupt(lambda: loop.call_soon_threadsafe(current.cancel)):
                return await current.execute()

    report = asyncio.run(execute())
    if format is Output.json:
        print_json(audit_json(report))
    else:
        print_lines(audit_lines(report))
    raise typer.Exit(report.exit_code)
