"""Reads a config's prompts, from their text or their files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from evalens.formats import globs
from evalens.formats.facts import Use
from evalens.formats.foreign.reading import unsupported
from evalens.formats.interface import Unreadable
from evalens.formats.promptfoo import uses
from evalens.formats.promptfoo.files import PromptSpec
from evalens.formats.promptfoo.uses import TOOL, Found
from evalens.model import javascript, nunjucks
from evalens.model.foreign.code import Code, language_of_code
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import texts_in, typed
from evalens.syntax.yaml_language import YAML

if TYPE_CHECKING:
    from evalens.formats.promptfoo.linked import PromptfooLinked

_AS_PATH = re.compile(r"[*/\\]|\.(c?[jt]s|m[jt]s|j2|jsonl?|md|py|txt|ya?ml|csv)(:\w+)?$|\...?.$")
_TEXT_FILES = (".txt", ".md", ".j2", ".json", ".jsonl", ".yaml", ".yml")
_SERVICES = ("exec:", "portkey://", "langfuse://", "helicone://")


class Prompt(Struct, frozen=True):
    # For results, and those that `prompts` in a test or a provider can use.
    name: str
    names: tuple[str, ...]
    path: KeyPath
    text: str = ""
    code: Code | None = None
    config: dict[str, Any] | None = None
    # The variables and the filters of its template.
    needs: tuple[Use, ...] = ()


def read_prompts(written: Any, linked: PromptfooLinked) -> list[Prompt]:
    """One that cannot be read is there too, so that its results are errors."""
    items: list[tuple[KeyPath, Any]] = [(("prompts",), "{{prompt}}" if written is None else written)]
    if isinstance(written, list):
        items = [(("prompts", index), one) for index, one in enumerate(written)]
    elif isinstance(written, dict):
        items = [(("prompts", raw), PromptSpec.model_construct(raw=raw, label=label)) for raw, label in written.items()]
    prompts = []
    for number, (path, item) in enumerate(items, 1):
        spec = item if isinstance(item, PromptSpec) else PromptSpec.model_construct(raw=item)
        own_id = spec.id if spec.raw else None
        names = tuple(filter(None, (spec.label, spec.id, None if spec.label else spec.raw)))
        prompt = Prompt(spec.label or own_id or f"prompt {number}", names, path, config=spec.config)
        is_named, raw = bool(spec.label or own_id), spec.raw or spec.id or ""
        reader = _Reader(linked, prompt, (*path, "raw" if spec.raw else "id"), is_named)
        prompts += reader.read(raw) or [prompt]
    return prompts


class _Reader:
    def __init__(self, linked: PromptfooLinked, prompt: Prompt, path: KeyPath, is_named: bool) -> None:
        self.linked, self.prompt, self.path, self.is_named = linked, prompt, path, is_named

    def _report(self, finding: Finding) -> None:
        self.linked.report(self.linked.head, finding)

    def read(self, raw: str) -> list[Prompt]:
        name = raw.removeprefix(uses.PREFIX)
        if not raw:
            message = "A prompt needs its text as `raw`, or its file as `id`."
            self._report(Finding("missing-key", message, self.path, "first line"))
            return []
        if raw.startswith(_SERVICES):
            self._report(unsupported("evalens does not support a prompt from a command or a service.", self.path))
            return []
        is_bare = name == raw
        if "\n" in raw or (is_bare and not _AS_PATH.search(raw)):
            return [self._with_text(self.prompt, raw, "")]
        try:
            return list(self._from_files(name))
        except Unreadable as error:
            # One that only looks like a glob, and matches nothing, is the prompt itself.
            if is_bare and (globs.is_glob(raw) or re.search(r"\[[^/]+\]", raw)):
                return [self._with_text(self.prompt, raw, "")]
            message = str(error)
            if is_bare and " " in raw:
                message += f" {TOOL} takes this line for a path. To make it a prompt, give it a line break."
            self._report(Finding(error.code, message, self.path))
            return []

    def _from_files(self, name: str) -> Iterator[Prompt]:
        file, function = uses.split_name(name)
        paths = self.linked.matching(file)
        for path in paths:
            self.linked.files.require(path)
            relative = self.linked.relative(path)
            prompt = replace(self.prompt, names=(*self.prompt.names, relative))
            if not self.is_named:
                prompt = replace(prompt, name=f"{path.name}:{function}" if function else path.name)
            elif len(paths) > 1:
                prompt = replace(prompt, name=f"{prompt.name}: {path.name}")
            language = language_of_code(relative)
            if language == "javascript" or (language and function):
                yield replace(prompt, code=uses.code_in_file(f"{relative}:{function or 'default'}", ""))
            elif path.suffix.lower() in _TEXT_FILES:
                yield from self._from_text(prompt, path)
            else:
                message = f"evalens reads no prompt from `{path.name}`. For Python, name a function in it."
                self._report(unsupported(message, self.path))

    def _from_text(self, prompt: Prompt, path: Path) -> Iterator[Prompt]:
        texts = _texts_of(self.linked.files.text(path), path.suffix.lower())
        if not texts:
            raise Unreadable(f"`{path.name}` has no prompt in it.")
        for number, text in enumerate(texts, 1):
            named = replace(prompt, name=f"{prompt.name} {number}") if len(texts) > 1 else prompt
            yield self._with_text(named, text, f"In `{path.name}`: ")

    def _with_text(self, prompt: Prompt, text: str, where: str) -> Prompt:
        found = dict.fromkeys(_check(text, self.path, where))
        for finding in found:
            if isinstance(finding, Finding):
                self._report(finding)
        return replace(prompt, text=text, needs=tuple(one for one in found if isinstance(one, Use)))


def _texts_of(text: str, suffix: str) -> list[str]:
    if suffix == ".txt":
        return list(filter(None, map(javascript.trim, re.split(r"(?m)^[ \t]*---[ \t]*$", text))))
    if suffix == ".jsonl":
        return list(filter(str.strip, text.split("\n")))
    return [as_prompt(text, suffix)] if text.strip() else []


def as_prompt(text: str, suffix: str) -> str:
    """YAML becomes JSON, unless its templates keep it from being read."""
    parsed = YAML.parse_frame(text) if suffix in (".yaml", ".yml") else None
    return javascript.to_json(typed(parsed.value)) if parsed and parsed.readable and not parsed.findings else text


def _check(text: str, path: KeyPath, where: str) -> Iterator[Found]:
    if (structure := nunjucks.as_json_prompt(text)) is not None:
        for _, inner in texts_in(structure):
            yield from uses.check_template(inner, path, where)
    elif not nunjucks.is_left_open(text):
        yield from uses.check_template(text, path, where)
    elif "{{" in text:
        message = (
            f"A `{{{{`, `{{%` or `{{#` is left open at the end of a line, so {TOOL} sends this with nothing filled in."
        )
        yield Finding("bad-template", where + message, path)
