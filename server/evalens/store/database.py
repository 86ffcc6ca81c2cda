"""Opens a project's database, and makes it if there is none. One that is not ours to use is never written to."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evalens.store.seal import seal_of

FORMAT_VERSION = 1
# "EVLN", which tells our file from any other SQLite file.
_APPLICATION_ID = 0x45564C4E
_IDENTITY = {"application_id": _APPLICATION_ID, "user_version": FORMAT_VERSION}
_BUSY_SECONDS = 10.0
_TABLES = """
CREATE TABLE meta (name TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    started REAL NOT NULL,
    origin TEXT NOT NULL,
    -- Null once it is pruned, while it still has some case's last result.
    data TEXT
);
-- A suite that has results in a run, but no summary, was interrupted.
CREATE TABLE summaries (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    suite TEXT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (run, suite)
);
-- Thousands of results share one list of the files and settings that produced them.
CREATE TABLE sources (number INTEGER PRIMARY KEY, data TEXT NOT NULL UNIQUE);
CREATE TABLE results (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    suite TEXT NOT NULL,
    name TEXT NOT NULL,
    parent TEXT NOT NULL,
    target TEXT NOT NULL,
    status TEXT NOT NULL,
    -- Not 0 if `run --failed` repeats it. Null where it is no verdict on the case.
    failing INTEGER,
    -- The hash of what was sent, and when. Null where no call was made, or an earlier output is to be kept.
    input TEXT,
    made REAL,
    data TEXT NOT NULL
);
CREATE TABLE baselines (name TEXT PRIMARY KEY, set_at REAL NOT NULL, run TEXT, data TEXT NOT NULL);
CREATE INDEX results_by_run ON results (run, status);
CREATE INDEX results_by_case ON results (suite, parent, name, target, input IS NOT NULL);
CREATE INDEX results_by_input ON results (input) WHERE name != parent
"""


class StoreError(Exception):
    """The store cannot be used. The message says why, and what to do."""


class ForeignStore(StoreError):
    """It was made by another user or on another machine."""


def database_path(root: Path) -> Path:
    return root / ".evalens" / "evalens.db"


def connect(path: Path, trust: bool = False) -> sqlite3.Connection:
    """Raises StoreError. With `trust`, a store that was made elsewhere becomes this user's too."""
    with explained(path):
        if any(one.is_symlink() for one in (path.parent, path)) or (path.exists() and not path.is_file()):
            # A cloned repository could otherwise have us write anywhere.
            raise StoreError(f"{path} is not a regular file in a regular folder, so evalens does not use it.")
        if not path.exists():
            _make_folder(path.parent)
        connection = _prepared(sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None), path)
        try:
            if trust:
                _seal(connection)
            if not connection.execute("SELECT 1 FROM meta WHERE name = ?", [seal_of(key_of(connection))]).fetchone():
                raise ForeignStore(
                    f"{path} was made by another user or on another machine, so evalens does not use its results."
                    f" If they are yours, run `evalens runs trust` in {path.parents[1]}. If not, delete its folder."
                )
        except BaseException:
            connection.close()
            raise
        return connection


def key_of(connection: sqlite3.Connection) -> bytes:
    """Each store gets a random one."""
    row = connection.execute("SELECT CAST(value AS BLOB) FROM meta WHERE name = 'key'").fetchone()
    if not row or not row[0]:
        raise sqlite3.DatabaseError("it has no key")
    return bytes(row[0])


def _seal(connection: sqlite3.Connection) -> None:
    """Other seals stay: a host and its container take turns with one store."""
    connection.execute("INSERT OR IGNORE INTO meta VALUES (?, 'seal')", [seal_of(key_of(connection))])


def _make_folder(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    ignore = folder / ".gitignore"
    # A full disk can have left it empty.
    if not ignore.is_symlink() and not (ignore.exists() and ignore.stat().st_size):
        ignore.write_text("*\n", encoding="utf-8")


def connect_in_memory() -> sqlite3.Connection:
    return _prepared(sqlite3.connect(":memory:", isolation_level=None), Path(":memory:"))


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise damaged(path, str(error)) from None
        raise StoreError(f"{path} cannot be used: {getattr(error, 'strerror', None) or error}.") from None


def damaged(path: Path, cause: str) -> StoreError:
    return StoreError(f"{path} is damaged ({cause}), and is left as it is. Move it away to start a new one.")


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def _prepared(connection: sqlite3.Connection, path: Path) -> sqlite3.Connection:
    try:
        connection.execute("PRAGMA trusted_schema = OFF")
        if _is_blank(connection):
            _create(connection)
        owner, version = (connection.execute(f"PRAGMA {name}").fetchone()[0] for name in _IDENTITY)
        if owner != _APPLICATION_ID:
            raise damaged(path, "it is not an evalens store")
        if version != FORMAT_VERSION:
            raise StoreError(
                f"{path} has format {version}, from a newer evalens, and is left as it is. Upgrade evalens to use it."
            )
        # With a write-ahead log, a commit then survives a killed process without waiting for the disk.
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA foreign_keys = ON")
    except BaseException:
        connection.close()
        raise
    return connection


def _is_blank(connection: sqlite3.Connection) -> bool:
    return connection.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def _create(connection: sqlite3.Connection) -> None:
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # When two processes make this change at once, SQLite refuses one without waiting.
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    with transaction(connection):
        if _is_blank(connection):
            for statement in _TABLES.split(";"):
                connection.execute(statement)
            connection.execute("INSERT INTO meta VALUES ('key', ?)", [os.urandom(32)])
            _seal(connection)
            for name, value in _IDENTITY.items():
                connection.execute(f"PRAGMA {name} = {value}")
