"""Tells the client what has changed on the board, in batches."""

from __future__ import annotations

import asyncio
from collections import Counter, defaultdict
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from lsprotocol import types

from evalens.formats.interface import Entry, Linked, Unreadable
from evalens.ide.tree import case_nodes
from evalens.ide.wording import without_links
from evalens.lsp.cells import Cells
from evalens.lsp.editor import Editor
from evalens.lsp.pacing import Timer, make_room
from evalens.lsp.positions import uri_of
from evalens.model.results import Measurement, Result

_DELAY = 0.1
# Metrics and a tree of tests take time in proportion to the suite, so they wait for a pause.
_PAUSE = 0.5
_CELLS_AT_ONCE = 100


class Display:
    def __init__(self, editor: Editor) -> None:
        self.editor = editor
        self.board = editor.board
        self.cells = Cells(editor)
        # Whether the client takes evalens's own notifications.
        self.is_wanted = False
        # The suites whose cases the client has listed.
        self.listed: set[Path] = set()
        self._changed_tests: set[Path] = set()
        self._board_timer = Timer(self._show)
        self._gates_timer = Timer(self._judge_gates)
        self._tests_timer = Timer(self._send_changed_tests)
        self._sender: asyncio.Task[None] | None = None
        self._complaints: set[str] = set()

    def tell(self, message: str) -> None:
        params = types.ShowMessageParams(type=types.MessageType.Warning, message=without_links(message))
        self.editor.server.window_show_message(params)

    def complain(self, problem: str) -> None:
        """Of a store, once."""
        if problem not in self._complaints:
            self._complaints.add(problem)
            self.tell(f"Results are not being stored. {problem}")

    def notify(self, method: str, params: dict[str, Any]) -> None:
        if self.is_wanted:
            self.editor.server.protocol.notify(f"evalens/{method}", params)

    def soon(self) -> None:
        self._board_timer.start(_DELAY)

    def now(self) -> None:
        self._board_timer.cancel()
        self._show()
        self.editor.refresh_lenses(0)

    def _show(self) -> None:
        pins = self.board.pins
        paths, pins.touched = pins.touched, set()
        self.editor.publish(paths)
        self.editor.refresh_lenses_in_turn()
        if self._unmeasured():
            self._gates_timer.restart(_PAUSE)
        if not self.is_wanted:
            self.board.news.clear()
        elif self._sender is None or self._sender.done():
            self._sender = asyncio.create_task(self._send_cells())

    async def sent(self) -> None:
        if self._sender:
            await asyncio.wait([self._sender])

    async def _send_cells(self) -> None:
        while keys := list(islice(self.board.news, _CELLS_AT_ONCE)):
            by_run: defaultdict[int | None, dict[str, list[Any]]] = defaultdict(lambda: {"cells": [], "removed": []})
            for key in keys:
                del self.board.news[key]
                if posted := self.board.get(key):
                    by_run[posted.run]["cells"].append(self.cells.cell(posted))
                else:
                    suite, case, target = key
                    by_run[None]["removed"].append({"suite": uri_of(suite), "case": case, "target": target})
            for run, batch in by_run.items():
                self.notify("results", {"run": run, **batch})
            if self.board.news:
                await make_room()

    def _judge_gates(self) -> None:
        if suites := self._unmeasured():
            for path in suites:
                self.measure(path, only_gated=True)
            self.now()

    def _unmeasured(self) -> set[Path]:
        return self.board.target_counts.keys() - self.board.metrics.keys()

    def measure(self, path: Path, only_gated: bool = False) -> list[Measurement]:
        """The metrics of the results on the board, whichever runs they came from."""
        try:
            metrics = self._metrics(self.editor.workspace.link(path).linked, only_gated)
        except Unreadable:
            metrics = []
        self.board.post_metrics(path, metrics)
        return metrics

    def _metrics(self, linked: Linked, only_gated: bool) -> list[Measurement]:
        from evalens.runner.metrics import Tally

        suite = linked.suite([])
        if only_gated and all(metric.min is None for metric in suite.metrics):
            return []
        current = (one.result for one in self.board.of_suite(suite.file) if one.state != "changed")
        results = [result for result in current if result.up_to is None]
        tally = Tally(suite)
        tally.is_whole = self._covers(results, linked)
        for result in results:
            tally.add(result)
        return list(tally.measurements())

    def _covers(self, results: list[Result], linked: Linked) -> bool:
        """Whether every case and row of the suite has a result from each of its targets."""
        counts = Counter((result.parent or result.case, result.case) for result in results)
        due = partial(self.board.targets_of, linked.source.path)
        done = [parent for (parent, _), count in counts.items() if count >= due(parent)]
        if linked.is_counted:
            return len(done) >= (linked.count(linked.source) or 0)
        # A generator gives any number of results, which must not make up for another case's.
        by_case = Counter(done)
        return len(done) == len(counts) and all(by_case[node.case] >= max(1, node.rows) for node in case_nodes(linked))

    def cases_edited(self, suite: Path, removed: list[Entry], added: list[Entry]) -> None:
        if suite in self.listed and _outline(removed) != _outline(added):
            self.tests_changed(suite)

    def tests_changed(self, suite: Path) -> None:
        if suite in self.listed:
            self._changed_tests.add(suite)
            self._tests_timer.restart(2 * _PAUSE)

    def _send_changed_tests(self) -> None:
        while self._changed_tests:
            self.notify("testsChanged", {"suite": uri_of(self._changed_tests.pop())})


def _outline(entries: list[Entry]) -> list[Any]:
    return [(entry.id, entry.tags, entry.block.text.count("\n")) for entry in entries]
