"""Runs a job, and hands its results over as they come. Every run of the SDK goes through here."""

from __future__ import annotations

import asyncio
import atexit
import queue
import threading
from collections.abc import AsyncGenerator, Callable, Generator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, Self, cast
from weakref import WeakSet

from evalens.graders.patterns import Patterns
from evalens.model import results as model
from evalens.project.loading import UsageError
from evalens.runner.hooks import uninterrupted
from evalens.runner.run import Run, Runner
from evalens.sdk.job import Job
from evalens.sdk.loops import PATTERNS, borrowed_loop
from evalens.sdk.results import Result, public

# How many unread results make a run wait for its reader.
MAX_UNREAD = 500
# On Windows, Ctrl-C does not end a wait that has no timeout.
_POLL = 0.2


class Stream:
    """A run's results in the order that they finish. Read it once, with `for` or `async for`.

    Leaving the loop cancels the run. `for` then waits for the clean-up hooks; `async for` does inside `async with`.
    """

    def __init__(self, job: Job) -> None:
        self._job: Job | None = job
        self._summary: model.Summary | None = None
        self._run: Run | None = None
        self._error: BaseException | None = None
        self._is_left = False
        self._task: asyncio.Task[None] | None = None

    @property
    def summary(self) -> model.Summary:
        """The counts, metrics and exit code, once the run has ended."""
        if self._summary is None:
            raise UsageError("The run has not ended, so it has no summary. Read the stream first.")
        return self._summary

    def _take_job(self) -> Job:
        job, self._job = self._job, None
        if job is None:
            raise UsageError("This stream has been read. Call `stream` again for another run.")
        return job

    async def _execute(self, job: Job, deliver: Callable[[Result], None]) -> None:
        def on_result(result: model.Result) -> None:
            if not self._is_left:
                deliver(job.publish(result))

        job.on_error = self._fail
        async with Runner() as runner:
            runner.patterns = cast(Patterns, PATTERNS)
            self._run = Run(runner, job.suites, job.options, on_result)
            if self._is_left:
                self._run.cancel()
            try:
                self._summary = public(await self._run.execute(), job.locate)
            finally:
                self._run = None

    def _cancel(self) -> None:
        if self._run:
            self._run.cancel()

    def _fail(self, error: BaseException) -> None:
        """The generator of cases raised. That is raised again once the run has cleaned up."""
        self._error = error
        self._cancel()

    def __iter__(self) -> Generator[Result, None, None]:
        reader = self._read(self._take_job())
        _readers.add(reader)
        return reader

    def _read(self, job: Job) -> Generator[Result, None, None]:
        mailbox = _Mailbox()
        job.at_home = mailbox.ask
        with borrowed_loop() as loop:
            ended = asyncio.run_coroutine_threadsafe(self._execute(job, mailbox.put), loop)
            ended.add_done_callback(lambda _: mailbox.end())
            try:
                yield from mailbox.read()
            except BaseException:
                self._is_left = True
                loop.call_soon_threadsafe(self._cancel)
                mailbox.close()
                raise
        ended.result()
        if self._error:
            raise self._error

    async def __aiter__(self) -> AsyncGenerator[Result, None]:
        unread: asyncio.Queue[Result | None] = asyncio.Queue()
        self._task = task = asyncio.create_task(self._execute(self._take_job(), unread.put_nowait))
        task.add_done_callback(lambda _: unread.put_nowait(None))
        try:
            while (result := await unread.get()) is not None:
                yield result
        finally:
            await self.aclose()
        task.result()
        if self._error:
            raise self._error

    async def aclose(self) -> None:
        """Cancel an `async for`'s run, and wait for its clean-up."""
        if self._task and not self._task.done():
            self._is_left = True
            self._cancel()
            await uninterrupted(asyncio.wait([self._task]))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


class _Mailbox:
    """From the run's thread to the reader's: results, and work to do there, since a cursor is tied to its thread."""

    def __init__(self) -> None:
        self._letters: queue.SimpleQueue[Result | Callable[[], None] | None] = queue.SimpleQueue()
        self._closed: Future[None] = Future()
        self._ended = threading.Event()

    def put(self, result: Result) -> None:
        self._letters.put(result)
        if self._letters.qsize() >= MAX_UNREAD:
            self.ask(lambda: None)

    def ask(self, work: Callable[[], Any]) -> Any:
        """What `work` returns on the reader's thread, or None if the reader has left."""
        answer: Future[Any] = Future()

        def do() -> None:
            try:
                answer.set_result(work())
            except Exception as error:
                answer.set_exception(error)

        self._letters.put(do)
        wait([answer, self._closed], return_when=FIRST_COMPLETED)
        return answer.result() if answer.done() else None

    def end(self) -> None:
        self._ended.set()
        self._letters.put(None)

    def read(self) -> Generator[Result, None, None]:
        while True:
            try:
                letter = self._letters.get(timeout=_POLL)
            except queue.Empty:
                continue
            if letter is None:
                return
            if isinstance(letter, Result):
                yield letter
            else:
                letter()

    def close(self) -> None:
        """Stop reading, and wait for the run's end."""
        self._closed.set_result(None)
        while not self._ended.wait(_POLL):
            continue


_readers: WeakSet[Generator[Result, None, None]] = WeakSet()


@atexit.register
def _close_readers() -> None:
    """A run that is still held at exit cleans up now, while its thread is alive."""
    for reader in list(_readers):
        if not reader.gi_running:  # type: ignore[attr-defined]
            reader.close()
