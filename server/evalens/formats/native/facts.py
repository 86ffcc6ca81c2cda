"""What one entry asks of the rest of its suite. It is read from the value as written, so errors hide none of it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from evalens.formats.facts import Facts, Use
from evalens.formats.lints.scores import Pair, Weights
from evalens.formats.native.files import AssertItem
from evalens.model.assertions import Checker, Compare, Equals, Judge, Similar, needs_expected
from evalens.model.shapes import Mark, Shape, shape_of
from evalens.model.templates import is_template, read_template
from evalens.syntax.spans import Finding, KeyPath

Names = frozenset[str]

# The names that templates have besides a case's variables.
ONLY_VARS: Names = frozenset({"vars"})
WITH_INPUT: Names = ONLY_VARS | {"input"}
WITH_EXPECTED: Names = WITH_INPUT | {"expected"}
IN_REQUESTS: Names = WITH_INPUT | {"messages", "session"}

# Besides the marks, a use can be of a variable that is not defined on the spot, of one that has a default, of the
# case's `expected`, of a setting, of the label of an `equals`, of a program's restart, or of a model's tool loop.
VARIABLE, OPTIONAL, EXPECTED = "variable", "optional", "expected"
JUDGE, EMBEDDINGS, CLASS, THEN, MOCKS = "judge", "embeddings", "class", "then", "mocks"

# Of an entry that cannot be parsed, which may hold anything.
UNREADABLE = Facts(has_assertions=True)

_ASSERTION = shape_of(AssertItem)


class Clash(Struct, frozen=True):
    """An assertion that repeats or contradicts an earlier one of its list."""

    pair: Pair
    path: KeyPath
    earlier: str


class Tally(Struct, frozen=True):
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


class Traits(Struct, frozen=True):
    """The facts that only native entries have."""

    # Those that are written in the entry itself, not brought in by an include.
    turns: int = 0
    tally: Tally = Tally(is_known=False)
    # The rest is for cases.
    renders: bool = True
    given: Names = WITH_INPUT
    repeat: int | None = None
    min_passes: int | None = None
    generates: bool = False


def traits_of(facts: Facts) -> Traits:
    return facts.traits or Traits()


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


class Gatherer(Struct):
    """Collects an entry's uses, and the mistakes in it that its model does not find."""

    value: Any
    # The built-in names at a place that is in no list of assertions.
    outermost: Names = ONLY_VARS
    renders: bool = True
    variables: Names = frozenset()
    uses: list[Use] = []
    findings: list[Finding] = []
    # What looks like a template, and is not rendered.
    unrendered: list[KeyPath] = []
    has_assertions: bool = False
    # The case or the turns with an assertion whose template uses `expected`.
    readers: set[KeyPath] = set()

    def read_marks(self, shape: Shape) -> None:
        for path, mark, text in shape.marked(self.value):
            given = given_at(path, self.value, self.outermost)
            if mark is not Mark.TEMPLATE and not (mark is Mark.CONTENT and is_template(text)):
                self.uses.append(Use(mark, text, path, given=given))
            elif self.renders:
                self._read_template(text, path, given)
            else:
                self.unrendered.append(path)

    def _read_template(self, text: str, path: KeyPath, given: Names) -> None:
        reading = read_template(text)
        if "expected" in reading.needs or "expected" in reading.optional:
            self.readers.add(path[:2] if path[:1] == ("turns",) else ())
        if reading.error:
            self.findings.append(Finding("bad-template", reading.error, path))
        for use in template_uses(text, path, given):
            if use.value not in self.variables or use.value == "expected":
                self.uses.append(use)

    def read_assertions(self, holder: Any, path: KeyPath = ()) -> None:
        """Those of a suite, a case or a turn."""
        if not isinstance(holder, dict):
            return
        if holder.get("then") is not None:
            self.uses.append(Use(THEN, "", (*path, "then")))
        if isinstance(items := holder.get("assert"), list):
            given = given_in(holder)
            for index, item in enumerate(items):
                self.read_assertion(item, (*path, "assert", index), given)
        elif items is not None:
            self.has_assertions = True

    def read_assertion(self, item: Any, path: KeyPath, given: Names) -> None:
        shape = _ASSERTION.pick(item)
        self.has_assertions |= shape is None or "include" not in shape.keys
        if shape is None or (spec := shape.spec) is None:
            return
        # A misspelt `value` has its own error.
        if "expected" not in given and needs_expected(spec, item) and item.keys() <= shape.keys.keys():
            self.uses.append(Use(EXPECTED, "expected", path))
        if spec is Judge or spec is Similar:
            self.uses.append(Use(JUDGE if spec is Judge else EMBEDDINGS, "", (*path, "type")))
        elif (spec is Compare or spec is Checker) and isinstance(item.get("file"), str):
            self.uses.append(Use(Mark.FILE, item["file"], (*path, "file")))
        elif spec is Equals and item.get("label") is not None:
            self.uses.append(Use(CLASS, str(item["label"]), path))


def template_uses(text: str, path: KeyPath, given: Names) -> Iterator[Use]:
    reading = read_template(text)
    for what, names in ((VARIABLE, reading.needs), (OPTIONAL, reading.optional)):
        for name in names:
            if name not in given:
                yield Use(what, name, path, given=given)
