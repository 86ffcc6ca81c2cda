"""One attempt at one case: holds the conversation, and grades it."""

from __future__ import annotations

import re
import uuid
from collections.abc import Collection
from typing import Any, NamedTuple

from msgspec.structs import replace

from evalens.graders.grading import grade, ungraded
from evalens.graders.scene import Kit, Scene
from evalens.model.assertions import Judge
from evalens.model.messages import Message, as_json, as_messages
from evalens.model.observation import Exchange, Observation, Sources
from evalens.model.results import NO_JUDGE, Attempt, Grade, Status
from evalens.model.suite import Case, Fault, Turn
from evalens.runner.budget import Tab
from evalens.runner.fingerprint import Fingerprinter, digest
from evalens.runner.scorecard import Scorecard, Slot
from evalens.runner.script import Script, history_for
from evalens.targets.errors import CallError, Refused
from evalens.targets.session import Caller, Request, Send

_SURROGATE = re.compile("[\ud800-\udfff]")


class Stage(NamedTuple):
    """What the attempts of a suite share."""

    kit: Kit
    fingerprints: Fingerprinter
    use_judge: bool
    # The names of the metrics. Paid assertions that count towards one run even in a case that is lost.
    measured: Collection[str]


class Conversation:
    def __init__(self, case: Case, script: Script, stage: Stage, tab: Tab) -> None:
        self.case = case
        self.script = script
        self.stage = stage
        self.kit = stage.kit
        self.tab = tab
        self.session = str(uuid.uuid4())
        self.card = Scorecard(case, script)
        self.exchanges: list[Exchange] = []
        # How many turns the target has answered, rightly or not, and the files that it loaded for them.
        self.answered = 0
        self.modules: Sources = ()
        self.faults: list[Fault] = []
        # Why it was cut short, through no fault of the case or the target.
        self.interruption: str | None = None
        self._missteps: list[Grade] = []
        self._transformed: dict[Any, Any] = {}

    @property
    def last_turn(self) -> Turn:
        return self.case.turns[min(len(self.exchanges), len(self.case.turns) - 1)]

    async def hold(self, caller: Caller[Any] | None) -> None:
        """Raises Refused once it has been noted, and BudgetSpent."""
        assert caller is not None
        if not self.stage.use_judge and self.script.has_only_judges:
            return
        try:
            async with caller.session() as send:
                await self._converse(send)
        except CallError as error:
            if not isinstance(error, Refused) or not self.card.has_error:
                self.faults.append(Fault(self.kit.services.secrets.explain(error), self.last_turn.place))
                self.answered += 1
                self.modules = error.modules or self.modules
            if isinstance(error, Refused):
                raise
            return
        await self._grade(self.card.slots, paid=False)
        await self._grade(self.card.slots, paid=True)

    async def _converse(self, send: Send) -> None:
        history: list[tuple[Message, ...]] = []
        for index, line in enumerate(self.script.lines):
            new = as_messages(line.sent)
            messages = (*history_for(history, self.case), *new)
            reply = await send(
                Request(
                    as_json(line.sent),
                    messages,
                    self.script.public_vars,
                    self.session,
                    self.tab,
                    self.script.mocks,
                    then=line.turn.then,
                    is_last=index + 1 == len(self.script.lines),
                )
            )
            exchange, self.modules = reply.exchange.with_text(_whole_characters), reply.modules
            self.exchanges.append(exchange)
            self.answered += 1
            history.append((*new, *(reply.messages or (Message("assistant", (exchange.output,)),))))
            if exchange.misstep:
                message = self.kit.services.secrets.excerpt(exchange.misstep)
                self._missteps.append(Grade("target", "failed", 0.0, line.turn.place, message, via=line.turn.via))
                # The state in which it left an environment is graded all the same.
                if exchange.state is None:
                    self._end_at(index, "The target did not finish.")
                return
            if index + 1 < len(self.script.lines):
                await self._grade(self.card.turns[index], paid=False)
                if self.case.stop_on_failure:
                    await self._grade(self.card.turns[index], paid=True)
                    if not self.card.turn_can_pass(index):
                        self._end_at(index + 1, f"The conversation stopped after turn {index + 1} failed.")
                        return

    def _end_at(self, index: int, reason: str) -> None:
        for slot in self.card.slots:
            if slot.turn is None or slot.turn >= index:
                slot.skip(reason)

    async def _grade(self, slots: list[Slot], paid: bool) -> None:
        for slot in slots:
            spec = slot.check.spec
            if slot.grade or spec.is_paid != paid or (isinstance(spec, Judge) and not self.stage.use_judge):
                continue
            if recalled := self._recall(slot):
                slot.grade = recalled
            elif paid and {spec.label, "score"}.isdisjoint(self.stage.measured) and self._is_lost(self.card.score):
                slot.skip("It costs money, and the case had already failed.")
            else:
                slot.grade = await self._decide(slot)

    def _recall(self, slot: Slot) -> Grade | None:
        """A verdict that is known already."""
        return None

    async def _decide(self, slot: Slot) -> Grade | None:
        (assertion, spec, _), scene, fingerprints = slot.check, self._scene(slot), self.stage.fingerprints
        # Code is hashed before it runs, so that an edit made meanwhile is not taken for what ran.
        code = fingerprints.behind(assertion)
        try:
            if assertion.transforms:
                from evalens.graders.foreign.transforms import transformed

                scene = await transformed(scene, self._transformed)
            found = await grade(spec, scene)
        except CallError as error:
            slot.grade = found = ungraded(assertion, "error", self.kit.services.secrets.explain(error))
            scene.modules.update(error.modules)
            if isinstance(error, Refused):
                raise
        if scene.modules:
            code |= fingerprints.loaded(scene.modules.items())
        return replace(found, check=self._check_of(slot), code=tuple(code.items()))

    def _check_of(self, slot: Slot) -> str:
        assertion, spec, _ = slot.check
        check = self.stage.fingerprints.check(spec, slot.turn, self._expected(slot), self.case)
        if not (assertion.transforms or assertion.model or assertion.min_score):
            return check
        # A transform, or a judge's own prompt, can read any variable.
        more = [one.code for one in assertion.transforms], assertion.model and assertion.model.spec, self.case.vars
        return digest(check, assertion.min_score, more)

    def _expected(self, slot: Slot) -> Any:
        return self.script.expected if slot.turn is None else self.script.lines[slot.turn].expected

    def _is_lost(self, score: float) -> bool:
        return bool(self._missteps) or not self.card.can_pass(score)

    def _scene(self, slot: Slot) -> Scene:
        end = len(self.exchanges) if slot.turn is None else slot.turn + 1
        observation = Observation(tuple(self.exchanges[slot.turn or 0 : end]))
        said = [one.said for one in self.script.lines[:end]]
        return Scene(
            self.kit,
            self.tab,
            slot.check.assertion,
            observation,
            said,
            self.exchanges[:end],
            self._expected(slot),
            self.case.vars,
            self.case.metadata,
        )

    def conclude(self, number: int, seconds: float) -> Attempt:
        card, secrets = self.card, self.kit.services.secrets
        pending = [slot for slot in card.slots if slot.grade is None]
        reached = card.score
        status: Status
        note = ""
        if self.faults or card.has_error:
            status = "error"
        elif self._is_lost(reached):
            status = "failed"
        elif pending or self.interruption:
            status, note = "skipped", self.interruption or NO_JUDGE
        elif not card.slots:
            status, note = "skipped", "There is nothing to check up to this turn."
        else:
            status = "passed"
        for slot in pending:
            slot.skip("There was no answer to check." if self.faults else slot.excuse or self.interruption or NO_JUDGE)
        if pending:
            # Until they were skipped, they counted as passed.
            reached = card.score
        score = None
        if status in ("passed", "failed"):
            score = 0.0 if self._missteps else round(reached, 12)
        if status == "failed" and self.case.threshold and reached < self.case.threshold and not self._missteps:
            note = f"Its score of {reached:.3g} is below the `threshold` of {self.case.threshold:g}."
        observation = Observation(tuple(self.exchanges)) if self.exchanges else None
        if observation and secrets:
            observation = observation.with_text(secrets.redact)
        cost = None if self.tab.cost is None else float(self.tab.cost)
        nodes = [replace(node, children=_through(node)) if node.via and node.turn else node for node in card.tree()]
        grades = (*self._missteps, *nodes)
        faults, assumed = tuple(self.faults), float(self.tab.assumed)
        return Attempt(number, status, score, grades, observation, faults, note, cost, seconds, assumed_usd=assumed)


def _through(turn: Grade) -> tuple[Grade, ...]:
    """The assertions of an included turn came through its `include` too."""

    def extend(node: Grade) -> Grade:
        return replace(node, via=(*turn.via, *node.via), children=tuple(map(extend, node.children)))

    return tuple(map(extend, turn.children))


def _whole_characters(text: str) -> str:
    """Half of a surrogate pair can be neither matched, stored nor printed."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
