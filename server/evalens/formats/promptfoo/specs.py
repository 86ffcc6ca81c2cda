"""Makes the spec that grades an assertion."""

from __future__ import annotations

from typing import Any

from evalens.formats.promptfoo import assertions as written
from evalens.formats.promptfoo import uses
from evalens.formats.promptfoo.schemas import schema_of
from evalens.model.assertions import AssertionSpec, Cost, Latency
from evalens.model.foreign import checks
from evalens.model.foreign.code import Code
from evalens.model.foreign.text import HasText, LegacyRegex, SameText, split_commas
from evalens.model.javascript import to_string
from evalens.model.templates import is_template

# The default scores of `factuality`, for a judge's answers from A to E.
FACT_SCORES = {"subset": 1.0, "superset": 1.0, "agree": 1.0, "disagree": 0.0, "differButFactual": 1.0}

_Made = tuple[type[AssertionSpec], dict[str, Any]]


def spec_of(
    check: written.Check, value: Any, rubric_prompt: str | None = None, fact_scores: dict[str, float] | None = None
) -> AssertionSpec:
    """For a value that has no errors."""
    kind, fields = _by_model(check, value, rubric_prompt, fact_scores) if check.model_role else _by_rule(check, value)
    name = check.type.replace("icontains", "contains")
    return kind.model_construct(type=name, weight=check.weight, label=check.metric or None, **fields)


def script_code(check: written.Script) -> Code | None:
    if (name := uses.file_named(check.value)) is not None:
        return uses.code_in_file(name.strip(), "get_assert")
    return uses.inline_code(check.value, "python" if check.type.endswith("python") else "javascript")


def _by_rule(check: written.Check, value: Any) -> _Made:
    ignore_case = "icontains" in check.type
    form = "NFC" if check.normalize_unicode is True else check.normalize_unicode or None
    match check:
        case written.Contains():
            fields = {"value": to_string(value), "ignore_case": ignore_case, "form": None if ignore_case else form}
            return HasText, fields
        case written.Equals():
            whole = value if isinstance(value, dict | list) else to_string(value)
            return SameText, {"value": whole, "trim": False, "form": form}
        case written.ContainsAny() | written.ContainsAll():
            return HasText, {"value": _several(value), "ignore_case": ignore_case}
        case written.StartsWith():
            return HasText, {"value": value}
        case written.Regex():
            return LegacyRegex, {"value": value}
        case written.Script():
            code = script_code(check)
            return checks.Snippet, (vars(code) if code else {}) | {"threshold": check.threshold, "config": check.config}
        case written.IsJson():
            return checks.HasJson, {"fits": schema_of(value) if value else None}
        case written.Levenshtein():
            return checks.EditDistance, {"value": value, "most": check.threshold}
        case written.WordCount():
            return checks.WordCount, {"value": value}
        case written.Latency():
            return Latency, {"max": check.threshold / 1000}
        case written.Cost():
            return Cost, {"max": check.threshold}
    assert isinstance(check, written.FinishReason)
    return checks.FinishReason, {"value": value}


def _several(value: Any) -> str | list[str]:
    """A template is split once it has been rendered."""
    if isinstance(value, list):
        return list(map(to_string, value))
    text = to_string(value)
    return text if is_template(text) else split_commas(text)


def _by_model(check: written.Check, value: Any, prompt: str | None, fact_scores: dict[str, float] | None) -> _Made:
    from evalens.model.foreign import marking

    fields = {"value": value, "threshold": check.threshold, "prompt": prompt}
    match check:
        case written.Similar():
            return marking.SimilarToAny, {"value": value, "min_score": check.threshold}
        case written.Factuality():
            scores = ((fact_scores or {}).get(name, default) for name, default in FACT_SCORES.items())
            return marking.ByFacts, fields | {"scores": dict(zip("ABCDE", scores, strict=True))}
        case written.ClosedQa():
            return marking.ByYesOrNo, fields
        case written.GEval():
            return marking.BySteps, fields
    return marking.ByRubric, fields
