"""What is said to a target, and by it."""

from __future__ import annotations

from base64 import b64encode
from pathlib import Path
from typing import Any

from msgspec import Struct

from evalens.syntax.values import as_text

IMAGE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
}


class Attachment(Struct, frozen=True):
    """A file that is read when its case runs: an image, or any file whose name is a template."""

    folder: Path
    name: str


class JsonInput(Struct, frozen=True):
    """Tells `input_json` from text until it is rendered: only in JSON does a lone `{{ x }}` keep its type."""

    value: Any


class Image(Struct, frozen=True):
    media_type: str
    data: bytes

    @property
    def base64(self) -> str:
        return b64encode(self.data).decode()


class ToolCall(Struct, frozen=True, omit_defaults=True):
    name: str
    # A mapping, the text of arguments that are not JSON, or None if they were not reported.
    args: Any
    id: str = ""
    # What the tool answered, where that is known.
    result: Any = None

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "args": self.args} | ({} if self.result is None else {"result": self.result})

    def __str__(self) -> str:
        return f"{self.name}({as_text(self.args) if self.args else ''})"


class Message(Struct, frozen=True):
    role: str
    parts: tuple[str | Image | Attachment, ...]
    tool_calls: tuple[ToolCall, ...] = ()
    # For the role `tool`: the call that it answers.
    call_id: str = ""
    # A model's reply as its service gave it, which goes back unchanged so that signed reasoning stays valid.
    original: Any = None

    @property
    def text(self) -> str:
        return "\n".join(part for part in self.parts if isinstance(part, str))

    @property
    def images(self) -> tuple[Image, ...]:
        return tuple(part for part in self.parts if isinstance(part, Image))

    def to_json(self) -> dict[str, Any]:
        """In the form of OpenAI's chat messages, which most apps take too."""
        message: dict[str, Any] = {"role": self.role, "content": self.text}
        if self.images:
            message["content"] = [
                {"type": "text", "text": part}
                if isinstance(part, str)
                else {"type": "image_url", "image_url": {"url": f"data:{part.media_type};base64,{part.base64}"}}
                for part in self.parts
                if not isinstance(part, Attachment)
            ]
        if self.tool_calls:
            message["tool_calls"] = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": as_text(call.args)}}
                for call in self.tool_calls
            ]
        if self.role == "tool":
            message["tool_call_id"] = self.call_id
        return message


# Text, a file, a fixed history, or any JSON value. Only a history is a tuple.
Input = str | Attachment | JsonInput | tuple[Message, ...] | Any


def as_messages(given: Input) -> tuple[Message, ...]:
    return given if isinstance(given, tuple) else (Message("user", (as_text(given),)),)


def as_json(given: Input) -> Any:
    return [message.to_json() for message in given] if isinstance(given, tuple) else given
