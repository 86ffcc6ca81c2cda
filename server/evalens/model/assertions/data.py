"""Assertions on the output as a number or as JSON."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from evalens.model.assertions.base import (
    SubjectSpec,
    ValueSpec,
    check_bounds,
    type_key,
)
from evalens.model.fields import (
    JsonSchema,
    Name,
    Numeric,
)
from evalens.model.languages import read_number
from evalens.model.shapes import Mark, key, refuse


class Number(ValueSpec):
    """The output is a number, such as `1,200` or `18.0`, with this value or within bounds."""

    type: Literal["number", "not-number"] = type_key()
    value: Numeric | None = key("The number. Default: `expected`, unless there are bounds.", 1200)
    tolerance: Numeric | None = key("It also passes if it differs by less than this, in exact decimals.", 0.01)
    min: Numeric | None = key("The least that passes.", 0)
    max: Numeric | None = key("The most that passes.", 100)

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        check_bounds(read_number(self.min or ""), read_number(self.max or ""), also=True)
        if self.tolerance is not None and self.value is None and (self.min or self.max):
            raise refuse("`tolerance` goes with `value`, not with `min` and `max`.", "tolerance")
        if (read_number(self.tolerance or "") or 0) < 0:
            raise refuse("`tolerance` must be 0 or more.", "tolerance")
        return self


class IsJson(SubjectSpec):
    """The whole output is valid JSON."""

    type: Literal["is-json", "not-is-json"] = type_key()


class MatchesSchema(SubjectSpec):
    """The output is JSON that fits a JSON Schema."""

    usual = ("value",)
    type: Literal["json-schema", "not-json-schema"] = type_key()
    value: JsonSchema | None = key("The schema. A `$ref` can point only inside it.", {"type": "object"})
    file: Annotated[Name, Mark.SCHEMA] | None = key("A JSON or YAML file with the schema.", "order.schema.json")

    @model_validator(mode="after")
    def _one_schema(self) -> Self:
        if (self.value is None) == (self.file is None):
            raise refuse("Give the schema as `value` or as `file`, and not as both.", "type", code="missing-key")
        return self
