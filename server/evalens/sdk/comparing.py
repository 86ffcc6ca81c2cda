"""Compares runs from code."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from evalens.history.history import History
from evalens.history.merging import merge
from evalens.model.changes import Change, Kind
from evalens.model.finished import FinishedRun
from evalens.project.loading import UsageError
from evalens.reports import comparison as reports
from evalens.reports.colours import without_colour
from evalens.reports.contents import MOST_LISTED
from evalens.reports.formats import render_comparison
from evalens.reports.json_report import comparison_json
from evalens.sdk.collector import collector_paused
from evalens.sdk.parts import StrPath
from evalens.sdk.verdicts import public

# A `Report`, or what the CLI takes: an id, a prefix, `latest`, a baseline, a JSON file, or a folder of shards.
RunLike = FinishedRun | StrPath


def resolve(runs: Sequence[RunLike], folder: Path) -> FinishedRun:
    """One whole run. Several are its shards."""
    with collector_paused(), History(folder) as stored:
        parts = ([one] if isinstance(one, FinishedRun) else stored.parts(os.fspath(one)) for one in runs)
        return merge([one for part in parts for one in part])


def _name(run: RunLike) -> str:
    return "" if isinstance(run, FinishedRun) else os.fspath(run)


@dataclass(frozen=True, repr=False)
class Comparison:
    """What changed between two runs. It is true only if nothing regressed, and that is known."""

    details: reports.Comparison
    _by_kind: dict[Kind, list[Change]] = field(default_factory=dict, init=False, compare=False)

    @property
    def exit_code(self) -> Literal[0, 1, 2]:
        return self.details.exit_code

    @property
    def regressions(self) -> list[Change]:
        return self.of_kind("regression")

    @property
    def fixes(self) -> list[Change]:
        return self.of_kind("fix")

    def of_kind(self, kind: Kind) -> list[Change]:
        """Such as "weakened", "changed", "added", "removed" or "not assessed"."""
        if kind not in get_args(Kind):
            raise UsageError(f"There is no kind of change `{kind}`. The kinds are {', '.join(get_args(Kind))}.")
        if kind not in self._by_kind:
            self._by_kind[kind] = public(self.details.of_kind(kind))
        return self._by_kind[kind]

    @property
    def targets(self) -> list[reports.Shift]:
        """Each target's pass rates, `before` and `after`, and the paired test's `p_value`."""
        return self.details.shifts

    @property
    def differences(self) -> list[str]:
        """The conditions that differ. With any, the runs do not match."""
        return self.details.differences

    def render(self, format: Literal["terminal", "json", "markdown"] = "terminal", *, limit: int = MOST_LISTED) -> str:
        return without_colour(render_comparison(self.details, format, max(0, limit)))

    def to_json(self) -> dict[str, Any]:
        """As `evalens compare --format json` prints it."""
        return comparison_json(self.details)

    def __bool__(self) -> bool:
        return self.exit_code == 0

    def __str__(self) -> str:
        return self.render().rstrip()

    def __repr__(self) -> str:
        return f"<Comparison {len(self.regressions)} regressed, {len(self.fixes)} fixed, exit code {self.exit_code}>"


def compare(before: RunLike, after: RunLike | None = None, *, strict: bool = False) -> Comparison:
    """As `evalens compare`. Each run is a `Report`, an id, a baseline, `latest` or a JSON file."""
    old = resolve([before], Path.cwd())
    with collector_paused(), History(Path.cwd()) as stored:
        new = stored.after(old) if after is None else resolve([after], stored.folder)
        return Comparison(reports.Comparison(old, new, _name(before), strict))


class Gate(NamedTuple):
    """A baseline, found before the run that it is to judge."""

    run: FinishedRun
    name: str
    is_strict: bool

    @classmethod
    def of(cls, baseline: RunLike | None, is_strict: bool, folder: Path) -> Gate | None:
        if baseline is None and is_strict:
            raise UsageError("`strict` goes with `baseline`.")
        return None if baseline is None else cls(resolve([baseline], folder), _name(baseline), is_strict)

    def judge(self, run: FinishedRun) -> Comparison:
        return Comparison(reports.Comparison(self.run, run, self.name, self.is_strict, is_gate=True))
