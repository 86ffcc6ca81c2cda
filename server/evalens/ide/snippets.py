"""Snippets for a whole assertion, case, turn or target, made from the models' keys and examples."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from typing import Any, Literal

from evalens.ide.docs import example, inline_yaml
from evalens.model.shapes import Shape

Style = Literal["block", "flow", "json"]


@lru_cache(maxsize=1024)
def escaped(text: str) -> str:
    return re.sub(r"[\\$}]", r"\\\g<0>", text)


@lru_cache(maxsize=1024)
def without_placeholders(snippet: str) -> str:
    """For a client that takes no snippets."""
    plain = re.sub(r"(\\.)|\$\{\d+:((?:\\.|[^\\}])*)\}|\$\d+", lambda found: found[1] or found[2] or "", snippet)
    return re.sub(r"\\([\\$}])", r"\1", plain)


def skeleton(shape: Shape, type_name: str | None = None) -> dict[str, Any]:
    usual = shape.spec.usual if shape.spec else ()
    names = [*(name for name, key in shape.keys.items() if key.info.is_required() and name not in usual), *usual]
    examples = {name: example(shape.keys[name]) for name in names}
    if type_name:
        examples["type"] = type_name
    if "id" in examples:
        examples["id"] = "my-case"
    return examples


def write_entries(value: dict[str, Any], style: Style) -> str:
    """A mapping without its braces. Later lines are indented relative to the first key."""
    stops = count(1)
    if style == "block":
        return "\n".join(_block(value, stops))
    return _flow(value, stops, style, keep_type=True).removeprefix("{").removesuffix("\\}")


def _block(mapping: dict[str, Any], stops: Iterator[int], keep_type: bool = True) -> Iterator[str]:
    for name, value in mapping.items():
        if isinstance(value, list) and isinstance(value[0], dict):
            yield f"{name}:"
            for item in value:
                yield from (f"  {'  ' if row else '- '}{line}" for row, line in enumerate(_block(item, stops, False)))
        else:
            yield f"{name}: {value if name == 'type' and keep_type else _flow(value, stops, 'block')}"


def _flow(value: Any, stops: Iterator[int], style: Style, keep_type: bool = False) -> str:
    scalar = json.dumps if style == "json" else inline_yaml
    if isinstance(value, dict):
        entries = (
            f"{scalar(name)}: {scalar(item) if name == 'type' and keep_type else _flow(item, stops, style)}"
            for name, item in value.items()
        )
        return f"{{{', '.join(entries)}\\}}"
    if isinstance(value, list):
        return f"[{', '.join(_flow(item, stops, style) for item in value)}]"
    text = scalar(value)
    quote = text[0] if text[0] in "\"'" else ""
    return f"{quote}${{{next(stops)}:{escaped(text[len(quote) : len(text) - len(quote)])}}}{quote}"
