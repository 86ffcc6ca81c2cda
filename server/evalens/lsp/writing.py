"""The handlers for completion and hover."""

from __future__ import annotations

from typing import Any

from lsprotocol import types

from evalens.ide.cards import card
from evalens.ide.completion import complete
from evalens.ide.hover import hover
from evalens.lsp import replies
from evalens.lsp.state import server


@server.feature(
    types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=[" ", '"', "'", "{", "[", "/"])
)
def completion(params: types.CompletionParams) -> Any:
    if (source := server.find(params.text_document.uri)) is None:
        return None
    editor, buffer = server.editor, source.document.buffer
    position = editor.columns.read(buffer, params.position)
    found = complete(source, editor.links(source.path)[0], position)
    takes_snippets = editor.supports("text_document.completion.completion_item.snippet_support")
    return replies.completion_list(found, buffer, position[0], editor.columns, takes_snippets, server.is_vs_code)


@server.feature(types.TEXT_DOCUMENT_HOVER)
def show_docs_and_results(params: types.HoverParams) -> Any:
    if (source := server.find(params.text_document.uri)) is None:
        return None
    buffer, columns = source.document.buffer, server.editor.columns
    position = columns.read(buffer, params.position)
    docs, span = hover(source, position) or (None, None)
    entry, results = source.entry_at(position[0]), None
    # On a key, results join its docs only on the line that starts the case.
    if entry and (not docs or entry.block.start[0] == position[0]):
        results = card(source, entry, server.editor.board)
    if not docs and not results:
        return None
    contents = {"kind": "markdown", "value": "\n\n---\n\n".join(filter(None, [results, docs]))}
    return {"contents": contents, "range": columns.range(buffer, span)} if span else {"contents": contents}
