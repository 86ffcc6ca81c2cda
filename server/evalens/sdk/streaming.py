"""Runs a job, and hands its results over as they come. Every run of the SDK goes through here."""

from __future__ import annotations

import asyncio
import atexit
import queue
from collections.abc import AsyncGenerator, Callable, Generator, Iterable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, Self
from weakref import WeakSet

from msgspec.structs import replace

from evalens.model import results as model
from evalens.model.finished import FinishedRun, RunInfo
from evalens.project.loading import UsageError
from evalens.runner.control import uninterrupted
from evalens.runner.run import Run
from evalens.runner.warm import Runner
from evalens.sdk.job import Job
from evalens.sdk.loops import PATTERNS, borrowed_loop
from evalens.sdk.results import Report
from evalens.sdk.verdicts import Result, public

# How many unread results make a run wait for its reader.
MAX_UNREAD = 500
# On Windows, Ctrl-C does not end a wait that has no timeout.
_POLL = 0.2

# From the run to its reader: a result, work to do on the reader's thread, or None at the end.
_Letter = Result | Callable[[], None] | None


class Stream:
    """A run's results in the order that they finish. Read it once, with `for` or `async for`.

    Leaving the loop cancels the run. `for` then waits for the clean-up hooks; `async for` does inside `async with`.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        self._sender: _Sender | None = None
        self._task: asyncio.Task[None] | None = None

    @property
    def summary(self) -> model.Summary:
        """The counts, metrics and exit code, once the run has ended."""
        if self._sender is None or self._sender.summary is None:
            raise UsageError("The run has not ended, so it has no summary. Read the stream first.")
        return self._sender.summary

    def __bool__(self) -> bool:
        """As its summary, so `assert stream(...)`, which has run nothing, raises."""
        return bool(self.summary)

    def report(self, results: Iterable[Result]) -> Report:
        """The `Report` of a run that has ended, given the results that were read from it."""
        summary = self.summary
        assert self._sender and self._sender.info
        info, ordered = self._job.located(self._sender.info), sorted(results, key=lambda one: one.order)
        return Report.of(FinishedRun(info, summary, ordered), ordered, self._job.baseline)

    def _connect(self, letters: queue.SimpleQueue[_Letter] | asyncio.Queue[_Letter]) -> _Sender:
        if self._sender:
            raise UsageError("This stream has been read. Call `stream` again for another run.")
        self._sender = _Sender(self._job, letters)
        return self._sender

    def __iter__(self) -> Generator[Result, None, None]:
        reader = self._read()
        _readers.add(reader)
        return reader

    def _read(self) -> Generator[Result, None, None]:
        letters: queue.SimpleQueue[_Letter] = queue.SimpleQueue()
        sender = self._connect(letters)
        with borrowed_loop() as loop:
            ended = asyncio.run_coroutine_threadsafe(sender.execute(), loop)
            try:
                while (letter := _next(letters)) is not None:
                    if isinstance(letter, Result):
                        yield letter
                    else:
                        letter()
            finally:
                loop.call_soon_threadsafe(sender.stop)
                while not wait([ended], _POLL).done:
                    continue
        ended.result()

    async def __aiter__(self) -> AsyncGenerator[Result, None]:
        letters: asyncio.Queue[_Letter] = asyncio.Queue()
        self._task = asyncio.create_task(self._connect(letters).execute())
        try:
            while (letter := await letters.get()) is not None:
                if isinstance(letter, Result):
                    yield letter
                else:
                    letter()
        finally:
            await self.aclose()
        self._task.result()

    async def aclose(self) -> None:
        """Cancel an `async for`'s run, and wait for its clean-up."""
        if self._sender and self._task and not self._task.done():
            self._sender.stop()
            await uninterrupted(asyncio.wait([self._task]))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


class _Sender:
    """The run's side of a stream. Its methods are called on the run's loop."""

    def __init__(self, job: Job, letters: queue.SimpleQueue[_Letter] | asyncio.Queue[_Letter]) -> None:
        self.summary: model.Summary | None = None
        self.info: RunInfo | None = None
        self._job, self._letters = job, letters
        self._run: Run | None = None
        self._is_stopped = False
        self._error: Exception | None = None
        self._asking = asyncio.Lock()
        self._answer: asyncio.Future[Any] | None = None

    async def execute(self) -> None:
        """Raises what the generator of cases raised, once the run has cleaned up."""
        job = self._job
        try:
            async with Runner() as runner:
                runner.patterns = PATTERNS
                self._run = Run(runner, job.suites, replace(job.options, pace=self._pace), self._send)
                self.info = self._run.info
                if self._is_stopped:
                    self._run.cancel()
                self.summary = public(await self._run.execute(), job.locate)
        finally:
            self._run = None
            self._letters.put_nowait(None)
        if self._error:
            raise self._error

    def stop(self) -> None:
        self._is_stopped = True
        if self._run:
            self._run.cancel()
        if self._answer:
            self._answer.cancel()

    def _send(self, result: model.Result) -> None:
        # A reader whose generator failed is still there, and gets the results that were finished.
        if self._error or not self._is_stopped:
            self._letters.put_nowait(self._job.publish(result))

    async def _pace(self) -> None:
        """Holds new cases back for the reader and its generator, while the calls in flight go on."""
        await asyncio.sleep(0)
        async with self._asking:
            if self._letters.qsize() >= MAX_UNREAD:
                await self._ask(lambda: None)
            try:
                while self._job.needs_cases and not self._is_stopped:
                    self._job.add(await self._ask(self._job.draw) or [])
            except Exception as error:
                self._error = error
                self.stop()

    async def _ask(self, work: Callable[[], Any]) -> Any:
        """Has the reader do this, since a cursor is tied to its thread. None if the reader has left."""
        if self._is_stopped:
            return None
        answer: Future[Any] = Future()

        def do() -> None:
            if answer.set_running_or_notify_cancel():
                try:
                    answer.set_result(work())
                except Exception as error:
                    answer.set_exception(error)

        self._answer = asyncio.wrap_future(answer)
        self._letters.put_nowait(do)
        await asyncio.wait([self._answer])
        return None if self._answer.cancelled() else self._answer.result()


def _next(letters: queue.SimpleQueue[_Letter]) -> _Letter:
    while True:
        with suppress(queue.Empty):
            return letters.get(timeout=_POLL)


_readers: WeakSet[Generator[Result, None, None]] = WeakSet()


@atexit.register
def _close_readers() -> None:
    """A run that is still held at exit cleans up now, while its thread is alive."""
    for reader in list(_readers):
        if not reader.gi_running:  # type: ignore[attr-defined]
            reader.close()
