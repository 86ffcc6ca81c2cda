"""The server's end of its one warm runner process."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from evalens.lsp.pacing import in_background, make_room
from evalens.lsp.parts import CASES_AT_ONCE, size_of
from evalens.model.results import Summary
from evalens.runner import wire
from evalens.syntax.block import Block
from evalens.targets.processes import Child

# Clients allow about two seconds for a shutdown.
_EXIT_GRACE = 1.5
_MESSAGES_AT_ONCE = 50


class RunnerLink:
    def __init__(self) -> None:
        self._child: Child | None = None
        self._starting = asyncio.Lock()
        self._inboxes: dict[int, asyncio.Queue[bytes | wire.Rejected]] = {}
        self._was_wanted = False
        self.next_number = count(1).__next__

    def warm_up(self) -> None:
        """Start it ahead of the first click. It runs nothing until then."""
        if not self._was_wanted:
            self._was_wanted = True
            in_background(self._start())

    async def _start(self) -> Child:
        async with self._starting:
            if self._child is None:
                # With -P and a folder of our own, nothing in the workspace can be imported by accident.
                command = [sys.executable, "-P", "-m", "evalens.runner"]
                self._child = await Child.start(command, Path(sys.prefix), None, None, may_outlive=True)
                in_background(self._read(self._child))
            return self._child

    async def _read(self, child: Child) -> None:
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
        message = f"The runner {child.ending}. Finished results are kept.\n{child.take_stderr()[-1000:]}".strip()
        for inbox in self._inboxes.values():
            inbox.put_nowait(wire.Rejected(message))
        await child.end()

    async def run(self, number: int, start: wire.Start) -> AsyncIterator[Any]:
        """The run's messages, up to its last."""
        blocks: dict[int, Block] = {}
        if sum(map(size_of, start.suites)) > CASES_AT_ONCE:
            frame = await asyncio.to_thread(wire.encode, number, start, blocks)
        else:
            frame = wire.encode(number, start, blocks)
        child = await self._start()
        inbox = self._inboxes[number] = asyncio.Queue()
        child.write(frame)
        heard = count(1)
        try:
            while True:
                received = await inbox.get()
                for message in wire.decode(received, blocks) if isinstance(received, bytes) else [received]:
                    yield message
                    if isinstance(message, Summary | wire.Rejected | wire.Quote):
                        return
                    # A flood of results must leave room for keystrokes.
                    if next(heard) % _MESSAGES_AT_ONCE == 0:
                        await make_room()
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
        if child := self._child:
            child.write(b"", last=True)
            with suppress(TimeoutError):
                await asyncio.wait_for(child.exited(), _EXIT_GRACE)
            if not is_cleaning_up:
                await child.end()


def _has_frame(data: bytearray) -> bool:
    return len(data) >= wire.HEADER.size and len(data) >= wire.HEADER.size + wire.HEADER.unpack_from(data)[1]
