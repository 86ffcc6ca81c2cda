"""`evalens lsp`."""

from __future__ import annotations

import gc
from typing import Annotated

import typer


def lsp(
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True, help="Some clients always pass this.")] = True,
) -> None:
    """Start the language server, on stdin and stdout. Editors run this."""
    # lsprotocol makes each of its classes twice, and the first ones would hold 10 MB for good.
    gc.enable()
    from evalens.lsp.server import main

    gc.freeze()
    main()
