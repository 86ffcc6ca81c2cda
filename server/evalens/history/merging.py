"""Makes one run of the shards of a run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from evalens.model.definition import portable_digest
from evalens.model.finished import FinishedRun, Shard
from evalens.model.observation import FILE
from evalens.model.results import INTERRUPTED, Result, Summary
from evalens.model.suite import Fault
from evalens.project.loading import UsageError
from evalens.reports.text import listing
from evalens.runner.metrics import sum_up

_MOST_NAMED = 10
# What all the shards of one run have in common.
_SHARED: dict[str, Callable[[FinishedRun], Any]] = {
    "commits": lambda run: run.info.commit and run.info.commit.id,
    "suites": lambda run: [one.name for one in run.info.suites],
    "cases": lambda run: [(one.selection, one.is_whole) for one in run.info.suites],
    "targets": lambda run: [one.targets for one in run.info.suites],
    "gates": lambda run: [[replace(metric, place=None) for metric in one.metrics] for one in run.info.suites],
    "graders": lambda run: (run.info.conditions.get("judging"), [one.conditions for one in run.info.suites]),
    "modes": lambda run: run.info.conditions.get("outputs"),
}


def merge(runs: Sequence[FinishedRun]) -> FinishedRun:
    """One run that is no shard comes back as it is. Raises UsageError unless these are each shard of one run, once."""
    if len(runs) == 1 and runs[0].info.shard is None:
        return runs[0]
    shards = _in_order(runs)
    first, summary = shards[0], Summary(seconds=max(one.summary.seconds for one in shards))
    results: list[Result] = []
    stopped = next((f"Shard {one.info.shard}: {one.summary.stopped}" for one in shards if one.summary.stopped), None)
    for index, suite in enumerate(first.info.suites):
        # Each machine may have had the project in another folder.
        parts = (one.by_suite[one.info.suites[index].file] for one in shards)
        found = [one if one.suite == suite.file else replace(one, suite=suite.file) for part in parts for one in part]
        if len({(one.case, one.target) for one in found}) < suite.size:
            stopped = stopped or INTERRUPTED
        summary.absorb(sum_up(suite, found, stopped))
        results += found
    for result in results:
        summary.count(result)
    summary.faults = _distinct([fault for one in shards for fault in one.summary.faults])
    summary.warnings = _distinct([fault for one in shards for fault in one.summary.warnings])
    summary.require_a_verdict()
    if summary.faults:
        summary.exit_code = 2
    info = replace(
        first.info,
        id=portable_digest([one.info.id for one in shards])[:12],
        started=min(one.info.started for one in shards),
        shard=None,
        commit=max((one.info.commit for one in shards if one.info.commit), key=lambda one: one.is_dirty, default=None),
    )
    return FinishedRun(info, summary, sorted(results, key=lambda one: one.order))


def _in_order(runs: Sequence[FinishedRun]) -> list[FinishedRun]:
    shards = [one.info.shard for one in runs if one.info.shard]
    if not runs or len(shards) < len(runs):
        raise UsageError("Only the shards of one run can be merged, and not all of these were run with `--shard`.")
    if len(totals := sorted({one.total for one in shards})) > 1:
        raise UsageError(f"These are shards of different runs: one has {totals[0]} shards, and one {totals[-1]}.")
    counts, due = Counter(shards), [Shard(number, totals[0]) for number in range(1, totals[0] + 1)]
    faults = {
        "missing": [str(one) for one in due if not counts[one]],
        "given more than once": [str(one) for one in due if counts[one] > 1],
    }
    if found := [f"{what}: {listing(names, _MOST_NAMED)}" for what, names in faults.items() if names]:
        raise UsageError(f"A run needs each of its shards once. Shards {'; '.join(found)}.")
    ordered = sorted(runs, key=lambda one: one.info.shard or (0, 0))
    for what, read in _SHARED.items():
        if other := next((one.info.shard for one in ordered if read(one) != read(ordered[0])), None):
            raise UsageError(f"Shards {ordered[0].info.shard} and {other} are not of one run: their {what} differ.")
    _require_the_same_code(ordered)
    return ordered


def _require_the_same_code(shards: list[FinishedRun]) -> None:
    """The commit does not tell, where there is none or files have changed since."""
    seen: dict[tuple[object, ...], tuple[str, Shard | None]] = {}
    for shard in shards:
        # Git may give another platform other line endings.
        platform = shard.info.conditions.get("platform")
        for suite in shard.info.suites:
            for target, sources in shard.sources(suite).items():
                for name, digest in sources.items():
                    was, other = seen.setdefault((platform, suite.name, target, name), (digest, shard.info.shard))
                    # A file outside the project is the machine's own, as an interpreter is.
                    if was != digest and name.startswith(FILE) and not name.startswith(f"{FILE}.."):
                        what = f"their `{name.removeprefix(FILE)}` differs"
                        raise UsageError(f"Shards {other} and {shard.info.shard} are not of one run: {what}.")


def _distinct(faults: list[Fault]) -> list[Fault]:
    return list({(one.message, one.place.file.name, one.place.line): one for one in faults}.values())
