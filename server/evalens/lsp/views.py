"""The handlers that show results: hints, and the requests behind a tree of tests and a results panel."""

from __future__ import annotations

import asyncio
from typing import Any

from lsprotocol import types
from msgspec import Struct

from evalens.formats.interface import Unreadable
from evalens.ide.hints import hints
from evalens.ide.tree import case_nodes, row_nodes
from evalens.lsp.cells import metric
from evalens.lsp.pacing import make_room
from evalens.lsp.positions import path_of
from evalens.lsp.state import server
from evalens.lsp.transport import read_params
from evalens.project import recognition
from evalens.project.link import Link

_NODES_AT_ONCE = 500


class _Subject(Struct):
    """What a request is about."""

    suite: str | None = None
    case: str | None = None
    target: str = ""


@server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
def inlay_hints(params: types.InlayHintParams) -> Any:
    if (source := server.find(params.text_document.uri)) is None:
        return []
    editor, buffer = server.editor, source.document.buffer
    found = hints(source, editor.board, params.range.start.line, params.range.end.line)
    return [{"position": editor.columns.write(buffer, at), "label": label, "paddingLeft": True} for at, label in found]


async def _follow(uri: str | None) -> Link | None:
    await server.editor.parser.settled()
    try:
        link = server.editor.workspace.link(path) if (path := path_of(uri or "")) else None
    except Unreadable:
        return None
    if link is None or not link.linked.source.kind.has_cases:
        return None
    server.live.follow(link)
    return link


@server.feature("evalens/tests")
async def tests(params: Any) -> Any:
    subject = read_params(params, _Subject)
    if subject.suite is None:
        return await _suites()
    if (link := await _follow(subject.suite)) is None:
        return []
    server.display.listed.add(link.owner)
    found = []
    for node in list(case_nodes(link.linked) if subject.case is None else row_nodes(link.linked, subject.case)):
        found.append(server.display.cells.node(link.owner, node))
        if len(found) % _NODES_AT_ONCE == 0:
            await make_room()
    return found


async def _suites() -> list[dict[str, Any]]:
    """Suites, and the datasets that no suite includes."""
    workspace, found = server.editor.workspace, []
    on_disk = await asyncio.to_thread(
        lambda: [path for home in workspace.homes for path in recognition.eval_files(home)]
    )
    for path in sorted({*on_disk, *server.editor.uris}):
        _, kind = workspace.identify(path) or (None, None)
        if kind and kind.has_cases:
            if kind.is_suite or [link.owner for link in workspace.links(path)] == [path]:
                found.append(server.display.cells.suite_node(path))
            await asyncio.sleep(0)
    return found


@server.feature("evalens/overview")
async def overview(params: Any) -> Any:
    if (link := await _follow(read_params(params, _Subject).suite)) is None:
        return {"targets": [], "cases": [], "total": 0, "metrics": []}
    linked, results = link.linked, [one.result for one in server.editor.board.of_suite(link.owner)]
    # Blocks' own lines are at hand, where their spans would each take a walk through the edits.
    results.sort(key=lambda one: [place.block.line for place in (*one.via, one.place, one.row or one.place)])
    targets = [*(target.name for target in linked.suite([]).targets), *(result.target for result in results)]
    # A generator counts as one case until it has run, and its many must not make up for others that have not.
    generated = {(one.parent, one.case) for one in results if one.parent and not one.row}
    return {
        "targets": list(dict.fromkeys(targets)),
        "cases": list(dict.fromkeys(result.case for result in results)),
        "total": (linked.count(linked.source) or 0) + len(generated) - len({parent for parent, _ in generated}),
        "metrics": [metric(one) for one in server.display.measure(link.owner)],
    }


@server.feature("evalens/detail")
def detail(params: Any) -> Any:
    subject = read_params(params, _Subject)
    path = path_of(subject.suite or "")
    posted = path and server.editor.board.get((path, subject.case or "", subject.target))
    return server.display.cells.detail(posted) if posted else None
