"""The models of the native files. They are the format's only definition."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from evalens.formats import globs
from evalens.formats.interface import Unreadable
from evalens.formats.limits import MAX_CONCURRENCY, MAX_REPEAT
from evalens.model.assertions import AnyAssertion
from evalens.model.fields import (
    Count,
    Expected,
    Flag,
    Function,
    Json,
    JsonTemplate,
    Name,
    Positive,
    Reason,
    Seeds,
    Share,
    Size,
    Template,
    Text,
)
from evalens.model.shapes import Either, Mark, Spec, key, refuse
from evalens.model.targets import AnyTarget, Embeddings, Folder, Mock, Patch

HOOK_TIMEOUT = 300.0


class CaseInclude(Spec):
    """Splices in the cases of a dataset."""

    include: Annotated[Name, Mark.CASES] = key(
        "A `.cases.jsonl`, `.cases.yaml` or `.cases.json` file, relative to this one.", "regressions.cases.jsonl", ...
    )


class AssertInclude(Spec):
    """Splices in a list of assertions."""

    include: Annotated[Name, Mark.ASSERTIONS] = key(
        "An `.assert.yaml` file, relative to this one.", "house-style.assert.yaml", ...
    )


class TurnInclude(Spec):
    """Splices in a list of turns."""

    include: Annotated[Name, Mark.TURNS] = key("A `.turns.yaml` file, relative to this one.", "log-in.turns.yaml", ...)


class FileContent(Spec):
    """The content of a file."""

    file: Annotated[Name, Mark.CONTENT] = key(
        "A text file, or a PNG, JPEG, GIF or WebP image, relative to this file.", "prompt.md", ...
    )


ContentPart = Annotated[Template | FileContent, Either("text or `{file: path}`")]


class MessageSpec(Spec):
    """One message of a fixed history."""

    role: Literal["system", "user", "assistant"] = key("Who says it.", "user", ...)
    content: Annotated[
        Template | FileContent | Annotated[list[ContentPart], Field(min_length=1)],
        Either("text, `{file: path}` or a list of those"),
    ] = key("Text, `{file: path}`, or a list of those.", "What is in this picture?", ...)


InputSpec = Annotated[
    Template | FileContent | Annotated[list[MessageSpec], Field(min_length=1)],
    Either("text, `{file: path}` or a list of messages"),
]
AssertItem = Annotated[AnyAssertion | AssertInclude, Either("an assertion, such as `{type: contains, value: Hi}`")]


def _assertions(description: str) -> Any:
    return key(description, [{"type": "contains", "value": "14 days"}], [], alias="assert")


class InputFields(Spec):
    input: InputSpec | None = key(
        "What is sent: text, `{file: path}`, or a list of messages that is sent as one history.",
        "How long does a refund take?",
    )
    input_json: JsonTemplate = key("Any JSON value to send, in place of `input`.", {"order": 17})
    expected: Expected = key(
        "The right answer. An assertion with no `value` compares with it, and a judge sees it.", "14 days"
    )


class TurnSpec(InputFields):
    """One turn of a conversation."""

    usual = ("input", "assert")
    assertions: list[AssertItem] = _assertions("Checks of this turn's reply.")
    then: Literal["restart", "kill"] | None = key(
        "Once a `program` has answered: `restart` closes its input and waits for it to exit, and `kill` ends it with no"
        " warning. The next turn starts it again, with the same `{state}` folder.",
        "kill",
    )


TurnItem = Annotated[TurnSpec | TurnInclude, Either("a turn, such as `{input: Hello}`")]


class ScoringFields(Spec):
    """A case takes these from its suite, unless it has its own."""

    threshold: Share | None = key(
        "The weighted mean score that a case needs. Without it, every assertion must pass.", 0.8
    )
    repeat: Annotated[Positive, Field(le=MAX_REPEAT)] | None = key("How many times to run a case.", 3)
    min_passes: Positive | None = key("How many of the repeats must pass. Default: all.", 2)

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if self.repeat and self.min_passes and self.min_passes > self.repeat:
            raise refuse(f"`min_passes` cannot be more than `repeat`, which is {self.repeat}.", "min_passes")
        return self


class CaseSpec(InputFields, ScoringFields):
    """One thing to try, and what must be true of the answer."""

    usual = ("id", "input", "assert")
    id: Name | None = key("Its name in results and for `--case`. Default: one made from its input.", "refund-window")
    description: Text | None = key("What it is for.", "Customers ask this most.")
    tags: list[Name] = key("Names that `--tag` selects it by.", ["smoke"], [])
    assertions: list[AssertItem] = _assertions("What must be true. In a conversation, these apply once, at its end.")
    vars: dict[str, Json] | None = key(
        "Values for `{{ }}`. A case's own text is a template only if it has `vars` or `each`.", {"city": "Paris"}
    )
    each: Annotated[Name, Mark.DATA] | None = key(
        "A CSV, TSV, JSONL, JSON or YAML file. The case runs once for each row, with its fields as variables.",
        "tickets.csv",
    )
    turns: Annotated[list[TurnItem], Field(min_length=1)] | None = key(
        "A conversation, in place of `input`. Each turn is sent after the real reply to the one before.",
        [{"input": "I am Ada."}, {"input": "Who am I?"}],
    )
    generate: Function | None = key(
        "A Python function that takes a seed and gives cases, in place of `input`. It is called only by a run.",
        "cases.py:make",
    )
    seeds: Seeds | None = key("The whole numbers that `generate` is called with.", [17, 41, 97])
    aggregation: Literal["mean", "min", "max"] = key("How the turns' scores combine.", "min", "mean")
    on_turn_failure: Literal["continue", "stop"] = key(
        "With `stop`, a failed turn ends the conversation, and the turns left count 0.", "stop", "continue"
    )
    window: Count | None = key("How many earlier turns are sent as history. System messages always are.", 2)
    mocks: list[Mock] | None = key(
        "Tool answers for this case, tried before those of a model target.", [{"name": "get_order", "result": "lost"}]
    )
    skip: Reason = key("Why it does not run. It makes no call.", "The feature is not built yet.")
    xfail: Reason = key(
        "Why it is known to fail. The failure shows, but is left out of gates and the exit code.", "Misreads dates."
    )
    metadata: dict[str, Json] = key("Anything that you want to keep with it. Results carry it.", {"from": "log"}, {})


CaseItem = Annotated[CaseSpec | CaseInclude, Either("a case, such as `{input: Hello, assert: [...]}`")]


class HookSpec(Spec):
    """A shell line with its own time limit."""

    run: Name = key("The shell line. It runs in the suite's folder.", "./seed-database.sh", ...)
    timeout: Size = key("Seconds before it is ended and counts as an error.", 30, HOOK_TIMEOUT)


HookItem = Annotated[Name | HookSpec, Either("a shell line")]
Hooks = Annotated[Name | HookSpec | list[HookItem], Either("a shell line, or a list of them")]


class MetricSpec(Spec):
    """A figure to report for each target."""

    usual = ("min",)
    min: Share | None = key("Makes it a gate: the least value that passes, from 0 to 1.", 0.85)
    confusion: Flag = key("For the label of an `equals`: report precision, recall and F1 for each class.", True, False)
    weight: Size | None = key(
        "Makes a label a dimension, in which each case counts once. `score` is then the weighted mean of those.", 0.25
    )


InlineTarget = Annotated[AnyTarget, Either("a target, such as `{type: echo}`")]


class ReferenceSpec(Spec):
    """What is known to be right. It must pass every case."""

    candidate: Folder | None = key("A folder that the `program` target runs in place of its own.", "reference")
    target: InlineTarget | None = key("Another target altogether.", {"type": "python", "function": "right.py:answer"})

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.candidate and self.target:
            raise refuse("Give `candidate` or `target`, not both.", "target")
        return self


class FaultSpec(ReferenceSpec):
    """The reference with a known fault, which the suite must notice."""

    usual = ("dimension",)
    name: Name = key("What is wrong with it.", "off-by-one", ...)
    dimension: Name | None = key("The `label` of the assertions that must notice. Default: any.", "persistence")
    patch: list[Patch] = key(
        "Replacements that put the fault into a `program`.", [{"file": "main.py", "old": "<=", "new": "<"}], []
    )

    @model_validator(mode="after")
    def _differs(self) -> Self:
        if not (self.patch or self.candidate or self.target):
            raise refuse("Say what has the fault: give `patch`, `candidate` or `target`.", "name", code="missing-key")
        return self


class ControlsSpec(Spec):
    """Targets whose verdicts are known. `evalens audit` runs them, to show that the suite can tell them apart."""

    reference: ReferenceSpec = key(
        "What must pass. Default: the suite's first target.",
        {"candidate": "reference"},
        ReferenceSpec.model_construct(),
    )
    faults: Annotated[list[FaultSpec], Field(min_length=1)] = key(
        "What must fail.", [{"name": "echoes", "target": {"type": "echo"}}], ...
    )


def _not_empty(prompts: dict[str, Any]) -> dict[str, Any]:
    if not prompts:
        raise refuse("`prompts` is empty, so there would be nothing to run.")
    return prompts


TargetName = Annotated[Name, Mark.TARGET]
OneTarget = Annotated[AnyTarget | TargetName, Either("a target, such as `{type: echo}`, or the name of one")]
Targets = Annotated[
    AnyTarget | TargetName | Annotated[list[OneTarget], Field(min_length=1)],
    Either("a target, such as `{type: echo}`, the name of one, or a list of those"),
]


class DefaultFields(Spec):
    """A suite takes these from `evalens.yaml`, unless it has its own."""

    target: Targets | None = key(
        "What is under test: a target, the name of one in `evalens.yaml`, or a list of them to compare.",
        {"type": "python", "function": "app.py:answer"},
    )
    judge: OneTarget | None = key(
        "The target that grades `judge` assertions, or its name.", {"type": "openai", "model": "gpt-4o-mini"}
    )
    embeddings: Embeddings | None = key("The model behind `similar` assertions.", {"model": "text-embedding-3-small"})
    concurrency: Annotated[Positive, Field(le=MAX_CONCURRENCY)] | None = key(
        "How many cases run at once. Default: 4, or 1 with `before_each` or `after_each`.", 16
    )


class SuiteFile(DefaultFields, ScoringFields):
    """A suite: a target, and cases to run on it."""

    usual = ("target",)
    description: Text | None = key("What it is for.", "The support bot's answers on refunds.")
    cases: list[CaseItem] = key(
        "The cases, and includes of datasets.", [{"input": "Hi", "assert": [{"type": "contains", "value": "Hi"}]}], ...
    )
    assertions: list[AssertItem] = _assertions("Added to every case.")
    prompts: Annotated[dict[str, InputSpec], AfterValidator(_not_empty)] | None = key(
        "Prompts by name, each wrapped around a case's `{{ input }}`. Every target runs with every prompt.",
        {"terse": "Label this ticket: {{ input }}"},
    )
    metrics: dict[str, MetricSpec] = key(
        "Figures and gates, by name: `pass_rate`, `score`, `resolution_rate`, or an assertion's `label`.",
        {"pass_rate": {"min": 0.85}},
        {},
    )
    controls: ControlsSpec | None = key(
        "A reference and known faults, for `evalens audit`.",
        {"faults": [{"name": "echoes", "target": {"type": "echo"}}]},
    )
    budget_usd: Size | None = key("The most that one run of the suite may spend, with repeats and judges.", 2)
    before_all: Hooks | None = key("Runs before the first case.", "./seed-database.sh")
    after_all: Hooks | None = key("Runs after the last case, also after a failure or a cancel.", "./drop-database.sh")
    before_each: Hooks | None = key("Runs before each case.", "./reset.sh")
    after_each: Hooks | None = key("Runs after each case, also after a failure or a cancel.", "./save-logs.sh")


def _usable_globs(formats: dict[str, Any]) -> dict[str, Any]:
    for pattern in formats:
        try:
            globs.spellings(pattern)
        except Unreadable as error:
            raise refuse(str(error), pattern, code=error.code) from None
    return formats


FormatName = Literal["evalens", "promptfoo", "agentv", "hasna", "none"]


class ProjectFile(DefaultFields):
    """The project: named targets, and defaults for the suites and datasets in and below its folder."""

    targets: dict[str, InlineTarget] = key(
        "Targets by name.", {"app": {"type": "python", "function": "app.py:answer"}}, {}
    )
    formats: Annotated[dict[str, FormatName], AfterValidator(_usable_globs)] = key(
        "Which tool's format the files that match a glob are in, where their content does not say."
        " `none` leaves them alone.",
        {"evals/**/*.yaml": "promptfoo"},
        {},
    )
