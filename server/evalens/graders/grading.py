"""Grades one assertion: finds its subject, asks its grader, applies `not-`, and words the result."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import cache
from importlib import import_module
from typing import Any, cast

from msgspec.structs import replace

from evalens.graders.differences import first_difference
from evalens.graders.scene import Scene, Unfit, Verdict, quoted
from evalens.graders.subject import find_subject, name_of, whole_subject
from evalens.model import assertions as specs
from evalens.model.foreign import server_of
from evalens.model.results import Grade, Status, status_of
from evalens.model.suite import Assertion
from evalens.syntax.values import as_text
from evalens.targets.errors import CallError, Refused
from evalens.targets.rendering import Escape, Scope, in_json_path, in_pattern, render_spec

Grader = Callable[[Any, Any, Scene], Awaitable[Verdict]]

# Each is a function in a module of this package, which is imported when a run first needs it.
_GRADERS: dict[type, str] = {
    specs.Equals: "text.equals",
    specs.Contains: "text.contains",
    specs.ContainsAny: "text.contains_several",
    specs.ContainsAll: "text.contains_several",
    specs.StartsWith: "text.starts_or_ends",
    specs.EndsWith: "text.starts_or_ends",
    specs.Regex: "text.regex",
    specs.Length: "text.length",
    specs.Levenshtein: "text.levenshtein",
    specs.Number: "data.number",
    specs.IsJson: "data.is_json",
    specs.MatchesSchema: "data.json_schema",
    specs.ToolCalled: "tools.tool_called",
    specs.ToolCalls: "tools.tool_calls",
    specs.Latency: "measures.latency",
    specs.Tokens: "measures.tokens",
    specs.Cost: "measures.cost",
    specs.Similar: "similar.similar",
    specs.Judge: "judge.judge",
    specs.PythonCheck: "code.python",
    specs.ScriptCheck: "code.script",
    specs.Compare: "compare.compare",
    specs.Checker: "checkers.checker",
}
_ESCAPES: dict[str, Escape] = {"extract": in_pattern, "path": in_json_path}


@cache
def grader_of(kind: type) -> Grader:
    if kind not in _GRADERS:
        return cast(Grader, server_of(kind, "graders", "GRADERS"))
    module, name = _GRADERS[kind].split(".")
    return cast(Grader, getattr(import_module(f"evalens.graders.{module}"), name))


def render_assertion(assertion: Assertion, scope: Scope) -> specs.AssertionSpec:
    spec = assertion.spec
    if not assertion.renders:
        return spec
    return render_spec(spec, scope, _ESCAPES | {"value": in_pattern} if isinstance(spec, specs.Regex) else _ESCAPES)


def ungraded(assertion: Assertion, status: Status, message: str) -> Grade:
    spec = assertion.spec
    return Grade(assertion.shown_type or spec.type, status, 0.0, assertion.place, message, spec.label, assertion.via)


async def grade(spec: specs.AssertionSpec, scene: Scene) -> Grade:
    """Raises only what ends more than this assertion: Refused and BudgetSpent."""
    if type(spec) is not specs.Judge or not isinstance(spec.value, list) or not spec.value:
        return await _grade_one(spec, scene)
    assertion, parts = scene.assertion, []
    for index, criterion in enumerate(spec.value):
        part = await _grade_one(spec.model_copy(update={"value": criterion}), scene)
        parts.append(replace(part, place=assertion.parts[index]) if assertion.parts else part)
    status = status_of(parts, all(part.status == "passed" for part in parts))
    return replace(
        ungraded(assertion, status, ""), score=sum(part.score for part in parts) / len(parts), children=tuple(parts)
    )


async def _grade_one(spec: specs.AssertionSpec, scene: Scene) -> Grade:
    assertion, secrets = scene.assertion, scene.kit.services.secrets
    has_subject = isinstance(spec, specs.SubjectSpec)
    ignore_case = vars(spec).get("ignore_case", False)
    subject, is_found = None, False
    try:
        if isinstance(spec, specs.SubjectSpec):
            subject, is_found = await find_subject(spec, scene), True
        verdict = await grader_of(type(spec))(spec, subject, scene)
    except Refused:
        raise
    except CallError as error:
        scene.modules.update(error.modules)
        return ungraded(assertion, "error", secrets.explain(error))
    except Unfit as unfit:
        assert isinstance(spec, specs.SubjectSpec)
        message = f"{secrets.redact(str(unfit))}\n{_got(subject if is_found else whole_subject(spec, scene), scene)}"
        wanted = spec.value if isinstance(spec, specs.Equals) and spec.value is not None else scene.expected
        expected = secrets.redact(as_text(wanted).strip()) if spec.type == "equals" else None
        return replace(ungraded(assertion, "failed", message), expected=expected, ignore_case=ignore_case)

    passed = verdict.holds != spec.negated
    score = float(passed) if verdict.score is None else 1 - verdict.score if spec.negated else verdict.score
    if assertion.min_score is not None:
        passed = round(score, 9) >= assertion.min_score
    expected = actual = None
    note = secrets.excerpt(verdict.note) if verdict.note and (not passed or verdict.score is not None) else ""
    if isinstance(spec, specs.Equals) and verdict.expected is not None and not spec.negated:
        expected, actual = (
            secrets.redact(verdict.expected),
            secrets.redact_piece(as_text(subject).strip() if spec.trim else as_text(subject)),
        )
        if not passed:
            note = first_difference(expected, actual, spec.ignore_case)
    lines = [note]
    if not passed:
        who = name_of(spec) if isinstance(spec, specs.SubjectSpec) else "the target"
        wish = secrets.excerpt(f"Expected {who} {'not ' if spec.negated else ''}to {verdict.wanted}")
        got = _got(subject, scene) if has_subject else f"Got: {secrets.excerpt(verdict.got or '')}"
        lines = [wish if wish.endswith(".") else f"{wish}.", note, got]
    message = "\n".join(filter(None, lines))
    return Grade(
        assertion.shown_type or spec.type,
        "passed" if passed else "failed",
        score,
        assertion.place,
        message,
        spec.label,
        assertion.via,
        None,
        expected,
        actual,
        ignore_case=ignore_case,
    )


def _got(subject: Any, scene: Scene) -> str:
    secrets = scene.kit.services.secrets
    cut = "\nThe reply ended at its `max_tokens`." if scene.observation.exchanges[-1].is_cut_off else ""
    shown = secrets.redact_piece(subject) if isinstance(subject, str) else subject
    return f"Got: {secrets.excerpt(quoted(shown))}{cut}"
