"""Runs selected suites, one after the other, and sums them up."""

from __future__ import annotations

import asyncio
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing, nullcontext
from itertools import groupby
from pathlib import Path
from secrets import token_hex

from msgspec.structs import replace

from evalens import __version__
from evalens.model.finished import FinishedRun, RunInfo, suite_names
from evalens.model.results import Result, Summary
from evalens.model.suite import Fault, Suite
from evalens.runner.control import Control, uninterrupted
from evalens.runner.definitions import describe_suite
from evalens.runner.metrics import Tally
from evalens.runner.options import RECORDED, Options
from evalens.runner.records import Records
from evalens.runner.regrade import Regrade
from evalens.runner.resume import Resume
from evalens.runner.selection import count_results, pairs_of
from evalens.runner.shards import shard_of
from evalens.runner.suite_run import SuiteRun
from evalens.runner.warm import Runner
from evalens.store.claims import Claim
from evalens.store.codec import relative_name
from evalens.store.git import commit_of


class Run:
    def __init__(
        self,
        runner: Runner,
        suites: Sequence[Suite],
        options: Options,
        on_result: Callable[[Result], None],
        kind: Callable[..., SuiteRun] | None = None,
    ) -> None:
        """`suites` have been through `select`. `kind` goes through each in place of the mode's own way."""
        self.kind = kind
        self.runner = runner
        self.suites = suites
        self.options = options
        self.on_result = on_result
        self.summary = Summary()
        self.info = _describe(suites, options)
        self._control = Control()
        self._commit: asyncio.Future[None] | None = None
        # Where each of a shard's results comes among those of all the shards.
        self._orders: dict[tuple[Path, str, str], int] = {}
        if options.shard:
            due = ((suite.file, *pair) for suite in suites for pair in pairs_of(suite))
            self._orders = {key: order for order, key in enumerate(due)}
            self.suites, self.options = shard_of(suites, options), replace(options, budget_usd=None)

    def finished(self, results: Iterable[Result]) -> FinishedRun:
        """Once it has been executed, given what `on_result` got."""
        return FinishedRun(self.info, self.summary, sorted(results, key=lambda one: one.order))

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
        with ExitStack() as held:
            # Two resumes may have been asked for at the same moment.
            if self.options.resumes and held.enter_context(closing(Claim(self.info))).is_refused:
                self.summary.stopped, self.summary.exit_code = "Another process is finishing this run.", 2
                return self.summary
            return await self._run_suites(held)

    async def _run_suites(self, held: ExitStack) -> Summary:
        started, summary = time.perf_counter(), self.summary
        options = self.options
        # Asking git takes a process, which a run of one case in a test suite should not pay for.
        is_recorded = options.mode != "live" and (options.store or options.shard or options.origin == "cli")
        if is_recorded and self.suites:
            self._commit = asyncio.ensure_future(self._note_commit())
        for root, suites in groupby(self.suites, key=lambda suite: suite.root):
            with closing(Records(root, self.info, options, self.runner.stand_ins)) as records:
                for suite in suites:
                    await self._add_suite(suite, records, held)
        summary.seconds = time.perf_counter() - started
        summary.require_a_verdict(self.info.is_one_of_several)
        return summary

    async def _add_suite(self, suite: Suite, records: Records, held: ExitStack) -> None:
        summary, options = self.summary, self.options
        async with self.runner.hook_locks[suite.file] if suite.hooks and options.mode == "run" else nullcontext():
            if suite is self.suites[0] and records.is_lasting and not options.resumes:
                held.enter_context(closing(Claim(self.info)))
                if self._commit and options.mode == "run" and options.origin != "editor":
                    # Killed before its first result, it must not leave the run before it as `latest`.
                    await self._commit
                    records.begin()
            part = await self._run_suite(suite, records)
            if self._commit:
                await self._commit
            records.add_summary(suite.file, part)
        summary.absorb(part)
        summary.stopped = self._control.stopped or summary.stopped
        if records.problem and records.problem != summary.store_problem:
            summary.store_problem = records.problem
            summary.warnings.append(Fault(f"Results are not being stored. {records.problem}", suite.place))

    async def _note_commit(self) -> None:
        commit, earlier = await asyncio.to_thread(commit_of, self.suites[0].root), self.options.resumes
        was = earlier and earlier.info.commit
        # A run that is finished on other code is not of any one commit.
        self.info.commit = was._replace(is_dirty=True) if was and was != commit else commit

    async def _run_suite(self, suite: Suite, records: Records) -> Summary:
        started, summary, tally = time.perf_counter(), Summary(), Tally(suite)

        def report(result: Result) -> None:
            if self._orders:
                result = replace(result, order=self._orders[result.suite, result.case, result.target])
            records.add_result(result)
            tally.add(result)
            summary.count(result)
            self.summary.count(result)
            if result.xfail and result.status == "passed":
                message = f"`{result.case}` passed, but is marked `xfail`: {result.xfail}"
                summary.warnings.append(Fault(message, result.place.at("xfail")))
            self.on_result(result)

        kind: type[SuiteRun] = SuiteRun if self.options.mode == "run" else Regrade
        if self.options.resumes:
            kind = Resume
            records.reopen(suite.file, set(pairs_of(suite)))
        run = (self.kind or kind)(suite, self.options, self.runner, self._control, records, report)
        await run.run(self.summary.total)
        summary.faults = [*(() if summary.total else suite.errors), *run.faults]
        if isinstance(suite.cases, Sequence) and (lost := count_results([suite]) - summary.total) > 0:
            summary.faults.append(Fault(f"{lost:,} of its results never came, so the run is not whole.", suite.place))
        summary.stopped = self._control.stopped or run.out_of_budget
        tally.conclude(summary)
        summary.seconds = time.perf_counter() - started
        summary.warnings += run.uncounted_spending()
        return summary


def _describe(suites: Sequence[Suite], options: Options) -> RunInfo:
    conditions = {
        "judging": "on" if options.use_judge else "off",
        "outputs": "new" if options.mode == "run" else "stored",
        "evalens": __version__,
        "python": ".".join(map(str, sys.version_info[:2])),
        "platform": sys.platform,
    }
    given = {name: value for name in RECORDED if (value := getattr(options, name)) is not None}
    given |= options.runtime
    # Nothing is kept of a live re-grade, which runs at each keystroke.
    suites = () if options.mode == "live" else suites
    names = suite_names((suite.root, relative_name(suite.file, suite.root)) for suite in suites)
    described = [describe_suite(suite, name, bool(options.shard)) for suite, name in zip(suites, names, strict=True)]
    if options.resumes:
        return replace(options.resumes.info, options=given, suites=described)
    return RunInfo(token_hex(6), time.time(), options.origin, conditions, given, described, options.shard)
