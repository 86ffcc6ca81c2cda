"""What users write under `assert`. A new type is one spec here and one grader."""

from contextlib import suppress
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from evalens.model.fields import (
    Amount,
    Command,
    Count,
    Expected,
    Flag,
    Function,
    JsonPathTemplate,
    JsonSchema,
    JsonTemplate,
    Name,
    Numeric,
    Pattern,
    Share,
    Size,
    Template,
    Text,
)
from evalens.model.languages import path_error, read_number
from evalens.model.messages import ToolCall
from evalens.model.shapes import Either, Mark, Spec, key, refuse
from evalens.model.templates import is_template, lone_expression
from evalens.syntax.json_language import read_json
from evalens.syntax.values import same_json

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
Words = Annotated[Name, Mark.TEMPLATE]
Needles = Annotated[
    Annotated[list[Needle], Field(min_length=1)] | Annotated[Template, AfterValidator(_lone_template)],
    Either("a list of texts"),
]


class AssertionSpec(Spec):
    type: str
    label: Annotated[Name, Mark.LABEL] | None = key("A name that results show and `metrics` can refer to.", "intent")
    weight: Size = key("How much it counts in the case's score.", 2, 1.0)
    required: Flag = key("Fail the case when this fails, even if its score reaches the `threshold`.", True, False)

    # With no `value`, it compares with the case's `expected`.
    reads_expected: ClassVar[bool] = False
    # It costs money, so it runs last, and not at all once its case is lost.
    is_paid: ClassVar[bool] = False

    @property
    def negated(self) -> bool:
        return self.type.startswith("not-")


def _type() -> Any:
    return key("What to check. Each type has a `not-` form, which passes when the check fails.", "contains", ...)


def _ignore_case() -> Any:
    return key("Treat upper and lower case alike.", True, False)


def _check_bounds(low: Any, high: Any, *, also: Any = None) -> None:
    if low is None and high is None and also is None:
        raise refuse("Give `min`, `max` or both.", "type", code="missing-key")
    if low == 0 and high is None and also is None:
        raise refuse("Nothing is below 0, so this checks nothing.", "min", code="checks-nothing")
    if low is not None and high is not None and low > high:
        raise refuse("`min` is more than `max`, so nothing can lie between them.", "min")


class SubjectSpec(AssertionSpec):
    """An assertion that looks at a part of what came back."""

    of: Literal["output", "response", "state"] = key(
        "What to look at: the `output`, the target's whole `response`, or its final `state`.", "response", "output"
    )
    path: JsonPathTemplate | None = key(
        "A JSONPath that selects a part of it. A path with `*`, `..` or a filter gives a list.", "$.order.status"
    )
    extract: Pattern | None = key(
        "A pattern that picks the text to look at: its last match, or group 1 of that.", r"Answer: (\S+)"
    )


class ValueSpec(SubjectSpec):
    usual: ClassVar[tuple[str, ...]] = ("value",)
    reads_expected = True


class Equals(ValueSpec):
    """The output is this text, or this JSON."""

    type: Literal["equals", "not-equals"] = _type()
    value: Expected = key("The text, or a list or mapping to compare as JSON. Default: `expected`.", "Paris")
    ignore_case: Flag = _ignore_case()
    trim: Flag = key("Ignore whitespace at the start and the end.", False, True)


class Contains(ValueSpec):
    """The output has this text in it. In a list, it is one of the items."""

    type: Literal["contains", "not-contains"] = _type()
    value: Needle | None = key("The text to look for. Default: `expected`.", "14 days")
    ignore_case: Flag = _ignore_case()


class ContainsAny(ValueSpec):
    """The output has at least one of these texts in it."""

    type: Literal["contains-any", "not-contains-any"] = _type()
    value: Needles | None = key("The texts to look for. Default: `expected`.", ["refund", "money back"])
    ignore_case: Flag = _ignore_case()


class ContainsAll(ValueSpec):
    """The output has every one of these texts in it."""

    type: Literal["contains-all", "not-contains-all"] = _type()
    value: Needles | None = key("The texts to look for. Default: `expected`.", ["refund", "14 days"])
    ignore_case: Flag = _ignore_case()


class StartsWith(ValueSpec):
    """The output starts with this text, after any whitespace."""

    type: Literal["starts-with", "not-starts-with"] = _type()
    value: Needle | None = key("The text that comes first. Default: `expected`.", "Hello")
    ignore_case: Flag = _ignore_case()


