"""Calls a Python function: in a worker under the project's interpreter, or here if the SDK passed the callable."""

from __future__ import annotations

import asyncio
import json
import os
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from concurrent.futures import Future
from contextlib import asynccontextmanager
from contextvars import copy_context
from functools import cached_property, partial
from pathlib import Path
from queue import SimpleQueue
from types import ModuleType
from typing import Any, NamedTuple

from evalens.formats.interface import beside
from evalens.model.fields import split_function
from evalens.syntax.json_language import read_json
from evalens.targets.errors import CallError, Raised, timed_out, too_large
from evalens.targets.services import Services
from evalens.targets.shim import worker as shim
from evalens.targets.workers import Worker

# Starting the interpreter and importing the project get this much time on top of a call's timeout.
_START_UP = 20.0
# JSON inside JSON can take this many bytes for one byte of the result.
_ESCAPING = 7

# The inboxes of threads that wait for work. Starting one for each call would cost more than a quick call does.
_idle: list[SimpleQueue[Callable[[], None]]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


class Returned(NamedTuple):
    value: Any
    seconds: float
    modules: tuple[tuple[str, str], ...] = ()


Call = Callable[[list[Any]], Awaitable[Returned]]


class Function:
    def __init__(
        self,
        reference: str,
        folder: Path,
        services: Services,
        timeout: float,
        limit: int,
        python: str | None = None,
        env: Mapping[str, str] = {},
    ) -> None:
        module, name = split_function(reference)
        path = str(beside(folder / "_", module)) if module.endswith(".py") else module
        # What a worker is told once, before the first call.
        self.loading: dict[str, Any] = {"module": path, "name": name}
        self.callable = services.callables.get(reference)
        self.what = f"`{name if self.callable else reference}`"
        self.timeout, self.limit = timeout, limit
        self._pool = partial(services.python_pool, folder, module, python, env)

    def through(self, adapter: ModuleType) -> Function:
        """`adapter` is a module of ours that needs only the standard library. Its `adapt` wraps the function."""
        self.loading["adapter"] = [adapter.__name__, adapter.__file__]
        self.callable = self.callable and adapter.adapt(self.callable)
        return self

    @cached_property
    def _key(self) -> str:
        return json.dumps(self.loading)

    @asynccontextmanager
    async def held(self) -> AsyncIterator[Call]:
        """Calls that all reach the same process, so that state in memory lasts for a conversation."""
        if self.callable:
            yield partial(self._call_here, self.callable)
            return
        key, pool = self._key, self._pool()
        worker, taken = await pool.take(), time.perf_counter()
        calls: list[float] = []
        watch = None
        try:
            if key not in worker.prepared:
                question = self.loading | {"function": key}
                answer = await worker.ask(question, f"Loading {self.what}", self.timeout + _START_UP)
                self._check(answer, "cannot be loaded:", CallError)
                worker.prepared.add(key)
                watch = pool.watch_first_call()
            yield partial(self._call_in, worker, key, calls)
        finally:
            if watch:
                watch.cancel()
            # A call that raised has no time of its own, and between turns the worker also waits for their judges.
            pool.note_answer(calls[0] if len(calls) == 1 else time.perf_counter() - taken)
            await pool.give_back(worker)

    async def _call_in(self, worker: Worker, key: str, calls: list[float], arguments: list[Any]) -> Returned:
        question = {"function": key, "arguments": arguments, "limit": self.limit}
        answer = await worker.ask(question, self.what, self.timeout, self.limit * _ESCAPING + 1_000_000)
        self._check(answer, "raised")
        calls.append(answer["seconds"])
        return Returned(self._read(answer["json"]), answer["seconds"], tuple(sorted(answer["modules"].items())))

    async def _call_here(self, function: Callable[..., Any], arguments: list[Any]) -> Returned:
        started = time.perf_counter()
        arguments = shim.arguments_for(function, arguments)
        try:
            async with asyncio.timeout(self.timeout) as deadline:
                result = await _in_thread(lambda: shim.collect(function(*arguments), self.limit))
                result = await shim.finish(result, self.limit)
            text = shim.to_json(result)
        except BaseException as error:
            task = asyncio.current_task()
            # The user's code can raise CancelledError or SystemExit of its own.
            is_ours = isinstance(error, asyncio.CancelledError) and task is not None and task.cancelling()
            if is_ours or isinstance(error, KeyboardInterrupt | GeneratorExit):
                raise
            if deadline.expired():
                raise timed_out(self.what, self.timeout) from None
            self._check(shim.describe(error), "raised")
        return Returned(self._read(text), time.perf_counter() - started)

    def _check(self, answer: dict[str, Any], verb: str, kind: type[CallError] = Raised) -> None:
        if answer.get("error") == shim.EndlessStream.__name__:
            raise too_large(self.what, self.limit)
        if "error" in answer:
            what = self.what[0].upper() + self.what[1:]
            error = kind(f"{what} {verb} {answer['error']}.", answer["detail"], keep_end=True)
            error.modules = tuple(sorted(answer.get("modules", {}).items()))
            raise error

    def _read(self, text: str) -> Any:
        try:
            value = read_json(text)
        except ValueError as error:
            raise CallError(f"The result of {self.what} cannot be used: {error}.") from None
        if (
            len(text) > self.limit
            and len(value.encode(errors="replace") if isinstance(value, str) else text) > self.limit
        ):
            raise too_large(self.what, self.limit)
        return value


def _in_thread(work: Callable[[], Any]) -> Awaitable[Any]:
    """A thread cannot be killed. A daemon can at least be left behind, which an executor's thread cannot."""
    future: Future[Any] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                is_ordinary = isinstance(error, Exception) and not isinstance(error, StopIteration)
                future.set_exception(error if is_ordinary else RuntimeError(repr(error)))

    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), daemon=True).start()
    inbox.put(partial(copy_context().run, run))
    return asyncio.wrap_future(future)


def _serve(inbox: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        inbox.get()()
        _idle.append(inbox)
