"""`evalens lsp`."""

from __future__ import annotations

import gc
from typing import Annotated

import typer


def lsp(
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True, help="Some clients always pass this.")] = True,
) -> None:
    """Start the language server, on stdin and stdout. Editors run this."""
    from evalens.lsp.server import main

    gc.freeze()
    gc.enable()
    main()
