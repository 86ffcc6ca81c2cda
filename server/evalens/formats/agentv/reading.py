"""From a block's value to its spec, its findings and its facts. Lowering does this again, with the environment."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from pydantic.alias_generators import to_camel

from evalens.formats.agentv import files
from evalens.formats.agentv.assertions import AnyWritten
from evalens.formats.agentv.language import LIST_NAMES
from evalens.formats.agentv.substitution import ENV, with_vars
from evalens.formats.agentv.survey import CUSTOM_TYPE, Survey, assertions_of
from evalens.formats.facts import CASES, FILE, Facts, Use
from evalens.formats.foreign.reading import Reader
from evalens.formats.interface import Unreadable
from evalens.formats.validation import Checker
from evalens.model.foreign.rubrics import VARIABLE
from evalens.model.shapes import shape_of
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import texts_in

# More kinds of Use: a test's Outline, its id with one that it depends on, and a target of the matrix that it runs on.
OUTLINE, DEPENDS, ONLY_ON = "outline", "depends", "only on"

_CHECKING = (
    *("assertions", "assert", "evaluators", "rubrics", "criteria", "turns", "mode", "threshold", "aggregation"),
    *("trials", "required", "min_score", "negate", "weight", "value", "flags", "prompt", "fields", "minimums"),
    *("expected", "args", "max_input", "max_output", "max_total", "max_tool_calls", "max_llm_calls", "max_tokens"),
    *("max_cost_usd", "max_duration_ms", "should_trigger", "execution", "budget_usd", "total_budget_usd", "tests"),
    *("expected_output", "graders", "checks", "values", "default_test", "defaultTest"),
)
# AgentV also takes these in camelCase.
_SPELLINGS = {
    to_camel(name): name
    for name in (
        *("args_match", "max_cost_usd", "max_duration_ms", "max_input", "max_llm_calls", "max_output", "max_tokens"),
        *("max_tool_calls", "max_total", "target_exploration_ratio", "exploration_tolerance"),
        *("budget_usd", "cost_limit_usd"),
    )
}
# AgentV takes a null for one of these as nothing.
_OPTIONAL = ("vars", "metadata", "execution", "depends_on", "tags", "turns", "governance")
TYPES = tuple(shape_of(AnyWritten).types)
_MESSAGE = Checker(files.MessageSpec, "A message")


def _reader(annotation: Any, noun: str) -> Reader:
    return Reader(annotation, noun, "AgentV", _CHECKING, parks=annotation is not files.TestSpec, spellings=_SPELLINGS)


TEST, SUITE = _reader(files.TestSpec, "A test"), _reader(files.SuiteSpec, "A suite")
TEMPLATE, WORKSPACE = _reader(files.TemplateSpec, "A template"), _reader(files.WorkspaceSpec, "A workspace")
CONFIG = _reader(files.ConfigSpec, "The settings")


class Outline(Struct, frozen=True):
    """What decides, with its suite's assertions, whether a test can fail."""

    has_own: bool
    # Those of `criteria` and `expected_output` that it has.
    goals: tuple[str, ...]
    skips_defaults: bool
    threshold: float | None
    # For a conversation: whether each turn is checked, and how they add up.
    turns: tuple[bool, ...]
    aggregation: str
    stops: bool
    # It has no `input_files`, and its `input` is not text, so that it cannot take the suite's.
    refuses_files: bool


class Reading(Struct, frozen=True):
    # With its `vars` filled in.
    value: Any
    # None if it is not well formed.
    spec: Any
    findings: list[Finding]
    facts: Facts


Read = Callable[[Any], Reading]


def _spelled_out(value: Any) -> Any:
    """With `-` in the types of its assertions. One of an unknown type is a script of that name."""
    if not isinstance(value, dict):
        return value
    changed = {"execution": _spelled_out(value["execution"])} if "execution" in value else {}
    for name in ("assertions", "assert", "evaluators", "turns"):
        if isinstance(value.get(name), list):
            changed[name] = list(map(_spelled_out if name == "turns" else _assertion, value[name]))
    return value | changed


def _assertion(one: Any) -> Any:
    if not isinstance(one, dict) or not isinstance(kind := one.get("type"), str) or not kind:
        return one
    if (known := kind.replace("_", "-")) not in TYPES:
        return one | {"type": "code-grader", "command": [kind], CUSTOM_TYPE: kind}
    return (_spelled_out(one) if known == "composite" else one) | {"type": known}


def _validate(reader: Reader, value: Any) -> tuple[Any, list[Finding]]:
    """`${{ NAME }}` may stand for a number or a flag, so one of those is tried in its place."""
    spec, findings = reader.read(value)
    if spec is not None:
        return spec, findings
    open_paths = {path for path, text in texts_in(value) if ENV.fullmatch(text)}

    def is_open(finding: Finding) -> bool:
        return finding.code == "wrong-value" and finding.path in open_paths

    for stand_in in (1, True) if open_paths else ():
        for finding in filter(is_open, findings):
            value = _with(value, finding.path, stand_in)
        spec, findings = reader.read(value)
    return spec, [finding for finding in findings if not is_open(finding)]


def _with(value: Any, path: KeyPath, new: Any) -> Any:
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = _with(value[path[0]], path[1:], new)
    return copy


