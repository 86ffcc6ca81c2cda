"""The handlers. Each finds the file, asks the layers below, and puts the answer into the protocol's form."""

from __future__ import annotations

import asyncio
import gc
import logging
import os
import signal
import traceback
from contextlib import suppress
from typing import Any

from lsprotocol import types
from msgspec.structs import replace

from evalens.formats.interface import Vocabulary
from evalens.ide.cards import card
from evalens.ide.completion import complete
from evalens.ide.hover import hover
from evalens.ide.lenses import MOST_CASES, LensMaker
from evalens.lsp import actions, navigation, replies, views  # noqa: F401  (Importing one registers its handlers.)
from evalens.lsp.orders import read_argument
from evalens.lsp.positions import Columns, path_of
from evalens.lsp.runs import TOKEN_PREFIX
from evalens.lsp.state import server
from evalens.lsp.transport import serve_stdio
from evalens.model.results import Summary
from evalens.project.loading import UsageError
from evalens.syntax.spans import KeyPath

_UNTRUSTED = "This workspace is not trusted, so evalens runs nothing in it. Trust it to run evals."
# The runner starts this long after the first lens is shown, so that the first click finds it warm.
_WARM_UP_DELAY = 0.5
_POLL = 0.5


@server.feature(types.INITIALIZE)
def initialize(params: types.InitializeParams) -> None:
    options = params.initialization_options if isinstance(params.initialization_options, dict) else {}
    server.live.is_trusted = options.get("trusted", True) is True
    server.display.is_wanted = options.get("results") is True
    server.runs.options = replace(
        server.runs.options, python=options.get("python") or None, trust_local=options.get("trustLocal") is True
    )
    name = params.client_info.name.lower() if params.client_info else ""
    server.is_vs_code = any(word in name for word in ("code", "codium", "cursor"))
    server.editor.columns = Columns(server.workspace.position_encoding or "utf-16")
    note_folders()


@server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
def note_folders(params: Any = None) -> None:
    uris = [*server.workspace.folders, *filter(None, [server.workspace.root_uri])]
    server.editor.workspace.homes = [path for uri in uris if (path := path_of(uri))]


@server.feature(types.INITIALIZED)
def initialized(params: types.InitializedParams) -> None:
    server.background["watch"] = asyncio.create_task(_watch_disk())


async def _watch_disk() -> None:
    """Not every client can watch files for us, and none watches those outside its workspace."""
    while True:
        await asyncio.sleep(_POLL)
        try:
            server.editor.refresh()
            await server.live.poll()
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
    if (path := path_of(params.text_document.uri)) in server.editor.uris and path:
        server.editor.change(path, params.content_changes)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def did_close(params: types.DidCloseTextDocumentParams) -> None:
    if path := path_of(params.text_document.uri):
        server.editor.close(path)


@server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def did_change_on_disk(params: types.DidChangeWatchedFilesParams) -> None:
    paths = (path_of(change.uri) for change in params.changes if change.type != types.FileChangeType.Changed)
    server.editor.refresh(rescan := any(path and server.editor.workspace.may_be_suite(path) for path in paths))
    if rescan:
        server.display.notify("testsChanged", {"suite": None})


@server.feature("evalens/viewport")
def did_scroll(params: Any) -> None:
    if (source := server.find(params.uri)) is not None:
        server.editor.scroll(source.path, int(params.first), int(params.last))
        if len(source) > MOST_CASES:
            server.editor.refresh_lenses()


@server.feature(
    types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=[" ", '"', "'", "{", "[", "/"])
)
def completion(params: types.CompletionParams) -> Any:
    source = server.find(params.text_document.uri)
    if source is None:
        return None
    editor, buffer = server.editor, source.document.buffer
    position = editor.columns.read(buffer, params.position)

    def vocabulary(path: KeyPath, written: Any) -> Vocabulary:
        return editor.links(source.path)[0].linked.vocabulary(source, path, written)

    found = complete(source, editor.links(source.path)[0].format, position, vocabulary)
    wishes = server.client_capabilities.text_document and server.client_capabilities.text_document.completion
    takes_snippets = bool(wishes and wishes.completion_item and wishes.completion_item.snippet_support)
    return replies.completion_list(found, buffer, position[0], editor.columns, takes_snippets, server.is_vs_code)


@server.feature(types.TEXT_DOCUMENT_HOVER)
def show_docs(params: types.HoverParams) -> Any:
    if (source := server.find(params.text_document.uri)) is None:
        return None
    buffer, columns = source.document.buffer, server.editor.columns
    position = columns.read(buffer, params.position)
    docs, entry = hover(source, position), source.entry_at(position[0])
    # A key's docs give way to the results only on the line that starts the case.
    is_wanted = entry and (not docs or entry.block.start[0] == position[0])
    results = card(source, entry, server.editor.board) if entry and is_wanted else None
    if not docs and not results:
        return None
    contents = {"kind": "markdown", "value": "\n\n---\n\n".join(filter(None, [results, docs[0] if docs else None]))}
    return {"contents": contents} | ({"range": columns.range(buffer, docs[1])} if docs else {})


@server.feature(types.TEXT_DOCUMENT_CODE_LENS)
def code_lenses(params: types.CodeLensParams) -> Any:
    if (source := server.find(params.text_document.uri)) is None:
        return []
    editor, runs, links = server.editor, server.runs, server.editor.links(source.path)
    maker = LensMaker(source, links, editor.board, runs.running, server.display.is_wanted)
    lenses = list(maker.lenses(editor.viewport(source.path)))
    if lenses and server.live.is_trusted and "warm up" not in server.background:
        server.background["warm up"] = asyncio.create_task(_warm_up())
    return [replies.code_lens(lens, params.text_document.uri) for lens in lenses]


async def _warm_up() -> None:
    await asyncio.sleep(_WARM_UP_DELAY)
    await server.runs.link.start()


@server.command(replies.RUN)
async def run(*arguments: Any) -> dict[str, Any]:
    given = read_argument(arguments)
    try:
        if not server.live.is_trusted:
            raise UsageError(_UNTRUSTED)
        summary = await server.runs.run(given)
    except UsageError as error:
        server.display.tell(str(error))
        summary = Summary(stopped=str(error))
    else:
        _announce(summary)
    return {name: getattr(summary, name) for name in ("passed", "failed", "error", "skipped", "stopped")}


def _announce(summary: Summary) -> None:
    """What has no line to be shown on."""
    if summary.stopped and not summary.is_cancelled:
        server.display.tell(summary.stopped)
    elif summary.faults and not summary.total:
        server.display.tell(f"Nothing ran. {summary.faults[0].message}")


@server.command(replies.CANCEL)
def cancel(*arguments: Any) -> None:
    server.runs.cancel(arguments[0].get("run") if arguments and isinstance(arguments[0], dict) else None)


@server.feature(types.WINDOW_WORK_DONE_PROGRESS_CANCEL)
def cancel_from_progress(params: types.WorkDoneProgressCancelParams) -> None:
    if (number := str(params.token).removeprefix(TOKEN_PREFIX)).isdigit():
        server.runs.cancel(int(number))


async def _serve() -> None:
    was_shut_down = False
    try:
        was_shut_down = await serve_stdio(server)
    finally:
        await server.runs.close()
        # A thread may be waiting on stdin or busy with a parse, and neither is worth waiting for.
        os._exit(0 if was_shut_down else 1)


def main() -> None:
    gc.set_threshold(20_000, 20, 100)
    # It warns of each cancel that comes after its answer, which here is nearly all of them.
    logging.getLogger("pygls.protocol.json_rpc").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve())
