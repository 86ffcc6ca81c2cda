"""A run or a comparison for a pull request. Users' and models' text is code, so it links and mentions nothing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from evalens.ide.wording import as_block, as_code
from evalens.model.results import Measurement, Result
from evalens.reports import change_words as words
from evalens.reports.comparison import KINDS, Comparison
from evalens.reports.contents import Contents
from evalens.reports.paths import shown_path, shown_place
from evalens.reports.statistics import interval_of, percent, span
from evalens.reports.text import one_line, plain, within, without_commands
from evalens.reports.words import (
    Problem,
    closing,
    has_several_targets,
    identity,
    is_notable,
    is_pressing,
    problems,
    unfinished,
    verdict_word,
)

if TYPE_CHECKING:
    from evalens.model.changes import Change

# GitHub refuses a comment of more than 65,536 characters.
_MOST_CHARACTERS = 60_000
_VERDICTS = ("✅ Passed", "❌ Failed", "⚠️ Could not tell")
_HEADINGS = {"regression": "Regressions", "fix": "Fixes"}
# Words, numbers and punctuation of which GitHub makes no link, mention or markup.
_INERT = re.compile(r"(?:[A-Za-z ,]|(?<=[a-z])-(?=[a-z])|(?<= )\d+(?:\.\d+)?(?=[ .])|\.$)*")
# For each case, so that one does not fill the comment.
_MOST_PROBLEMS = 5
_LONGEST = 1000


def render(contents: Contents) -> str:
    return _fitted(_run_blocks(contents), contents.limit)


def render_comparison(comparison: Comparison, limit: int) -> str:
    head = f"## {_VERDICTS[comparison.exit_code]}: {words.tally(comparison)}"
    return _fitted([head, *_comparison_blocks(comparison, limit, with_messages=True)], limit)


def _fitted(blocks: Iterable[str], limit: int) -> str:
    kept, size = [], 0
    for block in blocks:
        if limit and (size := size + len(block) + 2) > _MOST_CHARACTERS:
            kept.append("*The rest is left out, to fit a comment.*")
            break
        kept.append(block)
    return "\n\n".join(kept) + "\n"


def _run_blocks(contents: Contents) -> Iterator[str]:
    run, summary, limit = contents.run, contents.run.summary, contents.limit
    yield f"## {_VERDICTS[contents.exit_code]}: {closing(summary)}"
    if about := identity(run.info):
        yield _code(about)
    if why := unfinished(run):
        yield f"**Stopped:** {_code(why)}"
    for word, faults in (("Error", summary.faults), ("Warning", summary.warnings)):
        for fault in faults[: limit or None]:
            yield f"**{word}** at {_code(shown_place(fault.place))}\n\n{_block(fault.message)}"
    shown = [one for one in summary.metrics if one.place or (one.count and one.name == "pass_rate")]
    if shown:
        yield _table(("Suite", "Target", "Metric", "Value", "Of", "95% interval", "Gate"), map(_metric_row, shown))
    if contents.comparison:
        yield f"### {words.tally(contents.comparison)}"
        yield from _comparison_blocks(contents.comparison, limit, with_messages=False)
    yield from _case_blocks(contents)


def _case_blocks(contents: Contents) -> Iterator[str]:
    results = [one for one in contents.run.results if contents.is_verbose or is_notable(one)]
    listed, more = within(sorted(results, key=lambda one: not is_pressing(one)), contents.limit)
    if listed:
        yield "### Cases"
    names_targets = has_several_targets(contents.run)
    for result in listed:
        yield f"**{verdict_word(result).capitalize()}** {_name(result, names_targets)}"
        yield from map(_problem, problems(result)[:_MOST_PROBLEMS])
        if contents.is_verbose and result.output:
            yield _block(result.output)
        elif contents.is_verbose and result.status == "skipped" and result.message:
            yield _block(result.message)
    if more:
        yield f"*And {more:,} more.*"


def _metric_row(one: Measurement) -> list[str]:
    value = interval = ""
    if one.value is not None:
        ends = interval_of(one)
        value, interval = (percent(one.value), span(ends)) if ends else (f"{one.value:.3f}", "")
    gate = f"**{one.gate}** (at least {one.min:g})" if one.gate else ""
    return [*map(_cell, (shown_path(one.suite), one.target, one.name)), value, f"{one.count:,}", interval, gate]


def _comparison_blocks(comparison: Comparison, limit: int, with_messages: bool) -> Iterator[str]:
    yield " ".join([_code(words.heading(comparison)), words.conclusion(comparison)]).strip()
    if comparison.differences:
        yield f"**{words.MISMATCH}:**\n" + "".join(f"\n- {_code(one)}" for one in comparison.differences)
    if comparison.target_changes:
        yield "\n".join(f"- {_sentence(one)}" for one in comparison.target_changes)
    rows = ([_cell(one.target), str(one.before), str(one.after), words.paired_test(one)] for one in comparison.shifts)
    yield _table(("Target", "Before (95% interval)", "After (95% interval)", "Paired test"), rows)
    names_targets = has_several_targets(comparison.before, comparison.after)
    for kind in KINDS:
        if changes := comparison.of_kind(kind):
            yield f"#### {_HEADINGS.get(kind, kind.capitalize())} ({len(changes):,})"
            listed, more = within(changes, limit)
            yield from (_change(one, names_targets, with_messages) for one in listed)
            if more:
                yield f"*And {more:,} more.*"


def _change(change: Change, names_targets: bool, with_messages: bool) -> str:
    failures = words.failures(change)[:_MOST_PROBLEMS]
    notes = [*map(_sentence, words.remarks(change))]
    if not with_messages:
        notes += (f"{_code(one.title)} fails." for one in failures if one.title)
    head = f"{_name(change.result, names_targets, change.after is not None)}: {words.movement(change)}"
    messages = map(_problem, failures) if with_messages else ()
    return "\n\n".join([head + "".join(f"\n- {one}" for one in notes), *messages])


def _name(result: Result, names_targets: bool, has_line: bool = True) -> str:
    where = shown_place(result.row or result.place) if has_line else shown_path(result.suite)
    target = f" on {_code(result.target)}" if names_targets else ""
    return f"{_code(result.case)}{target} in {_code(where)}"


def _problem(problem: Problem) -> str:
    return _block(f"{shown_place(problem.place)}: {problem.title}".strip() + f"\n{problem.message}")


def _block(text: str) -> str:
    return as_block(without_commands(plain(text)), _LONGEST)


def _code(text: str) -> str:
    return as_code(one_line(text))


def _sentence(text: str) -> str:
    """Names are between backticks. One may have backticks of its own, so what is outside them is not trusted either."""
    parts = enumerate(text.split("`"))
    return "".join(part if index % 2 == 0 and _INERT.fullmatch(part) else _code(part) for index, part in parts)


def _cell(text: str) -> str:
    # A backslash of its own would undo the one that keeps the bar inside the cell.
    return _code(text.replace("\\|", "\\ |")).replace("|", "\\|")


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))
