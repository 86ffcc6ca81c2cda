"""One suite whose results are shown. It decides which of them still hold."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from evalens.formats.interface import Entry, Pick
from evalens.lsp.code_files import CodeFiles
from evalens.lsp.display import Display
from evalens.lsp.numbering import Numbering
from evalens.lsp.regrading import PAUSE, Regrader
from evalens.lsp.runner_link import RunnerLink
from evalens.model.results import Result
from evalens.project.link import Link
from evalens.project.source import FileSource

# Re-grading more results than this waits for a pause in the typing.
_QUICK_RESULTS = 100


class Edited(NamedTuple):
    source: FileSource
    removed: list[Entry]
    added: list[Entry]


class Followed:
    def __init__(self, link: Link, display: Display, runner: RunnerLink) -> None:
        self.path, self.root = link.owner, link.root
        # Another takes its place whenever all the results are put in doubt.
        self.version = object()
        # That of the store which its baseline was read from.
        self.store_identity: Hashable = None
        self._display, self._board = display, display.editor.board
        self._regrader = Regrader(link, display, runner, self._post_regraded)
        self._code = CodeFiles(link.root, link.owner)
        self._basis = _basis(link)
        self._numbering = Numbering(link)
        # The cases that a run ended without reaching.
        self._unrun: set[str] = set()

    def notice(self, link: Link, edits: list[Edited]) -> None:
        """What may no longer hold is marked at once, and graded again soon after."""
        # An edit of any file that it draws on makes a new link.
        if link is self._regrader.link:
            return
        self._regrader.link, linked = link, link.linked
        own = [edit for edit in edits if edit.source in linked.case_sources or edit.source in linked.data_sources]
        basis = _basis(link)
        if basis != self._basis or any(self._numbering.has_shifted(edit.source, edit.added) for edit in own):
            self._basis, self._numbering = basis, Numbering(link)
            self.doubt_all()
            return
        for source, removed, added in own:
            self._display.cases_edited(self.path, removed, added)
            self._board.metrics.pop(self.path, None)
            if self._regrader.stored:
                picks = [Pick(source, entry) for entry in added if entry.block.is_item]
                size = sum(linked.count(source, pick.entry) or 1 for pick in picks)
                self._regrader.grade_edited(picks, self._delay(size))
                self._display.soon()

    def look_at_code(self) -> None:
        if self._code.have_changed():
            self.doubt_all()

    def doubt_all(self) -> None:
        self._outdate()
        self._display.tests_changed(self.path)
        if self._regrader.stored:
            self._regrader.grade_all(self._delay(self._board.count(self.path)))

    def drop(self) -> None:
        """It is no longer a suite, or not of the same project."""
        self._outdate()
        self._regrader.is_closed = True
        self._board.forget(self.path)

    def _outdate(self) -> None:
        self.version = object()
        self._regrader.stop()
        self._board.outdate_suite(self.path)
        if self._regrader.stored:
            self._display.soon()

    def _delay(self, results: int) -> float:
        return PAUSE if min(results, self._board.count(self.path)) > _QUICK_RESULTS else 0

    def restore(self, stored: set[str]) -> None:
        """Given the cases that have results in the store."""
        if stored:
            self._regrader.stored |= stored
            self._regrader.grade_all(0)

    def take_from_store(self, cases: Iterable[tuple[str, str]]) -> None:
        """Another process has stored results. Each comes as its id, after that of the case that it is a row of."""
        for parent, case in cases:
            self._regrader.stored.add(parent)
            self._regrader.grade_ids([case], 0)

    def post(self, result: Result, run: int, version: object, started: float) -> None:
        """A result of a click. `version` is the suite's as of `started`, when that run began."""
        if result.status == "skipped" and not result.fingerprint and not result.waits:
            self._unrun.add(result.case)
        self._regrader.stored.add(result.parent or result.case)
        is_current = self._is_current(result, started) and version is self.version
        self._board.post(result, run, is_current)
        if not is_current:
            self._regrader.grade_ids([result.case], PAUSE)
        self._display.soon()

    def restore_unrun(self) -> None:
        """Call it when a run ends. The cases that it never reached get their stored results back."""
        if self._unrun:
            self._regrader.grade_ids(self._unrun, 0)
            self._unrun = set()

    def _post_regraded(self, result: Result, started: float) -> None:
        if self._is_current(result, started) and not self._has_newer(result, started):
            self._board.post(result, None)
            self._display.soon()

    def _is_current(self, result: Result, started: float) -> bool:
        """Whether its code and its own text are as they were when the work on it began."""
        if self._code.watch(result, started):
            self.doubt_all()
            return False
        return not any(place.block.is_retired for place in (result.place, result.row) if place)

    def _has_newer(self, result: Result, started: float) -> bool:
        """A click may have had its result while this was being graded."""
        posted = self._board.get((result.suite, result.case, result.target))
        if posted is None or posted.state == "changed":
            return False
        theirs, ours = posted.result.fingerprint, result.fingerprint
        if theirs and ours and theirs.time != ours.time:
            return theirs.time > ours.time
        return posted.run is not None and posted.time > started


def _basis(link: Link) -> Hashable:
    """Changes with all the text that its results depend on, apart from each case's and row's own."""
    return link.basis, frozenset(link.sources)
