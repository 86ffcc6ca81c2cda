"""Grades one suite's stored outputs again in the runner, what is on screen first."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from evalens.formats.interface import Pick
from evalens.ide.tree import picks_for
from evalens.lsp.display import Display
from evalens.lsp.pacing import Timer, in_background
from evalens.lsp.parts import Part
from evalens.lsp.runner_link import RunnerLink
from evalens.model.results import Result, Summary
from evalens.project.link import Link
from evalens.runner import wire
from evalens.runner.options import Options, Selection

# A break in the typing.
PAUSE = 0.3
# Cases go to the runner in batches, so that an edit wastes one at most. The first is small, to be back soon.
_FIRST_BATCH, _BATCH = 50, 250
# A batch that an edit has overtaken gets this long to end by itself, which spares its pattern worker.
_GRACE = 0.5
_OPTIONS = Options(concurrency=2, mode="live")


class _Job(Struct, eq=False):
    picks: list[Pick]
    # Ids of cases or of rows, which narrow the picks.
    only: set[str] | None = None
    # The number of the batch that the runner has.
    batch: int = 0


class Regrader:
    def __init__(self, link: Link, display: Display, runner: RunnerLink, post: Callable[[Result, float], None]) -> None:
        """`post` takes each result, with the time at which the work on it began."""
        # The suite as it now stands.
        self.link = link
        # The cases that have stored results.
        self.stored: set[str] = set()
        self._display, self._editor, self._runner, self._post = display, display.editor, runner, post
        self._timer = Timer(self._start)
        # What is waiting for the timer.
        self._wants_all = False
        self._edited: list[Pick] = []
        self._ids: set[str] = set()
        # Those under way whose results still count.
        self._jobs: set[_Job] = set()
        # A job since it was last idle could not grade all that it was given.
        self._has_gaps = False
        self.is_closed = False

    def grade_all(self, delay: float) -> None:
        self._wants_all = True
        self._timer.restart(delay)

    def grade_ids(self, ids: Iterable[str], delay: float) -> None:
        self._ids.update(ids)
        self._timer.restart(delay)

    def grade_edited(self, picks: list[Pick], delay: float) -> None:
        """With no picks, as after a deletion, it only takes down what is outdated."""
        for job in [job for job in self._jobs if all(map(_is_replaced, job.picks))]:
            self._drop(job)
        self._edited += picks
        self._timer.restart(delay)

    def stop(self) -> None:
        self._timer.cancel()
        for job in list(self._jobs):
            self._drop(job)

    def _drop(self, job: _Job) -> None:
        self._jobs.remove(job)
        asyncio.get_running_loop().call_later(_GRACE, self._runner.cancel, job.batch)

    def _start(self) -> None:
        if self.is_closed:
            return
        if self._editor.parser.is_busy:
            self._timer.start(PAUSE)
            return
        linked = self.link.linked
        if self._wants_all:
            jobs = [_Job(sorted(picks_for(linked, self.stored), key=self._distance))]
        elif self._ids:
            jobs = [_Job(self._edited), _Job(picks_for(linked, self._ids), self._ids)]
        else:
            jobs = [_Job(self._edited)]
        self._wants_all, self._edited, self._ids = False, [], set()
        self._jobs.update(jobs)
        for job in jobs:
            in_background(self._do(job))

    def _distance(self, pick: Pick) -> float:
        """From what is on screen."""
        if pick.entry is None or pick.source.path not in self._editor.uris:
            return math.inf
        return abs(pick.entry.block.line - sum(self._editor.viewport(pick.source.path)) / 2)

    async def _do(self, job: _Job) -> None:
        is_complete, done = True, 0
        while job in self._jobs and done < len(job.picks):
            batch = job.picks[done : done + (_BATCH if done else _FIRST_BATCH)]
            done += len(batch)
            is_complete &= await self._grade(job, [pick for pick in batch if not _is_replaced(pick)])
        if job not in self._jobs:
            return
        self._jobs.remove(job)
        self._has_gaps |= not is_complete
        if not self._jobs and not self._timer.is_set:
            # While text is half typed, what it last gave stays in sight, marked as changed.
            if not self._has_gaps:
                self._editor.board.sweep(self.link.owner)
            self._has_gaps = False
        self._display.now()

    async def _grade(self, job: _Job, picks: list[Pick]) -> bool:
        """Returns whether all of them could be graded."""
        started = time.time()
        suite = await Part(self.link, picks, job.only).lower()
        cases = list(suite.cases)
        sound = [case for case in cases if not case.errors]
        if suite.errors or not sound or job not in self._jobs:
            return not suite.errors and not cases
        self._editor.board.expect(suite)
        job.batch = self._runner.next_number()
        start = wire.Start([replace(suite, cases=sound)], Selection(), _OPTIONS)
        async for message in self._runner.run(job.batch, start):
            if isinstance(message, Result) and job in self._jobs:
                self._post(message, started)
        return isinstance(message, Summary) and len(sound) == len(cases)


def _is_replaced(pick: Pick) -> bool:
    """By an edit, which has asked for a grade of its own."""
    return pick.entry is not None and pick.entry.block.is_retired
