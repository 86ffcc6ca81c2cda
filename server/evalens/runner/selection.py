"""Makes a case of each row, and narrows suites to what was asked for."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Iterable, Iterator
from hashlib import sha256

from msgspec.structs import replace

from evalens.formats.limits import MAX_ATTEMPTS
from evalens.formats.validation import suggest
from evalens.model.suite import Case, Suite, Target
from evalens.model.targets import ProgramTarget
from evalens.project.loading import UsageError
from evalens.runner.generation import generate
from evalens.runner.options import Options, Selection


def expand(cases: Iterable[Case]) -> Iterator[Case]:
    for case in cases:
        if case.rows is None:
            yield case
        for row in case.rows or ():
            variables = {**case.vars, **row.values}
            yield replace(
                row.case or case,
                id=f"{case.id}[{row.id}]",
                parent=case.id,
                row=row.place,
                vars=variables,
                rows=None,
                errors=row.errors,
            )


def select(suites: Iterable[Suite], selection: Selection, options: Options) -> list[Suite]:
    """Each suite's `cases` become a list, and its generators run. Raises UsageError if a name matches nothing."""
    known: dict[str, dict[str, None]] = {"case": {}, "tag": {}, "target": {}}
    generated = (replace(suite, cases=generate(suite, selection.cases, options)) for suite in suites)
    chosen = [_narrow(with_runtime(suite, selection), selection, known) for suite in generated]
    # A suite that cannot be read may well hold what was asked for.
    is_unclear = any(suite.errors for suite in chosen)
    for what, names in (("case", selection.cases), ("tag", selection.tags), ("target", selection.targets)):
        for name in names:
            if name not in known[what] and not is_unclear:
                raise UsageError(f"No {what} is named `{name}`.{suggest(name, known[what], f'The {what}s include')[1]}")
    chosen = [suite for suite in chosen if suite.cases or suite.errors]
    if not chosen:
        raise UsageError("No case matches the selection." if selection != Selection() else "There are no cases to run.")
    for suite in chosen:
        if (attempts := sum(case.repeat * len(suite.targets_of(case)) for case in suite.cases)) > MAX_ATTEMPTS:
            raise UsageError(
                f"The cases, targets and repeats of `{suite.file.name}` make {attempts:,} attempts, and the limit for"
                f" one run is {MAX_ATTEMPTS:,}. Run a part of it, with `--sample`, `--tag` or `--target`."
            )
    return chosen


def with_runtime(suite: Suite, selection: Selection) -> Suite:
    chosen = selection.runtime

    def moved(target: Target) -> Target:
        is_program = isinstance(target.spec, ProgramTarget)
        return replace(target, spec=target.spec.model_copy(update=chosen)) if is_program and chosen else target

    controls = tuple(one._replace(target=moved(one.target)) for one in suite.controls)
    return replace(suite, targets=tuple(map(moved, suite.targets)), controls=controls)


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
        # What a broken generator should have made may have had any tag.
        tags = set(selection.tags)
        cases = [case for case in cases if tags & set(case.tags) or case.is_unread or (case.generator and case.errors)]
    if selection.sample is not None:
        # By a hash of the id, so that the sample is the same each time, and barely changes as cases are added.
        runnable = (case.id for case in cases if not case.skip)
        kept = set(
            heapq.nsmallest(selection.sample, runnable, key=lambda name: sha256(name.encode(errors="replace")).digest())
        )
        cases = [case for case in cases if case.id in kept]
    # Leaving out other targets' cases leaves those of the chosen ones whole.
    targets, is_whole = suite.targets, suite.is_whole and len(cases) == len(everything)
    if selection.targets:
        known["target"].update((name, None) for target in targets for name in (target.name, *target.aliases))
        targets = tuple(one for one in targets if not set(selection.targets).isdisjoint((one.name, *one.aliases)))
        cases = cases if targets or suite.errors else []
        names = {one.name for one in targets}
        cases = [case for case in cases if case.targets is None or not names.isdisjoint(case.targets) or suite.errors]
    is_elsewhere = bool(everything) and not cases
    return replace(suite, cases=cases, targets=targets, is_whole=is_whole, errors=() if is_elsewhere else suite.errors)


def restrict(suite: Suite, wanted: Collection[tuple[str, str]]) -> Suite:
    """A selected suite with only these pairs of a case and a target. A target named "" stands for any."""
    ids, cases = {case for case, _ in wanted}, []
    for case in suite.cases:
        if case.id in ids:
            targets = suite.targets_of(case)
            names = tuple(one.name for one in targets if one and (case.id, one.name) in wanted)
            if not suite.targets or (case.id, "") in wanted or len(names) == len(targets):
                cases.append(case)
            elif names:
                cases.append(replace(case, targets=names))
    part = replace(suite, cases=cases)
    return part if count_results([part]) == count_results([suite]) else replace(part, is_whole=False)


def pairs_of(suite: Suite) -> list[tuple[str, str]]:
    """The case and the target of each result that is due, in order."""
    return [(case.id, one.name if one else "") for case in suite.cases for one in suite.targets_of(case)]


def count_results(suites: Iterable[Suite]) -> int:
    return sum(len(suite.targets_of(case)) for suite in suites for case in suite.cases)
