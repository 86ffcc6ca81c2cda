"""The models of what promptfoo takes under `assert`."""

from typing import Annotated, Any, ClassVar, Literal

from evalens.formats.foreign.reading import ForeignSpec, idle_key
from evalens.model.fields import Amount, Json, JsonTemplate, Text
from evalens.model.shapes import Either, key

_NOT_RUN = (
    *("agent-rubric", "answer-relevance", "bleu", "classifier", "contains-html", "contains-sql", "contains-xml"),
    *("context-faithfulness", "context-recall", "context-relevance", "conversation-relevance", "gleu", "guardrails"),
    *("is-html", "is-refusal", "is-sql", "is-valid-function-call", "is-valid-openai-function-call", "is-xml"),
    *("is-valid-openai-tools-call", "meteor", "moderation", "perplexity", "perplexity-score", "pi", "rouge-l"),
    *("rouge-n", "rouge-s", "ruby", "search-rubric", "similar:dot", "similar:euclidean", "skill-used", "tool-call-f1"),
    *("trace-error-spans", "trace-span-count", "trace-span-duration", "trajectory:goal-success", "webhook"),
    *("trajectory:step-count", "trajectory:tool-args-match", "trajectory:tool-sequence", "trajectory:tool-used"),
)
# It stands for each type that starts with it.
RED_TEAM = "promptfoo:redteam"
_NOT_RUN_TYPES = (*_NOT_RUN, *(f"not-{name}" for name in _NOT_RUN), "select-best", "max-score", "human", RED_TEAM)


def _type() -> Any:
    return key("What to check. Most types have a `not-` form, which passes when the check fails.", "contains", ...)


def _value(description: str, example: Any, default: Any = ...) -> Any:
    return key(f"{description} `file://` reads it from a file.", example, default)


class Reference(ForeignSpec):
    """Stands for what a JSON pointer leads to."""

    ref: str = key(
        "A place in this file, or `file.yaml#/a` for one in another.", "#/assertionTemplates/polite", ..., alias="$ref"
    )


class Counted(ForeignSpec):
    type: str
    weight: Amount = key(
        "How much it counts in the score. With 0 it is only measured, and cannot fail the test.", 2, 1.0
    )
    metric: Text | None = key("A name that its pass rate is reported under.", "tone")
    threshold: Amount | None = key("The least score that passes, for a type that gives one.", 0.8)
    config: dict[str, Json] | None = key("Settings that code gets as `context.config`.", {"limit": 3})


class Check(Counted):
    usual: ClassVar[tuple[str, ...]] = ("value",)
    # `text` for a type that a judge grades, and `embedding` for one that needs embeddings.
    model_role: ClassVar[str] = ""
    value: JsonTemplate = key("It is not used by this type.", "")
    transform: Text | None = key(
        "JavaScript, or `file://` code, that turns `output` into what is checked.", "output.trim()"
    )
    provider: Json = key("The model that grades it, for a type that needs one.", "openai:gpt-4o-mini")
    rubric_prompt: Json = key("Takes the place of the grader's prompt.", "file://grader.txt", alias="rubricPrompt")
    normalize_unicode: Literal[True, False, "NFC", "NFD", "NFKC", "NFKD"] | None = key(
        "For `equals` and `contains`: compare in this Unicode form. `true` is NFC.", True, alias="normalizeUnicode"
    )
    context_transform: Any = idle_key("For the `context-` types.", "output.context", alias="contextTransform")


class Equals(Check):
    """The output is exactly this text, with nothing trimmed, or is JSON that equals this list or mapping."""

    type: Literal["equals", "not-equals"] = _type()
    value: JsonTemplate = _value("The text, or a list or mapping.", "Paris")


class Contains(Check):
    """The output has this text in it. `icontains` lower-cases both first."""

    type: Literal["contains", "not-contains", "icontains", "not-icontains"] = _type()
    value: JsonTemplate = _value("The text to look for.", "14 days")


class ContainsAny(Check):
    """The output has at least one of these texts in it. `icontains-any` lower-cases them first."""

    type: Literal["contains-any", "not-contains-any", "icontains-any", "not-icontains-any"] = _type()
    value: JsonTemplate = _value("A list, or text with commas between the items.", ["refund", "money back"])


class ContainsAll(Check):
    """The output has every one of these texts in it. `icontains-all` lower-cases them first."""

    type: Literal["contains-all", "not-contains-all", "icontains-all", "not-icontains-all"] = _type()
    value: JsonTemplate = _value("A list, or text with commas between the items.", ["refund", "14 days"])


class StartsWith(Check):
    """The output starts with this text, with nothing trimmed."""

    type: Literal["starts-with", "not-starts-with"] = _type()
    value: JsonTemplate = _value("The text that comes first.", "Hello")


