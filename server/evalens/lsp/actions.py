"""The handler for quick fixes, and for the actions that draw on a case's last output."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from lsprotocol import types

from evalens.ide.accepting import output_actions
from evalens.ide.diagnostics import MOST_SHOWN
from evalens.ide.fixes import Action, fixes
from evalens.lsp.state import server
from evalens.project.source import FileSource
from evalens.syntax.spans import Span

# A selection can take in the whole file.
_MOST_PROBLEMS = 20
_MOST_LINES = 1000


@server.feature(
    types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix])
)
async def code_actions(params: types.CodeActionParams) -> Any:
    editor, only = server.editor, params.context.only
    source = await server.find_parsed(params.text_document.uri)
    if source is None or (only and types.CodeActionKind.QuickFix not in only):
        return None
    buffer = source.document.buffer
    span = Span(*sorted(editor.columns.read(buffer, one) for one in (params.range.start, params.range.end)))
    actions = (action for action in _actions(source, span) if action.new_file is None or _can_create_files())
    return [_code_action(source, action, params.context.diagnostics) for action in actions]


def _actions(source: FileSource, span: Span) -> Iterator[Action]:
    editor, (first, _), (last, _) = server.editor, *span
    links = editor.links(source.path)
    blocks = {entry.block for entry in (source.head, *source.entries_between(first, min(last, first + _MOST_LINES)))}
    problems, _ = editor.workspace.problems_near(source.path, links, first, MOST_SHOWN)
    near = (problem for problem in problems if problem.block in blocks)
    on_lines = (problem for problem in near if problem.span.start[0] <= last and problem.span.end[0] >= first)
    for problem in islice(on_lines, _MOST_PROBLEMS):
        yield from fixes(source, links, problem)
    entry = source.entry_around(span.start)
    if entry.block.is_item and source.kind.has_cases and (results := editor.board.latest(source, entry)):
        link = next((link for link in links if link.owner == results[0].suite), links[0])
        yield from output_actions(source, link.linked, entry, entry.block.path_at(span.start), results)


def _can_create_files() -> bool:
    operations = server.editor.supports("workspace.workspace_edit.resource_operations") or ()
    return types.ResourceOperationKind.Create in operations


def _code_action(source: FileSource, action: Action, diagnostics: Sequence[types.Diagnostic]) -> dict[str, Any]:
    editor, buffer = server.editor, source.document.buffer
    reply: dict[str, Any] = {"title": action.title, "kind": "quickfix", "isPreferred": action.is_cure}
    if action.new_file:
        create = {"kind": "create", "uri": action.new_file.as_uri(), "options": {"ignoreIfExists": True}}
        reply["edit"] = {"documentChanges": [create]}
    else:
        edits = [{"range": editor.columns.range(buffer, span), "newText": text} for span, text in action.edits]
        reply["edit"] = {"changes": {editor.uri(source.path): edits}}
    if problem := action.problem:
        reply["diagnostics"] = [
            {
                "range": editor.columns.range(buffer, problem.span),
                "code": one.code,
                "source": one.source,
                "message": one.message,
            }
            for one in diagnostics
            if one.code == problem.finding.code and editor.columns.read(buffer, one.range.start) == problem.span.start
        ]
    return reply
