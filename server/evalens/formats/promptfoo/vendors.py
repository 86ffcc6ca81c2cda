"""The hosted models that promptfoo names, and the requests that it makes of them."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from evalens.formats.foreign.reading import unsupported
from evalens.formats.lints import warning
from evalens.formats.promptfoo.uses import Found
from evalens.formats.validation import nearest
from evalens.model.foreign.chat import GEMINI, OPENROUTER
from evalens.model.foreign.hosted import HostedEmbeddings
from evalens.model.foreign.prompted import Prompted
from evalens.model.foreign.prompted_chat import PromptedAnthropic, PromptedOpenAi
from evalens.model.targets import Price
from evalens.syntax.spans import Finding, KeyPath


class Vendor(NamedTuple):
    """The fields of `Hosted`."""

    vendor_url: str | None
    url_variables: tuple[str, ...]
    key_variables: tuple[str, ...]
    url_path: str = ""


_AZURE = Vendor(None, (), ("AZURE_API_KEY",))
VENDORS = {
    "openai": Vendor(None, ("OPENAI_API_BASE_URL", "OPENAI_BASE_URL"), ("OPENAI_API_KEY",)),
    "anthropic": Vendor(None, ("ANTHROPIC_BASE_URL",), ("ANTHROPIC_API_KEY",)),
    "azure": _AZURE,
    "azureopenai": _AZURE,
    "ollama": Vendor("http://localhost:11434/v1", ("OLLAMA_BASE_URL",), (), "/v1"),
    "openrouter": Vendor(OPENROUTER, (), ("OPENROUTER_API_KEY",)),
    "groq": Vendor("https://api.groq.com/openai/v1", (), ("GROQ_API_KEY",)),
    "google": Vendor(GEMINI, (), ("GOOGLE_API_KEY", "GEMINI_API_KEY")),
}
_OTHER_APIS = re.compile(
    r"(responses|completion|embeddings?|image|video|assistant|realtime|agents|chatkit|moderation|transcription|live"
    r"|foundry-agent|claude-agent-sdk|claude-code|codex[\w-]*)(:|$)"
)
_EMBEDDINGS = re.compile(r"(openai|ollama):embeddings?:(.+)")
_REASONING = re.compile(r"(^|/)(o[134]|gpt-[5-9])")
# These refuse `temperature`, `top_p` and `top_k`.
_UNSAMPLED = re.compile(r"claude-(opus-4-[789]|[a-z-]+-([5-9]|[1-9]\d))(?![a-z\d])")
_SENT = (
    *("temperature", "top_p", "top_k", "seed", "stop", "stop_sequences", "presence_penalty", "frequency_penalty"),
    *("tools", "tool_choice", "parallel_tool_calls", "functions", "function_call", "response_format", "verbosity"),
    *("reasoning_effort", "max_completion_tokens", "thinking", "logprobs", "service_tier", "user", "metadata"),
)
_OTHER_NAMES = {"num_predict": "max_tokens", "maxOutputTokens": "max_tokens", "topP": "top_p", "stopSequences": "stop"}
_OWN = (
    *("apiKey", "apiKeyEnvar", "apiBaseUrl", "apiHost", "apiVersion", "apiKeyRequired", "organization", "headers"),
    *("max_tokens", "maxRetries", "passthrough", "extra_body", "showThinking", "omitDefaults", "cost", "inputCost"),
    *("outputCost", "isReasoningModel"),
)
_NOT_RUN = ("functionToolCallbacks", "mcp", "systemInstruction", "responseSchema", "output_format", "format", "think")
_MAX_TOKENS = 1024
_AZURE_VERSION = "2024-12-01-preview"
# Azure's own hosts for models, and an address that is all from the user's environment.
_GETS_AZURE_KEY = re.compile(
    r"https://[\w-]+\.((openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)|api\.cognitive\.microsoft\.com)(/.*)?"
    r"|(https://)?\$\{env:\w+\}"
)


def embeddings(name: str, config: dict[str, Any], env: dict[str, str]) -> HostedEmbeddings | None:
    if (found := _EMBEDDINGS.fullmatch(name)) is None:
        return None
    return HostedEmbeddings.model_construct(model=found[2], **_access(VENDORS[found[1]], config, env))


def chat(
    family: str, rest: str, config: dict[str, Any], env: dict[str, str], at: KeyPath, found: list[Found]
) -> tuple[type[Prompted], dict[str, Any]] | None:
    model = rest.removeprefix("messages:" if family == "anthropic" else "chat:")
    if family == "ollama":
        model = model.removeprefix("completion:")
    if _OTHER_APIS.match(model):
        message = f"evalens calls only the chat API of `{family}`, so the results of this provider are errors."
        found.append(unsupported(message, (*at, "id")))
        return None
    if model in ("", "chat", "messages") and not (model := config.get("model", "")):
        found.append(Finding("wrong-value", f"Name the model, as in `{family}:MODEL`.", (*at, "id")))
        return None
    settings = _settings(config, (*at, "config"), found)
    fields = _access(VENDORS[family], settings, env) | _request(family, str(model), settings)
    if VENDORS[family] is _AZURE:
        fields |= _at_azure(str(model), settings, fields, env)
    return PromptedAnthropic if family == "anthropic" else PromptedOpenAi, fields


def _settings(config: dict[str, Any], at: KeyPath, found: list[Found]) -> dict[str, Any]:
    inner = config["generationConfig"] if isinstance(config.get("generationConfig"), dict) else {}
    written = [((*at, "generationConfig", name), one) for name, one in inner.items()]
    written += [((*at, name), one) for name, one in config.items() if name not in ("generationConfig", "model")]
    settings = {}
    for path, value in written:
        name = _OTHER_NAMES.get(str(path[-1]), str(path[-1]))
        if (name, value) == ("responseMimeType", "application/json"):
            settings["response_format"] = {"type": "json_object"}
        elif name in _NOT_RUN or (len(path) > len(at) + 1 and name not in (*_SENT, *_OWN)):
            message = f"evalens does not support `{name}`, so this provider's results are errors."
            found.append(unsupported(message, path, "key"))
        elif name not in (*_SENT, *_OWN):
            fix = nearest(name, (*_SENT, *_OWN), by_start=False) or ""
            advice = f"Did you mean `{fix}`?" if fix else "To send it, put it under `passthrough`."
            found.append(warning("unknown-key", f"evalens does not send `{name}`. {advice}", path, "key", fix))
        elif not isinstance(value, _wanted_type(name)):
            found.append(Finding("wrong-value", f"`{name}` cannot take this kind of value.", path))
        else:
            settings[name] = value
    return settings


def _wanted_type(name: str) -> Any:
    if name in ("headers", "passthrough", "extra_body"):
        return dict
    if name in ("apiKey", "apiKeyEnvar", "apiBaseUrl", "apiHost", "apiVersion", "organization"):
        return str
    if name in ("max_tokens", "maxRetries"):
        return int
    return int | float if name.lower().endswith("cost") else object


def _access(vendor: Vendor, settings: dict[str, Any], env: dict[str, str]) -> dict[str, Any]:
    """The config's own `env` takes the place of the process's."""

    def from_env(names: tuple[str, ...]) -> str | None:
        return next((env[name] for name in names if name in env), None)

    key = from_env(vendor.key_variables)
    if named := settings.get("apiKeyEnvar"):
        key = env.get(named) or f"${{env:{named}}}"
    key = settings.get("apiKey") or key
    host, own = settings.get("apiHost"), from_env(vendor.url_variables)
    url = f"https://{host}/v1" if host else settings.get("apiBaseUrl") or (own and own + vendor.url_path)
    headers = {name: str(value) for name, value in settings.get("headers", {}).items()}
    if "organization" in settings:
        headers["OpenAI-Organization"] = settings["organization"]
    fields = {"base_url": url, "api_key": key, "headers": headers, "retries": settings.get("maxRetries", 2)}
    return fields | vendor._asdict()


def _request(family: str, model: str, settings: dict[str, Any]) -> dict[str, Any]:
    is_reasoning = family != "anthropic" and bool(_REASONING.search(model) or settings.get("isReasoningModel"))
    has_defaults = family not in ("ollama", "google") and not settings.get("omitDefaults") and not is_reasoning
    params = {name: settings[name] for name in _SENT if name in settings}
    if has_defaults and "thinking" not in params and not (family == "anthropic" and "top_p" in params):
        params.setdefault("temperature", 0)
    if _UNSAMPLED.search(model):
        params = {name: one for name, one in params.items() if name not in ("temperature", "top_p", "top_k")}
    elif is_reasoning:
        params.pop("temperature", None)
    limit = settings.get("max_tokens", _MAX_TOKENS if has_defaults and "thinking" not in params else None)
    fields = {"type": "anthropic" if family == "anthropic" else "openai", "model": model}
    prices: list[Any] = [settings.get(name, settings.get("cost")) for name in ("inputCost", "outputCost")]
    return fields | {
        "params": params | settings.get("passthrough", {}) | settings.get("extra_body", {}),
        "max_tokens": None if is_reasoning else limit,
        "shows_thinking": settings.get("showThinking") is not False,
        "price": None if None in prices else Price.model_construct(input=prices[0] * 1e6, output=prices[1] * 1e6),
    }


def _at_azure(deployment: str, settings: dict[str, Any], fields: dict[str, Any], env: dict[str, str]) -> dict[str, Any]:
    host = settings.get("apiBaseUrl") or settings.get("apiHost") or env.get("AZURE_API_HOST") or "${env:AZURE_API_HOST}"
    address = host.rstrip("/") if "://" in host or "apiBaseUrl" in settings else f"https://{host}"
    version = settings.get("apiVersion", _AZURE_VERSION)
    key = fields["api_key"] or (_GETS_AZURE_KEY.fullmatch(address) and "${env:AZURE_API_KEY}")
    return {
        "base_url": f"{address}/openai/deployments/{deployment}?api-version={version}",
        "api_key": None,
        "headers": ({"api-key": key} if key else {}) | fields["headers"],
    }
