"""Follows what entries name into other files, and reports what cannot be followed."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from evalens.formats.builds import compile_errors
from evalens.formats.candidates import folder_problem
from evalens.formats.data import DATA, SCHEMA
from evalens.formats.interface import Entry, Files, Shared, Source, Unreadable, beside
from evalens.formats.native import kinds
from evalens.formats.native.facts import Facts, Use, template_uses
from evalens.model.fields import split_function
from evalens.model.messages import IMAGE_TYPES
from evalens.model.shapes import Mark
from evalens.model.templates import is_template, read_template
from evalens.syntax.spans import Finding, KeyPath, Part, Severity

MAX_INCLUDE_DEPTH = 16
MAX_SPLICED = 10_000


class Site(NamedTuple):
    """Entries of one file that have the same facts, and so the same findings."""

    source: Source
    entries: Collection[Entry]
    facts: Facts


def head_site(source: Source) -> Site:
    return Site(source, (source.head,), source.head.facts or Facts())


def item_sites(source: Source) -> Iterator[Site]:
    return (Site(source, entries, facts) for facts, entries in source.groups.items())


@dataclass(slots=True, eq=False)
class Need:
    """A use that only the case or the suite around it can meet."""

    use: Use
    site: Site


@dataclass(slots=True)
class Reach:
    """An entry together with all that it includes."""

    needs: dict[Need, None] = field(default_factory=dict)
    labels: set[str] = field(default_factory=set)
    classes: set[str] = field(default_factory=set)
    has_assertions: bool = False
    turns: int = 0
    spliced: int = 0
    data: Source | None = None
    # Its `each` names a file that cannot be used, so its variables are not known.
    has_bad_data: bool = False

    def add(self, other: Reach, given: Collection[str] = (), times: int = 1) -> None:
        self.needs.update((need, None) for need in other.needs if need.use.value not in given)
        self.labels |= other.labels
        self.classes |= other.classes
        self.has_assertions = self.has_assertions or other.has_assertions
        self.turns += other.turns * times
        self.spliced += other.spliced * times


class Follower:
    def __init__(self, files: Files, findings: list[Shared]) -> None:
        self.files = files
        self.findings = findings
        self._open: list[Path] = []
        # The files of assertions and of turns that have been followed.
        self.spliced: dict[Source, Reach] = {}
        # The code and the files of answers that have been named, which a candidate must not see.
        self.grading_files: set[Path] = set()

    def report(
        self,
        site: Site,
        code: str,
        message: str,
        path: KeyPath = (),
        part: Part = "value",
        severity: Severity = "error",
        **more: str,
    ) -> None:
        finding = Finding(
            code, message, path, part, severity=severity, word=more.get("word", ""), fix=more.get("fix", "")
        )
        self.findings.append(Shared(site.source, site.entries, finding))

    @contextmanager
    def inside(self, source: Source) -> Iterator[None]:
        self._open.append(source.path)
        yield
        self._open.pop()

    def reach(self, site: Site, uses: Iterable[Use] | None = None) -> Reach:
        reach = Reach(has_assertions=site.facts.has_assertions, turns=site.facts.turns)
        for use in site.facts.uses if uses is None else uses:
            match use.what:
                case Mark.ASSERTIONS | Mark.TURNS:
                    self._splice(site, use, reach)
                case Mark.DATA:
                    reach.data = self._open_data(site, use)
                    reach.has_bad_data = reach.data is None
                case Mark.SCHEMA:
                    self.open(site, use)
                case Mark.CONTENT | Mark.FUNCTION:
                    self._look_at(site, use, reach)
                case Mark.FOLDER:
                    if problem := folder_problem(site.source.path, use.value, self.files):
                        self.report(site, "missing-file", problem, use.path)
                case Mark.CPP | Mark.FILE:
                    self._require(site, use)
                case Mark.LABEL:
                    reach.labels.add(use.value)
                case "class":
                    reach.classes.add(use.value)
                case str():
                    reach.needs[Need(use, site)] = None
        return reach

    def file_reach(self, source: Source) -> Reach:
        if (reach := self.spliced.get(source)) is None:
            reach = Reach(has_assertions=bool(source.head.findings), spliced=len(source))
            with self.inside(source):
                for site in item_sites(source):
                    reach.add(self.reach(site), times=len(site.entries))
            self.spliced[source] = reach
        return reach

    def open(self, site: Site, use: Use) -> Source | None:
        """The file that a use names, or None once it has been reported why not."""
        assert isinstance(use.what, Mark)
        path = beside(site.source.path, use.value)
        if not use.value.strip():
            return None
        if not kinds.fits(use.what, path):
            self.report(site, "wrong-file", f"`{use.path[-1]}` here takes {kinds.TAKES[use.what]}.", use.path)
        elif path in self._open and use.what in kinds.INCLUDED:
            circle = " → ".join(one.name for one in (*self._open[self._open.index(path) :], path))
            self.report(site, "cyclic-include", f"These files include each other: {circle}.", use.path)
        elif len(self._open) > MAX_INCLUDE_DEPTH:
            self.report(site, "limit", f"Includes are nested more than {MAX_INCLUDE_DEPTH} deep here.", use.path)
        else:
            with self._reading(site, use):
                return self.files.source(
                    path, kinds.INCLUDED.get(use.what) or (DATA if use.what is Mark.DATA else SCHEMA)
                )
        return None

    @contextmanager
    def _reading(self, site: Site, use: Use) -> Iterator[None]:
        try:
            yield
        except Unreadable as error:
            self.report(site, "missing-file", str(error), use.path)

    def _splice(self, site: Site, use: Use, reach: Reach) -> None:
        source = self.open(site, use)
        included = self.file_reach(source) if source is not None else Reach(has_assertions=True)
        if source is not None and not len(source) and not source.head.findings:
            severity: Severity = "error" if use.what is Mark.TURNS else "warning"
            self.report(site, "checks-nothing", f"`{use.value}` is empty.", use.path, severity=severity)
        if reach.spliced + included.spliced > MAX_SPLICED:
            self.report(site, "limit", f"This splices in more than {MAX_SPLICED:,} items.", use.path)
            included = Reach(has_assertions=True)
        # A turn has its own `expected`. An assertion takes that of the place that includes it.
        reach.add(included, use.given if use.what is Mark.ASSERTIONS else ())

    def _open_data(self, site: Site, use: Use) -> Source | None:
        source = self.open(site, use)
        if source is None or source.head.findings:
            return None
        if not len(source):
            self.report(
                site, "checks-nothing", f"`{use.value}` has no rows, so this case would check nothing.", use.path
            )
        if any(columns and "assert" in columns for columns in source.groups):
            message = (
                f"The `assert` in `{use.value}` is only a variable here. To run the rows as cases, `include` them."
            )
            self.report(site, "checks-nothing", message, use.path, severity="warning")
        return source if any(source.groups) else None

    def _require(self, site: Site, use: Use) -> None:
        path = beside(site.source.path, use.value)
        self.grading_files.add(path)
        if use.what is Mark.CPP and not kinds.fits(Mark.CPP, path):
            self.report(site, "wrong-file", "`source` takes a `.cc`, `.cpp` or `.cxx` file.", use.path)
        elif not is_template(use.value):
            with self._reading(site, use):
                self.files.require(path)
                self.findings += compile_errors(path, self.files) if use.what is Mark.CPP else ()

    def _look_at(self, site: Site, use: Use, reach: Reach) -> None:
        name = split_function(use.value)[0] if use.what is Mark.FUNCTION else use.value
        path = beside(site.source.path, name)
        with self._reading(site, use):
            if use.what is Mark.FUNCTION:
                if name.endswith(".py") and "${env:" not in name:
                    self.grading_files.add(path)
                    self.files.require(path)
                else:
                    self.grading_files.add(beside(site.source.path, name.replace(".", "/") + ".py"))
            elif path.suffix.lower() in IMAGE_TYPES:
                self.files.require(path)
            elif not (text := self.files.text(path)).strip():
                self.report(site, "empty-file", f"`{name}` is empty.", use.path, severity="warning")
            elif is_template(text) and (site.facts.renders or not site.facts.is_case):
                if error := read_template(text).error:
                    self.report(site, "bad-template", f"In `{name}`: {error}", use.path)
                reach.needs.update((Need(inner, site), None) for inner in template_uses(text, use.path, use.given))
