"""Tells the client what has changed on the board, in batches."""

from __future__ import annotations

import asyncio
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from lsprotocol import types

from evalens.formats.interface import Entry, Unreadable
from evalens.ide.tree import tags_of
from evalens.ide.wording import without_links
from evalens.lsp.cells import Cells
from evalens.lsp.editor import Editor
from evalens.model.results import Measurement
from evalens.runner.metrics import Tally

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
        self._timers: dict[object, asyncio.TimerHandle] = {}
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
        if "board" not in self._timers:
            self._after("board", _DELAY, self.now)

    def now(self) -> None:
        if timer := self._timers.pop("board", None):
            timer.cancel()
        pins = self.board.pins
        paths, pins.touched = pins.touched, set()
        self.editor.publish(paths)
        self.editor.refresh_lenses(0)
        if self._unmeasured():
            self._after("metrics", _PAUSE, self._judge_gates)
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
                    by_run[None]["removed"].append(
                        {"suite": self.cells.suite_uri(key[0]), "case": key[1], "target": key[2]}
                    )
            for run, batch in by_run.items():
                self.notify("results", {"run": run, **batch})
            if self.board.news:
                await asyncio.sleep(0.001)

    def _judge_gates(self) -> None:
        if suites := self._unmeasured():
            for path in suites:
                self.measure(path, only_gated=True)
            self.now()

    def _unmeasured(self) -> set[Path]:
        return self.board.target_counts.keys() - self.board.metrics.keys()

    def measure(self, path: Path, only_gated: bool = False) -> list[Measurement]:
        """The metrics of the results on the board, whichever runs they came from."""
        metrics: list[Measurement] = []
        with suppress(Unreadable):
            linked = self.editor.workspace.link(path).linked
            suite = linked.suite([])
            if not only_gated or any(metric.min is not None for metric in suite.metrics):
                results = [one.result for one in self.board.of_suite(path) if one.state != "changed"]
                results = [result for result in results if result.up_to is None]
                tally = Tally(suite)
                counts = Counter((result.case, result.parent) for result in results)
                whole = sum(
                    count >= self.board.targets_of(path, parent or case) for (case, parent), count in counts.items()
                )
                tally.is_whole = whole >= (linked.count(linked.source) or 0)
                for result in results:
                    tally.add(result)
                metrics = list(tally.measurements())
        self.board.post_metrics(path, metrics)
        return metrics

    def cases_edited(self, suite: Path, removed: list[Entry] | None, added: list[Entry] | None) -> None:
        """None is for a change that may have touched any of them."""
        if suite in self.listed and (removed is None or added is None or _outline(removed) != _outline(added)):
            self._after(suite, 2 * _PAUSE, lambda: self.notify("testsChanged", {"suite": self.cells.suite_uri(suite)}))

    def _after(self, name: object, delay: float, work: Any) -> None:
        if timer := self._timers.get(name):
            timer.cancel()
        self._timers[name] = asyncio.get_running_loop().call_later(delay, work)


def _outline(entries: list[Entry]) -> list[Any]:
    return [(entry.id, tags_of(entry), entry.block.text.count("\n")) for entry in entries]
