"""Watches the projects' stores for what other processes write. It reads them on another thread."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Hashable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct

from evalens.model.changes import Baseline
from evalens.project import disk
from evalens.store.database import StoreError, database_path

if TYPE_CHECKING:
    from evalens.store.store import Store, Written

T = TypeVar("T")


class _Seen(Struct):
    stamp: Hashable = None
    # Changes when the store is replaced, loses runs, or has a baseline set or cleared.
    identity: Hashable = None
    last: int = 0


class Stores:
    def __init__(self, complain: Callable[[str], None]) -> None:
        self._complain = complain
        self._seen: dict[Path, _Seen] = {}
        # The ids of the runs that this server started, whose results it has already.
        self.own_runs: set[str] = set()

    async def cases(self, root: Path, suite: Path) -> set[str]:
        """Which of a suite's cases have results. From here on, `news` tells of the others."""
        if root not in self._seen:
            seen = self._seen[root] = _Seen(_stamp(root))
            found = await self._read(root, lambda store: (store.identity(), store.last_number()))
            seen.identity, seen.last = found or (None, 0)
        return await self._read(root, lambda store: store.cases(suite)) or set()

    def identity(self, root: Path) -> Hashable:
        return self._seen[root].identity if root in self._seen else None

    async def baseline(self, root: Path, suite: Path) -> Baseline | None:
        return await self._read(root, lambda store: store.baseline_for(suite))

    async def news(self, root: Path) -> list[Written] | None:
        """The results that others have stored since the last look. None if any may have changed."""
        seen = self._seen.get(root)
        if seen is None or seen.stamp == (stamp := _stamp(root)):
            return []
        seen.stamp = stamp

        def look(store: Store) -> tuple[Hashable, int, list[Written]]:
            identity, last = store.identity(), store.last_number()
            written = store.written_after(seen.last) if seen.identity in (None, identity) else []
            return identity, written[-1].number if written else last, written

        before = seen.identity
        seen.identity, seen.last, written = await self._read(root, look) or (None, 0, [])
        return [one for one in written if one.run not in self.own_runs] if before in (None, seen.identity) else None

    async def _read(self, root: Path, read: Callable[[Store], T]) -> T | None:
        def work() -> T:
            from evalens.store.store import Store

            with closing(Store(root)) as store:
                return read(store)

        try:
            return await asyncio.to_thread(work) if os.path.lexists(database_path(root)) else None
        except StoreError as error:
            self._complain(str(error))
            return None


def _stamp(root: Path) -> Hashable:
    """A reader makes an empty log, and removes it again."""
    path = database_path(root)
    log = disk.stamp(path.with_name(f"{path.name}-wal"))
    return disk.stamp(path), log if log and log[-1] else None
