"""Runs selected suites, one after the other, and sums them up."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path

from evalens.graders.patterns import Patterns
from evalens.model.results import Result, Summary
from evalens.model.suite import Fault, Suite
from evalens.model.targets import is_outside_budget
from evalens.runner.hooks import uninterrupted
from evalens.runner.metrics import Tally
from evalens.runner.options import Options
from evalens.runner.suite_run import Control, SuiteRun


class Runner:
    """What stays warm from one run to the next. None of it holds the user's code or data."""

    def __init__(self) -> None:
        self.patterns = Patterns()
        # Two runs of one suite would tear down each other's set-up.
        self.hook_locks: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def __aenter__(self) -> Runner:
        return self

    async def __aexit__(self, *_: object) -> None:
        await uninterrupted(self.patterns.close())


class Run:
    def __init__(
        self, runner: Runner, suites: Sequence[Suite], options: Options, on_result: Callable[[Result], None]
    ) -> None:
        """`suites` have been through `select`."""
        self.runner = runner
        self.suites = suites
        self.options = options
        self.on_result = on_result
        self.summary = Summary()
        self._control = Control()

    def cancel(self) -> None:
        """Ends the calls in flight. Finished results are kept, the rest are skipped, and clean-up hooks run."""
        self._control.cancel()

    async def execute(self) -> Summary:
        work = asyncio.ensure_future(self._execute())
        try:
            await asyncio.wait([work])
        except asyncio.CancelledError:
            self.cancel()
            await uninterrupted(work)
            raise
        return work.result()

    async def _execute(self) -> Summary:
        started, summary = time.perf_counter(), self.summary
        for suite in self.suites:
            async with self.runner.hook_locks[suite.file] if suite.hooks else nullcontext():
                await self._run_suite(suite)
        summary.stopped = self._control.stopped or summary.stopped
        summary.seconds = time.perf_counter() - started
        if summary.stopped or summary.faults or not summary.passed + summary.failed + summary.error:
            summary.exit_code = 2
        return summary

    async def _run_suite(self, suite: Suite) -> None:
        summary, tally = self.summary, Tally(suite)

        def report(result: Result) -> None:
            tally.add(result)
            summary.count(result)
            self.on_result(result)

        run, before = SuiteRun(suite, self.options, self.runner.patterns, self._control, report), summary.total
        await run.run(before)
        if summary.total == before:
            summary.faults += suite.errors
        summary.faults += run.faults
        summary.stopped = summary.stopped or run.out_of_budget
        tally.is_whole &= not (run.out_of_budget or self._control.stopped)
        measurements = list(tally.measurements())
        summary.metrics += measurements
        summary.exit_code = max(summary.exit_code, tally.exit_code(measurements))
        if run.budget.limit is not None:
            callers = [
                *((target, run.callers.get(target.name)) for target in suite.targets),
                (suite.judge, run.kit.judge),
            ]
            for target, caller in callers:
                if target and caller and (is_outside_budget(target.spec) or run.budget.highest.get(caller, 0) is None):
                    message = f"`{target.name}` reports no cost, so what it spent is not counted in the budget."
                    summary.warnings.append(Fault(message, target.place))
