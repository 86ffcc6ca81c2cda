"""Renders all of a case for one target before any call, so that a mistake in it costs nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from evalens.formats.interface import Unreadable, beside
from evalens.graders.grading import render_assertion
from evalens.model.assertions import AssertionSpec, Judge
from evalens.model.messages import IMAGE_TYPES, Attachment, Image, Input, JsonInput, Message, as_json, as_messages
from evalens.model.suite import Assertion, Case, Fault, Place, Target, Turn, leaves
from evalens.model.targets import Mock
from evalens.project import disk
from evalens.targets.errors import CallError
from evalens.targets.rendering import Scope, render_setting, render_spec, render_text, render_value

MAX_IMAGE_BYTES = 30_000_000


class Unrenderable(Exception):
    def __init__(self, fault: Fault) -> None:
        self.fault = fault


class Check(NamedTuple):
    assertion: Assertion
    spec: AssertionSpec
    members: tuple[Check, ...] = ()


class Line(Struct, frozen=True):
    """One turn."""

    turn: Turn
    # What the case says, and what is sent once the prompt is wrapped around that.
    said: Input
    sent: Input
    expected: Any
    checks: tuple[Check, ...]


class Script(Struct, frozen=True):
    lines: tuple[Line, ...]
    checks: tuple[Check, ...]
    expected: Any
    mocks: tuple[Mock, ...] | None
    # The variables that a target may see.
    public_vars: Mapping[str, Any]
    # The files that were read to fill it in.
    files: tuple[Path, ...]

    @property
    def graded(self) -> Iterator[Check]:
        """Those of the turns and then the case's own. A set's members take its place."""
        return leaves([*(check for line in self.lines for check in line.checks), *self.checks])

    @property
    def has_only_judges(self) -> bool:
        """With the judge off, a call would then be wasted."""
        checks = list(self.graded)
        return bool(checks) and all(isinstance(check.spec, Judge) for check in checks)


def write_script(case: Case, target: Target) -> Script:
    """Raises Unrenderable."""
    if case.templates == "nunjucks":
        return _nunjucks_writer()(case, target)
    scope = {**case.vars, "vars": case.vars}
    public = {name: value for name, value in case.vars.items() if name.lower() != "expected"}
    lines: list[Line] = []
    files: list[Path] = [*case.code]
    for turn in case.turns:
        with blaming(turn.place):
            said = sent = _render_input(turn.input, scope if turn.renders else None, files)
            expected = _render_expected(turn.expected, scope, turn.renders)
            if target.prompt is not None and not lines:
                sent = _wrap(target.prompt, said, {**public, "vars": public}, files)
        lines.append(Line(turn, said, sent, expected, _checks(turn.assertions, scope, said, expected)))
    with blaming(case.place):
        expected = _render_expected(case.expected, scope, case.renders)
        mocks = case.mocks
        if mocks and case.renders:
            mocks = tuple(render_spec(mock, scope | {"input": as_json(lines[0].said)}) for mock in mocks)
    checks = _checks(case.assertions, scope, lines[-1].said, expected)
    return Script(tuple(lines), checks, expected, mocks, public, tuple(files))


@cache
def _nunjucks_writer() -> Callable[[Case, Target], Script]:
    from evalens.runner.nunjucks_script import write_nunjucks_script

    return write_nunjucks_script


@contextmanager
def blaming(place: Place) -> Iterator[None]:
    try:
        yield
    except (CallError, Unreadable) as error:
        raise Unrenderable(Fault(str(error), place)) from None


def _checks(assertions: tuple[Assertion, ...], scope: Scope, said: Input, expected: Any) -> tuple[Check, ...]:
    if any(assertion.renders for assertion in assertions):
        scope = {**scope, "input": as_json(said), **({} if expected is None else {"expected": expected})}
    checks = []
    for assertion in assertions:
        members = _checks(assertion.members, scope, said, expected) if assertion.members else ()
        try:
            checks.append(Check(assertion, render_assertion(assertion, scope), members))
        except CallError as error:
            raise Unrenderable(Fault(error.message, assertion.place)) from None
    return tuple(checks)


def _render_expected(expected: Any, scope: Scope, renders: bool) -> Any:
    return render_setting(expected, scope) if renders and expected is not None else expected


def _render_input(given: Input, scope: Scope | None, files: list[Path]) -> Input:
    if isinstance(given, tuple):
        return tuple(replace(one, parts=tuple(_render_part(part, scope, files) for part in one.parts)) for one in given)
    if isinstance(given, JsonInput):
        return given.value if scope is None else render_value(given.value, scope)
    part = _render_part(given, scope, files)
    return (Message("user", (part,)),) if isinstance(part, Image) else part


def _render_part(part: str | Image | Attachment, scope: Scope | None, files: list[Path]) -> str | Image:
    if not isinstance(part, Attachment):
        return render_text(part, scope) if isinstance(part, str) and scope is not None else part
    path = beside(part.folder / "_", part.name if scope is None else render_text(part.name, scope))
    files.append(path)
    if (media_type := IMAGE_TYPES.get(path.suffix.lower())) is None:
        return disk.read_text(path)
    if len(data := disk.read_bytes(path)) > MAX_IMAGE_BYTES:
        raise Unreadable(f"`{path.name}` is larger than {MAX_IMAGE_BYTES // 1_000_000} MB.")
    return Image(media_type, data)


def _wrap(prompt: Input, said: Input, scope: Scope, files: list[Path]) -> Input:
    """Around a history, the prompt wraps its last message, and keeps its own opening messages first."""
    if not isinstance(said, tuple):
        wrapped = _render_input(prompt, {**scope, "input": said}, files)
        return (*wrapped, *as_messages(said)) if isinstance(wrapped, tuple) and wrapped[-1].role != "user" else wrapped
    *history, last = said
    *opening, closing = as_messages(_render_input(prompt, {**scope, "input": last.text}, files))
    if closing.role != "user":
        return (*opening, closing, *said)
    return (*opening, *history, replace(closing, parts=(*closing.parts, *last.images)))


def history_for(turns: list[tuple[Message, ...]], case: Case) -> tuple[Message, ...]:
    """The earlier turns' messages. Those outside the window keep only their system messages."""
    window = case.window
    if window and case.window_opens_on_reply:
        turns, window = [(one,) for turn in turns for one in turn], 2 * window - 1
    first = 0 if window is None else max(0, len(turns) - window)
    return tuple(one for index, turn in enumerate(turns) for one in turn if index >= first or one.role == "system")
