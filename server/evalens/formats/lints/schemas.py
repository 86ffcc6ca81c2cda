"""Finds JSON Schemas that check less than they seem to. A validator passes over any keyword that it does not know."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from evalens.formats.lints import warning
from evalens.formats.lints.patterns import lint_slashes, matches_everything
from evalens.formats.validation import did_you_mean, nearest
from evalens.syntax.spans import Finding, KeyPath

_NOTES = (
    *("$schema", "$id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary", "$comment", "$defs"),
    *("definitions", "title", "description", "default", "examples", "example", "deprecated", "readOnly", "writeOnly"),
    *("contentEncoding", "contentMediaType", "contentSchema", "discriminator"),
)
# These count only beside another keyword, so no validator lists them.
_COMPANIONS = ("then", "else", "exclusiveMinimum", "exclusiveMaximum")
_SINCE_2019 = ("minContains", "maxContains")
_WITH_SCHEMA = (
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "additionalProperties", "unevaluatedProperties"),
    *("propertyNames", "allOf"),
)
_WITH_LOGIC = ("anyOf", "oneOf", "not", "if", "then", "else", "contains")
_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "dependencies")
_NO_LIMIT = {"required": [], "minLength": 0, "minItems": 0, "minProperties": 0, "uniqueItems": False}
_FOR_OBJECTS = ("required", "properties")
_FIXING_TYPE = ("type", "$ref", "allOf", "anyOf", "oneOf", "enum", "const", "not")
_TYPES = {"null", "boolean", "number", "string", "array", "object"}


def lint_schema(schema: dict[str, Any], path: KeyPath = ()) -> Iterator[Finding]:
    """For a valid schema."""
    from jsonschema import Draft202012Validator, validators

    keywords = validators.validator_for(schema, default=Draft202012Validator).VALIDATORS
    known = [*keywords, *_COMPANIONS, *_NOTES, *(["id"] if "draft-04" in schema.get("$schema", "") else [])]
    known += _SINCE_2019 if "dependentSchemas" in keywords else ()
    findings = list(_lint_keywords(schema, path, known))
    yield from findings
    if not findings and _accepts_everything(schema, keywords):
        message = "This schema accepts any JSON. Give it a `type`, and the keys that are `required`."
        yield warning("accepts-everything", message, path, "first line")
    elif not findings and schema.keys().isdisjoint(_FIXING_TYPE) and not schema.keys().isdisjoint(_FOR_OBJECTS):
        message = "With no `type: object`, this schema accepts any list, text or number."
        yield warning("accepts-everything", message, path, "first line")


def _lint_keywords(schema: Any, path: KeyPath, known: list[str]) -> Iterator[Finding]:
    for name, value in schema.items() if isinstance(schema, dict) else ():
        if name not in known and not name.startswith("x-"):
            fix = nearest(name, [one for one in known if one not in schema], by_start=False)
            advice = did_you_mean(fix)
            if not fix and isinstance(value, dict):
                advice = " A key of the data goes under `properties`."
            message = f"`{name}` is no keyword of this version of JSON Schema, so it checks nothing.{advice}"
            yield warning("unknown-keyword", message, (*path, name), "key", fix or "")
        elif name == "pattern":
            yield from lint_slashes(value, (*path, name))
        else:
            for steps, inner in subschemas(name, value):
                yield from _lint_keywords(inner, (*path, name, *steps), known)


def subschemas(name: str, value: Any) -> list[tuple[KeyPath, Any]]:
    if name in (*_BY_NAME, "$defs", "definitions") and isinstance(value, dict):
        return [((key,), inner) for key, inner in value.items()]
    if name not in (*_WITH_SCHEMA, *_WITH_LOGIC):
        return []
    return [((index,), inner) for index, inner in enumerate(value)] if isinstance(value, list) else [((), value)]


def _accepts_everything(schema: Any, keywords: Collection[str]) -> bool:
    if not isinstance(schema, dict):
        return schema is True
    return all(_sets_no_limit(name, value, keywords) for name, value in schema.items() if name in keywords)


def _sets_no_limit(name: str, value: Any, keywords: Collection[str]) -> bool:
    inner = (_accepts_everything(one, keywords) for _, one in subschemas(name, value))
    if name in (*_WITH_SCHEMA, *_BY_NAME):
        return all(inner)
    if name == "anyOf":
        return any(inner)
    if name == "type":
        return isinstance(value, list) and _TYPES.issubset(map(str, value))
    if name == "pattern":
        return matches_everything(value)
    return name in _NO_LIMIT and value == _NO_LIMIT[name]
