"""A suite as the runner takes it, whatever format it was written in. Its templates are not yet rendered."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeVar

from msgspec import Struct

from evalens.model.assertions import AssertionSpec
from evalens.model.messages import Input
from evalens.model.targets import Embeddings, Mock, TargetSpec
from evalens.syntax.block import Block, Clock
from evalens.syntax.language import Language, Parsed
from evalens.syntax.spans import Edit, Finding, KeyPath, Span

if TYPE_CHECKING:
    from evalens.model.foreign.code import Code

HookName = Literal["before_all", "after_all", "before_each", "after_each"]
Aggregation = Literal["mean", "min", "max"]
Ending = Literal["restart", "kill"]
# What a score may fall short by, so that 0.1 + 0.7 reaches 0.8.
ROUNDING = 1e-9


class _HasMembers(Protocol):
    @property
    def members(self) -> Sequence[Any]: ...


Node = TypeVar("Node", bound=_HasMembers)


@lru_cache(maxsize=4096)
def _folder_of(file: Path) -> Path:
    """A new path for each assertion would be parsed and hashed again."""
    return file.parent


class Place:
    """A value in a file. It follows the text as that is edited.

    It is no struct, so that msgspec leaves it to the store to say how one is written.
    """

    __slots__ = ("block", "file", "finding", "path")

    def __init__(self, file: Path, block: Block, path: KeyPath = (), finding: Finding | None = None) -> None:
        """`finding` is set for the place of a validation error, which has its own span."""
        self.file, self.block, self.path, self.finding = file, block, path, finding

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Place, (self.file, self.block, self.path, self.finding)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and self.__reduce__() == other.__reduce__()

    def __hash__(self) -> int:
        return hash(self.__reduce__())

    def __repr__(self) -> str:
        return f"<Place {self.file}:{self.line}>"

    def at(self, *steps: str | int) -> Place:
        return Place(self.file, self.block, (*self.path, *steps))

    @property
    def folder(self) -> Path:
        """What the paths that are written here start from."""
        return _folder_of(self.file)

    @property
    def span(self) -> Span:
        return self.block.span_of(self.finding) if self.finding else self.block.marker(self.path).span

    @property
    def line(self) -> int:
        """Counted from 1."""
        return (self.span.start[0] if self.finding else self.block.line_of(self.path)) + 1


class StoredPlace(Place):
    """Where a value was when its result was stored. It has a line, and no text."""

    __slots__ = ("_line",)

    def __init__(self, file: Path, line: int) -> None:
        super().__init__(file, _NO_TEXT)
        self._line = line

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return StoredPlace, (self.file, self._line)

    def at(self, *steps: str | int) -> Place:
        return self

    @property
    def line(self) -> int:
        return self._line

    @property
    def span(self) -> Span:
        return Span((self._line - 1, 0), (self._line - 1, 0))


_NO_TEXT = Block("", 0, 0, Parsed(None), Language(), Clock(Edit()), is_item=False)


class Problem(NamedTuple):
    file: Path
    block: Block
    finding: Finding

    @property
    def span(self) -> Span:
        return self.block.span_of(self.finding)

    @property
    def fault(self) -> Fault:
        return Fault(self.finding.message, Place(self.file, self.block, finding=self.finding))


class Fault(NamedTuple):
    """Something that went wrong, and the text that is to blame."""

    message: str
    place: Place


class Transform(NamedTuple):
    """Code that makes another output of the one that it is given."""

    code: Code
    place: Place


class Assertion(Struct, frozen=True):
    spec: AssertionSpec
    place: Place
    renders: bool = False
    # The `include` lines that brought it in, outermost first.
    via: tuple[Place, ...] = ()
    # Where each of its parts is, if it has parts that get their own results.
    parts: tuple[Place, ...] = ()
    # The type that results show, where its file has another name for it.
    shown_type: str = ""
    # Those of an `AssertionSet`, which passes if they all do.
    members: tuple[Assertion, ...] = ()
    # It passes if its score, after any `not-`, reaches this, whatever its own verdict.
    min_score: float | None = None
    transforms: tuple[Transform, ...] = ()
    # In place of the suite's judge or embedder.
    model: Target | Embedder | None = None


def leaves(nodes: Iterable[Node]) -> Iterator[Node]:
    """Assertions, or what stands for them in a run, with each set's members in its place."""
    for node in nodes:
        if node.members:
            yield from leaves(node.members)
        else:
            yield node


class Turn(Struct, frozen=True):
    input: Input
    place: Place
    expected: Any = None
    assertions: tuple[Assertion, ...] = ()
    renders: bool = False
    via: tuple[Place, ...] = ()
    # What happens to a program once it has answered.
    then: Ending | None = None


class Generator(NamedTuple):
    """A Python function that makes cases from a seed."""

    function: str
    seeds: tuple[int, ...]
    # Where its cases' assertions are shown.
    place: Place


class Row(NamedTuple):
    id: str
    values: Mapping[str, Any]
    place: Place
    errors: tuple[Fault, ...] = ()
    # What it runs in place of its parent, where it differs by more than its values.
    case: Case | None = None


class Scoring(NamedTuple):
    """Where other tools add scores up in another way."""

    # Without a threshold every assertion must still pass, but the score is the mean of their graded scores.
    is_graded: bool = False
    # A `required` assertion that fails makes the score of its turn, or of the rest, 0. That is all it does.
    required_zeroes: bool = False
    # `aggregation` is over every turn, with 1 for one that has no assertions, and over the case's own as one more.
    all_turns_count: bool = False
    # What must reach the threshold over repeats, in place of `min_passes`: the mean score, or its 95% lower bound.
    repeats: Literal["mean", "lower-bound"] | None = None
    # Repeats run in turn. They stop once enough have passed, or once they have cost this much.
    one_by_one: bool = False
    repeats_usd: float | None = None


