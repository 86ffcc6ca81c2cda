"""Assertions that ask a model."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from evalens.model.assertions.base import SubjectSpec, ValueSpec, Words, type_key
from evalens.model.fields import (
    Share,
    Template,
)
from evalens.model.languages import path_error
from evalens.model.shapes import Either, key, refuse
from evalens.model.templates import is_template


class Similar(ValueSpec):
    """The output is about the same thing as this text, by the cosine of their `embeddings`.

    A sentence and its negation are similar, so this does not show that an answer is right.
    """

    is_paid = True
    type: Literal["similar", "not-similar"] = type_key()
    value: Words | None = key("The text to compare with. Default: `expected`.", "Refunds take two weeks.")
    min_score: Share = key("The least similarity that passes.", 0.9, 0.8)


def is_context_path(text: str) -> bool:
    return text == "$" or text.startswith(("$.", "$["))


def _context(text: str) -> str:
    if not text.strip():
        raise refuse("An empty `context` gives the judge nothing to check against.", code="checks-nothing")
    if is_context_path(text) and not is_template(text) and (error := path_error(text)):
        raise refuse(error, code="bad-path")
    return text


Context = Annotated[Template, AfterValidator(_context)]


class Judge(SubjectSpec):
    """The suite's `judge` grades the output by a rubric, or by criteria that each get their own result.

    `not-judge` passes when none of them holds.
    """

    usual = ("value",)
    is_paid = True
    type: Literal["judge", "not-judge"] = type_key()
    value: Annotated[Words | Annotated[list[Words], Field(min_length=1)], Either("text or a list of criteria")] = key(
        "What must be true of the output, or a list of such criteria.", "Answers the question politely.", ...
    )
    context: Annotated[Context | Annotated[list[Context], Field(min_length=1)], Either("text or a list")] | None = key(
        "What to judge against: text, or a JSONPath into the target's response. Also a list of those.", "$.sources"
    )
    min_score: Share | None = key("The least score that passes. Default: the judge's own verdict.", 0.8)
