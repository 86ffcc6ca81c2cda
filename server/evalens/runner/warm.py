"""What stays warm from one run to the next. None of it holds the user's code."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from evalens.formats import signs
from evalens.formats.interface import Unreadable
from evalens.graders.patterns import Patterns
from evalens.project import disk
from evalens.runner.control import uninterrupted
from evalens.targets.errors import CallError
from evalens.targets.node import Spare
from evalens.targets.secrets import Secrets
from evalens.targets.services import Services

if TYPE_CHECKING:
    from evalens.store.store import Store


class Runner:
    def __init__(self) -> None:
        self.patterns = Patterns()
        # A runaway pattern that is being typed must not hold up a run.
        self.live_patterns = Patterns()
        self.spare = Spare()
        self.stand_ins: dict[Path, Store] = {}
        # Two runs of one suite would tear down each other's set-up.
        self.hook_locks: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def __aenter__(self) -> Runner:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await uninterrupted(asyncio.gather(self.patterns.close(), self.live_patterns.close(), self.spare.close()))
        for store in self.stand_ins.values():
            store.close()

    async def get_ready_for(self, file: Path, root: Path) -> None:
        """Has Node.js start on another core while the file is read. A wrong guess costs only an idle process."""
        with suppress(CallError, Unreadable):
            if signs.seems_to_run_javascript(disk.read_start(file, signs.SAMPLE)):
                services = Services(root, Secrets(), None, {})
                await self.spare.start(services.node_launch(file.parent, services.environment.from_files(file.parent)))
