"""The JSON of `run` and `compare`. Fields may be added, but those here keep their meaning."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import TYPE_CHECKING, Any

from msgspec import structs

from evalens.model.finished import FinishedRun, RunInfo, SuiteInfo, timestamp
from evalens.model.observation import Exchange, Observation
from evalens.model.results import Attempt, Grade, Measurement, Result, Summary
from evalens.model.suite import Fault, Place
from evalens.reports.contents import Contents
from evalens.reports.paths import shown_path
from evalens.reports.statistics import Rate, interval_of
from evalens.reports.text import json_text
from evalens.store.codec import LONGEST_INPUT
from evalens.store.portable import definition_json, targets_json
from evalens.syntax.values import map_text

if TYPE_CHECKING:
    from evalens.model.changes import Change
    from evalens.reports.comparison import Comparison

SCHEMA = "evalens.run.v1"


def render(contents: Contents) -> Iterator[str]:
    yield from run_pieces(contents.run, contents.comparison)
    yield "\n"


def run_pieces(run: FinishedRun, comparison: Comparison | None) -> Iterator[str]:
    """The text of `run_json`. As dicts, all the results at once would take several times its memory."""
    yield json_text(_about(run, comparison), end="").removesuffix("}") + ', "results": ['
    for number, result in enumerate(run.results, 1):
        yield json_text(result_json(result), end=", " if number < len(run.results) else "")
    yield "]}"


def run_json(run: FinishedRun, comparison: Comparison | None) -> dict[str, Any]:
    return _about(run, comparison) | {"results": [result_json(one) for one in run.results]}


def _about(run: FinishedRun, comparison: Comparison | None) -> dict[str, Any]:
    found = {
        "schema": SCHEMA,
        "summary": summary_json(run.summary),
        "run": info_json(run.info),
        "suites": [_suite(run, one) for one in run.info.suites],
    }
    return found if comparison is None else found | {"comparison": comparison_json(comparison)}


def info_json(info: RunInfo) -> dict[str, Any]:
    return {
        "id": info.id,
        "started": timestamp(info.started),
        "origin": info.origin,
        "commit": info.commit and info.commit._asdict(),
        "shard": info.shard and info.shard._asdict(),
        "conditions": dict(info.conditions),
        "options": dict(info.options),
    }


def _suite(run: FinishedRun, suite: SuiteInfo) -> dict[str, Any]:
    return {
        "file": shown_path(suite.file),
        "root": shown_path(suite.root),
        "name": suite.name,
        "whole": suite.is_whole,
        "size": suite.size,
        "selection": suite.selection,
        "targets": targets_json(run, suite),
        "conditions": dict(suite.conditions),
        "metrics": [structs.asdict(one) | {"place": place_json(one.place)} for one in suite.metrics],
    }


def summary_json(summary: Summary) -> dict[str, Any]:
    names = ("passed", "failed", "error", "skipped", "xfailed", "flaky", "cost_usd", "stopped", "exit_code")
    return {name: getattr(summary, name) for name in names} | {
        "seconds": round(summary.seconds, 6),
        "metrics": [_measurement(one) for one in summary.metrics],
        "errors": [fault_json(one) for one in summary.faults],
        "warnings": [fault_json(one) for one in summary.warnings],
    }


def result_json(result: Result) -> dict[str, Any]:
    found: dict[str, Any] = {
        "suite": shown_path(result.suite),
        "case": result.case,
        "target": result.target,
        **_attempt(result.deciding),
        **place_json(result.place),
        # These four are of all its attempts, in place of the deciding one's.
        "status": result.status,
        "score": result.score,
        "cost_usd": result.cost_usd,
        "seconds": round(sum(round(one.seconds, 6) for one in result.attempts), 6),
        "order": result.order,
        "tags": list(result.tags),
        "metadata": dict(result.metadata),
        "xfail": result.xfail,
        "flaky": result.is_flaky,
    }
    found |= {name: value for name in ("parent", "up_to") if (value := getattr(result, name))}
    if result.definition:
        found |= {"fingerprint": result.definition.fingerprint, "definition": definition_json(result.definition)}
    if result.row:
        found["row"] = place_json(result.row)
    if len(result.attempts) > 1:
        found |= {"passes": result.passes, "attempts": [_attempt(one) for one in result.attempts]}
    return found


def _attempt(attempt: Attempt) -> dict[str, Any]:
    observation, leaves = attempt.observation, attempt.assertions
    found: dict[str, Any] = {
        "attempt": attempt.number,
        "status": attempt.status,
        "score": attempt.score,
        "input": observation and _input(observation.exchanges[0]),
        "output": observation and observation.output,
        "message": attempt.message,
        "assertions": [_grade(one) for one in leaves],
        "errors": [fault_json(one) for one in attempt.faults],
        "tool_calls": observation and _calls(observation),
        "usage": observation and observation.usage.to_json(),
        "cost_usd": attempt.cost_usd,
        "seconds": round(attempt.seconds, 6),
    }
    if any(one.children for one in attempt.checks):
        numbers = count()
        found["groups"] = [_group(one, numbers) for one in attempt.checks]
    if observation and len(observation.exchanges) > 1:
        found["turns"] = [_turn(one) for one in observation.exchanges]
    if attempt.fingerprint:
        found["made_at"] = round(attempt.fingerprint.time, 3)
    if attempt.waits:
        found["waits"] = attempt.waits
    return found


def _input(exchange: Exchange) -> Any:
    return map_text(exchange.input, lambda text: text[:LONGEST_INPUT])


def _calls(source: Exchange | Observation) -> list[dict[str, Any]] | None:
    calls = source.tool_calls
    return None if calls is None else [call.to_json() for call in calls]


def _turn(exchange: Exchange) -> dict[str, Any]:
    return {
        "input": _input(exchange),
        "output": exchange.output,
        "tool_calls": _calls(exchange),
        "usage": exchange.usage.to_json(),
        "cost_usd": exchange.cost_usd,
        "seconds": exchange.seconds,
    }


def _grade(grade: Grade) -> dict[str, Any]:
    found = {"type": grade.type, "status": grade.status, "score": grade.score, "message": grade.message}
    found |= place_json(grade.place)
    found |= {name: value for name in ("label", "turn", "ignore_case") if (value := getattr(grade, name))}
    return found | {name: text for name in ("expected", "actual") if (text := getattr(grade, name)) is not None}


def _group(grade: Grade, numbers: Iterator[int]) -> int | dict[str, Any]:
    if not grade.children:
        return next(numbers)
    return _grade(grade) | {"parts": [_group(one, numbers) for one in grade.children]}


def _measurement(one: Measurement) -> dict[str, Any]:
    found: dict[str, Any] = {"suite": shown_path(one.suite)} | {
        name: getattr(one, name) for name in ("target", "name", "value", "count", "min", "gate")
    }
    if one.name == "pass_rate":
        found["interval"] = list(ends) if (ends := interval_of(one)) else None
    if one.place:
        found["place"] = place_json(one.place)
    if one.classes is not None:
        found |= {
            "classes": {name: scores._asdict() for name, scores in one.classes.items()},
            "confusion": one.confusion,
        }
    return found


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    from evalens.reports.change_words import paired_test, remarks
    from evalens.reports.comparison import KINDS

    shifts = [
        one._asdict()
        | {"before": rate_json(one.before), "after": rate_json(one.after)}
        | {"p_value": one.p_value, "significant": one.is_significant, "reading": paired_test(one)}
        for one in comparison.shifts
    ]
    return {
        "name": comparison.name,
        "before": comparison.before.info.id or None,
        "after": comparison.after.info.id or None,
        "exit_code": comparison.exit_code,
        "reason": comparison.doubt or comparison.objection,
        "matches": comparison.matches,
        "differences": comparison.differences,
        "target_changes": comparison.target_changes,
        "counts": {kind: len(comparison.of_kind(kind)) for kind in KINDS} | {"same": len(comparison.of_kind("same"))},
        "targets": shifts,
        "changes": [_change(one) | {"notes": list(remarks(one))} for kind in KINDS for one in comparison.of_kind(kind)],
    }


def rate_json(rate: Rate) -> dict[str, Any]:
    return rate._asdict() | {"value": rate.value, "interval": rate.interval and list(rate.interval)}


def _change(change: Change) -> dict[str, Any]:
    result, (before, after) = change.result, change.statuses
    grades = {"regressed": change.regressed, "fixed": change.fixed, "not_assessed": change.unassessed}
    return (
        {"kind": change.kind, "suite": shown_path(result.suite), "case": result.case, "target": result.target}
        | {"before": before, "after": after, **place_json(result.row or result.place)}
        | {name: [_grade(one) for one in found] for name, found in grades.items()}
    )


def fault_json(fault: Fault) -> dict[str, Any]:
    return {"message": fault.message} | place_json(fault.place)


def place_json(place: Place) -> dict[str, Any]:
    return {"file": shown_path(place.file), "line": place.line}
