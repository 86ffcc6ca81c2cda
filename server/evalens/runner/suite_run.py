"""Runs one suite: its hooks, and each case on each target as often as it repeats."""

from __future__ import annotations

import asyncio
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from evalens.graders.scene import Kit
from evalens.model.assertions import Judge, Similar
from evalens.model.results import CANCELLED, Attempt, Result
from evalens.model.suite import Assertion, Case, Embedder, Fault, Suite, Target
from evalens.model.targets import is_outside_budget
from evalens.runner.attempt import Conversation, Stage
from evalens.runner.budget import Budget, Tab
from evalens.runner.control import Control, uninterrupted
from evalens.runner.definitions import Definitions
from evalens.runner.exposure import exposure
from evalens.runner.fingerprint import Fingerprinter
from evalens.runner.hooks import Hooks
from evalens.runner.options import Options
from evalens.runner.records import Records
from evalens.runner.repeats import is_settled, verdict
from evalens.runner.script import Script, Unrenderable, write_script
from evalens.runner.warm import Runner
from evalens.targets.errors import BudgetSpent, CallError, Refused
from evalens.targets.registry import caller_for
from evalens.targets.secrets import Secrets
from evalens.targets.services import Services
from evalens.targets.session import Caller

DEFAULT_CONCURRENCY = 4
# A target that never waits would keep a cancel from being heard, so the loop gets a turn at least this often.
_DEAF_SECONDS = 0.005
Paid = TypeVar("Paid", Target, Embedder)


class Job(Struct):
    """One case on one target. Its attempts are scheduled one by one."""

    order: int
    case: Case
    target: Target | None
    script: Script | None = None
    attempts: list[Attempt] = []
    # The result whose outputs it grades, in a re-grade.
    stored: Result | None = None


