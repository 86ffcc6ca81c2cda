"""What `evalens audit` prints."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

import typer

from evalens.model.audits import GOOD, AuditReport, Trial
from evalens.reports.json_report import place_json
from evalens.reports.paths import shown_path, shown_place
from evalens.reports.text import one_line, plain, plural

MOST_LISTED = 50


def audit_json(report: AuditReport) -> dict[str, Any]:
    summary = {
        "outcomes": Counter(one.outcome for one in report.trials),
        "stopped": report.stopped,
        "cost_usd": report.cost_usd,
        "seconds": round(report.seconds, 3),
        "exit_code": report.exit_code,
    }
    return {"summary": summary, "trials": list(map(_trial_json, report.trials))}


def _trial_json(trial: Trial) -> dict[str, Any]:
    fields = {name: value for name, value in trial._asdict().items() if name != "place"}
    return fields | {"suite": shown_path(trial.suite), **place_json(trial.place)}


def audit_lines(report: AuditReport) -> Iterator[str]:
    listed = [one for one in report.trials if one.outcome not in ("rejects", "skipped")]
    is_compared = len({one.target for one in report.trials if one.target}) > 1
    for trial in listed[:MOST_LISTED]:
        word = typer.style(trial.outcome, fg="green" if trial.outcome in GOOD else "red", bold=True)
        name = trial.name + f" on {trial.target}" * bool(is_compared and trial.target)
        score = "" if trial.score is None else f" (score {trial.score:.3f})"
        yield f"{shown_place(trial.place)}: {word} {one_line(name)}{score}"
        yield from (f"    | {line}".rstrip() for line in plain(trial.message).split("\n"))
    if len(listed) > MOST_LISTED:
        yield f"{len(listed) - MOST_LISTED:,} more are not listed. `--format json` has them all."
    for reason, count in Counter(one.message for one in report.trials if one.outcome == "skipped").most_common(10):
        yield f"{typer.style('skipped', fg='yellow', bold=True)} {plural(count, 'case')}: {one_line(reason)}"
    cost = "" if report.cost_usd is None else f", and cost ${report.cost_usd:.4f}"
    yield f"\n{one_line(conclusion(report))} It took {report.seconds:.2f} s{cost}."


def conclusion(report: AuditReport) -> str:
    counts = Counter(one.outcome for one in report.trials)
    faults, cases = sum(one.kind == "fault" for one in report.trials), counts["accepts"] + counts["rejects"]
    parts = [f"{counts['detected']:,} of {plural(faults, 'fault')} detected"] * bool(faults)
    parts += ["the reference fails"] * bool(counts["failed"])
    parts += [f"damaged outputs get past {counts['accepts']:,} of {plural(cases, 'case')}"] * bool(cases)
    parts += [plural(counts["error"], "error")] * bool(counts["error"])
    parts += [f"{counts['skipped']:,} skipped"] * bool(parts and counts["skipped"])
    said = ", ".join(parts) or "nothing was audited. Without `controls`, it needs passing outputs from a run"
    return f"The audit stopped. {report.stopped}" if report.stopped else f"Audit: {said}."
