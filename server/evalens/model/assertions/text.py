"""Assertions on the output as text."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from evalens.model.assertions.base import SubjectSpec, ValueSpec, check_bounds, ignore_case_key, type_key
from evalens.model.fields import (
    Count,
    Expected,
    Flag,
    Pattern,
    Share,
    Template,
    Text,
)
from evalens.model.shapes import Either, key, refuse
from evalens.model.templates import lone_expression

EMPTY_TEXT = "Every output has empty text in it, so this checks nothing."


def _not_empty(text: str) -> str:
    if not text:
        raise refuse(EMPTY_TEXT, code="checks-nothing")
    return text


def _lone_template(text: str) -> str:
    if lone_expression(text) is None:
        raise refuse("This takes a list, such as `[red, blue]`, or one `{{ variable }}` that holds a list.")
    return text


Needle = Annotated[Template, AfterValidator(_not_empty)]


Needles = Annotated[
    Annotated[list[Needle], Field(min_length=1)] | Annotated[Template, AfterValidator(_lone_template)],
    Either("a list of texts"),
]


class Equals(ValueSpec):
    """The output is this text, or this JSON."""

    type: Literal["equals", "not-equals"] = type_key()
    value: Expected = key("The text, or a list or mapping to compare as JSON. Default: `expected`.", "Paris")
    ignore_case: Flag = ignore_case_key()
    trim: Flag = key("Ignore whitespace at the start and the end.", False, True)


class Contains(ValueSpec):
    """The output has this text in it. In a list, it is one of the items."""

    type: Literal["contains", "not-contains"] = type_key()
    value: Needle | None = key("The text to look for. Default: `expected`.", "14 days")
    ignore_case: Flag = ignore_case_key()


class ContainsAny(ValueSpec):
    """The output has at least one of these texts in it."""

    type: Literal["contains-any", "not-contains-any"] = type_key()
    value: Needles | None = key("The texts to look for. Default: `expected`.", ["refund", "money back"])
    ignore_case: Flag = ignore_case_key()


class ContainsAll(ValueSpec):
    """The output has every one of these texts in it."""

    type: Literal["contains-all", "not-contains-all"] = type_key()
    value: Needles | None = key("The texts to look for. Default: `expected`.", ["refund", "14 days"])
    ignore_case: Flag = ignore_case_key()


class StartsWith(ValueSpec):
    """The output starts with this text, after any whitespace."""

    type: Literal["starts-with", "not-starts-with"] = type_key()
    value: Needle | None = key("The text that comes first. Default: `expected`.", "Hello")
    ignore_case: Flag = ignore_case_key()


class EndsWith(ValueSpec):
    """The output ends with this text, before any whitespace."""

    type: Literal["ends-with", "not-ends-with"] = type_key()
    value: Needle | None = key("The text that comes last. Default: `expected`.", "Goodbye.")
    ignore_case: Flag = ignore_case_key()


class Regex(ValueSpec):
    """A pattern matches somewhere in the output."""

    type: Literal["regex", "not-regex"] = type_key()
    value: Annotated[Pattern, AfterValidator(_not_empty)] | None = key(
        "An ECMAScript pattern, in Unicode mode. Default: `expected`.", r"order \d+"
    )
    ignore_case: Flag = ignore_case_key()
    flags: Text = key("Any of `i` (ignore case), `m` (`^` and `$` on each line) and `s` (`.` crosses lines).", "m", "")

    @field_validator("flags")
    @classmethod
    def _known_flags(cls, flags: str) -> str:
        if set(flags) - set("imsu"):
            raise refuse("The flags are `i`, `m` and `s`.")
        return flags


class Length(SubjectSpec):
    """The output's length is within bounds. A list counts its items, and a mapping its keys."""

    usual = ("max",)
    type: Literal["length", "not-length"] = type_key()
    min: Count | None = key("The least that passes.", 1)
    max: Count | None = key("The most that passes.", 280)
    unit: Literal["characters", "words", "lines"] = key("What to count in text.", "words", "characters")

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        check_bounds(self.min, self.max)
        return self


class Levenshtein(ValueSpec):
    """The output is within a few single-character edits of this text. Its score is their similarity."""

    usual = ("value", "max")
    type: Literal["levenshtein", "not-levenshtein"] = type_key()
    value: Template | None = key("The text to compare with. Default: `expected`.", "Ada Lovelace")
    max: Count | None = key("The most edits that pass.", 2)
    min_score: Share | None = key("The least similarity that passes: 1 - edits / the longer length.", 0.9)
    ignore_case: Flag = ignore_case_key()

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.max is None and self.min_score is None:
            raise refuse("Say how close is close enough, with `max` or `min_score`.", "type", code="missing-key")
        return self
