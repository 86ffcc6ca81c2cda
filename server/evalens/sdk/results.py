"""What the SDK returns for a whole run, and for a dry one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from evalens.history.runs import runs_before
from evalens.model.finished import FinishedRun
from evalens.reports import json_report
from evalens.reports.contents import MOST_LISTED, Contents
from evalens.reports.files import Destination, write_whole
from evalens.reports.formats import Format, render
from evalens.reports.plan import plan_json, plan_lines
from evalens.sdk.collector import collector_paused
from evalens.sdk.comparing import Comparison, Gate
from evalens.sdk.parts import StrPath
from evalens.sdk.verdicts import Result, public

if TYPE_CHECKING:
    from evalens.runner.estimate import Planned


@dataclass(frozen=True, repr=False)
class Report(FinishedRun):
    """A whole run. `report["id"]` is one case's result, and `str(report)` is what the CLI prints."""

    # In file order.
    results: list[Result]
    # Against the `baseline` that it was given.
    comparison: Comparison | None = None

    @classmethod
    def of(cls, run: FinishedRun, results: list[Result], gate: Gate | None) -> Report:
        # A comparison knows results by their identity, so it is given these very ones.
        same = FinishedRun(run.info, run.summary, results)
        return cls(run.info, public(run.summary), results, None if gate is None else gate.judge(same))

    @property
    def exit_code(self) -> Literal[0, 1, 2]:
        """As the CLI's: 0 if all passed or the gates held, 1 if something failed, 2 if there is no telling."""
        return self._contents().exit_code

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    def to_json(self) -> dict[str, Any]:
        """As `evalens run --format json` prints it."""
        with collector_paused():
            return json_report.run_json(self, self._contents().comparison)

    def render(self, format: Format = "terminal", *, verbose: bool = False, limit: int = MOST_LISTED) -> str:
        """As `evalens run --format` prints it, without colours. A `limit` of 0 lists every case."""
        return "".join(render(self._contents(verbose, limit), format))

    def write(self, *files: StrPath, verbose: bool = False, limit: int = MOST_LISTED) -> None:
        """As `--output`: each file's ending says its format, or it is given as "FORMAT=FILE"."""
        for path, format in [Destination.parse(one) for one in files]:
            write_whole(path, render(self._contents(verbose, limit), format))

    def _contents(self, verbose: bool = False, limit: int = MOST_LISTED) -> Contents:
        comparison = None if self.comparison is None else self.comparison.details
        return Contents(self, comparison, lambda: runs_before(self.info, Path.cwd()), verbose, max(0, limit))

    def __getitem__(self, key: str | tuple[str, str]) -> Result:
        """By a case's id, or by that and a target's name."""
        found = self._index.get(key, [])
        if len(found) != 1:
            raise KeyError(f"{len(found)} results match {key!r}. Give a case's id, or its id and a target's name.")
        return found[0]

    @cached_property
    def _index(self) -> dict[object, list[Result]]:
        index: dict[object, list[Result]] = {}
        for one in self.results:
            for key in (one.case, (one.case, one.target)):
                index.setdefault(key, []).append(one)
        return index

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self.render().rstrip()

    def __repr__(self) -> str:
        counts = (f"{getattr(self.summary, name)} {name}" for name in ("passed", "failed", "error", "skipped"))
        return f"<Report {', '.join(counts)}, exit code {self.exit_code}>"


@dataclass(frozen=True)
class Plan:
    """The calls that a run would make, with one item for each case on each target. False if any has a mistake."""

    items: list[Planned] = field(repr=False)

    @property
    def calls(self) -> int:
        """To targets, judges and embeddings together. Tool loops and retries can add more."""
        return sum(one.calls + one.judge_calls + one.embedding_calls for one in self.items)

    @property
    def estimate_usd(self) -> float:
        """It leaves out the targets in `unpriced`."""
        return sum(one.cost_usd for one in self.items)

    @property
    def unpriced(self) -> set[str]:
        return {name for one in self.items for name in one.unpriced}

    def to_json(self) -> dict[str, Any]:
        """As `evalens run --dry-run --format json` prints it."""
        return plan_json(self.items)

    def __bool__(self) -> bool:
        return not any(one.errors for one in self.items)

    def __str__(self) -> str:
        return "\n".join(plan_lines(self.items))
