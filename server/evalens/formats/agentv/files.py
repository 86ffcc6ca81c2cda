"""Suites, tests and the files that they draw on, as they are written."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from evalens.formats.agentv.assertions import PASS_MARK, AnyWritten, Rubrics
from evalens.formats.agentv.fields import Fraction, Line, Prose, TargetName, Word, only_text
from evalens.formats.foreign.reading import ForeignSpec, idle_key, unsupported_key
from evalens.formats.limits import MAX_REPEAT
from evalens.model.fields import Flag, Json, Positive, Size
from evalens.model.shapes import Either, Mark, key, refuse

_CHECK = [{"type": "contains", "value": "14 days"}]


def _above_zero(threshold: float) -> float:
    if not threshold:
        raise refuse("Every score reaches 0, so this checks nothing. AgentV passes every test.", code="checks-nothing")
    return threshold


def _assertions(description: str, **more: Any) -> Any:
    return key(description, _CHECK, **more)


Threshold = Annotated[Fraction, AfterValidator(_above_zero)]
Assertions = list[AnyWritten] | None


class BlockSpec(ForeignSpec):
    """A part of a message."""

    type: Literal["text", "file", "image"] = key("What it is.", "file", ...)
    value: Prose = key("The text, or the file's path.", "notes.md", ...)


Content = Annotated[
    Annotated[Prose, Mark.TEMPLATE]
    | list[Annotated[Prose | BlockSpec, Either("text, or a `type` and a `value`")]]
    | dict[str, Json],
    Either("text, a list of parts, or a mapping"),
]


class MessageSpec(ForeignSpec):
    """One message."""

    role: Literal["system", "user", "assistant", "tool"] = key("Who says it.", "user", ...)
    content: Content = key("Text, a list of parts, or a mapping, which is sent as JSON.", "Hello", ...)


Input = Annotated[
    Annotated[Word, Mark.TEMPLATE] | Annotated[list[MessageSpec], Field(min_length=1)] | dict[str, Json],
    Either("text, a list of messages, or a mapping"),
]
Reference = Annotated[Json, BeforeValidator(only_text)]


class TurnSpec(ForeignSpec):
    """One message from the user, and the checks of the reply to it."""

    input: Content = key("What the user says.", "Who am I?", ...)
    expected_output: Reference = key("A good reply. With no `assertions`, a judge compares with it.", "You are Ada.")
    assertions: Assertions = _assertions("Checks of this reply. A turn with nothing to check scores 1.")


class HookSpec(ForeignSpec):
    """A command that gets `workspace_path`, `test_id`, `case_input` and `case_metadata` as JSON on stdin."""

    usual = ("command",)
    command: Line | None = key("The program and its arguments. Text is split at spaces, with no shell.", ["./seed.sh"])
    script: Line | None = key("An older name for `command`.", ["./seed.sh"])
    timeout_ms: Size | None = key("Milliseconds that it may take. Default: 60,000 before, 30,000 after.", 5000)
    cwd: Word | None = key("Where it runs. Default: this file's folder.", "scripts")
    reset: Literal["none", "fast", "strict"] = key("Restores the workspace. Only `none` is supported.", "none", "none")


class HooksSpec(ForeignSpec):
    """Commands around the suite and around each test."""

    enabled: Flag = key("With `false`, none of them runs.", False, True)
    before_all: HookSpec | None = key("Once, before the first test.", {"command": ["./seed.sh"]})
    before_each: HookSpec | None = key("Before each test.", {"command": ["./reset.sh", "{{test_id}}"]})
    after_each: HookSpec | None = key("After each test.", {"command": ["./tidy.sh"]})
    after_all: HookSpec | None = key("Once, after the last test.", {"command": ["./stop.sh"]})


class WorkspaceSpec(ForeignSpec):
    """An empty folder that the hooks prepare. `cli` targets run in it."""

    hooks: HooksSpec | None = key(
        "Commands around the suite and each test.", {"before_all": {"command": ["./seed.sh"]}}
    )
    isolation: Literal["shared", "per_test"] = key("Only `shared` is supported.", "shared", "shared")
    template: Any = unsupported_key("A folder to start from.", "fixtures/project")
    repos: Any = unsupported_key("Repositories to check out.", [])
    docker: Any = unsupported_key("A container for the code graders.", {"image": "python:3.12"})
    path: Any = unsupported_key("A folder to use as it is.", "work")
    mode: Any = idle_key("Whether workspaces are kept for the next run.", "temp")
    env: Any = idle_key("Programs and modules that must be installed.", {"required_commands": ["git"]})


class TestExecution(ForeignSpec):
    """How one test runs."""

    threshold: Threshold | None = key("The least score that passes. Default: the suite's.", 0.9)
    skip_defaults: Flag = key("Leave out the suite's `input`, `input_files` and `assertions`.", True, False)
    targets: list[TargetName] | None = key("Run on only these of the suite's `targets`.", ["mini"])
    evaluators: Assertions = _assertions("An older place for `assertions`.")


class TestSpec(ForeignSpec):
    """One test. Its score is the weighted mean of its assertions' scores."""

    usual = ("assertions",)
    id: Word = key("Its name in results.", "refund", ...)
    input: Input = key("Text, messages, or a mapping, which is sent as JSON.", "How long does a refund take?", ...)
    criteria: Prose | None = key("The goal, for judges. With no assertions, a judge grades by it.", "Says 14 days")
    expected_output: Reference = key("A good answer, for judges, scripts and `field-accuracy`.", "14 days.")
    assertions: Assertions = _assertions("Its checks. Plain texts among them go to a judge.")
    rubrics: Rubrics | None = key("Things for a judge to check, as one more assertion.", ["Stays polite"])
    input_files: list[Word] | None = key("Files to attach before an `input` that is text.", ["notes.md"])
    vars: dict[str, Json] = key("Values for `{{ name }}`, which assertions cannot use.", {"city": "Oslo"}, {})
    execution: TestExecution = key("How it runs.", {"threshold": 0.9}, TestExecution.model_construct())
    depends_on: list[Word] = key("The ids of tests that run before it.", ["sign-up"], [])
    metadata: dict[str, Json] = key("Anything else. Scripts and hooks get it.", {"ticket": 412}, {})
    mode: Literal["conversation"] | None = key("Makes it a conversation of `turns`, after `input`.", "conversation")
    turns: list[TurnSpec] = key("What the user says next, turn by turn.", [{"input": "Who am I?"}], [])
    aggregation: Literal["mean", "min", "max"] = key("How the turns' scores add up.", "min", "mean")
    on_turn_failure: Literal["continue", "stop"] = key("With `stop`, later turns score 0.", "stop", "continue")
    window_size: Positive | None = key("Send only the system messages, and twice this many others.", 2)
    expected_outcome: Prose | None = key("An older name for `criteria`.", "Says 14 days")
    assert_: Assertions = _assertions("An older name for `assertions`.", alias="assert")
    evaluators: Assertions = _assertions("An older name for `assertions`.")
    conversation_id: Json = key("A label for tests that belong together.", "refunds")
    workspace: Any = unsupported_key("A workspace of its own.", {"template": "fixtures/project"})
    on_dependency_failure: Any = idle_key("What happens after an error in `depends_on`.", "run")
    governance: Any = idle_key("Labels for compliance reports.", {"risk_tier": "low"})