class Case(Struct, frozen=True):
    """One call is a case of one turn. A case with `rows` is one node until the runner makes a case of each row."""

    id: str
    place: Place
    turns: tuple[Turn, ...] = ()
    # These apply once, after the last turn.
    assertions: tuple[Assertion, ...] = ()
    expected: Any = None
    # Whether `expected` and `mocks` are templates.
    renders: bool = False
    vars: Mapping[str, Any] = {}
    tags: tuple[str, ...] = ()
    metadata: Mapping[str, Any] = {}
    rows: tuple[Row, ...] | None = None
    # For a case that was made from a row: the id of the case with the rows, and where the row is.
    parent: str | None = None
    row: Place | None = None
    via: tuple[Place, ...] = ()
    # Set where only this many of its turns are run.
    up_to: int | None = None
    # It stands for text or a file that cannot be read, which may have had any tag.
    is_unread: bool = False
    threshold: float | None = None
    aggregation: Aggregation = "mean"
    stop_on_failure: bool = False
    window: int | None = None
    # The window counts halves of turns, the new message among them, so it opens on a reply.
    window_opens_on_reply: bool = False
    mocks: tuple[Mock, ...] | None = None
    repeat: int = 1
    min_passes: int = 1
    skip: str | None = None
    xfail: str | None = None
    # Mistakes in its text. With any, it makes no call and is an error.
    errors: tuple[Fault, ...] = ()
    scoring: Scoring = Scoring()
    # The language of its templates, and of its targets' prompts.
    templates: Literal["jinja", "nunjucks"] = "jinja"
    # The names of the suite's targets that it runs on, if not on all.
    targets: tuple[str, ...] | None = None
    # With this it has no turns, and stands for the cases that the runner generates. `code` is what made such a case.
    generator: Generator | None = None
    code: tuple[Path, ...] = ()

    @property
    def all_assertions(self) -> list[Assertion]:
        """A set's members take its place."""
        return list(leaves([*(assertion for turn in self.turns for assertion in turn.assertions), *self.assertions]))


class Target(Struct, frozen=True):
    name: str
    spec: TargetSpec
    place: Place
    prompt: Input = None
    # Other names that select it: those of the model and the prompt that it was made from.
    aliases: tuple[str, ...] = ()
    # Why it cannot be used. Only the results that need it are errors.
    errors: tuple[Fault, ...] = ()


class Embedder(Struct, frozen=True):
    spec: Embeddings
    place: Place


class Hook(NamedTuple):
    # A shell line, or a program and its arguments.
    line: str | tuple[str, ...]
    timeout: float
    place: Place
    # Where it runs, if not beside its file.
    folder: Path | None = None
    # It is told of its case and of the suite's workspace: as JSON on stdin, and by `{{name}}` in its arguments.
    is_told: bool = False


class Metric(Struct, frozen=True):
    name: str
    place: Place
    min: float | None = None
    confusion: bool = False
    # Makes its label a dimension, with this share of `score`.
    weight: float | None = None
    # The only target that it is for.
    target: str | None = None


class Control(NamedTuple):
    """A target whose verdict is known, for an audit: a reference, or one with a fault."""

    target: Target
    place: Place
    is_fault: bool = False
    # The label of the assertions that must notice the fault. Default: any.
    dimension: str | None = None


class Suite(Struct, frozen=True, dict=True):
    file: Path
    root: Path
    place: Place
    cases: Iterable[Case]
    # Empty if the suite's own text has errors, which are then also each case's.
    targets: tuple[Target, ...] = ()
    judge: Target | None = None
    embedder: Embedder | None = None
    concurrency: int | None = None
    hooks: Mapping[HookName, tuple[Hook, ...]] = {}
    budget_usd: float | None = None
    metrics: tuple[Metric, ...] = ()
    errors: tuple[Fault, ...] = ()
    # False if some of its cases or turns were left out.
    is_whole: bool = True
    controls: tuple[Control, ...] = ()
    # If one of its targets cannot be prepared, none is called.
    all_or_none: bool = False

    @property
    def set_up_hooks(self) -> list[Hook]:
        return [*self.hooks.get("before_all", ()), *self.hooks.get("before_each", ())]

    def own_models(self) -> list[Target | Embedder]:
        """Those that assertions have in place of the suite's. Cases that code generates have none."""
        cases = list(self.cases) if isinstance(self.cases, Sequence) else []
        cases += [row.case for case in cases for row in case.rows or () if row.case]
        return list({id(one.model): one.model for case in cases for one in case.all_assertions if one.model}.values())

    def targets_of(self, case: Case) -> tuple[Target | None, ...]:
        """One for each result of the case. Where errors left the suite no target, that is None."""
        if not self.targets:
            return (None,)
        if case.targets is None:
            return self.targets
        if case.targets not in self._chosen:
            positions = sorted({self._positions[name] for name in case.targets if name in self._positions})
            self._chosen[case.targets] = tuple(self.targets[position] for position in positions)
        return self._chosen[case.targets]

    @cached_property
    def _chosen(self) -> dict[tuple[str, ...], tuple[Target, ...]]:
        return {}

    @cached_property
    def _positions(self) -> dict[str, int]:
        """Where each case has a target of its own, there are too many to search."""
        return {one.name: position for position, one in enumerate(self.targets)}
