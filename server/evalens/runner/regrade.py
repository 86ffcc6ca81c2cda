"""Goes through a suite as a run would, with the stored outputs in place of its targets."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from evalens.model.results import Attempt, Result
from evalens.runner.attempt import Conversation
from evalens.runner.budget import Tab
from evalens.runner.replay import Replay
from evalens.runner.suite_run import Job, SuiteRun
from evalens.store.database import StoreError

_NOTHING_STORED = "It needs a run: no output of it is stored."


class Regrade(SuiteRun):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.is_live = self.options.mode == "live"
        # Hooks prepare for the target.
        self.suite = replace(self.suite, hooks={})

    def _connect_targets(self) -> None:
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
        if case.parent:
            sent = self.stage.fingerprints.input(case, script, target, len(script.lines))
            if not (stored and stored.fingerprint and stored.fingerprint.input == sent):
                return store.latest_row(self.suite.file, case.parent, target.name, sent) or stored
        return stored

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
        return Replay(job.case, job.script, self.stage, Tab(self.budget), stored, self.is_live, change)

    def _result(self, job: Job) -> Result:
        result = replace(super()._result(job), is_regraded=True)
        # Enough attempts may have passed, but not all of them have been looked at.
        return replace(result, status="skipped") if result.status == "passed" and result.waits else result
