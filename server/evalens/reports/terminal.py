"""Runs and diagnostics for a person at a terminal. Each line that names a place starts with `file:line`."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import typer

from evalens.model.results import Measurement, Result, Summary
from evalens.model.suite import Fault
from evalens.project.loading import Diagnostic
from evalens.reports.contents import Contents
from evalens.reports.paths import shown_path, shown_place
from evalens.reports.statistics import span, wilson
from evalens.reports.text import (
    Problem,
    counts,
    cut,
    has_several_targets,
    one_line,
    plain,
    plural,
    problems,
    spent,
    verdict_word,
    worst_attempt,
)

_MOST_CLASSES = 30
_LONGEST_OUTPUT = 2000
_COLOURS = {
    **dict.fromkeys(("passed", "held", "fix"), "green"),
    **dict.fromkeys(("failed", "missed", "error", "regression"), "red"),
    **dict.fromkeys(("info", "added"), "blue"),
}


def coloured(word: str, text: str | None = None) -> str:
    return typer.style(text or word, fg=_COLOURS.get(word, "yellow"), bold=True)


def bold(text: str) -> str:
    return typer.style(text, bold=True)


def _indented(text: str) -> str:
    # The bar keeps any line of a model's from being read as a CI system's command.
    return "\n".join(f"    | {line}".rstrip() for line in plain(text).split("\n"))


def diagnostic_lines(diagnostics: Sequence[Diagnostic]) -> Iterator[str]:
    for one in diagnostics:
        where = f"{shown_path(one.file)}:{one.line}:{one.column}"
        yield f"{where}: {coloured(one.severity)}: {one_line(one.message)} [{one.code}]"
    found = Counter(one.severity for one in diagnostics)
    yield ", ".join(plural(count, severity) for severity, count in sorted(found.items())) or "No problems found."


def render(contents: Contents) -> str:
    lines = list(_run_lines(contents))
    if contents.comparison is not None:
        from evalens.reports.change_lines import comparison_lines

        lines += ["", *comparison_lines(contents.comparison, contents.limit, with_messages=False)]
    return "\n".join(lines) + "\n"


def _run_lines(contents: Contents) -> Iterator[str]:
    """Unless it is verbose, this has no need of the results that simply passed."""
    summary, results, most = contents.run.summary, contents.run.results, contents.limit or None
    compares = has_several_targets(contents.run)
    listed = [one for one in results if contents.is_verbose or verdict_word(one) not in ("passed", "skipped")]
    yield from _result_lines(listed, compares, contents)
    for reason, count in Counter(one.message for one in results if one.status == "skipped").most_common(most):
        yield f"{coloured('skipped')} {plural(count, 'case')}: {one_line(reason)}"
    for word, faults in (("error", summary.faults), ("warning", summary.warnings)):
        yield from (_fault(word, fault) for fault in faults[:most])
    yield from _metric_lines(summary.metrics, compares or contents.is_verbose)
    if summary.stopped:
        yield f"{coloured('stopped')}: {one_line(summary.stopped)}"
    shard = contents.run.info.shard
    yield _closing(summary) + (f" (shard {shard})" if shard else "")


def _result_lines(results: list[Result], compares: bool, contents: Contents) -> Iterator[str]:
    # A mistake in a suite, or a failed hook, is the same error in every case.
    alike: defaultdict[object, list[Result]] = defaultdict(list)
    for index, result in enumerate(results):
        alike[(result.status == "error" and result.deciding.faults) or index].append(result)
    groups = list(alike.values())
    if 0 < contents.limit < len(groups):
        pressing = sorted(groups, key=lambda group: verdict_word(group[0]) not in ("failed", "error"))
        groups = sorted(pressing[: contents.limit], key=lambda group: group[0].order)
    for result, *others in groups:
        notes = [f"on {result.target}"] * (compares and bool(result.target))
        notes += [f"and {len(others):,} more"] * bool(others)
        notes += [f"({result.passes} of {len(result.attempts)} passed)"] * (len(result.attempts) > 1)
        where = one_line(shown_place(result.row or result.place))
        yield f"{where}: {coloured(verdict_word(result))} {one_line(' '.join([result.case, *notes]))}"
        if contents.is_verbose:
            yield from _detail_lines(result)
        for problem in problems(result):
            yield from problem_lines(problem)
        yield ""
    if len(groups) < len(alike):
        yield f"{len(alike) - len(groups):,} more are not listed. `--limit 0` lists all.\n"


def _detail_lines(result: Result) -> Iterator[str]:
    attempt = worst_attempt(result)
    if attempt.observation:
        facts = [] if result.score is None else [f"score {result.score:.3g}"]
        facts += [f"{result.seconds:.2f} s", *([] if result.cost_usd is None else [f"${result.cost_usd:.4f}"])]
        yield f"  output ({', '.join(facts)}):"
        yield _indented(cut(attempt.observation.output or "", _LONGEST_OUTPUT))
        for grade in attempt.assertions:
            if grade.status in ("passed", "skipped"):
                yield one_line(f"  {shown_place(grade.place)}: {Problem.of(grade).title} ") + coloured(grade.status)
                yield from [_indented(grade.message)] * bool(grade.message)


def problem_lines(problem: Problem) -> Iterator[str]:
    yield one_line(f"  {shown_place(problem.place)}: {problem.title}".rstrip())
    yield _indented(problem.message)


def _fault(word: str, fault: Fault) -> str:
    first, _, rest = fault.message.partition("\n")
    return f"{shown_place(fault.place)}: {coloured(word)}: {plain(first)}" + (f"\n{_indented(rest)}" if rest else "")


def _metric_lines(measurements: list[Measurement], compares: bool) -> Iterator[str]:
    groups: defaultdict[tuple[str, str], list[Measurement]] = defaultdict(list)
    for one in measurements:
        if one.place or (
            one.count and (one.name.startswith(("pass@", "pass^")) or (compares and one.name == "pass_rate"))
        ):
            groups[shown_path(one.suite), one.target].append(one)
    for (suite, target), group in groups.items():
        yield bold(one_line(f"{suite}, on {target}"))
        for one in group:
            gate = f"  {coloured(one.gate, f'gate of {one.min:g} {one.gate}')}" if one.gate else ""
            yield f"  {one_line(one.name):<12} {_share(one.value)} of {one.count:,}{_interval(one)}{gate}"
            if one.classes:
                width = max(len(one_line(name)) for name in ("class", *one.classes))
                yield f"    {'class':<{width}}  precision  recall     f1  support"
                for name, scores in list(one.classes.items())[:_MOST_CLASSES]:
                    precision, recall, f1 = map(_share, scores[:3])
                    yield f"    {one_line(name):<{width}}  {precision:>9}  {recall:>6}  {f1}  {scores.support:>7}"
    yield from [""] * bool(groups)


def _share(value: float | None) -> str:
    return "    -" if value is None else f"{value:.3f}"


def _interval(one: Measurement) -> str:
    is_rate = one.name == "pass_rate" and one.value is not None
    return f" (95% interval {span(wilson(one.value or 0, one.count))})" if is_rate else ""


def _closing(summary: Summary) -> str:
    return f"{', '.join(coloured(*count) for count in counts(summary)) or 'Nothing ran'} {spent(summary)}"
