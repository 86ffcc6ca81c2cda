"""Named baselines, and finding a run by any of the names that commands take."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from evalens.history.files import read_file
from evalens.history.merging import merge
from evalens.history.runs import LATEST, Runs
from evalens.model.finished import MOST_SHARDS, FinishedRun
from evalens.project.loading import UsageError
from evalens.project.recognition import eval_files
from evalens.store.archive import Archive, BaselineInfo, Detail
from evalens.store.database import damaged

_NAME = re.compile(r"\w[\w./+@-]{0,99}")


class History(Runs):
    def baselines(self) -> list[BaselineInfo]:
        """By name. A baseline of several projects is in each one's store."""
        return sorted(baseline for baseline, _ in self._baselines().values())

    def _baselines(self) -> dict[str, tuple[BaselineInfo, Archive]]:
        found = [(one, archive) for archive in self.existing(self.roots) for one in archive.baselines()]
        return {one.name: (one, archive) for one, archive in sorted(found, key=lambda pair: pair[0].set_at)}

    def _baseline(self, name: str) -> tuple[BaselineInfo, Archive]:
        if name not in (known := self._baselines()):
            others = f"The baselines are {', '.join(sorted(known))}." if known else "`evalens baseline set` makes one."
            raise UsageError(f"There is no baseline `{name}`. {others}")
        return known[name]

    def set_baseline(self, name: str, run: FinishedRun) -> BaselineInfo:
        from evalens.store.snapshot import write_snapshot

        if not _NAME.fullmatch(name) or LATEST.fullmatch(name) or name.lower().endswith(".json"):
            rule = "Use letters, digits and `_ . / + @ -`, but not `latest` or the name of a JSON file."
            raise UsageError(f"`{name}` cannot name a baseline. {rule}")
        run = merge([run])
        if run.summary.stopped or not run.summary.passed + run.summary.failed:
            why = f"It did not finish: {run.summary.stopped}" if run.summary.stopped else "It has no verdict."
            raise UsageError(f"That run cannot be a baseline. {why}")
        is_stored = self.info(run.info.id) is not None
        # A file's roots are those of another machine, and no place to write to.
        roots = [suite.root for suite in run.info.suites if is_stored or suite.root in self.roots] or [self.root]
        if not run.info.id:
            # An exported baseline does not say which project it is of.
            roots += self.roots_of(eval_files(self.top))
        baseline, text = BaselineInfo(name, time.time(), run.info.id or None), write_snapshot(run)
        for root in dict.fromkeys(roots):
            self.archive(root).set_baseline(baseline, text)
        for archive in self.existing(set(self.roots) - set(roots)):
            archive.clear_baseline(name)
        return baseline

    def clear_baseline(self, name: str) -> None:
        run = self._baseline(name)[0].run
        for archive in self._holding([run] if run else []):
            archive.clear_baseline(name)

    def export(self, name: str) -> str:
        return self._baseline(name)[1].snapshot(name) or ""

    def baseline(self, name: str, detail: Detail = "all") -> FinishedRun:
        """Its run if that is stored here, and else its verdicts alone."""
        from evalens.store.snapshot import read_snapshot

        baseline, archive = self._baseline(name)
        if baseline.run and self.info(baseline.run):
            return self.load(baseline.run, detail)
        try:
            return read_snapshot(json.loads(self.export(name)), archive.root)
        except (ValueError, RecursionError):
            raise damaged(archive.path, f"the baseline `{name}` cannot be read") from None

    def parts(self, name: str, detail: Detail = "all") -> list[FinishedRun]:
        """By a JSON file, a baseline, `latest`, a folder of shards' files, or an id or a prefix, in that order."""
        path = self.folder / name
        if name.lower().endswith(".json") and not os.path.isdir(path):  # noqa: PTH112
            return [read_file(Path(name) if self.folder == Path.cwd() else path)]
        if name in self._baselines():
            return [self.baseline(name, detail)]
        # By chance, some run's id may start with a folder's name.
        if not name or LATEST.fullmatch(name) or not os.path.lexists(path):
            return [self.load(self.find(name), detail)]
        return list(map(read_file, _shard_files(path, name))) if path.is_dir() else [read_file(path)]

    def after(self, before: FinishedRun, detail: Detail = "all") -> FinishedRun:
        """The latest run, to hold against `before`. A run that was never stored must not pass for it."""
        if self.find("latest") == before.info.id:
            raise UsageError(f"The run {before.info.id} is the latest, so there is no later one to compare it with.")
        return self.resolve(["latest"], detail)

    def resolve(self, names: Sequence[str], detail: Detail = "all") -> FinishedRun:
        """One whole run. Several names are its shards. `detail` is as for `load`."""
        return merge([part for name in names for part in self.parts(name, detail)])


def _shard_files(folder: Path, name: str) -> list[Path]:
    """A CI system may name an artifact's folder as its file, and macOS puts a hidden `._` file beside each."""
    files = (one for one in folder.rglob("[!.]*.[jJ][sS][oO][nN]") if not one.is_dir())
    found = sorted(islice(files, MOST_SHARDS + 1))
    if not found:
        raise UsageError(f"There is no JSON file in `{name}`.")
    if len(found) > MOST_SHARDS:
        raise UsageError(f"`{name}` has more than {MOST_SHARDS:,} JSON files, so they are not one run's shards.")
    return found
