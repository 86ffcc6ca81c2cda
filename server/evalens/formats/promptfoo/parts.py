"""A test as the layers that make it: `defaultTest`, an item of a scenario's `config`, and the test itself."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from msgspec import Struct

from evalens.formats.facts import Facts, Site, Use
from evalens.formats.promptfoo import uses
from evalens.syntax.spans import KeyPath


class Part(Struct, frozen=True, eq=False):
    """One layer, of one entry or of many alike."""

    site: Site
    path: KeyPath
    # With what its references and its files of variables add.
    facts: Facts

    def uses(self, what: str) -> list[Use]:
        return [use for use in self.facts.uses if use.what == what]

    @property
    def written(self) -> Any:
        """For a part that is in a frame."""
        value = self.site.source.head.block.value
        for step in self.path:
            # A config with no `tests` has an empty test there.
            value = value[int(step)] if isinstance(value, list) else (value or {}).get(step, {})
        return value


class Layers:
    """The later ones win."""

    def __init__(self, *parts: Part) -> None:
        self.parts = parts
        self.own = parts[-1]

    def uses(self, what: str) -> Iterator[Use]:
        return (use for part in self.parts for use in part.uses(what))

    @cached_property
    def settings(self) -> dict[str, Any]:
        return dict(use.value for use in self.uses(uses.SETTING))

    @cached_property
    def provider(self) -> str | None:
        """The JSON of its own."""
        own = [use.value for use in self.uses(uses.PROVIDER)]
        return own[-1] if own else None

    @property
    def variables(self) -> frozenset[str]:
        return frozenset().union(*(part.facts.variables for part in self.parts))

    @cached_property
    def size(self) -> int:
        """How many tests its lists make."""
        if self.settings.get("keeps_lists"):
            return 1
        sizes: dict[str, int] = {}
        for part in self.parts:
            sizes = {name: size for name, size in sizes.items() if name not in part.facts.variables}
            sizes.update(use.value for use in part.uses(uses.LIST))
        return math.prod(sizes.values())