class EndsWith(ValueSpec):
    """The output ends with this text, before any whitespace."""

    type: Literal["ends-with", "not-ends-with"] = _type()
    value: Needle | None = key("The text that comes last. Default: `expected`.", "Goodbye.")
    ignore_case: Flag = _ignore_case()


class Regex(ValueSpec):
    """A pattern matches somewhere in the output."""

    type: Literal["regex", "not-regex"] = _type()
    value: Annotated[Pattern, AfterValidator(_not_empty)] | None = key(
        "An ECMAScript pattern, in Unicode mode. Default: `expected`.", r"order \d+"
    )
    ignore_case: Flag = _ignore_case()
    flags: Text = key("Any of `i` (ignore case), `m` (`^` and `$` on each line) and `s` (`.` crosses lines).", "m", "")

    @field_validator("flags")
    @classmethod
    def _known_flags(cls, flags: str) -> str:
        if set(flags) - set("imsu"):
            raise refuse("The flags are `i`, `m` and `s`.")
        return flags


class Length(SubjectSpec):
    """The output's length is within bounds. A list's length is its number of items."""

    usual = ("max",)
    type: Literal["length", "not-length"] = _type()
    min: Count | None = key("The least that passes.", 1)
    max: Count | None = key("The most that passes.", 280)
    unit: Literal["characters", "words", "lines"] = key("What to count in text.", "words", "characters")

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        _check_bounds(self.min, self.max)
        return self


class Number(ValueSpec):
    """The output is a number, such as `1,200` or `18.0`, with this value or within bounds."""

    type: Literal["number", "not-number"] = _type()
    value: Numeric | None = key("The number. Default: `expected`, unless there are bounds.", 1200)
    tolerance: Numeric | None = key("It also passes if it differs by less than this, in exact decimals.", 0.01)
    min: Numeric | None = key("The least that passes.", 0)
    max: Numeric | None = key("The most that passes.", 100)

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        _check_bounds(read_number(self.min or ""), read_number(self.max or ""), also=True)
        if self.tolerance is not None and self.value is None and (self.min or self.max):
            raise refuse("`tolerance` goes with `value`, not with `min` and `max`.", "tolerance")
        if (read_number(self.tolerance or "") or 0) < 0:
            raise refuse("`tolerance` must be 0 or more.", "tolerance")
        return self


class IsJson(SubjectSpec):
    """The whole output is valid JSON."""

    type: Literal["is-json", "not-is-json"] = _type()


class MatchesSchema(SubjectSpec):
    """The output is JSON that fits a JSON Schema."""

    usual = ("value",)
    type: Literal["json-schema", "not-json-schema"] = _type()
    value: JsonSchema | None = key("The schema. A `$ref` can point only inside it.", {"type": "object"})
    file: Annotated[Name, Mark.SCHEMA] | None = key("A JSON or YAML file with the schema.", "order.schema.json")

    @model_validator(mode="after")
    def _one_schema(self) -> Self:
        if (self.value is None) == (self.file is None):
            raise refuse("Give the schema as `value` or as `file`, and not as both.", "type", code="missing-key")
        return self


class Levenshtein(ValueSpec):
    """The output is within a few single-character edits of this text. Its score is their similarity."""

    usual = ("value", "max")
    type: Literal["levenshtein", "not-levenshtein"] = _type()
    value: Template | None = key("The text to compare with. Default: `expected`.", "Ada Lovelace")
    max: Count | None = key("The most edits that pass.", 2)
    min_score: Share | None = key("The least similarity that passes: 1 - edits / the longer length.", 0.9)
    ignore_case: Flag = _ignore_case()

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.max is None and self.min_score is None:
            raise refuse("Say how close is close enough, with `max` or `min_score`.", "type", code="missing-key")
        return self


class CallSpec(Spec):
    """A call of a tool."""

    name: Words = key("The tool's name.", "get_order", ...)
    args: dict[str, JsonTemplate] | None = key(
        "Arguments that it must have. A mapping may have more keys than are given here, at any depth.", {"id": "A-17"}
    )

    def matches(self, call: ToolCall) -> bool:
        return call.name == self.name and (not self.args or _fits(call.args, self.args))


def _fits(sent: Any, wanted: Any) -> bool:
    if isinstance(wanted, str) and not isinstance(sent, str):
        # A cell of a table is always text, so its `5` must match the number.
        with suppress(ValueError):
            wanted = read_json(wanted)
    if isinstance(sent, dict) and isinstance(wanted, dict):
        return all(name in sent and _fits(sent[name], item) for name, item in wanted.items())
    if isinstance(sent, list) and isinstance(wanted, list):
        return len(sent) == len(wanted) and all(map(_fits, sent, wanted))
    return same_json(sent, wanted)


