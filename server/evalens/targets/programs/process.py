"""One running candidate, wherever it runs."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Protocol

from evalens.model.observation import Sources
from evalens.targets.errors import CallError
from evalens.targets.processes import describe_exit


class Process:
    """What it has written, and how it ended. A backend fills this in from the event loop."""

    def __init__(self, limit: int) -> None:
        self.stdout = bytearray()
        self.stderr = bytearray()
        self.exit_code: int | None = None
        # The backend broke down, through no fault of the candidate's.
        self.outage: CallError | None = None
        self._room = limit
        self._changed = asyncio.Event()

    @property
    def overflowed(self) -> bool:
        return self._room < 0

    def received(self, stream: int, data: bytes) -> None:
        self._room -= len(data)
        if not self.overflowed:
            (self.stderr if stream == 2 else self.stdout).extend(data)
        self._changed.set()

    def ended(self, exit_code: int, outage: CallError | None = None) -> None:
        """Comes after all of its output."""
        self.exit_code, self.outage = exit_code, outage
        self._changed.set()

    async def changed(self) -> None:
        await self._changed.wait()
        self._changed.clear()

    @property
    def ending(self) -> str:
        return describe_exit(self.exit_code or 0)

    async def start(self) -> None:
        """Raises CallError."""
        raise NotImplementedError

    def write(self, data: bytes, last: bool = False) -> None:
        """Never waits. `last` closes its input."""
        raise NotImplementedError

    async def kill(self) -> None:
        """Ends it and all that it started, with no warning, and waits until they are gone."""
        raise NotImplementedError


class Backend(Protocol):
    """Where one candidate runs."""

    runtime: Sources

    def process(self, scratch: Path) -> Process:
        """`scratch` lasts for a case, and has the `state` folder in it."""
