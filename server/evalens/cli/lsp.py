"""`evalens lsp`."""

from __future__ import annotations

import gc
from typing import Annotated

import typer


def lsp(
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True, help="Some clients always pass this.")] = True,
) -> None:
    """Start the language server, on stdin and stdout. Editors run this."""
    from evalens.lsp.quick_types import import_types

    # Rare searches for garbage keep pauses out of typing. They start here, since these imports leave 7 MB of it.
    gc.set_threshold(20_000, 20, 100)
    gc.enable()
    import_types()
    from evalens.lsp.server import main

    gc.freeze()
    main()
