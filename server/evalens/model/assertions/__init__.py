"""What users write under `assert`. A new type is one spec in its family's file, its name here, and one grader."""

from typing import Any

from evalens.model.assertions.base import AssertionSet, AssertionSpec, SubjectSpec, ValueSpec
from evalens.model.assertions.calls import CallSpec, Cost, Latency, MeasureSpec, Tokens, ToolCalled, ToolCalls
from evalens.model.assertions.code import Checker, CodeSpec, Compare, PythonCheck, ScriptCheck
from evalens.model.assertions.data import IsJson, MatchesSchema, Number
from evalens.model.assertions.judged import Judge, Similar, is_context_path
from evalens.model.assertions.text import (
    EMPTY_TEXT,
    Contains,
    ContainsAll,
    ContainsAny,
    EndsWith,
    Equals,
    Length,
    Levenshtein,
    Regex,
    StartsWith,
)
from evalens.model.shapes import Spec

__all__ = [
    "EMPTY_TEXT",
    "AnyAssertion",
    "AssertionSet",
    "AssertionSpec",
    "CallSpec",
    "Checker",
    "CodeSpec",
    "Compare",
    "Contains",
    "ContainsAll",
    "ContainsAny",
    "Cost",
    "EndsWith",
    "Equals",
    "IsJson",
    "Judge",
    "Latency",
    "Length",
    "Levenshtein",
    "MatchesSchema",
    "MeasureSpec",
    "Number",
    "PythonCheck",
    "Regex",
    "ScriptCheck",
    "Similar",
    "StartsWith",
    "SubjectSpec",
    "Tokens",
    "ToolCalled",
    "ToolCalls",
    "ValueSpec",
    "is_context_path",
    "needs_expected",
]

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
