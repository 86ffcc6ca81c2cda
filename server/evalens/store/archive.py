"""A store's runs and baselines as wholes: to list, read, delete and prune."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from evalens.model.finished import Origin, RunInfo
from evalens.model.results import Result, Summary
from evalens.store.database import explained, transaction
from evalens.store.store import Store

# How much of a run is read. A comparison needs no outputs, and a list of failures no results that simply passed.
Detail = Literal["all", "no outputs", "no passes"]

_RUN = "(SELECT number FROM runs WHERE id = ?)"
# For each case on each target: the result that a re-grade starts from, and the one that `--failed` goes by.
_IN_USE = " UNION ".join(
    f"SELECT max(number) FROM results WHERE {column} IS NOT NULL GROUP BY suite, parent, name, target"
    for column in ("input", "failing")
)


class Entry(NamedTuple):
    started: float
    id: str
    origin: Origin


class BaselineInfo(NamedTuple):
    name: str
    # When it was set, in seconds since 1970, and from which run. An exported baseline does not say which.
    set_at: float
    run: str | None


class Failure(NamedTuple):
    case: str
    target: str
    # For a row: its case's id, and the hash of its input.
    row: tuple[str, str] | None


class Archive(Store):
    """Every method raises StoreError."""

    def entries(self) -> list[Entry]:
        with self._reading():
            return [Entry(*row) for row in self._rows("SELECT started, id, origin FROM runs WHERE data IS NOT NULL")]

    def info(self, run: str) -> RunInfo | None:
        with self._reading():
            rows = self._rows("SELECT data FROM runs WHERE id = ? AND data IS NOT NULL", run)
            return self._codec.read(RunInfo, rows[0][0]) if rows else None

    def summaries(self, run: str) -> dict[Path, Summary]:
        with self._reading():
            rows = self._rows(f"SELECT suite, data FROM summaries WHERE run = {_RUN}", run)
            return {self._codec.path_of(suite): self._codec.read(Summary, data) for suite, data in rows}

    def counts(self, run: str) -> Counter[str]:
        with self._reading():
            return Counter(dict(self._rows(f"SELECT status, count(*) FROM results WHERE run = {_RUN} GROUP BY 1", run)))

    def unsummed_cost(self, run: str) -> float | None:
        """What was spent on those of its suites that were interrupted, and so have no summary."""
        query = (
            f"SELECT data FROM results WHERE run = {_RUN} AND instr(data, '\"cost_usd\"')"
            " AND suite NOT IN (SELECT suite FROM summaries WHERE run = results.run)"
        )
        with self._reading():
            # SQLite's own JSON refuses the `Infinity` that a reply can hold.
            attempts = (
                one for (data,) in self._connection.execute(query, [run]) for one in json.loads(data)["attempts"]
            )
            costs = [one["cost_usd"] for one in attempts if "cost_usd" in one]
        return sum(costs) if costs else None

    def results(self, run: str, detail: Detail = "all") -> list[Result]:
        query = f"SELECT data FROM results WHERE run = {_RUN} AND (? OR status != 'passed')"
        with self._reading():
            # One row at a time: all their text at once would take a third as much memory as the results do.
            rows = self._connection.execute(query, (run, detail != "no passes"))
            return [self._codec.read_result(data, detail != "no outputs") for (data,) in rows]

    def failing(self, suite: Path) -> list[Failure]:
        """The cases, with their targets, whose last verdict in any run was a failure or an error."""
        query = (
            "SELECT run, name, target, failing, parent,"
            " CASE WHEN name != parent THEN json_extract(data, '$.definition[0]') END"
            " FROM results WHERE suite = ? AND failing IS NOT NULL ORDER BY number"
        )
        found: dict[tuple[str, str], tuple[int, Failure]] = {}
        # The last run to judge a row's content on a target, under whatever number.
        last: dict[object, int] = {}
        with self._reading():
            for run, case, target, is_failing, parent, said in self._rows(query, self._codec.name_of(suite)):
                # A suite that could not be read had no targets, so any later verdict takes the place of its error.
                found.pop((case, ""), None)
                found.pop((case, target), None)
                if row := (parent, said) if said else None:
                    last[row, target] = run
                if is_failing:
                    found[case, target] = run, Failure(case, target, row)
        return [one for run, one in found.values() if last.get((one.row, one.target), run) == run]

    def delete(self, runs: Iterable[str]) -> None:
        with explained(self.path):
            with transaction(self._connection):
                self._connection.executemany("DELETE FROM runs WHERE id = ?", ([run] for run in runs))
            self._shrink()

    def prune(self, runs: Iterable[str]) -> None:
        """As `delete`, but what the editor shows of each case stays, under a run that is no longer listed."""
        pruned = "(SELECT number FROM runs WHERE data IS NULL)"
        with explained(self.path):
            with transaction(self._connection):
                self._connection.executemany("UPDATE runs SET data = NULL WHERE id = ?", ([run] for run in runs))
                self._rows(f"DELETE FROM summaries WHERE run IN {pruned}")
                self._rows(f"DELETE FROM results WHERE run IN {pruned} AND number NOT IN ({_IN_USE})")
                self._rows("DELETE FROM runs WHERE data IS NULL AND number NOT IN (SELECT run FROM results)")
            self._shrink()

    def _shrink(self) -> None:
        """Deleted text would otherwise stay in the file, and in its log."""
        self._rows("VACUUM")
        self._rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def baselines(self) -> list[BaselineInfo]:
        with self._reading():
            return [BaselineInfo(*row) for row in self._rows("SELECT name, set_at, run FROM baselines")]

    def snapshot(self, name: str) -> str | None:
        with self._reading():
            rows = self._rows("SELECT data FROM baselines WHERE name = ?", name)
            return str(rows[0][0]) if rows else None

    def set_baseline(self, baseline: BaselineInfo, snapshot: str) -> None:
        with explained(self.path):
            self._rows("INSERT OR REPLACE INTO baselines VALUES (?,?,?,?)", *baseline, snapshot)

    def clear_baseline(self, name: str) -> None:
        with explained(self.path):
            self._rows("DELETE FROM baselines WHERE name = ?", name)
