"""What `run --dry-run` prints."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from evalens.reports.json_report import fault_json, place_json
from evalens.reports.paths import shown_path, shown_place
from evalens.reports.text import one_line, plural

if TYPE_CHECKING:
    from evalens.runner.estimate import Planned

_COUNTS = {"calls": "to the target", "judge_calls": "to the judge", "embedding_calls": "for embeddings"}


def _totals(plan: Sequence[Planned]) -> dict[str, Any]:
    return {name: sum(getattr(one, name) for one in plan) for name in _COUNTS} | {
        "estimate_usd": round(sum(one.cost_usd for one in plan), 9),
        "unpriced": sorted({name for one in plan for name in one.unpriced}),
    }


def plan_json(plan: Sequence[Planned]) -> dict[str, Any]:
    return {"summary": _totals(plan), "plan": list(map(_item_json, plan))}


def _item_json(item: Planned) -> dict[str, Any]:
    return {
        "suite": shown_path(item.suite),
        "case": item.case,
        "target": item.target,
        **place_json(item.place),
        **_totals([item]),
        "skip": item.skip,
        "errors": [fault_json(fault) for fault in item.errors],
    }


def plan_lines(plan: Sequence[Planned]) -> Iterator[str]:
    for item in plan:
        yield one_line(f"{shown_place(item.place)}: {item.case} on {item.target}: {_outlook(item)}".replace("\n", " "))
    totals = _totals(plan)
    yield f"\nIn all: {_calls(totals)}. Tool loops and retries can add more. Nothing was called."
    if totals["unpriced"]:
        yield one_line(f"The estimate leaves out {', '.join(totals['unpriced'])}, whose cost is not known in advance.")


def _outlook(item: Planned) -> str:
    if item.errors:
        return f"error: {item.errors[0].message}"
    return f"skipped: {item.skip}" if item.skip else _calls(_totals([item]))


def _calls(totals: dict[str, Any]) -> str:
    parts = [f"{plural(totals[name], 'call')} {words}" for name, words in _COUNTS.items() if totals[name]]
    cost = f", about ${totals['estimate_usd']:.4f}" if totals["estimate_usd"] else ""
    return (", ".join(parts) or "no calls") + cost
