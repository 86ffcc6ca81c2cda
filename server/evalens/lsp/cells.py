"""Results, tests and metrics in the shapes of docs/protocol.md."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from evalens.ide.board import Posted
from evalens.ide.lenses import has_diff
from evalens.ide.tree import MOST_ROWS, Node
from evalens.lsp.editor import Editor
from evalens.lsp.positions import uri_of
from evalens.model.observation import Exchange
from evalens.model.results import Attempt, Grade, Measurement
from evalens.model.suite import Fault, Place
from evalens.syntax.spans import Span
from evalens.syntax.values import as_text

_PREVIEW = 200
# A cell goes to the client for every result, so it holds only so much. `detail` has all.
_MOST_FAILURES = 10


class Cells:
    def __init__(self, editor: Editor) -> None:
        self.editor = editor

    def location(self, place: Place) -> dict[str, Any]:
        return self.editor.location(place.file, place.span)

    def node(self, suite: Path, node: Node) -> dict[str, Any]:
        block = node.place.block
        span = Span(block.start, (block.start[0] + block.text.rstrip().count("\n"), sys.maxsize))
        named = {"suite": uri_of(suite), "case": node.case, "label": node.label, "tags": list(node.tags)}
        rows = {"rows": node.rows, "hasChildren": 0 < node.rows <= MOST_ROWS}
        return named | rows | self.editor.location(node.place.file, span)

    def suite_node(self, path: Path) -> dict[str, Any]:
        start, uri = {"line": 0, "character": 0}, uri_of(path)
        named: dict[str, Any] = {"suite": uri, "case": None, "label": path.name, "tags": []}
        return named | {"rows": 0, "hasChildren": True, "uri": uri, "range": {"start": start, "end": start}}

    def cell(self, posted: Posted) -> dict[str, Any]:
        result = posted.result
        attempt, made, output = result.deciding, result.fingerprint, result.output
        is_partial = posted.state == "partial"
        note = next((one.note for one in result.attempts if one.waits), attempt.message)
        return {
            "suite": uri_of(result.suite),
            "case": result.case,
            "parent": result.parent,
            "target": result.target,
            "targets": self.editor.board.targets_of(result.suite, result.parent or result.case),
            "tags": list(result.tags),
            "state": "waiting" if is_partial else posted.state,
            "note": f"It needs a run: it passed as far as turn {result.up_to}." if is_partial else note,
            "score": None if posted.state == "changed" else result.score,
            "passes": result.passes,
            "attempts": len(result.attempts),
            "seconds": result.seconds,
            "costUsd": result.cost_usd,
            "madeAt": made and made.time,
            "regraded": result.is_regraded,
            "regression": posted.regression,
            "input": _first_input(attempt),
            "preview": output and output[:_PREVIEW],
            "failures": self._failures(posted) if posted.state in ("failed", "error", "xfailed") else [],
        }

    def _failures(self, posted: Posted) -> list[dict[str, Any]]:
        attempt = posted.result.deciding
        faults = list(attempt.faults)
        if attempt.status == "failed" and attempt.note:
            faults.append(Fault(attempt.note, posted.result.place))
        failures = [self._fault(fault) for fault in faults[:_MOST_FAILURES]]
        for grade in [one for one in attempt.assertions if one.status in ("failed", "error")][:_MOST_FAILURES]:
            diff = {"expected": grade.expected, "actual": grade.actual} if has_diff(grade) else {}
            failures.append(self._fault(Fault(grade.message, grade.place)) | diff)
        return failures

    def _fault(self, fault: Fault) -> dict[str, Any]:
        return {"message": fault.message, "location": self.location(fault.place)}

    def detail(self, posted: Posted) -> dict[str, Any]:
        result = posted.result
        return self.cell(posted) | {
            "location": self.location(result.place),
            "row": result.row and self.location(result.row),
            "history": [self._attempt(attempt) for attempt in result.attempts],
        }

    def _attempt(self, attempt: Attempt) -> dict[str, Any]:
        return {name: getattr(attempt, name) for name in ("status", "note", "score", "seconds")} | {
            "costUsd": attempt.cost_usd,
            "errors": [self._fault(fault) for fault in attempt.faults],
            "turns": [_turn(one) for one in attempt.observation.exchanges] if attempt.observation else [],
            "assertions": [self._grade(grade) for grade in attempt.assertions],
        }

    def _grade(self, grade: Grade) -> dict[str, Any]:
        names = ("type", "label", "status", "score", "message", "turn", "expected", "actual")
        return {name: getattr(grade, name) for name in names} | {"location": self.location(grade.place)}


def _first_input(attempt: Attempt) -> str | None:
    if attempt.observation is None or not attempt.observation.exchanges:
        return None
    sent = attempt.observation.exchanges[0].input
    if isinstance(sent, list) and sent and isinstance(sent[-1], dict) and isinstance(sent[-1].get("content"), str):
        sent = sent[-1]["content"]
    return as_text(sent)[:_PREVIEW]


def _turn(exchange: Exchange) -> dict[str, Any]:
    calls = exchange.tool_calls
    return {
        "input": exchange.input,
        "output": exchange.output,
        "toolCalls": None if calls is None else [call.to_json() for call in calls],
        "inputTokens": exchange.usage.input,
        "outputTokens": exchange.usage.output,
        "seconds": exchange.seconds,
        "costUsd": exchange.cost_usd,
    }


def metric(one: Measurement) -> dict[str, Any]:
    found = {name: getattr(one, name) for name in ("target", "name", "value", "count", "min", "gate")}
    if one.classes is not None:
        found |= {"classes": {name: row._asdict() for name, row in one.classes.items()}, "confusion": one.confusion}
    return found
