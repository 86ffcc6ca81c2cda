"""A comparison for a person at a terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from evalens.model.changes import Change
from evalens.reports import change_words as words
from evalens.reports.colours import bold, coloured
from evalens.reports.comparison import KINDS, Comparison
from evalens.reports.paths import shown_path, shown_place
from evalens.reports.terminal import problem_lines
from evalens.reports.text import one_line, plural, within
from evalens.reports.words import has_several_targets, name_of


def comparison_lines(comparison: Comparison, limit: int, with_messages: bool = True) -> Iterator[str]:
    """`limit` is for each kind of change."""
    yield bold(words.heading(comparison))
    yield from (f"  {one_line(one)}" for one in comparison.target_changes)
    if comparison.differences:
        yield coloured("warning", f"{words.MISMATCH}:")
        yield from (f"  {one_line(one)}" for one in comparison.differences)
    yield ""
    names_targets = has_several_targets(comparison.before, comparison.after)
    for kind in KINDS:
        changes, more = within([one for one in comparison.of_kind(kind) if not one.is_left_out], limit)
        for change in changes:
            yield from _change_lines(change, names_targets, with_messages)
        if more:
            yield f"And {more:,} more. `--limit 0` lists all."
        left_out = Counter(
            (one.result.suite, words.movement(one)) for one in comparison.of_kind(kind) if one.is_left_out
        )
        for (suite, movement), count in left_out.items():
            why = movement if count == 1 else movement.replace(" it ", " them ")
            yield f"{one_line(shown_path(suite))}: {coloured(kind)} {plural(count, 'result')}: {why}"
        if changes or left_out:
            yield ""
    for shift in comparison.shifts:
        yield f"Pass rate on {one_line(shift.target)}: {shift.before}, then {shift.after}"
        yield f"  {words.paired_test(shift)}"
    yield coloured(("passed", "failed", "warning")[comparison.exit_code], words.tally(comparison))
    if conclusion := words.conclusion(comparison):
        yield conclusion


def _change_lines(change: Change, names_targets: bool, with_messages: bool) -> Iterator[str]:
    result = change.result
    # A case that is gone has no line now.
    where = shown_path(result.suite) if change.after is None else shown_place(result.row or result.place)
    name = name_of(result, names_targets)
    yield f"{one_line(where)}: {coloured(change.kind)} {one_line(name)} ({words.movement(change)})"
    for problem in words.failures(change):
        if with_messages:
            yield from problem_lines(problem)
        elif problem.title:
            yield f"  {one_line(f'{shown_place(problem.place)}: {problem.title}')}"
    yield from (f"  - {one_line(one)}" for one in words.remarks(change))
