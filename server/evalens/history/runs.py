"""The stored runs of the projects in a folder. A run of several projects has a part in each one's store."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from evalens.model.finished import FinishedRun, RunInfo
from evalens.model.results import INTERRUPTED, Result, Summary
from evalens.project import disk
from evalens.project.loading import UsageError
from evalens.reports.contents import Listed
from evalens.runner.metrics import sum_up
from evalens.store.archive import Archive, Detail, Entry
from evalens.store.claims import is_going
from evalens.store.database import ForeignStore, StoreError, connect, database_path

KEPT_BY_DEFAULT = 20
LATEST = re.compile(r"latest(?:~(\d{1,9}))?")
# How many earlier runs a chart shows, and how far back it looks for them.
_MOST_CHARTED = 19
_MOST_SEARCHED = 200
_DAY = 86_400


class Runs:
    """Its methods raise UsageError and StoreError. Only `archive` makes a store where there is none."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.root = disk.find_root(folder / "_", [folder])
        # Its projects are those in and below this.
        self.top = disk.project_folder(folder) or folder
        self._open: dict[Path, Archive] = {}
        # Why a store below is not used, to say if no other has a run.
        self._passed_over: ForeignStore | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def archive(self, root: Path) -> Archive:
        if root not in self._open:
            self._open[root] = Archive(root)
        return self._open[root]

    def existing(self, roots: Collection[Path]) -> list[Archive]:
        return [self.archive(root) for root in dict.fromkeys(roots) if os.path.lexists(database_path(root))]

    def trust(self) -> Path | None:
        """Makes this project's store, if it has one, this user's own. One below it may have come with others' code."""
        if not os.path.lexists(path := database_path(self.root)):
            return None
        connect(path, trust=True).close()
        return path

    @cached_property
    def roots(self) -> list[Path]:
        """Those that `evalens run` could store in from here. To look for stores, no file need be read."""
        return self.roots_of(disk.walk(self.top))

    def roots_of(self, files: Iterable[Path]) -> list[Path]:
        one_per_folder = {file.parent: file for file in files}.values()
        roots = dict.fromkeys([self.root, *(disk.find_root(file, [self.folder]) for file in one_per_folder)])
        return [root for root in roots if root == self.root or not self._is_foreign(root)]

    def _is_foreign(self, root: Path) -> bool:
        try:
            self.existing([root])
        except ForeignStore as error:
            self._passed_over = error
            return True
        return False

    def entries(self, with_editor: bool = True) -> list[Entry]:
        """The newest first."""
        found = {entry for archive in self.existing(self.roots) for entry in archive.entries()}
        return sorted((one for one in found if with_editor or one.origin != "editor"), reverse=True)

    def find(self, name: str) -> str:
        """The id of the run with this id or prefix, or of `latest` or `latest~N`."""
        entries = self.entries()
        if not entries:
            raise self._passed_over or UsageError(f"There is no run `{name}`: no run is stored for `{self.folder}`.")
        if back := LATEST.fullmatch(name):
            # A click in the editor is a run too, but mostly of one case, and not the one that is meant.
            entries = [one for one in entries if one.origin != "editor"] or entries
            if (index := int(back[1] or 0)) >= len(entries):
                raise UsageError(f"There is no run `{name}`: the oldest is `latest~{len(entries) - 1}`.")
            return entries[index].id
        found = [one.id for one in entries if name and one.id.startswith(name.lower())]
        if len(found) > 1:
            raise UsageError(f"{len(found):,} runs start with `{name}`, such as {found[0]} and {found[1]}.")
        if not found:
            raise UsageError(f"There is no run or baseline `{name}`. `evalens runs` lists the runs.")
        return found[0]

    def info(self, run: str) -> RunInfo | None:
        return next(filter(None, (archive.info(run) for archive in self.existing(self.roots))), None)

    def _parts(self, run: str) -> tuple[RunInfo, list[Archive], dict[Path, Summary]]:
        if (info := self.info(run)) is None:
            raise UsageError(f"The run {run} has been deleted.")
        archives = self.existing([suite.root for suite in info.suites])
        return info, archives, {suite: one for archive in archives for suite, one in archive.summaries(run).items()}

    def listed(self, run: str) -> Listed:
        info, archives, parts = self._parts(run)
        summary = Summary()
        for archive in archives:
            for status, count in archive.counts(run).items():
                setattr(summary, status, getattr(summary, status) + count)
        for part in parts.values():
            summary.xfailed += part.xfailed
            summary.flaky += part.flaky
            summary.spend(part.cost_usd)
        if any(suite.file not in parts for suite in info.suites):
            for archive in archives:
                summary.spend(archive.unsummed_cost(run))
        unfinished = Summary(stopped=INTERRUPTED, exit_code=2)
        return Listed(info, _summed(info, summary, [parts.get(suite.file, unfinished) for suite in info.suites]))

    def load(self, run: str, detail: Detail = "all") -> FinishedRun:
        """It may have more than this `detail`. Its summary counts all its results."""
        info, archives, parts = self._parts(run)
        positions = {suite.file: index for index, suite in enumerate(info.suites)}

        def ordered(results: Iterable[Result]) -> list[Result]:
            known = (one for one in results if one.suite in positions)
            return sorted(known, key=lambda one: (positions[one.suite], one.order))

        # A shard, or a run that was interrupted, is yet to be summed up from all its results.
        is_summed = not info.shard and positions.keys() <= parts.keys()
        if detail == "no passes" and is_summed and not (summary := self.listed(run).summary).flaky:
            return FinishedRun(
                info, summary, ordered(one for archive in archives for one in archive.results(run, detail))
            )
        detail = "all" if detail == "no passes" else detail
        results = ordered(one for archive in archives for one in archive.results(run, detail))
        loaded = FinishedRun(info, Summary(), results)
        for result in results:
            loaded.summary.count(result)
        sums = [parts.get(one.file) or sum_up(one, loaded.by_suite[one.file], INTERRUPTED) for one in info.suites]
        _summed(info, loaded.summary, sums)
        return loaded

    def before(self, run: RunInfo) -> list[Listed]:
        """The last runs before this one that finished the whole of one of its suites, oldest first."""
        names = {suite.name for suite in run.suites}
        earlier = [one for one in self.entries(with_editor=False) if one.started < run.started and one.id != run.id]
        found: list[Listed] = []
        for entry in earlier[:_MOST_SEARCHED]:
            info = self.info(entry.id)
            is_alike = info and not info.shard and any(one.is_whole and one.name in names for one in info.suites)
            if is_alike and not (listed := self.listed(entry.id)).summary.stopped:
                found.insert(0, listed)
            if len(found) == _MOST_CHARTED:
                break
        return found

    def _baselines_by_run(self, archives: Sequence[Archive]) -> dict[str | None, str]:
        return {one.run: one.name for archive in archives for one in archive.baselines()}

    def _holding(self, runs: Collection[str]) -> list[Archive]:
        """These may be outside the folder."""
        infos = filter(None, map(self.info, runs))
        return self.existing([*self.roots, *(suite.root for info in infos for suite in info.suites)])

    def _is_going(self, run: str) -> bool:
        return (info := self.info(run)) is not None and is_going(info)

    def delete(self, names: Sequence[str]) -> list[str]:
        """Deletes all of them or none, and returns their ids."""
        runs = list(dict.fromkeys(map(self.find, names)))
        archives = self._holding(runs)
        baselines = self._baselines_by_run(archives)
        if used := next((run for run in runs if run in baselines), None):
            name = baselines[used]
            raise UsageError(f"The run {used} is the baseline `{name}`. First: evalens baseline clear {name}")
        if going := next(filter(self._is_going, runs), None):
            raise UsageError(f"The run {going} is still going.")
        for archive in archives:
            archive.delete(runs)
        return runs

    def prune(self, keep: int | None = None, days: float | None = None, dry_run: bool = False) -> list[str]:
        """Returns the ids of the runs that go. Clicks are counted apart, so that they push out no other run."""
        if not ((keep or 0) >= 0 and (days or 0) >= 0):
            raise UsageError("The number of runs to keep, and of days, must be 0 or more.")
        if keep is None:
            keep = KEPT_BY_DEFAULT if days is None else 0
        newest = float("inf") if days is None else time.time() - days * _DAY
        clicks, others = [one for one in self.entries() if one.origin == "editor"], self.entries(with_editor=False)
        old = [one.id for one in (*others[keep:], *clicks[keep:]) if one.started <= newest]
        archives = self._holding(old)
        baselines = self._baselines_by_run(archives)
        runs = [run for run in old if run not in baselines and not self._is_going(run)]
        if runs and not dry_run:
            for archive in archives:
                archive.prune(runs)
        return runs


def runs_before(run: RunInfo, folder: Path) -> list[Listed]:
    """For a chart, which can do without a store that cannot be read."""
    try:
        with Runs(folder) as stored:
            return stored.before(run)
    except (StoreError, UsageError):
        return []


def _summed(info: RunInfo, summary: Summary, parts: list[Summary]) -> Summary:
    for part in parts:
        summary.absorb(part)
        summary.seconds += part.seconds
    summary.require_a_verdict(info.is_one_of_several)
    return summary
