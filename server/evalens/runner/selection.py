"""Makes a case of each row, and narrows suites to what was asked for."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import replace
from hashlib import sha256

from evalens.formats.validation import suggest
from evalens.model.suite import Case, Suite
from evalens.project.loading import UsageError
from evalens.runner.options import Selection


def expand(cases: Iterable[Case]) -> Iterator[Case]:
    for case in cases:
        if case.rows is None:
            yield case
        for row in case.rows or ():
            variables = {**case.vars, **row.values}
            yield replace(
                case,
                id=f"{case.id}[{row.id}]",
                parent=case.id,
                row=row.place,
                vars=variables,
                rows=None,
                errors=row.errors,
            )


def select(suites: Iterable[Suite], selection: Selection) -> list[Suite]:
    """Each suite's `cases` become a list. Raises UsageError if any one name matches nothing."""
    known: dict[str, dict[str, None]] = {"case": {}, "tag": {}, "target": {}}
    chosen = [_narrow(suite, selection, known) for suite in suites]
    # A suite that cannot be read may well hold what was asked for.
    is_unclear = any(suite.errors for suite in chosen)
    for what, names in (("case", selection.cases), ("tag", selection.tags), ("target", selection.targets)):
        for name in names:
            if name not in known[what] and not is_unclear:
                raise UsageError(f"No {what} is named `{name}`.{suggest(name, known[what], f'The {what}s include')[1]}")
    chosen = [suite for suite in chosen if suite.cases or suite.errors]
    if not chosen:
        raise UsageError("No case matches the selection." if selection != Selection() else "There are no cases to run.")
    return chosen


def _narrow(suite: Suite, selection: Selection, known: dict[str, dict[str, None]]) -> Suite:
    everything = cases = list(expand(suite.cases))
    if selection.cases:
        # A case with errors has no rows, but still answers for them.
        ids, parents = set(selection.cases), {name.partition("[")[0]: name for name in selection.cases}
        known["case"].update((name, None) for case in cases for name in (case.parent, case.id) if name)
        known["case"].update((parents[case.id], None) for case in cases if case.errors and case.id in parents)
        cases = [case for case in cases if case.id in ids or case.parent in ids or (case.errors and case.id in parents)]
    if selection.tags:
        known["tag"].update((tag, None) for case in everything for tag in case.tags)
        cases = [case for case in cases if not set(selection.tags).isdisjoint(case.tags)]
    if selection.sample is not None:
        # By a hash of the id, so that the sample is the same each time, and barely changes as cases are added.
        runnable = (case.id for case in cases if not case.skip)
        kept = set(
            heapq.nsmallest(selection.sample, runnable, key=lambda name: sha256(name.encode(errors="replace")).digest())
        )
        cases = [case for case in cases if case.id in kept]
    targets = suite.targets
    if selection.targets:
        known["target"].update((name, None) for target in targets for name in (target.name, *target.aliases))
        targets = tuple(one for one in targets if not set(selection.targets).isdisjoint((one.name, *one.aliases)))
        cases = cases if targets or suite.errors else []
    is_elsewhere = bool(everything) and not cases
    is_whole = suite.is_whole and len(cases) == len(everything)
    return replace(suite, cases=cases, targets=targets, is_whole=is_whole, errors=() if is_elsewhere else suite.errors)


def count_results(suites: list[Suite]) -> int:
    return sum(len(list(suite.cases)) * max(1, len(suite.targets)) for suite in suites)
