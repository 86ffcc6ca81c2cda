"""A run's use of one project's store. Trouble with the store never stops a run."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Collection
from pathlib import Path

from evalens.model.finished import RunInfo
from evalens.model.results import Result, Summary
from evalens.runner.options import Options
from evalens.store.database import StoreError, database_path
from evalens.store.store import Store

_SHARED_COMMIT_SECONDS = 0.02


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
        self._waiting: list[Result] = []
        self._timer: asyncio.TimerHandle | None = None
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
        """One that took a call is committed at once, so a killed run loses nothing that was paid or waited for.

        Any other waits a moment to share a commit, which would otherwise take longer than its case did.
        """
        if not self._writes:
            return
        self._waiting.append(result)
        if _took_a_call(result):
            self._flush()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_SHARED_COMMIT_SECONDS, self._flush)

    def _flush(self) -> None:
        results, self._waiting = self._waiting, []
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if results:
            self._write(lambda store: store.add_results(self.run, results, self._is_resumed))

    def reopen(self, suite: Path, due: Collection[tuple[str, str]]) -> None:
        self._write(lambda store: store.reopen(self.run, suite, due))

    def add_summary(self, suite: Path, summary: Summary) -> None:
        self._flush()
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
        self._flush()
        if self._own:
            self._own.close()


def _took_a_call(result: Result) -> bool:
    """`echo` answers in no time, and a re-grade asks no target."""
    for attempt in result.attempts:
        # A provider may report no time of a call that took some, and a judge or a check may be slow.
        is_echo = attempt.observation and attempt.observation.seconds == 0 and attempt.seconds < _SHARED_COMMIT_SECONDS
        if attempt.cost_usd or not (result.is_regraded or is_echo):
            return True
    return False