class Regex(Check):
    """A JavaScript pattern, with no flags, matches somewhere in the output."""

    type: Literal["regex", "not-regex"] = _type()
    value: JsonTemplate = _value("The pattern, with no slashes around it.", r"order \d+")


class IsJson(Check):
    """The whole output is JSON, or with `contains-json` it has a JSON object in it."""

    usual = ()
    type: Literal["is-json", "not-is-json", "contains-json", "not-contains-json"] = _type()
    value: Json = _value("A JSON Schema, of draft 7, that it must fit.", {"type": "object"}, None)


class Levenshtein(Check):
    """The output is within a few single-character edits of this text."""

    type: Literal["levenshtein", "not-levenshtein"] = _type()
    value: JsonTemplate = _value("The text to compare with.", "Ada Lovelace")
    threshold: Amount = key("The most edits that pass.", 2, 5.0)


class WordCount(Check):
    """The output has this many words."""

    type: Literal["word-count", "not-word-count"] = _type()
    value: JsonTemplate = _value("A number, or a mapping of `min` and `max`.", {"max": 50})


class Latency(Check):
    """The provider answered within a time."""

    usual = ()
    type: Literal["latency", "not-latency"] = _type()
    threshold: Amount = key("The most time, in milliseconds.", 2000, ...)


class Cost(Check):
    """The provider's call cost no more than this."""

    usual = ()
    type: Literal["cost", "not-cost"] = _type()
    threshold: Amount = key("The most cost, in USD.", 0.01, ...)


class FinishReason(Check):
    """The reply ended for this reason."""

    type: Literal["finish-reason", "not-finish-reason"] = _type()
    value: JsonTemplate = _value("`stop`, `length` or `tool_calls`.", "stop")


class Script(Check):
    """Code of `output` and `context` accepts the output. One line is an expression, and several need a `return`.

    It gives true or false, a score that passes above 0 or at its `threshold`, or `pass`, `score` and `reason`.
    """

    type: Literal["javascript", "not-javascript", "python", "not-python"] = _type()
    value: JsonTemplate = key("The code, or `file://` and its file, with `:name` for a function.", "output != ''", ...)


class Rubric(Check):
    """A model grades the output by a rubric."""

    model_role = "text"
    type: Literal["llm-rubric", "not-llm-rubric"] = _type()
    value: JsonTemplate = _value("What must be true of the output.", "Answers politely.", None)


class Factuality(Check):
    """A model finds that the output does not contradict this reference."""

    model_role = "text"
    type: Literal["factuality", "not-factuality", "model-graded-factuality", "not-model-graded-factuality"] = _type()
    value: JsonTemplate = _value("The reference answer.", "Refunds take 14 days.")


class ClosedQa(Check):
    """A model says yes or no to whether the output meets a criterion."""

    model_role = "text"
    type: Literal["model-graded-closedqa", "not-model-graded-closedqa"] = _type()
    value: JsonTemplate = _value("The criterion.", "Names no competitor.")


class GEval(Check):
    """A model plans how to grade a criterion, and then marks the output. Several criteria are averaged."""

    model_role = "text"
    type: Literal["g-eval", "not-g-eval"] = _type()
    value: JsonTemplate = _value("A criterion, or a list of them.", "Is coherent.")
    threshold: Amount = key("The least score that passes, from 0 to 1.", 0.8, 0.7)


class Similar(Check):
    """The output is about the same thing as this text, by the cosine of their embeddings."""

    model_role = "embedding"
    type: Literal["similar", "not-similar", "similar:cosine", "not-similar:cosine"] = _type()
    value: JsonTemplate = _value("The text, or a list of which one is enough.", "Refunds take two weeks.")
    threshold: Amount = key("The least similarity that passes.", 0.9, 0.75)


class NotRun(ForeignSpec):
    """evalens does not run this type. A test that has it is an error."""

    unsupported = "A test that has it is an error."
    type: Literal[_NOT_RUN_TYPES] = _type()  # type: ignore[valid-type]


Single = (
    Equals
    | Contains
    | ContainsAny
    | ContainsAll
    | StartsWith
    | Regex
    | IsJson
    | Levenshtein
    | WordCount
    | Latency
    | Cost
    | FinishReason
    | Script
    | Rubric
    | Factuality
    | ClosedQa
    | GEval
    | Similar
    | NotRun
    | Reference
)
_WANTS = Either("an assertion, such as `{type: contains, value: Hi}`")


class AssertSet(Counted):
    """Assertions that count as one. All must pass, or with a `threshold` their weighted mean must reach it."""

    type: Literal["assert-set"] = _type()
    members: list[Annotated[Single, _WANTS]] = key(
        "Its assertions. None can be a set.", [{"type": "contains", "value": "refund"}], ..., alias="assert"
    )


AssertItem = Annotated[Single | AssertSet, _WANTS]
