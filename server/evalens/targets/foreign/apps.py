"""Calls apps as @hasna/evals and AgentV do."""

from __future__ import annotations

import time
from typing import Any

from evalens.model.foreign.apps import ChatEndpoint, FileCommand, FixedReply, JsFunction, McpTool, ShellLine, literal
from evalens.model.javascript import to_text, trim
from evalens.model.observation import Exchange
from evalens.model.suite import Place
from evalens.model.targets import McpTarget
from evalens.syntax.values import as_text, map_text
from evalens.targets.errors import CallError
from evalens.targets.foreign.code import UserCode
from evalens.targets.foreign.file_command import FileCommandCaller
from evalens.targets.foreign.shell import posix_shell
from evalens.targets.processes import run_command
from evalens.targets.services import Services
from evalens.targets.session import Caller, Reply, Request


class _ShellCaller(Caller[ShellLine]):
    async def send(self, request: Request) -> Reply:
        spec, text = self.spec, as_text(request.input)
        command, variables = posix_shell("bash", str(spec.line), r"\{\{(input)\}\}", {"input": text})
        in_files = self.services.environment.from_files(self.services.root)
        env = self.services.process_env(self.folder, in_files | spec.env | variables)
        started = time.perf_counter()
        printed = await run_command(command, text, self.folder / spec.folder, env, spec.timeout, spec.max_output_bytes)
        return Reply(Exchange(request.input, trim(printed), printed, seconds=time.perf_counter() - started))


class _FunctionCaller(Caller[JsFunction]):
    async def send(self, request: Request) -> Reply:
        spec = self.spec
        code = UserCode(spec, self.folder, self.services, spec.timeout, spec.max_output_bytes)
        value, seconds, modules = await code.call(request.input)
        if value is None:
            error = CallError(f"{code.what} returned nothing. Does it lack a `return`?")
            error.modules = modules
            raise error
        return Reply(Exchange(request.input, to_text(value), value, seconds=seconds), modules=modules)


class _FixedCaller(Caller[FixedReply]):
    def __init__(self, spec: FixedReply, place: Place, services: Services) -> None:
        super().__init__(spec, place, services)
        # Its reply may have been filled in from `.env`, whose keys must stay out of results.
        services.environment.note_keys(self.folder)

    async def send(self, request: Request) -> Reply:
        return Reply(Exchange(request.input, self.spec.reply, self.spec.reply, tool_calls=(), seconds=0.0))


def _endpoint(spec: ChatEndpoint, place: Place, services: Services) -> Caller[Any]:
    from evalens.targets.foreign.endpoint import EndpointCaller

    return EndpointCaller(spec, place, services)


def _mcp(spec: McpTool, place: Place, services: Services) -> Caller[Any]:
    from evalens.targets.mcp import McpCaller

    args = {name: one if one == "{{input}}" else map_text(one, literal) for name, one in spec.args.items()}
    native = McpTarget.model_construct(type="mcp", tool=spec.tool, args=args, command=spec.line, timeout=spec.timeout)
    caller = McpCaller(native, place, services)
    caller.folder = place.folder / spec.folder
    return caller


CALLERS: dict[type, Any] = {
    ChatEndpoint: _endpoint,
    ShellLine: _ShellCaller,
    JsFunction: _FunctionCaller,
    McpTool: _mcp,
    FileCommand: FileCommandCaller,
    FixedReply: _FixedCaller,
}
