"""Adds a suite's results up as they arrive, into its metrics and its exit code."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from evalens.model.finished import SuiteInfo
from evalens.model.results import NO_JUDGE, Attempt, ClassScores, Grade, Measurement, Result, Summary
from evalens.model.suite import ROUNDING, Metric, Suite

NO_CLASS = "(none)"
_DECIDING = ("pass_rate", "score")
RESOLUTION_RATE = "resolution_rate"
_LONGEST_CLASS = 100


class _Mean(Struct):
    total: float = 0.0
    count: int = 0
    errors: float = 0

    def add(self, value: float | None) -> None:
        """None is an error, which might have been anything from 0 to 1."""
        self.count += 1
        self.total += value or 0
        self.errors += value is None


class _TargetTally(Struct):
    metrics: dict[str, Metric]
    # For each attempt's number, whether every case has passed in it. None once one is an error.
    resolved: dict[int, bool | None] = {}
    means: defaultdict[str, _Mean] = field(default_factory=lambda: defaultdict(_Mean))
    pairs: defaultdict[str, Counter[tuple[str, str]]] = field(default_factory=lambda: defaultdict(Counter))


class Tally:
    def __init__(self, suite: Suite | SuiteInfo) -> None:
        self.suite = suite
        self.is_whole = suite.is_whole
        self._targets = {
            name: _TargetTally({one.name: one for one in suite.metrics if one.target in (None, name)})
            for name in (one if isinstance(one, str) else one.name for one in suite.targets)
        }
        self._has_error = self._has_failure = self._is_broken = False

    def add(self, result: Result) -> None:
        is_error = result.status == "error"
        self._has_error |= is_error
        # It was never rendered. One such result may stand for a whole dataset, so no gate can make up for it.
        self._is_broken |= is_error and result.definition is None
        if result.status == "skipped":
            self.is_whole &= result.message != NO_JUDGE and not result.waits
            self._has_error |= bool(result.waits)
        if result.status == "skipped" or (result.xfail and not is_error) or result.target not in self._targets:
            return
        self._has_failure |= result.status == "failed"
        tally = self._targets[result.target]
        tally.means["pass_rate"].add(None if is_error else result.status == "passed")
        tally.means["score"].add(result.score)
        if "score" in tally.metrics and any(one.message == NO_JUDGE for one in result.assertions):
            # It has failed whatever the judge would say, but its score is not known.
            self.is_whole = False
        if (repeats := len(result.attempts)) > 1:
            tally.means[f"pass@{repeats}"].add(result.passes > 0)
            tally.means[f"pass^{repeats}"].add(result.passes == repeats)
        for attempt in result.attempts:
            if attempt.status != "skipped" and (so_far := tally.resolved.get(attempt.number, True)) is not None:
                tally.resolved[attempt.number] = (
                    None if attempt.status == "error" else so_far and attempt.status == "passed"
                )
            if attempt.status == "error" and not attempt.grades:
                # It got nowhere, so any label may have been among its assertions.
                for name in tally.metrics.keys() - _DECIDING:
                    tally.means[name].add(None)
            for grade in _counted(attempt, tally.metrics) if attempt.status != "skipped" else ():
                self._add_grade(tally, grade, attempt)

    def _add_grade(self, tally: _TargetTally, grade: Grade, attempt: Attempt) -> None:
        label = grade.label or ""
        metric = tally.metrics.get(label)
        if label in _DECIDING or (grade.status == "skipped" and metric is None):
            return
        if grade.message == NO_JUDGE or (grade.status == "skipped" and attempt.waits):
            self.is_whole = False
            return
        is_unknown = grade.status == "error" or (grade.status == "skipped" and attempt.status == "error")
        tally.means[label].add(None if is_unknown else grade.status == "passed")
        if metric and metric.confusion and grade.expected is not None:
            predicted = grade.expected if grade.status == "passed" else grade.actual
            tally.pairs[label][_class_of(grade.expected, grade), _class_of(predicted, grade)] += 1

    def measurements(self) -> Iterator[Measurement]:
        for target, tally in self._targets.items():
            for name in dict.fromkeys((*_DECIDING, *tally.metrics, *sorted(tally.means))):
                mean, metric = self._mean(tally, name), tally.metrics.get(name)
                found = Measurement(
                    self.suite.file,
                    target,
                    name,
                    round(mean.total / mean.count, 12) if mean.count else None,
                    mean.count,
                )
                if metric:
                    found = replace(found, place=metric.place, min=metric.min, gate=self._gate(metric, mean))
                yield _with_classes(found, tally.pairs[name]) if metric and metric.confusion else found

    def _mean(self, tally: _TargetTally, name: str) -> _Mean:
        if name == RESOLUTION_RATE:
            rounds = list(tally.resolved.values())
            return _Mean(rounds.count(True), len(rounds), rounds.count(None))
        if name == "score" and (dimensions := [one for one in tally.metrics.values() if one.weight]):
            parts = [(one.weight or 0, tally.means[one.name]) for one in dimensions]
            return _weighted([part for part in parts if part[1].count or self.is_whole], tally.means[name].count)
        return tally.means[name]

    def _gate(self, metric: Metric, mean: _Mean) -> Literal["held", "missed", "undecided", "not judged"] | None:
        if metric.min is None:
            return None
        if not self.is_whole:
            return "not judged"
        if self._is_broken or (metric.name == RESOLUTION_RATE and mean.errors):
            return "undecided"
        needed = metric.min * mean.count - ROUNDING
        if mean.count and mean.total >= needed:
            return "held"
        return "missed" if mean.count and mean.total + mean.errors < needed else "undecided"

    def conclude(self, summary: Summary) -> None:
        """Gives the suite's summary its metrics and its exit code."""
        self.is_whole &= not summary.stopped
        summary.metrics = list(self.measurements())
        summary.exit_code = 2 if summary.stopped or summary.faults else self.exit_code(summary.metrics)

    def exit_code(self, measurements: list[Measurement]) -> Literal[0, 1, 2]:
        gates = {one.gate for one in measurements}
        if self._is_broken or any(one.name == RESOLUTION_RATE and one.gate == "undecided" for one in measurements):
            return 2
        if any(map(decides, measurements)):
            if "missed" in gates:
                return 1
            return 2 if "undecided" in gates else 0
        if self._has_error or "undecided" in gates:
            return 2
        return 1 if self._has_failure or "missed" in gates else 0


