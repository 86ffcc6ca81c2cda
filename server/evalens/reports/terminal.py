"""Runs and diagnostics for a person at a terminal. Each line that names a place starts with `file:line`."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import typer

from evalens.model.results import Measurement, Result, Summary
from evalens.model.suite import Fault
from evalens.project.loading import Diagnostic
from evalens.reports.paths import shown_path, shown_place

MOST_LISTED = 50
_MOST_CLASSES = 30
_COLOURS = {"passed": "green", "held": "green", "failed": "red", "missed": "red", "error": "red", "info": "blue"}
# A model's text must not move the cursor, recolour the screen or reorder a line.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def _word(word: str, text: str | None = None) -> str:
    return typer.style(text or word, fg=_COLOURS.get(word, "yellow"), bold=True)


def _indented(text: str) -> str:
    # The bar keeps any line of a model's from being read as a CI system's command.
    return "\n".join(f"    | {line}".rstrip() for line in plain(text).split("\n"))


def _name(text: str) -> str:
    return plain(text).replace("\n", "\\n")


def _plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def diagnostic_lines(diagnostics: Sequence[Diagnostic]) -> Iterator[str]:
    for one in diagnostics:
        where = f"{shown_path(one.file)}:{one.line}:{one.column}"
        yield f"{where}: {_word(one.severity)}: {_name(one.message)} [{one.code}]"
    counts = Counter(one.severity for one in diagnostics)
    yield ", ".join(_plural(count, severity) for severity, count in sorted(counts.items())) or "No problems found."


def run_lines(summary: Summary, results: Sequence[Result]) -> Iterator[str]:
    """`results` need hold only those that did not simply pass."""
    results = sorted(results, key=lambda result: result.order)
    compares = len({(one.suite, one.target) for one in summary.metrics}) > len({one.suite for one in summary.metrics})
    yield from _result_lines(
        [one for one in results if one.status != "skipped" and (one.status != "passed" or one.is_flaky)], compares
    )
    for reason, count in Counter(one.message for one in results if one.status == "skipped").most_common(MOST_LISTED):
        yield f"{_word('skipped')} {_plural(count, 'case')}: {_name(reason)}"
    for word, faults in (("error", summary.faults), ("warning", summary.warnings)):
        yield from (_fault(word, fault) for fault in faults[:MOST_LISTED])
    yield from _metric_lines(summary.metrics, compares)
    if summary.stopped:
        yield f"{_word('stopped')}: {_name(summary.stopped)}"
    yield _closing(summary)


def _result_lines(results: list[Result], compares: bool) -> Iterator[str]:
    # A mistake in a suite, or a failed hook, is the same error in every case.
    alike: defaultdict[object, list[Result]] = defaultdict(list)
    for result in results:
        alike[result.deciding.faults if result.status == "error" and result.deciding.faults else result.order].append(
            result
        )
    for result, *others in list(alike.values())[:MOST_LISTED]:
        word = (
            "flaky"
            if result.status == "passed"
            else "failed as expected"
            if result.xfail and result.status == "failed"
            else result.status
        )
        notes = [f"on {result.target}"] * (compares and bool(result.target)) + [f"and {len(others):,} more"] * bool(
            others
        )
        notes += [f"({result.passes} of {len(result.attempts)} passed)"] * (len(result.attempts) > 1)
        yield f"{shown_place(result.row or result.place)}: {_word(word)} {_name(' '.join([result.case, *notes]))}"
        attempt = next(
            one for one in result.attempts if one.status == ("error" if result.status == "error" else "failed")
        )
        for grade in attempt.assertions:
            if grade.status in ("failed", "error"):
                about = (
                    grade.type
                    + (f" ({grade.label})" if grade.label else "")
                    + (f", turn {grade.turn}" if grade.turn else "")
                )
                yield f"  {shown_place(grade.place)}: {_name(about)}\n{_indented(grade.message)}"
        yield from (f"  {shown_place(fault.place)}:\n{_indented(fault.message)}" for fault in attempt.faults)
        yield from [_indented(attempt.note), ""] if attempt.note else [""]
    if len(alike) > MOST_LISTED:
        yield f"{len(alike) - MOST_LISTED:,} more are not listed. `--format json` has them all.\n"


def _fault(word: str, fault: Fault) -> str:
    first, _, rest = fault.message.partition("\n")
    return f"{shown_place(fault.place)}: {_word(word)}: {plain(first)}" + (f"\n{_indented(rest)}" if rest else "")


def _metric_lines(measurements: list[Measurement], compares: bool) -> Iterator[str]:
    groups: defaultdict[tuple[str, str], list[Measurement]] = defaultdict(list)
    for one in measurements:
        if one.place or (
            one.count and (one.name.startswith(("pass@", "pass^")) or (compares and one.name == "pass_rate"))
        ):
            groups[shown_path(one.suite), one.target].append(one)
    for (suite, target), group in groups.items():
        yield typer.style(_name(f"{suite}, on {target}"), bold=True)
        for one in group:
            gate = f"  {_word(one.gate, f'gate of {one.min:g} {one.gate}')}" if one.gate else ""
            yield f"  {_name(one.name):<12} {_share(one.value)} of {one.count:,}{gate}"
            if one.classes:
                width = max(len(_name(name)) for name in ("class", *one.classes))
                yield f"    {'class':<{width}}  precision  recall     f1  support"
                for name, scores in list(one.classes.items())[:_MOST_CLASSES]:
                    precision, recall, f1 = map(_share, scores[:3])
                    yield f"    {_name(name):<{width}}  {precision:>9}  {recall:>6}  {f1}  {scores.support:>7}"
    yield from [""] * bool(groups)


def _share(value: float | None) -> str:
    return "    -" if value is None else f"{value:.3f}"


def _closing(summary: Summary) -> str:
    counts = [
        _word(status, _plural(count, status) if status == "error" else f"{count:,} {status}")
        + (f" ({summary.xfailed:,} as expected)" if status == "failed" and summary.xfailed else "")
        for status in ("passed", "failed", "error", "skipped", "flaky")
        if (count := getattr(summary, status))
    ]
    cost = "" if summary.cost_usd is None else f", for ${summary.cost_usd:.4f}"
    return f"{', '.join(counts) or 'Nothing ran'} in {summary.seconds:.2f} s{cost}"
