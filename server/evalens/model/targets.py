"""What users write under `target`, `judge` and `embeddings`."""

from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from evalens.model.assertions import CallSpec
from evalens.model.fields import (
    Amount,
    Command,
    Count,
    Function,
    Json,
    JsonPath,
    JsonSchema,
    JsonTemplate,
    Name,
    Positive,
    Size,
    Template,
    Text,
)
from evalens.model.shapes import Mark, Spec, key, refuse, shape_of
from evalens.model.templates import is_template, read_template

# Of a program's command. These are EvalArc's limits, so that a candidate starts under either tool.
MAX_ARGUMENTS = 64
MAX_COMMAND_LENGTH = 8192
_USUAL_STEPS = 12


def _web_address(url: str) -> str:
    if "${env:" in url or is_template(url):
        return url
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise refuse("This is not a web address like `http://localhost:3000/chat`.")
    return url


Url = Annotated[Text, AfterValidator(_web_address)]
Method = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE"],
    BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value),
]


def _type() -> Any:
    return key("What kind of thing is under test.", "python", ...)


def _timeout() -> Any:
    return key("Seconds that one call may take before it is ended and counts as an error.", 120, 60.0)


def _retries(default: int) -> Any:
    return key("How often to try again after a 408, 409, 429, 5xx or a lost connection. 0 is never.", 5, default)


def _env() -> Any:
    return key("More environment variables for the process.", {"MODEL": "${env:MODEL}"}, {})


class TargetSpec(Spec):
    type: str
    name: Name | None = key("Its name in results and for `--target`. Default: its model, or its type.", "staging")
    timeout: Size = _timeout()
    max_output_bytes: Positive = key("A reply that is larger than this is an error.", 100_000, 10_000_000)

    @property
    def default_name(self) -> str:
        return self.type

    @property
    def keeps_history(self) -> bool:
        return True

    @property
    def reports_cost(self) -> bool:
        """Whether a reply of its can say what it cost."""
        return False

    def mentions(self, *names: str) -> bool:
        """Whether its templates use any of these variables."""
        marked = shape_of(type(self)).marked(self.model_dump())
        readings = [read_template(text) for _, mark, text in marked if mark is Mark.TEMPLATE]
        return any(name in (*reading.needs, *reading.optional) for reading in readings for name in names)


class Echo(TargetSpec):
    """Answers with its input. For trying out assertions, and for grading outputs that you already have."""

    type: Literal["echo"] = _type()


class ProcessSpec(TargetSpec):
    protocol: Literal["text", "json"] = key(
        "With `json`, it gets `{input, messages, vars, session}` and gives `{output, tool_calls, usage, cost_usd}`.",
        "json",
        "text",
    )
    env: dict[str, Text] = _env()

    @property
    def keeps_history(self) -> bool:
        return self.protocol == "json"

    @property
    def reports_cost(self) -> bool:
        return self.protocol == "json"


class CommandTarget(ProcessSpec):
    """Runs a program for each call, in this file's folder, with the input on stdin and the output on stdout."""

    type: Literal["command"] = _type()
    command: Command = key("The program and its arguments. No shell is involved.", ["node", "app.js"], ...)


class PythonTarget(ProcessSpec):
    """Calls a Python function, sync or async, with the input. A result that is not text becomes JSON."""

    type: Literal["python"] = _type()
    function: Function = key("The file or module, and the function in it.", "app.py:answer", ...)
    python: Name | None = key("The interpreter. Default: the project's `.venv`, else the active one.", "env/bin/python")


def check_arguments(command: list[str]) -> list[str]:
    if len(command) > MAX_ARGUMENTS or sum(map(len, command)) > MAX_COMMAND_LENGTH:
        raise refuse(f"A command has at most {MAX_ARGUMENTS} arguments, and {MAX_COMMAND_LENGTH:,} characters in all.")
    for index, argument in enumerate(command):
        if not argument or "\0" in argument:
            raise refuse("An argument cannot be empty, or have a NUL character in it.", index)
    return command


Backend = Literal["docker", "local"]
Folder = Annotated[Name, Mark.FOLDER]


class Patch(Spec):
    """A replacement in the frozen copy of a candidate. Its own files stay as they are."""

    file: Name = key("The file, relative to the candidate's folder.", "main.py", ...)
    old: Name = key("Text that is in the file exactly once.", "if key in data:", ...)
    new: Text = key("What takes its place.", "if True:", ...)


