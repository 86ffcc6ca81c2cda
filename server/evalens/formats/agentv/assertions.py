"""Assertions, as they are written."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, field_validator, model_validator

from evalens.formats.agentv.fields import Fraction, Line, Prose, TargetName, Word, Words
from evalens.formats.foreign.reading import ForeignSpec, idle_key, unsupported_key
from evalens.model.fields import Amount, Count, Flag, Json, Share
from evalens.model.foreign.extraction import Match
from evalens.model.foreign.tools import Mode
from evalens.model.shapes import Either, Mark, key, refuse

PASS_MARK = 0.8


def _type() -> Any:
    return key("What to check.", "contains", ...)


def _needs_one(spec: ForeignSpec, *names: str) -> None:
    if all(getattr(spec, name) is None for name in names):
        listed = " or ".join(f"`{name}`" for name in names)
        raise refuse(f"This needs {listed}. AgentV drops it as it is.", "type", code="missing-key")


class Written(ForeignSpec):
    type: str
    name: Word | None = key("A name for it in results.", "names-the-city")
    weight: Amount = key("How much it counts in the test's score.", 2, 1.0)
    required: Json = key("If this misses its `min_score`, the test scores 0. A number is that score.", True, False)
    min_score: Share | None = key("With `required`: the least score. Default: the test's threshold.", 0.6)
    negate: Flag = key("Score 1 minus its score.", True, False)

    @field_validator("required")
    @classmethod
    def _flag_or_share(cls, value: Any) -> Any:
        if not isinstance(value, int | float) or not 0 <= value <= 1:
            raise refuse("This takes `true`, `false` or a score up to 1. AgentV ignores anything else.")
        return value


class Contains(Written):
    """The answer has this text in it. `icontains` ignores letter case."""

    type: Literal["contains", "icontains"] = _type()
    value: Word = key("The text to look for.", "14 days", ...)


class ContainsSeveral(Written):
    """The answer has any, or all, of these texts in it. The `i` forms ignore letter case."""

    type: Literal["contains-any", "contains-all", "icontains-any", "icontains-all"] = _type()
    value: Words = key("The texts to look for.", ["refund", "money back"], ...)


class Equals(Written):
    """The answer is this text, or starts or ends with it. Both are trimmed."""

    type: Literal["equals", "starts-with", "ends-with"] = _type()
    value: Word = key("The text.", "Oslo", ...)


class Regex(Written):
    """A pattern matches somewhere in the answer."""

    type: Literal["regex"] = _type()
    value: Word = key("A JavaScript pattern.", r"order \d+", ...)
    flags: Prose = key("Any of `i`, `m`, `s` and `u`.", "i", "")

    @property
    def matching_flags(self) -> str:
        """Without the two that JavaScript takes and that change no match."""
        return self.flags.replace("d", "").replace("g", "")


class IsJson(Written):
    """The whole answer is JSON. A code fence fails."""

    type: Literal["is-json"] = _type()


class Latency(Written):
    """The target answered within a time."""

    type: Literal["latency"] = _type()
    threshold: Amount = key("The most milliseconds.", 2000, ...)


class Cost(Written):
    """The target's cost is within a limit."""

    type: Literal["cost"] = _type()
    budget: Amount = key("The most USD.", 0.05, ...)


class TokenUsage(Written):
    """The target's tokens are within each of these limits."""

    usual = ("max_total",)
    type: Literal["token-usage"] = _type()
    max_input: Amount | None = key("The most input tokens.", 2000)
    max_output: Amount | None = key("The most output tokens.", 500)
    max_total: Amount | None = key("The most input, output and cached tokens.", 2500)

    @model_validator(mode="after")
    def _limited(self) -> Self:
        _needs_one(self, "max_input", "max_output", "max_total")
        return self


class ExecutionMetrics(Written):
    """Its score is the share of these limits that the target kept."""

    usual = ("max_tool_calls",)
    type: Literal["execution-metrics"] = _type()
    max_tool_calls: Amount | None = key("The most tool calls.", 10)
    max_llm_calls: Amount | None = key("The most messages from the assistant.", 3)
    max_tokens: Amount | None = key("The most input and output tokens.", 2500)
    max_cost_usd: Amount | None = key("The most USD.", 0.05)
    max_duration_ms: Amount | None = key("The most milliseconds.", 10000)
    target_exploration_ratio: Fraction | None = key("The share of tool calls that should read or search.", 0.6)
    exploration_tolerance: Amount = key("How far that share may be off.", 0.1, 0.2)

    @model_validator(mode="after")
    def _limited(self) -> Self:
        _needs_one(self, *(name for name in type(self).model_fields if name.startswith(("max_", "target_"))))
        return self


class SkillTrigger(Written):
    """The agent used a skill: by a `Skill` call, or by reading from its folder."""

    type: Literal["skill-trigger"] = _type()
    skill: Word = key("The skill's name.", "csv-analyzer", ...)
    should_trigger: Flag = key("With `false`, it must not be used.", False, True)


