"""A case, its judge and its adapter, as they are written."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from evalens.formats.foreign.reading import ForeignSpec
from evalens.formats.hasna.assertions import AnyWritten
from evalens.formats.limits import MAX_REPEAT
from evalens.model.fields import Amount, Command, Count, Json, Name, Positive, Size, Text
from evalens.model.shapes import Either, key, refuse
from evalens.model.targets import Method, Url

JUDGE_MODEL = "claude-sonnet-4-6"


def _type() -> Any:
    return key("What kind of thing is under test.", "http", ...)


def _timeout(default: float) -> Any:
    return key("Milliseconds that one call may take.", 5000, default)


class HttpAdapter(ForeignSpec):
    """Sends the case to an app as JSON."""

    type: Literal["http"] = _type()
    url: Url = key("Where to send it.", "http://localhost:3000/chat", ...)
    method: Method = key("The HTTP method.", "PUT", "POST")
    headers: dict[str, Text] = key("Headers to send.", {"X-Team": "evals"}, {})
    responseMode: Literal["json", "text"] = key("With `text`, the output is the whole body.", "text", "json")
    inputPath: Text | None = key("Where the input goes in the request. Default: in `messages`.", "query.text")
    outputPath: Text | None = key("Where the output is in the reply. Default: the usual places.", "data.items[-1].text")
    timeoutMs: Size = _timeout(60_000.0)

    @model_validator(mode="after")
    def _has_body(self) -> Self:
        if self.method == "GET":
            raise refuse("A GET has no body to carry the input. In @hasna/evals each call is an error.", "method")
        return self


class ModelAdapter(ForeignSpec):
    systemPrompt: Text = key("Sent before the case.", "Answer briefly.", "")
    maxTokens: Positive = key("The most tokens in a reply.", 500, 4096)
    apiKey: Text | None = key("The key. Default: the vendor's usual variable.", "${env:MY_KEY}")


class AnthropicAdapter(ModelAdapter):
    """A model behind Anthropic's Messages API."""

    type: Literal["anthropic"] = _type()
    model: Name = key("The model's name.", "claude-haiku-4-5", ...)


class OpenAiAdapter(ModelAdapter):
    """A model behind OpenAI's Chat Completions API, at OpenAI or on a compatible server."""

    type: Literal["openai"] = _type()
    model: Name = key("The model's name.", "gpt-4o-mini", ...)
    baseURL: Url | None = key("A compatible server. It gets no key but `apiKey`.", "http://localhost:11434")


class McpAdapter(ForeignSpec):
    """Calls a tool of an MCP server, which is started in the project's root."""

    type: Literal["mcp"] = _type()
    command: Command = key("The server's program and its arguments.", ["node", "server.js"], ...)
    tool: Name = key("The tool's name.", "search", ...)
    inputMapping: dict[str, Json] | None = key(
        "Its arguments. A value that is exactly `{{input}}` is the input. Default: that, as `input`.",
        {"query": "{{input}}"},
    )
    timeoutMs: Size = _timeout(30_000.0)


class FunctionAdapter(ForeignSpec):
    """Calls a JavaScript function with the input, in Node. A result that is not text becomes JSON."""

    type: Literal["function"] = _type()
    modulePath: Name = key("Its file, from the project's root or else from this file's folder.", "app.js", ...)
    exportName: Name = key("The name that it is exported as.", "answer", "default")


class CliAdapter(ForeignSpec):
    """Runs a line in bash, in the project's root. The input is on stdin, and the output is stdout, trimmed."""

    type: Literal["cli"] = _type()
    command: Name = key("The line. `{{input}}` gives the input as one word.", "node app.js {{input}}", ...)
    timeoutMs: Size = _timeout(30_000.0)
    env: dict[str, Text] = key("More environment variables.", {"MODE": "test"}, {})


Adapter = HttpAdapter | AnthropicAdapter | OpenAiAdapter | McpAdapter | FunctionAdapter | CliAdapter


class JudgeSpec(ForeignSpec):
    """A model that passes or fails the output, once all the assertions have passed."""

    rubric: Name = key("What must be true of the output.", "Names Oslo as the capital.", ...)
    provider: Literal["anthropic", "openai"] | None = key(
        "Whose API. Default: `anthropic`. With only a `rubric`, the `judge` of evalens.yaml comes first.", "openai"
    )
    model: Name | None = key(f"The model's name. Default: `{JUDGE_MODEL}`.", "gpt-4o-mini")
    apiKey: Text | None = key("The key. Default: the vendor's usual variable.", "${env:MY_KEY}")


class TurnSpec(ForeignSpec):
    """One message of a transcript."""

    usual = ("content",)
    role: Literal["user", "assistant"] = key("Who says it.", "user", ...)
    content: Text | None = key("What is said.", "My cat is Miso.")
    expected: Text | None = key("A note for the reader. Nothing checks it.", "Asks for the order's number")


class CaseSpec(ForeignSpec):
    """One case."""

    usual = ("input", "assertions")
    id: Name = key("Its name in results.", "capital", ...)
    input: Text | None = key("The prompt.", "What is the capital of Norway?")
    turns: list[TurnSpec] = key(
        "A transcript, sent in one call in place of `input`.", [{"role": "user", "content": "Hello"}], []
    )
    expected: Json = key("What a good answer is, for the judge. It is never compared with the output.", "Names Oslo")
    assertions: list[AnyWritten] = key("Checks that must all pass.", [{"type": "contains", "value": "Oslo"}], [])
    judge: JudgeSpec | None = key("A model that passes or fails the output.", {"rubric": "Names Oslo."})
    adapter: Annotated[Adapter, Either("a mapping with a `type`")] | None = key(
        "What is under test. Default: the `target` of evalens.yaml.", {"type": "cli", "command": "node app.js"}
    )
    repeat: Annotated[Count, Field(le=MAX_REPEAT)] = key("How many times to run it.", 3, 1)
    passThreshold: Amount = key("The share of the repeats that must pass.", 0.6, 1.0)
    tags: list[Text] = key("Names to select it by.", ["smoke"], [])
    metadata: dict[str, Json] = key("Anything else.", {"ticket": 412}, {})

    @cached_property
    def adapter_key(self) -> tuple[str, str] | None:
        """Its adapter's name and settings. Cases for which these are equal share a target."""
        if self.adapter is None:
            return None
        return vars(self.adapter).get("model", self.adapter.type), self.adapter.model_dump_json()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.input and not self.turns:
            raise refuse("A case needs `input` or `turns`.", "input" if self.input == "" else "id", code="missing-key")
        if self.repeat > 1 and self.passThreshold == 0:
            message = "At 0 this checks nothing. @hasna/evals passes the case even if every attempt fails."
            raise refuse(message, "passThreshold", code="checks-nothing")
        if self.repeat > 1 and self.passThreshold > 1:
            raise refuse("This is a share, from 0 to 1, so the case could never pass.", "passThreshold")
        for index, turn in enumerate(self.turns):
            if turn.content is None and (turn.role == "user" or not index or self.turns[index - 1].content is None):
                raise refuse("This turn needs `content`.", "turns", index, code="missing-key")
        return self
