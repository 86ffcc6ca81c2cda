"""The pieces of a suite in code. A piece only holds what it was given: the loader checks it, as it would a file."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping
from copy import copy
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from evalens.project.disk import absolute

StrPath = str | os.PathLike[str]

# The settings that may hold a credential.
_PRIVATE = ("api_key", "headers", "env", "url", "base_url")


class Origin(NamedTuple):
    """A line of the user's Python."""

    file: str
    line: int


def caller() -> Origin:
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("evalens.sdk."):
        frame = frame.f_back
    return Origin(frame.f_code.co_filename, frame.f_lineno)


class Part:
    """What would be one mapping in a file."""

    _type: ClassVar[str | None] = None
    # The keys that can be given without their names.
    _positional: ClassVar[tuple[str, ...]] = ()

    def __init__(self, *values: Any, **keys: Any) -> None:
        if values:
            name = type(self).__name__
            if len(values) > len(self._positional):
                unnamed = " and ".join(f"`{key}`" for key in self._positional) or "nothing"
                raise TypeError(f"{name}() takes {unnamed} without a name. Name the other arguments.")
            for key, value in zip(self._positional, values, strict=False):
                if key in keys:
                    raise TypeError(f"{name}() got `{key}` twice.")
                keys[key] = value
        self.written: dict[str, Any] = {"type": self._type, **keys} if self._type else keys
        self.origin = caller()

    def replace(self, **keys: Any) -> Self:
        """A copy with these keys in place of its own."""
        other = copy(self)
        other.written = self.written | keys
        return other

    def __repr__(self) -> str:
        keys = _without_secrets(self.written)
        shown = (f"{key}={value!r}" for key, value in keys.items() if key != "type" or value != self._type)
        return f"{type(self).__name__}({', '.join(shown)})"


def _without_secrets(value: Any, depth: int = 0) -> Any:
    """pytest prints the arguments of `assert run(suite)`. A target may be a dict in a suite's list, and no deeper."""
    if isinstance(value, Mapping) and depth < 3:
        return {key: "..." if key in _PRIVATE else _without_secrets(one, depth + 1) for key, one in value.items()}
    if isinstance(value, list | tuple) and depth < 2:
        return [_without_secrets(one, depth + 1) for one in value]
    return value


class Assertion(Part):
    """The base of `Contains`, `Judge` and the other checks."""


class Target(Part):
    """The base of `OpenAi`, `HttpTarget` and the other things to test or to judge with."""


class Root(Part):
    """The piece that stands for a whole file, and so has a folder."""

    def __init__(self, *values: Any, folder: StrPath | None = None, **keys: Any) -> None:
        super().__init__(*values, **keys)
        self.folder: Path = absolute(folder or ".")


AssertionLike = Assertion | Callable[..., Any] | Mapping[str, Any]
TargetLike = Target | Callable[..., Any] | Mapping[str, Any]


def Not(assertion: AssertionLike) -> Assertion:
    """The `not-` form of an assertion, which passes when the check fails. An error is still an error."""
    if callable(assertion):
        assertion = Assertion(type="python", function=assertion)
    elif isinstance(assertion, Mapping):
        assertion = Assertion(**assertion)
    if not isinstance(assertion, Assertion) or not isinstance(kind := assertion.written.get("type"), str):
        raise TypeError("Not() takes one assertion with a `type`, or a function.")
    return assertion.replace(type=kind.removeprefix("not-") if kind.startswith("not-") else f"not-{kind}")