class FieldSpec(ForeignSpec):
    """A field to compare."""

    path: Word = key("Where it is.", "items[0].price", ...)
    match: Match = key("How to compare it.", "exact", ...)
    required: Flag = key("With `false`, an answer that lacks it loses nothing.", False, True)
    weight: Amount = key("How much it counts.", 2, 1.0)
    tolerance: Amount = key("How far a number may be off.", 0.01, 0.0)
    relative: Flag = key("The tolerance is a share of the expected number.", True, False)
    formats: list[Word] | None = key("Forms of dates. The month is still first wherever it can be.", ["DD/MM/YYYY"])


class FieldAccuracy(Written):
    """Fields of the JSON in the answer are those of `expected_output`."""

    type: Literal["field-accuracy"] = _type()
    fields: Annotated[list[FieldSpec], Field(min_length=1)] = key(
        "The fields.", [{"path": "total", "match": "exact"}], ...
    )
    aggregation: Literal["weighted_average", "all_or_nothing"] = key(
        "How their scores add up.", "all_or_nothing", "weighted_average"
    )


ArgsMatch = Annotated[Literal["exact", "superset", "subset", "ignore"] | Words, Either("a way to match, or paths")]


class StepSpec(ForeignSpec):
    """A call of a tool."""

    tool: Word = key("The tool's name.", "search", ...)
    args: Annotated[Literal["any"] | dict[str, Json], Either("a mapping, or `any`")] = key(
        "Its arguments.", {"query": "news"}, "any"
    )
    args_match: ArgsMatch | None = key("How to compare them, for this call.", "superset")
    max_duration_ms: Amount | None = key("One more check, in the modes `in_order` and `exact`.", 500)


class ToolTrajectory(Written):
    """The tools that were called. Its score is the share of its parts that hold."""

    usual = ("expected",)
    type: Literal["tool-trajectory"] = _type()
    mode: Mode = key("`any_order` reads `minimums`, and the others `expected`.", "in_order", ...)
    minimums: dict[str, Amount] = key("The fewest calls of each tool.", {"search": 2}, {})
    expected: list[StepSpec] = key("The calls.", [{"tool": "search"}], [])
    args_match: ArgsMatch = key(
        "`superset`: a call may have more arguments. `subset`: fewer. A list: only these paths.", "superset", "exact"
    )


class RangeSpec(ForeignSpec):
    """What a range of scores means."""

    score_range: Annotated[list[Count], Field(min_length=2, max_length=2)] = key("Its two ends.", [0, 4], ...)
    outcome: Word = key("An answer that earns it.", "Misses the main point", ...)


def _lower_ends(ranges: dict[str, Any]) -> dict[str, Any]:
    if not all(low.isdecimal() and len(low) < 3 and isinstance(one, str) for low, one in ranges.items()):
        raise refuse("This takes a text for each of some whole numbers from 0 to 10.")
    return ranges


class RubricSpec(ForeignSpec):
    """One thing that the judge checks."""

    usual = ("outcome",)
    id: Word | None = key("Its name. Default: `rubric-1`, `rubric-2` and so on.", "polite")
    outcome: Word | None = key("What must be true of the answer.", "Stays polite")
    criteria: Word | None = key("Another name for `outcome`.", "Stays polite")
    weight: Amount = key("How much it counts in the judge's score.", 2, 1.0)
    required: Flag = key("If this is missed, the judge scores 0.", True, False)
    min_score: Share | None = key("If this scores less, the judge scores 0.", 0.7)
    required_min_score: Annotated[Count, Field(le=10)] | None = key("An older `min_score`, from 0 to 10.", 7)
    operator: Literal["correctness", "contradiction"] | None = key(
        "With `contradiction`, it is met unless the answer says the opposite.", "contradiction"
    )
    score_ranges: (
        Annotated[
            list[RangeSpec] | Annotated[dict[str, Json], AfterValidator(_lower_ends)],
            Either("a list of ranges, or a mapping of their lower ends"),
        ]
        | None
    ) = key("What each score from 0 to 10 means.", {"0": "Wrong", "5": "Partly right", "9": "Right"})

    @property
    def ranges(self) -> list[tuple[int, int, str]]:
        if not isinstance(self.score_ranges, dict):
            return sorted((one.score_range[0], one.score_range[1], one.outcome) for one in self.score_ranges or ())
        lows = sorted((int(low), text) for low, text in self.score_ranges.items())
        return [(low, end - 1, text) for (low, text), (end, _) in zip(lows, [*lows[1:], (11, "")], strict=False)]

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if self.score_ranges is None:
            _needs_one(self, "outcome", "criteria")
        elif [one for low, high, _ in self.ranges for one in range(low, min(high, 11) + 1)] != list(range(11)):
            raise refuse("The ranges must cover each score from 0 to 10 once.", "score_ranges")
        return self


Rubrics = Annotated[list[Annotated[Word | RubricSpec, Either("text, or a rubric item")]], Field(min_length=1)]


