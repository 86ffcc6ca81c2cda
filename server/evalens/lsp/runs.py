"""Turns a click into a run, and follows it to its end."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from evalens.ide.lenses import SAMPLE
from evalens.ide.notes import Note
from evalens.lsp.consent import has_consent
from evalens.lsp.live import Live
from evalens.lsp.orders import Argument, Order, order_for
from evalens.lsp.parts import result_count
from evalens.lsp.progress import show_progress
from evalens.lsp.runner_link import CANCEL_GRACE
from evalens.model.audits import BAD, AuditReport
from evalens.model.results import CANCELLED, Result, Summary
from evalens.model.suite import Suite
from evalens.project.loading import UsageError
from evalens.reports.audit import conclusion
from evalens.runner import wire
from evalens.runner.options import Options, Selection

TOKEN_PREFIX = "evalens-run-"
_REPORT_INTERVAL = 0.2


@dataclass(slots=True, eq=False)
class _Run:
    number: int
    order: Order
    ticket: str | None
    started: float = field(default_factory=time.time)
    suites: list[Suite] = field(default_factory=list)
    versions: dict[Path, Hashable] = field(default_factory=dict)
    total: int = 0
    so_far: Summary = field(default_factory=Summary)
    is_cancelled: bool = False
    # What goes on beside it, and ends with it.
    helpers: list[asyncio.Task[Any]] = field(default_factory=list)


class Runs:
    def __init__(self, live: Live) -> None:
        self.live = live
        self.editor, self.display, self.link = live.editor, live.display, live.runner
        self.options = Options(store=True)
        self._runs: dict[int, _Run] = {}

    @property
    def running(self) -> dict[Hashable, int]:
        return {key: run.number for run in self._runs.values() for key in run.order.keys}

    async def run(self, given: Argument) -> Summary:
        """Raises UsageError."""
        editor = self.editor
        editor.refresh()
        await editor.settled()
        self.live.look_at_code()
        order = order_for(given, editor.workspace, editor.board)
        if given.tests is None and order.keys <= self.running.keys():
            raise UsageError("That is already running.")
        run = _Run(self.link.next_number(), order, given.ticket)
        run.versions = {part.link.owner: self.live.follow(part.link).version for part in order.parts}
        self._runs[run.number] = run
        editor.refresh_lenses()
        try:
            run.suites = [await part.lower() for part in order.parts]
            options = replace(self.options, mode="regrade" if given.regrade else "run")
            start = wire.Start(run.suites, Selection(sample=given.sample), options)
            if given.audit:
                return await self._audit(run, replace(start, is_audit=True))
            size = sum(result_count(suite, given.sample) for suite in run.suites)
            is_uncounted = any(case.generator for suite in run.suites for case in suite.cases)
            if ((order.is_whole_file or is_uncounted) and not given.sample) or size > SAMPLE:
                await self._ask(run, start)
            return Summary(stopped=CANCELLED) if run.is_cancelled else await self._follow(run, start, given)
        finally:
            self._end(run)

    async def _ask(self, run: _Run, start: wire.Start) -> None:
        run.helpers.append(asking := asyncio.create_task(has_consent(self.editor, self.link, run.order.title, start)))
        await asyncio.wait([asking])
        run.is_cancelled |= asking.cancelled() or not asking.result()

    async def _audit(self, run: _Run, start: wire.Start) -> Summary:
        """What it finds stays on its lines until they are edited, or until the next audit."""
        # Only controls can cost anything here.
        calling = [
            replace(one, targets=tuple(each.target for each in one.controls)) for one in run.suites if one.controls
        ]
        await self._ask(run, replace(start, suites=calling))
        if run.is_cancelled:
            return Summary(stopped=CANCELLED)
        async for message in self.link.run(run.number, start):
            if isinstance(message, wire.Started) and run.is_cancelled:
                self.link.cancel(run.number)
            elif isinstance(message, AuditReport):
                for suite in run.suites:
                    found = (
                        one for one in message.trials if one.suite == suite.file and one.outcome in (*BAD, "error")
                    )
                    notes = [(one.place, Note(f"Audit: {one.message}", "warning", one.name)) for one in found]
                    self.editor.board.pins.pin((suite.file, "audit"), ((at, "first line", note) for at, note in notes))
                self.display.tell(conclusion(message))
        if not isinstance(message, Summary):
            raise UsageError(message.message)
        return message

    def _end(self, run: _Run) -> None:
        if self._runs.pop(run.number, None):
            for task in run.helpers:
                task.cancel()
            self.display.now()

    async def _follow(self, run: _Run, start: wire.Start, given: Argument) -> Summary:
        for suite in run.suites:
            self.editor.board.expect(suite)
        last: Summary | wire.Rejected = Summary()
        try:
            async for message in self.link.run(run.number, start):
                if isinstance(message, wire.Started):
                    self._begin(run, message, given)
                elif isinstance(message, Result):
                    run.so_far.count(message)
                    self.live.post(message, run.versions[message.suite], run.started, run.number)
                else:
                    last = message
            if isinstance(last, wire.Rejected):
                raise UsageError(last.message)
            self._conclude(run, last)
            return last
        finally:
            self._end(run)
            if run.total:
                await self.display.sent()
                self._report(run, "ended", stopped=last.stopped if isinstance(last, Summary) else last.message)

    def _begin(self, run: _Run, started: wire.Started, given: Argument) -> None:
        run.total = started.total
        self.live.stores.own_runs.add(started.id)
        if run.is_cancelled:
            self.link.cancel(run.number)
        if run.total and self.display.is_wanted:
            self._report(run, "started", **self._tests(run, given))
            run.helpers.append(asyncio.create_task(self._keep_reporting(run)))
        else:
            token, title = f"{TOKEN_PREFIX}{run.number}", f"Running {run.order.title}"
            progress = show_progress(self.editor.server, token, title, run.so_far, run.total)
            run.helpers.append(asyncio.create_task(progress))

    def _conclude(self, run: _Run, summary: Summary) -> None:
        board = self.editor.board
        for suite in run.suites:
            board.post_faults(suite.file, summary if suite is run.suites[0] else Summary())
            if run.versions[suite.file] == self.live.version(suite.file):
                # Outdated results of these cases are for targets or rows that are gone, or for text that is broken.
                board.sweep(suite.file, {case.id for case in suite.cases if case.errors or suite.errors})
            if run.order.is_whole_file:
                self.display.measure(suite.file, only_gated=True)
        for standing in filter(None, map(board.standings.get, run.order.keys)):
            if len(standing.members) == summary.total > 1:
                standing.elapsed = summary.seconds
        if summary.store_problem:
            self.display.complain(summary.store_problem)
        self.live.restore_unrun()

    def _tests(self, run: _Run, given: Argument) -> dict[str, Any]:
        """What was asked for, as a client's tree knows it."""
        if given.tests is not None:
            return given.model_dump(include={"tests", "exclude"})
        tests: list[dict[str, Any]] = []
        for suite in run.suites:
            uri = self.display.cells.suite_uri(suite.file)
            names = [
                f"{case.id}[{case.rows[0].id}]" if case.rows and len(case.rows) == 1 else case.id
                for case in suite.cases
            ]
            tests += [{"suite": uri}] if suite.is_whole else [{"suite": uri, "case": name} for name in names]
        return {"tests": tests}

    async def _keep_reporting(self, run: _Run) -> None:
        done = 0
        while True:
            await asyncio.sleep(_REPORT_INTERVAL)
            if done != (done := run.so_far.total):
                self._report(run, "running")

    def _report(self, run: _Run, state: str, **more: Any) -> None:
        so_far = run.so_far
        counts = {"total": run.total, "done": so_far.total, "failed": so_far.failed - so_far.xfailed + so_far.error}
        named: dict[str, Any] = {
            "run": run.number,
            "ticket": run.ticket,
            "state": state,
            "title": run.order.title,
            "tests": [],
            "exclude": [],
        }
        self.display.notify("run", named | counts | {"costUsd": so_far.cost_usd, "stopped": None} | more)

    def cancel(self, number: int | None) -> None:
        for run in self._runs.values():
            if number in (None, run.number) and not run.is_cancelled:
                run.is_cancelled = True
                if not run.total:
                    for question in run.helpers:
                        question.cancel()
                self.link.cancel(run.number)
                run.helpers.append(asyncio.create_task(self._kill_if_hung(run)))

    async def _kill_if_hung(self, run: _Run) -> None:
        hooks = (
            hook for suite in run.suites for name in ("after_each", "after_all") for hook in suite.hooks.get(name, ())
        )
        await asyncio.sleep(sum(hook.timeout for hook in hooks))
        heard = None
        while heard != run.so_far.total:
            heard = run.so_far.total
            await asyncio.sleep(CANCEL_GRACE)
        await asyncio.shield(self.link.kill())

    async def close(self) -> None:
        await self.link.close(is_cleaning_up=any(suite.hooks for run in self._runs.values() for suite in run.suites))
