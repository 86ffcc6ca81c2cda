"""Ways to put work off or to break it up, so that the one loop stays free for keystrokes."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

# The loop itself holds a task only weakly.
_background: set[asyncio.Task[Any]] = set()


def in_background(work: Coroutine[Any, Any, Any]) -> None:
    task = asyncio.create_task(work)
    _background.add(task)
    task.add_done_callback(_background.discard)


async def make_room() -> None:
    """Let what the editor has sent be answered. With no delay at all, the thread that reads it might get no turn."""
    await asyncio.sleep(0.001)


class Timer:
    """Does its work once, however often it was asked to."""

    def __init__(self, work: Callable[[], object]) -> None:
        self._work = work
        self._handle: asyncio.TimerHandle | None = None

    @property
    def is_set(self) -> bool:
        return self._handle is not None

    def start(self, delay: float) -> None:
        """If it is set for an earlier time already, it keeps that."""
        if self._handle is None or self._handle.when() > asyncio.get_running_loop().time() + delay:
            self.restart(delay)

    def restart(self, delay: float) -> None:
        self.cancel()
        self._handle = asyncio.get_running_loop().call_later(delay, self._fire)

    def cancel(self) -> None:
        if self._handle:
            self._handle.cancel()
        self._handle = None

    def _fire(self) -> None:
        self._handle = None
        self._work()
