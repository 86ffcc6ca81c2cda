"""Apps as @hasna/evals and AgentV call them."""

from typing import Any

from evalens.model.foreign.code import Code
from evalens.model.foreign.launch import Launch
from evalens.model.targets import HttpTarget, TargetSpec
from evalens.model.templates import is_template

PLACEHOLDERS = ("PROMPT", "PROMPT_FILE", "OUTPUT_FILE", "EVAL_ID", "ATTEMPT", "FILES")


class AttachedFile(str):
    """A part of a message. A model gets this text, which holds the file, and a command gets the path."""

    path: str
    is_binary: bool


class ChatEndpoint(HttpTarget):
    """It is sent `messages`, and its answer is looked for in the usual places. Its texts are `literal`."""

    # Keys with dots between them, for an input that is one text, and for the answer.
    input_path: str | None = None
    output_path: str | None = None
    is_text: bool = False

    @property
    def keeps_history(self) -> bool:
        return True


class TextTarget(TargetSpec):
    @property
    def keeps_history(self) -> bool:
        return False


class ShellLine(TextTarget, Launch):
    """Its input is on stdin and in place of `{{input}}`. Its output is trimmed."""

    env: dict[str, str] = {}  # noqa: RUF012


class JsFunction(TextTarget, Code):
    """It is called with the input. A result that is not text becomes JSON."""


class McpTool(TextTarget, Launch):
    tool: str
    # Only a value that is exactly `{{input}}` is filled in.
    args: dict[str, Any]


class FileCommand(TargetSpec, Launch):
    """A shell line with PLACEHOLDERS, which writes its answer to a file."""

    files_format: str = "{path}"

    @property
    def reports_cost(self) -> bool:
        return True


class FixedReply(TargetSpec):
    reply: str


def literal(text: str) -> str:
    """A template that gives this text."""
    return text.replace("{", "{{ '{' }}") if is_template(text) else text
