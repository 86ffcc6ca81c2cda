"""Checks an assertion's value, and reads the files that it names."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from evalens.formats.foreign.patterns import check_pattern
from evalens.formats.foreign.reading import retyped, unsupported
from evalens.formats.promptfoo import assertions as written
from evalens.formats.promptfoo import uses
from evalens.formats.promptfoo.schemas import check_schema
from evalens.formats.promptfoo.specs import script_code
from evalens.formats.promptfoo.uses import TOOL, Found
from evalens.model.foreign.code import language_of_code
from evalens.model.foreign.text import split_commas
from evalens.model.javascript import to_string
from evalens.model.templates import is_template
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import as_text

_SEVERAL = (written.ContainsAny, written.ContainsAll)
_WITH_LISTS = (*_SEVERAL, written.GEval, written.Similar)
_WITH_NUMBERS = (written.Contains, written.Equals, *_SEVERAL)
_WITHOUT_VALUE = (written.Latency, written.Cost)
_MAY_BE_EMPTY = (written.Equals, written.Levenshtein, written.Rubric)


def value_files(check: written.Check) -> dict[KeyPath, str]:
    """The files that its value, or items of that, are read from."""
    if isinstance(check, (written.Script, *_WITHOUT_VALUE)):
        return {}
    if isinstance(check.value, list):
        names = enumerate(map(uses.file_named, check.value))
        return {(index,): name for index, name in names if name is not None}
    return {} if (name := uses.file_named(check.value)) is None else {(): name}


def with_files(check: written.Check, read: Callable[[str], Any]) -> Any:
    """Its value, with the content of those files."""
    if not (files := value_files(check)):
        return check.value
    if () in files:
        return read(files[()])
    return [read(files[index,]) if (index,) in files else one for index, one in enumerate(check.value)]


def is_rendered(check: written.Check, files: dict[KeyPath, str]) -> bool:
    return "{" in str(check.value) and () not in files and not isinstance(check, (written.IsJson, *_WITHOUT_VALUE))


def check_value_file(name: str, path: KeyPath) -> Iterator[Finding]:
    file = uses.split_name(name)[0].lower()
    if language_of_code(file):
        message = "evalens does not support a value that code works out. Use a `javascript` or `python` assertion."
        yield unsupported(message, path)
    elif not file.endswith((".txt", ".json", ".yaml", ".yml")):
        yield Finding("wrong-file", f"{TOOL} reads a value only from a `.txt`, `.json` or `.yaml` file.", path)


def check_value(check: written.Check, value: Any, path: KeyPath, from_file: bool = False) -> Iterator[Found]:
    """A value from a file is not a template."""
    match check, value:
        case written.Latency() | written.Cost(), _:
            pass
        case written.IsJson(), _:
            yield from _check_json(value, path, from_file)
        case written.WordCount(), _:
            yield from _check_count(value, path, check.type)
        case _, str():
            yield from _check_text(check, value, path, from_file)
        case (written.Rubric(), _) | (written.Equals(), dict() | list()):
            pass
        case _, list() if isinstance(check, _WITH_LISTS):
            yield from _check_items(check, value, path, from_file)
        case _:
            yield from _check_other(check, value, path)


def _check_items(check: written.Check, items: list[Any], path: KeyPath, from_file: bool) -> Iterator[Found]:
    if not items:
        yield _checks_nothing("This list is empty", path)
    # Among several that must all be there, an empty one does no harm.
    may_be_empty = isinstance(check, written.ContainsAll) and any(items)
    for index, item in enumerate(items):
        if not isinstance(item, str):
            yield from _check_other(check, item, (*path, index))
        elif not item and not may_be_empty:
            yield _checks_nothing("This text is empty", (*path, index))
        elif not from_file:
            yield from uses.check_template(item, (*path, index))


def _check_text(check: written.Check, text: str, path: KeyPath, from_file: bool) -> Iterator[Found]:
    renders = not from_file and is_template(text)
    is_empty = not text or (isinstance(check, _SEVERAL) and not split_commas(text))
    if is_empty and not isinstance(check, _MAY_BE_EMPTY):
        yield _checks_nothing("This text is empty", path)
    elif not from_file and text.startswith("package:"):
        yield unsupported(f"{TOOL} loads this value from a package, which evalens does not support.", path)
    elif isinstance(check, written.Script):
        yield from uses.check_code(text, script_code(check), path)
    elif isinstance(check, written.Regex) and not renders:
        yield from check_pattern(text, "", path, check.type.startswith("not-"), TOOL)
    if renders:
        yield from uses.check_template(text, path)


def _check_other(check: written.Check, value: Any, path: KeyPath) -> Iterator[Finding]:
    """For what is not text, where text is usual."""
    is_number = isinstance(value, int | float)
    if is_number and isinstance(check, _WITH_NUMBERS):
        if to_string(value) != as_text(value):
            finding = retyped(value, path, TOOL)
            yield finding._replace(severity="warning") if isinstance(check, written.Equals) else finding
        return
    message = f"`{check.type}` takes text here."
    if is_number:
        message += " Put it in quotes."
    elif isinstance(value, list) and isinstance(check, written.Contains):
        message += " For a list, use `contains-any` or `contains-all`."
    yield Finding("wrong-value", message, path)


def _check_json(schema: Any, path: KeyPath, from_file: bool) -> Iterator[Finding]:
    if not from_file and isinstance(schema, str) and is_template(schema):
        yield unsupported("evalens does not support a template in a schema.", path)
    elif schema:
        yield from check_schema(schema, path)
    elif from_file:
        yield Finding("checks-nothing", f"This file has no schema in it, so {TOOL} passes any JSON.", path)


def _check_count(value: Any, path: KeyPath, kind: str) -> Iterator[Found]:
    if isinstance(value, str) and is_template(value):
        yield from uses.check_template(value, path)
    elif not isinstance(value, dict):
        if not (type(value) is int or (isinstance(value, str) and value.strip().isdecimal())):
            yield Finding("wrong-value", f"`{kind}` takes a whole number, or a mapping of `min` and `max`.", path)
    elif not value or value.keys() - {"min", "max"} or any(type(one) is not int for one in value.values()):
        yield Finding("wrong-value", "Give `min`, `max` or both, as whole numbers, and nothing else.", path)
    elif "max" in value and value.get("min", 0) > value["max"]:
        yield Finding("wrong-value", "`min` is more than `max`, so nothing can lie between them.", (*path, "min"))
    elif value == {"min": 0}:
        yield _checks_nothing("No count is below 0", (*path, "min"))


def _checks_nothing(why: str, path: KeyPath) -> Finding:
    return Finding("checks-nothing", f"{why}, so it checks nothing. {TOOL} may pass it whatever the output.", path)