class MatrixTarget(ForeignSpec):
    """A target under a name of its own."""

    name: TargetName = key("Its name.", "mini", ...)
    use_target: TargetName | None = key("The target that it stands for. Default: the one of its name.", "llm")
    hooks: Any = unsupported_key("Commands for this target alone.", {"before_each": {"command": "./reset.sh"}})


class Trials(ForeignSpec):
    """Runs each test more than once."""

    count: Annotated[Positive, Field(le=MAX_REPEAT)] = key("How many times.", 3, ...)
    strategy: Literal["pass_at_k", "mean", "confidence_interval"] = key(
        "What must reach the threshold: any one score, their mean, or the lower end of its 95% interval.",
        "mean",
        "pass_at_k",
    )
    cost_limit_usd: Size | None = key("No further trial of a test starts once it has cost this.", 0.5)


class Execution(ForeignSpec):
    """How a suite runs."""

    usual = ("target",)
    target: TargetName | None = key("A name in targets.yaml, or in evalens.yaml. Default: `default`.", "llm")
    targets: list[Annotated[TargetName | MatrixTarget, Either("a target's name")]] = key(
        "Run every test on each of these.", ["mini", "haiku"], []
    )
    threshold: Threshold = key("The least score that passes.", 0.9, PASS_MARK)
    workers: Annotated[Positive, Field(le=50)] | None = key("How many tests run at once.", 4)
    budget_usd: Size | None = key("The most that a run may spend.", 2)
    trials: Trials | None = key("Run each test more than once.", {"count": 3})
    assertions: Assertions = _assertions("Another place for the suite's `assertions`.")
    assert_: Assertions = _assertions("An older place for the suite's `assertions`.", alias="assert")
    evaluators: Assertions = _assertions("An older place for the suite's `assertions`.")
    fail_on_error: Any = idle_key("Stops a run at its first error.", True)
    failOnError: Any = idle_key("Stops a run at its first error.", True)
    cache: Any = idle_key("Keeps the target's answers.", True)
    cache_path: Any = idle_key("Where they are kept.", ".agentv/cache")


