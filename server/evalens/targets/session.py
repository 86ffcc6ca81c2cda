"""A target is a session: open, send, close. One call is a session of one turn."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

from msgspec import Struct

from evalens.model.messages import Message
from evalens.model.observation import Exchange, Sources
from evalens.model.suite import Ending, Place
from evalens.model.targets import Mock, TargetSpec

if TYPE_CHECKING:
    from evalens.targets.services import Services

Spec = TypeVar("Spec", bound=TargetSpec)


class Charge(Struct):
    """A call sets its cost here once it knows it."""

    cost: Decimal | None = None
    # It never reached the model, so an unknown cost is no cost.
    is_void: bool = False


class Meter(Protocol):
    """Counts what one attempt spends against its suite's budget. Entering can wait, or raise BudgetSpent."""

    @property
    def is_capped(self) -> bool: ...

    def reserve(self, worst: Decimal) -> AbstractAsyncContextManager[Charge]: ...

    def reported(self, target: Hashable) -> AbstractAsyncContextManager[Charge]:
        """For a target whose cost is known only from its reply."""


class Request(Struct, frozen=True):
    # This turn's input as JSON, and the history that ends with it.
    input: Any
    messages: tuple[Message, ...]
    vars: Mapping[str, Any]
    session: str
    meter: Meter
    mocks: tuple[Mock, ...] | None = None
    # Asks a model for a reply that fits this JSON Schema.
    reply_schema: dict[str, Any] | None = None
    # What is to happen to a program after this turn, and whether the session ends with it.
    then: Ending | None = None
    is_last: bool = True

    def to_json(self) -> dict[str, Any]:
        messages = [message.to_json() for message in self.messages]
        return {"input": self.input, "messages": messages, "vars": dict(self.vars), "session": self.session}

    @property
    def scope(self) -> dict[str, Any]:
        """What a request's templates can use."""
        return {**self.vars, **self.to_json()}


class Reply(NamedTuple):
    exchange: Exchange
    # What it adds to the history, where that is more than its output: a model's tool calls and their results.
    messages: tuple[Message, ...] | None = None
    # The project's source files that were loaded to make it, with the hashes of their content.
    modules: tuple[tuple[str, str], ...] = ()


Send = Callable[[Request], Awaitable[Reply]]


class Caller(Generic[Spec]):
    """One target, for the length of a run. Making one calls nothing, and raises CallError if it could not work."""

    # What it runs on, such as an image's id, once it is prepared. Each output is stored with this.
    runtime: Sources = ()

    def __init__(self, spec: Spec, place: Place, services: Services) -> None:
        self.spec = services.environment.resolve(spec, place.folder)
        self.folder = place.folder
        self.services = services

    async def prepare(self) -> None:
        """Called once, after `before_all` and before any session. Raises CallError."""

    async def send(self, request: Request) -> Reply:
        raise NotImplementedError

    def connect(self) -> AbstractAsyncContextManager[Send]:
        """A target that keeps something for a whole session overrides this in place of `send`."""
        return nullcontext(self.send)

    @asynccontextmanager
    async def session(self) -> AsyncIterator[Send]:
        async with self.connect() as send:
            yield partial(self._send_counted, send) if self.spec.reports_cost else send

    async def _send_counted(self, send: Send, request: Request) -> Reply:
        async with request.meter.reported(self) as charge:
            reply = await send(request)
            if reply.exchange.cost_usd is not None:
                charge.cost = Decimal(repr(reply.exchange.cost_usd))
            return reply

    def require_price(self) -> None:
        """Raises CallError if a budget could not cap it although it is a model."""
