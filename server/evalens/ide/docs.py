"""Words and examples for a key or a type, from the models."""

from __future__ import annotations

import inspect
import json
from functools import cache, lru_cache
from typing import Any

import yaml

from evalens.model.shapes import Key, Shape


def inline_yaml(value: Any) -> str:
    text = yaml.dump(
        [value], Dumper=yaml.CSafeDumper, default_flow_style=True, sort_keys=False, allow_unicode=True, width=2**30
    )
    return text.strip()[1:-1]


@lru_cache(maxsize=1024, typed=True)
def yaml_word(word: str | bool) -> str:
    return inline_yaml(word)


def choice_label(choice: Any) -> str:
    return choice if isinstance(choice, str) else json.dumps(choice)


def example(key: Key) -> Any:
    return (key.info.examples or [""])[0]


def takes(shape: Shape) -> str:
    if shape.choices:
        return ", ".join(f"`{choice_label(choice)}`" for choice in shape.choices)
    if shape.kind == "either":
        return " or ".join(dict.fromkeys(map(takes, shape.options)))
    return {"any": "any value", "map": "mapping", "spec": "mapping"}.get(shape.kind, shape.kind)


def meaning(key: Key) -> str:
    default = key.info.default
    if key.info.is_required():
        return f"{key.info.description} Required."
    if default == "" or not isinstance(default, str | int | float):
        return key.info.description or ""
    shown = inline_yaml(int(default) if isinstance(default, float) and default.is_integer() else default)
    return f"{key.info.description} Default: `{shown}`."


@cache
def key_docs(key: Key) -> str:
    if key.name == "type":
        return f"**type**\n\n{meaning(key)}"
    line = f"{key.name}: {inline_yaml(example(key))}"
    return f"**{key.name}** ({takes(key.shape)})\n\n{meaning(key)}\n\n```yaml\n{line}\n```"


@cache
def spec_docs(shape: Shape) -> str:
    return inspect.cleandoc(shape.spec.__doc__ or "") if shape.spec else ""


@cache
def type_docs(name: str, shape: Shape) -> str:
    opening = f"Passes when `{name.removeprefix('not-')}` fails: " if name.startswith("not-") else ""
    keys = ", ".join(f"`{key}`" for key in shape.keys if key != "type")
    return f"**{name}**\n\n{opening}{spec_docs(shape)}\n\nKeys: {keys}"
