"""The two ways to reach an MCP server. The SDK's own put no cap on what it sends, and miss what it leaves running."""

from __future__ import annotations

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from evalens.targets.processes import Child

# Servers also print logs there.
_MESSAGE = re.compile(r"^[ \t\ufeff]*(\{.*)", re.MULTILINE)


@asynccontextmanager
async def over_pipes(child: Child, limit: int, on_flood: Callable[[], None]) -> AsyncIterator[Any]:
    """`on_flood` is called once it has written more than `limit` bytes since it was last spoken to."""
    from_server, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, to_server = anyio.create_memory_object_stream[SessionMessage]()
    room = limit

    async def write() -> None:
        nonlocal room
        async for one in to_server:
            room = limit
            child.write(one.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

    async def read() -> None:
        nonlocal room
        unread = bytearray()
        while data := await child.read():
            if (room := room - len(data)) < 0:
                break
            whole, line_break, rest = data.rpartition(b"\n")
            if line_break:
                for line in _MESSAGE.findall((unread + whole).decode(errors="replace")):
                    with suppress(ValueError):
                        await from_server.send(SessionMessage(jsonrpc_message_adapter.validate_json(line)))
                unread.clear()
            unread += rest
        if room < 0 or child.overflowed:
            on_flood()
        from_server.close()

    with from_server, incoming, outgoing, to_server:
        tasks = asyncio.gather(read(), write(), return_exceptions=True)
        try:
            yield incoming, outgoing
        finally:
            tasks.cancel()
            await asyncio.gather(tasks, return_exceptions=True)


@asynccontextmanager
async def over_http(
    url: str, headers: Mapping[str, str], limit: int, on_flood: Callable[[], None]
) -> AsyncIterator[Any]:
    """`on_flood` is called once a reply is past `limit` bytes, after any compression is undone."""

    async def cap(response: httpx2.Response) -> None:
        chunks = response.aiter_bytes

        async def capped(chunk_size: int | None = None) -> AsyncIterator[bytes]:
            room = limit
            async for chunk in chunks(chunk_size):
                if (room := room - len(chunk)) < 0:
                    on_flood()
                    raise httpx2.StreamError("The reply is too large.")
                yield chunk

        # Each of the SDK's ways of reading a body goes through this method.
        response.aiter_bytes = capped  # type: ignore[method-assign, assignment]

    async with (
        httpx2.AsyncClient(headers=headers, timeout=None, event_hooks={"response": [cap]}) as client,
        streamable_http_client(url, http_client=client, max_sse_event_size=None) as streams,
    ):
        yield streams
