"""What chat models have in common: the token limit, and the loop over mocked tools."""

from __future__ import annotations

from typing import Any, ClassVar, NamedTuple

from msgspec.structs import replace

from evalens.model.messages import Message, ToolCall
from evalens.model.observation import Exchange, Usage, total, total_usage
from evalens.model.suite import Place
from evalens.model.targets import Mock, ModelSpec
from evalens.syntax.values import as_text
from evalens.targets.errors import CallError, CutOff
from evalens.targets.prices import Tokens
from evalens.targets.rendering import render_spec
from evalens.targets.service import Outcome, Service
from evalens.targets.services import Services
from evalens.targets.session import Caller, Reply, Request
from evalens.targets.vendors import Vendor

DEFAULT_MAX_TOKENS = 4096
NO_ARGUMENTS = {"type": "object", "properties": {}}


class Step(NamedTuple):
    message: Message
    is_cut_off: bool


class ChatCaller(Caller[ModelSpec]):
    vendor: ClassVar[Vendor]
    path: ClassVar[str]
    needs_limit: ClassVar[bool] = False

    def __init__(self, spec: ModelSpec, place: Place, services: Services) -> None:
        super().__init__(spec, place, services)
        self.service = Service(self.spec, self.vendor, self.path, self.folder, services)

    def require_price(self) -> None:
        self.service.require_price()

    def build(self, messages: list[Message], limit: int | None, schema: dict[str, Any] | None) -> dict[str, Any]:
        raise NotImplementedError

    def read(self, body: dict[str, Any]) -> Step:
        """May raise LookupError, TypeError or AttributeError for a reply that is not of this API."""
        raise NotImplementedError

    def count(self, usage: dict[str, Any]) -> Tokens | None:
        raise NotImplementedError

    async def send(self, request: Request) -> Reply:
        own_mocks = [render_spec(mock, request.scope) for mock in self.spec.mocks or ()]
        mocks = None if request.mocks is None and self.spec.mocks is None else [*(request.mocks or ()), *own_mocks]
        said: list[Message] = []
        calls: list[ToolCall] = []
        outcomes, misstep = [], None
        while True:
            outcome, (message, is_cut_off) = await self._complete([*request.messages, *said], request)
            outcomes.append(outcome)
            said.append(message)
            results = [_answer(call, mocks or []) for call in message.tool_calls]
            calls += (
                replace(call, result=one and one.text) for call, one in zip(message.tool_calls, results, strict=True)
            )
            if not message.tool_calls or mocks is None:
                break
            if None in results:
                misstep = f"The model called {message.tool_calls[results.index(None)]}, which no mock matches."
            elif len(outcomes) == self.spec.max_steps:
                misstep = f"The model was still calling tools after {len(outcomes)} replies, which is its `max_steps`."
            if misstep:
                break
            said += filter(None, results)
        if message.tool_calls:
            # No service takes a history in which a call has no result.
            said[-1] = Message("assistant", (message.text or f"(Called {', '.join(map(str, message.tool_calls))})",))
        usage = total_usage([_usage_of(one.tokens) for one in outcomes])
        cost, seconds = total(one.cost_usd for one in outcomes), total(one.seconds for one in outcomes)
        exchange = Exchange(request.input, message.text, outcome.body, tuple(calls), usage, cost, seconds)
        return Reply(replace(exchange, is_cut_off=is_cut_off, misstep=misstep), tuple(said))

    async def _complete(self, messages: list[Message], request: Request) -> tuple[Outcome, Step]:
        spec = self.spec
        asked = spec.max_tokens or spec.params.get("max_completion_tokens")
        limit = asked or (DEFAULT_MAX_TOKENS if self.needs_limit or request.meter.is_capped else None)
        body = self.build(messages, limit, request.reply_schema)
        outcome = await self.service.post(body, limit or 0, request.meter, self.count)
        try:
            step = self.read(outcome.body)
        except (LookupError, TypeError, AttributeError):
            raise CallError(
                f"The reply of `{spec.model}` is not in the form of its API.", as_text(outcome.body)
            ) from None
        # A reply is graded as it is only where the user chose the limit that ended it.
        if step.is_cut_off and not (asked and step.message.text and not step.message.tool_calls):
            raise CutOff(
                f"The reply of `{spec.model}` was cut off by the token limit. Raise `max_tokens`.",
                step.message.text,
                keep_end=True,
            )
        return outcome, step


def _usage_of(tokens: Tokens | None) -> Usage:
    return Usage(tokens.input, tokens.output, tokens.input + tokens.output) if tokens else Usage()


def _answer(call: ToolCall, mocks: list[Mock]) -> Message | None:
    mock = next((mock for mock in mocks if mock.matches(call)), None)
    return Message("tool", (as_text(mock.result),), call_id=call.id) if mock else None
