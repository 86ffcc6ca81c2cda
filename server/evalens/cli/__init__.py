"""The `evalens` command. Each command imports what it needs when it runs, so that none pays for another's start-up."""

from __future__ import annotations

import gc
import io
import sys


def main() -> None:
    # Importing makes no garbage, and looking for some would add a fifth to the start-up. Commands turn it on again.
    gc.disable()
    from evalens.cli.app import make_app

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        make_app(sys.argv[1:])(prog_name="evalens")
    except Exception:
        # Python would exit with 1, which here means that an eval failed.
        sys.excepthook(*sys.exc_info())
        sys.exit(2)
    finally:
        # Spares the search for garbage at the exit.
        gc.freeze()
