"""Which caller serves which type of target. Each is imported on first use: some cost more than all the rest."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from evalens.model.foreign import is_foreign, server_of
from evalens.model.suite import Target
from evalens.targets.services import Services
from evalens.targets.session import Caller

_CALLERS = {
    "echo": "EchoCaller",
    "command": "CommandCaller",
    "python": "PythonCaller",
    "http": "HttpCaller",
    "openai": "OpenAiCaller",
    "anthropic": "AnthropicCaller",
    "mcp": "McpCaller",
    "program": "ProgramCaller",
}


def caller_for(target: Target, services: Services) -> Caller[Any]:
    if is_foreign(type(target.spec)):
        foreign: Caller[Any] = server_of(type(target.spec), "targets", "CALLERS")(target.spec, target.place, services)
        return foreign
    kind = target.spec.type
    caller: type[Caller[Any]] = getattr(import_module(f"evalens.targets.{kind}"), _CALLERS[kind])
    return caller(target.spec, target.place, services)
