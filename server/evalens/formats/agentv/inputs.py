"""The ways to write an input and a reference, as lists of messages."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from evalens.syntax.spans import KeyPath


def messages_of(written: Any, role: str = "user") -> list[dict[str, Any]]:
    if written is None:
        return []
    first = written[0] if isinstance(written, list) and written else written
    if not isinstance(first, dict) or "role" not in first:
        return [{"role": role, "content": written}]
    return [one for one in written if isinstance(one, dict)] if isinstance(written, list) else [written]


def reference_of(written: Any) -> Any:
    """The content of the last message of an `expected_output`."""
    contents = [one["content"] for one in messages_of(written, "assistant") if one.get("content") is not None]
    content = contents[-1] if contents else None
    parts = content if isinstance(content, list) else []
    if parts and all(isinstance(one, dict) and one.get("type") == "text" for one in parts):
        return "\n".join(str(one.get("value", "")) for one in parts)
    return content


def attachments(written: Any, path: KeyPath) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    """The `file` and `image` parts of an input or of a message's content, each with the path of its `value`."""
    if isinstance(written, dict) and "role" in written:
        yield from attachments(written.get("content"), (*path, "content"))
    for index, one in enumerate(written) if isinstance(written, list) else ():
        if isinstance(one, dict) and one.get("type") in ("file", "image") and isinstance(one.get("value"), str):
            yield (*path, index, "value"), one
        elif isinstance(one, dict):
            yield from attachments(one, (*path, index))
