"""Assertions on what a target did and used: its tool calls, time, tokens and cost."""

from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from evalens.model.assertions.base import (
    AssertionSpec,
    Words,
    check_bounds,
    type_key,
)
from evalens.model.fields import (
    Amount,
    Count,
    JsonTemplate,
)
from evalens.model.messages import ToolCall
from evalens.model.shapes import Either, Spec, key, refuse
from evalens.syntax.json_language import read_json
from evalens.syntax.values import same_json


class CallSpec(Spec):
    """A call of a tool."""

    name: Words = key("The tool's name.", "get_order", ...)
    args: dict[str, JsonTemplate] | None = key(
        "Arguments that it must have. A mapping may have more keys than are given here, at any depth.", {"id": "A-17"}
    )

    def matches(self, call: ToolCall) -> bool:
        return call.name == self.name and (not self.args or _fits(call.args, self.args))


def _fits(sent: Any, wanted: Any) -> bool:
    if isinstance(wanted, str) and not isinstance(sent, str):
        # A cell of a table is always text, so its `5` must match the number.
        with suppress(ValueError):
            wanted = read_json(wanted)
    if isinstance(sent, dict) and isinstance(wanted, dict):
        return all(name in sent and _fits(sent[name], item) for name, item in wanted.items())
    if isinstance(sent, list) and isinstance(wanted, list):
        return len(sent) == len(wanted) and all(map(_fits, sent, wanted))
    return same_json(sent, wanted)


class ToolCalled(CallSpec, AssertionSpec):
    """A tool was called, with these arguments if any are given."""

    type: Literal["tool-called", "not-tool-called"] = type_key()


class ToolCalls(AssertionSpec):
    """The number of tool calls, or their sequence."""

    usual = ("value",)
    type: Literal["tool-calls", "not-tool-calls"] = type_key()
    value: list[Annotated[Words | CallSpec, Either("a tool's name, or its `name` and `args`")]] | None = key(
        "The calls, each as a name or as `name` and `args`.", ["get_order", "refund"]
    )
    order: Literal["exact", "in-order", "any-order"] = key(
        "`exact`: these calls and no others. `in-order`: others may come between. `any-order`: they all happen.",
        "in-order",
        "exact",
    )
    min: Count | None = key("The fewest calls that pass.", 1)
    max: Count | None = key("The most calls that pass.", 3)

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.value is None and self.min is None and self.max is None:
            raise refuse("Give the calls as `value`, or a count as `min` or `max`.", "type", code="missing-key")
        check_bounds(self.min, self.max, also=self.value)
        if self.value == [] and self.order != "exact":
            raise refuse(
                "Every run has these no calls in it. For none at all, use `max: 0`.", "value", code="checks-nothing"
            )
        return self


class MeasureSpec(AssertionSpec):
    usual = ("max",)
    min: Amount | None
    max: Amount | None

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        check_bounds(self.min, self.max)
        return self


class Latency(MeasureSpec):
    """The target answered within a time. Waits between retries are left out."""

    type: Literal["latency", "not-latency"] = type_key()
    min: Amount | None = key("The least time, in seconds.", 0.1)
    max: Amount | None = key("The most time, in seconds.", 2.5)


class Tokens(MeasureSpec):
    """The number of tokens that the target reported is within bounds."""

    type: Literal["tokens", "not-tokens"] = type_key()
    min: Amount | None = key("The fewest tokens.", 1)
    max: Amount | None = key("The most tokens.", 500)
    count: Literal["total", "input", "output"] = key("Which tokens to count.", "output", "total")


class Cost(MeasureSpec):
    """The target's cost is within bounds. Judges are left out."""

    type: Literal["cost", "not-cost"] = type_key()
    min: Amount | None = key("The least cost, in USD.", 0.001)
    max: Amount | None = key("The most cost, in USD.", 0.01)
