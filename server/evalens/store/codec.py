"""Runs, results and summaries as JSON, and back. Paths are relative to the project, and defaults are left out."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from msgspec import NODEFAULT, Struct
from msgspec.structs import fields, replace

from evalens.model.definition import Definition
from evalens.model.finished import Commit, RunInfo, Shard, SuiteInfo, TargetInfo
from evalens.model.messages import ToolCall
from evalens.model.observation import Exchange, Fingerprint, Observation, Sources, Usage
from evalens.model.results import Attempt, ClassScores, Grade, Measurement, Result, Summary
from evalens.model.suite import Fault, Metric, Place, StoredPlace
from evalens.syntax.values import map_text

T = TypeVar("T")

# The most characters that are kept of one text of a reply, and of one of an input, which is kept only to be shown.
LONGEST_REPLY = 1_000_000
LONGEST_INPUT = 20_000


def relative_name(path: Path, root: Path) -> str:
    """A project can be moved with its store. On Windows, nothing leads from one drive to another."""
    return (Path(os.path.relpath(path, root)) if path.drive.lower() == root.drive.lower() else path).as_posix()


class Codec:
    def __init__(self, root: Path, keep: Callable[[Sources], int], fetch: Callable[[int], Sources]) -> None:
        """`keep` and `fetch` exchange a list of sources for its number."""
        self.name_of = cache(lambda path: relative_name(path, root))
        self.path_of = cache(lambda name: Path(os.path.normpath(root / name)))
        self._keep, self._fetch = keep, fetch

    def write(self, value: Result | Summary | RunInfo) -> str:
        text = json.dumps(self._plain(value), separators=(",", ":"))
        if len(text) > LONGEST_INPUT and isinstance(value, Result):
            value = replace(value, attempts=tuple(map(_cut, value.attempts)))
            return json.dumps(self._plain(value), separators=(",", ":"))
        return text

    def _plain(self, value: Any) -> Any:
        if isinstance(value, Place):
            return [self.name_of(value.file), value.line]
        if isinstance(value, Path):
            return self.name_of(value)
        if isinstance(value, Fingerprint):
            return value._replace(sources=self._keep(value.sources))  # type: ignore[arg-type]
        if isinstance(value, Metric):
            return value._asdict() | {"place": self._plain(value.place)}
        if isinstance(value, tuple | list):
            return [one if type(one) in _SCALARS else self._plain(one) for one in value]
        if not (defaults := _defaults(type(value))):  # type: ignore[arg-type]
            return value
        found = {
            name: one if type(one) in _SCALARS or name in _FREE_FORM else self._plain(one)
            for name, default in defaults
            if (one := getattr(value, name)) != default
        }
        if isinstance(value, Exchange) and value.response == value.output:
            del found["response"]
            found["echoes"] = True
        return found

    def read_result(self, text: str) -> Result:
        return self._make(
            Result,
            json.loads(text),
            suite=self.path_of,
            attempts=_each(self._attempt),
            row=self._place,
            tags=tuple,
            definition=Definition.of,
        )

    def read_info(self, text: str) -> RunInfo:
        return self._make(RunInfo, json.loads(text), suites=_each(self._suite), shard=Shard._make, commit=Commit._make)

    def _suite(self, data: dict[str, Any]) -> SuiteInfo:
        return self._make(
            SuiteInfo,
            data,
            file=self.path_of,
            root=self.path_of,
            targets=lambda by_name: {name: TargetInfo(*one) for name, one in by_name.items()},
            metrics=_each(lambda one: self._make(Metric, one)),
        )

    def read_summary(self, text: str) -> Summary:
        faults = _each(self._fault, list)
        return self._make(
            Summary, json.loads(text), metrics=_each(self._measurement, list), faults=faults, warnings=faults
        )

    def _make(self, kind: Callable[..., T], data: dict[str, Any], **readers: Callable[[Any], Any]) -> T:
        readers |= {"place": self._place, "via": _each(self._place)}
        return kind(**{name: readers[name](one) if name in readers else one for name, one in data.items()})

    def _place(self, data: list[Any]) -> Place:
        return StoredPlace.of(self.path_of(data[0]), int(data[1]))

    def _fault(self, data: list[Any]) -> Fault:
        return Fault(data[0], self._place(data[1]))

    def _attempt(self, data: dict[str, Any]) -> Attempt:
        return self._make(
            Attempt,
            data,
            grades=_each(self._grade),
            faults=_each(self._fault),
            observation=lambda one: self._make(Observation, one, exchanges=_each(self._exchange), altered=tuple),
            fingerprint=lambda one: Fingerprint(*one)._replace(sources=self._fetch(one[2])),
        )

    def _grade(self, data: dict[str, Any]) -> Grade:
        return self._make(Grade, data, children=_each(self._grade), code=_each(tuple))

    def _exchange(self, data: dict[str, Any]) -> Exchange:
        if data.pop("echoes", False):
            data["response"] = data["output"]
        return self._make(Exchange, data, tool_calls=_each(lambda one: ToolCall(**one)), usage=Usage._make)

    def _measurement(self, data: dict[str, Any]) -> Measurement:
        def classes(by_name: dict[str, Any]) -> dict[str, ClassScores]:
            return {name: ClassScores(*scores) for name, scores in by_name.items()}

        return self._make(Measurement, data, suite=self.path_of, classes=classes)


_SCALARS = {str, int, float, bool, type(None)}
# Fields that are JSON already, and may be large.
_FREE_FORM = {"input", "response", "state", "args", "result", "metadata", "definition"}


@cache
def _defaults(kind: type) -> tuple[tuple[str, Any], ...]:
    if not issubclass(kind, Struct):
        return ()
    return tuple(
        (one.name, one.default if one.default_factory is NODEFAULT else one.default_factory()) for one in fields(kind)
    )


def _each(read: Callable[[Any], Any], gather: Callable[[Any], Any] = tuple) -> Callable[[Any], Any]:
    return lambda items: gather(map(read, items))


def _cut(attempt: Attempt) -> Attempt:
    if (observation := attempt.observation) is None:
        return attempt
    exchanges = tuple(
        replace(one, input=map_text(one.input, lambda text: text[:LONGEST_INPUT])) for one in observation.exchanges
    )
    observation = replace(observation, exchanges=exchanges).with_text(lambda text: text[:LONGEST_REPLY])
    return replace(attempt, observation=observation, grades=tuple(map(_cut_grade, attempt.grades)))


def _cut_grade(grade: Grade) -> Grade:
    actual = grade.actual and grade.actual[:LONGEST_REPLY]
    return replace(grade, actual=actual, children=tuple(map(_cut_grade, grade.children)))
