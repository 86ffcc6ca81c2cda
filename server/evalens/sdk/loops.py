"""Event loops on threads of their own, so that the sync functions work inside a running loop too."""

from __future__ import annotations

import asyncio
import atexit
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evalens.graders.patterns import Patterns

# Loops are used again, since an async client in the user's code stays bound to the first loop that it met.
_idle: list[asyncio.AbstractEventLoop] = []


def _start_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="evalens", daemon=True).start()
    return loop


@contextmanager
def borrowed_loop() -> Iterator[asyncio.AbstractEventLoop]:
    """No other run has it meanwhile, so one run can start another."""
    try:
        loop = _idle.pop()
    except IndexError:
        loop = _start_loop()
    yield loop
    # Not after an exception: a second Ctrl-C leaves the loop busy.
    _idle.append(loop)


class SharedPatterns(Patterns):
    """Serves runs on any loop, since starting a worker takes many times as long as a call of `grade`."""

    def __init__(self) -> None:
        self._forget()

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._home: tuple[Patterns, asyncio.AbstractEventLoop] | None = None

    async def ask(self, question: dict[str, Any], what: str) -> Any:
        with self._lock:
            patterns, loop = self._home = self._home or (Patterns(), _start_loop())
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(patterns.ask(question, what), loop))

    async def close(self) -> None:
        """The workers outlast a run."""

    def _end(self) -> None:
        if self._home:
            patterns, loop = self._home
            asyncio.run_coroutine_threadsafe(patterns.close(), loop).result()


PATTERNS = SharedPatterns()
atexit.register(PATTERNS._end)

# A forked process has none of the threads.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
    os.register_at_fork(after_in_child=PATTERNS._forget)
