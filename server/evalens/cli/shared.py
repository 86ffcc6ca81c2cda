"""What several commands have in common."""

from __future__ import annotations

import gc
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Annotated, Any, NoReturn

import typer


class Output(StrEnum):
    terminal = "terminal"
    json = "json"


Format = Annotated[Output, typer.Option("--format", help="For people, or for programs.")]


def refuse(message: str) -> NoReturn:
    typer.echo(f"evalens: {message}", err=True)
    raise typer.Exit(2)


@contextmanager
def loading() -> Iterator[None]:
    """Nearly all that is made while loading lives on, so looking for garbage in it would take longer than the work."""
    gc.disable()
    from evalens.project.loading import UsageError

    try:
        yield
    except UsageError as error:
        refuse(str(error))
    finally:
        gc.freeze()
        gc.set_threshold(20_000, 20, 100)
        gc.enable()


def print_lines(lines: Iterable[str]) -> None:
    typer.echo("\n".join(lines))


def print_json(value: Any) -> None:
    # Not indented, which Python does ten times as slowly.
    print(json.dumps(value))
