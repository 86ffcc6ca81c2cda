"""Keeps results in step with the text, the code and the store, by grading stored outputs again as those change."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from operator import is_not
from pathlib import Path

from msgspec.structs import replace

from evalens.formats.interface import Entry, Pick, Unreadable
from evalens.ide.tree import picks_for
from evalens.lsp.display import Display
from evalens.lsp.editor import Editor
from evalens.lsp.parts import Part
from evalens.lsp.runner_link import RunnerLink
from evalens.lsp.stores import Stores
from evalens.model.observation import FILE, Sources
from evalens.model.results import Result, Summary
from evalens.project import disk
from evalens.project.source import FileSource
from evalens.project.workspace import Link
from evalens.runner import wire
from evalens.runner.options import Options, Selection
from evalens.syntax.block import Block

# Re-grading more results than this waits for a pause in the typing.
_QUICK_RESULTS = 100
_PAUSE = 0.3
_ON_SCREEN = 50
# A re-grade that an edit has overtaken gets this long to end by itself, which spares its pattern worker.
_GRACE = 0.5
_OPTIONS = Options(concurrency=2, mode="live")


@dataclass(eq=False)
class _Job:
    number: int
    version: Hashable
    # The entries that it is for, if edits of those started it.
    entries: list[Entry]
    task: asyncio.Task[None] = field(init=False)
    is_overtaken: bool = False


@dataclass(eq=False)
class Followed:
    """A suite whose results are shown."""

    path: Path
    root: Path
    # Changes with all that its results depend on, apart from each case's and row's own text.
    version: Hashable = None
    epoch: int = 0
    # That of the store which its baseline was read from.
    store_identity: Hashable = None
    # The cases that have stored results.
    stored: set[str] = field(default_factory=set)
    # The files of code that its results depend on.
    files: dict[Path, disk.Stamp] = field(default_factory=dict)
    seen: set[Sources] = field(default_factory=set)
    # The rows of each data file, as of its last edit.
    rows: dict[Path, list[Block]] = field(default_factory=dict)
    # What is to be graded again.
    everything: bool = False
    picks: list[Pick] = field(default_factory=list)
    ids: set[str] = field(default_factory=set)
    unrun: set[str] = field(default_factory=set)
    timer: asyncio.TimerHandle | None = None
    jobs: list[_Job] = field(default_factory=list)
    # One of the jobs since it was last idle could not grade all that it was given.
    has_gaps: bool = False


class Live:
    def __init__(self, editor: Editor, display: Display, runner: RunnerLink) -> None:
        self.editor = editor
        self.board = editor.board
        self.display = display
        self.runner = runner
        self.stores = Stores(display.complain)
        self.is_trusted = True
        self._followed: dict[Path, Followed] = {}
        self._edits: list[tuple[FileSource, list[Entry], list[Entry]]] = []
        self._tasks: set[asyncio.Task[None]] = set()
        editor.workspace.on_change = lambda *edit: self._edits.append(edit)
        editor.on_update = self.notice

    def follow(self, link: Link) -> Followed:
        if (suite := self._followed.get(link.owner)) is None:
            suite = self._followed[link.owner] = Followed(link.owner, link.root)
            suite.version = _version(suite, link)
            suite.files = {path: disk.stamp(path) for path in (link.root / ".env", link.owner.with_name(".env"))}
            if self.is_trusted:
                self._tasks.add(task := asyncio.create_task(self._restore(suite)))
                task.add_done_callback(self._tasks.discard)
        return suite

    async def _restore(self, suite: Followed) -> None:
        stored = await self.stores.cases(suite.root, suite.path)
        await self._load_baseline(suite)
        if stored:
            suite.stored |= stored
            suite.everything = True
            self._schedule(suite, 0)

    async def _load_baseline(self, suite: Followed) -> None:
        if suite.store_identity != (identity := self.stores.identity(suite.root)):
            suite.store_identity = identity
            baseline = await self.stores.baseline(suite.root, suite.path)
            if baseline is not self.board.baselines.get(suite.path):
                self.board.baselines[suite.path] = baseline
                suite.epoch += 1
                self.notice()

    def notice(self) -> None:
        """Call it after any change. What may no longer hold is marked at once, and graded again soon after."""
        edits, self._edits = self._edits, []
        self.board.outdate_blocks(entry.block for _, removed, _ in edits for entry in removed)
        for suite in list(self._followed.values()):
            link = self._link(suite)
            if link is None or link.root != suite.root:
                del self._followed[suite.path]
                self.board.outdate_suite(suite.path)
                self.board.sweep(suite.path)
                self.display.soon()
            else:
                self._notice_in(suite, link, edits)
        for link in self.editor.open_links():
            if link.linked.source.kind.has_cases:
                self.follow(link)

    def _notice_in(self, suite: Followed, link: Link, edits: list[tuple[FileSource, list[Entry], list[Entry]]]) -> None:
        size, is_edited = 0, False
        for source, removed, added in edits:
            if source in link.linked.data_sources and suite.stored and _renumbers(suite, source, added):
                suite.epoch += 1
            if source in link.linked.case_sources or source in link.linked.data_sources:
                self.display.cases_edited(suite.path, removed, added)
                self.board.metrics.pop(suite.path, None)
                is_edited = True
                picks = [Pick(source, entry) for entry in added if entry.block.is_item and suite.stored]
                suite.picks += picks
                size += sum(link.linked.count(source, pick.entry) or 1 for pick in picks)
        if (version := _version(suite, link)) != suite.version:
            suite.version, suite.everything, size = version, True, self.board.count(suite.path)
            self.board.outdate_suite(suite.path)
            self.display.cases_edited(suite.path, None, None)
        elif not is_edited:
            return
        for job in suite.jobs:
            is_replaced = job.entries and all(entry.block.is_retired for entry in job.entries)
            if not job.is_overtaken and (job.version != version or is_replaced):
                job.is_overtaken = True
                asyncio.get_running_loop().call_later(_GRACE, self.runner.cancel, job.number)
        if suite.stored:
            self.display.soon()
            self._schedule(suite, _PAUSE if min(size, self.board.count(suite.path)) > _QUICK_RESULTS else 0)

    def version(self, path: Path) -> Hashable:
        return self._followed[path].version if path in self._followed else None

    def look_at_code(self) -> None:
        for suite in self._followed.values():
            if any(disk.stamp(path) != stamp for path, stamp in suite.files.items()):
                suite.files = {path: disk.stamp(path) for path in suite.files}
                suite.epoch += 1
        self.notice()

    async def poll(self) -> None:
        """Look for edits of code, and for results from other processes."""
        self.look_at_code()
        for root in {suite.root for suite in self._followed.values()} if self.is_trusted else ():
            written = await self.stores.news(root)
            for suite in [one for one in self._followed.values() if one.root == root]:
                if written is None:
                    suite.epoch += 1
                    self.notice()
                    await self._restore(suite)
                    continue
                await self._load_baseline(suite)
                if news := [one for one in written if one.suite == suite.path]:
                    suite.stored.update(one.parent for one in news)
                    suite.ids.update(one.case for one in news)
                    self._schedule(suite, 0)

    def post(self, result: Result, version: Hashable, started: float, run: int | None) -> None:
        """`version` is the suite's as of `started`, when the work on this result began."""
        if (suite := self._followed.get(result.suite)) is None:
            return
        self._watch(suite, result, started)
        is_edited = any(place.block.is_retired for place in (result.place, result.row) if place)
        is_current = version == suite.version and not is_edited
        if run is not None:
            if result.status == "skipped" and not result.fingerprint and not result.waits:
                suite.unrun.add(result.case)
            suite.stored.add(result.parent or result.case)
            self.board.post(result, run, is_current)
            if not is_current:
                suite.ids.add(result.case)
                self._schedule(suite, _PAUSE)
        elif is_current and not self._has_newer(result, started):
            self.board.post(result, None)
        self.display.soon()

    def restore_unrun(self) -> None:
        """Call it when a run ends. The cases that it never reached get their stored results back."""
        for suite in self._followed.values():
            if suite.unrun:
                suite.ids |= suite.unrun
                suite.unrun = set()
                self._schedule(suite, 0)

    def _has_newer(self, result: Result, started: float) -> bool:
        """A click may have had its result while this was being graded."""
        posted = self.board.get((result.suite, result.case, result.target))
        if posted is None or posted.state == "changed":
            return False
        if (theirs := posted.result.fingerprint) and (ours := result.fingerprint) and theirs.time != ours.time:
            return theirs.time > ours.time
        return posted.run is not None and posted.time > started

    def _watch(self, suite: Followed, result: Result, started: float) -> None:
        lists = [attempt.fingerprint.sources for attempt in result.attempts if attempt.fingerprint]
        lists += [grade.code for attempt in result.attempts for grade in attempt.assertions if grade.code]
        for sources in set(lists) - suite.seen:
            suite.seen.add(sources)
            for path in (suite.root / name.removeprefix(FILE) for name, _ in sources if name.startswith(FILE)):
                if path not in suite.files:
                    stamp = suite.files[path] = disk.stamp(path)
                    # It was edited before anyone was watching.
                    if stamp is not None and stamp[0] / 1e9 > started:
                        suite.epoch += 1
                        self.notice()

    def _link(self, suite: Followed) -> Link | None:
        try:
            return self.editor.workspace.link(suite.path)
        except Unreadable:
            return None

    def _schedule(self, suite: Followed, delay: float) -> None:
        if suite.timer:
            suite.timer.cancel()
        suite.timer = asyncio.get_running_loop().call_later(delay, self._start, suite)

    def _start(self, suite: Followed) -> None:
        suite.timer = None
        if self._followed.get(suite.path) is not suite or (link := self._link(suite)) is None:
            return
        if self.editor.is_parsing:
            self._schedule(suite, _PAUSE)
            return
        edited = [pick for pick in suite.picks if pick.entry and not pick.entry.block.is_retired]
        if suite.everything:
            picks = sorted(picks_for(link.linked, suite.stored), key=self._distance)
            parts = [Part(link, some) for some in (picks[:_ON_SCREEN], picks[_ON_SCREEN:])]
        else:
            parts = [Part(link, edited), *[Part(link, picks_for(link.linked, suite.ids), suite.ids)] * bool(suite.ids)]
        for part in parts:
            entries = [pick.entry for pick in edited if pick.entry] if part.picks is edited else []
            suite.jobs.append(job := _Job(self.runner.next_number(), suite.version, entries))
            job.task = asyncio.create_task(self._regrade(suite, job, part))
        suite.everything, suite.picks, suite.ids = False, [], set()

    def _distance(self, pick: Pick) -> float:
        """From what is on screen, which is graded first."""
        if pick.entry is None or pick.source.path not in self.editor.uris:
            return math.inf
        return abs(pick.entry.block.line - sum(self.editor.viewport(pick.source.path)) / 2)

    async def _regrade(self, suite: Followed, job: _Job, part: Part) -> None:
        started, is_complete = time.time(), False
        try:
            lowered = await part.lower()
            # While text is half typed, what it last gave stays in sight.
            sound = [case for case in lowered.cases if not case.errors and not lowered.errors]
            is_complete = not lowered.errors and len(sound) == len(list(lowered.cases))
            if sound and not job.is_overtaken:
                self.board.expect(lowered)
                start = wire.Start([replace(lowered, cases=sound)], Selection(), _OPTIONS)
                async for message in self.runner.run(job.number, start):
                    if isinstance(message, Result) and not job.is_overtaken:
                        self.post(message, job.version, started, None)
                is_complete &= isinstance(message, Summary)
        finally:
            suite.jobs.remove(job)
        if not job.is_overtaken:
            suite.has_gaps |= not is_complete
            if not suite.timer and all(other.is_overtaken for other in suite.jobs):
                if not suite.has_gaps:
                    self.board.sweep(suite.path)
                suite.has_gaps = False
            self.display.now()


def _renumbers(suite: Followed, source: FileSource, added: list[Entry]) -> bool:
    """Whether an edit has moved rows that it did not change. A row's id is its number."""
    before, now = suite.rows.get(source.path, []), list(source.document.items)
    suite.rows[source.path] = now
    return len(before) != len(now) or sum(map(is_not, before, now)) > sum(entry.block.is_item for entry in added)


def _version(suite: Followed, link: Link) -> Hashable:
    return link.basis, frozenset(link.sources), suite.epoch
