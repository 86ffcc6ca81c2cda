"""An assertion as the lints see it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from evalens.model import assertions as specs
from evalens.model.templates import is_template
from evalens.syntax.spans import KeyPath

_NOT_WHAT_IT_CHECKS = ("type", "label", "weight", "required")
_GRADED = (specs.Levenshtein, specs.Similar, specs.Judge, specs.CodeSpec)


@dataclass(slots=True, eq=False)
class Check:
    spec: specs.AssertionSpec
    path: KeyPath
    # What it compares with, which may be its case's `expected`. None unless that is known before it runs.
    value: Any
    # Equal for assertions that ask the same question, whichever answer they want.
    question: int

    @classmethod
    def of(cls, spec: specs.AssertionSpec, path: KeyPath, expected: Any = None) -> Check:
        settings = vars(spec)
        value = expected if specs.needs_expected(type(spec), settings) else settings.get("value")
        asked = [one for name, one in settings.items() if name not in _NOT_WHAT_IT_CHECKS]
        return cls(spec, path, None if is_template(str(value)) else value, hash((type(spec), repr(asked))))

    def at(self, name: str) -> KeyPath:
        return (*self.path, name)

    @property
    def is_graded(self) -> bool:
        """It can pass with a score below 1, or fail with one above 0."""
        return isinstance(self.spec, _GRADED)

    def repeats(self, other: Check) -> bool:
        """With another label it is worth having twice, since it feeds another metric."""
        same = self.question == other.question and self.spec.type == other.spec.type
        return same and (self.spec.label == other.spec.label or None in (self.spec.label, other.spec.label))

    def opposes(self, other: Check) -> bool:
        return self.question == other.question and self.spec.type != other.spec.type
