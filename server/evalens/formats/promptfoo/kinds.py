"""The kinds of file that a promptfoo config draws on, and how each block of them is read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalens.formats.data import language_of, read_list_frame
from evalens.formats.facts import CASES, FILE, Facts, Use
from evalens.formats.foreign.reading import Reader, unsupported
from evalens.formats.ids import steady_id
from evalens.formats.interface import Entry, Kind, Unreadable
from evalens.formats.lints import warning
from evalens.formats.lints.keys import lint_keys
from evalens.formats.promptfoo import rows, uses
from evalens.formats.promptfoo.files import CommandLineOptions, ConfigFile, Scenario, TestItem
from evalens.formats.promptfoo.providers import normal_provider
from evalens.formats.promptfoo.reading import TEST, read_test
from evalens.formats.promptfoo.references import expand
from evalens.formats.promptfoo.uses import CHECKING, TOOL, Found, placed
from evalens.formats.validation import did_you_mean, nearest
from evalens.model.javascript import to_text
from evalens.model.shapes import Mark, Shape, shape_of
from evalens.syntax.block import Block
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import texts_in, typed

DATA_SUFFIXES = (".yaml", ".yml", ".json")

_CONFIG = Reader(ConfigFile, "A config", TOOL, CHECKING, parks=True)
_SCENARIO = Reader(Scenario, "A scenario", TOOL, CHECKING)
_PARTS = ("tests", "defaultTest", "scenarios")
_KEY_ADVICE = "Keep it in `.env`, and write `{{ env.NAME }}` in the provider's `config`."
# The flags that change what is run.
_BEARING_FLAGS = (
    *("vars", "var", "tests", "assertions", "providers", "prompts", "envPath", "extension", "modelOutputs"),
    *("promptPrefix", "promptSuffix"),
)
_TESTS_IN_FRAME = (uses.CASE, uses.SCENARIO, uses.SCENARIO_FILE, uses.PARTS_FILE)
_DESCRIPTION = re.compile(r"""description"?: *["']?([^\n"']+)""")


def _read_config(path: Path, block: Block) -> Entry:
    if block.is_item:
        return _read_item(path, block)
    value = {} if block.value is None else block.value
    if not block.parsed.readable or not isinstance(value, dict):
        return Entry(block, None, block.parsed.findings or tuple(_CONFIG.read(value)[1]))
    found: list[Found] = []
    spec, findings = _CONFIG.read(_settings(value, found))
    found += (one for one in findings if not _is_parking(one, block))
    misspelt = {one.fix for one in findings}
    if spec is not None and (spec.providers is None) == (spec.targets is None) and "providers" not in misspelt:
        found.append(Finding("missing-key", "A config needs `providers`, or else `targets`.", part="first line"))
    if spec is not None and spec.command_line:
        found += map(_unknown_flag, spec.command_line.model_extra or ())
    found += _tests(value.get("tests"), ("tests",), uses.CASE)
    found += _default(value.get("defaultTest"), ("defaultTest",))
    found += _scenarios(value.get("scenarios"), ("scenarios",))
    # With no tests at all, promptfoo runs an empty one.
    if not ("tests" in value or "tests" in misspelt or value.get("scenarios") or value.get("redteam")):
        found.append(Use(uses.CASE, Facts(is_case=True), ("tests",)))
    settings = {name: value.get(name) for name in ("providers", "targets", "prompts")}
    named = ((at, uses.file_named(text)) for at, text in texts_in(settings))
    found += (uses.file_use(name, at)._replace(what=uses.MENTION) for at, name in named if name)
    found += lint_keys(value, block.text, True, _KEY_ADVICE)
    entry = _frame(block, spec, found)
    # One case stands for all the tests that are no items of a list.
    if value.get("redteam") or any(one.what in _TESTS_IN_FRAME for one in entry.facts.uses):
        entry.id, entry.is_unnamed = "scenarios" if value.get("scenarios") else "config", True
    return entry


def _unknown_flag(name: str) -> Finding:
    at = ("commandLineOptions", name)
    if name in _BEARING_FLAGS or name.startswith("filter"):
        return unsupported(f"evalens does not support `{name}` here.", at, "key")
    fix = nearest(name, shape_of(CommandLineOptions).keys, by_start=False) or ""
    message = f"evalens does not use `{name}`.{did_you_mean(fix)}"
    return Finding("not-used", message, at, "key", severity="warning" if fix else "info", fix=fix)


def _settings(config: dict[str, Any], found: list[Found]) -> dict[str, Any]:
    """Without its tests, which are read one by one, and with the references that stay in the file followed."""

    def own_file(home: Any, file: str, pointer: str) -> tuple[Any, Any]:
        if file:
            raise Unreadable("evalens follows a `$ref` to another file only from a test.")
        return config, None

    settings = {}
    for name, value in config.items():
        try:
            if name in _CONFIG.shape.keys and name not in (*_PARTS, "assertionTemplates"):
                value = expand(value, None, own_file)
        except Unreadable as error:
            found.append(Finding("bad-reference", str(error), (name,), "key"))
        if name in ("providers", "targets") and isinstance(value, list):
            value = list(map(normal_provider, value))
        settings[name] = None if name in _PARTS else value
    return settings


def _is_parking(finding: Finding, block: Block) -> bool:
    """Authors keep anchors, and what `$ref` points to, under keys of their own."""
    if finding.code != "unknown-key" or len(finding.path) != 1 or finding.severity == "error":
        return False
    name = str(finding.path[0])
    if name.startswith("x-") or name in ("definitions", "$defs"):
        return True
    own_text = re.search(rf"^{re.escape(name)} *:.*(\n([ #-].*)?)*", block.text, re.MULTILINE)
    return bool(own_text and re.search(r"[:-]\s+&\w", own_text[0]))


def _frame(block: Block, spec: Any, found: list[Found]) -> Entry:
    findings = (*block.parsed.findings, *(one for one in found if isinstance(one, Finding)))
    return Entry(block, spec, findings, Facts(tuple(one for one in found if isinstance(one, Use))))


def _part(value: Any, at: KeyPath, role: str) -> Iterator[Found]:
    read = read_test(value, at, is_default=role == uses.DEFAULT)
    yield from read.findings
    yield Use(role, read.facts, at)
    yield from (one for one in read.facts.uses if one.what == FILE)


def _default(value: Any, at: KeyPath) -> Iterator[Found]:
    if isinstance(value, str):
        yield Use(uses.DEFAULT_FILE, value.removeprefix(uses.PREFIX), at)
    elif value is not None:
        yield from _part(value, at, uses.DEFAULT)


def _tests(value: Any, at: KeyPath, role: str) -> Iterator[Found]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            # A list in a list is a mistake, which reading it as a test reports.
            read = _part if isinstance(item, list) else _tests
            yield from read(item, (*at, index), role)
    elif isinstance(value, str) or (isinstance(value, dict) and "path" in value):
        yield _file_of_tests(value, at, CASES if role == uses.CASE else uses.PARTS_FILE)
    elif value is not None:
        yield from _part(value, at, role)


def _file_of_tests(value: Any, at: KeyPath, what: Mark | str) -> Found:
    if isinstance(value, dict) and (extra := next((key for key in value if key not in ("path", "config")), None)):
        message = f"{TOOL} does not give `{extra}` to the tests of this file. Put it under `defaultTest`."
        return Finding("unknown-key", message, (*at, extra), "key")
    name = str(value["path"] if isinstance(value, dict) else value).removeprefix(uses.PREFIX)
    suffix = Path(uses.split_name(name)[0]).suffix.lower()
    if "://" in name or suffix in (".xlsx", ".xls") or uses.code_in_file(name, "") or ".xlsx#" in name:
        return unsupported("evalens reads tests only from YAML, JSON, JSONL and CSV files.", at)
    return Use(what, name, at)


def _scenarios(value: Any, at: KeyPath) -> Iterator[Found]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _scenarios(item, (*at, index))
    elif isinstance(value, str):
        yield Use(uses.SCENARIO_FILE, value.removeprefix(uses.PREFIX), at)
    elif isinstance(value, dict):
        # Its tests are read one by one.
        outline: dict[str, Any] = {name: [] if name in ("config", "tests") else one for name, one in value.items()}
        yield from placed(_SCENARIO.read(outline)[1], at)
        for name in ("config", "tests"):
            if value.get(name) == []:
                yield warning("checks-nothing", f"`{name}` is empty, so this scenario has no tests.", (*at, name))
            yield from _tests(value.get(name), (*at, name), uses.SCENARIO)
    elif value is not None:
        yield from placed(_SCENARIO.read(value)[1], at)


def _read_item(path: Path, block: Block) -> Entry:
    value, findings = block.value, block.parsed.findings
    if isinstance(value, str) or (isinstance(value, dict) and "path" in value and "vars" not in value):
        found = _file_of_tests(value, (), CASES)
        return Entry(block, None, (found,)) if isinstance(found, Finding) else Entry(block, value, (), Facts((found,)))
    if not block.parsed.readable:
        words = written[1].strip() if (written := _DESCRIPTION.search(block.text)) else None
        return Entry(block, None, findings, Facts(), steady_id(path, words or "test", words or block.text), True)
    if block.language.name == "table":
        value, misspelt = rows.test_of(value)
        findings += tuple(misspelt)
    read = read_test(value)
    findings = (*findings, *read.findings, *lint_keys(value, block.text, False, _KEY_ADVICE))
    return Entry(block, read.test, findings, read.facts, id_of(path, value), is_unnamed=True)


def id_of(path: Path, test: Any) -> str:
    """From its description, or else its variables, so that it outlasts a move and a change of its assertions."""
    test = test if isinstance(test, dict) else {}
    if description := typed(test.get("description")):
        return steady_id(path, to_text(description), to_text(description))
    variables = typed(test.get("vars"))
    words = " ".join([to_text(one)[:80] for one in variables.values()]) if isinstance(variables, dict) else ""
    return steady_id(path, words or "test", (variables, typed(test.get("providerOutput"))))


def _read_tests(path: Path, block: Block) -> Entry:
    if block.is_item:
        return _read_item(path, block)
    if header := block.parsed.defines.get("header") if block.language.name == "table" else None:
        return Entry(block, None, (*block.parsed.findings, *rows.check_columns(header.value[1])))
    if not isinstance(block.value, dict):
        return read_list_frame(block, "tests")
    entry = _frame(block, None, list(_part(block.value, (), uses.CASE)))
    entry.id, entry.is_unnamed = id_of(path, block.value), True
    return entry


def _read_default(path: Path, block: Block) -> Entry:
    return _frame(block, None, list(_part(block.value, (), uses.DEFAULT)) if block.parsed.readable else [])


def _read_scenarios(path: Path, block: Block) -> Entry:
    return _frame(block, None, list(_scenarios(block.value, ())))


def _read_parts(path: Path, block: Block) -> Entry:
    return _frame(block, None, list(_tests(block.value, (), uses.SCENARIO)))


def _read_value(path: Path, block: Block) -> Entry:
    return Entry(block, typed(block.value), block.parsed.findings)


def _whole(name: str, read: Any, shape: Shape | None) -> Kind:
    return Kind(name, None, language_of, read, shape)


_TEST_LIST = Shape("list", item=shape_of(TestItem))
CONFIG = Kind("suite", ("tests",), language_of, _read_config, _CONFIG.shape, True, True, ("metadata", "lint"))
TESTS = Kind("cases", (), language_of, _read_tests, _TEST_LIST, has_cases=True, comment_path=("metadata", "lint"))
TABLE = Kind("cases", (), language_of, _read_tests, has_cases=True)
DEFAULT = _whole("default test", _read_default, TEST.shape)
SCENARIOS = _whole("scenarios", _read_scenarios, Shape("list", item=_SCENARIO.shape))
PARTS = _whole("parts", _read_parts, _TEST_LIST)
VALUE = _whole("value", _read_value, None)


def require_suffix(path: Path, *others: str) -> None:
    if path.suffix.lower() not in (suffixes := (*DATA_SUFFIXES, *others)):
        listed = " or ".join(f"`{one}`" for one in suffixes)
        raise Unreadable(f"`{path.name}` must be a file whose name ends in {listed}.")
