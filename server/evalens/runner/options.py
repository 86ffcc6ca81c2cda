"""How a run is asked for."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Selection:
    """A case must match one of the ids, if any are given, and one of the tags."""

    cases: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    sample: int | None = None


@dataclass(frozen=True, slots=True)
class Options:
    # These three take the place of each suite's own.
    concurrency: int | None = None
    budget_usd: float | None = None
    retries: int | None = None
    use_judge: bool = True
    # The interpreter for a project that has no environment of its own.
    python: str | None = None
    # What the SDK passes in place of a `file.py:function`.
    callables: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    # Fingerprints compare only under the same key.
    fingerprint_key: bytes = field(default_factory=secrets.token_bytes)