class SuiteRun:
    def __init__(
        self,
        suite: Suite,
        options: Options,
        runner: Runner,
        control: Control,
        records: Records,
        report: Callable[[Result], None],
    ) -> None:
        self.suite = suite
        self.options = options
        self.control = control
        self.records = records
        self.report = report
        self.services = Services(suite.root, Secrets(), options.python, options.callables)
        self.services.trust_local = options.trust_local
        self.services.spare = runner.spare
        self.kit = Kit(self.services, runner.live_patterns if options.mode == "live" else runner.patterns)
        fingerprints = Fingerprinter(suite, self.services.environment, records.key, options.mode != "live")
        self.definitions = Definitions(suite.root, fingerprints)
        self.stage = Stage(self.kit, fingerprints, options.use_judge, {metric.name for metric in suite.metrics})
        self.budget = Budget(options.budget_usd or suite.budget_usd)
        # Why the budget ended it early, and errors that belong to no case.
        self.out_of_budget: str | None = None
        self.faults: list[Fault] = []
        self.callers: dict[str, Caller[Any]] = {}
        # Why a target, or what a type of assertion needs, cannot be used.
        self._unusable: dict[object, tuple[Fault, ...]] = {}
        self._errors = suite.errors
        self._hooks = Hooks(suite, self.services, {})
        self._set_up: asyncio.Task[None] | None = None

    async def run(self, first_order: int) -> None:
        self._connect_targets()
        self._connect_graders()
        has_case_hooks = "before_each" in self.suite.hooks or "after_each" in self.suite.hooks
        concurrency = (
            self.options.concurrency or self.suite.concurrency or (1 if has_case_hooks else DEFAULT_CONCURRENCY)
        )
        work = self._work_items(first_order)
        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(concurrency):
                    workers.create_task(self._work(work))
        finally:
            await uninterrupted(self.services.cleanup.aclose())
            if self._set_up:
                self.faults += await self._hooks.clean_up("after_all")

    def uncounted_spending(self) -> Iterator[Fault]:
        """Once it has run: a warning for each target, or judge, whose cost the budget could not see."""
        if self.budget.limit is None:
            return
        callers = [(target, self.callers.get(target.name)) for target in self.suite.targets]
        for target, caller in (*callers, (self.suite.judge, self.kit.judge)):
            if target and caller and (is_outside_budget(target.spec) or self.budget.highest.get(caller, 0) is None):
                message = f"`{target.name}` reports no cost, so what it spent is not counted in the budget."
                yield Fault(message, target.place)

    def _connect_targets(self) -> None:
        for target in self.suite.targets:
            if caller := self._prepare(target.name, target, caller_for):
                self.callers[target.name] = caller

    def _connect_graders(self) -> None:
        suite = self.suite
        if suite.judge and self.options.use_judge and self._needs(Judge):
            self.kit.judge = self._prepare(Judge, suite.judge, caller_for)
        if suite.embedder and self._needs(Similar):
            self.kit.embeddings = self._prepare(Similar, suite.embedder, _embeddings_for)
        for model in suite.own_models():
            if isinstance(model, Embedder):
                self.kit.models[id(model)] = self._prepare(id(model), model, _embeddings_for)
            elif self.options.use_judge:
                self.kit.models[id(model)] = self._prepare(id(model), model, caller_for)

    def _needs(self, kind: type) -> bool:
        cases = self.suite.cases
        return not isinstance(cases, Sequence) or any(
            isinstance(one.spec, kind) for case in cases for one in case.all_assertions
        )

    def _prepare(self, key: object, setting: Paid, make: Callable[[Paid, Services], Any]) -> Any:
        if isinstance(setting, Target) and setting.errors:
            self._unusable[key] = setting.errors
            return None
        if self.options.retries is not None and hasattr(setting.spec, "retries"):
            setting = replace(setting, spec=setting.spec.model_copy(update={"retries": self.options.retries}))
        try:
            caller = make(setting, self.services)
        except CallError as error:
            self._unusable[key] = (Fault(self.services.secrets.explain(error), setting.place),)
            return None
        try:
            if self.budget.limit is not None:
                caller.require_price()
        except CallError as error:
            self._errors += (Fault(self.services.secrets.explain(error), setting.place),)
        return caller

    def _work_items(self, order: int) -> Iterator[tuple[Job, int]]:
        for case in self.suite.cases:
            for target in self.suite.targets_of(case):
                job = Job(order, case, target)
                order += 1
                at_once = 1 if case.scoring.one_by_one else case.repeat
                if unrun := self._plan(job):
                    # An error is one of every attempt, so that `pass^k` counts it.
                    count = at_once if unrun.status == "error" else 1
                    attempts = [replace(unrun, number=number) for number in range(1, count + 1)]
                    yield replace(job, case=replace(case, repeat=count, min_passes=1), attempts=attempts), 0
                else:
                    yield from ((job, number) for number in range(1, at_once + 1))
            # Cases that code generates may never end, so those that are left are not listed as skipped.
            if (self.control.stopped or self.out_of_budget) and not isinstance(self.suite.cases, Sequence):
                return

    def _plan(self, job: Job) -> Attempt | None:
        """Gives the job its script, or says why it makes no call."""
        case, target = job.case, job.target
        if reason := case.skip or self.control.stopped:
            return Attempt(1, "skipped", note=reason)
        keys = (target and target.name, *map(_model_key, case.all_assertions)) if self._unusable else ()
        faults = (
            *self._errors,
            *case.errors,
            *(fault for key in dict.fromkeys(keys) for fault in self._unusable.get(key, ())),
        )
        if faults or target is None:
            return Attempt(1, "error", faults=faults)
        try:
            job.script = write_script(case, target)
        except Unrenderable as error:
            return Attempt(1, "error", faults=(error.fault,))
        return None

    async def _work(self, work: Iterator[tuple[Job, int]]) -> None:
        heard = 0.0
        while True:
            if self.options.pace:
                await self.options.pace()
            elif time.perf_counter() - heard > _DEAF_SECONDS:
                await asyncio.sleep(0)
                heard = time.perf_counter()
            job, number = next(work, (None, 0))
            if job is None:
                return
            if number:
                job.attempts.append(await self._attempt(job, number))
            while job.case.scoring.one_by_one and not is_settled(job.attempts, job.case):
                job.attempts.append(await self._attempt(job, len(job.attempts) + 1))
            if is_settled(job.attempts, job.case):
                self.report(self._result(job))

    async def _attempt(self, job: Job, number: int) -> Attempt:
        case, target, script = job.case, job.target, job.script
        assert target is not None and script is not None
        if not self.control.stopped and not (self._set_up and self._set_up.done()):
            self._set_up = self._set_up or asyncio.create_task(self._get_ready())
            await asyncio.wait([self._set_up])
        # Without a budget for the judge, more calls to the target would be wasted.
        if reason := self.control.stopped or self.out_of_budget:
            return Attempt(number, "skipped", note=reason)
        if self._errors or target.name in self._unusable:
            return Attempt(number, "error", faults=self._errors or self._unusable[target.name])
        caller = self.callers.get(target.name)
        if fault := exposure(caller, target, case, script):
            return Attempt(number, "error", faults=(fault,))
        conversation = self._conversation(job, number)
        hooks = Hooks(
            self.suite,
            self.services,
            {"EVALENS_CASE": case.id, "EVALENS_TARGET": target.name, "EVALENS_SESSION": conversation.session},
            case,
        )
        started = time.perf_counter()
        conversation.interruption = CANCELLED
        with self.control.interruptible(), conversation.tab:
            conversation.interruption = await self._converse(conversation, hooks, caller)
        seconds = time.perf_counter() - started
        for fault in await hooks.clean_up("after_each") if self.suite.hooks else ():
            conversation.faults.append(fault)
            # It is the suite's too, so that no gate excuses it: later cases started from what it left.
            if all(one.place != fault.place for one in self.faults):
                self.faults.append(fault)
        attempt = conversation.conclude(number, seconds)
        if attempt.fingerprint or not conversation.answered:
            return attempt
        runtime = caller.runtime if caller else ()
        made = self.stage.fingerprints.of(case, script, target, conversation.answered, conversation.modules, runtime)
        return replace(attempt, fingerprint=made)

    def _conversation(self, job: Job, number: int) -> Conversation:
        assert job.script is not None
        return Conversation(job.case, job.script, self.stage, Tab(self.budget))

    async def _get_ready(self) -> None:
        with self.control.interruptible():
            if fault := await self._hooks.set_up("before_all"):
                self._errors = (fault,)
                return
            for target in self._called_targets():
                try:
                    await self.callers[target.name].prepare()
                except CallError as error:
                    self._unusable[target.name] = (Fault(self.services.secrets.explain(error), target.place),)
            if self.suite.all_or_none:
                self._errors += tuple(fault for faults in self._unusable.values() for fault in faults)

    def _called_targets(self) -> list[Target]:
        suite = self.suite
        limits = {case.targets for case in suite.cases} if isinstance(suite.cases, Sequence) else {None}
        names = {name for limit in limits for name in (self.callers if limit is None else limit)}
        return [one for one in suite.targets if one.name in names and one.name in self.callers]

    async def _converse(self, conversation: Conversation, hooks: Hooks, caller: Caller[Any] | None) -> str | None:
        """Returns why it was cut short, if it was."""
        try:
            if self.suite.hooks and (fault := await hooks.set_up("before_each")):
                conversation.faults.append(fault)
            else:
                await conversation.hold(caller)
        except BudgetSpent as spent:
            self.out_of_budget = self.out_of_budget or str(spent)
            return str(spent)
        except Refused as refusal:
            self.control.stopped = (
                self.control.stopped or f"The run stopped: {self.services.secrets.redact(refusal.message)}"
            )
            return self.control.stopped
        except Exception as error:
            # One case that trips evalens up must not lose the others their results.
            surprise = CallError(
                f"evalens failed on this case: {type(error).__name__}.", traceback.format_exc(), keep_end=True
            )
            conversation.faults.append(Fault(self.services.secrets.explain(surprise), conversation.case.place))
        return None

    def _result(self, job: Job) -> Result:
        case, attempts = job.case, tuple(sorted(job.attempts, key=lambda attempt: attempt.number))
        return Result(
            self.suite.file,
            case.id,
            job.target.name if job.target else "",
            verdict(attempts, case),
            attempts,
            case.place,
            job.order,
            case.parent,
            case.row,
            case.via,
            case.tags,
            case.metadata,
            case.xfail,
            case.up_to,
            definition=self.definitions.of(case, job.script) if job.script else None,
        )


def _model_key(assertion: Assertion) -> object:
    if assertion.model:
        return id(assertion.model)
    return Judge if isinstance(assertion.spec, Judge) else type(assertion.spec)


def _embeddings_for(embedder: Embedder, services: Services) -> Any:
    from evalens.targets.embeddings import EmbeddingsCaller

    return EmbeddingsCaller(embedder, services)
