"""Puts completions and lenses into the protocol's form. Plain dicts serialize far faster than lsprotocol's classes."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from evalens.ide.completion import Completions
from evalens.ide.lenses import Cancel, Diff, Lens, Results, Wish
from evalens.ide.snippets import without_placeholders
from evalens.lsp.positions import Columns
from evalens.syntax.buffer import Buffer
from evalens.syntax.spans import Span

RUN, CANCEL = "evalens.run", "evalens.cancel"
_COMMANDS = {Wish: RUN, Cancel: CANCEL, Diff: "evalens.showDiff", Results: "evalens.showResults"}
_KINDS = {"key": 10, "value": 20, "snippet": 15, "file": 17, "folder": 19, "variable": 6}
_ADJUST_INDENTATION = 2
_SUGGEST_AGAIN = {"title": "Suggest", "command": "editor.action.triggerSuggest"}


def completion_list(
    found: Completions, buffer: Buffer, line: int, columns: Columns, snippets: bool, is_vs_code: bool
) -> dict[str, Any]:
    where = columns.range(buffer, Span((line, found.start), (line, found.end)))
    text = buffer.lines[line]
    # A client indents a snippet's later lines like the line that it is on. It knows nothing of a dash before it.
    indent = " " * (len(text[: found.start].lstrip()) if snippets else found.start)
    is_quoted = text.startswith('"', found.start, found.end)
    items = []
    for rank, item in enumerate(found.items):
        new_text = item.text.replace("\n", f"\n{indent}")
        one = {
            "label": item.label,
            "kind": _KINDS[item.kind],
            "sortText": f"{item.label.startswith('not-'):d}{rank:04}",
            "textEdit": {"range": where, "newText": new_text if snippets else without_placeholders(new_text)},
            "insertTextFormat": 2 if snippets else 1,
        }
        if snippets and "\n" in new_text:
            one["insertTextMode"] = _ADJUST_INDENTATION
        if is_quoted:
            one["filterText"] = f'"{item.label}"'
        if item.docs:
            one["documentation"] = {"kind": "markdown", "value": item.docs}
        if item.detail:
            one["detail"] = item.detail
        if item.leads_on and is_vs_code:
            one["command"] = _SUGGEST_AGAIN
        items.append(one)
    return {"isIncomplete": False, "items": items}


def code_lens(lens: Lens, uri: str) -> dict[str, Any]:
    action, start = lens.action, {"line": lens.line, "character": 0}
    if isinstance(action, Wish):
        named = {"uri": uri, "case": action.case, "line": action.line, "turn": action.turn, "sample": action.sample}
        argument = {name: value for name, value in named.items() if value is not None}
        argument |= {name: True for name in ("regrade", "audit") if getattr(action, name)}
    else:
        argument = {
            name: value.as_uri() if isinstance(value, Path) else value for name, value in action._asdict().items()
        }
    command = {"title": lens.title, "command": _COMMANDS[type(action)], "arguments": [argument]}
    return {"range": {"start": start, "end": start}, "command": command}
