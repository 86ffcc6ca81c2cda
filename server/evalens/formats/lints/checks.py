"""An assertion as the lints see it."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from evalens.model import assertions as specs
from evalens.model.templates import is_template
from evalens.syntax.spans import KeyPath

_NOT_WHAT_IT_CHECKS = ("type", "label", "weight", "required")
_GRADED = (specs.Levenshtein, specs.Similar, specs.Judge, specs.CodeSpec)


class Check(Struct, eq=False):
    spec: specs.AssertionSpec
    path: KeyPath
    # What it compares with, which may be its case's `expected`. None unless that is known before it runs.
    value: Any
    _question: int | None = None

    @classmethod
    def of(cls, spec: specs.AssertionSpec, path: KeyPath, expected: Any = None) -> Check:
        settings = vars(spec)
        value = settings.get("value")
        if expected is not None and specs.needs_expected(type(spec), settings):
            value = expected
        return cls(spec, path, None if is_template(str(value)) else value)

    @property
    def question(self) -> int:
        """Equal for assertions that ask the same thing, whichever answer they want."""
        if self._question is None:
            asked = [one for name, one in vars(self.spec).items() if name not in _NOT_WHAT_IT_CHECKS]
            self._question = hash((type(self.spec), repr(asked)))
        return self._question

    def asks_the_same(self, other: Check) -> bool:
        # Most pairs differ in one of the first two, which are quick to compare.
        is_alike = type(self.spec) is type(other.spec) and vars(self.spec).get("value") == vars(other.spec).get("value")
        return is_alike and self.question == other.question

    def at(self, name: str) -> KeyPath:
        return (*self.path, name)

    @property
    def is_graded(self) -> bool:
        """It can pass with a score below 1, or fail with one above 0."""
        return isinstance(self.spec, _GRADED)

    def repeats(self, other: Check) -> bool:
        """With another label it is worth having twice, since it feeds another metric."""
        same = self.spec.type == other.spec.type and self.asks_the_same(other)
        return same and (self.spec.label == other.spec.label or None in (self.spec.label, other.spec.label))

    def opposes(self, other: Check) -> bool:
        return self.spec.type != other.spec.type and self.asks_the_same(other)
