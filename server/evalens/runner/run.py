"""Runs selected suites, one after the other, and sums them up."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from pathlib import Path
from secrets import token_hex

from evalens.graders.patterns import Patterns
from evalens.model.results import Result, Summary
from evalens.model.suite import Fault, Suite
from evalens.model.targets import is_outside_budget
from evalens.runner.hooks import uninterrupted
from evalens.runner.metrics import Tally
from evalens.runner.options import Options
from evalens.runner.records import Records
from evalens.runner.regrade import Regrade
from evalens.runner.suite_run import Control, SuiteRun
from evalens.store.store import RunInfo, Store


class Runner:
    """What stays warm from one run to the next. None of it holds the user's code."""

    def __init__(self) -> None:
        self.patterns = Patterns()
        # A runaway pattern that is being typed must not hold up a run.
        self.live_patterns = Patterns()
        self.stand_ins: dict[Path, Store] = {}
        # Two runs of one suite would tear down each other's set-up.
        self.hook_locks: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def __aenter__(self) -> Runner:
        return self

    async def __aexit__(self, *_: object) -> None:
        await uninterrupted(asyncio.gather(self.patterns.close(), self.live_patterns.close()))
        for store in self.stand_ins.values():
            store.close()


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
        self.info = RunInfo(token_hex(6), time.time(), {"mode": options.mode})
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
            has_hooks = suite.hooks and self.options.mode == "run"
            async with self.runner.hook_locks[suite.file] if has_hooks else nullcontext():
                with closing(Records(suite.root, self.info, self.options, self.runner.stand_ins)) as records:
                    part = await self._run_suite(suite, records)
                    records.add_summary(suite.file, part)
            summary.metrics += part.metrics
            summary.faults += part.faults
            summary.warnings += part.warnings
            summary.stopped = self._control.stopped or summary.stopped or part.stopped
            summary.exit_code = max(summary.exit_code, part.exit_code)
            if records.problem and records.problem != summary.store_problem:
                summary.store_problem = records.problem
                summary.warnings.append(Fault(f"Results are not being stored. {records.problem}", suite.place))
        summary.seconds = time.perf_counter() - started
        if not summary.passed + summary.failed + summary.error:
            summary.exit_code = 2
        return summary

    async def _run_suite(self, suite: Suite, records: Records) -> Summary:
        started, summary, tally = time.perf_counter(), Summary(), Tally(suite)

        def report(result: Result) -> None:
            records.add_result(result)
            tally.add(result)
            summary.count(result)
            self.summary.count(result)
            if result.xfail and result.status == "passed":
                message = f"`{result.case}` passed, but is marked `xfail`: {result.xfail}"
                summary.warnings.append(Fault(message, result.place.at("xfail")))
            self.on_result(result)

        patterns = self.runner.live_patterns if self.options.mode == "live" else self.runner.patterns
        kind = SuiteRun if self.options.mode == "run" else Regrade
        run = kind(suite, self.options, patterns, self._control, records, report)
        await run.run(self.summary.total)
        summary.faults = [*(() if summary.total else suite.errors), *run.faults]
        summary.stopped = self._control.stopped or run.out_of_budget
        tally.is_whole &= not summary.stopped
        summary.metrics = list(tally.measurements())
        summary.exit_code = 2 if summary.stopped or summary.faults else tally.exit_code(summary.metrics)
        summary.seconds = time.perf_counter() - started
        if run.budget.limit is not None:
            callers = [
                *((target, run.callers.get(target.name)) for target in suite.targets),
                (suite.judge, run.kit.judge),
            ]
            for target, caller in callers:
                if target and caller and (is_outside_budget(target.spec) or run.budget.highest.get(caller, 0) is None):
                    message = f"`{target.name}` reports no cost, so what it spent is not counted in the budget."
                    summary.warnings.append(Fault(message, target.place))
        return summary
