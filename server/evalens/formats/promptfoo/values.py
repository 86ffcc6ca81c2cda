"""Checks an assertion's value, and makes the spec that grades it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from evalens.formats.foreign.patterns import check_pattern
from evalens.formats.foreign.reading import unsupported
from evalens.formats.lints.schemas import lint_schema, subschemas
from evalens.formats.promptfoo import assertions as written
from evalens.formats.promptfoo import uses
from evalens.formats.promptfoo.uses import TOOL, Found
from evalens.model import assertions as specs
from evalens.model.foreign import checks, marking
from evalens.model.foreign.code import Code, language_of_code
from evalens.model.foreign.text import HasText, LegacyRegex, SameText, split_commas
from evalens.model.javascript import to_string
from evalens.model.languages import schema_errors
from evalens.model.templates import is_template
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import as_text, typed
from evalens.syntax.yaml_language import YAML

_DRAFT_7 = "http://json-schema.org/draft-07/schema#"
FACT_SCORES = {
    "A": ("subset", 1),
    "B": ("superset", 1),
    "C": ("agree", 1),
    "D": ("disagree", 0),
    "E": ("differButFactual", 1),
}
# Ajv, which promptfoo validates with, checks these formats more closely than jsonschema does.
_FORMAT_PATTERNS = {
    "uuid": r"^(urn:uuid:)?[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$",
    "email": r"^[\w!#$%&'*+/=?^`{|}~-]+(\.[\w!#$%&'*+/=?^`{|}~-]+)*@[a-zA-Z\d-]+(\.[a-zA-Z\d-]+)+$",
}
# The last four are notes in Ajv too.
_FORMATS = (
    *(*_FORMAT_PATTERNS, "date", "time", "date-time", "uri", "uri-reference", "ipv4", "ipv6", "regex"),
    *("float", "double", "password", "binary"),
)
_SEVERAL = (written.ContainsAny, written.ContainsAll)
_WITH_LISTS = (*_SEVERAL, written.GEval, written.Similar)
_WITH_NUMBERS = (written.Contains, written.Equals, *_SEVERAL)
JUDGED = (written.Rubric, written.Factuality, written.ClosedQa, written.GEval)


def value_files(check: written.Check) -> dict[KeyPath, str]:
    """The files that its value, or items of that, are read from."""
    items = (
        [((at,), one) for at, one in enumerate(check.value)] if isinstance(check.value, list) else [((), check.value)]
    )
    named: dict[KeyPath, str | None] = {path: uses.file_named(one) for path, one in items}
    if isinstance(check, written.Script | written.Latency | written.Cost):
        return {}
    return {path: one for path, one in named.items() if one is not None}


def with_files(check: written.Check, read: Callable[[str], Any]) -> Any:
    files = value_files(check)
    if isinstance(check.value, list):
        return [read(files[at,]) if (at,) in files else one for at, one in enumerate(check.value)]
    return read(files[()]) if files else check.value


def check_value_file(name: str, path: KeyPath) -> Iterator[Finding]:
    file = uses.split_name(name)[0].lower()
    if language_of_code(file):
        yield unsupported(
            "evalens does not support a value that code works out. Use a `javascript` or `python` assertion.", path
        )
    elif not file.endswith((".txt", ".json", ".yaml", ".yml")):
        yield Finding("wrong-file", f"{TOOL} reads a value only from a `.txt`, `.json` or `.yaml` file.", path)


def check_value(check: written.Check, value: Any, path: KeyPath, renders: bool = True) -> Iterator[Found]:
    if isinstance(check, written.Latency | written.Cost) or (
        isinstance(check, written.Rubric) and not isinstance(value, str)
    ):
        return
    if isinstance(check, written.IsJson):
        if renders and isinstance(value, str) and is_template(value):
            yield unsupported("evalens does not support a template in a schema.", path)
        elif value:
            yield from _check_schema(value, path)
        elif not renders:
            message = f"This file has no schema in it, so {TOOL} passes any JSON."
            yield Finding("checks-nothing", message, path)
    elif isinstance(check, written.WordCount):
        yield from _check_count(value, path, check.type)
        yield from uses.check_template(value, path) if isinstance(value, str) else ()
    elif isinstance(value, list) and isinstance(check, _WITH_LISTS):
        if not value:
            yield _checks_nothing("This list is empty", path)
        for index, item in enumerate(value):
            is_harmless = item == "" and isinstance(check, written.ContainsAll) and any(value)
            yield from () if is_harmless else _check_text(check, item, (*path, index), renders)
    elif not (isinstance(check, written.Equals) and isinstance(value, dict | list)):
        yield from _check_text(check, value, path, renders)


def _check_text(check: written.Check, value: Any, path: KeyPath, renders: bool) -> Iterator[Found]:
    if isinstance(value, int | float) and isinstance(check, _WITH_NUMBERS):
        if (number := to_string(value)) != as_text(value):
            message = (
                f"{TOOL} reads `{as_text(value)}` as the number {number}, and looks for `{number}`. Put it in quotes."
            )
            yield Finding(
                "retyped", message, path, severity="warning" if isinstance(check, written.Equals) else "error"
            )
        return
    if not isinstance(value, str):
        is_list = isinstance(value, list) and isinstance(check, written.Contains)
        advice = (
            " For a list, use `contains-any` or `contains-all`."
            if is_list
            else " Put it in quotes." * isinstance(value, int | float)
        )
        yield Finding("wrong-value", f"`{check.type}` takes text here.{advice}", path)
        return
    is_blank = not value or (isinstance(check, _SEVERAL) and path[-1] == "value" and not split_commas(value))
    if is_blank and not isinstance(check, written.Equals | written.Levenshtein | written.Rubric):
        yield _checks_nothing("This text is empty", path)
    elif renders and path[-1] == "value" and value.startswith("package:"):
        yield unsupported(f"{TOOL} loads this value from a package, which evalens does not support.", path)
    elif isinstance(check, written.Script):
        yield from uses.check_code(value, script_code(check), path)
    elif isinstance(check, written.Regex) and not (renders and is_template(value)):
        yield from check_pattern(value, "", path, check.type.startswith("not-"), TOOL)
    yield from uses.check_template(value, path) if renders else ()


def _checks_nothing(why: str, path: KeyPath) -> Finding:
    return Finding("checks-nothing", f"{why}, so it checks nothing. {TOOL} may pass it whatever the output.", path)


def _check_count(value: Any, path: KeyPath, kind: str) -> Iterator[Finding]:
    if not isinstance(value, dict):
        if not (type(value) is int or (isinstance(value, str) and (value.strip().isdecimal() or is_template(value)))):
            yield Finding("wrong-value", f"`{kind}` takes a whole number, or a mapping of `min` and `max`.", path)
    elif not value or value.keys() - {"min", "max"} or any(type(one) is not int for one in value.values()):
        yield Finding("wrong-value", "Give `min`, `max` or both, as whole numbers, and nothing else.", path)
    elif value.get("min", 0) > value.get("max", value.get("min", 0)):
        yield Finding("wrong-value", "`min` is more than `max`, so nothing can lie between them.", (*path, "min"))
    elif value == {"min": 0}:
        yield _checks_nothing("No count is below 0", (*path, "min"))


def _schema_of(value: Any) -> Any:
    schema = typed(YAML.parse_frame(value).value) if isinstance(value, str) else value
    return {"$schema": _DRAFT_7} | _as_in_ajv(schema) if isinstance(schema, dict) else schema


def _as_in_ajv(schema: Any) -> Any:
    """With OpenAPI's `nullable`, and with a pattern for some formats."""
    if isinstance(schema, list):
        return list(map(_as_in_ajv, schema))
    if not isinstance(schema, dict):
        return schema
    found = {name: one if name in ("const", "enum") else _as_in_ajv(one) for name, one in schema.items()}
    if isinstance(found.get("nullable"), bool) and isinstance(found.get("type"), str) and found.pop("nullable"):
        found["type"] = [found["type"], "null"]
    if (pattern := _FORMAT_PATTERNS.get(str(found.get("format")))) and isinstance(found.get("allOf", []), list):
        found["allOf"] = [*found.get("allOf", []), {"pattern": pattern}]
    return found


