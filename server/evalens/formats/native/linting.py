"""The lints that need more than one entry: they see a case with its suite's assertions and its includes."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from evalens.formats.facts import Site, Use, head_site, item_sites
from evalens.formats.interface import Entry, Source, Unreadable, beside
from evalens.formats.limits import MAX_INCLUDE_DEPTH
from evalens.formats.lints import warning
from evalens.formats.lints.checks import Check
from evalens.formats.lints.scores import MOST_COMPARED, Pair, compare
from evalens.formats.native import kinds
from evalens.formats.native.askers import Askers
from evalens.formats.native.facts import traits_of
from evalens.formats.native.tally import checks_of
from evalens.model.shapes import Mark
from evalens.syntax.spans import KeyPath

if TYPE_CHECKING:
    from evalens.formats.native.linked import NativeLinked

# What cases share is the same from one keystroke to the next.
_compare = lru_cache(maxsize=256)(compare)


@lru_cache(maxsize=1024)
def _checks(entry: Entry) -> list[Check]:
    return [] if entry.spec is None else checks_of(entry.spec)


class _Item(NamedTuple):
    """An assertion in a list whose includes are spliced in."""

    check: Check
    home: Source
    # The item of the list that it is, or that brought it in.
    site: Site
    path: KeyPath

    @property
    def name(self) -> str:
        return f"a `{self.check.spec.type}` in {self.home.path.name}"


class _Spliced(NamedTuple):
    items: tuple[_Item, ...] = ()
    reads: bool = False
    # False where a file is broken or very long. Then nothing is said that would need all of it.
    is_whole: bool = True

    def plus(self, other: _Spliced) -> _Spliced:
        items = self.items + other.items
        is_whole = self.is_whole and other.is_whole and len(items) <= MOST_COMPARED
        return _Spliced(items[:MOST_COMPARED], self.reads or other.reads, is_whole)


_UNKNOWN = _Spliced(is_whole=False)


class Linter:
    def __init__(self, linked: NativeLinked) -> None:
        self.linked = linked
        self.threshold = linked.spec.threshold
        # For what cases share, and so may be under any of their thresholds.
        self.has_threshold = bool(self.threshold) or any(
            traits_of(facts).tally.threshold for _, facts in linked.reaches
        )
        self._files: dict[Source, _Spliced] = {}

    def lint(self) -> None:
        source, shared = self.linked.source, _Spliced()
        if source.kind is kinds.ASSERTIONS:
            self._file(source, 0)
        elif source.kind is kinds.SUITE:
            shared = self._list([self._entry(source, source.head, 0)])
            self._report_clashes(head_site(source), self.has_threshold)
        for cases, facts in self.linked.reaches:
            self._case(Site(cases, cases.groups[facts], facts), shared)
        for turns in self.linked.follower.spliced:
            for site in item_sites(turns) if turns.kind is kinds.TURNS else ():
                self._report_clashes(site, self.has_threshold)
                self._report_unread(site, _Spliced())

    def _case(self, site: Site, shared: _Spliced) -> None:
        traits, reach = traits_of(site.facts), self.linked.reaches[site.source, site.facts]
        tally, has_assertions = traits.tally, reach.has_assertions or self.linked.shared.has_assertions
        if traits.generates or not tally.is_known or not has_assertions:
            return
        threshold = tally.threshold or self.threshold
        self._report_clashes(site, bool(threshold))
        self._report_unread(site, shared)
        others = shared.plus(self._included(site, ()))
        self._report_pairs(others, bool(threshold), len(shared.items))
        self._report_own(site, others, bool(threshold))
        if threshold and others.is_whole and not reach.turns:
            weights = tally.weights.plus(_compare(tuple(item.check for item in others.items))[1])
            for finding in weights.lint(threshold, ("threshold",) if tally.threshold else ()):
                self.linked.report(site, finding)

    def _report_clashes(self, site: Site, has_threshold: bool) -> None:
        for clash in traits_of(site.facts).tally.clashes:
            if clash.pair.is_mistake(has_threshold):
                self.linked.report(site, clash.pair.finding(clash.path, clash.earlier))

    def _report_unread(self, site: Site, shared: _Spliced) -> None:
        for holder in traits_of(site.facts).tally.unread:
            others = self._included(site, holder).plus(_Spliced() if holder else shared)
            if others.is_whole and not others.reads:
                message = "No assertion reads this. Add one with no `value`, such as `{type: equals}`, or a judge."
                self.linked.report(site, warning("unused-expected", message, (*holder, "expected"), "key"))

    def _report_pairs(self, spliced: _Spliced, has_threshold: bool, first: int = 0) -> None:
        """Those within one entry or one included file are reported there."""
        for pair in _compare(tuple(item.check for item in spliced.items))[0]:
            earlier, later = spliced.items[pair.earlier], spliced.items[pair.later]
            is_inner = earlier.site is later.site and (
                earlier.path == later.path or earlier.home is later.home is later.site.source
            )
            if pair.later >= first and not is_inner and pair.is_mistake(has_threshold):
                self.linked.report(later.site, pair.finding(later.path, earlier.name))

    def _report_own(self, site: Site, others: _Spliced, has_threshold: bool) -> None:
        """Cases are too many to compare, so this looks up only those that ask the very same question."""
        for item in others.items:
            askers = site.source.indexed(Askers, item.check.spec.type.removeprefix("not-"))
            for check, cases in askers.asking(site.facts, item.check.question):
                is_pair = check.repeats(item.check) or check.opposes(item.check)
                if is_pair and (pair := Pair.of(item.check, check)).is_mistake(has_threshold):
                    self.linked.report(site._replace(entries=cases), pair.finding(check.path, item.name))

    def _list(self, parts: Iterable[_Spliced]) -> _Spliced:
        whole = _Spliced()
        for part in parts:
            whole = whole.plus(part)
        self._report_pairs(whole, self.has_threshold)
        return whole

    def _file(self, source: Source, depth: int) -> _Spliced:
        if source not in self._files:
            # What a file that includes itself finds.
            self._files[source] = _UNKNOWN
            if len(source) <= MOST_COMPARED and depth <= MAX_INCLUDE_DEPTH and not source.head.findings:
                self._files[source] = self._list(self._entry(source, entry, depth) for entry in source.entries)
        return self._files[source]

    def _entry(self, source: Source, entry: Entry, depth: int) -> _Spliced:
        site, tally = Site(source, (entry,), entry.facts), traits_of(entry.facts).tally
        own = tuple(_Item(check, source, site, check.path) for check in _checks(entry))
        return _Spliced(own, tally.reads, tally.is_known).plus(self._included(site, (), depth))

    def _included(self, site: Site, holder: KeyPath, depth: int = 0) -> _Spliced:
        whole = _Spliced()
        for use in site.facts.uses:
            if use.what is Mark.ASSERTIONS and use.path[:-3] == holder:
                part = self._open(site, use, depth)
                items = tuple(item._replace(site=site, path=use.path) for item in part.items)
                whole = whole.plus(part._replace(items=items))
        return whole

    def _open(self, site: Site, use: Use, depth: int) -> _Spliced:
        path = beside(site.source.path, use.value)
        try:
            is_list = kinds.fits(Mark.ASSERTIONS, path)
            return self._file(self.linked.files.source(path, kinds.ASSERTIONS), depth + 1) if is_list else _UNKNOWN
        except Unreadable:
            return _UNKNOWN
