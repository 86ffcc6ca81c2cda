"""The 19 assertions, as they are written."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from evalens.formats.foreign.reading import ForeignSpec
from evalens.model.fields import Amount, Json, Name, Text
from evalens.model.shapes import Either, key
from evalens.syntax.values import read_scalar

# JavaScript compares `"3"` as 3.
Limit = Annotated[Amount, BeforeValidator(lambda value: read_scalar(value) if type(value) is str else value)]


def _type() -> Any:
    return key("What to check.", "contains", ...)


class Written(ForeignSpec):
    type: str
    label: Text | None = key("A name for it in results.", "names the city")


class Valued(Written):
    usual = ("value",)
    value: Json = key("The text. Any other value is made into text as JavaScript would.", "Oslo")


class Equals(Valued):
    """The output is exactly this text. Nothing is trimmed."""

    type: Literal["equals"] = _type()


class Contains(Valued):
    """The output has this text in it, or with `not_contains` does not. Letter case matters."""

    type: Literal["contains", "not_contains"] = _type()


class Edge(Valued):
    """The output starts, or ends, with this text. Nothing is trimmed."""

    type: Literal["starts_with", "ends_with"] = _type()


class Regex(Valued):
    """A pattern matches somewhere in the output, or with `not_regex` nowhere."""

    type: Literal["regex", "not_regex"] = _type()
    value: Json = key("A JavaScript pattern, with no slashes and no flags.", r"order \d+")


class MaxLength(Written):
    """The output is at most this long. An emoji counts as 2."""

    usual = ("value",)
    type: Literal["max_length"] = _type()
    value: Limit | None = key("The most characters.", 280)
    max: Limit | None = key("The same, if there is no `value`.", 280)


class MinLength(Written):
    """The output is at least this long. An emoji counts as 2, and whitespace counts."""

    usual = ("value",)
    type: Literal["min_length"] = _type()
    value: Limit | None = key("The fewest characters.", 20)
    min: Limit | None = key("The same, if there is no `value`.", 20)


class JsonValid(Written):
    """The whole output is JSON. A code fence fails."""

    type: Literal["json_valid"] = _type()
    value: Json = key("It is not read.", True)


class JsonSchema(Written):
    """The whole output is JSON that fits a schema."""

    usual = ("value",)
    type: Literal["json_schema"] = _type()
    value: Json = key("A JSON Schema of draft 7, which may use `nullable`.", {"type": "object"}, ...)


class ToolCalled(Written):
    """A tool was called, or with `tool_not_called` was not."""

    type: Literal["tool_called", "tool_not_called"] = _type()
    value: Name = key("The tool's name.", "search", ...)


class Count(Written):
    """The number of tool calls, or of input and output tokens, is within bounds."""

    usual = ("max",)
    type: Literal["tool_call_count", "token_count"] = _type()
    min: Limit | None = key("The fewest that pass.", 1)
    max: Limit | None = key("The most that pass.", 3)


class Call(ForeignSpec):
    """A call of a tool."""

    usual = ("args",)
    tool: Name = key("The tool's name.", "search", ...)
    args: dict[str, Json] = key("Arguments that it must have. It may have more.", {"query": "news"}, {})


class ToolArgs(Written):
    """The first call of a tool has these arguments."""

    type: Literal["tool_args_match"] = _type()
    value: Call = key("The tool and its arguments.", {"tool": "search", "args": {"query": "news"}}, ...)


class Ceiling(Written):
    """The target's time in milliseconds, or its cost in USD, is within a limit. The judge is left out."""

    usual = ("max",)
    type: Literal["response_time_ms", "cost_usd"] = _type()
    max: Limit | None = key("The most that passes.", 2000)
    value: Limit | None = key("The same, if there is no `max`.", 2000)


class Similarity(Valued):
    """The output is like this text: by the `embeddings` of evalens.yaml, or else by the share of words in common."""

    type: Literal["semantic_similarity"] = _type()
    threshold: Limit = key("The least similarity that passes.", 0.6, 0.8)


AnyWritten = Annotated[
    Equals
    | Contains
    | Edge
    | Regex
    | MaxLength
    | MinLength
    | JsonValid
    | JsonSchema
    | ToolCalled
    | Count
    | ToolArgs
    | Ceiling
    | Similarity,
    Either("an assertion, which is a mapping with a `type`"),
]
