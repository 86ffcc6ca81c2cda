"""The JSON of `run`, `run --dry-run` and `check`. Fields may be added, but those here keep their meaning."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from evalens.model.results import Attempt, Grade, Measurement, Result, Summary
from evalens.model.suite import Fault, Place
from evalens.project.loading import Diagnostic
from evalens.reports.paths import shown_path


def diagnostics_json(diagnostics: Iterable[Diagnostic]) -> list[dict[str, Any]]:
    return [asdict(one) | {"file": shown_path(one.file)} for one in diagnostics]


def run_json(summary: Summary, results: Iterable[Result]) -> dict[str, Any]:
    return {
        "summary": summary_json(summary),
        "results": [result_json(one) for one in sorted(results, key=lambda one: one.order)],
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
    found: dict[str, Any] = {"suite": shown_path(result.suite), "case": result.case, "target": result.target}
    found |= _attempt(result.deciding) | place_json(result.place)
    found |= {
        "status": result.status,
        "score": result.score,
        "cost_usd": result.cost_usd,
        "seconds": round(result.seconds, 6),
    }
    found |= {
        "tags": list(result.tags),
        "metadata": dict(result.metadata),
        "xfail": result.xfail,
        "flaky": result.is_flaky,
    }
    if result.row:
        found["row"] = place_json(result.row)
    if len(result.attempts) > 1:
        found |= {"passes": result.passes, "attempts": [_attempt(one) for one in result.attempts]}
    return found


def _attempt(attempt: Attempt) -> dict[str, Any]:
    observation = attempt.observation
    calls = observation.tool_calls if observation else None
    found: dict[str, Any] = {
        "attempt": attempt.number,
        "status": attempt.status,
        "score": attempt.score,
        "output": observation and observation.output,
        "message": attempt.message,
        "assertions": [_grade(one) for one in attempt.assertions],
        "errors": [fault_json(one) for one in attempt.faults],
        "tool_calls": None if calls is None else [call.to_json() for call in calls],
        "usage": observation and observation.usage.to_json(),
        "cost_usd": attempt.cost_usd,
        "seconds": round(attempt.seconds, 6),
    }
    if observation and len(observation.exchanges) > 1:
        found["turns"] = [{"input": one.input, "output": one.output} for one in observation.exchanges]
    return found


def _grade(grade: Grade) -> dict[str, Any]:
    found = {"type": grade.type, "status": grade.status, "score": grade.score, "message": grade.message}
    return (
        found | place_json(grade.place) | {name: value for name in ("label", "turn") if (value := getattr(grade, name))}
    )


def _measurement(one: Measurement) -> dict[str, Any]:
    found = {"suite": shown_path(one.suite)} | {
        name: getattr(one, name) for name in ("target", "name", "value", "count", "min", "gate")
    }
    if one.classes is not None:
        found |= {
            "classes": {name: scores._asdict() for name, scores in one.classes.items()},
            "confusion": one.confusion,
        }
    return found


def fault_json(fault: Fault) -> dict[str, Any]:
    return {"message": fault.message} | place_json(fault.place)


def place_json(place: Place) -> dict[str, Any]:
    return {"file": shown_path(place.file), "line": place.line}
