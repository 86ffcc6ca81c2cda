"""One project's stored runs. The editor and any number of terminals can use it at once."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from evalens.model.observation import Sources
from evalens.model.results import Result, Summary
from evalens.store.codec import Codec
from evalens.store.database import connect, connect_in_memory, damaged, database_path, explained, transaction


class RunInfo(NamedTuple):
    id: str
    started: float
    conditions: Mapping[str, Any]


class Written(NamedTuple):
    """Which result was stored, and by which run."""

    number: int
    run: str
    suite: Path
    case: str
    parent: str


class Store:
    """Every method raises StoreError."""

    def __init__(self, root: Path, in_memory: bool = False) -> None:
        self.path = database_path(root)
        self._connection = connect_in_memory() if in_memory else connect(self.path)
        self._codec = Codec(root, self._keep_sources, self._fetch_sources)
        self._run_numbers: dict[str, int] = {}
        self._source_numbers: dict[Sources, int] = {}
        self._sources: dict[int, Sources] = {}

    def close(self) -> None:
        self._connection.close()

    @cached_property
    def key(self) -> bytes:
        """Environment values are hashed with this. It never leaves the store, so no report helps to guess one."""
        with self._reading():
            return bytes(self._rows("SELECT value FROM meta WHERE name = 'key'")[0][0])

    def add_result(self, run: RunInfo, result: Result) -> None:
        """Each is committed by itself, so a killed run loses none that finished."""
        # What was not graded in full must not hide the output and the verdicts that it started from.
        made = None if result.is_regraded and result.waits else result.fingerprint
        with self._writing(run) as number:
            self._rows(
                "INSERT INTO results (run, suite, name, parent, target, status, input, data) VALUES (?,?,?,?,?,?,?,?)",
                number,
                self._codec.name_of(result.suite),
                result.case,
                result.parent or result.case,
                result.target,
                result.status,
                made and made.input,
                self._codec.write(result),
            )

    def add_summary(self, run: RunInfo, suite: Path, summary: Summary) -> None:
        with self._writing(run) as number:
            name, data = self._codec.name_of(suite), self._codec.write(summary)
            self._rows("INSERT OR REPLACE INTO summaries VALUES (?,?,?)", number, name, data)

    def latest(self, suite: Path, case: str, parent: str | None, target: str) -> Result | None:
        """The last result for which the target was called."""
        where = "suite = ? AND parent = ? AND name = ? AND target = ? AND (input IS NOT NULL) = 1"
        return self._last(where, self._codec.name_of(suite), parent or case, case, target)

    def latest_row(self, suite: Path, parent: str, target: str, sent: str) -> Result | None:
        """Finds a row by what it sent, since a row that is added above it changes its number."""
        where = "input = ? AND name != parent AND +suite = ? AND parent = ? AND target = ?"
        return self._last(where, sent, self._codec.name_of(suite), parent, target)

    def cases(self, suite: Path) -> set[str]:
        """The ids of the cases that have results. A case with rows counts as one."""
        with self._reading():
            rows = self._rows("SELECT DISTINCT parent FROM results WHERE suite = ?", self._codec.name_of(suite))
            return {parent for (parent,) in rows}

    def identity(self) -> tuple[bytes, int]:
        """Changes when the store is replaced, or a run is deleted from it."""
        query = "SELECT coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'runs'), 0) - count(*) FROM runs"
        with self._reading():
            return self.key, self._rows(query)[0][0]

    def last_number(self) -> int:
        with self._reading():
            return int(self._rows("SELECT coalesce(max(number), 0) FROM results")[0][0])

    def written_after(self, number: int) -> list[Written]:
        query = (
            "SELECT results.number, runs.id, suite, name, parent FROM results JOIN runs ON runs.number = run"
            " WHERE results.number > ? ORDER BY results.number"
        )
        with self._reading():
            return [Written(row[0], row[1], self._codec.path_of(row[2]), *row[3:]) for row in self._rows(query, number)]

    def _last(self, where: str, *values: str) -> Result | None:
        with self._reading():
            rows = self._rows(f"SELECT data FROM results WHERE {where} ORDER BY number DESC LIMIT 1", *values)
            return self._codec.read_result(rows[0][0]) if rows else None

    def _rows(self, query: str, *values: Any) -> list[Any]:
        # SQLite takes no half of a surrogate pair, which a JSON file can put in an id.
        clean = [one.encode(errors="replace").decode() if isinstance(one, str) else one for one in values]
        return self._connection.execute(query, clean).fetchall()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with explained(self.path):
            try:
                yield
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError, sqlite3.DataError):
                raise damaged(self.path, "a record in it cannot be read") from None

    @contextmanager
    def _writing(self, run: RunInfo) -> Iterator[int]:
        """A run is added with its first record, so a store that turns out to be damaged is not changed at all."""
        try:
            with explained(self.path), transaction(self._connection):
                if run.id not in self._run_numbers:
                    # `OR IGNORE` would use up a number, which `identity` takes for a deleted run.
                    insert = (
                        "INSERT INTO runs (id, started, conditions)"
                        " SELECT ?1, ?2, ?3 WHERE NOT EXISTS (SELECT 1 FROM runs WHERE id = ?1)"
                    )
                    self._rows(insert, run.id, run.started, json.dumps(run.conditions))
                    self._run_numbers[run.id] = self._rows("SELECT number FROM runs WHERE id = ?", run.id)[0][0]
                yield self._run_numbers[run.id]
        except BaseException:
            self._run_numbers.clear()
            self._source_numbers.clear()
            raise

    def _keep_sources(self, sources: Sources) -> int:
        if sources not in self._source_numbers:
            self._rows("INSERT OR IGNORE INTO sources (data) VALUES (?)", data := json.dumps(sources))
            self._source_numbers[sources] = self._rows("SELECT number FROM sources WHERE data = ?", data)[0][0]
        return self._source_numbers[sources]

    def _fetch_sources(self, number: int) -> Sources:
        if number not in self._sources:
            pairs = json.loads(self._rows("SELECT data FROM sources WHERE number = ?", number)[0][0])
            self._sources[number] = tuple((str(name), str(digest)) for name, digest in pairs)
        return self._sources[number]
