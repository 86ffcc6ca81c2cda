"""Reads the messages that a rendered prompt holds."""

from __future__ import annotations

import re
from typing import Any

from evalens.syntax.json_language import read_json
from evalens.syntax.values import typed
from evalens.syntax.yaml_language import YAML
from evalens.targets.errors import CallError

_MEANT_AS_MESSAGES = re.compile(r"\s*\[\s*\{")


def read_messages(prompt: str) -> list[dict[str, Any]]:
    """A list of them in JSON or YAML. Any other prompt is one message from the user."""
    if prompt.lstrip().startswith("- role:"):
        parsed = YAML.parse_frame(prompt)
        if mistake := next((one for one in parsed.findings if one.severity == "error"), None):
            raise CallError(f"The prompt is not valid YAML once it is rendered. {mistake.message}", prompt)
        messages = typed(parsed.value)
    elif _MEANT_AS_MESSAGES.match(prompt) and prompt.rstrip().endswith("]"):
        try:
            messages = read_json(prompt)
        except ValueError as error:
            advice = "Write a value that is inside JSON as `{{ value | dump }}`."
            raise CallError(f"The prompt is not valid JSON once it is rendered: {error}. {advice}", prompt) from None
    else:
        return [{"role": "user", "content": prompt}]
    if not isinstance(messages, list) or not all(isinstance(one, dict) and "role" in one for one in messages):
        raise CallError("The prompt is not a list of messages that each have a `role`.", prompt)
    return messages
