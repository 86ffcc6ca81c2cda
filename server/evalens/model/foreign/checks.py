"""Checks that need no model, by the rules of tools that are written in JavaScript."""

from typing import Any

from evalens.model.assertions import CodeSpec, SubjectSpec
from evalens.model.foreign.code import Code


class HasJson(SubjectSpec):
    """Its `type` is `is-json`, or `contains-json` for an outermost object somewhere in the output."""

    fits: dict[str, Any] | None = None


class EditDistance(SubjectSpec):
    """In UTF-16 units, with nothing trimmed. Its score is 1 or 0."""

    value: str
    most: float


class WordCount(SubjectSpec):
    # A number, which may be a template, or a mapping of `min` and `max`.
    value: Any


class FinishReason(SubjectSpec):
    value: str


class Snippet(CodeSpec, Code):
    """Code of the output and a context. Any number above 0 passes, and an exception is a failure."""

    threshold: float | None = None
    config: dict[str, Any] | None = None
