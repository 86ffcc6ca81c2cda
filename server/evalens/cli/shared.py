"""What several commands have in common."""

from __future__ import annotations

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from evalens.formats.limits import MAX_CONCURRENCY

if TYPE_CHECKING:
    from evalens.history.history import History


class Output(StrEnum):
    terminal = "terminal"
    json = "json"


Format = Annotated[Output, typer.Option("--format", help="For people, or for programs.")]


Names = list[str] | None
Paths = Annotated[Names, typer.Argument(help="Files, folders or FILE:LINE. Default: the current project.")]
Files = Annotated[Names, typer.Argument(help="Files or folders. Default: the current project.")]
Cases = Annotated[Names, typer.Option(metavar="ID", help="Only this case, or its rows. May be repeated.")]
Tags = Annotated[Names, typer.Option(metavar="TAG", help="Only cases with this tag. May be repeated.")]
Targets = Annotated[Names, typer.Option(metavar="NAME", help="Only this target or prompt. May be repeated.")]
Runs = Annotated[
    Names,
    typer.Argument(metavar="RUN", help="An id, a baseline, a JSON file, or all of a run's shards. Default: latest."),
]
Concurrency = Annotated[
    int | None, typer.Option(min=1, max=MAX_CONCURRENCY, metavar="N", help="How many cases run at once.")
]


class Where(StrEnum):
    docker = "docker"
    local = "local"


Backend = Annotated[Where | None, typer.Option(help="Where each `program` runs, in place of its own backend.")]
Image = Annotated[str | None, typer.Option(metavar="NAME", help="In place of each `program`'s Docker image.")]
TrustLocal = Annotated[
    bool, typer.Option("--trust-local", help="Allow the `local` backend, which runs programs with no isolation.")
]


def refuse(message: str) -> NoReturn:
    from evalens.reports.text import plain, without_commands

    typer.echo(f"evalens: {without_commands(plain(message))}", err=True)
    raise typer.Exit(2)


@contextmanager
def loading() -> Iterator[None]:
    """Nearly all that is made while loading lives on, so looking for garbage in it would take longer than the work."""
    gc.disable()
    from evalens.project.loading import UsageError
    from evalens.store.database import StoreError

    try:
        yield
    except (UsageError, StoreError) as error:
        refuse(str(error))
    finally:
        gc.freeze()
        gc.set_threshold(20_000, 20, 100)
        gc.enable()


@contextmanager
def history() -> Iterator[History]:
    """The runs and baselines of the current folder's projects."""
    with loading():
        from evalens.history.history import History

        with History(Path.cwd()) as stored:
            yield stored


def print_lines(lines: Iterable[str]) -> None:
    typer.echo("\n".join(lines))


def print_json(value: Any) -> None:
    from evalens.reports.text import json_text

    print(json_text(value), end="")
