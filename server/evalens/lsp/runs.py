"""Turns a click into a run, and follows it to its end."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from evalens.ide.lenses import SAMPLE
from evalens.ide.notes import audit_notes
from evalens.lsp.consent import has_consent
from evalens.lsp.live import Live
from evalens.lsp.orders import Argument, Order, order_for
from evalens.lsp.pacing import in_background
from evalens.lsp.parts import result_count
from evalens.lsp.positions import uri_of
from evalens.lsp.progress import Progress
from evalens.model.audits import AuditReport
from evalens.model.results import CANCELLED, Result, Summary
from evalens.model.suite import Case, Fault, Suite
from evalens.project.loading import UsageError
from evalens.runner import wire
from evalens.runner.options import Options, Selection

# A cancelled run that is silent for this long, after the time for its clean-up hooks, has hung the runner.
_CANCEL_GRACE = 3.0


class _Run(Struct, eq=False):
    number: int
    given: Argument
    order: Order
    progress: Progress
    started: float
    # Each suite's, as of `started`.
    versions: dict[Path, object]
    suites: list[Suite] = []
    is_cancelled: bool = False
    # What goes on beside it, and ends with it.
    helpers: list[asyncio.Task[Any]] = []


class Runs:
    def __init__(self, live: Live) -> None:
        self.live = live
        self.editor, self.display, self.runner = live.editor, live.display, live.runner
        self.options = Options(store=True)
        self._runs: dict[int, _Run] = {}

    @property
    def running(self) -> dict[Hashable, int]:
        return {key: run.number for run in self._runs.values() for key in run.order.keys}

    async def run(self, given: Argument) -> Summary:
        """Raises UsageError."""
        self.live.look_at_files()
        await self.editor.parser.settled()
        order = order_for(given, self.editor.workspace, self.editor.board)
        if given.tests is None and order.keys <= self.running.keys():
            raise UsageError("That is already running.")
        number = self.runner.next_number()
        versions = {part.link.owner: self.live.follow(part.link).version for part in order.parts}
        progress = Progress(self.display, number, order.title, given.ticket)
        run = self._runs[number] = _Run(number, given, order, progress, time.time(), versions)
        self.editor.refresh_lenses()
        summary = Summary()
        try:
            summary = await self._carry_out(run)
        finally:
            del self._runs[number]
            for task in run.helpers:
                task.cancel()
            self.display.now()
            await progress.end(summary.stopped)
        return summary

    async def _carry_out(self, run: _Run) -> Summary:
        given = run.given
        run.suites = [await part.lower() for part in run.order.parts]
        options = replace(self.options, mode="regrade" if given.regrade else "run")
        start = wire.Start(run.suites, Selection(sample=given.sample), options, is_audit=given.audit)
        if given.audit or _is_large(run):
            await self._ask(run, start)
        if run.is_cancelled:
            return Summary(stopped=CANCELLED)
        for suite in run.suites:
            self.editor.board.expect(suite)
        async for message in self.runner.run(run.number, start):
            if isinstance(message, wire.Started):
                self._begin(run, message)
            elif isinstance(message, Result):
                self._post(run, message)
            elif isinstance(message, AuditReport):
                self._show_audit(run, message)
        if isinstance(message, wire.Rejected):
            self._recover(run)
            return Summary(stopped=message.message)
        assert isinstance(message, Summary)
        if not given.audit:
            self._conclude(run, message)
        return message

    async def _ask(self, run: _Run, start: wire.Start) -> None:
        if start.is_audit:
            # Only controls can cost anything there.
            controlled = [suite for suite in run.suites if suite.controls]
            suites = [replace(suite, targets=tuple(one.target for one in suite.controls)) for suite in controlled]
            start = replace(start, suites=suites)
        asking = asyncio.create_task(has_consent(self.editor, self.runner, run.order.title, start))
        run.helpers.append(asking)
        await asyncio.wait([asking])
        run.is_cancelled |= asking.cancelled() or not asking.result()

    def _begin(self, run: _Run, started: wire.Started) -> None:
        self.live.stores.own_runs.add(started.id)
        run.progress.begin(started.total, _asked_for(run))
        # A cancel that came before this found nothing to cancel.
        if run.is_cancelled:
            self.runner.cancel(run.number)

    def _post(self, run: _Run, result: Result) -> None:
        run.progress.so_far.count(result)
        if followed := self.live.followed.get(result.suite):
            followed.post(result, run.number, run.versions[result.suite], run.started)

    def _show_audit(self, run: _Run, report: AuditReport) -> None:
        """What it found stays on its lines until they are edited, or until the next audit."""
        from evalens.reports.audit import conclusion

        for suite in run.suites:
            self.editor.board.pins.pin((suite.file, "audit"), audit_notes(report, suite.file))
        self.display.tell(conclusion(report))

    def _recover(self, run: _Run) -> None:
        """A runner that has died may have stored results that it never sent."""
        for path in run.versions:
            if run.progress.total and (followed := self.live.followed.get(path)):
                in_background(self.live.restore(followed))

    def _conclude(self, run: _Run, summary: Summary) -> None:
        board = self.editor.board
        for suite in run.suites:
            if (followed := self.live.followed.get(suite.file)) is None:
                continue
            faults = [one for one in summary.faults if _home_of(one, run) == suite.file]
            # A re-grade runs no hooks, so it cannot say that a failed one now works.
            if faults or not run.given.regrade:
                board.post_faults(suite.file, faults)
            if run.versions[suite.file] is followed.version:
                # No re-grade will come to replace the outdated results of text that is broken.
                board.sweep(suite.file, {case.id for case in suite.cases if case.errors or suite.errors})
            if run.order.is_whole_file:
                self.display.measure(suite.file, only_gated=True)
            followed.restore_unrun()
        for standing in filter(None, map(board.standings.get, run.order.keys)):
            if len(standing.members) == summary.total > 1:
                standing.elapsed = summary.seconds
        if summary.store_problem:
            self.display.complain(summary.store_problem)

    def cancel(self, number: int | None) -> None:
        """None is for every run."""
        for run in self._runs.values():
            if number in (None, run.number) and not run.is_cancelled:
                run.is_cancelled = True
                # So far, the only helper can be its question to the user.
                for question in run.helpers:
                    question.cancel()
                self.runner.cancel(run.number)
                run.helpers.append(asyncio.create_task(self._kill_if_hung(run)))

    async def _kill_if_hung(self, run: _Run) -> None:
        clean_ups = (suite.hooks.get(name, ()) for suite in run.suites for name in ("after_each", "after_all"))
        await asyncio.sleep(sum(hook.timeout for hooks in clean_ups for hook in hooks))
        heard = None
        while heard != run.progress.so_far.total:
            heard = run.progress.so_far.total
            await asyncio.sleep(_CANCEL_GRACE)
        await asyncio.shield(self.runner.kill())

    async def close(self) -> None:
        await self.runner.close(is_cleaning_up=any(suite.hooks for run in self._runs.values() for suite in run.suites))


def _home_of(fault: Fault, run: _Run) -> Path:
    """The suite whose next run takes it down."""
    return fault.place.file if fault.place.file in run.versions else run.suites[0].file


def _is_large(run: _Run) -> bool:
    """Large enough to ask first, if it costs money."""
    sample = run.given.sample
    is_uncounted = any(case.generator for suite in run.suites for case in suite.cases)
    if not sample and (run.order.is_whole_file or is_uncounted):
        return True
    return sum(result_count(suite, sample) for suite in run.suites) > SAMPLE


def _asked_for(run: _Run) -> dict[str, Any]:
    """As a client's tree of tests knows it."""
    if run.given.tests is not None:
        return {"tests": to_builtins(run.given.tests), "exclude": to_builtins(run.given.exclude)}
    tests = []
    for suite in run.suites:
        uri = uri_of(suite.file)
        tests += [{"suite": uri}] if suite.is_whole else [{"suite": uri, "case": _name(case)} for case in suite.cases]
    return {"tests": tests}


def _name(case: Case) -> str:
    return f"{case.id}[{case.rows[0].id}]" if case.rows and len(case.rows) == 1 else case.id
