"""Stored runs and baselines for a person at a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from evalens.model.finished import FinishedRun, RunInfo
from evalens.reports.contents import Listed
from evalens.reports.paths import shown_path
from evalens.reports.statistics import Rate
from evalens.reports.terminal import bold
from evalens.reports.text import counts, identity, local_time, one_line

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
            "unfinished" if summary.stopped else _VERDICTS[summary.exit_code],
            ", ".join(text for _, text in counts(summary)),
            "" if summary.cost_usd is None else f"${summary.cost_usd:.4f}",
            _what_ran(info) + "".join(f" [{name}]" for name in baselines.get(info.id, ())),
        ]
        for info, summary in runs
    ]
    return table(("Run", "Started", "From", "Commit", "Verdict", "Results", "Cost", "Suites"), rows)


def _what_ran(info: RunInfo) -> str:
    notes = ["in part"] * (not all(one.is_whole for one in info.suites)) + [f"shard {info.shard}"] * bool(info.shard)
    notes += ["re-graded"] * (info.conditions.get("outputs") == "stored")
    more = f" and {len(info.suites) - 1} more" * (len(info.suites) > 1)
    return "".join(shown_path(one.file) for one in info.suites[:1]) + more + f" ({', '.join(notes)})" * bool(notes)


def about_lines(run: FinishedRun) -> Iterator[str]:
    """What a run records of itself."""
    info = run.info
    if about := identity(info):
        branch = info.commit and info.commit.branch
        yield bold(
            one_line(about[0].upper() + about[1:] + f" on {branch}" * bool(branch) + f", from the {info.origin}")
        )
    yield one_line(
        "Conditions: " + ", ".join(f"{name} {value}" for name, value in {**info.conditions, **info.options}.items())
    )
    for suite in info.suites:
        yield one_line(f"Suite {shown_path(suite.file)}" + " (in part)" * (not suite.is_whole))
        yield from (one_line(f"  {name}: {value}") for name, value in suite.conditions.items())
        for name, target in suite.targets.items():
            rate = Rate.of(one for one in run.by_suite[suite.file] if one.target == name)
            yield one_line(f"  target {name} ({target.type}, {target.fingerprint[:8]}): pass rate {rate}")
    yield ""
