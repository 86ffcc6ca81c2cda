"""Tells the client how far a run has come: in evalens's own notifications, or else with a progress bar."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from evalens.ide.wording import dollars
from evalens.lsp.display import Display
from evalens.model.results import Summary

TOKEN_PREFIX = "evalens-run-"
# A run that ends sooner than this would only make a bar flash.
_DELAY = 0.15
_INTERVAL = 0.2


class Progress:
    def __init__(self, display: Display, run: int, title: str, ticket: str | None) -> None:
        # None are due until the runner has started it.
        self.total = 0
        self.so_far = Summary()
        self._display = display
        self._run, self._title, self._ticket = run, title, ticket
        self._teller: asyncio.Task[None] | None = None

    def begin(self, total: int, asked_for: dict[str, Any]) -> None:
        self.total = total
        if total and self._display.is_wanted:
            self._notify("started", asked_for)
            self._teller = asyncio.create_task(self._keep_notifying())
        elif self._display.editor.supports("window.work_done_progress"):
            self._teller = asyncio.create_task(self._show_bar())

    async def end(self, stopped: str | None) -> None:
        if self._teller:
            self._teller.cancel()
        if self.total:
            await self._display.sent()
            self._notify("ended", {"stopped": stopped})

    @property
    def _not_passed(self) -> int:
        return self.so_far.failed - self.so_far.xfailed + self.so_far.error

    def _notify(self, state: str, more: dict[str, Any]) -> None:
        params: dict[str, Any] = {
            "run": self._run,
            "ticket": self._ticket,
            "state": state,
            "title": self._title,
            "tests": [],
            "exclude": [],
            "total": self.total,
            "done": self.so_far.total,
            "failed": self._not_passed,
            "costUsd": self.so_far.cost_usd,
            "stopped": None,
        }
        self._display.notify("run", params | more)

    async def _keep_notifying(self) -> None:
        told = 0
        while True:
            await asyncio.sleep(_INTERVAL)
            if told != self.so_far.total:
                told = self.so_far.total
                self._notify("running", {})

    async def _show_bar(self) -> None:
        await asyncio.sleep(_DELAY)
        bars, token = self._display.editor.server.work_done_progress, f"{TOKEN_PREFIX}{self._run}"
        with suppress(JsonRpcException):
            await bars.create_async(token)
            title = f"Running {self._title}"
            bars.begin(token, types.WorkDoneProgressBegin(title=title, cancellable=True, percentage=0))
            try:
                while True:
                    bars.report(token, self._bar())
                    await asyncio.sleep(_INTERVAL)
            finally:
                bars.end(token, types.WorkDoneProgressEnd())

    def _bar(self) -> types.WorkDoneProgressReport:
        parts = [f"{self.so_far.total:,} of {self.total:,}"] if self.total else []
        if self._not_passed:
            parts.append(f"{self._not_passed:,} not passed")
        if self.so_far.cost_usd:
            parts.append(dollars(self.so_far.cost_usd))
        percentage = 100 * self.so_far.total // max(self.total, 1)
        return types.WorkDoneProgressReport(cancellable=True, message=", ".join(parts), percentage=percentage)
