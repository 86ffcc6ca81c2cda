"""What an agent did, as @hasna/evals and AgentV check it."""

from typing import Any, Literal

from evalens.model.assertions import AssertionSpec
from evalens.model.shapes import Spec

# A list has the dotted paths of the arguments to compare.
ArgsMatch = Literal["exact", "superset", "subset", "ignore"] | list[str]
Mode = Literal["any_order", "in_order", "exact", "superset", "subset"]


class FirstCall(AssertionSpec):
    """The first call of a tool has these arguments, and maybe more."""

    name: str
    args: dict[str, Any]


class Step(Spec):
    tool: str
    # None takes any.
    args: dict[str, Any] | None = None
    match: ArgsMatch = "exact"
    max_ms: float | None = None


class Trajectory(AssertionSpec):
    """Its score is the share of its parts that hold."""

    mode: Mode
    steps: list[Step]
    minimums: dict[str, float]


class SkillUsed(AssertionSpec):
    skill: str


class Effort(AssertionSpec):
    # Tokens are those of the input and the output, without cached ones.
    measure: Literal["replies", "tokens", "exploration"]
    min: float | None = None
    max: float | None = None
