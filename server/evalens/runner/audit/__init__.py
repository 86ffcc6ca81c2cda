"""Audits suites: by their `controls` if they have any, and else with damaged copies of their stored outputs."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from evalens.model.audits import AuditReport, Trial
from evalens.model.results import CANCELLED, Result, Summary
from evalens.model.suite import Place, Suite
from evalens.runner.audit import controls, damage
from evalens.runner.options import Options
from evalens.runner.run import Run
from evalens.runner.suite_run import SuiteRun
from evalens.runner.warm import Runner


class Audit:
    def __init__(
        self, runner: Runner, suites: Sequence[Suite], options: Options, paid: bool = False, every_case: bool = False
    ) -> None:
        """`suites` have been through `select`. Nothing that an audit does is stored."""
        self.runner = runner
        self.suites = suites
        self.options = replace(options, store=False)
        self.paid = paid
        self.every_case = every_case
        self.report = AuditReport()
        self._current: Run | None = None

    def cancel(self) -> None:
        self.report.stopped = CANCELLED
        if self._current:
            self._current.cancel()

    async def execute(self) -> AuditReport:
        started = time.perf_counter()
        for suite in self.suites:
            if suite.errors:
                self.report.trials += (_trouble(suite, *fault) for fault in suite.errors)
            elif not self.report.stopped:
                self.report.trials += await (self._by_controls if suite.controls else self._by_damage)(suite)
        self.report.seconds = time.perf_counter() - started
        return self.report

    async def _by_controls(self, suite: Suite) -> list[Trial]:
        results, summary = await self._run(controls.suite_of(suite, self.every_case), self.options)
        troubles = (_trouble(suite, *fault) for fault in summary.faults)
        return [] if summary.stopped else [*controls.judge(suite, results, summary, self.every_case), *troubles]

    async def _by_damage(self, suite: Suite) -> list[Trial]:
        stored, _ = await self._run(suite, replace(self.options, mode="live"))
        probes = damage.Probes(suite, stored, self.paid)
        options = replace(self.options, mode="regrade")
        results, summary = await self._run(probes.suite, options, probes.suite_run)
        return [] if summary.stopped else list(probes.judge(results))

    async def _run(
        self, suite: Suite, options: Options, kind: Callable[..., SuiteRun] | None = None
    ) -> tuple[list[Result], Summary]:
        results: list[Result] = []
        self._current = Run(self.runner, [suite], options, results.append, kind)
        if self.report.stopped:
            self._current.cancel()
        summary = await self._current.execute()
        self.report.stopped = self.report.stopped or summary.stopped
        if summary.cost_usd is not None and options.mode != "live":
            self.report.cost_usd = (self.report.cost_usd or 0) + summary.cost_usd
        return sorted(results, key=lambda one: one.order), summary


def _trouble(suite: Suite, message: str, place: Place) -> Trial:
    return Trial(suite.file, "case", suite.file.name, "error", place, message)
