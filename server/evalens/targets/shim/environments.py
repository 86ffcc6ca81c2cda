"""Keeps an `environment` object between the calls of one case. It runs on Python 3.8 and later."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def adapt(make: Callable[[Any], Any]) -> Callable[[list[Any]], Any]:
    world: Any = None

    def member(name: str) -> Any:
        found = getattr(world, name)
        return found() if callable(found) else found

    def handle(order: list[Any]) -> Any:
        nonlocal world
        verb, *arguments = order
        if verb == "open":
            world = make(*arguments)
            return {"task": member("task"), "tools": list(member("tools"))}
        return world.call(*arguments) if verb == "call" else member("state")

    return handle
