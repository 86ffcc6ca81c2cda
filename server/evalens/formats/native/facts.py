"""What one entry asks of the rest of its suite. It is read from the value as written, so errors hide none of it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from evalens.formats.lints.scores import Pair, Weights
from evalens.formats.native.files import AssertItem
from evalens.model.assertions import Checker, Compare, Equals, Judge, Similar, needs_expected
from evalens.model.shapes import Mark, Shape, shape_of
from evalens.model.templates import is_template, read_template
from evalens.syntax.spans import Finding, KeyPath

Names = frozenset[str]
Wish = Literal["variable", "optional", "expected", "judge", "embeddings", "class", "then"]

# The names that templates have besides a case's variables.
ONLY_VARS: Names = frozenset({"vars"})
WITH_INPUT: Names = ONLY_VARS | {"input"}
WITH_EXPECTED: Names = WITH_INPUT | {"expected"}
IN_REQUESTS: Names = WITH_INPUT | {"messages", "session"}

_ASSERTION = shape_of(AssertItem)


class Use(NamedTuple):
    """Something that is named at `path`: a file, a target, a label, or a variable that is not defined on the spot."""

    what: Mark | Wish
    value: str
    path: KeyPath
    # The built-in names at that place, which an included file's templates get too.
    given: Names = frozenset()


class Clash(NamedTuple):
    """An assertion that repeats or contradicts an earlier one of its list."""

    pair: Pair
    path: KeyPath
    earlier: str


class Tally(NamedTuple):
    """What the lints need to know of the assertions that are written in an entry."""

    weights: Weights = Weights()
    threshold: float | None = None
    clashes: tuple[Clash, ...] = ()
    # The case or the turns whose `expected` none of their own assertions reads.
    unread: tuple[KeyPath, ...] = ()
    # One of them, not counting those of turns, reads `expected`.
    reads: bool = False
    # False if the entry has errors.
    is_known: bool = True


class Facts(NamedTuple):
    uses: tuple[Use, ...] = ()
    # What is written in the entry itself, not brought in by an include.
    has_assertions: bool = False
    turns: int = 0
    tally: Tally = Tally(is_known=False)
    # The rest is for cases.
    is_case: bool = False
    renders: bool = False
    variables: Names = frozenset()
    given: Names = WITH_INPUT
    repeats: tuple[Any, Any] = (None, None)
    generates: bool = False


def given_in(holder: Any) -> Names:
    """The built-in names for the assertions of a case or a turn."""
    may_expect = isinstance(holder, dict) and (holder.get("expected") is not None or "generate" in holder)
    return WITH_EXPECTED if may_expect else WITH_INPUT


def given_at(path: KeyPath, value: Any, outermost: Names) -> Names:
    """The built-in names at a path into an entry. `outermost` is for a place that is in no list of assertions."""
    match path:
        case ("turns", int(index), *rest):
            return given_at(tuple(rest), value["turns"][index], ONLY_VARS)
        case ("assert", *_):
            return given_in(value)
        case ("mocks" | "prompts", *_):
            return WITH_INPUT
        case ("target" | "targets" | "judge" | "controls", *_):
            return IN_REQUESTS
    return outermost


class Gatherer:
    """Collects an entry's uses, and the errors in its templates."""

    def __init__(self, value: Any, renders: bool = True, variables: Names = frozenset()) -> None:
        self.value = value
        self.renders = renders
        self.variables = variables
        self.uses: list[Use] = []
        self.findings: list[Finding] = []
        self.unrendered: list[KeyPath] = []
        self.has_assertions = False
        # The case or the turns with an assertion whose template uses `expected`.
        self.readers: set[KeyPath] = set()

    def read_marks(self, shape: Shape, outermost: Names = ONLY_VARS) -> None:
        for path, mark, text in shape.marked(self.value):
            if mark is not Mark.TEMPLATE and not (mark is Mark.CONTENT and is_template(text)):
                self.uses.append(Use(mark, text, path, given_at(path, self.value, outermost)))
            elif not is_template(text):
                continue
            elif self.renders:
                self._read_template(text, path, given_at(path, self.value, outermost))
            else:
                self.unrendered.append(path)

    def _read_template(self, text: str, path: KeyPath, given: Names) -> None:
        reading = read_template(text)
        if "expected" in (*reading.needs, *reading.optional):
            self.readers.add(path[:2] if path[:1] == ("turns",) else ())
        if reading.error:
            self.findings.append(Finding("bad-template", reading.error, path))
        self.uses += [
            use
            for use in template_uses(text, path, given)
            if use.value not in self.variables or use.value == "expected"
        ]

    def read_assertions(self, holder: Any, path: KeyPath = ()) -> None:
        """Those of a suite, a case or a turn."""
        items = holder.get("assert") if isinstance(holder, dict) else None
        if isinstance(holder, dict) and holder.get("then") is not None:
            self.uses.append(Use("then", "", (*path, "then")))
        if isinstance(items, list):
            for index, item in enumerate(items):
                self.read_assertion(item, (*path, "assert", index), given_in(holder))
        elif items is not None:
            self.has_assertions = True

    def read_assertion(self, item: Any, path: KeyPath, given: Names) -> None:
        shape = _ASSERTION.pick(item)
        self.has_assertions = self.has_assertions or shape is None or "include" not in shape.keys
        if shape is None or shape.spec is None:
            return
        # A misspelt `value` has its own error.
        if "expected" not in given and needs_expected(shape.spec, item) and item.keys() <= shape.keys.keys():
            self.uses.append(Use("expected", "expected", path))
        if shape.spec is Judge or shape.spec is Similar:
            self.uses.append(Use("judge" if shape.spec is Judge else "embeddings", "", (*path, "type")))
        if shape.spec in (Compare, Checker) and isinstance(item.get("file"), str):
            self.uses.append(Use(Mark.FILE, item["file"], (*path, "file")))
        if shape.spec is Equals and item.get("label") is not None:
            self.uses.append(Use("class", str(item["label"]), path))


def template_uses(text: str, path: KeyPath, given: Names) -> Iterator[Use]:
    reading = read_template(text)
    yield from (Use("variable", name, path, given) for name in reading.needs if name not in given)
    yield from (Use("optional", name, path) for name in reading.optional)
