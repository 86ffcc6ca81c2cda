"""What `run --dry-run` prints."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from evalens.reports.json_report import fault_json, place_json
from evalens.reports.paths import shown_path, shown_place
from evalens.reports.text import plain

if TYPE_CHECKING:
    from evalens.runner.estimate import Planned

_COUNTS = {"calls": "to the target", "judge_calls": "to the judge", "embedding_calls": "for embeddings"}


def _totals(plan: Sequence[Planned]) -> dict[str, Any]:
    return {name: sum(getattr(one, name) for one in plan) for name in _COUNTS} | {
        "estimate_usd": round(sum(one.cost_usd for one in plan), 9),
        "unpriced": sorted({name for one in plan for name in one.unpriced}),
    }


def plan_json(plan: Sequence[Planned]) -> dict[str, Any]:
    rows = [
        {
            "suite": shown_path(one.suite),
            "case": one.case,
            "target": one.target,
            **place_json(one.place),
            **_totals([one]),
        }
        | {"skip": one.skip, "errors": [fault_json(fault) for fault in one.errors]}
        for one in plan
    ]
    return {"summary": _totals(plan), "plan": rows}


def plan_lines(plan: Sequence[Planned]) -> Iterator[str]:
    for one in plan:
        what = (
            f"error: {one.errors[0].message}"
            if one.errors
            else f"skipped: {one.skip}"
            if one.skip
            else _calls(_totals([one]))
        )
        yield plain(f"{shown_place(one.place)}: {one.case} on {one.target}: {what}").replace("\n", " ")
    totals = _totals(plan)
    yield f"\nIn all: {_calls(totals)}. Tool loops and retries can add more. Nothing was called."
    if totals["unpriced"]:
        yield plain(f"The estimate leaves out {', '.join(totals['unpriced'])}, whose cost is not known in advance.")


def _calls(totals: dict[str, Any]) -> str:
    counts = [
        f"{count:,} call{'s' * (count != 1)} {words}" for name, words in _COUNTS.items() if (count := totals[name])
    ]
    return ", ".join(
        [*(counts or ["no calls"]), *[f"about ${totals['estimate_usd']:.4f}"] * bool(totals["estimate_usd"])]
    )
