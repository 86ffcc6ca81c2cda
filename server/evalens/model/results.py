"""What came of a run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from msgspec import Struct

from evalens.model.definition import Definition
from evalens.model.observation import Fingerprint, Observation, Sources
from evalens.model.suite import Fault, Place

Status = Literal["passed", "failed", "error", "skipped"]
# Why a re-graded result is not current: its output is stale, a part needs a run, or a part needs only a re-grade.
Wait = Literal["stale", "run", "regrade"]

# Reasons for a skip that other code tells apart.
CANCELLED = "The run was cancelled."
INTERRUPTED = "The run was interrupted, or is still going."
NO_JUDGE = "It needs the judge, which is turned off."


def status_of(parts: Iterable[Grade], passes: bool) -> Status:
    """That of an assertion or a turn that is made of these. An error in any part outranks its verdict."""
    statuses = {part.status for part in parts}
    if "error" in statuses:
        return "error"
    if statuses == {"skipped"}:
        return "skipped"
    return "passed" if passes else "failed"


class Grade(Struct, frozen=True, omit_defaults=True):
    """A node of a case's tree of assertions: a turn, an assertion, or one criterion of a judge."""

    type: str
    status: Status
    score: float
    place: Place
    message: str = ""
    label: str | None = None
    via: tuple[Place, ...] = ()
    # Counted from 1, for an assertion of a turn.
    turn: int | None = None
    # For `equals`: the two texts that were compared. `actual` is None if nothing was found.
    expected: str | None = None
    actual: str | None = None
    children: tuple[Grade, ...] = ()
    # Whether `expected` and `actual` were compared without their letter case.
    ignore_case: bool = False
    # The hash of the assertion as it was graded, and the user's code that it ran.
    check: str = ""
    code: Sources = ()

    def leaves(self) -> Iterator[Grade]:
        if not self.children:
            yield self
        for child in self.children:
            yield from child.leaves()


class Attempt(Struct, frozen=True, omit_defaults=True):
    """One session with the target, graded. Its key is its result's, and its number."""

    number: int
    status: Status
    score: float | None = None
    grades: tuple[Grade, ...] = ()
    observation: Observation | None = None
    # What went wrong apart from the assertions.
    faults: tuple[Fault, ...] = ()
    # Why it was skipped, or missed its threshold.
    note: str = ""
    # What the target and the judges are known to have cost.
    cost_usd: float | None = None
    seconds: float = 0.0
    # None if the target was not called.
    fingerprint: Fingerprint | None = None
    waits: Wait | None = None
    # What the budget was charged for calls whose cost never became known.
    assumed_usd: float = 0.0

    @property
    def message(self) -> str:
        return "\n".join(fault.message for fault in self.faults) or self.note

    @property
    def assertions(self) -> list[Grade]:
        return [leaf for grade in self.grades for leaf in grade.leaves()]

    @property
    def checks(self) -> list[Grade]:
        """One grade for each assertion as it is written, after any for a misstep of the target's."""
        return [one for grade in self.grades for one in (grade.children if grade.type == "turn" else (grade,))]


