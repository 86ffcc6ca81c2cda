"""Remembers what was worked out for a spec, since many cases can share one."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from evalens.model.shapes import Spec

T = TypeVar("T")

_MOST = 4096


class Memo(Generic[T]):
    """A spec may hold lists, and so has no hash. It goes by its id, and is held so that no other gets that id."""

    def __init__(self) -> None:
        self._known: dict[Hashable, tuple[Spec, T]] = {}

    def get(self, spec: Spec, more: Hashable, work: Callable[[], T]) -> T:
        """`more` is all else that `work` depends on."""
        key = id(spec), more
        if (found := self._known.get(key)) is None:
            if len(self._known) == _MOST:
                self._known.clear()
            found = self._known[key] = spec, work()
        return found[1]
