"""Runs a candidate on this machine, with no isolation."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Mapping
from pathlib import Path

from evalens.model.observation import Sources
from evalens.model.targets import ProgramTarget
from evalens.targets.processes import Child, find_program
from evalens.targets.programs.candidate import Candidate
from evalens.targets.programs.process import Process

# Windows starts little without these.
_NEEDED = ("SYSTEMROOT", "PATHEXT") if os.name == "nt" else ()


class Local:
    def __init__(self, candidate: Candidate, spec: ProgramTarget, python: str, mark: Mapping[str, str]) -> None:
        self.candidate = candidate
        self.spec = spec
        self.python = python
        self.mark = mark
        self.runtime: Sources = ()

    def process(self, scratch: Path) -> Process:
        # Nothing here is read-only, so each case gets a copy of its own.
        if not (workspace := scratch / "candidate").exists():
            self.candidate.copy_to(workspace)
        program, *arguments = self.candidate.arguments(self.python, str(workspace), str(scratch / "state"))
        needed = {name: os.environ[name] for name in _NEEDED if name in os.environ}
        env = {"PATH": os.defpath, "LANG": "C.UTF-8", **needed, **self.mark, **self.spec.env}
        command = [find_program(program, workspace, None), *arguments]
        return _LocalProcess(command, workspace, env, self.spec.max_output_bytes)


class _LocalProcess(Process):
    def __init__(self, command: list[str], folder: Path, env: dict[str, str], limit: int) -> None:
        super().__init__(limit)
        self._launch = command, folder, env
        self._child: Child | None = None
        self._watcher: asyncio.Task[None] | None = None

    async def start(self) -> None:
        self._child = await Child.start(*self._launch, limit=None, on_output=self.received)
        self._watcher = asyncio.create_task(self._watch(self._child))

    async def _watch(self, child: Child) -> None:
        await child.exited()
        await child.drain()
        self.ended(child.exit_code or 0)

    def write(self, data: bytes, last: bool = False) -> None:
        assert self._child is not None
        self._child.write(data, last)

    async def kill(self) -> None:
        if self._child and self._watcher:
            self._watcher.cancel()
            await asyncio.wait([self._watcher])
            await self._child.end()
