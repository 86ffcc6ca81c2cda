"""One project's stored runs. The editor and any number of terminals can use it at once."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from evalens.model.finished import RunInfo, names_of
from evalens.model.observation import VARIABLE, Fingerprint, Sources
from evalens.model.results import NO_JUDGE, Result, Summary
from evalens.store.codec import Codec
from evalens.store.database import connect, connect_in_memory, damaged, database_path, explained, key_of, transaction

if TYPE_CHECKING:
    from evalens.model.changes import Baseline

# A value of the column `failing`, beside 0 and 1.
_OUTAGE = 2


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
        self.root = root
        self.path = database_path(root)
        self._connection = connect_in_memory() if in_memory else connect(self.path)
        self._codec = Codec(root, self._keep_sources, self._fetch_sources)
        self._run_numbers: dict[str, int] = {}
        self._described: set[Hashable] = set()
        self._source_numbers: dict[Sources, int] = {}
        self._sources: dict[int, Sources] = {}

    def close(self) -> None:
        self._connection.close()

    @cached_property
    def key(self) -> bytes:
        """Environment values are hashed with this. It never leaves the store, so no report helps to guess one."""
        with self._reading():
            return key_of(self._connection)

    def begin(self, run: RunInfo) -> None:
        with self._writing(run):
            pass

    def add_results(self, run: RunInfo, results: Iterable[Result], replaces: bool = False) -> None:
        """In one commit. A resumed run `replaces` its own."""
        with self._writing(run) as number:
            for result in results:
                self._add_result(number, result, replaces)

    def _add_result(self, run: int, result: Result, replaces: bool) -> None:
        key = self._codec.name_of(result.suite), result.case, result.parent or result.case, result.target
        made, failing = self._standing(result, key)
        if replaces:
            where = "+run = ? AND suite = ? AND name = ? AND parent = ? AND target = ?"
            self._rows(f"DELETE FROM results WHERE {where}", run, *key)
        self._rows(
            "INSERT INTO results (run, suite, name, parent, target, status, failing, input, made, data)"
            " VALUES (?,?,?,?,?,?,?,?,?,?)",
            run,
            *key,
            result.status,
            failing,
            made and made.input,
            made and made.time,
            self._codec.write_result(result),
        )

    def _standing(self, result: Result, key: tuple[str, str, str, str]) -> tuple[Fingerprint | None, int | None]:
        """Its fingerprint, unless an earlier result is to stay the case's latest, and its `failing`."""
        made, failing = result.fingerprint, _failing(result)
        if made and result.is_regraded:
            where = "suite = ? AND name = ? AND parent = ? AND target = ? AND (input IS NOT NULL) = 1"
            newest = self._rows(f"SELECT made, input FROM results WHERE {where} ORDER BY number DESC LIMIT 1", *key)
            if newest and newest[0][0] > made.time and (newest[0][1] == made.input or not result.parent):
                # A run overtook this re-grade.
                return None, None
            return None if _is_ungraded(result) else made, failing
        if made and result.status == "error" and not any(one.observation for one in result.attempts):
            # An expired key or a server that is down must not cost the output that the same call gave before.
            before = self.latest(result.suite, result.case, result.parent, result.target)
            was = before.fingerprint if before and before.output is not None else None
            if was and _is_same_call(was, made):
                return None, _OUTAGE
        return made, failing

    def add_summary(self, run: RunInfo, suite: Path, summary: Summary) -> None:
        with self._writing(run) as number:
            name, data = self._codec.name_of(suite), self._codec.write(summary)
            self._rows("INSERT OR REPLACE INTO summaries VALUES (?,?,?)", number, name, data)
            # The commit may not have been known when the first result came.
            if (run.id, run.commit) not in self._described:
                self._rows("UPDATE runs SET data = ? WHERE number = ?", self._codec.write(run), number)
                self._described.add((run.id, run.commit))

    def reopen(self, run: RunInfo, suite: Path, due: Collection[tuple[str, str]]) -> None:
        """Makes a suite unfinished again. Of its results, only those of the cases and targets that are `due` stay."""
        with self._writing(run) as number:
            where = "WHERE run = ? AND suite = ?", number, self._codec.name_of(suite)
            self._rows(f"DELETE FROM summaries {where[0]}", *where[1:])
            for row, *pair in self._rows(f"SELECT number, name, target FROM results {where[0]}", *where[1:]):
                if tuple(pair) not in due:
                    self._rows("DELETE FROM results WHERE number = ?", row)

    def baseline_for(self, suite: Path) -> Baseline | None:
        """Of the baselines that have this suite, the one that was set last."""
        from evalens.model.changes import Baseline
        from evalens.store.snapshot import read_snapshot

        names = names_of(self.root, self._codec.name_of(suite))
        with self._reading():
            for name, text in self._rows("SELECT name, data FROM baselines ORDER BY set_at DESC"):
                if any(json.dumps(one) in text for one in names):
                    run = read_snapshot(json.loads(text), self.root)
                    if found := [one for one in run.info.suites if one.name in names]:
                        return Baseline(name, run.by_suite[max(found, key=lambda one: len(one.name)).file])
        return None

    def latest(self, suite: Path, case: str, parent: str | None, target: str) -> Result | None:
        """The last result for which the target was called."""
        where = "suite = ? AND parent = ? AND name = ? AND target = ? AND (input IS NOT NULL) = 1"
        return self._last(where, self._codec.name_of(suite), parent or case, case, target)

    def outage(self, suite: Path, case: str, parent: str | None, target: str) -> Result | None:
        """An error since the last output, in which the target gave no answer, and that was no mistake in the text."""
        key = "suite = ?1 AND parent = ?2 AND name = ?3 AND target = ?4"
        called = f"SELECT max(number) FROM results WHERE {key} AND (input IS NOT NULL) = 1"
        where = f"{key} AND (input IS NOT NULL) = 0 AND failing = {_OUTAGE} AND number > ({called})"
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

    def identity(self) -> Hashable:
        """Changes when the store is replaced, a run is deleted from it, or a baseline is set or cleared."""
        query = "SELECT coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'runs'), 0) - count(data) FROM runs"
        with self._reading():
            return self.key, self._rows(query)[0][0], tuple(self._rows("SELECT name, set_at FROM baselines"))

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
        clean = [
            one.encode(errors="replace").decode() if isinstance(one, str) and not one.isascii() else one
            for one in values
        ]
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
        """Adds the run if it is not there, in the same transaction, so a damaged store is not changed at all."""
        try:
            with explained(self.path), transaction(self._connection):
                if run.id not in self._run_numbers:
                    # `OR IGNORE` would use up a number, which `identity` takes for a deleted run.
                    insert = (
                        "INSERT INTO runs (id, started, origin, data)"
                        " SELECT ?1, ?2, ?3, ?4 WHERE NOT EXISTS (SELECT 1 FROM runs WHERE id = ?1)"
                    )
                    self._rows(insert, run.id, run.started, run.origin, self._codec.write(run))
                    self._run_numbers[run.id] = self._rows("SELECT number FROM runs WHERE id = ?", run.id)[0][0]
                yield self._run_numbers[run.id]
        except BaseException:
            self._run_numbers.clear()
            self._described.clear()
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


def _is_same_call(before: Fingerprint, now: Fingerprint) -> bool:
    """A variable may differ, as a key does. A call that failed may also have got through fewer turns."""
    sources = dict(before.sources)
    is_same_code = all(sources.get(name, one) == one for name, one in now.sources if not name.startswith(VARIABLE))
    return is_same_code and (before.input == now.input or before.turns != now.turns)


def _is_ungraded(result: Result) -> bool:
    """It must not hide the output and the verdicts that it started from."""
    skips = (
        one.status == "skipped" or any(grade.message == NO_JUDGE for grade in one.assertions) for one in result.attempts
    )
    return bool(result.waits) or any(skips)


def _failing(result: Result) -> int | None:
    if result.status == "skipped" or (result.status == "passed" and result.up_to is not None):
        return None
    if result.status == "error" and not (
        result.fingerprint or any(one.place.finding for one in result.deciding.faults)
    ):
        return _OUTAGE
    return result.status != "passed" and not result.is_excused