def _unchecked_formats(schema: Any, path: KeyPath) -> Iterator[Finding]:
    for name, value in schema.items() if isinstance(schema, dict) else ():
        if name == "format" and value not in _FORMATS:
            yield unsupported(f"evalens does not check the format `{value}`. Use a `pattern`.", (*path, name))
        for steps, inner in subschemas(name, value):
            yield from _unchecked_formats(inner, (*path, name, *steps))


def _check_schema(value: Any, path: KeyPath) -> Iterator[Finding]:
    schema = _schema_of(value)
    if errors := [Finding("bad-schema", message, (*path, *at)) for at, message in schema_errors(schema)]:
        yield from errors
        return
    yield from _unchecked_formats(schema, path)
    for finding in lint_schema(schema, path):
        if finding.code == "unknown-keyword":
            yield finding._replace(severity="error")
        else:
            yield finding


def script_code(check: written.Script) -> Code | None:
    language: Any = check.type.removeprefix("not-")
    if (name := uses.file_named(check.value)) is not None:
        return uses.code_in_file(name.strip(), "get_assert")
    return uses.inline_code(check.value, language)


def spec_of(
    check: written.Check, value: Any, rubric_prompt: str | None = None, fact_scores: Any = None
) -> specs.AssertionSpec:
    """For a value that has no errors."""
    kind, fields = _kind_and_fields(check, value, fact_scores or {})
    if issubclass(kind, marking.Marked):
        fields |= {"value": value, "threshold": check.threshold, "prompt": rubric_prompt}
    name = check.type.replace("icontains", "contains")
    return kind.model_construct(type=name, weight=check.weight, label=check.metric or None, **fields)


