"""Makes one text of messages, or of a reply's content."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from evalens.model.foreign.apps import AttachedFile
from evalens.model.javascript import to_text, trim
from evalens.model.messages import Message


def attached(messages: Iterable[Message]) -> list[AttachedFile]:
    return [part for message in messages for part in message.parts if isinstance(part, AttachedFile)]


def as_prompt(messages: Sequence[Message], by_path: bool = False) -> str:
    """With `by_path`, a file is named and not quoted."""

    def texts(message: Message) -> list[str]:
        parts = (part for part in message.parts if isinstance(part, str) and part)
        return [f'<file: path="{part.path}">' if by_path and isinstance(part, AttachedFile) else part for part in parts]

    filled = [message for message in messages if trim(message.text)]
    if len(filled) <= 1 and all(message.role in ("system", "user") for message in messages):
        return "\n\n".join(filter(None, (trim(text) for message in filled for text in texts(message))))
    return "\n\n".join("\n".join([f"@[{message.role.title()}]:", *texts(message)]) for message in filled)


def content_text(content: Any) -> str:
    """Of a list of blocks, their text. Anything else that is not text becomes JSON."""
    if isinstance(content, list) and content and all(isinstance(one, dict) and "type" in one for one in content):
        return "\n".join(str(one.get("text", "")) for one in content if one["type"] == "text")
    return to_text(content)
