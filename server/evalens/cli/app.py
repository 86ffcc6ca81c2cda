"""Puts the commands together."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from evalens import __version__

# Each is a module here, with a function of the same name, or with an `app` of subcommands.
_COMMANDS = ("init", "check", "run", "audit", "report", "compare", "doctor", "lsp", "schema")
_GROUPS = ("runs", "baseline", "proof")


def make_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """With only the command that the arguments start with, if they name one: setting each up takes time."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_about)
    names = (*_COMMANDS, *_GROUPS)
    for name in arguments[:1] if arguments and arguments[0] in names else names:
        module = import_module(f"evalens.cli.{name}")
        if name in _GROUPS:
            app.add_typer(module.app, name=name)
        else:
            app.command()(getattr(module, name))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"evalens {__version__}")
        raise typer.Exit


def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Check and run evals.

    Exit codes: 0 all passed; 1 something failed; 2 could not tell.
    """
