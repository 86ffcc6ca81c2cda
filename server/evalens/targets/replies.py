"""Reads what an app reports about a call. What it leaves out is unknown, and what cannot be read is an error."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from evalens.model.messages import ToolCall
from evalens.model.observation import Exchange, Usage
from evalens.syntax.json_language import read_json
from evalens.syntax.values import as_text
from evalens.targets.errors import CallError


def parse_reply(text: str, who: str) -> Any:
    try:
        return read_json(text)
    except ValueError as error:
        raise CallError(f"{who} did not answer with JSON: {error}.", text) from None


def read_report(sent: Any, report: Any, response: Any, seconds: float) -> Exchange:
    """`report` has the keys of `protocol: json`."""
    if not isinstance(report, dict):
        raise CallError("With `protocol: json`, the reply must be an object with an `output`.", as_text(report))
    calls = None if report.get("tool_calls") is None else read_tool_calls(report["tool_calls"])
    if (output := report.get("output")) is None and not calls:
        raise CallError("The reply has no `output`, or it is null.", as_text(response))
    cost = report.get("cost_usd")
    if cost is not None and (type(cost) not in (int, float) or not 0 <= cost < float("inf")):
        raise CallError("`cost_usd` in the reply is not an amount.", json.dumps(cost))
    usage = read_usage(report.get("usage"))
    return Exchange(
        sent, as_text("" if output is None else output), response, calls, usage, cost, seconds, report.get("state")
    )


def read_tool_calls(calls: Any) -> tuple[ToolCall, ...]:
    """Takes the spellings of OpenAI, Anthropic and the common agent frameworks."""
    if not isinstance(calls, list):
        raise CallError("`tool_calls` in the reply is not a list.", as_text(calls))
    return tuple(_read_tool_call(call) for call in calls)


def _read_tool_call(call: Any) -> ToolCall:
    if isinstance(call, str):
        return ToolCall(call, None)
    inner = call["function"] if isinstance(call, dict) and isinstance(call.get("function"), dict) else call
    name = _first(inner, "name", "tool", "tool_name", "toolName")
    if not isinstance(name, str):
        raise CallError("A tool call in the reply has no `name`.", as_text(call))
    args = _first(inner, "args", "arguments", "input", "tool_input", "parameters", "params")
    if isinstance(args, str):
        with suppress(ValueError):
            args = read_json(args or "{}")
    return ToolCall(name, args, str(call.get("id") or ""), _first(call, "result", "output"))


def read_usage(usage: Any) -> Usage:
    if usage is None or usage == {}:
        return Usage()
    counts = [
        _first(usage, "input_tokens", "prompt_tokens", "input", "inputTokens", "promptTokens"),
        _first(usage, "output_tokens", "completion_tokens", "output", "outputTokens", "completionTokens"),
        _first(usage, "total_tokens", "total", "totalTokens") if isinstance(usage, dict) else usage,
    ]
    # Anthropic's `input_tokens` leaves these out. Whatever has them beside `prompt_tokens` has added them already.
    cached = [_first(usage, f"cache_{kind}_input_tokens") or 0 for kind in ("read", "creation")]
    if any(count is not None and (type(count) is not int or count < 0) for count in (*counts, *cached)):
        raise CallError("`usage` in the reply must hold whole numbers of tokens.", as_text(usage))
    sent, received, total = counts
    if _first(usage, "input_tokens") is not None and _first(usage, "prompt_tokens") is None:
        sent += sum(cached)
    return Usage(sent, received, sent + received if total is None and None not in (sent, received) else total)


def _first(mapping: Any, *names: str) -> Any:
    for name in names if isinstance(mapping, dict) else ():
        if mapping.get(name) is not None:
            return mapping[name]
    return None
