"""From a suite and a call's options to what the runner takes."""

from __future__ import annotations

import os
from collections import ChainMap, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, TypedDict, cast

from pydantic import Field

from evalens.formats.native.files import MAX_CONCURRENCY
from evalens.formats.validation import Checker, suggest
from evalens.model import results as model
from evalens.model.fields import Count, Flag, Name, Positive, Size
from evalens.model.suite import Case, Place
from evalens.project.loading import UsageError
from evalens.runner.options import Options, Selection
from evalens.runner.selection import count_results, expand, select
from evalens.sdk.batch import Batch, SuiteError
from evalens.sdk.collector import collector_paused
from evalens.sdk.files import Files
from evalens.sdk.parts import Root, StrPath
from evalens.sdk.results import Result, public

Runnable = Root | Files | StrPath

# How many cases are drawn from a generator at a time.
BATCH_SIZE = 100


class CaseOptions(TypedDict, total=False):
    """The options of `evalens run` that apply to one case too."""

    # Only the targets or prompts with these names.
    target: str | Sequence[str] | None
    # In place of each suite's own.
    concurrency: int | None
    budget_usd: float | None
    retries: int | None
    # False skips the cases that need the judge.
    use_judge: bool
    # For files only. True keeps the results in the project's `.evalens/`, as the CLI does.
    store: bool
    # For files only. True grades the stored outputs again, and calls no target.
    regrade: bool


class RunOptions(CaseOptions, total=False):
    """The options of `evalens run`."""

    # Only these cases, and only cases with one of these tags.
    case: str | Sequence[str] | None
    tag: str | Sequence[str] | None
    # The same cases of each suite every time, this many.
    sample: int | None


_SELECTORS = ("case", "tag", "target")
_CHECKERS = {
    name: Checker(annotation, f"`{name}`")
    for name, annotation in (
        *((name, Annotated[list[Name], Field(min_length=1)]) for name in _SELECTORS),
        ("sample", Positive),
        ("concurrency", Annotated[Positive, Field(le=MAX_CONCURRENCY)]),
        ("budget_usd", Annotated[Size, Field(allow_inf_nan=False)]),
        ("retries", Count),
        *((name, Flag) for name in ("use_judge", "store", "regrade")),
    )
}


def _read_options(given: Mapping[str, Any]) -> tuple[Selection, Options]:
    options: dict[str, Any] = {}
    for name, value in given.items():
        if name not in _CHECKERS:
            raise TypeError(f"Unknown option `{name}`.{suggest(name, _CHECKERS, 'The options are')[1]}")
        if value is None:
            continue
        if name in _SELECTORS:
            value = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
            if not all(isinstance(one, str) for one in value):
                advice = " To run on another target, use `suite.replace(target=...)`." * (name == "target")
                raise UsageError(f"`{name}` selects by name, so it takes text or a list of texts.{advice}")
        options[name], findings = _CHECKERS[name].check(value)
        if findings:
            raise UsageError(findings[0].message)
    cases, tags, targets = (tuple(options.pop(name, ())) for name in _SELECTORS)
    options["mode"] = "regrade" if options.pop("regrade", False) else "run"
    return Selection(cases, tags, targets, options.pop("sample", None)), Options(**options)


def as_suite(given: Runnable) -> Root | Files:
    if isinstance(given, str | os.PathLike):
        return Files([given], {}, Path.cwd())
    if not isinstance(given, Root | Files):
        raise TypeError(f"This takes a `Suite`, a path or what `load` returns, not a `{type(given).__name__}`.")
    return given


def cases_of(suite: Root) -> Iterable[Any]:
    cases = suite.written.get("cases", ())
    if not isinstance(cases, Iterable) or isinstance(cases, str | Mapping):
        raise UsageError("`cases` must be a list or a generator of cases. For a file of them, use `[Include(path)]`.")
    return cases


@dataclass(eq=False)
class _Drawn:
    """A batch of generated cases. It is kept, for its callables and its places, until its last result is in."""

    batch: Batch
    orders: range
    waiting: int