def read_with(reader: Reader, value: Any, look: Callable[[Any, Survey], None] | None = None) -> Reading:
    """`look` goes through a spec that is well formed."""
    if isinstance(value, dict):
        value = {name: one for name, one in value.items() if one is not None or name not in _OPTIONAL}
    spec, findings = _validate(reader, _spelled_out(value))
    given = value.get("input") if isinstance(value, dict) else None
    if isinstance(given, dict) and "role" in given and (wrong := _MESSAGE.check(given)[1]):
        spec = None
        findings += (one._replace(path=("input", *one.path)) for one in wrong)
    if spec is None:
        return Reading(value, None, findings, Facts(has_assertions=True))
    survey = Survey(value, findings)
    if look:
        look(spec, survey)
    has_assertions = bool(assertions_of(spec)[1]) or any(one.severity == "error" for one in findings)
    return Reading(value, spec, findings, Facts(tuple(dict.fromkeys(survey.uses)), has_assertions=has_assertions))


def read_test(value: Any) -> Reading:
    try:
        reading = read_with(TEST, with_vars(value), _look_at_test)
    except Unreadable as error:
        reading = Reading(value, None, [Finding(error.code, str(error), ("vars",), "key")], Facts(has_assertions=True))
    variables = value.get("vars") if isinstance(value, dict) else None
    names = frozenset(variables if isinstance(variables, dict) else ())
    return replace(reading, facts=reading.facts._replace(is_case=True, variables=names))


def _look_at_test(spec: files.TestSpec, survey: Survey) -> None:
    value = survey.value
    survey.inputs(value)
    survey.assertions(spec)
    for index, turn in enumerate(spec.turns):
        survey.inputs(value["turns"][index], ("turns", index))
        survey.assertions(turn, ("turns", index))
    if spec.turns and not spec.mode:
        message = "Without `mode: conversation`, AgentV ignores the turns and all their checks."
        survey.error("missing-key", message, ("turns",), "key")
    if spec.mode and not spec.turns:
        survey.warn("not-used", "With no `turns`, this is one call.", ("mode",))
    if spec.input_files and not isinstance(spec.input, str):
        message = "This needs an `input` that is text. AgentV drops the test."
        survey.error("wrong-value", message, ("input_files",), "key")
    for name in ("input", "criteria", "expected_output") if spec.vars else ():
        for path, text in texts_in(value.get(name), (name,)):
            for unknown in VARIABLE.findall(text):
                message = f"`vars` has no `{unknown}`, so `{{{{ {unknown} }}}}` stays as it is written."
                survey.warn("unknown-variable", message, path)
    for index, other in enumerate(spec.depends_on):
        survey.use(DEPENDS, (spec.id, other), ("depends_on", index))
    for index, name in enumerate(spec.execution.targets or ()):
        survey.use(ONLY_ON, name, ("execution", "targets", index))
    outline = Outline(
        bool(assertions_of(spec)[1] or spec.rubrics),
        tuple(name for name in ("criteria", "expected_outcome", "expected_output") if value.get(name)),
        spec.execution.skip_defaults,
        spec.execution.threshold,
        tuple(bool(turn.assertions or turn.expected_output) for turn in spec.turns),
        spec.aggregation,
        spec.on_turn_failure == "stop",
        not spec.input_files and not isinstance(spec.input, str),
    )
    survey.uses.append(Use(OUTLINE, outline, ()))


def read_suite(value: Any) -> Reading:
    reading = read_with(SUITE, {} if value is None else value, _look_at_suite)
    # A mistake in the settings must not hide the tests.
    paths = [(name, value[name]) for name in LIST_NAMES if isinstance(value, dict) and isinstance(value.get(name), str)]
    uses = [Use(CASES, path, (name,)) for name, path in paths if path]
    return replace(reading, facts=reading.facts._replace(uses=(*reading.facts.uses, *uses)))


def _look_at_suite(spec: files.SuiteSpec, survey: Survey) -> None:
    survey.inputs(survey.value)
    survey.assertions(spec)
    for name in LIST_NAMES:
        if isinstance(tests := getattr(spec, name), list) and tests:
            message = "A suite has one list of tests, written out here with no alias."
            survey.error("wrong-value", message, (name,), "key")
        elif isinstance(tests, str) and tests.startswith("file://"):
            survey.error("wrong-value", "Here a path has no `file://`. That is for an item of a list.", (name,))
    if spec.name is not None:
        if not re.fullmatch(r"[a-z0-9-]{1,64}", spec.name) and not ENV.search(spec.name):
            message = "AgentV refuses a name unless it is up to 64 of `a-z`, `0-9` and `-`."
            survey.error("wrong-value", message, ("name",))
        for name in ("description", "version", "author", "license"):
            if not isinstance(getattr(spec, name), str | None):
                message = f"Put `{name}` in quotes. AgentV refuses the suite unless it is text."
                survey.error("wrong-value", message, (name,))
    if isinstance(spec.workspace, str):
        survey.use(FILE, spec.workspace, ("workspace",))
    elif spec.workspace:
        survey.workspace(spec.workspace, ("workspace",))


def read_template(value: Any) -> Reading:
    return read_with(TEMPLATE, value, lambda spec, survey: survey.assertions(spec))


def read_workspace(value: Any) -> Reading:
    return read_with(WORKSPACE, value, lambda spec, survey: survey.workspace(spec, ()))


def read_config(value: Any) -> Reading:
    return read_with(CONFIG, value or {})
