"""Reads a run back from its JSON."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from evalens.model.finished import Commit, FinishedRun, RunInfo, Shard, SuiteInfo
from evalens.model.messages import ToolCall
from evalens.model.observation import Exchange, Fingerprint, Observation, Sources, Usage
from evalens.model.results import Attempt, ClassScores, Grade, Measurement, Result, Summary
from evalens.model.suite import Fault, Metric, Place, StoredPlace
from evalens.reports import run_schema as shapes
from evalens.store.portable import read_definition, read_targets, validated

_BATCH = 2000
# Those that every platform can give a local time for.
_YEARS = range(1971, 3000)
_METRIC = tuple(name for name in Metric.__struct_fields__ if name != "place")
_GRADE = ("type", "status", "score", "message", "label", "turn", "expected", "actual", "ignore_case")


def read_run(data: Any, folder: Path) -> FinishedRun:
    """Its paths are taken to start from `folder`. This uses up the results in `data`. Raises ValueError."""
    if not isinstance(results := data.get("results"), list):
        raise ValueError("`results` must be a list")
    return _Reader(folder).run(validated(shapes.RunJson, data | {"results": []}), _drained(results))


def _drained(results: list[Any]) -> Iterator[shapes.ResultJson]:
    """Checking makes a copy, so this checks a batch at a time, and lets go of it."""
    for start in range(0, len(results), _BATCH):
        # Under these keys, an error names the result's place in the file.
        batch = {"results": dict(enumerate(results[start : start + _BATCH], start))}
        results[start : start + _BATCH] = [None] * len(batch["results"])
        yield from validated(dict[str, dict[int, shapes.ResultJson]], batch)["results"].values()


class _Reader:
    def __init__(self, folder: Path) -> None:
        self._path = cache(lambda name: Path(os.path.normpath(folder / name)))
        self._at = cache(lambda name, line: StoredPlace(self._path(name), line))
        self._sources: dict[Path, dict[str, Sources]] = {}
        self._is_regraded = False

    def run(self, data: shapes.RunJson, written: Iterable[shapes.ResultJson]) -> FinishedRun:
        about, commit, shard = data["run"], data["run"]["commit"], data["run"]["shard"]
        if shard and shard["number"] > shard["total"]:
            raise ValueError("`run.shard` has a number above its total")
        if (started := datetime.fromisoformat(about["started"])).year not in _YEARS:
            raise ValueError(f"`run.started` is in the year {started.year}")
        self._is_regraded = about["conditions"].get("outputs") == "stored"
        info = RunInfo(
            about["id"],
            started.timestamp(),
            about["origin"],
            about["conditions"],
            about["options"],
            list(map(self._suite, data["suites"])),
            Shard(**shard) if shard else None,
            Commit(**commit) if commit else None,
        )
        results = sorted(map(self._result, written), key=lambda one: one.order)
        return FinishedRun(info, self._summary(data["summary"], results), results)

    def _suite(self, data: shapes.SuiteJson) -> SuiteInfo:
        file = self._path(data["file"])
        targets, self._sources[file] = read_targets(data["targets"])
        metrics = tuple(Metric(place=self._place(one["place"]), **_only(one, _METRIC)) for one in data["metrics"])
        root, name, conditions = self._path(data["root"]), data["name"], data["conditions"]
        return SuiteInfo(file, root, name, targets, conditions, metrics, data["whole"], data["size"], data["selection"])

    def _summary(self, data: shapes.SummaryJson, results: list[Result]) -> Summary:
        summary = Summary(**_only(data, ("stopped", "exit_code", "seconds")))
        summary.metrics = list(map(self._measurement, data["metrics"]))
        summary.faults, summary.warnings = [*map(self._fault, data["errors"])], [*map(self._fault, data["warnings"])]
        for result in results:
            summary.count(result)
        for name, count in _only(data, ("passed", "failed", "error", "skipped")).items():
            if getattr(summary, name) != count:
                raise ValueError(f"`summary.{name}` is {count:,}, but `results` has {getattr(summary, name):,}")
        return summary

    def _measurement(self, data: shapes.MeasurementJson) -> Measurement:
        rate = data["value"] if data["name"] == "pass_rate" else None
        if rate is not None and not (0 <= rate <= 1 and data["count"]):
            raise ValueError(f"a `pass_rate` of {rate:g} over {data['count']:,} results cannot be")
        if data["gate"] and data["min"] is None:
            raise ValueError(f"the gate on `{data['name']}` has no `min`")
        return Measurement(
            self._path(data["suite"]),
            place=self._place(data["place"]) if "place" in data else None,
            classes={name: ClassScores(**one) for name, one in data["classes"].items()} if "classes" in data else None,
            **_only(data, ("target", "name", "value", "count", "min", "gate", "confusion")),
        )

    def _result(self, data: shapes.ResultJson) -> Result:
        if (suite := self._path(data["suite"])) not in self._sources:
            raise ValueError(f"the result of `{data['case']}` is of `{data['suite']}`, which is not among `suites`")
        sources = self._sources[suite].get(data["target"], ())
        return Result(
            suite,
            attempts=tuple(self._attempt(one, sources) for one in data.get("attempts", [data])),
            place=self._place(data),
            row=self._place(data["row"]) if "row" in data else None,
            tags=tuple(data["tags"]),
            is_regraded=self._is_regraded,
            definition=read_definition(data.get("definition")),
            **_only(data, ("case", "target", "status", "order", "parent", "metadata", "xfail", "up_to")),
        )

    def _attempt(self, data: shapes.AttemptJson, sources: Sources) -> Attempt:
        leaves = list(map(self._grade, data["assertions"]))

        def node(part: int | shapes.GroupJson) -> Grade:
            if not isinstance(part, int):
                return replace(self._grade(part), children=tuple(map(node, part["parts"])))
            if part >= len(leaves):
                raise ValueError(f"`groups` names assertion {part}, and there are only {len(leaves)}")
            return leaves[part]

        # A single call has its one turn's fields in the attempt itself.
        turns: Sequence[Any] = data.get("turns", [] if data["output"] is None else [data])
        exchanges = tuple(map(_exchange, turns))
        return Attempt(
            data["attempt"],
            data["status"],
            data["score"],
            tuple(map(node, data["groups"]) if "groups" in data else leaves),
            Observation(exchanges) if exchanges else None,
            tuple(map(self._fault, data["errors"])),
            "" if data["errors"] else data["message"],
            data["cost_usd"],
            data["seconds"],
            Fingerprint("", len(exchanges), sources, data["made_at"]) if "made_at" in data else None,
            data.get("waits"),
        )

    def _grade(self, data: shapes.AssertionJson) -> Grade:
        return Grade(place=self._place(data), **_only(data, _GRADE))

    def _fault(self, data: shapes.FaultJson) -> Fault:
        return Fault(data["message"], self._place(data))

    def _place(self, data: shapes.PlaceJson) -> Place:
        return self._at(data["file"], data["line"])


def _only(data: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: data[name] for name in names if name in data}


def _exchange(data: Any) -> Exchange:
    calls, usage = data["tool_calls"], data["usage"] or {}
    return Exchange(
        data["input"],
        data["output"],
        tool_calls=None if calls is None else tuple(ToolCall(**one) for one in calls),
        usage=Usage(*(usage.get(f"{name}_tokens") for name in Usage._fields)),
        cost_usd=data["cost_usd"],
        seconds=data["seconds"],
    )