class Job:
    """One run's suites, selected and ready. Making one calls nothing, and raises UsageError if it cannot run."""

    def __init__(
        self, given: Runnable, options: Mapping[str, Any], lazily: bool = True, only: str | None = None
    ) -> None:
        """`only` is the id of the one case to run."""
        selection, run_options = _read_options(options if only is None else {**options, "case": only})
        self._callables: ChainMap[str, Callable[..., Any]] = ChainMap()
        self._first: Batch | None = None
        self._drawn: list[_Drawn] = []
        # For a generator of cases: what is left of it, and its cases that the runner has yet to take.
        self._rest: Iterator[Any] | None = None
        self._ready: deque[Case] = deque()
        self.options = replace(run_options, callables=self._callables)
        suite = as_suite(given)
        if (run_options.store or run_options.mode != "run") and (isinstance(suite, Root) or suite.callables):
            raise UsageError(
                "`store` and `regrade` are for suites in files, without callables: "
                "there is no telling whether the code behind a stored output has changed."
            )
        with collector_paused():
            if isinstance(suite, Files):
                self._callables.maps.append(suite.callables)
                self.suites = select(suite.lower(only), selection)
            else:
                # A selection of cases has to see them all, to sample them or to tell that it matches none.
                self._read_code(suite, selection, lazily and selection == Selection(targets=selection.targets))

    def _read_code(self, suite: Root, selection: Selection, lazily: bool) -> None:
        given = cases_of(suite)
        lazily = lazily and not isinstance(given, Sequence)
        rest = iter(given)
        self._first = batch = Batch(suite, first := list(islice(rest, BATCH_SIZE if lazily else None)))
        if errors := [one for one in batch.diagnostics() if one.severity == "error"]:
            raise SuiteError(errors)
        self._callables.maps.append(batch.callables)
        self.suites = select([batch.lower()], selection)
        if lazily and len(first) == BATCH_SIZE:
            (lowered,) = self.suites
            # The metrics were checked against the first cases. A later batch need not have each label.
            self._rest, self._frame = rest, suite.replace(metrics=None)
            self._ready.extend(lowered.cases)
            self._cases_drawn, self._results_due = BATCH_SIZE, count_results(self.suites)
            self.suites = [replace(lowered, cases=self._take())]

    def _take(self) -> Iterator[Case]:
        while self._ready:
            yield self._ready.popleft()

    @property
    def needs_cases(self) -> bool:
        """Whether to `draw` and `add` before the runner takes another case."""
        return self._rest is not None and not self._ready

    def draw(self) -> list[Any]:
        assert self._rest is not None
        return list(islice(self._rest, BATCH_SIZE))

    def add(self, written: list[Any]) -> None:
        """The run is under way, so a mistake is now an error of its case, as in a file."""
        if not written:
            self._rest = None
            return
        batch = Batch(self._frame, written, self._cases_drawn)
        lowered = batch.lower()
        for case in expand(lowered.cases):
            self._ready.append(replace(case, errors=(*lowered.errors, *case.errors)) if lowered.errors else case)
        count = len(self._ready) * len(self.suites[0].targets)
        self._drawn.append(_Drawn(batch, range(self._results_due, self._results_due + count), count))
        self._cases_drawn += len(written)
        self._results_due += count
        self._gather_callables()

    def _gather_callables(self) -> None:
        self._callables.maps[2:] = [one.batch.callables for one in self._drawn]

    def locate(self, place: Place) -> Place:
        return self._first.locate(place) if self._first else place

    def publish(self, result: model.Result) -> Result:
        """Call this once for each result."""
        drawn = next((one for one in self._drawn if result.order in one.orders), None)
        if drawn:
            drawn.waiting -= 1
            if not drawn.waiting:
                self._drawn.remove(drawn)
                self._gather_callables()
        return cast(Result, public(result, drawn.batch.locate if drawn else self.locate))
