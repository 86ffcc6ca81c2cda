"""Turns a click into a run, and the run's results into marks and verdicts."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from evalens.formats.interface import Pick, Unreadable
from evalens.ide.board import shown_status
from evalens.ide.lenses import FileRun, Wish, entry_key, find_entry
from evalens.lsp.editor import Editor
from evalens.lsp.progress import show_progress
from evalens.lsp.runner_link import CANCEL_GRACE, RunnerLink
from evalens.model.results import Result, Summary
from evalens.model.suite import Suite
from evalens.project.loading import UsageError
from evalens.project.workspace import Link
from evalens.runner import wire
from evalens.runner.options import Options, Selection

_CASES_AT_ONCE = 100
_PUBLISH_DELAY = 0.1
TOKEN_PREFIX = "evalens-run-"


@dataclass(slots=True, eq=False)
class _Run:
    number: int
    # What its lenses are known by, for as long as they show it as running.
    keys: set[Hashable]
    suites: list[Suite] = field(default_factory=list)
    bases: dict[Path, Hashable] = field(default_factory=dict)
    total: int = 0
    so_far: Summary = field(default_factory=Summary)
    counts: Counter[str] = field(default_factory=Counter)
    is_cancelled: bool = False
    watchdog: asyncio.Task[None] | None = None


class Runs:
    def __init__(self, editor: Editor) -> None:
        self.editor = editor
        self.options = Options()
        self.link = RunnerLink()
        self.file_runs: dict[Path, FileRun] = {}
        self._runs: dict[int, _Run] = {}
        self._numbers = count(1)
        self._unpublished: set[Path] = set()
        self._timer: asyncio.TimerHandle | None = None

    @property
    def running(self) -> dict[Hashable, int]:
        return {key: run.number for run in self._runs.values() for key in run.keys}

    def version(self, links: list[Link]) -> Hashable:
        """Changes with any edit of any file of these suites."""
        return frozenset((link.basis, source.document.buffer.last_edit) for link in links for source in link.sources)

    async def run(self, wish: Wish) -> Summary:
        """Raises UsageError."""
        editor = self.editor
        editor.refresh()
        await editor.settled()
        links, picks, key = self._resolve(wish)
        if key in self.running:
            raise UsageError("That is already running.")
        run = _Run(next(self._numbers), {key})
        self._runs[run.number], version = run, self.version(links)
        editor.refresh_lenses()
        state = lambda: (run.so_far, run.total)  # noqa: E731
        progress = asyncio.create_task(
            show_progress(editor.server, f"{TOKEN_PREFIX}{run.number}", f"Running {wish.case or wish.file.name}", state)
        )
        try:
            for link, pick in zip(links, picks, strict=True):
                run.bases[link.owner] = link.basis
                run.suites.append(await _lower(link, pick))
                self._clear(link, pick)
            summary = await self._follow(run, Selection(sample=wish.sample))
        finally:
            del self._runs[run.number]
            for task in filter(None, (progress, run.watchdog)):
                task.cancel()
            self._publish()
        if key == wish.file:
            gates = {one.gate for one in summary.metrics} - {None, "not judged"}
            outcome = next((f" · gates {word}" for word in ("missed", "undecided", "held") if word in gates), "")
            self.file_runs[wish.file] = FileRun(run.counts, summary.seconds, version, outcome)
        else:
            self.file_runs.pop(wish.file, None)
        return summary

    def _resolve(self, wish: Wish) -> tuple[list[Link], list[Pick], Hashable]:
        workspace = self.editor.workspace
        try:
            links = workspace.links(wish.file) or [workspace.link(wish.file)]
        except Unreadable as error:
            raise UsageError(str(error)) from None
        links = [link for link in links if link.linked.source.kind.has_cases]
        source = next((source for link in links for source in link.sources if source.path == wish.file), None)
        if source is None:
            raise UsageError(f"`{wish.file.name}` has no cases, and no suite uses it.")
        if wish.case is None and wish.line is None:
            return links, [Pick(source)] * len(links), wish.file
        if (entry := find_entry(source, wish)) is None:
            raise UsageError("There is no case here." if wish.case is None else f"There is no case `{wish.case}`.")
        return links, [Pick(source, entry, wish.turn)] * len(links), entry_key(source, entry)

    def _clear(self, link: Link, pick: Pick) -> None:
        """Results for cases and rows that are gone would otherwise never be replaced."""
        if pick.source is link.linked.source and pick.entry is None:
            self._unpublished |= self.editor.board.clear(link.owner)
        elif pick.entry and pick.entry.id and link.linked.count(pick.source, pick.entry) is not None:
            self._unpublished |= self.editor.board.clear(link.owner, pick.source.unique_id(pick.entry))

    async def _follow(self, run: _Run, selection: Selection) -> Summary:
        board = self.editor.board
        is_large = sum(len(case.rows or "x") for suite in run.suites for case in suite.cases) > _CASES_AT_ONCE
        compares = {suite.file: len(suite.targets) > 1 for suite in run.suites}
        async for message in self.link.run(run.number, wire.Start(run.suites, selection, self.options), is_large):
            if isinstance(message, wire.Started):
                run.total = message.total
                if run.is_cancelled:
                    self.link.cancel(run.number)
            elif isinstance(message, Result):
                run.so_far.count(message)
                run.counts[shown_status(message)] += 1
                self._unpublished |= board.post(message, run.bases[message.suite], compares[message.suite])
                self._timer = self._timer or asyncio.get_running_loop().call_later(_PUBLISH_DELAY, self._publish)
            else:
                last = message
        if isinstance(last, wire.Rejected):
            raise UsageError(last.message)
        for suite in run.suites:
            self._unpublished |= board.post_summary(suite.file, last, is_first=suite is run.suites[0])
        assert isinstance(last, Summary)
        return last

    def _publish(self) -> None:
        if self._timer:
            self._timer.cancel()
        paths, self._unpublished, self._timer = self._unpublished, set(), None
        self.editor.publish(paths)
        self.editor.refresh_lenses(0)

    def cancel(self, number: int | None) -> None:
        for run in self._runs.values():
            if number in (None, run.number) and not run.is_cancelled:
                run.is_cancelled = True
                self.link.cancel(run.number)
                run.watchdog = asyncio.create_task(self._kill_if_hung(run))

    async def _kill_if_hung(self, run: _Run) -> None:
        hooks = (
            hook
            for suite in run.suites
            for name, hooks in suite.hooks.items()
            if name.startswith("after")
            for hook in hooks
        )
        await asyncio.sleep(sum(hook.timeout for hook in hooks))
        heard = None
        while heard != run.so_far.total:
            heard = run.so_far.total
            await asyncio.sleep(CANCEL_GRACE)
        await asyncio.shield(self.link.kill())

    async def close(self) -> None:
        await self.link.close(is_cleaning_up=any(suite.hooks for run in self._runs.values() for suite in run.suites))


async def _lower(link: Link, pick: Pick) -> Suite:
    suite, cases = link.linked.suite([pick]), []
    for case in suite.cases:
        cases.append(case)
        if len(cases) % _CASES_AT_ONCE == 0:
            await asyncio.sleep(0.001)
    return replace(suite, cases=cases)
