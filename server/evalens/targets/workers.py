"""Processes that answer one line of JSON with another. Each does one thing at a time, so ending one harms no other."""

from __future__ import annotations

import asyncio
import json
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evalens.targets.errors import CallError, timed_out, too_large
from evalens.targets.processes import Child

# While answers take less than this many seconds, waiting for a busy worker is quicker than starting another.
_QUICK = 0.002
# How long such a queue may stand still. It covers the start of the first worker, and a busy machine.
_PATIENCE = 0.5
# A first call that takes this long shows that the function is slow, before any answer does.
_SLOW_FIRST_CALL = 0.1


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
                line = await self._read_answer()
        except TimeoutError:
            raise timed_out(what, timeout, child.take_stderr()) from None
        if child.overflowed:
            raise too_large(what, limit or 0)
        if line is None:
            await child.drain()
            raise CallError(f"{what} crashed: its process {child.ending}.", child.take_stderr(), keep_end=True)
        answer = json.loads(line)
        child.stdout, self.is_sound = bytearray(), True
        return answer

    async def _read_answer(self) -> bytearray | None:
        """The line after the mark. A long one comes in many pieces, and each is searched once."""
        child, start, searched = self.child, -1, 0
        while True:
            if start < 0:
                start = child.stdout.find(self.mark, max(0, searched - len(self.mark)))
            if start >= 0 and (end := child.stdout.find(b"\n", max(start, searched))) >= 0:
                return child.stdout[start + len(self.mark) : end]
            if child.exit_code is not None or child.overflowed:
                return None
            searched = len(child.stdout)
            await child.changed()


class Pool:
    """It grows to as many workers as are asked for at once, unless their answers are quick."""

    def __init__(
        self, command: Sequence[str], folder: Path | None = None, env: Mapping[str, str] | None = None, mark: str = ""
    ) -> None:
        """`mark` starts each answer of a worker that cannot keep other output off its stdout."""
        self._launch = command, folder, env
        self._mark = mark.encode()
        self._idle: list[Worker] = []
        self._busy = 0
        self._usual_seconds = 0.0
        self._timer: asyncio.TimerHandle | None = None
        # Each gets a worker, or None if it is to start its own.
        self._waiting: deque[asyncio.Future[Worker | None]] = deque()

    async def take(self) -> Worker:
        """It must be given back."""
        while self._idle and self._idle[-1].child.exit_code is not None:
            await self._idle.pop().child.end()
        worker = self._idle.pop() if self._idle else None
        if worker is None and self._busy and self._usual_seconds < _QUICK and (worker := await self._wait()):
            return worker
        self._busy += 1
        try:
            return worker or Worker(await Child.start(*self._launch, limit=None), self._mark)
        except BaseException:
            self._busy -= 1
            self._stop_waiting()
            raise

    async def give_back(self, worker: Worker) -> None:
        while worker.is_sound and self._waiting:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(worker)
                # The next question goes first, so that the worker is busy while this answer is dealt with.
                await asyncio.sleep(0)
                return
        self._busy -= 1
        if worker.is_sound:
            self._idle.append(worker)
        else:
            self._stop_waiting()
            await worker.child.end()

    def note_answer(self, seconds: float) -> None:
        # A running mean, since one answer can be slow by chance.
        self._usual_seconds += (seconds - self._usual_seconds) / 8
        if self._usual_seconds >= _QUICK:
            self._stop_waiting()

    def watch_first_call(self) -> asyncio.TimerHandle:
        """To be cancelled once the call has ended."""
        return asyncio.get_running_loop().call_later(_SLOW_FIRST_CALL, self.note_answer, _SLOW_FIRST_CALL)

    async def close(self) -> None:
        idle, self._idle = self._idle, []
        await asyncio.gather(*(worker.child.close() for worker in idle))

    async def _wait(self) -> Worker | None:
        loop = asyncio.get_running_loop()
        turn: asyncio.Future[Worker | None] = loop.create_future()
        self._waiting.append(turn)
        self._timer = self._timer or loop.call_later(_PATIENCE, self._lose_patience, turn)
        try:
            return await turn
        except asyncio.CancelledError:
            if turn.done() and not turn.cancelled() and (worker := turn.result()):
                await self.give_back(worker)
            raise

    def _lose_patience(self, turn: asyncio.Future[Worker | None]) -> None:
        """One timer for the whole queue, which has moved if this one in it has had its turn."""
        self._timer = None
        if turn in self._waiting:
            self._stop_waiting()
        elif self._waiting:
            self._timer = asyncio.get_running_loop().call_later(_PATIENCE, self._lose_patience, self._waiting[0])

    def _stop_waiting(self) -> None:
        while self._waiting:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)
