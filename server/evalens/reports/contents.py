"""What a report is made from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct

from evalens.model.finished import FinishedRun, RunInfo
from evalens.model.results import Measurement, Summary

if TYPE_CHECKING:
    from evalens.reports.comparison import Comparison

# How many cases a report for people lists by default.
MOST_LISTED = 50


class Listed(NamedTuple):
    """A stored run, without its results."""

    info: RunInfo
    summary: Summary


class Contents(Struct, frozen=True):
    run: FinishedRun
    # Against a baseline.
    comparison: Comparison | None = None
    # Finds the runs to chart it among, oldest first.
    earlier: Callable[[], Sequence[Listed]] = tuple
    # For the formats that people read: whether passes and outputs are shown, and how many cases. 0 is all.
    is_verbose: bool = False
    limit: int = MOST_LISTED

    @property
    def exit_code(self) -> Literal[0, 1, 2]:
        return self.run.summary.exit_code if self.comparison is None else self.comparison.exit_code


def metrics_by_suite(summary: Summary) -> defaultdict[Path, list[Measurement]]:
    found = defaultdict(list)
    for one in summary.metrics:
        found[one.suite].append(one)
    return found