class ProgramTarget(TargetSpec):
    """Runs the program in a folder, from a frozen copy, in a Docker sandbox. What it does wrong fails the case."""

    usual = ("image",)
    type: Literal["program"] = _type()
    candidate: Folder = key("The folder that holds the program.", "solution", ...)
    command: Annotated[Command, AfterValidator(check_arguments)] | None = key(
        "How to start it if it has no `evalarc.toml`. `{python}`, `{workspace}` and `{state}` are filled in."
        " Default: its `main.py`.",
        ["node", "main.js"],
    )
    protocol: Literal["text", "lines"] = key(
        "`text`: one run for each case, from stdin to stdout. `lines`: each turn is a line of JSON each way.",
        "lines",
        "text",
    )
    environment: Function | None = key(
        "A Python class that is made from the case's input, and answers the program's tool calls.", "world.py:Shop"
    )
    max_steps: Positive = key("With an `environment`: the most actions, with the one that finishes.", 20, _USUAL_STEPS)
    backend: Backend = key(
        "`local` runs it on this machine with no isolation, and only with `--trust-local`.", "local", "docker"
    )
    image: Name | None = key("The Docker image. It is never pulled.", "python:3.12-slim")
    env: dict[str, Text] = key("Its environment variables. It gets none of the host's.", {"MODE": "fast"}, {})
    patch: list[Patch] = key("Replacements in the frozen copy.", [{"file": "main.py", "old": "<=", "new": "<"}], [])
    timeout: Size = key("Seconds for one answer, or to exit. Taking longer fails the case.", 2, 10.0)
    case_timeout: Size = key("Seconds for all the answers of a case. Taking longer fails it.", 20, 60.0)
    max_output_bytes: Positive = key("The most stdout and stderr of one process. More fails the case.", 4096, 1_048_576)
    memory_mb: Annotated[Positive, Field(ge=8)] = key("The sandbox's memory, in MiB.", 512, 256)
    cpus: Annotated[Size, Field(ge=0.01)] = key("How many processor cores the sandbox may keep busy.", 0.5, 1.0)
    processes: Positive = key("The most processes and threads in the sandbox.", 16, 64)
    state_mb: Positive = key("The most that it may keep in its `{state}` folder, in MiB.", 16, 256)

    @property
    def keeps_history(self) -> bool:
        return self.protocol == "lines" and self.environment is None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.backend == "docker" and self.image is None:
            raise refuse("Name the sandbox's `image`, such as `python:3.12-slim`.", "type", code="missing-key")
        if self.environment and "protocol" in self.model_fields_set and self.protocol != "lines":
            raise refuse("An `environment` speaks to the program in `lines`.", "protocol")
        if self.max_steps != _USUAL_STEPS and not self.environment:
            raise refuse("`max_steps` goes with an `environment`.", "max_steps")
        return self


class ResponseMap(Spec):
    """Where things are in a JSON reply."""

    usual = ("output",)
    output: JsonPath | None = key("The output. Default: the whole body.", "$.answer")
    tool_calls: JsonPath | None = key("The list of tool calls, each with a `name` and `args`.", "$.steps")
    usage: JsonPath | None = key("The token counts, as `input_tokens` and `output_tokens`.", "$.usage")
    cost_usd: JsonPath | None = key("The call's cost, in USD.", "$.cost")
    state: JsonPath | None = key("What assertions see with `of: state`.", "$.cart")


class HttpTarget(TargetSpec):
    """Sends a request. Its templates can use `input`, `messages`, `session` and the case's variables."""

    usual = ("body",)
    type: Literal["http"] = _type()
    url: Annotated[Url, Mark.TEMPLATE] = key(
        "Where to send it. Values that are rendered into it are percent-encoded.", "http://localhost:3000/chat", ...
    )
    method: Method = key("The HTTP method.", "PUT", "POST")
    headers: dict[str, Template] = key("Headers to send.", {"Authorization": "Bearer ${env:APP_TOKEN}"}, {})
    body: JsonTemplate = key(
        "A list or mapping is rendered and then sent as JSON, or as a form if the Content-Type is one."
        " Text is sent as it is. Default: the input, except for GET.",
        {"message": "{{ input }}"},
    )
    response: ResponseMap = key(
        "Where things are in a JSON reply.", {"output": "$.answer"}, ResponseMap.model_construct()
    )
    retries: Count = _retries(0)

    @property
    def keeps_history(self) -> bool:
        return self.mentions("messages", "session")

    @property
    def reports_cost(self) -> bool:
        return self.response.cost_usd is not None

    @field_validator("body")
    @classmethod
    def _not_json_by_hand(cls, body: Any) -> Any:
        if isinstance(body, str) and is_template(body) and body.lstrip()[:1] in "{[" and '"{{' in body:
            raise refuse("A quote in the input would break this JSON. Write the body as a mapping, not as text.")
        return body


