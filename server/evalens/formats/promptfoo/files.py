"""The models of a promptfoo config, and of a test."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field

from evalens.formats.foreign.reading import ForeignSpec, idle_key, unsupported_key
from evalens.formats.limits import MAX_CONCURRENCY, MAX_REPEAT
from evalens.formats.promptfoo.assertions import AssertItem
from evalens.model.fields import Amount, Flag, Json, JsonTemplate, Name, Positive, Template, Text
from evalens.model.shapes import Either, key

Repeat = Annotated[Positive, Field(le=MAX_REPEAT)]


class ProviderSpec(ForeignSpec):
    """A model or an app to send prompts to."""

    id: Name = key(
        "What it is: `echo`, `openai:MODEL`, `file://app.py`, `exec: ./app` or a URL.", "openai:gpt-4o-mini", ...
    )
    label: Text | None = key("Its name in results and for `--target`.", "mini")
    config: dict[str, Json] | None = key("Its settings.", {"temperature": 0})
    prompts: list[Text] | None = key("The labels or ids of the only prompts that it gets.", ["terse"])
    transform: Text | None = key("JavaScript, or `file://` code, that changes its `output`.", "output.trim()")
    env: dict[str, Text] | None = key("Environment variables for it.", {"OPENAI_API_KEY": "{{ env.MY_KEY }}"})
    delay: Any = idle_key("Milliseconds to wait after each call.", 100)
    inputs: Any = idle_key("For red-teaming.", {"user": "Who asks"})


class PromptSpec(ForeignSpec):
    """A prompt with a name."""

    usual = ("label", "raw")
    id: Text | None = key("Its id. With no `raw`, this is the prompt or its file.", "file://prompt.txt")
    raw: Template | None = key("The prompt, or its file.", "Answer briefly: {{ question }}")
    label: Text | None = key("Its name in results, and for `prompts` in a test or a provider.", "terse")
    config: dict[str, Json] | None = key("Settings that are laid over each provider's.", {"temperature": 0})
    display: Any = idle_key("An old name for `label`.", "terse")


class Options(ForeignSpec):
    """Settings of a test. Any other key is laid over the provider's `config`."""

    model_config = ConfigDict(extra="allow")
    provider: Json = key("The model that grades, or `text` and `embedding` with one each.", "openai:gpt-4o-mini")
    rubric_prompt: Json = key("Takes the place of the grader's prompt.", "file://grader.txt", alias="rubricPrompt")
    factuality: dict[str, Amount] | None = key(
        "Scores for `subset`, `superset`, `agree`, `disagree` and `differButFactual`.", {"subset": 0}
    )
    transform: Text | None = key(
        "JavaScript, or `file://` code, that changes `output` for all assertions.", "output.trim()"
    )
    postprocess: Text | None = key("An old name for `transform`.", "output.trim()")
    prefix: Template | None = key("Goes before the prompt.", "Be brief. ")
    suffix: Template | None = key("Goes after the prompt.", " Answer in French.")
    repeat: Repeat | None = key("How many times to run the test. Each must pass.", 3)
    keeps_lists: Flag | None = key("A list of texts stays one value.", True, alias="disableVarExpansion")
    skips_defaults: Flag | None = key("Leave out the assertions of `defaultTest`.", True, alias="disableDefaultAsserts")
    store_output_as: Text | None = key(
        "A variable in which later tests get this output. Those tests are not supported.",
        "answer",
        alias="storeOutputAs",
    )
    run_serially: Flag | None = key("Run the config's tests one at a time.", True, alias="runSerially")
    transform_vars: Any = unsupported_key("Code that changes the variables.", "{ ...vars }", alias="transformVars")
    no_conversation: Any = idle_key("Leaves `_conversation` empty.", True, alias="disableConversationVar")


class TestSpec(ForeignSpec):
    """Variables for the prompts, and what must be true of each answer."""

    usual = ("description", "vars", "assert")
    description: Text | None = key("What it is for. Its id is made from this.", "Knows the refund window")
    vars: Annotated[dict[str, JsonTemplate] | Text | list[Text], Either("a mapping, or the name of a file")] | None = (
        key(
            "Values for `{{ }}`. A list of texts makes a test of each, and `file://` reads a file.",
            {"question": "Why?"},
        )
    )
    assertions: list[AssertItem] | None = key(
        "What must be true.", [{"type": "contains", "value": "14 days"}], alias="assert"
    )
    threshold: Amount | None = key("The weighted mean score that it needs. Without it, every assertion must pass.", 0.8)
    options: Options | None = key("Its grader, its transform and other settings.", {"provider": "openai:gpt-4o-mini"})
    metadata: dict[str, Json] | None = key(
        "Anything to keep with it. `--tag key=value` selects by it.", {"topic": "refunds"}
    )
    provider: Json = key("Takes the place of the config's providers.", "echo")
    providers: list[Text] | None = key("The labels or ids of the only providers that it runs on.", ["mini"])
    prompts: list[Text] | None = key("The labels or ids of the only prompts that it runs with.", ["terse"])
    provider_output: Json = key("An output to grade, with no call.", "Refunds take 14 days.", alias="providerOutput")
    scoring_function: Any = unsupported_key(
        "Code that scores the test.", "file://score.js", alias="assertScoringFunction"
    )

    @property
    def own_output(self) -> Any:
        """promptfoo calls the provider for one that JavaScript takes as false."""
        return None if self.provider_output in ("", 0) else self.provider_output


