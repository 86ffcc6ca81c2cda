"""Ctrl-C, and the other signals that stop a run."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_interrupt(cancel: Callable[[], object]) -> Iterator[None]:
    """The first Ctrl-C ends the calls, runs the clean-up hooks and reports. The second ends everything at once."""
    import asyncio

    loop, interrupts = asyncio.get_running_loop(), []

    def handle(number: int, frame: object) -> None:
        interrupts.append(number)
        if interrupts.count(signal.SIGINT) < 2:
            loop.call_soon_threadsafe(cancel)
            return
        # The janitor process ends the children.
        os._exit(2)

    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    # Under `nohup` a hang-up is ignored, and must stay so.
    before = {
        one: signal.signal(one, handle)
        for one in numbers
        if one == signal.SIGINT or signal.getsignal(one) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
