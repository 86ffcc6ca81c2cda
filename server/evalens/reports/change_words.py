"""What a comparison says, in words that the terminal, Markdown and the page share."""

from __future__ import annotations

from collections.abc import Iterator

from evalens.model.changes import Change, Kind
from evalens.reports.comparison import KINDS, Comparison, Shift
from evalens.reports.text import one_line, plural
from evalens.reports.words import Problem, identity, problems

MISMATCH = "The conditions differ, so the two runs do not match"


def heading(comparison: Comparison) -> str:
    name, about = one_line(comparison.name), identity(comparison.before.info)
    if not about:
        return f"Against {name}"
    # The name may say no more than the id does.
    return f"Against {about}" if comparison.before.info.id.startswith(name) else f"Against {name} ({about})"


def movement(change: Change) -> str:
    before, after = change.statuses
    if before and after:
        return f"{before}, then {after}" if before != after else f"{after} both times"
    if change.is_left_out:
        return f"the {'earlier' if after else 'later'} run left it out"
    return f"was {before}" if before else str(after)


def failures(change: Change) -> list[Problem]:
    """What regressed, or else what keeps a new case from passing."""
    if change.regressed:
        leaves = (leaf for one in change.regressed for leaf in one.leaves() if leaf.status == "failed")
        return list(map(Problem.of, leaves)) or list(map(Problem.of, change.regressed))
    is_new_to_it = change.kind in ("regression", "added")
    return problems(change.result) if is_new_to_it and change.result.status != "passed" else []


def remarks(change: Change) -> Iterator[str]:
    yield from (*change.weakenings, *change.rewrites, *change.tightenings)
    yield from (f"`{Problem.of(one).title}` now passes." for one in change.fixed)
    yield from (f"`{Problem.of(one).title}` had passed, and has no verdict now." for one in change.unassessed)
    if change.kind == "not assessed" and change.after is not None and change.after.message:
        yield change.after.message.partition("\n")[0]


def paired_test(shift: Shift) -> str:
    if not shift.pairs:
        return "No case can be paired."
    if not shift.worse + shift.better:
        return f"None of {plural(shift.pairs, 'paired case')} changed."
    way = "better" if shift.better > shift.worse else "worse"
    p_value = "p < 0.001" if shift.p_value < 0.001 else f"p = {shift.p_value:.2g}"
    reading = f"{way} by more than chance explains" if shift.is_significant else "the net change could be noise"
    moves = f"{shift.worse:,} worse and {shift.better:,} better"
    return f"Of {plural(shift.pairs, 'paired case')}, {moves}: {reading} ({p_value})."


def _count(kind: Kind, count: int) -> str:
    if kind in ("regression", "fix"):
        return plural(count, kind, "fixes" if kind == "fix" else "")
    return f"{count:,} {kind}"


def tally(comparison: Comparison) -> str:
    parts = [] if comparison.regressions else ["No regressions"]
    parts += (_count(kind, len(changes)) for kind in KINDS if (changes := comparison.of_kind(kind)))
    if same := comparison.of_kind("same"):
        failing = sum(one.result.status == "failed" for one in same)
        parts.append(f"{len(same):,} the same" + (f" ({failing:,} still failing)" if failing else ""))
    return ", ".join(parts)


def conclusion(comparison: Comparison) -> str:
    """What decides the exit code, where the tally does not show it."""
    if comparison.doubt:
        return f"There is no telling. {comparison.doubt}"
    return "" if comparison.regressions else comparison.objection or ""
