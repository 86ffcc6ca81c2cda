"""A test as the layers that make it: `defaultTest`, an item of a scenario's `config`, and the test itself."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from evalens.formats.facts import Facts, Site, Use
from evalens.formats.promptfoo import uses
from evalens.syntax.spans import KeyPath


class Part(NamedTuple):
    """One layer, of one entry or of many alike."""

    site: Site
    path: KeyPath
    # With what its references and its files of variables add.
    facts: Facts

    def uses(self, what: str) -> Iterator[Use]:
        return (use for use in self.facts.uses if use.what == what)


class Layers(tuple[Part, ...]):
    """The later ones win."""

    def setting(self, name: str) -> Any:
        values = [use.value[1] for part in self for use in part.uses(uses.SETTING) if use.value[0] == name]
        return values[-1] if values else None

    @property
    def provider(self) -> str | None:
        """The JSON of its own."""
        own = [use.value for part in self for use in part.uses(uses.PROVIDER)]
        return own[-1] if own else None

    @property
    def variables(self) -> frozenset[str]:
        return frozenset().union(*(part.facts.variables for part in self))

    @property
    def size(self) -> int:
        """How many tests its lists make."""
        sizes: dict[str, int] = {}
        for part in () if self.setting("keeps_lists") else self:
            sizes = {name: size for name, size in sizes.items() if name not in part.facts.variables}
            sizes.update(use.value for use in part.uses(uses.LIST))
        product = 1
        for size in sizes.values():
            product *= size
        return product
