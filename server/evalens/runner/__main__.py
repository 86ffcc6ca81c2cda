"""The warm runner process behind the language server. It ends, and ends its runs, when its input closes."""

from __future__ import annotations

import asyncio
import gc
import os
import pickle
import sys
import threading
import traceback
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO

from evalens.model.results import CANCELLED, Result, Summary
from evalens.model.suite import Suite
from evalens.project.loading import UsageError
from evalens.runner import wire
from evalens.runner.audit import Audit
from evalens.runner.options import Options
from evalens.runner.run import Run
from evalens.runner.selection import count_results, select
from evalens.runner.warm import Runner

# A re-grade's results come quickly, and in one frame they share their classes and texts. A run's are sent one by one.
_SHARED_FRAME_SECONDS = 0.01


class Host:
    def __init__(self, runner: Runner, answers: BinaryIO) -> None:
        self.runner = runner
        self.answers = answers
        self.runs: dict[int, Run | Audit] = {}
        self.tasks: set[asyncio.Task[None]] = set()
        self.is_closing = False

    def send(self, number: int, *messages: Any) -> None:
        # With the server gone there is nobody to tell, but clean-up hooks must still run.
        with suppress(OSError):
            self.answers.write(wire.encode(number, messages))
            self.answers.flush()

    def receive(self, number: int, message: wire.Start | wire.Cancel) -> None:
        if isinstance(message, wire.Cancel):
            if run := self.runs.get(number):
                run.cancel()
            return
        self.tasks.add(task := asyncio.create_task(self._answer(number, message)))
        task.add_done_callback(self.tasks.discard)

    async def _answer(self, number: int, message: wire.Start) -> None:
        try:
            self.send(number, await self._execute(number, message))
        except UsageError as error:
            self.send(number, wire.Rejected(str(error), is_fatal=False))
        except Exception:
            self.send(number, _failure())
        finally:
            self.runs.pop(number, None)
        if self.runner.spare.last and message.options.mode != "live" and not self.is_closing:
            # The next click is likely to need the same.
            await self.runner.spare.start(self.runner.spare.last)

    async def _execute(self, number: int, message: wire.Start) -> Summary | wire.Quote | wire.Rejected:
        choose = partial(select, message.suites, message.selection, message.options)
        # A generator is the user's code, and may take its time.
        generates = any(case.generator for suite in message.suites for case in suite.cases)
        suites = await asyncio.to_thread(choose) if generates else choose()
        if self.is_closing:
            return Summary(stopped=CANCELLED)
        if message.is_estimate:
            return _quote(suites, message.options)
        if message.is_audit:
            audit = self.runs[number] = Audit(self.runner, suites, message.options)
            self.send(number, wire.Started("", 0))
            self.send(number, report := await audit.execute())
            return Summary(stopped=report.stopped, exit_code=report.exit_code)
        return await self._run(number, suites, message.options)

    async def _run(self, number: int, suites: list[Suite], options: Options) -> Summary:
        is_live = options.mode == "live"
        unsent: list[Result] = []

        def flush() -> None:
            if unsent:
                self.send(number, *unsent)
                unsent.clear()

        def on_result(result: Result) -> None:
            if not is_live:
                self.send(number, result)
            # Nobody asked for a live re-grade, so it has nothing to say of what has no stored output.
            elif result.fingerprint or (result.status == "skipped" and not result.waits):
                if not unsent:
                    asyncio.get_running_loop().call_later(_SHARED_FRAME_SECONDS, flush)
                unsent.append(result)

        run = self.runs[number] = Run(self.runner, suites, options, on_result)
        self.send(number, wire.Started(run.info.id, count_results(suites)))
        summary = await run.execute()
        flush()
        return summary


def _quote(suites: list[Suite], options: Options) -> wire.Quote | wire.Rejected:
    from evalens.runner.estimate import estimate

    try:
        plan = list(estimate(suites, options))
    except Exception:
        return _failure()
    calls = sum(one.calls + one.judge_calls + one.embedding_calls for one in plan)
    unpriced = Counter(name for one in plan for name in one.unpriced)
    return wire.Quote(calls, sum(one.cost_usd for one in plan), unpriced)


def _failure() -> wire.Rejected:
    return wire.Rejected(f"The runner failed:\n{traceback.format_exc()}")


async def serve(requests: BinaryIO, answers: BinaryIO) -> None:
    loop, closed = asyncio.get_running_loop(), asyncio.Event()
    async with Runner() as runner:
        host = Host(runner, answers)

        def listen() -> None:
            try:
                while len(header := requests.read(wire.HEADER.size)) == wire.HEADER.size:
                    number, size = wire.HEADER.unpack(header)
                    loop.call_soon_threadsafe(host.receive, number, pickle.loads(requests.read(size)))
            finally:
                loop.call_soon_threadsafe(closed.set)

        threading.Thread(target=listen, daemon=True).start()
        await asyncio.gather(runner.patterns.warm_up(), runner.live_patterns.warm_up())
        await closed.wait()
        host.is_closing = True
        for run in host.runs.values():
            run.cancel()
        await asyncio.gather(*host.tasks)


def main() -> None:
    gc.freeze()
    gc.set_threshold(20_000, 20, 100)
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    asyncio.run(serve(requests, answers))
    sys.stderr.flush()
    # Skips the interpreter's tidying up, which would try again to flush a pipe that may be closed.
    os._exit(0)


if __name__ == "__main__":
    main()
