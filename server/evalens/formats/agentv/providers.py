"""targets.yaml, as it is written."""

from typing import Any, Literal

from evalens.formats.agentv.fields import Prose, TargetName, Word
from evalens.formats.foreign.reading import ForeignSpec, idle_key, unsupported_key
from evalens.model.fields import Amount, Count, Json, Positive, Size
from evalens.model.shapes import key

# The targets in one chain of `use_target`. People have one or two.
MAX_ALIASES = 16

Provider = Literal["openai", "azure", "anthropic", "openrouter", "gemini", "mock", "cli"]
ALIASES = {"azure-openai": "azure", "google": "gemini", "google-gemini": "gemini"}
AGENTS = (
    *("claude", "claude-cli", "claude-code", "claude-sdk", "cc-mirror", "codex", "codex-cli", "copilot", "copilot-cli"),
    *("copilot-sdk", "copilot_sdk", "copilot-log", "pi", "pi-coding-agent", "pi-cli", "vscode", "vscode-insiders"),
    *("agentv", "replay"),
)
# Of each group, a provider needs one key.
NEEDS: dict[str, tuple[tuple[str, ...], ...]] = {
    "openai": (("api_key",), ("model", "deployment")),
    "azure": (("endpoint", "resource"), ("api_key",), ("deployment", "model")),
    "anthropic": (("api_key",), ("model", "deployment")),
    "openrouter": (("api_key",), ("model",)),
    "gemini": (("api_key",),),
    "cli": (("command",),),
}
_OF_MODELS = ("openai", "azure", "anthropic", "openrouter", "gemini")
# The providers that read each key which not all of them do.
READ_BY: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("model", "api_key", "temperature", "max_output_tokens", "max_retries"), _OF_MODELS),
    **dict.fromkeys(("command", "cwd", "files_format"), ("cli",)),
    **dict.fromkeys(("base_url", "endpoint", "resource"), ("openai", "azure")),
    "thinking_budget": ("anthropic",),
    "response": ("mock",),
}


def _retry_key() -> Any:
    return idle_key("Tunes the retries.", 2)


class ProviderSpec(ForeignSpec):
    """A target or a judge."""

    usual = ("provider",)
    name: Word = key("What suites call it.", "llm", ...)
    provider: Provider | None = key("What kind of thing it is. Coding agents are not supported.", "openai")
    use_target: TargetName | None = key("Another target, which this one stands for.", "${{ TARGET }}")
    grader_target: TargetName | None = key("Its judge. Default: the `judge` of evalens.yaml, else itself.", "grader")
    workers: Positive | None = key("How many tests run at once, unless the suite says.", 4)
    model: Word | None = key("The model's name.", "${{ OPENAI_MODEL }}")
    api_key: Word | None = key("The key.", "${{ OPENAI_API_KEY }}")
    base_url: Word | None = key("For `openai`: a compatible server.", "http://localhost:8080/v1")
    endpoint: Word | None = key("For `azure`: its address. For `openai`: as `base_url`.", "${{ AZURE_ENDPOINT }}")
    resource: Word | None = key("For `azure`: its resource's name, in place of `endpoint`.", "${{ AZURE_RESOURCE }}")
    deployment: Word | None = key("For `azure`: the deployment, in place of `model`.", "${{ AZURE_DEPLOYMENT }}")
    temperature: Amount | None = key("The model's temperature.", 0)
    max_output_tokens: Positive | None = key("The most tokens in a reply.", 500)
    thinking_budget: Positive | None = key("For `anthropic`: the most tokens to think with.", 2000)
    max_retries: Count = key("How often to try a model again.", 5, 3)
    response: Prose | None = key("For `mock`: its answer to everything.", "Hello")
    command: Word | None = key(
        "For `cli`: a shell line that writes its answer to `{OUTPUT_FILE}`."
        " It can use `{PROMPT}`, `{PROMPT_FILE}`, `{EVAL_ID}`, `{ATTEMPT}` and `{FILES}`.",
        "python agent.py {PROMPT_FILE} {OUTPUT_FILE}",
    )
    cwd: Word | None = key("For `cli`: where it runs, from the suite's folder.", "..")
    files_format: Word = key("How `{FILES}` gives each file, by `{path}` and `{basename}`.", "--file {path}", "{path}")
    timeout_seconds: Size = key("Seconds that one call may take.", 60, 600.0)
    judge_target: TargetName | None = key("An older name for `grader_target`.", "grader")
    provider_batching: Any = unsupported_key("Runs the command once for all tests.", True)
    version: Any = idle_key("Azure's API version.", "v1")
    api_format: Any = idle_key("Which of OpenAI's APIs to call.", "chat")
    healthcheck: Any = idle_key("A check before the first test.", {"command": "python --version"})
    fallback_targets: Any = idle_key("Targets to try after an error.", ["backup"])
    verbose: Any = idle_key("More logging.", True)
    keep_temp_files: Any = idle_key("Keeps the prompt's and the answer's files.", True)
    subagent_mode_allowed: Any = idle_key("For AgentV's own skills.", False)
    retry_initial_delay_ms: Any = _retry_key()
    retry_max_delay_ms: Any = _retry_key()
    retry_backoff_factor: Any = _retry_key()
    retry_status_codes: Any = _retry_key()


class TargetsSpec(ForeignSpec):
    """AgentV's targets."""

    targets: list[ProviderSpec] | None = key("The targets and judges.", [{"name": "default", "provider": "mock"}])
    schema_: Json = key("Names the format.", "agentv-targets-v2.2", alias="$schema")
