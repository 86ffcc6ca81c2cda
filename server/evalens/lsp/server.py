"""The server's life, and the handlers that keep its copy of the files in step."""

from __future__ import annotations

import asyncio
import gc
import os
import signal
import traceback
from contextlib import suppress
from typing import Any

from lsprotocol import types
from msgspec import Struct
from msgspec.structs import replace
from pygls.exceptions import JsonRpcInvalidParams

from evalens.ide.lenses import MOST_CASES
from evalens.lsp import actions, commands, navigation, views, writing  # noqa: F401  (Each registers its handlers.)
from evalens.lsp.pacing import in_background
from evalens.lsp.positions import Columns, path_of
from evalens.lsp.state import server
from evalens.lsp.transport import read_params, serve_stdio

_POLL_SECONDS = 0.5


class _Viewport(Struct):
    uri: str
    first: int
    last: int


@server.feature(types.INITIALIZE)
def initialize(params: types.InitializeParams) -> None:
    options = params.initialization_options if isinstance(params.initialization_options, dict) else {}
    server.live.is_trusted = options.get("trusted", True) is True
    server.display.is_wanted = options.get("results") is True
    server.runs.options = replace(
        server.runs.options, python=options.get("python") or None, trust_local=options.get("trustLocal") is True
    )
    server.is_vs_code = options.get("vscode") is True
    server.editor.columns = Columns(server.workspace.position_encoding or "utf-16")
    note_folders()


@server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
def note_folders(params: Any = None) -> None:
    uris = [*server.workspace.folders, *filter(None, [server.workspace.root_uri])]
    server.editor.workspace.homes = [path for uri in uris if (path := path_of(uri))]


@server.feature(types.INITIALIZED)
def initialized(params: types.InitializedParams) -> None:
    in_background(_watch_disk())


async def _watch_disk() -> None:
    """Not every client can watch files for us, and none watches those outside its workspace."""
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        try:
            server.live.look_at_files()
            await server.live.look_at_stores()
        except Exception:
            # Giving up would leave results green after their code has changed.
            traceback.print_exc()


@server.feature(types.SHUTDOWN)
async def shut_down(params: None) -> None:
    await server.runs.close()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def did_open(params: types.DidOpenTextDocumentParams) -> None:
    if path := path_of(params.text_document.uri):
        # What is parsed here lives on, so looking through it for garbage would only add pauses.
        gc.disable()
        try:
            server.editor.open(path, params.text_document.uri, params.text_document.text)
        finally:
            gc.freeze()
            gc.enable()


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def did_change(params: types.DidChangeTextDocumentParams) -> None:
    if (path := path_of(params.text_document.uri)) and path in server.editor.uris:
        server.editor.change(path, params.content_changes)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def did_close(params: types.DidCloseTextDocumentParams) -> None:
    if path := path_of(params.text_document.uri):
        server.editor.close(path)


@server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def did_change_on_disk(params: types.DidChangeWatchedFilesParams) -> None:
    paths = (path_of(change.uri) for change in params.changes if change.type != types.FileChangeType.Changed)
    rescan = any(path and server.editor.workspace.may_be_suite(path) for path in paths)
    server.editor.refresh(rescan)
    if rescan:
        server.display.notify("testsChanged", {"suite": None})


@server.feature("evalens/viewport")
def did_scroll(params: Any) -> None:
    try:
        viewport = read_params(params, _Viewport)
    except JsonRpcInvalidParams:
        # It is only a hint, and a client sends many.
        return
    if (source := server.find(viewport.uri)) is not None:
        server.editor.scroll(source.path, viewport.first, viewport.last)
        if len(source) > MOST_CASES:
            server.editor.refresh_lenses()


async def _serve() -> None:
    was_shut_down = False
    try:
        was_shut_down = await serve_stdio(server)
    finally:
        await server.runs.close()
        # A thread may be waiting on stdin or busy with a parse, and neither is worth waiting for.
        os._exit(0 if was_shut_down else 1)


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve())
