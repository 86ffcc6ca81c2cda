"""The part of a suite that is to be run or re-graded."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import replace

from evalens.formats.interface import Pick
from evalens.lsp.pacing import make_room
from evalens.model.suite import Case, Suite
from evalens.project.link import Link

CASES_AT_ONCE = 100


class Part(NamedTuple):
    link: Link
    picks: list[Pick] | None
    # Ids of cases or of rows, which narrow the picks.
    only: Collection[str] | None = None
    without: Collection[str] = ()

    async def lower(self) -> Suite:
        """It pauses now and then, to let keystrokes through."""
        suite, cases = self.link.linked.suite(self.picks), []
        for number, case in enumerate(suite.cases, 1):
            if kept := self._narrow(case):
                cases.append(kept)
            if number % CASES_AT_ONCE == 0:
                await make_room()
        return replace(suite, cases=cases, is_whole=suite.is_whole and self.only is None and not self.without)

    def _narrow(self, case: Case) -> Case | None:
        if case.id in self.without:
            return None
        is_named = self._names(case)
        if not case.rows:
            # A case with a mistake may have no rows because of it, and says so in their place.
            return case if is_named or case.errors else None
        if is_named and not self.without:
            return case
        named = ((f"{case.id}[{row.id}]", row) for row in case.rows)
        rows = tuple(row for name, row in named if name not in self.without and (is_named or name in (self.only or ())))
        return replace(case, rows=rows) if rows else None

    def _names(self, case: Case) -> bool:
        if self.only is None or case.id in self.only:
            return True
        # Only the runner can tell a generator's cases apart, so naming one names them all.
        return bool(case.generator) and any(one.startswith(f"{case.id}[") for one in self.only)


def size_of(suite: Suite) -> int:
    return sum(map(_size, suite.cases))


def _size(case: Case) -> int:
    return 1 if case.rows is None else len(case.rows)


def result_count(suite: Suite, sample: int | None) -> int:
    """About how many times a run of it calls a target."""
    attempts = sum(case.repeat * _size(case) for case in suite.cases)
    share = min(1, sample / size) if sample and (size := size_of(suite)) else 1
    return round(attempts * share * len(suite.targets))
