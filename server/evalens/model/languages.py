"""Checks of the small languages inside a file: patterns, JSONPath, JSON Schema and numbers.

Each `*_error` function gives what is wrong in plain words, or None. None of them matches a pattern.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import regress

from evalens.syntax.spans import KeyPath

if TYPE_CHECKING:
    from jsonpath import CompoundJSONPath, JSONPath, JSONPathEnvironment

# Compiling many thousands of alternatives can overflow the engine's stack.
MAX_PATTERN_LENGTH = 4000

_PATTERN_HINTS = (
    (r"\(\?[ims]+\)", "Set flags with `flags` or `ignore_case`, or for a part with `(?i:...)`."),
    (r"\(\?P<", "Write a named group as `(?<name>...)`."),
    (r"\\[AZz]", "Write `^` and `$` for the start and the end."),
    (r"\\[-\"'#&~ :,=!@%<>_]", "Only `^ $ \\ . * + ? ( ) [ ] { } | /` take a backslash."),
)
_NUMBER = re.compile(
    r"([-+]?)[$€£¥]?\s?((?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)([eE][-+]?\d{1,4})?\.?", re.ASCII
)


@lru_cache(maxsize=4096)
def pattern_error(pattern: str) -> str | None:
    if len(pattern) > MAX_PATTERN_LENGTH:
        return f"A pattern can be at most {MAX_PATTERN_LENGTH:,} characters long."
    try:
        regress.Regex(pattern, "u")
    except (regress.RegressError, UnicodeError) as error:
        hint = next((f" {hint}" for mistake, hint in _PATTERN_HINTS if re.search(mistake, pattern)), "")
        return f"This is not a valid ECMAScript pattern: {str(error).lower()}.{hint}"
    return None


@cache
def _json_paths() -> JSONPathEnvironment:
    from jsonpath import JSONPathEnvironment

    paths = JSONPathEnvironment(strict=True)
    # These two would match patterns with no deadline.
    del paths.function_extensions["match"], paths.function_extensions["search"]
    return paths


@lru_cache(maxsize=1024)
def compile_path(path: str) -> JSONPath | CompoundJSONPath:
    return _json_paths().compile(path)


def path_error(path: str) -> str | None:
    from jsonpath import JSONPathError

    if not path.startswith("$"):
        return f"A JSONPath starts with `$`, as in `$.{path.lstrip('.') or 'answer'}`."
    try:
        compile_path(path)
    except (JSONPathError, RecursionError, ValueError) as error:
        if re.search(r"\b(match|search)\(", path):
            return "JSONPath's `match` and `search` are not available. Select the values, and use `extract` or `regex`."
        message = f"This is not a valid JSONPath: {error.args[0]}."
        if re.search(r"\.\d|\w[- ]\w", path):
            message += " Write an index as `[0]`, and a key with a `-` or a space as `['my-key']`."
        return message
    return None


def schema_errors(schema: Any) -> tuple[tuple[KeyPath, str], ...]:
    return _errors_in_json(json.dumps(schema))


@lru_cache(maxsize=1024)
def _errors_in_json(text: str) -> tuple[tuple[KeyPath, str], ...]:
    """Checking a schema takes ten times as long as all the rest of a case, and cases tend to have the same ones."""
    return tuple(_schema_errors(json.loads(text)))


def _schema_errors(schema: Any) -> Iterator[tuple[KeyPath, str]]:
    from jsonschema import Draft202012Validator, FormatChecker, validators
    from jsonschema.exceptions import best_match

    if not isinstance(schema, dict):
        yield (), "A JSON Schema is a mapping, such as `{type: object}`."
        return
    named = schema.get("$schema")
    dialect: Any = validators.validator_for(schema, default=None) if isinstance(named, str) else None  # type: ignore[arg-type]
    if named is not None and dialect is None:
        yield ("$schema",), "This version of JSON Schema is not known. Drafts 4 to 2020-12 are."
        return
    dialect = dialect or Draft202012Validator
    patterns = FormatChecker(formats=())
    patterns.checks("regex")(lambda text: not isinstance(text, str) or pattern_error(text) is None)
    found = {}
    for error in dialect(dialect.META_SCHEMA, format_checker=patterns).iter_errors(schema):
        cause = best_match([error])
        problem = pattern_error(str(cause.instance)) if cause.validator == "format" else None
        if cause.validator == "anyOf" and list(cause.absolute_path)[-1:] == ["type"]:
            problem = "The types are `object`, `array`, `string`, `number`, `integer`, `boolean` and `null`."
            problem = f"This is not valid in a JSON Schema. {problem}"
        found[tuple(cause.absolute_path)] = problem or f"This is not valid in a JSON Schema: {cause.message}."
    yield from found.items() or _reference_errors(schema)


def _reference_errors(schema: dict[str, Any]) -> Iterator[tuple[KeyPath, str]]:
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    def broken(resource: Resource[Any], resolver: Any) -> Iterator[dict[str, Any]]:
        if isinstance(resource.contents, dict) and "$ref" in resource.contents:
            try:
                resolver.lookup(resource.contents["$ref"])
            except (Unresolvable, ValueError, TypeError, AttributeError):
                yield resource.contents
        for inner in resource.subresources():
            yield from broken(inner, resolver.in_subresource(inner))

    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    for holder in broken(root, Registry().resolver_with_root(root)):
        path = next(_paths_to(holder, schema))
        yield (*path, "$ref"), f"`{holder['$ref']}` is not in this schema. Nothing is fetched from outside it."


def _paths_to(wanted: Any, value: Any) -> Iterator[KeyPath]:
    if value is wanted:
        yield ()
    elif isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from ((step, *path) for path in _paths_to(wanted, item))


def read_number(text: str) -> Decimal | None:
    """Reads `1,200`, `18.0`, `-$5` and `42.`. Anything that could be meant two ways, such as `1,5`, is no number."""
    found = _NUMBER.fullmatch(text.strip().replace("\N{MINUS SIGN}", "-"))
    return Decimal(found[1] + found[2].replace(",", "") + (found[3] or "")) if found else None


def select(path: str, value: Any) -> Any:
    """What a path finds: one value, or a list if the path can find several. Raises LookupError if it finds nothing."""
    compiled: Any = compile_path(path)
    # The library would parse text as JSON.
    found = ([value] if path == "$" else []) if isinstance(value, str) else compiled.findall(value)
    if not found:
        raise LookupError(path)
    return found[0] if compiled.singular_query() else found
