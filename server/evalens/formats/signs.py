"""Tells formats apart by a file's name and the start of its text. It parses nothing, and imports no format."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path

from evalens.formats.interface import Format
from evalens.formats.names import native_kind

NATIVE = "evalens"
# Only this many characters are looked at.
SAMPLE = 65_536

_YAML_KEY = re.compile(r"""^["']?([\w$]+)["']? *:(?!\S)""", re.MULTILINE)
_JSON_KEY = re.compile(r'"(\w+)"\s*:')
# AgentV's `target` is a name, and never a mapping or a list.
_INLINE_TARGET = re.compile(r"^target: *(?:[\[{]|(?:#.*)?$)", re.MULTILINE)
# A JSON Schema that describes a config has a mapping here.
_JSON_PROVIDERS = re.compile(r'"(?:providers|targets)"\s*:\s*[\["]')
_AGENTV_LISTS = {"tests", "eval_cases", "evalcases"}
_AGENTV_FILE_OF_TESTS = re.compile(r"^tests: +\S+\.(?:ya?ml|jsonl)\b", re.MULTILINE)
_AGENTV_GOAL = re.compile(r'"(?:criteria|expected_outcome)"\s*:\s*"')
_HASNA_PART = re.compile(r'"adapter"\s*:\s*\{[^}]*"type"|"judge"\s*:\s*\{[^}]*"rubric"')
# Types that AgentV lacks, and a line of comment.
_HASNA_ONLY = re.compile(r'"type"\s*:\s*"(?:not_\w+|m.._length|json_\w+|tool_[cna]\w+)"|^ *//', re.MULTILINE)
_METADATA = re.compile(r'"metadata"\s*:\s*\{[^{}]*\}')
_PART = re.compile(r"""\b(?:assert|assertions|vars|criteria|expected_output)["']? *:|^ *- +type:""", re.MULTILINE)
_JAVASCRIPT = re.compile(r"""\btype["']?: *["']?(?:not-)?javascript\b|^[ -]*["']?transform["']?:""", re.MULTILINE)


@cache
def load_format(name: str) -> Format:
    """The format `x` is `FORMAT` in the package `formats/x/`."""
    package = "native" if name == NATIVE else name
    found: Format = import_module(f"evalens.formats.{package}").FORMAT
    return found


def needs_text(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml", ".json", ".jsonl", ".toml") and native_kind(path) in (None, "suite")


def by_name(path: Path) -> str | None:
    """The format of a file whose text shows none."""
    name = path.name.lower()
    if native_kind(path):
        return NATIVE
    if path.name == "evalarc.toml":
        return "evalarc"
    return "promptfoo" if name.startswith("promptfooconfig") and name.endswith((".yaml", ".yml", ".json")) else None


def seems_to_run_javascript(text: str) -> bool:
    return _JAVASCRIPT.search(text) is not None


def claims(path: Path, text: str) -> list[str]:
    """The formats that the text has signs of, the likeliest first."""
    text, suffix = text[:SAMPLE].replace("\r", "\n"), path.suffix.lower()
    if suffix == ".toml":
        has_jobs = all(word in text for word in ("[[jobs]]", "task", "candidate"))
        return ["evalarc"] if has_jobs or "evalarc.suite-config" in text else []
    return list(_of_yaml(path, text) if suffix in (".yaml", ".yml") else _of_json(text, suffix))


def lingers(name: str | None, text: str) -> bool:
    """Whether a file that was in a format still has some sign of it, though too little to claim it."""
    keys = _YAML_KEY.findall(text[:SAMPLE]) if name == "promptfoo" else []
    return "cases" not in keys and any(key in ("providers", "prompts", "defaultTest", "scenarios") for key in keys)


def may_be_part(text: str) -> bool:
    """Whether a file that is no suite looks enough like cases or assertions to search for a suite that uses it."""
    return _PART.search(text, 0, SAMPLE) is not None


def _of_yaml(path: Path, text: str) -> Iterator[str]:
    keys, name = set(_YAML_KEY.findall(text)), path.name.lower()
    is_named = native_kind(path) == "suite"
    if is_named and ("cases" in keys or "judge" in keys or _INLINE_TARGET.search(text)):
        yield NATIVE
    if "promptfoo.dev/config-schema.json" in text[:500] or _is_promptfoo(keys, text):
        yield "promptfoo"
        return
    if by_name(path) == "promptfoo":
        return
    if keys & _AGENTV_LISTS and (is_named or name in ("eval.yaml", "eval.yml") or _has_agentv_tests(keys, text)):
        yield "agentv"
    if name in ("targets.yaml", "targets.yml") and "targets" in keys and _has(text, "name", "provider|use_target"):
        yield "agentv"


def _is_promptfoo(keys: set[str], text: str) -> bool:
    has_tests = not keys.isdisjoint(("tests", "defaultTest", "scenarios", "redteam"))
    has_more = "prompts" in keys or "redteam" in keys or re.search(r"\b(assert|vars)\"?:|file://", text) is not None
    return has_tests and has_more and not keys.isdisjoint(("providers", "targets"))


def _has(text: str, *keys: str) -> bool:
    return all(re.search(rf"\b(?:{key}):", text) for key in keys)


def _has_agentv_tests(keys: set[str], text: str) -> bool:
    if "agentv-eval" in text[:500] or ("execution" in keys and _AGENTV_FILE_OF_TESTS.search(text)):
        return True
    return _has(text, "id", "input", "criteria|expected_output|expected_outcome|assertions")


def _of_json(text: str, suffix: str) -> Iterator[str]:
    if '"providers"' not in text and '"id"' not in text:
        return
    keys = set(_JSON_KEY.findall(text))
    if suffix == ".json" and not text.lstrip().startswith("["):
        # Results hold a copy of their config.
        if "prompts" in keys and "results" not in keys and _is_promptfoo(keys, text) and _JSON_PROVIDERS.search(text):
            yield "promptfoo"
    elif "id" in keys and not keys.isdisjoint(("input", "turns")):
        yield from _of_dataset(_METADATA.sub("", text), suffix)


def _of_dataset(text: str, suffix: str) -> list[str]:
    """AgentV passes a case that has a failed assertion, so any sign that only @hasna/evals has comes first."""
    keys, has_part = set(_JSON_KEY.findall(text)), _HASNA_PART.search(text)
    has_reference = "expected_output" in keys and not keys.isdisjoint(("assertions", "assert"))
    agentv = ["agentv"] if suffix == ".jsonl" and (has_reference or _AGENTV_GOAL.search(text)) else []
    hasna = ["hasna"] if has_part or {"assertions", "type"} <= keys else []
    return hasna + agentv if has_part or _HASNA_ONLY.search(text) else agentv + hasna
