"""How far a pass rate can be trusted, and whether a change in one is more than noise."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from evalens.model.results import Measurement, Result

SIGNIFICANCE = 0.05
# The point of the normal distribution that leaves 2.5% beyond it.
_Z = 1.959963984540054


class Rate(NamedTuple):
    passed: int
    total: int

    @staticmethod
    def counts(result: Result) -> bool:
        """As in the metric `pass_rate`: an error counts as failed, and `skip` and `xfail` do not count."""
        return result.status == "error" or not (result.status == "skipped" or result.xfail)

    @classmethod
    def of(cls, results: Iterable[Result]) -> Rate:
        counted = [one.status for one in results if cls.counts(one)]
        return cls(counted.count("passed"), len(counted))

    @property
    def value(self) -> float | None:
        return self.passed / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float] | None:
        return None if self.value is None else wilson(self.value, self.total)

    def __str__(self) -> str:
        if self.value is None:
            return "none"
        return f"{percent(self.value)} of {self.total:,} ({span(wilson(self.value, self.total))})"


def wilson(share: float, count: int) -> tuple[float, float]:
    """The 95% Wilson score interval, which stays sound for few cases and near 0 and 1."""
    pull = _Z**2 / count
    middle, reach = share + pull / 2, _Z * math.sqrt((share * (1 - share) + pull / 4) / count)
    return round(max(0.0, middle - reach) / (1 + pull), 9), round((middle + reach) / (1 + pull), 9)


def interval_of(metric: Measurement) -> tuple[float, float] | None:
    """Only a pass rate has one."""
    return wilson(metric.value, metric.count) if metric.name == "pass_rate" and metric.value is not None else None


def mcnemar(worse: int, better: int) -> float:
    """The exact two-sided p-value of so uneven a split of the cases that changed, were each change a coin toss."""
    count = worse + better
    whole = math.lgamma(count + 1) - count * math.log(2)
    chances = (math.exp(whole - math.lgamma(k + 1) - math.lgamma(count - k + 1)) for k in range(min(worse, better) + 1))
    return min(1.0, float(f"{2 * math.fsum(chances):.9g}"))


def percent(share: float) -> str:
    """Never rounds to 100% or 0% from anything else."""
    tenths = round(share * 1000)
    if 0 < share < 1:
        tenths = min(999, max(1, tenths))
    return f"{tenths / 10:g}%"


def span(interval: tuple[float, float]) -> str:
    return " to ".join(map(percent, interval))
