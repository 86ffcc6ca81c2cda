"""The `anthropic` target: the Messages API."""

from __future__ import annotations

from typing import Any

from evalens.model.messages import Image, Message
from evalens.model.suite import Place
from evalens.model.targets import ModelSpec
from evalens.targets.chat import NO_ARGUMENTS, ChatCaller, Step
from evalens.targets.errors import CallError
from evalens.targets.prices import Tokens, read_tokens
from evalens.targets.replies import read_tool_calls
from evalens.targets.services import Services
from evalens.targets.vendors import ANTHROPIC

_ANSWERED = ("end_turn", "stop_sequence", "tool_use", "max_tokens", None)


class AnthropicCaller(ChatCaller):
    vendor = ANTHROPIC
    path = "/v1/messages"
    needs_limit = True

    def __init__(self, spec: ModelSpec, place: Place, services: Services) -> None:
        super().__init__(spec, place, services)
        self.service.headers.setdefault("anthropic-version", "2023-06-01")

    def build(self, messages: list[Message], limit: int | None, schema: dict[str, Any] | None) -> dict[str, Any]:
        spec = self.spec
        turns: list[dict[str, Any]] = []
        for message in messages:
            role = "assistant" if message.role == "assistant" else "user"
            if message.role == "system" or not (blocks := _blocks(message)):
                continue
            # The results of calls that were made together must come back in one message.
            if turns and turns[-1]["role"] == role:
                turns[-1]["content"] += blocks
            else:
                turns.append({"role": role, "content": blocks})
        body: dict[str, Any] = {"model": spec.model, "messages": turns, **spec.params, "max_tokens": limit}
        if system := [message.text for message in messages if message.role == "system"]:
            body["system"] = _after(spec.params.get("system"), "\n\n".join(system))
        if spec.tools:
            body["tools"] = [
                {
                    **tool.model_dump(exclude_none=True, exclude={"parameters"}),
                    "input_schema": tool.parameters or NO_ARGUMENTS,
                }
                for tool in spec.tools
            ]
        if schema:
            body["output_config"] = {
                "format": {"type": "json_schema", "schema": schema},
                **body.get("output_config", {}),
            }
        return body

    def read(self, body: dict[str, Any]) -> Step:
        blocks, reason = body["content"], body.get("stop_reason")
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        if reason not in _ANSWERED:
            raise CallError(f"The service stopped the reply of `{self.spec.model}`, with the reason `{reason}`.", text)
        calls = read_tool_calls([block for block in blocks if block["type"] == "tool_use"])
        return Step(Message("assistant", (text,), calls, original=blocks), reason == "max_tokens")

    def count(self, usage: dict[str, Any]) -> Tokens | None:
        read, written = usage.get("cache_read_input_tokens"), usage.get("cache_creation_input_tokens")
        tokens = read_tokens(usage.get("input_tokens"), usage.get("output_tokens"), read or 0, written or 0)
        # Unlike OpenAI's, this count of input tokens leaves out the cached ones.
        return tokens._replace(input=tokens.input + tokens.cache_read + tokens.cache_write) if tokens else None


def _after(own: Any, system: str) -> Any:
    """The `system` of `params`, which is text or blocks, comes before that of the messages."""
    if isinstance(own, list):
        return [*own, {"type": "text", "text": system}]
    return f"{own}\n\n{system}" if own else system


def _blocks(message: Message) -> list[dict[str, Any]]:
    if message.original is not None:
        return list(message.original)
    if message.role == "tool":
        return [{"type": "tool_result", "tool_use_id": message.call_id, "content": message.text}]
    return [
        {"type": "image", "source": {"type": "base64", "media_type": part.media_type, "data": part.base64}}
        if isinstance(part, Image)
        else {"type": "text", "text": part}
        for part in message.parts
        if part != ""
    ]
