"""`evalens schema`."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from evalens.cli.shared import refuse


class FileKind(StrEnum):
    suite = "suite"
    cases = "cases"
    case = "case"
    assertions = "assert"
    turns = "turns"
    project = "project"
    run = "run"


def schema(
    kind: Annotated[
        FileKind,
        typer.Argument(help="The kind of file. `case` is one line of a JSONL dataset, and `run` a JSON report."),
    ] = FileKind.suite,
    write: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Write the schemas of all kinds there.")] = None,
    reference: Annotated[
        bool, typer.Option("--reference", help="Print the reference of all keys, as Markdown.")
    ] = False,
) -> None:
    """Print the JSON Schema of a kind of file."""
    from evalens.formats.native.schemas import SCHEMAS, schema_text
    from evalens.ide.reference import reference_text
    from evalens.reports import run_schema

    def text(name: str) -> str:
        return run_schema.schema_text() if name == FileKind.run else schema_text(name)

    if reference:
        typer.echo(reference_text(), nl=False)
    elif write is None:
        typer.echo(text(kind.value), nl=False)
    else:
        try:
            write.mkdir(parents=True, exist_ok=True)
            for name in (*SCHEMAS, FileKind.run.value):
                (write / f"{name}.schema.json").write_text(text(name), encoding="utf-8", newline="\n")
        except OSError as error:
            refuse(f"{error.filename} cannot be written: {error.strerror}.")
