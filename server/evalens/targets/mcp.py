"""The `mcp` target."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from mcp import Client

from evalens.model.observation import Exchange
from evalens.model.suite import Place
from evalens.model.targets import McpTarget
from evalens.syntax.values import as_text
from evalens.targets.errors import CallError, timed_out, too_large
from evalens.targets.mcp_links import over_http, over_pipes
from evalens.targets.processes import Child
from evalens.targets.rendering import render_value
from evalens.targets.services import Services
from evalens.targets.session import Caller, Reply, Request, Send
from evalens.targets.web import root_cause

# Starting a server gets this much time on top of a call's timeout.
_START_UP = 20.0
_GOODBYE = 1.0
# A server may spell one byte of its reply with six, and has more to say than replies, such as its list of tools.
_ESCAPING, _OTHER_BYTES = 6, 1_000_000

# With no handler, Python would print the SDK's log, and in it what a server said, secrets included.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class _Connection:
    """The SDK's client must be entered and left by one task, and cases come and go, so it has a task of its own."""

    def __init__(self, caller: McpCaller) -> None:
        self.caller = caller
        self.is_sound = False
        self._child: Child | None = None
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._has_flooded = False
        self._closing = asyncio.Event()
        self._task = asyncio.create_task(self._hold())

    async def _hold(self) -> None:
        spec, folder = self.caller.spec, self.caller.folder
        limit = spec.max_output_bytes * _ESCAPING + _OTHER_BYTES
        if spec.command:
            env = self.caller.services.process_env(folder, spec.env)
            self._child = await Child.start(spec.command, folder, env, limit)
            link = over_pipes(self._child, limit, self._on_flood)
        else:
            link = over_http(spec.url or "", spec.headers, limit, self._on_flood)
        async with Client(link) as client:
            self._client.set_result(client)
            await self._closing.wait()

    def _on_flood(self) -> None:
        self._has_flooded = True
        self._task.cancel()

    async def call(self, arguments: dict[str, Any]) -> tuple[Any, float]:
        spec, self.is_sound = self.caller.spec, False
        client = await self._unless_lost(self._client, "The MCP server", spec.timeout + _START_UP)
        started = time.perf_counter()
        result = await self._unless_lost(
            asyncio.ensure_future(client.call_tool(spec.tool, arguments)), f"`{spec.tool}`", spec.timeout
        )
        self.is_sound = True
        return result, time.perf_counter() - started

    async def _unless_lost(self, wanted: asyncio.Future[Any], what: str, timeout: float) -> Any:
        try:
            done, _ = await asyncio.wait((wanted, self._task), timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        finally:
            wanted.cancel()
        if self._has_flooded:
            raise too_large(what, self.caller.spec.max_output_bytes)
        first = wanted if wanted in done else self._task
        if first is wanted and wanted.exception() is None:
            return wanted.result()
        stderr = self._child.take_stderr() if self._child else ""
        if not done:
            raise timed_out(what, timeout, stderr)
        if isinstance(error := first.exception(), CallError):
            raise error
        cause = root_cause(error) if error else "the connection was closed"
        if self._child and self._child.exit_code is not None:
            cause = f"the server {self._child.ending}"
        raise CallError(f"{what} failed: {cause}.", stderr, keep_end=True)

    @property
    def is_open(self) -> bool:
        return not self._task.done() and (self._child is None or self._child.exit_code is None)

    async def close(self) -> None:
        self._closing.set()
        try:
            # Over HTTP, leaving is one more request, which a server that hangs would never answer.
            if self._client.done() and not self._client.cancelled():
                await asyncio.wait([self._task], timeout=_GOODBYE)
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)
        finally:
            if self._child:
                await (self._child.close() if self.is_sound else self._child.end())


class McpCaller(Caller[McpTarget]):
    """Connections are kept for the run, and each serves one session at a time."""

    def __init__(self, spec: McpTarget, place: Place, services: Services) -> None:
        super().__init__(spec, place, services)
        self._idle: list[_Connection] = []
        services.cleanup.push_async_callback(self._close)

    async def _close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._idle))

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Send]:
        while self._idle and not self._idle[-1].is_open:
            await self._idle.pop().close()
        connection = self._idle.pop() if self._idle else _Connection(self)
        try:
            yield partial(self._send, connection)
        finally:
            if connection.is_sound:
                self._idle.append(connection)
            else:
                await connection.close()

    async def _send(self, connection: _Connection, request: Request) -> Reply:
        spec = self.spec
        arguments = request.input if spec.args is None else render_value(spec.args, request.scope)
        if not isinstance(arguments, dict):
            raise CallError("A tool takes named arguments. Give the target `args`, or the case `input_json`.")
        result, seconds = await connection.call(arguments)
        response = result.model_dump(mode="json", by_alias=True, exclude_none=True)
        # A tool that reads a file often says so in text, and embeds the file as a resource.
        parts = (block["resource"] if block["type"] == "resource" else block for block in response["content"])
        texts = [part["text"] for part in parts if "text" in part]
        output = "\n".join(texts) if texts else as_text(response.get("structuredContent", response["content"] or ""))
        if result.is_error:
            raise CallError(f"`{spec.tool}` answered with an error.", output)
        if len(as_text(response).encode(errors="replace")) > spec.max_output_bytes:
            raise too_large(f"`{spec.tool}`", spec.max_output_bytes)
        return Reply(Exchange(request.input, output, response, seconds=seconds))
