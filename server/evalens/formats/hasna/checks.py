"""What each assertion means, and what is wrong with one that is well formed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from evalens.formats.foreign.patterns import check_pattern, ignored_flags
from evalens.formats.foreign.reading import retyped
from evalens.formats.hasna import assertions as written
from evalens.formats.hasna.schemas import as_draft_7, check_schema
from evalens.formats.lints import warning
from evalens.model import assertions as specs
from evalens.model.foreign.text import HasText, LegacyRegex, SameText
from evalens.model.foreign.tools import FirstCall
from evalens.model.foreign.words import SharedWords, UnitLength, word_sets
from evalens.model.javascript import to_string
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import as_text

TOOL = "@hasna/evals"
_ALWAYS_PASSES = f"{TOOL} passes it every time."


def _text(one: written.Valued) -> str:
    return "" if one.value is None else to_string(one.value)


def _limit(one: Any) -> float:
    """Of two keys that can each hold it, the one that counts."""
    names = ("max", "value") if isinstance(one, written.Ceiling) else ("value", one.type[:3])
    return next((limit for name in names if (limit := getattr(one, name)) is not None), 0.0)


def spec_of(one: written.Written, has_embedder: bool) -> specs.AssertionSpec:
    kind, settings = _meaning(one, has_embedder)
    return kind.model_construct(**{"type": one.type.replace("_", "-"), "label": one.label or None, **settings})


def _meaning(one: Any, has_embedder: bool) -> tuple[type[specs.AssertionSpec], dict[str, Any]]:
    match one.type:
        case "equals":
            return SameText, {"value": _text(one), "trim": False}
        case "contains" | "not_contains" | "starts_with" | "ends_with":
            return HasText, {"value": _text(one)}
        case "regex" | "not_regex":
            return LegacyRegex, {"value": _text(one)}
        case "max_length" | "min_length":
            return UnitLength, {one.type[:3]: _limit(one)}
        case "json_valid":
            return specs.IsJson, {}
        case "json_schema":
            return specs.MatchesSchema, {"value": as_draft_7(one.value)}
        case "tool_called" | "tool_not_called":
            name = "tool-called" if one.type == "tool_called" else "not-tool-called"
            return specs.ToolCalled, {"type": name, "name": one.value}
        case "tool_call_count" | "token_count":
            return specs.Tokens if one.type == "token_count" else specs.ToolCalls, {"min": one.min, "max": one.max}
        case "tool_args_match":
            return FirstCall, {"name": one.value.tool, "args": one.value.args}
        case "response_time_ms":
            return specs.Latency, {"max": _limit(one) / 1000}
        case "cost_usd":
            return specs.Cost, {"max": _limit(one)}
        case _:
            return specs.Similar if has_embedder else SharedWords, {"value": _text(one), "min_score": one.threshold}


def check(one: written.Written, keys: dict[str, Any], path: KeyPath) -> Iterator[Finding]:
    """`keys` is the assertion as it stands in the file."""
    at = (*path, "value")
    if isinstance(one, written.Valued):
        yield from _check_text(one, path)
    if isinstance(one, written.MaxLength | written.MinLength | written.Ceiling):
        yield from _check_limit(one, path)
    elif isinstance(one, written.Regex) and _text(one):
        yield from check_pattern(_text(one), "", at, one.type == "not_regex", TOOL)
        if one.type == "not_regex" and keys.get("flags"):
            yield ignored_flags(path, TOOL)
    elif isinstance(one, written.JsonValid) and isinstance(one.value, dict):
        yield Finding("checks-nothing", f"{TOOL} ignores this. A schema goes with `json_schema`.", at)
    elif isinstance(one, written.JsonValid) and one.value is False:
        yield warning("not-used", f"{TOOL} ignores this, and so does evalens: the output must still be JSON.", at)
    elif isinstance(one, written.JsonSchema):
        yield from check_schema(one.value, at)
    elif isinstance(one, written.Count) and not one.min and one.max is None and "value" not in keys:
        yield Finding("checks-nothing", f"This needs `max`, or a `min` above 0. {_ALWAYS_PASSES}", path)
    elif isinstance(one, written.ToolArgs):
        for name in (name for name, value in one.value.args.items() if isinstance(value, dict | list)):
            message = f"In {TOOL} a list or a mapping never matches. evalens compares what is in it."
            yield warning("differs", message, (*at, "args", name))
    elif isinstance(one, written.Similarity):
        if one.threshold == 0:
            yield Finding("checks-nothing", f"At 0 this checks nothing. {_ALWAYS_PASSES}", (*path, "threshold"))
        elif one.threshold > 1:
            yield Finding("wrong-value", "A similarity is 1 at most, so this can never pass.", (*path, "threshold"))
        if _text(one) and not word_sets(_text(one))[1]:
            message = f"This has no words to compare. {TOOL} passes any output that has none either."
            yield Finding("checks-nothing", message, at)


def _check_text(one: written.Valued, path: KeyPath) -> Iterator[Finding]:
    at, is_negated = (*path, "value"), one.type.startswith("not_")
    if isinstance(one, written.Equals) and one.value is None:
        yield warning("missing-key", "With no `value`, this passes only an empty output.", path)
    elif not _text(one) and not isinstance(one, written.Equals):
        original = f"{TOOL} fails it every time." if is_negated else _ALWAYS_PASSES
        original = f"{TOOL} passes any output with no ASCII words." if isinstance(one, written.Similarity) else original
        yield Finding("checks-nothing", f"This has no `value` to look for, so it checks nothing. {original}", at)
    elif isinstance(one.value, dict) or (isinstance(one.value, list) and len(one.value) > 1):
        message = f"{TOOL} takes this as the one text `{_text(one)[:80]}`. Give each text an assertion of its own."
        yield Finding("wrong-value", message, at, severity="error" if is_negated else "warning")
    elif one.type in ("contains", "starts_with") and isinstance(one.value, float) and _text(one) != as_text(one.value):
        yield retyped(one.value, at, TOOL)


def _check_limit(one: Any, path: KeyPath) -> Iterator[Finding]:
    given = [name for name in ("value", "min", "max") if getattr(one, name, None) is not None]
    if isinstance(one, written.MinLength) and not _limit(one):
        yield Finding("checks-nothing", f"This needs a `value` above 0. {_ALWAYS_PASSES}", (*path, "value"))
    elif not given:
        yield warning("missing-key", "With neither `value` nor `max`, the limit is 0.", path)
    for name in given:
        if (limit := getattr(one, name)) != _limit(one):
            is_stricter = (limit > _limit(one)) == (one.type == "min_length")
            message = f"{TOOL} ignores `{name}` here, and takes {_limit(one):g} as the limit."
            yield Finding("not-used", message, (*path, name), "key", severity="error" if is_stricter else "warning")
