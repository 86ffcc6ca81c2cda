"""Assertions that a model marks, each by its own rule."""

from typing import Any

from evalens.model.assertions import Judge, Similar


class Marked(Judge):
    value: Any = None
    threshold: float | None = None
    # A Nunjucks template that takes the place of the judge's instructions.
    prompt: str | None = None


class ByRubric(Marked):
    """The judge's verdict counts, and a `threshold` must be reached as well."""


class ByFacts(Marked):
    """The judge says how the output's facts relate to a reference, and each relation has a score."""

    scores: dict[str, float]


class ByYesOrNo(Marked):
    pass


class BySteps(Marked):
    """For each criterion the judge plans steps, and then marks out of 10. The mean must reach the `threshold`."""


class SimilarToAny(Similar):
    value: Any = None
