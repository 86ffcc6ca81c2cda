"""Sends a rendered prompt to a chat model, as the messages that it holds or else as one."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from evalens.model.foreign.prompted_chat import PromptedAnthropic, PromptedOpenAi
from evalens.model.javascript import to_json, to_text
from evalens.model.messages import Message
from evalens.model.suite import Place
from evalens.syntax.json_language import read_json
from evalens.targets.anthropic import AnthropicCaller
from evalens.targets.foreign.chat_prompts import read_messages
from evalens.targets.foreign.hosted import located
from evalens.targets.foreign.prompted import PromptedCaller
from evalens.targets.openai import OpenAiCaller
from evalens.targets.services import Services
from evalens.targets.session import Reply, Request

_FINISH_REASONS = {"end_turn": "stop", "stop_sequence": "stop", "max_tokens": "length"}
_FINISH_REASONS |= {"tool_use": "tool_calls", "function_call": "tool_calls"}


class ChatCaller(PromptedCaller[PromptedOpenAi | PromptedAnthropic]):
    def __init__(self, spec: PromptedOpenAi | PromptedAnthropic, place: Place, services: Services) -> None:
        super().__init__(spec, place, services)
        self._is_openai = isinstance(spec, PromptedOpenAi)
        kind = OpenAiCaller if self._is_openai else AnthropicCaller
        self._model = kind(located(spec, kind.vendor, place.folder, services), place, services)

    def require_price(self) -> None:
        self._model.require_price()

    async def ask(self, prompt: str, request: Request) -> Reply:
        messages = tuple(map(self._message, read_messages(prompt)))
        exchange = (await self._model.send(replace(request, messages=messages, reply_schema=None))).exchange
        body, usage = exchange.response, exchange.usage
        if self._is_openai:
            choice = body["choices"][0]
            output, reason = self._openai_output(choice["message"], exchange.output), choice.get("finish_reason")
        else:
            output, reason = self._anthropic_output(body["content"]), body.get("stop_reason")
        response = {
            "output": output,
            "finishReason": _FINISH_REASONS.get(reason, reason),
            "tokenUsage": {"prompt": usage.input, "completion": usage.output, "total": usage.total},
            "cost": exchange.cost_usd,
        }
        return Reply(replace(exchange, output=to_text(output), response=response))

    def _message(self, written: dict[str, Any]) -> Message:
        content = written.get("content") or ""
        blocks = content if isinstance(content, list) else None
        texts = [str(one.get("text", "")) for one in blocks if isinstance(one, dict)] if blocks else [to_text(content)]
        return Message(written["role"], tuple(texts), original=written if self._is_openai else blocks)

    def _openai_output(self, message: dict[str, Any], text: str) -> Any:
        if calls := message.get("tool_calls"):
            return message if text else calls
        response_format = self.spec.params.get("response_format")
        if isinstance(response_format, dict) and response_format.get("type") == "json_schema":
            with suppress(ValueError):
                return read_json(text)
        thoughts = message.get("reasoning") or message.get("reasoning_content")
        return f"Thinking: {thoughts}\n\n{text}" if thoughts and self.spec.shows_thinking else text

    def _anthropic_output(self, blocks: list[dict[str, Any]]) -> str:
        pieces: list[str] = []
        follows_text = False
        for block in blocks:
            if block["type"] == "text":
                pieces.append((pieces.pop() if follows_text else "") + block["text"])
            elif block["type"] == "tool_use":
                pieces.append(to_json(block))
            elif block["type"] == "thinking" and self.spec.shows_thinking and block.get("thinking", "").strip():
                pieces.append(f"Thinking: {block['thinking']}\nSignature: {block.get('signature')}")
            follows_text = block["type"] == "text"
        return "\n\n".join(filter(None, pieces))


CALLERS: dict[type, Any] = {PromptedOpenAi: ChatCaller, PromptedAnthropic: ChatCaller}
