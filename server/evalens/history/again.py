"""Chooses what `run --failed` and `run --resume` run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from evalens.history.history import History
from evalens.model.definition import Definition
from evalens.model.finished import FinishedRun, SuiteInfo, names_of
from evalens.model.suite import Suite
from evalens.project.loading import UsageError, load
from evalens.project.workspace import Workspace
from evalens.reports.paths import shown_path, shown_place
from evalens.runner.definitions import define
from evalens.runner.options import RECORDED, Options, Selection
from evalens.runner.selection import pairs_of, restrict, select
from evalens.store.archive import Failure
from evalens.store.claims import is_going
from evalens.store.codec import relative_name


def failed(history: History, suites: Sequence[Suite], run: str | None) -> list[Suite]:
    """Of selected suites, what failed or was an error in `run`, or else the last time that it ran anywhere."""
    in_run = _failures_by_name(history.parts(run)) if run else None
    chosen = []
    for suite in suites:
        if in_run is None:
            failures = [one for archive in history.existing([suite.root]) for one in archive.failing(suite.file)]
        else:
            names = names_of(suite.root, relative_name(suite.file, suite.root))
            failures = [one for name in names for one in in_run.get(name, ())]
        part, is_unreadable = _only(suite, failures), suite.errors and not suite.cases
        if part.cases or is_unreadable:
            chosen.append(part)
    if not chosen:
        when = f"in `{run}`" if run else "when it last ran"
        raise UsageError(f"Nothing failed {when}, so there is nothing to repeat.")
    return chosen


def _failures_by_name(parts: list[FinishedRun]) -> dict[str, list[Failure]]:
    found = defaultdict(list)
    for part in parts:
        for suite in part.info.suites:
            for one in part.by_suite[suite.file]:
                if one.status in ("failed", "error") and not one.is_excused:
                    row = (one.parent, one.definition.input) if one.parent and one.definition else None
                    found[suite.name].append(Failure(one.case, one.target, row))
    return found


def _only(suite: Suite, failures: list[Failure]) -> Suite:
    """A row is found by its content too, since one that is added above it changes its number."""
    parents = {one.row[0] for one in failures if one.row}
    rows: defaultdict[object, set[str]] = defaultdict(set)
    for case, definition in define(replace(suite, cases=[case for case in suite.cases if case.parent in parents])):
        if isinstance(definition, Definition):
            rows[case.parent, definition.input].add(case.id)
    wanted = {(one.case, one.target) for one in failures}
    moved = {(one.row, one.target) for one in failures if one.case not in rows[one.row]}
    for row, target in moved:
        wanted.update((case, target) for case in rows[row])
    return restrict(suite, wanted)


def resumed(history: History, run: str | None, selection: Selection, options: Options) -> tuple[list[Suite], Options]:
    """The suites of an unfinished run, as they are now, with its cases, targets and options."""
    earlier = history.load(history.find(run or "latest"))
    info = earlier.info
    if is_going(info):
        raise UsageError(f"The run {info.id} is still going, so resuming it would pay twice.")
    # An unset key or an outage ends a run with errors, and only the whole run can have its gates judged.
    is_open = earlier.summary.error or any(one.waits for one in earlier.results)
    has_gaps = is_open and all(one.run != info.id for one in history.baselines())
    if not (earlier.summary.stopped or has_gaps):
        raise UsageError(f"The run {info.id} has finished. `--failed` repeats its failures and errors.")
    if info.conditions.get("outputs") != "new":
        raise UsageError(f"The run {info.id} was a re-grade. Run `--regrade` again.")
    selection = selection.with_runtime_of(info)
    options = replace(
        options,
        runtime=selection.runtime,
        use_judge=info.conditions.get("judging") != "off",
        shard=info.shard,
        store=True,
        resumes=earlier,
        **{name: value for name, value in info.options.items() if name in RECORDED and getattr(options, name) is None},
    )
    loaded = {suite.file: suite for suite in load(Workspace([history.folder]), [one.file for one in info.suites])}
    if lost := next((one for one in info.suites if one.file not in loaded), None):
        raise UsageError(f"`{shown_path(lost.file)}` is no longer a suite of its own, so its run cannot be resumed.")
    return [_as_selected(loaded[one.file], one, selection, options) for one in info.suites], options


def _as_selected(suite: Suite, info: SuiteInfo, selection: Selection, options: Options) -> Suite:
    assert options.resumes is not None
    paid = {one.case for one in options.resumes.by_suite[info.file] if one.fingerprint}
    (suite,) = select([suite], replace(selection, targets=tuple(info.targets)), options)
    faults = [*suite.errors, *(fault for case in suite.cases if case.id in paid for fault in case.errors)]
    if paid and faults:
        # Its error would take the place of a result that has been paid for.
        raise UsageError(f"Mend this first. {shown_place(faults[0].place)}: {faults[0].message}")
    if info.part is None:
        return suite
    return restrict(suite, {(case, target) for case, targets in info.part.items() for target in targets})


def unpaid(suites: Sequence[Suite], earlier: FinishedRun) -> list[Suite]:
    """What a resumed run has no verdict on, for an estimate."""
    done = {(one.suite, one.case, one.target) for one in earlier.results if one.status in ("passed", "failed")}
    return [restrict(one, {pair for pair in pairs_of(one) if (one.file, *pair) not in done}) for one in suites]
