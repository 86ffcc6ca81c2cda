"""A run's use of one project's store. Trouble with the store never stops a run."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from pathlib import Path

from evalens.model.finished import RunInfo
from evalens.model.results import Result, Summary
from evalens.runner.options import Options
from evalens.store.database import StoreError, database_path
from evalens.store.store import Store


class Records:
    def __init__(self, root: Path, run: RunInfo, options: Options, stand_ins: dict[Path, Store]) -> None:
        """`stand_ins` outlive the run, and hold in memory what a project's own store could not take."""
        self.run = run
        self.store: Store | None = None
        self.key = os.urandom(32)
        self.problem: str | None = None
        self._writes = options.store and options.mode != "live"
        self._is_resumed = options.resumes is not None
        self._own: Store | None = None
        if not options.store and options.mode == "run":
            return
        try:
            if self._writes or os.path.lexists(database_path(root)):
                self.store = self._own = Store(root)
                self.key = self.store.key
                return
        except StoreError as error:
            self.problem = str(error)
        self.store = stand_ins[root] = stand_ins.get(root) or Store(root, in_memory=True)
        self.key = self.store.key

    @property
    def is_lasting(self) -> bool:
        """Whether the results go to the project's own store."""
        return self._writes and self._own is not None and self.store is self._own

    def begin(self) -> None:
        self._write(lambda store: store.begin(self.run))

    def add_result(self, result: Result) -> None:
        self._write(lambda store: store.add_result(self.run, result, self._is_resumed))

    def reopen(self, suite: Path, due: Collection[tuple[str, str]]) -> None:
        self._write(lambda store: store.reopen(self.run, suite, due))

    def add_summary(self, suite: Path, summary: Summary) -> None:
        self._write(lambda store: store.add_summary(self.run, suite, summary))

    def _write(self, write: Callable[[Store], None]) -> None:
        if self._writes and self.store:
            try:
                write(self.store)
            except StoreError as error:
                self.give_up(error)

    def give_up(self, error: StoreError) -> None:
        self.problem, self._writes = str(error), False

    def close(self) -> None:
        if self._own:
            self._own.close()
