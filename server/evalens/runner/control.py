"""What a cancel interrupts, and what it must let finish."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from msgspec import Struct

from evalens.model.results import CANCELLED

T = TypeVar("T")


class Control(Struct):
    """What a run's suites share: why it has stopped, if it has, and the tasks that a cancel interrupts."""

    stopped: str | None = None
    busy: set[asyncio.Task[Any]] = set()

    def cancel(self) -> None:
        self.stopped = self.stopped or CANCELLED
        while self.busy:
            self.busy.pop().cancel()

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Swallows a cancel that came from `cancel`."""
        task = asyncio.current_task()
        assert task is not None
        self.busy.add(task)
        try:
            yield
        except asyncio.CancelledError:
            if task in self.busy:
                raise
            task.uncancel()
        finally:
            self.busy.discard(task)


async def uninterrupted(work: Awaitable[T]) -> T:
    """Finish this although the task is cancelled meanwhile. The run's own state says that it was."""
    task = asyncio.ensure_future(work)
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            continue
    return task.result()
