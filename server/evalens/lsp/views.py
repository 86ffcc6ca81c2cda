"""The handlers that show results: hints, and the requests behind a tree of tests and a results panel."""

from __future__ import annotations

import asyncio
from typing import Any

from lsprotocol import types

from evalens.formats.interface import Unreadable
from evalens.ide.hints import hints
from evalens.ide.tree import case_nodes, row_nodes
from evalens.lsp.cells import metric
from evalens.lsp.positions import path_of
from evalens.lsp.state import server
from evalens.project import recognition
from evalens.project.workspace import Link

_NODES_AT_ONCE = 500


@server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
def inlay_hints(params: types.InlayHintParams) -> Any:
    if (source := server.find(params.text_document.uri)) is None:
        return []
    editor, buffer = server.editor, source.document.buffer
    found = hints(source, editor.board, params.range.start.line, params.range.end.line)
    return [{"position": editor.columns.write(buffer, at), "label": label, "paddingLeft": True} for at, label in found]


async def _follow(params: Any) -> Link | None:
    await server.editor.settled()
    try:
        link = server.editor.workspace.link(path) if (path := path_of(str(params.suite))) else None
    except Unreadable:
        return None
    if link:
        server.live.follow(link)
    return link


@server.feature("evalens/tests")
async def tests(params: Any) -> Any:
    cells = server.display.cells
    if getattr(params, "suite", None) is None:
        return await _suites()
    if (link := await _follow(params)) is None:
        return []
    server.display.listed.add(link.owner)
    case, found = getattr(params, "case", None), []
    for node in list(case_nodes(link.linked) if case is None else row_nodes(link.linked, case)):
        found.append(cells.node(link.owner, node))
        if len(found) % _NODES_AT_ONCE == 0:
            await asyncio.sleep(0.001)
    return found


async def _suites() -> list[dict[str, Any]]:
    """Suites, and the datasets that no suite includes."""
    workspace, found = server.editor.workspace, []
    on_disk = await asyncio.to_thread(
        lambda: [path for home in workspace.homes for path in recognition.eval_files(home)]
    )
    for path in sorted({*on_disk, *server.editor.uris}):
        if (known := workspace.identify(path)) and known[1].has_cases:
            if known[1].is_suite or [link.owner for link in workspace.links(path)] == [path]:
                found.append(server.display.cells.suite_node(path))
            await asyncio.sleep(0)
    return found


@server.feature("evalens/overview")
async def overview(params: Any) -> Any:
    if (link := await _follow(params)) is None:
        return {"targets": [], "cases": [], "total": 0, "metrics": []}
    linked, results = link.linked, [one.result for one in server.editor.board.of_suite(link.owner)]
    # Blocks' own lines are at hand, where their spans would each take a walk through the edits.
    results.sort(key=lambda one: [place.block.line for place in (*one.via, one.place, one.row or one.place)])
    targets = [*(target.name for target in linked.suite([]).targets), *(result.target for result in results)]
    return {
        "targets": list(dict.fromkeys(targets)),
        "cases": list(dict.fromkeys(result.case for result in results)),
        "total": linked.count(linked.source) or 0,
        "metrics": [metric(one) for one in server.display.measure(link.owner)],
    }


@server.feature("evalens/detail")
def detail(params: Any) -> Any:
    path = path_of(str(params.suite))
    posted = path and server.editor.board.get((path, params.case, params.target))
    return server.display.cells.detail(posted) if posted else None
