"""Targets that take one rendered prompt, and whose reply is `{output, tokenUsage, cost, ...}`."""

from typing import Any, Literal

from msgspec import Struct

from evalens.model.foreign.code import Code
from evalens.model.targets import Echo, TargetSpec


class Around(Struct, frozen=True):
    """A turn's input, where all of that comes from the target's prompt."""

    prefix: str = ""
    suffix: str = ""
    # The reply, for a case that brings its own.
    output: Any = None


class Prompted(TargetSpec):
    # What the user's code is told of it.
    id: str = ""
    config: dict[str, Any] = {}  # noqa: RUF012
    prompt_label: str = ""
    # Makes the prompt, in place of a template.
    prompt_code: Code | None = None
    transform: Code | None = None
    # With `json` some code of it gets the case's variables, so a change to any of them makes its output stale.
    protocol: Literal["text", "json"] = "text"
    # Its prompt is the JSON of the request's messages.
    is_judge: bool = False
    env: dict[str, str] = {}  # noqa: RUF012


class PromptedEcho(Prompted, Echo):
    """Answers with the prompt, or with the reply that the case brings."""


class PromptedCode(Prompted, Code):
    """A Python function of the prompt, the options and the context, or a JavaScript class with `callApi`."""

    python: str | None = None

    @property
    def reports_cost(self) -> bool:
        return True


class PromptedProgram(Prompted):
    """Its last three arguments are the prompt, the options and the context."""

    command: list[str]
