"""What `evalens audit` prints."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from evalens.model.audits import GOOD, AuditReport, Trial
from evalens.reports.colours import coloured
from evalens.reports.contents import MOST_LISTED
from evalens.reports.json_report import place_json
from evalens.reports.paths import shown_path, shown_place
from evalens.reports.text import indented, one_line, plural, within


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
    listed, more = within([one for one in report.trials if one.outcome not in ("rejects", "skipped")], MOST_LISTED)
    is_compared = len({one.target for one in report.trials if one.target}) > 1
    for trial in listed:
        word = coloured("passed" if trial.outcome in GOOD else "failed", trial.outcome)
        name = f"{trial.name} on {trial.target}" if is_compared and trial.target else trial.name
        score = "" if trial.score is None else f" (score {trial.score:.3f})"
        yield f"{one_line(shown_place(trial.place))}: {word} {one_line(name)}{score}"
        yield indented(trial.message)
    if more:
        yield f"{more:,} more are not listed. `--format json` has them all."
    skips = Counter(one.message for one in report.trials if one.outcome == "skipped")
    for reason, count in skips.most_common(10):
        yield f"{coloured('skipped')} {plural(count, 'case')}: {one_line(reason)}"
    cost = "" if report.cost_usd is None else f", and cost ${report.cost_usd:.4f}"
    if listed or skips:
        yield ""
    yield f"{one_line(conclusion(report))} It took {report.seconds:.2f} s{cost}."


def conclusion(report: AuditReport) -> str:
    if report.stopped:
        return f"The audit stopped. {report.stopped}"
    counts, parts = Counter(one.outcome for one in report.trials), []
    if faults := sum(one.kind == "fault" for one in report.trials):
        parts.append(f"{counts['detected']:,} of {plural(faults, 'fault')} detected")
    if counts["failed"]:
        parts.append("the reference fails")
    if cases := counts["accepts"] + counts["rejects"]:
        parts.append(f"damaged outputs get past {counts['accepts']:,} of {plural(cases, 'case')}")
    if counts["error"]:
        parts.append(plural(counts["error"], "error"))
    if not parts:
        return "Audit: nothing was audited. Without `controls`, it needs passing outputs from a run."
    if counts["skipped"]:
        parts.append(f"{counts['skipped']:,} skipped")
    return f"Audit: {', '.join(parts)}."
