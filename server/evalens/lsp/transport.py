"""pygls, without the parts that cost a whole file or a thread hop for each keystroke."""

from __future__ import annotations

import asyncio
import logging
import os
import sys
import threading
from collections.abc import Generator
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams
from pygls.io_ import StdoutWriter, run_async
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method

Params = TypeVar("Params")


def read_params(given: Any, kind: type[Params]) -> Params:
    """For those of our own messages and commands, which pygls does not check."""
    try:
        return msgspec.convert(_plain(given), kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise JsonRpcInvalidParams(str(error)) from None


def _plain(given: Any) -> Any:
    """pygls makes a named tuple of a message that it does not know."""
    return given._asdict() if hasattr(given, "_asdict") else given


class Protocol(LanguageServerProtocol):
    """evalens keeps its own buffers: pygls rebuilds all of a text for each edit, and breaks lines at U+2028."""

    stream: asyncio.StreamReader

    @lsp_method(types.TEXT_DOCUMENT_DID_OPEN)
    def lsp_text_document__did_open(self, params: types.DidOpenTextDocumentParams) -> None:
        self.fm.features[types.TEXT_DOCUMENT_DID_OPEN](params)

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: types.DidChangeTextDocumentParams) -> None:
        self.fm.features[types.TEXT_DOCUMENT_DID_CHANGE](params)

    @lsp_method(types.TEXT_DOCUMENT_DID_CLOSE)
    def lsp_text_document__did_close(self, params: types.DidCloseTextDocumentParams) -> None:
        self.fm.features[types.TEXT_DOCUMENT_DID_CLOSE](params)

    @lsp_method(types.EXIT)
    def lsp_exit(self, *args: Any) -> Generator[Any, Any, None]:
        """pygls would raise SystemExit here, past the code that ends the runner."""
        yield from ()
        self.stream.feed_eof()

    def structure_message(self, data: dict[str, Any]) -> Any:
        """pygls would leave a request that it cannot read with no answer, and its client waiting."""
        is_request = data.keys() >= {"jsonrpc", "id", "method"}
        if is_request and self.get_message_type(data["method"]) is None:
            data.setdefault("params", {})
        try:
            return super().structure_message(data)
        except JsonRpcException as error:
            if not is_request:
                raise
            self._send_response(data["id"], error=error.to_response_error())
            return None

    def handle_message(self, message: Any) -> None:
        if message is not None:
            super().handle_message(message)

    def _serialize_message(self, data: Any) -> dict[str, Any]:
        """A message whose body is a dict or a list is plain data already, and needs no converting."""
        for body in ("result", "params"):
            if isinstance(getattr(data, body, None), dict | list):
                return {name: getattr(data, name) for name in ("jsonrpc", "id", "method", body) if hasattr(data, name)}
        return super()._serialize_message(data)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Not a cancel that came after its answer, as nearly all do here, nor a mistake that the client is told of."""
    error = record.exc_info[1] if record.exc_info else None
    is_clients = isinstance(error, JsonRpcInvalidParams) or record.funcName == "structure_message"
    return record.levelno >= logging.ERROR and not is_clients


async def serve_stdio(server: LanguageServer) -> bool:
    """Answer until the client exits or its pipe closes. Returns whether it had asked for a shutdown."""
    protocol, loop = server.protocol, asyncio.get_running_loop()
    assert isinstance(protocol, Protocol)
    logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_worth_logging)
    stream = protocol.stream = asyncio.StreamReader()
    protocol.set_writer(StdoutWriter(os.fdopen(os.dup(1), "wb")))
    # Anything else that is printed would corrupt the protocol.
    os.dup2(2, 1)

    def listen() -> None:
        with suppress(OSError, RuntimeError):
            while data := os.read(sys.stdin.fileno(), 1 << 20):
                loop.call_soon_threadsafe(stream.feed_data, data)
            loop.call_soon_threadsafe(stream.feed_eof)

    threading.Thread(target=listen, daemon=True).start()
    with suppress(asyncio.IncompleteReadError, BrokenPipeError):
        await run_async(threading.Event(), stream, protocol, error_handler=server.report_server_error)
    return protocol._shutdown
