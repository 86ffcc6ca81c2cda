"""From a block's value to its spec, its findings and its facts. Lowering does this again, with the environment."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from evalens.formats.agentv import files, providers
from evalens.formats.agentv.assertions import AnyWritten
from evalens.formats.agentv.language import LIST_NAMES
from evalens.formats.agentv.substitution import ENV, with_vars
from evalens.formats.agentv.survey import CUSTOM_TYPE, TARGET, Survey, assertions_of
from evalens.formats.facts import CASES, FILE, Facts, Use
from evalens.formats.foreign.reading import Reader, unsupported
from evalens.formats.lints import warning
from evalens.formats.validation import Checker, nearest
from evalens.model.foreign.apps import PLACEHOLDERS
from evalens.model.foreign.rubrics import VARIABLE
from evalens.model.shapes import shape_of
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import texts_in

# More kinds of Use: a test's Outline, its id with one that it depends on, and a target of the matrix that it runs on.
OUTLINE, DEPENDS, ONLY_ON = "outline", "depends", "only on"

_CHECKING = (
    *(
        "assertions",
        "assert",
        "evaluators",
        "rubrics",
        "criteria",
        "turns",
        "mode",
        "threshold",
        "aggregation",
        "trials",
    ),
    *(
        "required",
        "min_score",
        "negate",
        "weight",
        "value",
        "flags",
        "prompt",
        "fields",
        "minimums",
        "expected",
        "args",
    ),
    *("max_input", "max_output", "max_total", "max_tool_calls", "max_llm_calls", "max_tokens", "max_cost_usd"),
    *("max_duration_ms", "should_trigger", "execution", "budget_usd", "total_budget_usd", "tests", "expected_output"),
    *("graders", "checks", "values", "default_test", "defaultTest"),
)
# AgentV takes a null for one of these as nothing.
_OPTIONAL = ("vars", "metadata", "execution", "depends_on", "tags", "turns", "governance")
TYPES = tuple(shape_of(AnyWritten).types)
_MESSAGE = Checker(files.MessageSpec, "A message")


def _reader(annotation: Any, noun: str) -> Reader:
    return Reader(annotation, noun, "AgentV", _CHECKING)


TEST, SUITE = _reader(files.TestSpec, "A test"), _reader(files.SuiteSpec, "A suite")
TEMPLATE, WORKSPACE = _reader(files.TemplateSpec, "A template"), _reader(files.WorkspaceSpec, "A workspace")
CONFIG, TARGETS = _reader(files.ConfigSpec, "The settings"), _reader(providers.TargetsSpec, "The targets")
PROVIDER = Reader(providers.ProviderSpec, "A target", "AgentV", ())


class Outline(NamedTuple):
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


class Reading(NamedTuple):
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
    changed = {name: _spelled_out(value[name]) for name in ("execution",) if name in value}
    for name, change in (
        ("turns", _spelled_out),
        *((name, _assertion) for name in ("assertions", "assert", "evaluators")),
    ):
        if isinstance(value.get(name), list):
            changed[name] = list(map(change, value[name]))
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
    open_paths = {path for path, text in texts_in(value) if ENV.fullmatch(text)} if spec is None else set()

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


def _read(reader: Reader, value: Any, look: Callable[[Any, Survey], None], facts: Facts) -> Reading:
    if isinstance(value, dict):
        value = {name: one for name, one in value.items() if one is not None or name not in _OPTIONAL}
    spec, findings = _validate(reader, _spelled_out(value))
    if isinstance(value, dict) and isinstance(given := value.get("input"), dict) and "role" in given:
        wrong = _MESSAGE.check(given)[1]
        spec, findings = (
            None if wrong else spec,
            [*findings, *(one._replace(path=("input", *one.path)) for one in wrong)],
        )
    if spec is None:
        return Reading(value, None, findings, facts._replace(has_assertions=True))
    survey = Survey(value)
    survey.findings = findings
    look(spec, survey)
    has_assertions = bool(assertions_of(spec)[1]) or any(one.severity == "error" for one in findings)
    return Reading(
        value, spec, findings, facts._replace(uses=tuple(dict.fromkeys(survey.uses)), has_assertions=has_assertions)
    )


def read_test(value: Any) -> Reading:
    variables = value.get("vars") if isinstance(value, dict) else None
    names = frozenset(variables) if isinstance(variables, dict) else frozenset()
    return _read(TEST, with_vars(value), _look_at_test, Facts(is_case=True, variables=names))


def _look_at_test(spec: files.TestSpec, survey: Survey) -> None:
    value = survey.value
    survey.inputs(value)
    survey.assertions(spec)
    for index, turn in enumerate(spec.turns):
        survey.inputs(value["turns"][index], ("turns", index))
        survey.assertions(turn, ("turns", index))
    if spec.turns and not spec.mode:
        message = "Without `mode: conversation`, AgentV ignores the turns and all their checks."
        survey.error("missing-key", message, ("turns",), is_key=True)
    if spec.mode and not spec.turns:
        survey.findings.append(warning("not-used", "With no `turns`, this is one call.", ("mode",)))
    if spec.input_files and not isinstance(spec.input, str):
        survey.error(
            "wrong-value", "This needs an `input` that is text. AgentV drops the test.", ("input_files",), True
        )
    for name in ("input", "criteria", "expected_output") if spec.vars else ():
        for path, text in texts_in(value.get(name), (name,)):
            for unknown in VARIABLE.findall(text):
                message = f"`vars` has no `{unknown}`, so `{{{{ {unknown} }}}}` stays as it is written."
                survey.findings.append(warning("unknown-variable", message, path))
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
    )
    survey.uses.append(Use(OUTLINE, outline, ()))


def read_suite(value: Any) -> Reading:
    reading = _read(SUITE, {} if value is None else value, _look_at_suite, Facts())
    # A mistake in the settings must not hide the tests.
    paths = [(name, value[name]) for name in LIST_NAMES if isinstance(value, dict) and isinstance(value.get(name), str)]
    uses = [Use(CASES, path, (name,)) for name, path in paths if path]
    return reading._replace(facts=reading.facts._replace(uses=(*reading.facts.uses, *uses)))


def _look_at_suite(spec: files.SuiteSpec, survey: Survey) -> None:
    survey.inputs(survey.value)
    survey.assertions(spec)
    for name in LIST_NAMES:
        if isinstance(tests := getattr(spec, name), list) and tests:
            survey.error("wrong-value", "A suite has one list of tests, written out here with no alias.", (name,), True)
        elif isinstance(tests, str) and tests.startswith("file://"):
            survey.error("wrong-value", "Here a path has no `file://`. That is for an item of a list.", (name,))
    if spec.name is not None:
        if not re.fullmatch(r"[a-z0-9-]{1,64}", spec.name) and not ENV.search(spec.name):
            survey.error(
                "wrong-value", "AgentV refuses a name unless it is up to 64 of `a-z`, `0-9` and `-`.", ("name",)
            )
        for name in ("description", "version", "author", "license"):
            if not isinstance(getattr(spec, name), str | None):
                survey.error(
                    "wrong-value", f"Put `{name}` in quotes. AgentV refuses the suite unless it is text.", (name,)
                )
    if isinstance(spec.workspace, str):
        survey.use(FILE, spec.workspace, ("workspace",))
    elif spec.workspace:
        survey.workspace(spec.workspace, ("workspace",))


def read_template(value: Any) -> Reading:
    return _read(TEMPLATE, value, lambda spec, survey: survey.assertions(spec), Facts())


def read_workspace(value: Any) -> Reading:
    return _read(WORKSPACE, value, lambda spec, survey: survey.workspace(spec, ()), Facts())


def read_config(value: Any) -> Reading:
    return _read(CONFIG, value or {}, lambda spec, survey: None, Facts())


def read_targets(value: Any) -> Reading:
    return _read(TARGETS, value or {}, lambda spec, survey: None, Facts())


def read_provider(value: Any) -> Reading:
    kind = value.get("provider") if isinstance(value, dict) else None
    known = PROVIDER.shape.keys["provider"].shape.choices
    if not isinstance(kind, str) or kind in known:
        return _read(PROVIDER, value, _look_at_provider, Facts())
    if kind in providers.ALIASES or ("command" in value and kind not in providers.AGENTS):
        return _read(PROVIDER, value | {"provider": providers.ALIASES.get(kind, "cli")}, _look_at_provider, Facts())
    if kind in providers.AGENTS or not nearest(kind, known, by_start=False):
        what = "this provider" if kind in providers.AGENTS else "a provider that is a script"
        message = f"evalens does not run {what}, `{kind}`, so each test on it is an error."
        return Reading(value, None, [] if ENV.search(kind) else [unsupported(message, ("provider",))], Facts())
    return _read(PROVIDER, value, _look_at_provider, Facts())


def _refused(finding: Finding) -> Finding:
    """Some keys of a target cannot be passed over, as its calls and its key would then go to another address."""
    name = str(finding.path[-1]) if finding.code == "unknown-key" else ""
    if finding.fix and re.sub("[A-Z]+", r"_\g<0>", name).lower() == finding.fix:
        return finding._replace(severity="error", message=f"AgentV refuses `{name}`. Write `{finding.fix}`.")
    if name and finding.fix in ("base_url", "endpoint"):
        message = f"Unknown key `{name}`. AgentV then sends the key to the vendor. Did you mean `{finding.fix}`?"
        return finding._replace(severity="error", message=message)
    return finding


def _look_at_provider(spec: providers.ProviderSpec, survey: Survey) -> None:
    survey.findings[:] = map(_refused, survey.findings)
    for name in ("use_target", "grader_target", "judge_target"):
        if other := getattr(spec, name):
            survey.use(TARGET, other, (name,))
    if spec.use_target:
        return
    if spec.provider is None:
        survey.error("missing-key", "A target needs `provider` or `use_target`.", ("name",))
    for name, readers in providers.READ_BY.items():
        if name in survey.value and spec.provider and spec.provider not in readers:
            if name in ("base_url", "endpoint") and spec.provider not in ("cli", "mock"):
                message = f"AgentV ignores `{name}` for `{spec.provider}`, and sends the key to the vendor."
                survey.error("not-used", message, (name,), True)
            else:
                message = f"AgentV ignores `{name}` for `{spec.provider}`, and so does evalens."
                survey.findings.append(warning("not-used", message, (name,), "key"))
    for names in providers.NEEDS.get(spec.provider or "", ()):
        if not (given := [name for name in names if getattr(spec, name)]):
            survey.error("missing-key", f"This provider needs `{names[0]}`.", ("provider",))
        elif spec.provider != "cli" and not ENV.fullmatch(getattr(spec, given[0])):
            message = f"AgentV refuses a `{given[0]}` that is not a variable, such as `${{{{ NAME }}}}`."
            survey.findings.append(warning("differs", message, (given[0],), "key"))
    if spec.provider == "cli" and spec.command and not ENV.fullmatch(spec.command):
        for name in dict.fromkeys(re.findall(r"(?<![${])\{([A-Z_]+)\}", spec.command)):
            if name not in PLACEHOLDERS:
                advice = f"The placeholders are {', '.join(f'`{{{one}}}`' for one in PLACEHOLDERS)}."
                survey.findings.append(
                    Finding("wrong-value", f"Unknown placeholder `{{{name}}}`. {advice}", ("command",), word=name)
                )
        if "{OUTPUT_FILE}" not in spec.command:
            survey.error("wrong-value", "The command must write its answer to `{OUTPUT_FILE}`.", ("command",))
