"""Tells a run that is still going from one that was killed, by a lock that ends with its process."""

from __future__ import annotations

import sqlite3
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path

from evalens.model.finished import RunInfo
from evalens.store.database import database_path

# Long enough to outlast another process's look at the lock.
_WAIT_SECONDS = 0.2


class Claim:
    """The lock is SQLite's, on an empty file, since that works on every platform and between threads."""

    def __init__(self, run: RunInfo) -> None:
        """The first suite's store must be open. Where no lock can be made, the run goes on without one."""
        self._path = _path_of(run)
        self._connection: sqlite3.Connection | None = None
        self.is_refused = False
        try:
            self._connection = _locked(self._path)
        except sqlite3.Error as error:
            self.is_refused = error.sqlite_errorname == "SQLITE_BUSY"

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            with suppress(OSError):
                self._path.unlink()


def is_going(run: RunInfo) -> bool:
    """This also clears away the file that a killed run left."""
    if not _path_of(run).exists():
        return False
    with closing(Claim(run)) as claim:
        return claim.is_refused


def _path_of(run: RunInfo) -> Path:
    # An id that was read from a store is not to be trusted with a path.
    name = sha256(run.id.encode(errors="replace")).hexdigest()[:16]
    return database_path(run.suites[0].root).with_name(f"{name}.lock")


def _locked(path: Path) -> sqlite3.Connection | None:
    if path.is_symlink():
        return None
    connection = sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)
    try:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error:
        connection.close()
        raise
    return connection