class McpTarget(TargetSpec):
    """Calls a tool of an MCP server, which is started by `command` or reached at `url`."""

    usual = ("command", "args")
    type: Literal["mcp"] = _type()
    tool: Name = key("The tool's name.", "search", ...)
    args: dict[str, JsonTemplate] | None = key(
        "The tool's arguments. Default: the case's `input_json`.", {"query": "{{ input }}"}
    )
    command: Command | None = key("The server's program and its arguments.", ["python", "server.py"])
    env: dict[str, Text] = _env()
    url: Url | None = key("The address of a Streamable HTTP server.", "http://localhost:8000/mcp")
    headers: dict[str, Text] = key("Headers to send to it.", {"Authorization": "Bearer ${env:MCP_TOKEN}"}, {})

    @property
    def keeps_history(self) -> bool:
        return self.mentions("messages", "session")

    @model_validator(mode="after")
    def _one_server(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise refuse("Give the server as `command` or as `url`, and not as both.", "type", code="missing-key")
        return self


class Price(Spec):
    """USD per million tokens."""

    input: Amount = key("USD per million input tokens.", 0.15, ...)
    output: Amount = key("USD per million output tokens.", 0.6, ...)


class Tool(Spec):
    """A tool that the model may call."""

    usual = ("description", "parameters")
    name: Name = key("Its name.", "get_order", ...)
    description: Text | None = key("What it does, for the model.", "Look up an order by its id.")
    parameters: JsonSchema = key(
        "A JSON Schema of its arguments. Default: it has none.",
        {"type": "object", "properties": {"id": {"type": "string"}}},
    )


class Mock(CallSpec):
    """What a tool answers. The first mock that matches a call is used."""

    usual = ("args",)
    result: JsonTemplate = key("The answer. What is not text is sent as JSON.", {"status": "shipped"}, ...)


class ServiceSpec(Spec):
    model: Name = key("The model's name.", "gpt-4o-mini", ...)
    base_url: Url | None = key("The address of a compatible server. Default: the vendor's.", "http://localhost:8080/v1")
    api_key: Text | None = key(
        "The key. Default: the vendor's usual variable, but only for the vendor's own host.", "${env:MY_KEY}"
    )
    headers: dict[str, Text] = key("More headers to send.", {"OpenAI-Project": "evals"}, {})
    params: dict[str, Json] = key("More fields for the request, sent as they are.", {"temperature": 0}, {})
    price: Price | None = key("USD per million tokens. Default: the list price, if known.", {"input": 1, "output": 2})
    retries: Count = _retries(2)

    @field_validator("params")
    @classmethod
    def _no_own_fields(cls, params: dict[str, Any]) -> dict[str, Any]:
        for name in ("model", "messages", "input", "tools", "max_tokens"):
            if name in params:
                raise refuse(f"evalens sets `{name}` from its own keys. Take it out of `params`.", name)
        if params.get("stream") or params.get("n", 1) != 1:
            name = "stream" if params.get("stream") else "n"
            raise refuse("evalens asks for one whole reply. For several, use `repeat`.", name)
        if not isinstance(params.get("max_completion_tokens") or 0, int):
            raise refuse("This takes a whole number, with no quotes.", "max_completion_tokens")
        return params


class ModelSpec(ServiceSpec, TargetSpec):
    max_tokens: Positive | None = key(
        "The most tokens in a reply. Default: 4096 for `anthropic` and under a budget, else no limit.", 500
    )
    tools: list[Tool] = key("The tools that it may call.", [{"name": "get_order"}], [])
    mocks: list[Mock] | None = key(
        "The tools' answers. With mocks the tool loop runs; without, the first reply is graded.",
        [{"name": "get_order", "result": "shipped"}],
    )
    max_steps: Positive = key("The most replies in one turn's tool loop. Needing more fails the case.", 4, 10)

    @property
    def default_name(self) -> str:
        return self.model


class OpenAi(ModelSpec):
    """A model behind OpenAI's Chat Completions API, at OpenAI or on any compatible server."""

    type: Literal["openai"] = _type()


class Anthropic(ModelSpec):
    """A model behind Anthropic's Messages API."""

    type: Literal["anthropic"] = _type()
    model: Name = key("The model's name.", "claude-haiku-4-5", ...)
    base_url: Url | None = key("A compatible server, without `/v1`. Default: Anthropic's.", "http://localhost:8080")


class Embeddings(ServiceSpec):
    """A model behind OpenAI's embeddings API, at OpenAI or on any compatible server."""

    model: Name = key("The model's name.", "text-embedding-3-small", ...)
    timeout: Size = _timeout()


def is_outside_budget(spec: TargetSpec) -> bool:
    """Whether it may spend money that evalens cannot see."""
    is_sandboxed = isinstance(spec, ProgramTarget) and spec.backend == "docker"
    return not spec.reports_cost and not isinstance(spec, ModelSpec | Echo) and not is_sandboxed


AnyTarget = Echo | CommandTarget | PythonTarget | HttpTarget | OpenAi | Anthropic | McpTarget | ProgramTarget
