"""Processes that answer one line of JSON with another. Each does one thing at a time, so ending one harms no other."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from evalens.targets.errors import CallError, timed_out, too_large
from evalens.targets.processes import Child

# How long an idle worker gets to run its exit handlers.
_GRACE = 2.0


class Worker:
    def __init__(self, child: Child, mark: bytes) -> None:
        self.child = child
        self.mark = mark
        self.is_sound = True
        # What it has been told once and need not be told again.
        self.prepared: set[str] = set()

    async def ask(self, question: Any, what: str, timeout: float, limit: int | None = None) -> Any:
        """Raises CallError if it gives no answer, after which it is not used again."""
        child, self.is_sound = self.child, False
        child.limit = limit
        child.take_stderr()
        child.write(json.dumps(question).encode() + b"\n")
        try:
            async with asyncio.timeout(timeout):
                while not self._has_answer and child.exit_code is None and not child.overflowed:
                    await child.changed()
        except TimeoutError:
            raise timed_out(what, timeout, child.take_stderr()) from None
        if child.overflowed:
            raise too_large(what, limit or 0)
        if not self._has_answer:
            await child.drain()
            raise CallError(f"{what} crashed: its process {child.ending}.", child.take_stderr(), keep_end=True)
        line = child.stdout[child.stdout.find(self.mark) + len(self.mark) :].partition(b"\n")[0]
        child.stdout, self.is_sound = bytearray(), True
        return json.loads(line)

    @property
    def _has_answer(self) -> bool:
        stdout = self.child.stdout
        return (start := stdout.find(self.mark)) >= 0 and stdout.find(b"\n", start) >= 0

    async def close(self) -> None:
        self.child.write(b"", last=True)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_GRACE):
                    await self.child.exited()
        finally:
            await self.child.end()


class Pool:
    """It grows to as many workers as are asked for at once."""

    def __init__(
        self, command: Sequence[str], folder: Path | None = None, env: Mapping[str, str] | None = None, mark: str = ""
    ) -> None:
        """`mark` starts each answer of a worker that cannot keep other output off its stdout."""
        self._launch = command, folder, env
        self._mark = mark.encode()
        self._idle: list[Worker] = []

    @asynccontextmanager
    async def worker(self) -> AsyncIterator[Worker]:
        while self._idle and self._idle[-1].child.exit_code is not None:
            await self._idle.pop().child.end()
        worker = self._idle.pop() if self._idle else Worker(await Child.start(*self._launch, limit=None), self._mark)
        try:
            yield worker
        finally:
            if worker.is_sound:
                self._idle.append(worker)
            else:
                await worker.child.end()

    async def close(self) -> None:
        idle, self._idle = self._idle, []
        await asyncio.gather(*(worker.close() for worker in idle))
