"""The handlers for symbols, definitions, references, folding and links."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from itertools import islice
from typing import Any

from lsprotocol import types

from evalens.ide import definitions, outline
from evalens.ide.python_names import Location
from evalens.lsp.positions import path_of
from evalens.lsp.state import server
from evalens.project.source import FileSource
from evalens.syntax.buffer import Buffer

_KINDS = {
    "case": types.SymbolKind.Function,
    "turn": types.SymbolKind.Event,
    "assertion": types.SymbolKind.Boolean,
    "target": types.SymbolKind.Class,
    "prompt": types.SymbolKind.String,
    "include": types.SymbolKind.File,
    "more": types.SymbolKind.Array,
}


@server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, types.DocumentSymbolOptions(label="evalens"))
async def document_symbols(params: types.DocumentSymbolParams) -> Any:
    if (source := await server.find_parsed(params.text_document.uri)) is None:
        return None
    editor, buffer = server.editor, source.document.buffer
    symbols = outline.outline(source, editor.links(source.path)[0].linked.guide, editor.viewport(source.path))
    if editor.supports("text_document.document_symbol.hierarchical_document_symbol_support"):
        return [_nested(symbol, buffer) for symbol in symbols]
    return [_flat(one.name, one.kind, Location(source.path, one.span, buffer)) for one in symbols]


def _nested(symbol: outline.Symbol, buffer: Buffer) -> dict[str, Any]:
    whole = server.editor.columns.range(buffer, symbol.span)
    return {
        "name": symbol.name,
        "detail": symbol.detail,
        "kind": _KINDS[symbol.kind].value,
        "range": whole,
        "selectionRange": {"start": whole["start"], "end": whole["start"]},
        "children": [_nested(child, buffer) for child in symbol.children],
    }


def _flat(name: str, kind: str, location: Location) -> dict[str, Any]:
    return {"name": name, "kind": _KINDS[kind].value, "location": _location(location)}


def _location(location: Location) -> dict[str, Any]:
    return server.editor.location(location.file, location.span, location.buffer)


@server.feature(types.WORKSPACE_SYMBOL)
async def workspace_symbols(params: types.WorkspaceSymbolParams) -> Any:
    editor = server.editor
    sources: dict[FileSource, None] = {}
    for folder in dict.fromkeys([*editor.workspace.homes, *(editor.workspace.root(path) for path in editor.uris)]):
        for source in editor.workspace.case_sources(folder):
            sources[source] = None
            # The first search reads every file, and other requests need not wait for all of them.
            await asyncio.sleep(0)
    await editor.parser.settled()
    found = []
    for source, name, entry in islice(outline.search(sources, params.query), outline.MOST_FOUND):
        location = Location(source.path, outline.item_span(entry.block), source.document.buffer)
        found.append(_flat(name.strip() or "case", "case", location) | {"containerName": source.path.name})
    return found


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
async def definition(params: types.DefinitionParams) -> Any:
    return await _locations(params, definitions.definitions)


@server.feature(types.TEXT_DOCUMENT_REFERENCES)
async def references(params: types.ReferenceParams) -> Any:
    return await _locations(params, definitions.references)


async def _locations(
    params: types.DefinitionParams | types.ReferenceParams, find: Callable[..., list[Location]]
) -> list[dict[str, Any]] | None:
    editor, source = server.editor, await server.find_parsed(params.text_document.uri)
    if (path := path_of(params.text_document.uri)) is None or not (links := editor.links(path)):
        return None
    position = editor.columns.read(editor.workspace.buffer(path), params.position)
    return [_location(one) for one in find(links, source, path, position)]


@server.feature(types.TEXT_DOCUMENT_FOLDING_RANGE)
async def folding_ranges(params: types.FoldingRangeParams) -> Any:
    source = await server.find_parsed(params.text_document.uri)
    # With no answer, VS Code folds the whole file by its indentation, which beats an answer for a part of it.
    if source is None or (server.is_vs_code and len(source) > outline.MOST_ITEMS):
        return None
    folds = outline.folds(source, server.editor.viewport(source.path))
    return [{"startLine": first, "endLine": last} for first, last in folds]


@server.feature(types.TEXT_DOCUMENT_DOCUMENT_LINK)
async def document_links(params: types.DocumentLinkParams) -> Any:
    if (source := await server.find_parsed(params.text_document.uri)) is None:
        return None
    editor, buffer = server.editor, source.document.buffer
    entries = outline.entries_near(source, editor.viewport(source.path))
    found = definitions.file_links(editor.links(source.path)[0], source, entries)
    return [{"range": editor.columns.range(buffer, span), "target": editor.uri(file)} for span, file in found]
