"""Adds a suite's results up as they arrive, into its metrics and its exit code."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from evalens.model.results import NO_JUDGE, Attempt, ClassScores, Grade, Measurement, Result
from evalens.model.suite import Metric, Suite

NO_CLASS = "(none)"
_DECIDING = ("pass_rate", "score")
_ROUNDING = 1e-9
_LONGEST_CLASS = 100


@dataclass(slots=True)
class _Mean:
    total: float = 0.0
    count: int = 0
    errors: int = 0

    def add(self, value: float | None) -> None:
        """None is an error, which might have been anything from 0 to 1."""
        self.count += 1
        self.total += value or 0
        self.errors += value is None


@dataclass(slots=True)
class _TargetTally:
    means: defaultdict[str, _Mean] = field(default_factory=lambda: defaultdict(_Mean))
    pairs: defaultdict[str, Counter[tuple[str, str]]] = field(default_factory=lambda: defaultdict(Counter))


class Tally:
    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.is_whole = suite.is_whole
        self._metrics = {metric.name: metric for metric in suite.metrics}
        self._targets = {target.name: _TargetTally() for target in suite.targets}
        self._has_error = self._has_failure = False

    def add(self, result: Result) -> None:
        is_error = result.status == "error"
        self._has_error |= is_error
        if result.status == "skipped":
            self.is_whole &= result.message != NO_JUDGE and not result.waits
            self._has_error |= bool(result.waits)
        if result.status == "skipped" or (result.xfail and not is_error) or result.target not in self._targets:
            return
        self._has_failure |= result.status == "failed"
        tally = self._targets[result.target]
        tally.means["pass_rate"].add(None if is_error else result.status == "passed")
        tally.means["score"].add(result.score)
        if (repeats := len(result.attempts)) > 1:
            tally.means[f"pass@{repeats}"].add(result.passes > 0)
            tally.means[f"pass^{repeats}"].add(result.passes == repeats)
        for attempt in result.attempts:
            if attempt.status == "error" and not attempt.grades:
                # It got nowhere, so any label may have been among its assertions.
                for name in self._metrics.keys() - _DECIDING:
                    tally.means[name].add(None)
            for grade in _labelled(attempt.grades) if attempt.status != "skipped" else ():
                self._add_grade(tally, grade, attempt)

    def _add_grade(self, tally: _TargetTally, grade: Grade, attempt: Attempt) -> None:
        label = grade.label or ""
        metric = self._metrics.get(label)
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
            for name in dict.fromkeys((*_DECIDING, *self._metrics, *sorted(tally.means))):
                mean, metric = tally.means[name], self._metrics.get(name)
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

    def _gate(self, metric: Metric, mean: _Mean) -> Literal["held", "missed", "undecided", "not judged"] | None:
        if metric.min is None:
            return None
        if not self.is_whole:
            return "not judged"
        needed = metric.min * mean.count - _ROUNDING
        if mean.count and mean.total >= needed:
            return "held"
        return "missed" if mean.count and mean.total + mean.errors < needed else "undecided"

    def exit_code(self, measurements: list[Measurement]) -> Literal[0, 1, 2]:
        gates = {one.gate for one in measurements}
        if any(one.name in _DECIDING and one.gate not in (None, "not judged") for one in measurements):
            return 1 if "missed" in gates else 2 if "undecided" in gates else 0
        return 2 if self._has_error or "undecided" in gates else 1 if self._has_failure or "missed" in gates else 0


def _class_of(text: str | None, grade: Grade) -> str:
    if not text:
        return NO_CLASS
    return (text.casefold() if grade.ignore_case else text)[:_LONGEST_CLASS]


def _labelled(grades: Iterable[Grade]) -> Iterator[Grade]:
    for grade in grades:
        yield from (grade,) if grade.label else _labelled(grade.children)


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
