"""What a case asks and checks, as hashes that are the same on every machine and for every target."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from typing import Any, NamedTuple

# An assertion's bounds, each with the direction in which it gets stricter.
BOUNDS = {"min": 1, "max": -1, "min_score": 1, "tolerance": -1}
# The fields of a case that say how its verdicts add up, with their defaults.
RULES = {"threshold": None, "aggregation": "mean", "stop_on_failure": False, "repeat": 1, "min_passes": 1}
_LENGTH = 16
_ADDRESS = re.compile(r"^callable-\d+-")


class Criterion(NamedTuple):
    """One assertion."""

    type: str
    label: str | None
    turn: int | None
    # The hash of all that decides its verdict, apart from `settings`.
    fingerprint: str
    # Its bounds, `weight` and `required`, where they are set. These are kept apart, to tell looser from stricter.
    settings: dict[str, Any]

    @property
    def title(self) -> str:
        return title_of(self.type, self.label, self.turn)


class Definition(NamedTuple):
    # The hash of what the case says to the target, before any prompt is wrapped around it.
    input: str
    # In the order of `Attempt.checks`.
    criteria: tuple[Criterion, ...]
    # Those of RULES that are not at their default.
    rules: dict[str, Any]

    @classmethod
    def of(cls, data: list[Any]) -> Definition:
        """From the JSON of one."""
        return cls(data[0], tuple(Criterion(*one) for one in data[1]), data[2])

    @property
    def fingerprint(self) -> str:
        """Changes with anything but the labels, and the order of the assertions."""
        criteria = sorted((one.fingerprint, str(sorted(one.settings.items()))) for one in self.criteria)
        return portable_digest([self.input, criteria, self.rules])


def title_of(kind: str, label: str | None, turn: int | None) -> str:
    return kind + (f" ({label})" if label else "") + (f", turn {turn}" if turn else "")


def callable_reference(address: int, digest: str, name: str) -> str:
    """What stands for an SDK's callable in a spec's `function`."""
    return f"callable-{address}-{digest}:{name}"


def without_address(function: str) -> str:
    """A callable has another address in each process."""
    return _ADDRESS.sub("callable-", function)


def portable_digest(value: Any, default: Callable[[Any], Any] = str) -> str:
    """Git may have given a file either line ending."""
    return sha256(_encoder(default)(value).replace("\\r\\n", "\\n").encode()).hexdigest()[:_LENGTH]


@cache
def _encoder(default: Callable[[Any], Any]) -> Callable[[Any], str]:
    return json.JSONEncoder(default=default, check_circular=False).encode
