"""Keeps Python's garbage collector out of work on many cases or results."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Nearly all that such work makes lives on, so looking for garbage in it would take longer than the work."""
    # If it is off, another thread may have it paused, and be about to turn it on.
    if was_enabled := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
