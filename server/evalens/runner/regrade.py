"""Goes through a suite as a run would, with the stored outputs in place of its targets."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from msgspec.structs import replace

from evalens.model.results import Attempt, Grade, Result
from evalens.model.suite import Case, Target
from evalens.runner.attempt import Conversation
from evalens.runner.budget import Tab
from evalens.runner.hooks import Hooks
from evalens.runner.replay import Replay
from evalens.runner.scorecard import Slot
from evalens.runner.script import Unrenderable, write_script
from evalens.runner.suite_run import Job, SuiteRun
from evalens.store.database import StoreError

_NOTHING_STORED = "It needs a run: no output of it is stored."


class Reuse(Replay):
    """Keeps every verdict that still holds, where `--regrade` would ask the judge again."""

    def _recall(self, slot: Slot) -> Grade | None:
        kept = self._kept(slot)
        return kept if kept and kept.status != "error" else None


class Regrade(SuiteRun):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.is_live = self.options.mode == "live"
        # Hooks prepare for the target.
        self.suite = replace(self.suite, hooks={})
        self._hooks = Hooks(self.suite, self.services, {})

    def _connect_targets(self) -> None:
        pass

    async def _get_ready(self) -> None:
        pass

    def _connect_graders(self) -> None:
        if not self.is_live:
            super()._connect_graders()

    def _plan(self, job: Job) -> Attempt | None:
        if unrun := super()._plan(job):
            return unrun
        try:
            job.stored = self._find(job)
        except StoreError as error:
            self.records.give_up(error)
        return None if job.stored else Attempt(1, "skipped", note=_NOTHING_STORED, waits="run")

    def _find(self, job: Job) -> Result | None:
        case, script, target, store = job.case, job.script, job.target, self.records.store
        assert script and target and store
        stored = store.latest(self.suite.file, case.id, case.parent, target.name)
        if not case.parent:
            return stored
        sent = self.stage.fingerprints.input(case, script, target, len(script.lines))
        newest = store.latest_row(self.suite.file, case.parent, target.name, sent)
        if newest and newest.case == case.id:
            return newest
        is_current = stored and stored.fingerprint and stored.fingerprint.input == sent
        return stored if newest is None or (is_current and not self._has_moved(newest, sent, target)) else newest

    def _has_moved(self, newest: Result, sent: str, target: Target) -> bool:
        """Whether an output under another row's number is this row's, and not that of a row with the same input."""
        if (other := self._cases.get(newest.case)) is None:
            # That row may only be out of sight. A failure is not hidden on a guess.
            return self.suite.is_whole or newest.status != "passed"
        try:
            script = write_script(other, target)
        except Unrenderable:
            return True
        return self.stage.fingerprints.input(other, script, target, len(script.lines)) != sent

    @cached_property
    def _cases(self) -> dict[str, Case]:
        return {case.id: case for case in self.suite.cases}

    async def _attempt(self, job: Job, number: int) -> Attempt:
        assert job.stored is not None
        if not any(one.number == number and one.fingerprint for one in job.stored.attempts):
            return Attempt(number, "skipped", note=f"It needs a run: attempt {number} was never made.", waits="run")
        return await super()._attempt(job, number)

    def _conversation(self, job: Job, number: int) -> Conversation:
        assert job.stored and job.script and job.target
        stored = job.stored.attempts[number - 1]
        assert stored.fingerprint is not None
        change = self.stage.fingerprints.change(stored.fingerprint, job.case, job.script, job.target)
        # A click on the lens is for what was edited. It must not pay for the rest again.
        kind = Reuse if self.options.origin == "editor" and not self.is_live else Replay
        return kind(job.case, job.script, self.stage, Tab(self.budget), stored, self.is_live, change)

    def _result(self, job: Job) -> Result:
        result = replace(super()._result(job), is_regraded=True)
        if self.is_live and result.status == "passed" and (outage := self._outage(job)):
            cause = outage.message.partition("\n")[0]
            note = f"It needs a run: its last run ended in an error. {cause}"
            attempts = tuple(
                replace(one, status="skipped", score=None, note=note, waits="run") for one in result.attempts
            )
            result = replace(result, attempts=attempts)
        # Enough attempts may have passed, but not all of them have been looked at.
        return replace(result, status="skipped") if result.status == "passed" and result.waits else result

    def _outage(self, job: Job) -> Result | None:
        assert self.records.store and job.target
        try:
            return self.records.store.outage(self.suite.file, job.case.id, job.case.parent, job.target.name)
        except StoreError as error:
            self.records.give_up(error)
            return None
