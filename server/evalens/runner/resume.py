"""Goes through a suite again for an unfinished run, and pays only for what that run lacks."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from evalens.model.observation import total
from evalens.model.results import CANCELLED, Attempt
from evalens.runner.budget import Tab
from evalens.runner.hooks import Hooks
from evalens.runner.regrade import Reuse
from evalens.runner.script import Unrenderable, write_script
from evalens.runner.suite_run import Job, SuiteRun


class Resume(SuiteRun):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        assert self.options.resumes is not None
        earlier = self.options.resumes.by_suite.get(self.suite.file, [])
        self._earlier = {(one.case, one.target): one for one in earlier}
        # The budget is the whole run's, not each sitting's.
        spent = sum((one.cost_usd or 0) + one.assumed_usd for result in earlier for one in result.attempts)
        self.budget.release(Decimal(0), Decimal(repr(round(spent, 12))))
        # Hooks prepare for the target, which a stored output has no need of.
        self._no_hooks = Hooks(replace(self.suite, hooks={}), self.services, {})

    def _plan(self, job: Job) -> Attempt | None:
        unrun = super()._plan(job)
        job.stored = self._earlier.get((job.case.id, job.target.name if job.target else ""))
        if unrun and job.stored and job.stored.fingerprint and job.target and not (job.case.skip or job.case.errors):
            # A second interruption, or a key that is not set now, must not cost the run what it has.
            try:
                job.script = write_script(job.case, job.target)
            except Unrenderable:
                return unrun
            return None
        return unrun

    async def _attempt(self, job: Job, number: int) -> Attempt:
        stored = next((one for one in job.stored.attempts if one.number == number), None) if job.stored else None
        attempt = await self._reuse(job, stored) if stored and stored.fingerprint and not stored.faults else None
        if attempt is None:
            unrun = super()._plan(job)
            attempt = replace(unrun, number=number) if unrun else await super()._attempt(job, number)
        costs = [one.cost_usd for one in (stored, attempt) if one and one.cost_usd is not None]
        assumed = attempt.assumed_usd + (stored.assumed_usd if stored else 0)
        return replace(attempt, cost_usd=total(costs) if costs else None, assumed_usd=assumed)

    async def _reuse(self, job: Job, stored: Attempt) -> Attempt | None:
        """None if the target has to be called again."""
        assert job.script and job.target and stored.fingerprint
        if self.stage.fingerprints.change(stored.fingerprint, job.case, job.script, job.target):
            return None
        halt, unrun = self.control.stopped or self.out_of_budget, super()._plan(job)
        cannot_pay = bool(halt or unrun)
        replay = Reuse(job.case, job.script, self.stage, Tab(self.budget), stored, cannot_pay, None)
        replay.interruption = CANCELLED
        with self.control.interruptible():
            replay.interruption = await self._converse(replay, self._no_hooks, None)
        attempt = replay.conclude(stored.number, stored.seconds)
        if attempt.waits == "run":
            return None
        attempt = replace(attempt, cost_usd=None) if cannot_pay else attempt
        if halt and attempt.waits:
            return replace(attempt, note=halt, waits=None)
        # As an error, it would have its target called again by the next resume.
        return replace(attempt, note=unrun.message) if unrun and attempt.waits else attempt
