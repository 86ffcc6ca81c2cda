"""Parses a file whole where an edit calls for that. A large one is parsed on another thread, after a pause."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from pathlib import Path

from evalens.project.workspace import Workspace

# A file within both of these is parsed in a few milliseconds.
_QUICK_LINES = 1000
_QUICK_CHARACTERS = 40_000
_PAUSE = 0.05


class Parser:
    def __init__(self, workspace: Workspace, on_parsed: Callable[[Path], None]) -> None:
        """`on_parsed` hears of those that were parsed on the other thread."""
        self._workspace = workspace
        self._on_parsed = on_parsed
        self._tasks: dict[Path, asyncio.Task[None]] = {}

    @property
    def is_busy(self) -> bool:
        return bool(self._tasks)

    def is_behind(self, path: Path) -> bool:
        return path in self._tasks

    def catch_up(self, path: Path) -> None:
        for source in self._workspace.behind(path):
            if self.is_behind(path):
                return
            lines = source.document.buffer.lines
            if len(lines) <= _QUICK_LINES and sum(map(len, lines)) <= _QUICK_CHARACTERS:
                source.catch_up()
            else:
                self._tasks[path] = asyncio.create_task(self._parse_aside(path))

    async def settled(self) -> None:
        """Wait until every file is parsed as it now stands."""
        while self._tasks:
            await asyncio.wait(list(self._tasks.values()))

    async def _parse_aside(self, path: Path) -> None:
        try:
            while behind := self._workspace.behind(path):
                source, buffer = behind[0], behind[0].document.buffer
                edit = buffer.last_edit
                await asyncio.sleep(_PAUSE)
                if edit is buffer.last_edit:
                    plan = await asyncio.to_thread(source.plan, list(buffer.lines), edit)
                    if edit is buffer.last_edit and not source.document.is_current:
                        source.adopt(plan)
        finally:
            del self._tasks[path]
        self._workspace.unlink(path)
        self._on_parsed(path)
