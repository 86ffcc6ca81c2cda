"""Follows what entries name into other files, and reports what cannot be followed."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from pathlib import Path

from msgspec import Struct

from evalens.formats.builds import compile_errors
from evalens.formats.candidates import folder_problem
from evalens.formats.facts import Site, Use, item_sites
from evalens.formats.interface import Source, Unreadable, beside
from evalens.formats.limits import MAX_SPLICED
from evalens.formats.linking import Linker
from evalens.formats.lints import warning
from evalens.formats.native import kinds
from evalens.formats.native.facts import CLASS, template_uses, traits_of
from evalens.model.fields import split_function
from evalens.model.messages import IMAGE_TYPES
from evalens.model.shapes import Mark
from evalens.model.templates import is_template, read_template
from evalens.syntax.spans import Finding, Severity


class Need(Struct, eq=False):
    """A use that only the case or the suite around it can meet."""

    use: Use
    site: Site


class Reach(Struct):
    """An entry together with all that it includes."""

    needs: dict[Need, None] = {}
    labels: set[str] = set()
    classes: set[str] = set()
    has_assertions: bool = False
    turns: int = 0
    # How many items its includes bring in, and how many files deep they go.
    spliced: int = 0
    depth: int = 0
    data: Source | None = None
    # Its `each` names a file that cannot be used, or code makes its cases, so its variables are not known.
    has_unknown_variables: bool = False

    def add(self, other: Reach, given: Collection[str] = (), times: int = 1) -> None:
        self.needs.update((need, None) for need in other.needs if need.use.value not in given)
        self.labels |= other.labels
        self.classes |= other.classes
        self.has_assertions |= other.has_assertions
        self.turns += other.turns * times
        self.spliced += other.spliced * times
        self.depth = max(self.depth, other.depth)


class Follower:
    def __init__(self, linked: Linker) -> None:
        self.linked = linked
        self.files = linked.files
        # The files of assertions and of turns that have been followed.
        self.spliced: dict[Source, Reach] = {}
        # The code and the files of answers that have been named, which a candidate must not see.
        self.grading_files: set[Path] = set()

    def reach(self, site: Site, uses: Iterable[Use] | None = None) -> Reach:
        traits = traits_of(site.facts)
        reach = Reach(has_assertions=site.facts.has_assertions, turns=traits.turns)
        reach.has_unknown_variables = traits.generates
        for use in site.facts.uses if uses is None else uses:
            if use.what is Mark.LABEL:
                reach.labels.add(use.value)
            elif use.what == CLASS:
                reach.classes.add(use.value)
            elif isinstance(use.what, Mark):
                with self.linked.reading(site, use.path):
                    self._follow(site, use, reach)
            else:
                reach.needs[Need(use, site)] = None
        return reach

    def _follow(self, site: Site, use: Use, reach: Reach) -> None:
        match use.what:
            case Mark.ASSERTIONS | Mark.TURNS:
                self._splice(site, use, reach)
            case Mark.DATA:
                self._open_data(site, use, reach)
            case Mark.SCHEMA:
                self.open(site, use)
            case Mark.CONTENT:
                self._read_content(site, use, reach)
            case Mark.FUNCTION:
                self._require_module(site, use)
            case Mark.CPP | Mark.FILE:
                self._require_file(site, use)
            case Mark.FOLDER:
                if problem := folder_problem(site.source.path, use.value, self.files):
                    raise Unreadable(problem)

    def file_reach(self, source: Source) -> Reach:
        if (reach := self.spliced.get(source)) is None:
            reach = Reach(has_assertions=bool(source.head.findings), spliced=len(source))
            with self.linked.inside(source.path):
                for site in item_sites(source):
                    reach.add(self.reach(site), times=len(site.entries))
            reach.depth += 1
            self.spliced[source] = reach
        return reach

    def open(self, site: Site, use: Use) -> Source | None:
        """The file that a use names. None if its name is empty, which has its own error. Raises Unreadable."""
        assert isinstance(use.what, Mark)
        path = kinds.named_file(site.source.path, use)
        return self.files.source(path, kinds.BY_MARK[use.what]) if path else None

    def _splice(self, site: Site, use: Use, reach: Reach) -> None:
        # Until the file has been read, it may hold any assertion.
        had_assertions, reach.has_assertions = reach.has_assertions, True
        if (source := self.open(site, use)) is None:
            return
        # A file that has been followed from elsewhere is not followed again, so its depth is counted here.
        self.linked.require_room(source.path, self.spliced[source].depth if source in self.spliced else 1)
        included = self.file_reach(source)
        if not len(source) and not source.head.findings:
            severity: Severity = "error" if use.what is Mark.TURNS else "warning"
            self.linked.report(site, Finding("checks-nothing", f"`{use.value}` is empty.", use.path, severity=severity))
        if reach.spliced + included.spliced > MAX_SPLICED:
            raise Unreadable(f"This splices in more than {MAX_SPLICED:,} items.", "limit")
        reach.has_assertions = had_assertions
        # A turn has its own `expected`. An assertion takes that of the place that includes it.
        reach.add(included, use.given if use.what is Mark.ASSERTIONS else ())

    def _open_data(self, site: Site, use: Use, reach: Reach) -> None:
        reach.has_unknown_variables = True
        if (source := self.open(site, use)) is None or source.errors(source.head):
            return
        if not len(source):
            raise Unreadable(f"`{use.value}` has no rows, so this case would check nothing.", "checks-nothing")
        if any(columns and "assert" in columns for columns in source.groups):
            message = (
                f"The `assert` in `{use.value}` is only a variable here. To run the rows as cases, `include` them."
            )
            self.linked.report(site, warning("checks-nothing", message, use.path))
        if any(source.groups):
            reach.data, reach.has_unknown_variables = source, False

    def _require_file(self, site: Site, use: Use) -> None:
        path = beside(site.source.path, use.value)
        self.grading_files.add(path)
        if use.what is Mark.CPP and not kinds.fits(Mark.CPP, path):
            raise Unreadable("`source` takes a `.cc`, `.cpp` or `.cxx` file.", "wrong-file")
        if not is_template(use.value):
            self.files.require(path)
            if use.what is Mark.CPP:
                self.linked.findings += compile_errors(path, self.files)

    def _require_module(self, site: Site, use: Use) -> None:
        name = split_function(use.value)[0]
        is_file = name.endswith(".py") and "${env:" not in name
        path = beside(site.source.path, name if is_file else name.replace(".", "/") + ".py")
        self.grading_files.add(path)
        if is_file:
            self.files.require(path)

    def _read_content(self, site: Site, use: Use, reach: Reach) -> None:
        path = beside(site.source.path, use.value)
        if path.suffix.lower() in IMAGE_TYPES:
            self.files.require(path)
        elif not (text := self.files.text(path)).strip():
            self.linked.report(site, warning("empty-file", f"`{use.value}` is empty.", use.path))
        elif traits_of(site.facts).renders and is_template(text):
            if error := read_template(text).error:
                self.linked.report(site, Finding("bad-template", f"In `{use.value}`: {error}", use.path))
            reach.needs.update((Need(inner, site), None) for inner in template_uses(text, use.path, use.given))
