"""Makes a target's spec of a provider's id and settings."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from evalens.formats.foreign.reading import unsupported
from evalens.formats.promptfoo import uses
from evalens.formats.promptfoo.uses import TOOL, Found
from evalens.formats.validation import suggest
from evalens.model.foreign import prompted
from evalens.model.foreign.code import Code
from evalens.model.javascript import to_string
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import map_text, texts_in

_ENV = re.compile(r"""\{\{\s*env(?:\.(\w+)|\[['"](\w+)['"]\])\s*\}\}""")
_WORD = re.compile(r""""([^"]*)"|'([^']*)'|([^\s"']+)""")
_OWN = ("echo", "exec", "python", "file", "http", "https")
_OTHERS = (
    *("a2a", "abliteration", "agentic", "ai21", "aimlapi", "alibaba", "alicloud", "aliyun", "atlascloud", "bam"),
    *("bedrock", "bedrock-agent", "browser", "cerebras", "cloudera", "cloudflare-ai", "cloudflare-gateway", "cohere"),
    *("cometapi", "dashscope", "databricks", "deepseek", "docker", "elevenlabs", "envoy", "f5", "fal", "fireworks"),
    *("github", "golang", "helicone", "hf", "huggingface", "hyperbolic", "jfrog", "litellm", "llama", "llamaapi"),
    *("localai", "mcp", "meta", "minimax", "mistral", "mlflow-gateway", "modelslab", "moonshot", "n8n", "novita"),
    *("nscale", "nvidia", "openclaw", "opencode", "openinterpreter", "orcarouter", "package", "palm", "perplexity"),
    *("portkey", "promptfoo", "quiverai", "qwak", "replicate", "ruby", "sagemaker", "sequence", "slack", "snowflake"),
    *("togetherai", "transformers", "transformers.js", "truefoundry", "typesafe", "vercel", "vertex", "voyage"),
    *("watsonx", "webhook", "websocket", "ws", "wss", "xai"),
)
_HTTP_KEYS = ("url", "method", "headers", "queryParams", "body", "transformResponse", "responseParser", "maxRetries")

Made = tuple[type[prompted.Prompted], dict[str, Any]]


def normal_provider(written: Any) -> Any:
    """`{echo: {config: ...}}` is another way to write `{id: echo, config: ...}`."""
    if isinstance(written, dict) and len(written) == 1 and "id" not in written:
        ((name, settings),) = written.items()
        if isinstance(settings, dict) and name != "config":
            return {"label": settings.get("id")} | settings | {"id": name}
    return written


def with_env(value: Any, env: Mapping[str, str]) -> Any:
    """The config's own `env` comes first. Any other variable is looked up when the run starts."""

    def value_of(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        return with_env(env[name], {}) if name in env else f"${{env:{name}}}"

    return map_text(value, lambda text: _ENV.sub(value_of, text) if "{{" in text else text)


class Maker:
    """For one provider with one set of settings. What it cannot do is in `found`."""

    def __init__(self, name: str, config: dict[str, Any], env: dict[str, str], at: KeyPath) -> None:
        """`config` has its files and its environment filled in."""
        self.name, self.config, self.env, self.at = name, config, env, at
        self.found: list[Found] = []

    def make(self) -> Made | None:
        name, id_path = self.name, (*self.at, "id")
        family, _, rest = name.partition(":")
        if name == "echo":
            return prompted.PromptedEcho, {"type": "echo"}
        if family in ("http", "https"):
            return self._http()
        if family == "exec":
            return self._program(rest)
        file = rest if family == "python" else name.removeprefix(uses.PREFIX)
        if family in ("python", "file") and (code := uses.code_in_file(file, "call_api")):
            return self._code(code, file)
        # Its specs take time to import, and a config that tests an app has no use for them.
        from evalens.formats.promptfoo import vendors

        if family in vendors.VENDORS:
            self.found += self._no_templates()
            return vendors.chat(family, rest, self.config, self.env, self.at, self.found)
        if family not in _OTHERS and (code := uses.code_in_file(file, "call_api")):
            return self._code(code, file)
        if family in (*_OTHERS, "file"):
            message = f"evalens does not support the provider `{name}`, so its results are errors."
            self.found.append(unsupported(message, id_path))
        else:
            fix, advice = suggest(family, (*_OWN, *vendors.VENDORS), "evalens runs")
            message = f"Unknown provider `{name}`.{advice}"
            self.found.append(Finding("unknown-target", message, id_path, word=family, fix=fix))
        return None

    def _no_templates(self, only_env: bool = False) -> Iterator[Finding]:
        for path, text in texts_in(self.config, (*self.at, "config")):
            if re.search(r"\{[{%][^}]*\benv\b" if only_env else r"\{\{\s*[\w(]|\{%", text):
                yield unsupported("In these settings evalens fills in only a plain `{{ env.NAME }}`.", path)

    def _code(self, code: Code, file: str) -> Made:
        self.found += (uses.file_use(file, (*self.at, "id")), *self._no_templates(only_env=True))
        fields = {"type": code.language, "language": code.language, "function": code.function, "protocol": "json"}
        return prompted.PromptedCode, fields | {"python": self.config.get("pythonExecutable"), "config": self.config}

    def _program(self, line: str) -> Made | None:
        if not (command := ["".join(parts) for parts in _WORD.findall(line)]):
            self.found.append(Finding("wrong-value", "`exec:` needs a command after it.", (*self.at, "id")))
            return None
        return prompted.PromptedProgram, {"type": "exec", "command": command, "protocol": "json", "config": self.config}

    def _http(self) -> Made | None:
        from evalens.model.foreign.prompted_http import PromptedHttp

        config, at = self.config, (*self.at, "config")
        url = config.get("url") or (self.name if "://" in self.name else None)
        wrong = [name for name in ("headers", "queryParams") if not isinstance(config.get(name, {}), dict)]
        for name in config.keys() - _HTTP_KEYS:
            self.found.append(unsupported(f"evalens does not support `{name}` for `http`.", (*at, name), "key"))
        if wrong:
            self.found.append(Finding("wrong-value", f"`{wrong[0]}` must be a mapping.", (*at, wrong[0])))
        if not isinstance(url, str):
            self.found.append(Finding("missing-key", "`http` needs a `url` in its `config`.", self.at, "first line"))
            return None
        method = str(config.get("method") or ("GET" if config.get("body") is None else "POST")).upper()
        if method != "GET" and config.get("body") is None:
            self.found.append(Finding("missing-key", f"{TOOL} needs a `body` for {method}.", self.at, "first line"))
        request = {"url": url, **{name: config.get(name) for name in ("headers", "queryParams", "body")}}
        for path, text in texts_in(request, at):
            self.found += (one for one in uses.check_template(text, path) if getattr(one, "value", None) != "prompt")
        retries = config.get("maxRetries")
        fields = {"type": "http", "url": url, "method": method, "retries": retries if type(retries) is int else 0}
        headers = {} if wrong else {name: to_string(one) for name, one in config.get("headers", {}).items()}
        fields |= {"headers": headers, "query": config.get("queryParams"), "body": config.get("body")}
        for name in ("responseParser", "transformResponse"):
            if text := str(config.get(name) or ""):
                fields["read_response"] = code = uses.response_code(text)
                self.found += uses.check_code(text, code, (*at, name))
        return PromptedHttp, fields
