"""A baseline as text: verdicts and fingerprints, one result to a line. The same verdicts always give the same text."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from evalens.model.changes import verdicts
from evalens.model.definition import Criterion
from evalens.model.finished import FinishedRun, RunInfo, SuiteInfo
from evalens.model.observation import RUNTIME, Fingerprint, Sources
from evalens.model.results import Attempt, Grade, Result, Status, Summary
from evalens.model.suite import StoredPlace
from evalens.store.portable import (
    DefinitionJson,
    TargetJson,
    definition_json,
    read_definition,
    read_targets,
    targets_json,
    validated,
)

SCHEMA = "evalens.baseline.v1"
# The other conditions are the machine's.
_CONDITIONS = ("judging", "outputs")


class _Result(TypedDict):
    case: str
    target: str
    status: Status
    parent: NotRequired[str]
    xfail: NotRequired[str]
    # For an assertion with parts, its own and then theirs.
    verdicts: list[Status | Annotated[list[Status], Field(min_length=2)]]
    definition: NotRequired[DefinitionJson]


class _Suite(TypedDict):
    name: str
    whole: bool
    targets: dict[str, TargetJson]
    conditions: dict[str, str]
    results: list[_Result]


class _Snapshot(TypedDict):
    schema: Literal["evalens.baseline.v1"]
    conditions: dict[str, str]
    suites: list[_Suite]


def write_snapshot(run: FinishedRun) -> str:
    suites = []
    for suite in sorted(run.info.suites, key=lambda one: one.name):
        head = {"name": suite.name, "whole": suite.is_whole, "targets": targets_json(run, suite, RUNTIME)}
        results = sorted(run.by_suite[suite.file], key=lambda one: (one.case, one.target))
        lines = [f"    {json.dumps(_result(one))}" for one in results]
        suites.append("  " + _with_list(head | {"conditions": suite.conditions}, "results", lines, "  "))
    conditions = {name: run.info.conditions[name] for name in _CONDITIONS if name in run.info.conditions}
    return _with_list({"schema": SCHEMA, "conditions": conditions}, "suites", suites, "") + "\n"


def _with_list(head: dict[str, Any], name: str, lines: list[str], indent: str) -> str:
    items = ",\n".join(lines)
    return f'{json.dumps(head)[:-1]}, "{name}": [\n{items}\n{indent}]}}'


def _result(result: Result) -> dict[str, Any]:
    found: dict[str, Any] = {"case": result.case, "target": result.target, "status": result.status}
    found |= {name: value for name in ("parent", "xfail") if (value := getattr(result, name))}
    found["verdicts"] = [one if len(one) > 1 else one[0] for one in verdicts(result)]
    return found | ({"definition": definition_json(result.definition)} if result.definition else {})


def read_snapshot(data: Any, root: Path) -> FinishedRun:
    """A run with no id, outputs or lines. Raises ValueError."""
    snapshot = validated(_Snapshot, data)
    suites: list[SuiteInfo] = []
    results: list[Result] = []
    summary = Summary()
    for suite in snapshot["suites"]:
        targets, sources = read_targets(suite["targets"])
        file = root / suite["name"]
        suites.append(SuiteInfo(file, root, suite["name"], targets, suite["conditions"], is_whole=suite["whole"]))
        place = StoredPlace(file, 1)
        for one in suite["results"]:
            results.append(_read_result(one, place, len(results), sources.get(one["target"], ())))
            summary.count(results[-1])
    summary.exit_code = 2 if summary.error or summary.checked_nothing else 1 if summary.failed > summary.xfailed else 0
    return FinishedRun(RunInfo("", 0, "cli", snapshot["conditions"], {}, suites), summary, results)


def _read_result(data: _Result, place: StoredPlace, order: int, sources: Sources) -> Result:
    definition = read_definition(data.get("definition"))
    criteria = definition.criteria if definition else ()
    grades = tuple(_grade(*pair, place) for pair in zip(criteria, data["verdicts"], strict=False))
    return Result(
        place.file,
        data["case"],
        data["target"],
        data["status"],
        (Attempt(1, data["status"], grades=grades, fingerprint=Fingerprint("", 0, sources, 0)),),
        place,
        order,
        data.get("parent"),
        xfail=data.get("xfail"),
        definition=definition,
    )


def _grade(criterion: Criterion, verdict: Status | list[Status], place: StoredPlace) -> Grade:
    status, *parts = verdict if isinstance(verdict, list) else [verdict]
    children = tuple(_grade(criterion, part, place) for part in parts)
    score = float(status == "passed")
    return Grade(criterion.type, status, score, place, label=criterion.label, turn=criterion.turn, children=children)