class PromptScript(ForeignSpec):
    """A script that gets what a code grader gets, and prints the prompt."""

    command: Line = key("The program and its arguments.", ["node", "prompt.js"], ...)
    config: dict[str, Json] = key("Passed to it.", {"tone": "formal"}, {})


class Judged(Written):
    target: TargetName | None = key("The judge. Default: the target's `grader_target`.", "grader")


class LlmGrader(Judged):
    """A model scores the answer: by a prompt, by rubric items, or else by the test's `criteria`."""

    usual = ("prompt",)
    type: Literal["llm-grader"] = _type()
    prompt: Annotated[Word | PromptScript, Either("text, or a mapping with a `command`")] | None = key(
        "Text or `file://` and a path. With `{{ output }}` it is a template, and otherwise it replaces `criteria`.",
        "file://prompts/tone.md",
    )
    rubrics: Rubrics | None = key("Things to check, each with its own result.", ["Stays polite"])
    config: dict[str, Json] = key("Passed to a prompt's script.", {"tone": "formal"}, {})
    preprocessors: Any = unsupported_key("Commands that turn files in the answer into text.", [])
    model: Any = idle_key("AgentV ignores it.", "gpt-4o-mini")
    temperature: Any = idle_key("For a judge that is an agent.", 0)
    max_steps: Any = idle_key("For a judge that is an agent.", 10)


class RubricList(Judged):
    """A model checks each of these. Its score is their weighted mean."""

    type: Literal["rubrics"] = _type()
    criteria: Rubrics = key("Things to check.", ["Stays polite"], ...)


class Rubric(Judged):
    """Another way to write `rubrics`."""

    type: Literal["rubric"] = _type()
    rubrics: Rubrics = key("Things to check.", ["Stays polite"], ...)


class CodeGrader(Written):
    """A script reads the test and the answer as JSON, and prints `{"score": 0.5}`. Other keys go into `config`."""

    model_config = ConfigDict(extra="allow")
    usual = ("command",)
    type: Literal["code-grader"] = _type()
    command: Line | None = key("The program and its arguments, or a shell line.", ["python", "check.py"])
    script: Line | None = key("An older name for `command`.", ["python", "check.py"])
    cwd: Word | None = key("Where it runs. Default: the suite's folder.", "scripts")
    config: dict[str, Json] = key("Passed to it.", {"max_words": 50}, {})
    target: Any = unsupported_key("Lets the script call a model through AgentV.", {"max_calls": 5})

    @model_validator(mode="after")
    def _runs(self) -> Self:
        _needs_one(self, "command", "script")
        return self


class Aggregator(ForeignSpec):
    """How a composite's members add up."""

    type: Literal["weighted_average", "threshold", "code-grader", "llm-grader"] = key(
        "Their weighted mean, or with `threshold` the share that pass. The other two are not supported.",
        "weighted_average",
        ...,
    )
    weights: dict[str, Amount] = key("By the members' names.", {"safety": 3}, {})
    threshold: Fraction | None = key("The share that gives its own verdict. Only its score counts in the test.", 0.5)
    path: Prose | None = key("For `code-grader`: a shell line.", "node add.js")
    cwd: Prose | None = key("For `code-grader`: where it runs.", "scripts")
    prompt: Prose | None = key("For `llm-grader`.", "Weigh {{EVALUATOR_RESULTS_JSON}}")


class Include(ForeignSpec):
    """The assertions of another file."""

    include: Annotated[Word, Mark.ASSERTIONS] = key("A path, or a name in `.agentv/templates/`.", "house-style", ...)


class Composite(Written):
    """Assertions that count as one. Each needs a `name`."""

    type: Literal["composite"] = _type()
    aggregator: Aggregator = key("How they add up.", {"type": "weighted_average"}, ...)


class TooDeep(ForeignSpec):
    unsupported = "Composites can be nested two deep."
    type: Literal["composite"] = _type()


_Leaf = (
    Contains
    | ContainsSeveral
    | Equals
    | Regex
    | IsJson
    | Latency
    | Cost
    | TokenUsage
    | ExecutionMetrics
    | SkillTrigger
    | FieldAccuracy
    | ToolTrajectory
    | LlmGrader
    | RubricList
    | Rubric
    | CodeGrader
    | Include
)
_MEMBER = Either("an assertion, which is a mapping with a `type`")


def _members() -> Any:
    return key("Its members.", [{"name": "city", "type": "contains", "value": "Oslo"}], ..., min_length=1)


class InnerComposite(Composite):
    __doc__ = Composite.__doc__
    assertions: list[Annotated[_Leaf | TooDeep, _MEMBER]] = _members()


class OuterComposite(Composite):
    __doc__ = Composite.__doc__
    assertions: list[Annotated[_Leaf | InnerComposite, _MEMBER]] = _members()


AnyWritten = Annotated[Word | _Leaf | OuterComposite, Either("text for a judge, or a mapping with a `type`")]