def decides(measurement: Measurement) -> bool:
    """Whether it is a gate that takes the place of its suite's failed cases in the exit code."""
    return measurement.name in (*_DECIDING, RESOLUTION_RATE) and measurement.gate not in (None, "not judged")


def sum_up(suite: SuiteInfo, results: Iterable[Result], stopped: str | None) -> Summary:
    """For results that no one run added up: those of several shards, or of a run that was killed."""
    summary, tally = Summary(stopped=stopped), Tally(suite)
    for result in results:
        tally.add(result)
    tally.conclude(summary)
    return summary


def _class_of(text: str | None, grade: Grade) -> str:
    if not text:
        return NO_CLASS
    return (text.casefold() if grade.ignore_case else text)[:_LONGEST_CLASS]


def _weighted(parts: list[tuple[float, _Mean]], count: int) -> _Mean:
    """The dimensions' shares, as if each of `count` results had them. One that measured nothing is unknown."""
    if not (whole := sum(weight for weight, _ in parts)):
        return _Mean()
    known = sum(weight * one.total / one.count for weight, one in parts if one.count)
    unknown = sum(weight * (one.errors / one.count if one.count else 1) for weight, one in parts)
    return _Mean(count * known / whole, count, count * unknown / whole)


def _counted(attempt: Attempt, metrics: dict[str, Metric]) -> Iterator[Grade]:
    """A dimension counts an attempt once, by the worst of its assertions."""
    dimensions: defaultdict[str, list[Grade]] = defaultdict(list)
    for grade in _labelled(attempt.grades):
        if (metric := metrics.get(grade.label or "")) and metric.weight:
            dimensions[metric.name].append(grade)
        else:
            yield grade
    order = ("failed", "error", "skipped", "passed")
    yield from (min(grades, key=lambda one: order.index(one.status)) for grades in dimensions.values())


def _labelled(grades: Iterable[Grade], outer: str | None = None) -> Iterator[Grade]:
    """A set's members may have labels of their own. A judge's criteria share its label, and count as one."""
    for grade in grades:
        if grade.label and grade.label != outer:
            yield grade
        if grade.children:
            yield from _labelled(grade.children, grade.label or outer)


def _with_classes(found: Measurement, pairs: Counter[tuple[str, str]]) -> Measurement:
    confusion: defaultdict[str, dict[str, int]] = defaultdict(dict)
    predictions: Counter[str] = Counter()
    for (expected, predicted), count in sorted(pairs.items()):
        confusion[expected][predicted] = count
        predictions[predicted] += count
    classes = {}
    for name, row in confusion.items():
        right, support, predicted_count = row.get(name, 0), sum(row.values()), predictions[name]
        precision = right / predicted_count if predicted_count else None
        classes[name] = ClassScores(precision, right / support, 2 * right / (support + predicted_count), support)
    return replace(found, classes=classes, confusion=dict(confusion))