CaseFile = Annotated[Word, Mark.CASES]
Item = Annotated[CaseFile | TestSpec, Either("a test, or `file://` and a path")]
Tests = Annotated[CaseFile | list[Item], Either("a list of tests, or a path")] | None


class SuiteSpec(ForeignSpec):
    """An AgentV suite."""

    usual = ("execution", "tests")
    tests: Tests = key("The tests, or a file or a folder of them.", "cases.yaml")
    name: Word | None = key("Its name, of lower-case letters, digits and `-`.", "shop")
    description: Json = key("What it is for.", "Questions about refunds")
    execution: Execution = key("How it runs.", {"target": "llm"}, Execution.model_construct())
    input: Input | None = key("Messages that come before each test's.", [{"role": "system", "content": "Be brief."}])
    input_files: list[Word] | None = key("Files for each test that has none of its own.", ["notes.md"])
    assertions: Assertions = _assertions("Checks that come after each test's own.")
    workspace: Annotated[Word | WorkspaceSpec, Either("a mapping, or a file's path")] | None = key(
        "Hooks, and the folder that they prepare.", {"hooks": {"before_all": {"command": ["./seed.sh"]}}}
    )
    tags: list[Word] = key("Names to select its tests by.", ["smoke"], [])
    metadata: dict[str, Json] = key("Merged into each test's.", {"team": "support"}, {})
    governance: dict[str, Json] = key("Merged into each test's `metadata`.", {"risk_tier": "low"}, {})
    target: TargetName | None = key("Used if there is no `execution.target`.", "llm")
    version: Json = key("Its version, in quotes.", "1.0")
    author: Json = key("Who wrote it.", "Support team")
    license: Json = key("Its licence.", "MIT")
    category: Json = key("A label for reports.", "support")
    requires: Json = key("The versions of AgentV that it is for.", {"agentv": ">=4"})
    schema_: Json = key("Names the format.", "agentv-eval-v2", alias="$schema")
    preprocessors: Any = unsupported_key("Commands that turn files in an answer into text.", [])
    assert_: Assertions = _assertions("An older name for `assertions`.", alias="assert")
    eval_cases: Tests = key("An older name for `tests`.", "cases.yaml")
    evalcases: Tests = key("An older name for `tests`.", "cases.yaml")


class TemplateSpec(ForeignSpec):
    """Assertions that suites include."""

    assertions: Annotated[list[AnyWritten], Field(min_length=1)] = _assertions("The assertions.", default=...)
    description: Json = key("What they are for.", "House style")


class SessionHooks(ForeignSpec):
    """Commands around a whole run."""

    model_config = ConfigDict(extra="allow")
    before_session: Any = unsupported_key("A shell line that prints variables.", "./load-keys.sh")


class ConfigSpec(ForeignSpec):
    """AgentV's settings. Only `hooks` bears on a verdict."""

    model_config = ConfigDict(extra="allow")
    hooks: SessionHooks | None = key("Commands around a whole run.", {"before_session": "./load-keys.sh"})