def _kind_and_fields(
    check: written.Check, value: Any, fact_scores: dict[str, float]
) -> tuple[type[specs.AssertionSpec], dict[str, Any]]:
    ignore_case, form = (
        "icontains" in check.type,
        "NFC" if check.normalize_unicode is True else check.normalize_unicode or None,
    )
    match check:
        case written.Equals():
            return SameText, {
                "value": value if isinstance(value, dict | list) else to_string(value),
                "trim": False,
                "form": form,
            }
        case written.Contains():
            return HasText, {
                "value": to_string(value),
                "ignore_case": ignore_case,
                "form": None if ignore_case else form,
            }
        case written.ContainsAny() | written.ContainsAll():
            texts = list(map(to_string, value)) if isinstance(value, list) else to_string(value)
            is_split = isinstance(texts, str) and not is_template(texts)
            return HasText, {"value": split_commas(str(texts)) if is_split else texts, "ignore_case": ignore_case}
        case written.StartsWith():
            return HasText, {"value": value}
        case written.Regex():
            return LegacyRegex, {"value": value}
        case written.IsJson():
            return checks.HasJson, {"fits": _schema_of(value) if value else None}
        case written.Levenshtein():
            return checks.EditDistance, {"value": value, "most": check.threshold}
        case written.WordCount():
            return checks.WordCount, {"value": value}
        case written.Latency():
            return specs.Latency, {"max": check.threshold / 1000}
        case written.Cost():
            return specs.Cost, {"max": check.threshold}
        case written.FinishReason():
            return checks.FinishReason, {"value": value}
        case written.Script():
            return checks.Snippet, {
                **dict(script_code(check) or {}),
                "threshold": check.threshold,
                "config": check.config,
            }
        case written.Similar():
            return marking.SimilarToAny, {"value": value, "min_score": check.threshold}
        case written.Factuality():
            return marking.ByFacts, {"scores": {letter: fact_scores.get(*pair) for letter, pair in FACT_SCORES.items()}}
    by_type = {written.Rubric: marking.ByRubric, written.ClosedQa: marking.ByYesOrNo, written.GEval: marking.BySteps}
    return by_type[type(check)], {}
