"""From a suite and a call's options to what the runner takes."""

from __future__ import annotations

import os
from collections import ChainMap, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, cast
from weakref import WeakValueDictionary

from msgspec.structs import replace

from evalens.history import again
from evalens.history.history import History
from evalens.model import results as model
from evalens.model.finished import RunInfo
from evalens.model.suite import Case, Place, StoredPlace
from evalens.project.loading import UsageError
from evalens.runner.definitions import Graders
from evalens.runner.generation import generate
from evalens.runner.options import Selection
from evalens.runner.selection import count_results, expand, select
from evalens.sdk.batch import Batch, SuiteError
from evalens.sdk.collector import collector_paused
from evalens.sdk.comparing import Gate
from evalens.sdk.files import Files
from evalens.sdk.options import read_options
from evalens.sdk.parts import Root, StrPath
from evalens.sdk.verdicts import Result, public

Runnable = Root | Files | StrPath

# How many cases are drawn from a generator at a time.
BATCH_SIZE = 100
# The generators that a run has drawn from, by their ids. What has no weak references, such as a `map`, is held on to.
_STARTED: WeakValueDictionary[int, Iterator[Any]] = WeakValueDictionary()
_HELD: dict[int, Iterator[Any]] = {}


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
    if id(cases) in _STARTED or id(cases) in _HELD:
        raise UsageError(
            "An earlier run has read from this generator of cases, so they are not all there. Make a new one."
        )
    return cases


def _note_started(cases: Iterator[Any]) -> None:
    try:
        _STARTED[id(cases)] = cases
    except TypeError:
        _HELD[id(cases)] = cases


class Unfinished(NamedTuple):
    """A stored run, in place of a suite."""

    folder: Path
    run: str


@dataclass(eq=False)
class _Drawn:
    """A batch of generated cases. It is kept, for its callables and its places, until its last result is in."""

    batch: Batch
    orders: range
    waiting: int


class Job:
    """One run's suites, selected and ready. Making one calls nothing, and raises UsageError if it cannot run."""

    def __init__(
        self, given: Runnable | Unfinished, options: Mapping[str, Any], lazily: bool = True, only: str | None = None
    ) -> None:
        """`only` is the id of the one case to run."""
        selection, run_options = read_options(options if only is None else {**options, "case": only})
        self._callables: ChainMap[str, Callable[..., Any]] = ChainMap()
        self._first: Batch | None = None
        self._drawn: list[_Drawn] = []
        # For a generator of cases: what is left of it, and its cases that the runner has yet to take.
        self._rest: Iterator[Any] | None = None
        self._ready: deque[Case] = deque()
        # The conditions that its cases have brought, which the runner cannot know at the start.
        self._graders: dict[str, str] = {}
        self.options = replace(run_options, callables=self._callables, runtime=selection.runtime)
        self.baseline = Gate.of(options.get("baseline"), bool(options.get("strict")), Path.cwd())
        if isinstance(given, Unfinished):
            with History(given.folder) as stored:
                self.suites, self.options = again.resumed(stored, given.run, selection, self.options)
        else:
            self._read(as_suite(given), selection, options.get("failed"), lazily and not run_options.shard, only)
        if self.baseline and self.options.shard:
            raise UsageError("Gates are judged on the merged run, so give `baseline` to `History.report`.")

    def _read(self, suite: Root | Files, selection: Selection, failed: Any, lazily: bool, only: str | None) -> None:
        needs_store = self.options.store or self.options.mode != "run" or failed
        if needs_store and (isinstance(suite, Root) or suite.callables):
            raise UsageError(
                "`store`, `regrade` and `failed` are for suites in files, without callables: "
                "there is no telling whether the code behind a stored output has changed."
            )
        with collector_paused():
            if isinstance(suite, Files):
                self._callables.maps.append(suite.callables)
                self.suites = select(suite.lower(only), selection, self.options)
            else:
                # A selection of cases has to see them all, to sample them or to tell that it matches none.
                self._read_code(suite, selection, lazily and selection == Selection(targets=selection.targets))
        if failed:
            with History(Path.cwd()) as stored:
                self.suites = again.failed(stored, self.suites, None if failed is True else os.fspath(failed))

    def _read_code(self, suite: Root, selection: Selection, lazily: bool) -> None:
        given = cases_of(suite)
        lazily = lazily and not isinstance(given, Sequence)
        rest = iter(given)
        if rest is given:
            # Before any is drawn: a run that is refused has used up its first cases too.
            _note_started(rest)
        self._first = batch = Batch(suite, first := list(islice(rest, BATCH_SIZE if lazily else None)))
        if errors := [one for one in batch.diagnostics() if one.severity == "error"]:
            raise SuiteError(errors)
        self._callables.maps.append(batch.callables)
        self.suites = select([batch.lower()], selection, self.options)
        if lazily and len(first) == BATCH_SIZE:
            (lowered,) = self.suites
            # The metrics were checked against the first cases. A later batch need not have each label.
            self._rest, self._frame = rest, suite.replace(metrics=None)
            self._ready.extend(lowered.cases)
            self._graders = Graders(lowered).of(self._ready)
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
        for case in expand(generate(lowered, (), replace(self.options, callables=batch.callables))):
            self._ready.append(replace(case, errors=(*lowered.errors, *case.errors)) if lowered.errors else case)
        self._graders |= Graders(lowered).of(self._ready)
        count = len(self._ready) * len(self.suites[0].targets)
        self._drawn.append(_Drawn(batch, range(self._results_due, self._results_due + count), count))
        self._cases_drawn += len(written)
        self._results_due += count
        self._gather_callables()

    def _gather_callables(self) -> None:
        # The first two maps are the chain's own, and the first batch's.
        self._callables.maps[2:] = [one.batch.callables for one in self._drawn]

    def locate(self, place: Place, batch: Batch | None = None) -> Place:
        """As just a file and a line, so that what holds it is plain data, which can be copied and pickled."""
        if batch := batch or self._first:
            place = batch.locate(place)
        return StoredPlace(place.file, place.line)

    def located(self, info: RunInfo) -> RunInfo:
        """With the places of its metrics, which may be in code, and with what graded generated cases."""
        suites = [
            replace(
                suite,
                metrics=tuple(replace(one, place=self.locate(one.place)) for one in suite.metrics),
                conditions={**self._graders, **suite.conditions},
            )
            for suite in info.suites
        ]
        return replace(info, suites=suites)

    def publish(self, result: model.Result) -> Result:
        """Call this once for each result."""
        drawn = next((one for one in self._drawn if result.order in one.orders), None)
        if drawn:
            drawn.waiting -= 1
            if not drawn.waiting:
                self._drawn.remove(drawn)
                self._gather_callables()
        return cast(Result, public(result, partial(self.locate, batch=drawn.batch) if drawn else self.locate))
