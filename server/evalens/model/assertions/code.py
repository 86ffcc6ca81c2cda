"""Assertions that run the user's code, or that compare a program's output with the expected text."""

from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from evalens.model.assertions.base import (
    SubjectSpec,
    ValueSpec,
    Words,
    ignore_case_key,
    type_key,
)
from evalens.model.fields import (
    Command,
    Expected,
    Flag,
    Function,
    JsonTemplate,
    Name,
    Numeric,
    Share,
    Size,
    Text,
)
from evalens.model.languages import read_number
from evalens.model.shapes import Mark, key, refuse


class CodeSpec(SubjectSpec):
    value: JsonTemplate = key("Any value, which the code gets as `value`.", {"limit": 3})
    min_score: Share | None = key("The least score that passes. Default: its verdict, or 0.5 for a bare score.", 0.8)
    timeout: Size = key("Seconds before it is ended and counts as an error.", 10, 30.0)


class PythonCheck(CodeSpec):
    """A Python function accepts the output.

    It is called with the output and, if it takes a second argument, a dict of the case and the observation.
    It returns true or false, a score from 0 to 1, or a dict of `pass`, `score` and `reason`.
    """

    type: Literal["python", "not-python"] = type_key()
    function: Function = key("The file or module, and the function in it.", "checks.py:is_polite", ...)


class ScriptCheck(CodeSpec):
    """A command accepts the output.

    It reads one JSON object of the output, the case and the observation, and exits with 0.
    It prints true or false, a score from 0 to 1, or JSON with `pass`, `score` and `reason`.
    """

    type: Literal["script", "not-script"] = type_key()
    command: Command = key("The program and its arguments. No shell is involved.", ["node", "check.js"], ...)


def _expected_file() -> Any:
    return key("A file that holds the expected text, in place of `value`.", "answers/{{ name }}.txt")


class Compare(ValueSpec):
    """The output has the expected lines, tokens or JSON, with none missing and none extra."""

    usual = ("by", "value")
    type: Literal["compare", "not-compare"] = type_key()
    by: Literal["lines", "tokens", "json"] = key(
        "`lines`: line for line. `tokens`: word for word, whatever the spacing. `json`: as JSON in which 1 is not 1.0.",
        "tokens",
        "lines",
    )
    value: Expected = key("The expected text. Default: `file`, else `expected`.", "1 2 3")
    file: Words | None = _expected_file()
    tolerance: Numeric | None = key("A number also matches if it differs by less than this, in exact decimals.", 0.001)
    relative_tolerance: Numeric | None = key("The same, as a share of the expected number, from 0 to 1.", 0.000001)
    ignore_case: Flag = ignore_case_key()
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
    type: Literal["checker", "not-checker"] = type_key()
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
