"""The `openai` target: the Chat Completions API."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from evalens.model.messages import Message
from evalens.targets.chat import NO_ARGUMENTS, ChatCaller, Step
from evalens.targets.errors import CallError
from evalens.targets.prices import Tokens, read_tokens
from evalens.targets.replies import read_tool_calls
from evalens.targets.vendors import OPENAI

# With those of vLLM, Mistral and DeepSeek. Servers have too many words for a normal end to list those.
_STOPPED = ("content_filter", "error", "abort", "model_length", "insufficient_system_resource")


class OpenAiCaller(ChatCaller):
    vendor = OPENAI
    path = "/chat/completions"

    def build(self, messages: list[Message], limit: int | None, schema: dict[str, Any] | None) -> dict[str, Any]:
        spec = self.spec
        body: dict[str, Any] = {"model": spec.model, "messages": [one.original or one.to_json() for one in messages]}
        if spec.tools:
            described = (tool.model_dump(exclude_none=True) for tool in spec.tools)
            body["tools"] = [{"type": "function", "function": {"parameters": NO_ARGUMENTS, **one}} for one in described]
        if schema:
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "verdict", "strict": True, "schema": schema},
            }
        body |= spec.params
        if limit:
            # OpenAI's newer models refuse the old name, and many compatible servers know only that one.
            has_new_name = self.service.is_vendor or "max_completion_tokens" in spec.params
            body["max_completion_tokens" if has_new_name else "max_tokens"] = limit
        return body

    def read(self, body: dict[str, Any]) -> Step:
        choice = body["choices"][0]
        message, reason = choice["message"], choice.get("finish_reason")
        if reason in _STOPPED:
            raise CallError(f"The service stopped the reply of `{self.spec.model}`, with the reason `{reason}`.")
        content = message.get("refusal") or message.get("content")
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content if part.get("type") == "text")
        written = message.get("tool_calls") or []
        if not isinstance(content, str) and not written and reason != "length":
            raise LookupError("content")
        calls = tuple(
            replace(call, id=call.id or f"call_{index}", args=call.args or {})
            for index, call in enumerate(read_tool_calls(written))
        )
        original = message if calls and all(call.get("id") for call in written) else None
        return Step(Message("assistant", (content or "",), calls, original=original), reason == "length")

    def count(self, usage: dict[str, Any]) -> Tokens | None:
        details = usage.get("prompt_tokens_details")
        details = details if isinstance(details, dict) else {}
        read, written = details.get("cached_tokens"), details.get("cache_write_tokens")
        tokens = read_tokens(usage.get("prompt_tokens"), usage.get("completion_tokens"), read or 0, written or 0)
        if tokens and type(total := usage.get("total_tokens")) is int:
            # Gemini and xAI charge for reasoning, and count it only in the total.
            return tokens._replace(output=max(tokens.output, total - tokens.input))
        return tokens