TestItem = Annotated[TestSpec | Text, Either("a test, or the name of a file of them")]
Tests = Annotated[list[TestItem] | Text, Either("a list of tests, or the name of a file of them")]


class Scenario(ForeignSpec):
    """Runs each of its tests with each item of its `config`."""

    description: Text | None = key("What it is for.", "The same questions in each language")
    config: Tests = key("Parts of a test, each laid under every test.", [{"vars": {"language": "French"}}], ...)
    tests: Tests | None = key("The tests.", [{"vars": {"question": "Why?"}}])


class RunOptions(ForeignSpec):
    """How the tests run."""

    max_concurrency: Annotated[Positive, Field(le=MAX_CONCURRENCY)] | None = key(
        "How many calls run at once. Default: 4.", 8, alias="maxConcurrency"
    )
    repeat: Repeat | None = key("How many times to run each test. Each must pass.", 3)
    cache: Flag | None = key("evalens has no cache: a run always calls.", False)
    delay: Any = idle_key("Milliseconds to wait after each call.", 100)


class EvaluateOptions(RunOptions):
    """How the tests run."""

    timeout_ms: Amount | None = key(
        "Milliseconds that one call may take. Default: five minutes.", 30_000, alias="timeoutMs"
    )
    max_eval_time_ms: Any = idle_key("Milliseconds that the whole run may take.", 600_000, alias="maxEvalTimeMs")
    progress_bar: Any = idle_key("Shows progress.", True, alias="showProgressBar")


class CommandLineOptions(RunOptions):
    """Defaults for promptfoo's flags."""

    model_config = ConfigDict(extra="allow")
    grader: Text | None = key("The model that grades, where a test names none.", "openai:gpt-4o-mini")


ProviderItem = Annotated[Text | ProviderSpec, Either("a provider's id, or a mapping with its `id`")]
Providers = Annotated[Text | Annotated[list[ProviderItem], Field(min_length=1)], Either("a list of providers")]
PromptItem = Annotated[Template | PromptSpec, Either("a prompt, or a mapping with `raw` or `id`")]
Prompts = Annotated[
    Template | Annotated[list[PromptItem], Field(min_length=1)] | Annotated[dict[str, Text], Field(min_length=1)],
    Either("a list of prompts"),
]


class ConfigFile(ForeignSpec):
    """A promptfoo config. Each test runs with each prompt on each provider."""

    description: Text | None = key("What it is for.", "The support bot's answers on refunds")
    providers: Providers | None = key("The models or apps under test.", ["openai:gpt-4o-mini"])
    targets: Providers | None = key("Another name for `providers`.", ["openai:gpt-4o-mini"])
    prompts: Prompts | None = key(
        "Nunjucks templates, or their files. Default: `{{prompt}}`.", ["Answer: {{ question }}"]
    )
    tests: Tests | None = key("The tests, and files of them: YAML, JSON, JSONL or CSV.", ["file://tests.csv"])
    default_test: TestItem | None = key(
        "What every test starts from.", {"assert": [{"type": "is-json"}]}, alias="defaultTest"
    )
    scenarios: Annotated[list[Annotated[Scenario | Text, Either("a scenario")]] | Text, Either("a list")] | None = key(
        "Tests that each run with several sets of variables.", ["file://scenarios.yaml"]
    )
    env: dict[str, Text] | None = key(
        "Environment variables for the providers.", {"OPENAI_BASE_URL": "http://localhost:8080/v1"}
    )
    evaluate_options: EvaluateOptions | None = key("How the tests run.", {"maxConcurrency": 8}, alias="evaluateOptions")
    command_line: CommandLineOptions | None = key(
        "Defaults for promptfoo's flags.", {"repeat": 3}, alias="commandLineOptions"
    )
    templates: Json = key(
        "A place for assertions that `$ref` points to.", {"polite": {"type": "is-json"}}, alias="assertionTemplates"
    )
    filters: dict[str, Text] | None = key(
        "Filters in JavaScript. A template that uses one is not supported.",
        {"shout": "shout.js"},
        alias="nunjucksFilters",
    )
    tags: Json = key("Labels for the whole config.", {"team": "support"})
    metadata: Json = key("Anything to keep with the config.", {"owner": "support"})
    json_schema: Json = key("The address of its JSON Schema.", "config-schema.json", alias="$schema")
    extensions: Any = unsupported_key("Code that runs around the suite and each test.", ["file://hooks.py:run"])
    redteam: Any = unsupported_key("Generated attacks.", {"plugins": ["pii"]})
    output_path: Any = idle_key("Files that promptfoo writes its results to.", "results.json", alias="outputPath")
    derived_metrics: Any = idle_key(
        "Formulas over named metrics.", [{"name": "f1", "value": "a * b"}], alias="derivedMetrics"
    )
    sharing: Any = idle_key("Where promptfoo shares results.", False)
    tracing: Any = idle_key("Collects traces.", {"enabled": True})
    write_latest: Any = idle_key("Keeps results for promptfoo's viewer.", True, alias="writeLatestResults")
