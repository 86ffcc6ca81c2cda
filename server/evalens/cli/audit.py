"""`evalens audit`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalens.cli.interrupts import on_interrupt
from evalens.cli.shared import (
    Backend,
    Cases,
    Concurrency,
    Format,
    Image,
    Output,
    Paths,
    Tags,
    TrustLocal,
    loading,
    print_json,
    print_lines,
)

if TYPE_CHECKING:
    from evalens.model.audits import AuditReport


def audit(
    paths: Paths = None,
    case: Cases = None,
    tag: Tags = None,
    paid: Annotated[bool, typer.Option("--paid", help="Also give damaged outputs to judges and embeddings.")] = False,
    every_case: Annotated[
        bool, typer.Option("--every-case", help="Run each fault outside its dimension too, to get its score.")
    ] = False,
    concurrency: Concurrency = None,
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
        from evalens.runner.selection import select
        from evalens.runner.warm import Runner

        options = Options(concurrency, trust_local=trust_local)
        selection = Selection(
            tuple(case or ()), tuple(tag or ()), backend=backend.value if backend else None, image=image
        )
        suites = select(load(Workspace([Path.cwd()]), paths or []), selection, options)

    async def execute() -> AuditReport:
        async with Runner() as runner:
            current = Audit(runner, suites, options, paid, every_case)
            with on_interrupt(current.cancel):
                return await current.execute()

    report = asyncio.run(execute())
    if format is Output.json:
        print_json(audit_json(report))
    else:
        print_lines(audit_lines(report))
    raise typer.Exit(report.exit_code)
