"""Node.js workers. Starting one takes far longer than a click's other work, so one can be started ahead."""

from __future__ import annotations

import asyncio
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from evalens.targets.errors import CallError
from evalens.targets.leftovers import new_mark
from evalens.targets.workers import Pool

_SHIM = Path(__file__).parent / "shim" / "worker.cjs"
_ANSWER = "<evalens-answer>"


class Launch(NamedTuple):
    """All that a worker is started with."""

    node: str
    root: Path
    folder: Path
    env: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, root: Path, folder: Path, env: Mapping[str, str]) -> Launch:
        if (node := shutil.which("node", path=env["PATH"])) is None:
            raise CallError("JavaScript needs Node.js 18 or later, and there is no `node` on the PATH.")
        return cls(node, root, folder, tuple(env.items()))


class NodePool(Pool):
    """It may be older than its suite, so it has its own mark for the daemons that its workers start."""

    def __init__(self, launch: Launch) -> None:
        self._daemons = new_mark()
        command = [launch.node, str(_SHIM), str(launch.root), str(launch.folder), _ANSWER]
        super().__init__(command, launch.folder, dict(launch.env) | self._daemons.env, _ANSWER)

    async def close(self) -> None:
        try:
            await super().close()
        finally:
            self._daemons.clear()


class Spare:
    """At most one worker that waits for a run. It has loaded none of the user's code, and so is never out of date."""

    def __init__(self) -> None:
        # What the last run started its workers with.
        self.last: Launch | None = None
        self._ready: tuple[Launch, NodePool] | None = None
        self._changing = asyncio.Lock()

    def pool_for(self, launch: Launch) -> NodePool:
        self.last = launch
        if self._ready and self._ready[0] == launch:
            (_, pool), self._ready = self._ready, None
            return pool
        return NodePool(launch)

    async def start(self, launch: Launch) -> None:
        async with self._changing:
            # These options can have Node load a file of the user's as it starts.
            if "NODE_OPTIONS" in dict(launch.env) or (self._ready and self._ready[0] == launch):
                return
            await self._discard()
            pool = NodePool(launch)
            # A run that needs it will say why it cannot start.
            with suppress(CallError):
                await pool.give_back(await pool.take())
            self._ready = launch, pool

    async def close(self) -> None:
        async with self._changing:
            await self._discard()

    async def _discard(self) -> None:
        if self._ready:
            (_, pool), self._ready = self._ready, None
            await pool.close()
