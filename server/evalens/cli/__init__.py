"""The `evalens` command. Each command imports what it needs when it runs, so that none pays for another's start-up."""

from __future__ import annotations

import gc
import io
import os
import sys


def main() -> None:
    # Importing makes little garbage, and looking for some would add a fifth to the start-up. Commands turn it on again.
    gc.disable()
    from evalens.cli.app import make_app

    if isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        # Unbuffered, as CI images often set it, Python would take no notice of a write that a full disk cut short.
        sys.stdout = open(1, "w", encoding="utf-8", errors="backslashreplace", closefd=False)  # noqa: SIM115
        try:
            make_app(sys.argv[1:])(prog_name="evalens")
        except SystemExit as ending:
            # Typer answers a closed pipe with 1, which here means that an eval failed.
            if isinstance(ending.__context__, BrokenPipeError):
                raise ending.__context__ from None
            raise
        finally:
            sys.stdout.flush()
    except OSError as error:
        print(f"evalens: {error}", file=sys.stderr)
        # An ordinary exit would try again to write the output.
        os._exit(2)
    except Exception:
        # Python would exit with 1, which here means that an eval failed.
        sys.excepthook(*sys.exc_info())
        sys.exit(2)
    finally:
        # Spares the search for garbage at the exit.
        gc.freeze()
