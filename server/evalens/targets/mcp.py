"""The `mcp` target."""

from __future__ import annotations

import asyncio
import logging
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import IO, Any, cast

import httpx2
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from evalens.model.observation import Exchange
from evalens.model.suite import Place
from evalens.model.targets import McpTarget
from evalens.syntax.values import as_text
from evalens.targets.errors import CallError, timed_out, too_large
from evalens.targets.processes import find_program
from evalens.targets.rendering import render_value
from evalens.targets.services import Services
from evalens.targets.session import Caller, Reply, Request, Send
from evalens.targets.web import root_cause

# Starting a server gets this much time on top of a call's timeout.
_START_UP = 20.0
_STDERR_KEPT = 16_384

# With no handler, Python would print the SDK's log, and in it what a server said, secrets included.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class _Connection:
    """The SDK's client must be entered and left by one task, and cases come and go, so it has a task of its own."""

    def __init__(self, caller: McpCaller) -> None:
        self.caller = caller
        self.is_sound = False
        self._stderr: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._closing = asyncio.Event()
        self._task = asyncio.create_task(self._hold())

    async def _hold(self) -> None:
        spec, folder = self.caller.spec, self.caller.folder
        async with AsyncExitStack() as stack:
            if spec.command:
                env = self.caller.services.process_env(folder, spec.env)
                server = StdioServerParameters(
                    command=find_program(spec.command[0], folder, env), args=spec.command[1:], env=env, cwd=folder
                )
                transport: Any = stdio_client(server, errlog=cast(Any, self._stderr))
            else:
                web = await stack.enter_async_context(httpx2.AsyncClient(headers=spec.headers, timeout=None))
                transport = streamable_http_client(spec.url or "", http_client=web)
            self._client.set_result(await stack.enter_async_context(Client(transport)))
            await self._closing.wait()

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
        if not done:
            raise timed_out(what, timeout, self._stderr_text())
        first = wanted if wanted in done else self._task
        if first is wanted and wanted.exception() is None:
            return wanted.result()
        cause = root_cause(first.exception() or ConnectionError("the connection was closed"))
        raise CallError(f"{what} failed: {cause}.", self._stderr_text(), keep_end=True)

    def _stderr_text(self) -> str:
        self._stderr.seek(max(0, self._stderr.seek(0, 2) - _STDERR_KEPT))
        return self._stderr.read().decode(errors="replace")

    async def close(self) -> None:
        self._closing.set()
        if not self._client.done() or self._client.cancelled():
            self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)
        self._stderr.close()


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
        texts = [block["text"] for block in response["content"] if block["type"] == "text"]
        output = "\n".join(texts) if texts else as_text(response.get("structuredContent", response["content"] or ""))
        if result.is_error:
            raise CallError(f"`{spec.tool}` answered with an error.", output)
        if len(as_text(response).encode(errors="replace")) > spec.max_output_bytes:
            raise too_large(f"`{spec.tool}`", spec.max_output_bytes)
        return Reply(Exchange(request.input, output, response, seconds=seconds))
