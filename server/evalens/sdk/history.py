"""Stored runs and baselines, from code."""

from __future__ import annotations

from pathlib import Path
from typing import Unpack, cast

from evalens.history import history
from evalens.project.disk import absolute
from evalens.project.loading import UsageError
from evalens.reports.files import write_whole
from evalens.sdk.collector import collector_paused
from evalens.sdk.comparing import Gate, RunLike, resolve
from evalens.sdk.job import Job, Unfinished
from evalens.sdk.options import CaseOptions, require_known
from evalens.sdk.parts import StrPath
from evalens.sdk.results import Report
from evalens.sdk.running import finish
from evalens.sdk.verdicts import Listed, Result, public
from evalens.store.archive import BaselineInfo

_NOT_FOR_RESUME = ("target", "use_judge", "store", "regrade")


class History:
    """The runs and baselines of the projects in a folder, as `evalens runs` and `evalens baseline` see them there.

    Its methods raise UsageError, and StoreError if a store cannot be used. It holds nothing open between calls.
    """

    def __init__(self, folder: StrPath = ".") -> None:
        self.folder = absolute(folder)

    def _open(self) -> history.History:
        return history.History(self.folder)

    def runs(self, *, limit: int = 20, page: int = 1, with_editor: bool = False) -> list[Listed]:
        """The newest first, each with its `info` and its `summary`."""
        if limit < 1 or page < 1:
            raise UsageError("`limit` and `page` are 1 or more.")
        with self._open() as stored:
            found = [stored.listed(one.id) for one in stored.entries(with_editor)[(page - 1) * limit : page * limit]]
        return [Listed(info, public(summary)) for info, summary in found]

    def report(self, *runs: RunLike, baseline: RunLike | None = None, strict: bool = False) -> Report:
        """One run, by default the latest, or a run's shards, merged and with their gates judged."""
        run = resolve(runs or ["latest"], self.folder)
        with collector_paused():
            results = public(list(run.results))
        return Report.of(run, cast(list[Result], results), Gate.of(baseline, strict, self.folder))

    def resume(self, run: str = "latest", **options: Unpack[CaseOptions]) -> Report:
        """Finish an interrupted run, paying only for what it lacks."""
        if given := [name for name in _NOT_FOR_RESUME if name in options]:
            raise UsageError(f"`resume` takes its selection and mode from its run, so it does not take `{given[0]}`.")
        require_known(options, CaseOptions.__annotations__)
        return finish(Job(Unfinished(self.folder, run), options))

    def delete(self, *runs: str) -> list[str]:
        """Delete all of these runs or none, and return their ids."""
        with self._open() as stored:
            return stored.delete(runs)

    def prune(self, *, keep: int | None = None, older_than: float | None = None, dry_run: bool = False) -> list[str]:
        """As `evalens runs prune`, with `older_than` in days. It returns the ids of the runs that go."""
        with self._open() as stored:
            return stored.prune(keep, older_than, dry_run)

    def trust(self) -> Path | None:
        """As `evalens runs trust`: use this project's store, whoever made it. It returns its path, if there is one."""
        with self._open() as stored:
            return stored.trust()

    def baselines(self) -> list[BaselineInfo]:
        with self._open() as stored:
            return stored.baselines()

    def set_baseline(self, name: str, *runs: RunLike) -> BaselineInfo:
        """Make a run, by default the latest, the baseline of this name."""
        with self._open() as stored:
            return stored.set_baseline(name, resolve(runs or ["latest"], self.folder))

    def clear_baseline(self, name: str) -> None:
        with self._open() as stored:
            stored.clear_baseline(name)

    def export_baseline(self, name: str, file: StrPath | None = None) -> str:
        """Return the text of the file to commit, and write it if `file` is given."""
        with self._open() as stored:
            text = stored.export(name)
        if file is not None:
            write_whole(Path(file), text)
        return text

    def __repr__(self) -> str:
        return f"History({str(self.folder)!r})"
