"""The server's end of its one warm runner process."""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from secrets import token_hex
from typing import Any

from evalens.lsp.parts import CASES_AT_ONCE, size_of
from evalens.model.results import Summary
from evalens.runner import wire
from evalens.syntax.block import Block
from evalens.targets.processes import Child

# A run that has not ended this long after a cancel, and after its clean-up hooks, has hung the runner.
CANCEL_GRACE = 3.0
# Clients allow about two seconds for a shutdown.
_EXIT_GRACE = 1.5
_FRAMES_AT_ONCE = 50
# All that one runner starts inherits a value of this, by which it can be found if the runner is killed.
_MARK = "EVALENS_RUNNER"


class RunnerLink:
    def __init__(self) -> None:
        self._child: Child | None = None
        self._starting = asyncio.Lock()
        self._inboxes: dict[int, asyncio.Queue[bytes | wire.Rejected]] = {}
        self._reader: asyncio.Task[None] | None = None
        self.next_number = count(1).__next__

    async def start(self) -> Child:
        async with self._starting:
            if self._child is None:
                # With -P and a folder of our own, nothing in the workspace can be imported by accident.
                command, mark = [sys.executable, "-P", "-m", "evalens.runner"], token_hex(8)
                self._child = await Child.start(
                    command, Path(sys.prefix), {**os.environ, _MARK: mark}, None, may_outlive=True
                )
                self._reader = asyncio.create_task(self._read(self._child, mark))
            return self._child

    async def _read(self, child: Child, mark: str) -> None:
        data = child.stdout
        while child.exit_code is None or _has_frame(data):
            if not _has_frame(data):
                await child.changed()
                continue
            number, size = wire.HEADER.unpack_from(data)
            if inbox := self._inboxes.get(number):
                inbox.put_nowait(bytes(data[wire.HEADER.size : wire.HEADER.size + size]))
            del data[: wire.HEADER.size + size]
        self._child = None
        for inbox in self._inboxes.values():
            inbox.put_nowait(
                wire.Rejected(
                    f"The runner {child.ending}. Finished results are kept.\n{child.take_stderr()[-1000:]}".strip()
                )
            )
        await child.end()
        if child.exit_code:
            await asyncio.to_thread(_end_orphans, mark)

    async def run(self, number: int, start: wire.Start) -> AsyncIterator[Any]:
        """The run's messages, up to its last."""
        is_large = sum(map(size_of, start.suites)) > CASES_AT_ONCE
        blocks: dict[int, Block] = {}
        frame = (
            await asyncio.to_thread(wire.encode, number, start, blocks)
            if is_large
            else wire.encode(number, start, blocks)
        )
        child = await self.start()
        inbox = self._inboxes[number] = asyncio.Queue()
        child.write(frame)
        try:
            while True:
                received = await inbox.get()
                message = wire.decode(received, blocks) if isinstance(received, bytes) else received
                yield message
                if isinstance(message, Summary | wire.Rejected | wire.Quote):
                    return
                # A flood of results must leave room for keystrokes.
                if inbox.qsize() % _FRAMES_AT_ONCE == 1:
                    await asyncio.sleep(0.001)
        finally:
            del self._inboxes[number]

    def cancel(self, number: int) -> None:
        if self._child and number in self._inboxes:
            self._child.write(wire.encode(number, wire.Cancel()))

    async def kill(self) -> None:
        if self._child:
            await self._child.end()

    async def close(self, is_cleaning_up: bool) -> None:
        """With its input closed, the runner cancels its runs and exits. One that has hooks to run is left to finish."""
        if (child := self._child) and self._reader:
            child.write(b"", last=True)
            with suppress(TimeoutError):
                await asyncio.wait_for(child.exited(), _EXIT_GRACE)
            if not is_cleaning_up:
                await child.end()
                # It may have been killed halfway through ending its own children, which the reader then finishes.
                await asyncio.wait([self._reader])


def _end_orphans(mark: str) -> None:
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(_MARK) == mark:
                process.kill()


def _has_frame(data: bytearray) -> bool:
    return len(data) >= wire.HEADER.size and len(data) >= wire.HEADER.size + wire.HEADER.unpack_from(data)[1]
