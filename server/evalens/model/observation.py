"""What a target did. None means unknown, which is neither zero nor empty."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from evalens.model.messages import ToolCall
from evalens.syntax.values import map_text

Amount = TypeVar("Amount", int, float)


class Usage(NamedTuple):
    input: int | None = None
    output: int | None = None
    total: int | None = None

    def to_json(self) -> dict[str, int | None]:
        return {"input_tokens": self.input, "output_tokens": self.output, "total_tokens": self.total}


class Exchange(Struct, frozen=True, omit_defaults=True):
    """One turn: what was sent, as JSON, and what came back."""

    input: Any
    output: str
    response: Any = None
    tool_calls: tuple[ToolCall, ...] | None = None
    usage: Usage = Usage()
    cost_usd: float | None = None
    seconds: float | None = None
    state: Any = None
    # The reply ended at the token limit that the user set.
    is_cut_off: bool = False
    # The target itself did wrong, as by calling a tool that has no mock. The case fails.
    misstep: str | None = None

    def with_text(self, change: Callable[[str], str]) -> Exchange:
        """A copy with `change` applied to all the text in it."""

        def changed(value: Any) -> Any:
            return value and map_text(value, change, keys=True)

        calls = self.tool_calls and tuple(
            ToolCall(*changed([call.name, call.args, call.id, call.result])) for call in self.tool_calls
        )
        return replace(
            self,
            input=changed(self.input),
            output=changed(self.output),
            response=changed(self.response),
            tool_calls=calls,
            state=changed(self.state),
            misstep=changed(self.misstep),
        )


# Names with the hash of their content: the target's settings, its variables, and files from the project's root.
Sources = tuple[tuple[str, str], ...]
FILE, VARIABLE = "file:", "env:"
# What a program ran on. These have plain text in place of a hash.
RUNTIME = "runtime:"


class Fingerprint(NamedTuple):
    """All that produced an observation, and nothing that only grades it."""

    # The hash of what was sent, and in how many turns.
    input: str
    turns: int
    sources: Sources
    # When it was made, in seconds since 1970.
    time: float


class Observation(Struct, frozen=True, omit_defaults=True):
    """A session's exchanges."""

    exchanges: tuple[Exchange, ...]
    # The parts that were redacted or cut, and so cannot be graded again.
    altered: tuple[str, ...] = ()

    def with_text(self, change: Callable[[str], str]) -> Observation:
        pairs = [(one, one.with_text(change)) for one in self.exchanges]
        altered = (
            part
            for part in ("output", "response", "state", "tool_calls")
            if part in self.altered or any(getattr(old, part) != getattr(new, part) for old, new in pairs)
        )
        return Observation(tuple(new for _, new in pairs), tuple(altered))

    @property
    def output(self) -> str | None:
        return self.exchanges[-1].output if self.exchanges else None

    @property
    def state(self) -> Any:
        return self.exchanges[-1].state if self.exchanges else None

    @property
    def tool_calls(self) -> tuple[ToolCall, ...] | None:
        if any(exchange.tool_calls is None for exchange in self.exchanges):
            return None
        return tuple(call for exchange in self.exchanges for call in exchange.tool_calls or ())

    @property
    def usage(self) -> Usage:
        return total_usage([exchange.usage for exchange in self.exchanges])

    @property
    def cost_usd(self) -> float | None:
        return total(exchange.cost_usd for exchange in self.exchanges)

    @property
    def seconds(self) -> float | None:
        return total(exchange.seconds for exchange in self.exchanges)


def total(values: Iterable[Amount | None]) -> Amount | None:
    """The sum, which is unknown if any part is. Rounding keeps 0.1 + 0.2 within a bound of 0.3."""
    parts: list[Any] = list(values)
    return None if None in parts else cast(Amount, round(sum(parts), 12))


def total_usage(usages: list[Usage]) -> Usage:
    return Usage(*(total(counts) for counts in zip(*usages, strict=True)))
