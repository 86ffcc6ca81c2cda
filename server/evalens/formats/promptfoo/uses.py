"""What a promptfoo entry can ask of the rest of its config, and the small forms that ask it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from evalens.formats.facts import FILE, Use
from evalens.formats.foreign.reading import unsupported
from evalens.formats.foreign.snippets import syntax_error
from evalens.model import nunjucks
from evalens.model.foreign.code import Code, Language, language_of_code
from evalens.model.templates import is_template
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import typed

TOOL = "promptfoo"
PREFIX = "file://"
# The keys that hold or tighten a check, so that it is an error to misspell one.
CHECKING = ("assert", "threshold", "value", "defaultTest", "tests", "scenarios", "transform")

# Parts of tests in a frame. Each has their facts as its value.
DEFAULT, SCENARIO, CASE = "default", "scenario", "case"
# Files of such parts.
DEFAULT_FILE, SCENARIO_FILE, PARTS_FILE = "default file", "scenario file", "parts file"
# These have JSON as their value.
REFERENCE, PROVIDER, GRADER, VALUE_FILE = "$ref", "provider", "grader", "value file"
# The value of these is a name, or a name and a size or a glob.
VARIABLE, FILTER, VARS_FILE, LIST, GLOB, STORES = "variable", "filter", "vars file", "list", "glob", "stores"
# A key of a test or of its options that the checks across files depend on, with its value.
SETTING = "setting"
# A name in the options of `defaultTest`, and the JSON that it lays over each provider's settings.
OVERRIDE = "override"
# An assertion that a model grades. Its value is a ModelNeed.
NEEDS_MODEL = "needs model"
# Its value is the finding for two assertions that contradict each other, unless their test has a threshold.
CLASH = "clash"
# A file that is only there to navigate to, since what reads it reports it.
MENTION = "mention"

Found = Finding | Use
AnyFound = TypeVar("AnyFound", bound=Found)

_FUNCTION = re.compile(r"(.+\.\w+):([\w$.]+)")
_FUNCTION_EXPRESSION = re.compile(r"(async\s*)?(\([^\n]*?\)\s*=>|function\b)")
_DECLARATION = re.compile(r"(const|let|var)\s")
_EXPRESSION = re.compile(r"\{\{[^{}]*\}\}")
# Its group is a semicolon that is outside quotes.
_SEMICOLON = re.compile(r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|`(?:\\.|[^`\\])*+`|(;)""")


class ModelNeed(NamedTuple):
    # `text` or `embedding`.
    role: str
    # The JSON of the assertion's own `provider`.
    grader: str | None
    # It has nothing to grade by without a `rubricPrompt`.
    needs_prompt: bool


def placed(found: Iterable[AnyFound], at: KeyPath) -> list[AnyFound]:
    """For what was found with paths that start at `at`."""
    if not at:
        return list(found)
    return [one._replace(path=(*at, *one.path)) for one in found]  # type: ignore[misc]


def frozen(value: Any) -> str:
    return json.dumps(typed(value))


def file_named(value: Any) -> str | None:
    return value.removeprefix(PREFIX) if isinstance(value, str) and value.startswith(PREFIX) else None


def split_name(name: str) -> tuple[str, str]:
    """A file, and the function in it or ""."""
    return (found[1], found[2]) if (found := _FUNCTION.fullmatch(name)) else (name, "")


def file_use(name: str, path: KeyPath) -> Use:
    file, function = split_name(name)
    return Use(FILE, file, path, function)


def code_in_file(name: str, python_function: str) -> Code | None:
    """None unless it is JavaScript or Python."""
    file, function = split_name(name)
    if (language := language_of_code(file)) is None:
        return None
    function = function or (python_function if language == "python" else "default")
    return Code.model_construct(language=language, function=f"{file}:{function}")


def inline_code(text: str, language: Language) -> Code:
    """One line is an expression. In JavaScript that can follow declarations, and have blank lines after it."""
    body = text.rstrip() if language == "javascript" else text
    if "\n" not in body:
        body, start = body.strip().rstrip(";"), 0
        if language == "javascript" and _DECLARATION.match(body):
            start = max((found.end() for found in _SEMICOLON.finditer(body) if found[1]), default=len(body))
        if start < len(body):
            body = f"{body[:start]}return {body[start:]}"
    return Code.model_construct(language=language, body=body, parameters=("output", "context"))


def transform_code(text: str) -> Code | None:
    if (name := file_named(text)) is not None:
        return code_in_file(name, "get_transform")
    # A block scalar of one line has a line break, and promptfoo takes that for several.
    code = inline_code(text, "javascript")
    return code.model_copy(update={"body": text}) if "\n" in text else code


def response_code(text: str) -> Code | None:
    if (name := file_named(text)) is not None:
        return code_in_file(name, "") if not split_name(name)[0].endswith(".py") else None
    source = text.strip().rstrip(";")
    call = "(json, text, context)" if _FUNCTION_EXPRESSION.match(source) else ""
    return Code.model_construct(
        language="javascript", body=f"return ({source}\n){call}", parameters=("json", "text", "context")
    )


def check_code(text: str, code: Code | None, path: KeyPath) -> Iterator[Found]:
    if code is None:
        yield Finding("wrong-file", "This takes a file of JavaScript or Python.", path)
    elif code.function:
        yield file_use(text.removeprefix(PREFIX), path)
    # What a template gives is not known yet, so a name stands in for it.
    elif "{%" not in code.body and (error := syntax_error(_EXPRESSION.sub("x", code.body), code.language)):
        if code.body.startswith("return return"):
            error += " One line is an expression, so take out its `return`."
        yield Finding("bad-code", error, path)


def check_template(text: str, path: KeyPath, where: str = "") -> Iterator[Found]:
    """`where` names the file that the text is from, if that is another."""
    if not is_template(text):
        return
    reading = nunjucks.read(text)
    if reading.error:
        yield Finding("bad-template", where + reading.error, path)
    if reading.unsupported:
        yield unsupported(f"{where}evalens does not support {reading.unsupported} in a template.", path)
    yield from (Use(FILTER, name, path) for name in reading.unknown_filters)
    yield from (Use(VARIABLE, name, path) for name in reading.needs)