class ToolCalled(CallSpec, AssertionSpec):
    """A tool was called, with these arguments if any are given."""

    type: Literal["tool-called", "not-tool-called"] = _type()


class ToolCalls(AssertionSpec):
    """The number of tool calls, or their sequence."""

    usual = ("value",)
    type: Literal["tool-calls", "not-tool-calls"] = _type()
    value: list[Annotated[Words | CallSpec, Either("a tool's name, or its `name` and `args`")]] | None = key(
        "The calls, each as a name or as `name` and `args`.", ["get_order", "refund"]
    )
    order: Literal["exact", "in-order", "any-order"] = key(
        "`exact`: these calls and no others. `in-order`: others may come between. `any-order`: they all happen.",
        "in-order",
        "exact",
    )
    min: Count | None = key("The fewest calls that pass.", 1)
    max: Count | None = key("The most calls that pass.", 3)

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.value is None and self.min is None and self.max is None:
            raise refuse("Give the calls as `value`, or a count as `min` or `max`.", "type", code="missing-key")
        _check_bounds(self.min, self.max, also=self.value)
        if self.value == [] and self.order != "exact":
            raise refuse(
                "Every run has these no calls in it. For none at all, use `max: 0`.", "value", code="checks-nothing"
            )
        return self


class MeasureSpec(AssertionSpec):
    usual = ("max",)
    min: Amount | None
    max: Amount | None

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        _check_bounds(self.min, self.max)
        return self


class Latency(MeasureSpec):
    """The target answered within a time. Waits between retries are left out."""

    type: Literal["latency", "not-latency"] = _type()
    min: Amount | None = key("The least time, in seconds.", 0.1)
    max: Amount | None = key("The most time, in seconds.", 2.5)


class Tokens(MeasureSpec):
    """The number of tokens that the target reported is within bounds."""

    type: Literal["tokens", "not-tokens"] = _type()
    min: Amount | None = key("The fewest tokens.", 1)
    max: Amount | None = key("The most tokens.", 500)
    count: Literal["total", "input", "output"] = key("Which tokens to count.", "output", "total")


class Cost(MeasureSpec):
    """The target's cost is within bounds. Judges are left out."""

    type: Literal["cost", "not-cost"] = _type()
    min: Amount | None = key("The least cost, in USD.", 0.001)
    max: Amount | None = key("The most cost, in USD.", 0.01)


class Similar(ValueSpec):
    """The output is about the same thing as this text, by the cosine of their `embeddings`.

    A sentence and its negation are similar, so this does not show that an answer is right.
    """

    is_paid = True
    type: Literal["similar", "not-similar"] = _type()
    value: Words | None = key("The text to compare with. Default: `expected`.", "Refunds take two weeks.")
    min_score: Share = key("The least similarity that passes.", 0.9, 0.8)


class CodeSpec(SubjectSpec):
    value: JsonTemplate = key("Any value, which the code gets as `value`.", {"limit": 3})
    min_score: Share | None = key("The least score that passes. Default: its verdict, or 0.5 for a bare score.", 0.8)
    timeout: Size = key("Seconds before it is ended and counts as an error.", 10, 30.0)


class PythonCheck(CodeSpec):
    """A Python function accepts the output.

    It is called with the output and, if it takes a second argument, a dict of the case and the observation.
    It returns true or false, a score from 0 to 1, or a dict of `pass`, `score` and `reason`.
    """

    type: Literal["python", "not-python"] = _type()
    function: Function = key("The file or module, and the function in it.", "checks.py:is_polite", ...)


class ScriptCheck(CodeSpec):
    """A command accepts the output.

    It reads one JSON object of the output, the case and the observation, and exits with 0.
    It prints true or false, a score from 0 to 1, or JSON with `pass`, `score` and `reason`.
    """

    type: Literal["script", "not-script"] = _type()
    command: Command = key("The program and its arguments. No shell is involved.", ["node", "check.js"], ...)


def _expected_file() -> Any:
    return key("A file that holds the expected text, in place of `value`.", "answers/{{ name }}.txt")


