"""Stored runs and baselines for a person at a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from evalens.model.finished import FinishedRun, RunInfo
from evalens.model.results import Summary
from evalens.reports.colours import bold
from evalens.reports.contents import Listed
from evalens.reports.paths import shown_path
from evalens.reports.statistics import Rate
from evalens.reports.text import listing, one_line
from evalens.reports.words import counts, identity, local_time

_VERDICTS = ("passed", "failed", "error")


def table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    lines = [[one_line(cell) for cell in row] for row in (head, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for index, line in enumerate(lines):
        text = "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()
        yield text if index else bold(text)


def run_table(runs: Sequence[Listed], baselines: Mapping[str | None, list[str]]) -> Iterator[str]:
    rows = [
        [
            info.id,
            local_time(info.started),
            info.origin,
            str(info.commit or ""),
            _verdict(summary),
            ", ".join(text for _, text in counts(summary)),
            "" if summary.cost_usd is None else f"${summary.cost_usd:.4f}",
            _what_ran(info) + "".join(f" [{name}]" for name in baselines.get(info.id, ())),
        ]
        for info, summary in runs
    ]
    return table(("Run", "Started", "From", "Commit", "Verdict", "Results", "Cost", "Suites"), rows)


def _verdict(summary: Summary) -> str:
    if summary.stopped:
        return "unfinished"
    # A shard that got no case exits with 0, but has passed nothing.
    return "empty" if summary.checked_nothing and not summary.exit_code else _VERDICTS[summary.exit_code]


def _what_ran(info: RunInfo) -> str:
    notes = []
    if not all(one.is_whole for one in info.suites):
        notes.append("in part")
    if info.shard:
        notes.append(f"shard {info.shard}")
    if info.conditions.get("outputs") == "stored":
        notes.append("re-graded")
    suites = listing([shown_path(one.file) for one in info.suites], 1)
    return f"{suites} ({', '.join(notes)})" if notes else suites


def about_lines(run: FinishedRun) -> Iterator[str]:
    """What a run records of itself."""
    info = run.info
    if about := identity(info):
        branch = f", branch {info.commit.branch}" if info.commit and info.commit.branch else ""
        yield bold(one_line(f"{about[0].upper()}{about[1:]}{branch}, from the {info.origin}"))
    conditions = {**info.conditions, **info.options}
    yield one_line("Conditions: " + ", ".join(f"{name} {value}" for name, value in conditions.items()))
    for suite in info.suites:
        yield one_line(f"Suite {shown_path(suite.file)}" + ("" if suite.is_whole else " (in part)"))
        yield from (one_line(f"  {name}: {value}") for name, value in suite.conditions.items())
        for name, target in suite.targets.items():
            rate = Rate.of(one for one in run.by_suite[suite.file] if one.target == name)
            yield one_line(f"  target {name} ({target.type}, {target.fingerprint[:8]}): pass rate {rate}")
    yield ""
