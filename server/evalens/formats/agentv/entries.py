"""The kinds of file, and the entry that each of their blocks makes. An entry's `spec` is its Reading."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from evalens.formats.agentv import files, provider_reading, reading
from evalens.formats.agentv.language import SUITE_YAML
from evalens.formats.agentv.reading import Read
from evalens.formats.data import language_of, read_list_frame
from evalens.formats.facts import CASES as CASE_FILES
from evalens.formats.facts import Facts, Use
from evalens.formats.ids import steady_id
from evalens.formats.interface import Entry, Kind
from evalens.formats.lints.keys import lint_keys
from evalens.model.shapes import Shape, shape_of
from evalens.syntax.block import Block
from evalens.syntax.spans import Finding
from evalens.syntax.values import as_text, typed
from evalens.syntax.yaml_language import YAML


def _entry(block: Block, read: Read, is_settings: bool = False, **defaults: Any) -> Entry:
    if not block.parsed.readable:
        return Entry(block, None, block.parsed.findings, Facts(has_assertions=True))
    value = typed(block.value)
    found = read(defaults | value if isinstance(value, dict) else value)
    keys = lint_keys(value, block.text, is_settings, "Write `${{ NAME }}`, and set that in `.env`.")
    return Entry(block, found, (*block.parsed.findings, *found.findings, *keys), found.facts)


def _test(path: Path, block: Block, **defaults: Any) -> Entry:
    if isinstance(value := block.value, str):
        if value.startswith("file://"):
            include = Use(CASE_FILES, value.removeprefix("file://"), ())
            return Entry(block, None, block.parsed.findings, Facts((include,)))
        return Entry(block, None, (Finding("wrong-value", "This must be a test, or `file://` and a path."),), Facts())
    entry = _entry(block, reading.read_test, **defaults)
    keys = defaults | value if isinstance(value, dict) else {}
    name = as_text(keys["id"]) if isinstance(keys.get("id"), str | int | float) else ""
    entry.id, entry.is_unnamed = name or steady_id(path, as_text(keys.get("input", "")), block.text), not name
    if entry.spec and entry.spec.spec:
        entry.content = hash(repr([one for one in keys.items() if one[0] not in ("id", "metadata")]))
    return entry


def _suite(path: Path, block: Block) -> Entry:
    return _test(path, block) if block.is_item else _entry(block, reading.read_suite)


def _cases(path: Path, block: Block) -> Entry:
    return _test(path, block) if block.is_item else read_list_frame(block, "tests")


def _case_of_folder(path: Path, block: Block) -> Entry:
    entry = _test(path, block, id=path.parent.name)
    entry.facts = entry.facts._replace(size=1)
    return entry


def _targets(path: Path, block: Block) -> Entry:
    if not block.is_item:
        return _entry(block, provider_reading.read_targets)
    entry = _entry(block, provider_reading.read_provider, is_settings=True)
    name = block.value.get("name") if isinstance(block.value, dict) else None
    entry.id = name if isinstance(name, str) else None
    return entry


def _whole(read: Read) -> Callable[[Path, Block], Entry]:
    return lambda path, block: _entry(block, read)


SUITE = Kind(
    "agentv suite", ("tests",), lambda path: SUITE_YAML, _suite, reading.SUITE.shape, is_suite=True, has_cases=True
)
CASES = Kind(
    "agentv cases",
    (),
    language_of,
    _cases,
    Shape("list", item=shape_of(files.Item)),
    has_cases=True,
    comment_path=("metadata", "lint"),
)
CASE = Kind("agentv case", None, language_of, _case_of_folder, reading.TEST.shape, has_cases=True)
TARGETS = Kind("agentv targets", ("targets",), lambda path: YAML, _targets, provider_reading.TARGETS.shape)
TEMPLATE = Kind("agentv template", None, lambda path: YAML, _whole(reading.read_template), reading.TEMPLATE.shape)
WORKSPACE = Kind("agentv workspace", None, lambda path: YAML, _whole(reading.read_workspace), reading.WORKSPACE.shape)
CONFIG = Kind("agentv config", None, lambda path: YAML, _whole(reading.read_config), reading.CONFIG.shape)