class Result(Struct, frozen=True, omit_defaults=True):
    """The verdict on one case for one target, with every attempt."""

    suite: Path
    case: str
    target: str
    status: Status
    attempts: tuple[Attempt, ...]
    place: Place
    # Its position in the run, in file order.
    order: int = 0
    parent: str | None = None
    row: Place | None = None
    via: tuple[Place, ...] = ()
    tags: tuple[str, ...] = ()
    metadata: Mapping[str, Any] = {}
    xfail: str | None = None
    up_to: int | None = None
    # Its outputs came from the store.
    is_regraded: bool = False
    # None if the case was never rendered: it was skipped, or has a mistake.
    definition: Definition | None = None

    @property
    def is_excused(self) -> bool:
        """It failed as `xfail` said it would."""
        return bool(self.xfail) and self.status == "failed"

    @property
    def fingerprint(self) -> Fingerprint | None:
        return next((attempt.fingerprint for attempt in self.attempts if attempt.fingerprint), None)

    @property
    def waits(self) -> Wait | None:
        waits = [attempt.waits for attempt in self.attempts if attempt.waits]
        return min(waits, key=get_args(Wait).index, default=None)

    @property
    def deciding(self) -> Attempt:
        """The first attempt that ended as the case did."""
        return next((attempt for attempt in self.attempts if attempt.status == self.status), self.attempts[0])

    @property
    def output(self) -> str | None:
        return self.deciding.observation.output if self.deciding.observation else None

    @property
    def assertions(self) -> list[Grade]:
        return self.deciding.assertions

    @property
    def message(self) -> str:
        """What is to be said apart from the assertions: an error's cause, or a skip's reason."""
        return self.deciding.message

    @property
    def score(self) -> float | None:
        scores = [attempt.score for attempt in self.attempts if attempt.score is not None]
        return sum(scores) / len(scores) if scores and self.status in ("passed", "failed") else None

    @property
    def passes(self) -> int:
        return sum(attempt.status == "passed" for attempt in self.attempts)

    @property
    def is_flaky(self) -> bool:
        return {"passed", "failed"} <= {attempt.status for attempt in self.attempts}

    @property
    def cost_usd(self) -> float | None:
        costs = [attempt.cost_usd for attempt in self.attempts if attempt.cost_usd is not None]
        return round(sum(costs), 12) if costs else None

    @property
    def seconds(self) -> float:
        return sum(attempt.seconds for attempt in self.attempts)


class ClassScores(NamedTuple):
    # None where nothing was predicted as the class.
    precision: float | None
    recall: float
    f1: float
    support: int


class Measurement(Struct, frozen=True, omit_defaults=True):
    """One metric of one target. A result that is an error counts as failed in `value`."""

    suite: Path
    target: str
    name: str
    value: float | None
    count: int
    place: Place | None = None
    min: float | None = None
    # `undecided`: errors, or having nothing to measure, leave it open. `not judged`: only a part of the suite ran.
    gate: Literal["held", "missed", "undecided", "not judged"] | None = None
    classes: Mapping[str, ClassScores] | None = None
    # Counts by expected class, then by predicted class.
    confusion: Mapping[str, Mapping[str, int]] | None = None


class Summary(Struct, omit_defaults=True):
    """Counts are of cases by targets. `xfailed` and `flaky` ones are among the four others too."""

    passed: int = 0
    failed: int = 0
    error: int = 0
    skipped: int = 0
    xfailed: int = 0
    flaky: int = 0
    # What is known to have been spent, or None if no cost was measured.
    cost_usd: float | None = None
    seconds: float = 0.0
    metrics: list[Measurement] = []
    # Why the run, or a suite of it, ended early.
    stopped: str | None = None
    # Errors that belong to no case, such as a clean-up hook's.
    faults: list[Fault] = []
    warnings: list[Fault] = []
    exit_code: Literal[0, 1, 2] = 0
    # Why the store could not be used, if it could not. That is among the warnings too.
    store_problem: str | None = None

    @property
    def total(self) -> int:
        return self.passed + self.failed + self.error + self.skipped

    @property
    def is_cancelled(self) -> bool:
        return self.stopped == CANCELLED

    def count(self, result: Result) -> None:
        setattr(self, result.status, getattr(self, result.status) + 1)
        self.flaky += result.is_flaky
        self.xfailed += result.is_excused
        self.spend(result.cost_usd)

    def spend(self, cost: float | None) -> None:
        if cost is not None:
            self.cost_usd = round((self.cost_usd or 0) + cost, 12)

    def absorb(self, part: Summary) -> None:
        """Takes in all of a suite's summary but its counts, which `count` keeps up to date as results come."""
        self.metrics += part.metrics
        self.faults += part.faults
        self.warnings += part.warnings
        self.stopped = self.stopped or part.stopped
        self.exit_code = max(self.exit_code, part.exit_code)

    @property
    def checked_nothing(self) -> bool:
        return not self.passed + self.failed + self.error

    def require_a_verdict(self, is_one_of_several: bool = False) -> None:
        """One shard of several may get no case by chance. The merged run says whether anything was checked."""
        if self.checked_nothing and not is_one_of_several:
            self.exit_code = 2
