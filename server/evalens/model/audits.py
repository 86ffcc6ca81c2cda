"""What came of an audit, which asks whether a suite would notice a wrong answer."""

from __future__ import annotations

from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from evalens.model.suite import Place

# A reference has `passed` or `failed`. A fault is `detected`, `missed`, or only `crashed`.
# A case `rejects` or `accepts` damaged outputs. Any of them can be an `error`, and a case can be `skipped`.
Outcome = Literal["passed", "failed", "detected", "missed", "crashed", "rejects", "accepts", "error", "skipped"]
GOOD: tuple[Outcome, ...] = ("passed", "detected", "rejects")
BAD: tuple[Outcome, ...] = ("failed", "missed", "crashed", "accepts")


class Trial(NamedTuple):
    """The outcome for one control, or for one case on one target."""

    suite: Path
    kind: Literal["reference", "fault", "case"]
    name: str
    outcome: Outcome
    place: Place
    message: str
    target: str | None = None
    dimension: str | None = None
    # The cases that a reference fails, or that detect a fault, or the kinds of damage that a case accepts.
    evidence: tuple[str, ...] = ()
    # A control's `score`, if it was run on every case.
    score: float | None = None


class AuditReport(Struct):
    trials: list[Trial] = []
    stopped: str | None = None
    cost_usd: float | None = None
    seconds: float = 0.0

    @property
    def exit_code(self) -> Literal[0, 1, 2]:
        outcomes = {one.outcome for one in self.trials}
        if self.stopped or "error" in outcomes or outcomes <= {"skipped"}:
            return 2
        return 0 if outcomes.isdisjoint(BAD) else 1
