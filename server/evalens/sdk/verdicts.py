"""The runner's records as the SDK gives them. Each is true only if it passed, so a bare `assert` checks something."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from msgspec.structs import astuple

from evalens.model import results as model
from evalens.model.changes import Change
from evalens.model.suite import Fault, Place
from evalens.reports import contents, json_report, words

T = TypeVar("T")


class _Verdict:
    __slots__ = ()
    status: model.Status

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    def __bool__(self) -> bool:
        return self.passed


class _Placed(_Verdict):
    __slots__ = ()
    place: Place

    @property
    def file(self) -> Path:
        """The eval file that it is written in, or the Python file that made it."""
        return self.place.file

    @property
    def line(self) -> int:
        """Counted from 1."""
        return self.place.line


class Grade(model.Grade, _Placed, frozen=True):
    """What came of one assertion: its `type`, `label`, `status`, `score`, `message`, `file` and `line`."""

    def __repr__(self) -> str:
        return f"<Grade {self.type} {self.status}{f': {self.message}' if self.message else ''}>"


class Attempt(model.Attempt, _Verdict, frozen=True):
    """One of a result's `attempts`: its `status`, `score`, `assertions` and `observation`."""


class Result(model.Result, _Placed, frozen=True):
    """What came of one `case` on one `target`: its `status`, `score`, `output`, `assertions` and `attempts`."""

    @property
    def assertions(self) -> list[Grade]:  # type: ignore[override]
        """Those of the attempt that decided it, its turns' included."""
        return cast(list[Grade], super().assertions)

    @property
    def reason(self) -> str:
        """All that kept it from passing, or "" if it passed."""
        return "" if self.passed else words.reason(self)

    def to_json(self) -> dict[str, Any]:
        """As one of the `results` of `evalens run --format json`."""
        return json_report.result_json(self)

    def __repr__(self) -> str:
        return f"<Result {self.case} on {self.target} {self.status}{f': {self.reason}' if self.reason else ''}>"


class Measurement(model.Measurement, frozen=True):
    """One of a summary's `metrics`. It is true only if it has a gate, and that held."""

    def __bool__(self) -> bool:
        return self.gate == "held"


class Summary(model.Summary):
    """A run's counts, `cost_usd`, `metrics` and `exit_code`. It is true only if that is 0."""

    def __bool__(self) -> bool:
        return self.exit_code == 0


class Listed(contents.Listed):
    """A stored run's `info` and `summary`. It is true only if its summary is."""

    def __bool__(self) -> bool:
        return bool(self.summary)


_PUBLIC: dict[type, type] = {
    model.Grade: Grade,
    model.Attempt: Attempt,
    model.Result: Result,
    model.Measurement: Measurement,
    model.Summary: Summary,
    Change: Change,
}
_COPIED = frozenset({*_PUBLIC, Place, Fault, tuple, list})


def public(value: T, locate: Callable[[Place], Place] = lambda place: place) -> T:
    """A copy of what the runner gave, in the classes above, with each place put through `locate`."""
    given: Any = value
    kind = type(given)
    if kind not in _COPIED:
        return value
    if kind is Place:
        return cast(T, locate(given))
    parts = astuple(given) if kind in _PUBLIC else given
    parts = [public(one, locate) if type(one) in _COPIED else one for one in parts]
    if kind is tuple or kind is list:
        return cast(T, kind(parts))
    return cast(T, _PUBLIC.get(kind, kind)(*parts))
