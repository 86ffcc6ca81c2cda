"""A run for a person at a terminal. Each line that names a place starts with `file:line`."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from evalens.model.results import ClassScores, Measurement, Result, Summary
from evalens.model.suite import Fault
from evalens.reports import words
from evalens.reports.colours import bold, coloured
from evalens.reports.contents import Contents
from evalens.reports.paths import shown_path, shown_place
from evalens.reports.statistics import interval_of, span
from evalens.reports.text import cut, indented, one_line, plain, plural
from evalens.reports.words import Problem

# About a screen of each.
_MOST_CLASSES = 40
_LONGEST_OUTPUT = 2000


def render(contents: Contents) -> str:
    lines = list(_run_lines(contents))
    if contents.comparison is not None:
        from evalens.reports.change_lines import comparison_lines

        lines += ["", *comparison_lines(contents.comparison, contents.limit, with_messages=False)]
    return "\n".join(lines) + "\n"


def _run_lines(contents: Contents) -> Iterator[str]:
    """Unless it is verbose, this has no need of the results that simply passed."""
    summary, results, most = contents.run.summary, contents.run.results, contents.limit or None
    compares = words.has_several_targets(contents.run)
    listed = [one for one in results if contents.is_verbose or words.is_notable(one)]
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
        faults = result.deciding.faults if result.status == "error" else ()
        alike[faults or index].append(result)
    groups = list(alike.values())
    if 0 < contents.limit < len(groups):
        pressing = sorted(groups, key=lambda group: not words.is_pressing(group[0]))
        groups = sorted(pressing[: contents.limit], key=lambda group: group[0].order)
    for result, *others in groups:
        name = words.name_of(result, compares)
        if others:
            name += f" and {len(others):,} more"
        if len(result.attempts) > 1:
            name += f" ({result.passes} of {len(result.attempts)} passed)"
        where = one_line(shown_place(result.row or result.place))
        yield f"{where}: {coloured(words.verdict_word(result))} {one_line(name)}"
        if contents.is_verbose:
            yield from _detail_lines(result)
        for problem in words.problems(result):
            yield from problem_lines(problem)
        yield ""
    if len(groups) < len(alike):
        yield f"{len(alike) - len(groups):,} more are not listed. `--limit 0` lists all.\n"


def _detail_lines(result: Result) -> Iterator[str]:
    attempt = words.worst_attempt(result)
    if not attempt.observation:
        return
    facts = [] if result.score is None else [f"score {result.score:.3g}"]
    facts.append(f"{result.seconds:.2f} s")
    if result.cost_usd is not None:
        facts.append(f"${result.cost_usd:.4f}")
    yield f"  output ({', '.join(facts)}):"
    yield indented(cut(attempt.observation.output or "", _LONGEST_OUTPUT))
    for grade in attempt.assertions:
        if grade.status in ("passed", "skipped"):
            yield one_line(f"  {shown_place(grade.place)}: {Problem.of(grade).title} ") + coloured(grade.status)
            if grade.message:
                yield indented(grade.message)


def problem_lines(problem: Problem) -> Iterator[str]:
    yield one_line(f"  {shown_place(problem.place)}: {problem.title}".rstrip())
    yield indented(problem.message)


def _fault(word: str, fault: Fault) -> str:
    first, _, rest = fault.message.partition("\n")
    line = f"{one_line(shown_place(fault.place))}: {coloured(word)}: {plain(first)}"
    return f"{line}\n{indented(rest)}" if rest else line


def _metric_lines(measurements: list[Measurement], compares: bool) -> Iterator[str]:
    groups: defaultdict[tuple[str, str], list[Measurement]] = defaultdict(list)
    for one in measurements:
        is_telling = one.name.startswith(("pass@", "pass^")) or (compares and one.name == "pass_rate")
        if one.place or (one.count and is_telling):
            groups[shown_path(one.suite), one.target].append(one)
    for (suite, target), group in groups.items():
        yield bold(one_line(f"{suite}, on {target}"))
        width = max(len(one_line(one.name)) for one in group)
        for one in group:
            gate = f"  {coloured(one.gate, f'gate of {one.min:g} {one.gate}')}" if one.gate else ""
            interval = f" (95% interval {span(ends)})" if (ends := interval_of(one)) else ""
            yield f"  {one_line(one.name):<{width}}  {_share(one.value)} of {one.count:,}{interval}{gate}"
            if one.classes:
                yield from _class_lines(one.classes)
    if groups:
        yield ""


def _class_lines(classes: Mapping[str, ClassScores]) -> Iterator[str]:
    shown = [(one_line(name), scores) for name, scores in list(classes.items())[:_MOST_CLASSES]]
    width = max(len("class"), *(len(name) for name, _ in shown))
    yield f"    {'class':<{width}}  precision  recall     f1  support"
    for name, scores in shown:
        precision, recall, f1 = map(_share, scores[:3])
        yield f"    {name:<{width}}  {precision:>9}  {recall:>6}  {f1}  {scores.support:>7}"
    if more := len(classes) - len(shown):
        yield f"    And {more:,} more."


def _share(value: float | None) -> str:
    return "    -" if value is None else f"{value:.3f}"


def _closing(summary: Summary) -> str:
    counts = ", ".join(coloured(status, text) for status, text in words.counts(summary))
    return f"{counts or 'Nothing ran'} {words.spent(summary)}"