class Compare(ValueSpec):
    """The output has the expected lines, tokens or JSON, with none missing and none extra."""

    usual = ("by", "value")
    type: Literal["compare", "not-compare"] = _type()
    by: Literal["lines", "tokens", "json"] = key(
        "`lines`: line for line. `tokens`: word for word, whatever the spacing. `json`: as JSON in which 1 is not 1.0.",
        "tokens",
        "lines",
    )
    value: Expected = key("The expected text. Default: `file`, else `expected`.", "1 2 3")
    file: Words | None = _expected_file()
    tolerance: Numeric | None = key("A number also matches if it differs by less than this, in exact decimals.", 0.001)
    relative_tolerance: Numeric | None = key("The same, as a share of the expected number, from 0 to 1.", 0.000001)
    ignore_case: Flag = _ignore_case()
    any_order: Flag = key("The lines or the tokens may come in any order.", True, False)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.value is not None and self.file is not None:
            raise refuse("Give `value` or `file`, not both.", "file")
        for name in ("tolerance", "relative_tolerance", "ignore_case", "any_order"):
            if self.by == "json" and getattr(self, name):
                raise refuse(f"`{name}` goes with `by: lines` and `by: tokens`.", name)
        if (read_number(self.tolerance or "") or 0) < 0:
            raise refuse("`tolerance` must be 0 or more.", "tolerance")
        if not 0 <= (read_number(self.relative_tolerance or "") or 0) <= 1:
            raise refuse("`relative_tolerance` must be from 0 to 1.", "relative_tolerance")
        return self


class Checker(CodeSpec):
    """Your own comparator accepts the output, given the input and the expected text.

    It is a C++ `source`, a Python `function`, or the `command` of a testlib checker or a Kattis validator.
    """

    usual = ("source",)
    type: Literal["checker", "not-checker"] = _type()
    source: Annotated[Name, Mark.CPP] | None = key("A C++ file. It is compiled once for each content.", "comparator.cc")
    function: Function | None = key("A function of three text streams: input, expected, actual.", "check.py:compare")
    command: Command | None = key("A checker that is already built. It needs a `protocol`.", ["./checker"])
    protocol: Literal["eval-agent", "testlib", "kattis"] | None = key(
        "How it is called, and what its exit code means. Default for a `source`: `eval-agent`.", "testlib"
    )
    args: list[Text] = key("Flags for a Kattis validator.", ["float_tolerance", "1e-6"], [])
    value: Expected = key("The expected text. Default: `file`, else `expected`, else none.", "42")
    file: Words | None = _expected_file()

    @model_validator(mode="after")
    def _one_checker(self) -> Self:
        if sum(one is not None for one in (self.source, self.function, self.command)) != 1:
            raise refuse("Give one of `source`, `function` and `command`.", "type", code="missing-key")
        if self.command and self.protocol not in ("testlib", "kattis"):
            raise refuse("A `command` needs `protocol: testlib` or `protocol: kattis`.", "command", code="missing-key")
        if self.function and self.protocol:
            raise refuse("A `function` has no `protocol`.", "protocol")
        if self.args and self.protocol != "kattis":
            raise refuse("`args` goes with `protocol: kattis`.", "args")
        if self.value is not None and self.file is not None:
            raise refuse("Give `value` or `file`, not both.", "file")
        return self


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
    type: Literal["judge", "not-judge"] = _type()
    value: Annotated[Words | Annotated[list[Words], Field(min_length=1)], Either("text or a list of criteria")] = key(
        "What must be true of the output, or a list of such criteria.", "Answers the question politely.", ...
    )
    context: Annotated[Context | Annotated[list[Context], Field(min_length=1)], Either("text or a list")] | None = key(
        "What to judge against: text, or a JSONPath into the target's response. Also a list of those.", "$.sources"
    )
    min_score: Share | None = key("The least score that passes. Default: the judge's own verdict.", 0.8)


class AssertionSet(AssertionSpec):
    """Assertions that count as one. Only other tools' files have these."""

    # Its score is the share of its members that pass, and not the mean of their scores.
    by_verdicts: bool = False


AnyAssertion = (
    Equals
    | Contains
    | ContainsAny
    | ContainsAll
    | StartsWith
    | EndsWith
    | Regex
    | Length
    | Number
    | IsJson
    | MatchesSchema
    | Levenshtein
    | ToolCalled
    | ToolCalls
    | Latency
    | Tokens
    | Cost
    | Similar
    | Judge
    | PythonCheck
    | ScriptCheck
    | Compare
    | Checker
)


def needs_expected(spec: type[Spec], written: dict[str, Any]) -> bool:
    """Whether an assertion with these keys compares with the case's `expected`."""
    if written.get("value") is not None or not issubclass(spec, AssertionSpec) or not spec.reads_expected:
        return False
    return all(written.get(name) is None for name in (("min", "max") if spec is Number else ("file",)))
