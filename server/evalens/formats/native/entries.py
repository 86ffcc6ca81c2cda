"""Reads one block of a native file: validates it, and notes its facts."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import msgspec

from evalens.formats.data import read_list_frame
from evalens.formats.facts import Facts, Use
from evalens.formats.ids import steady_id
from evalens.formats.interface import Entry
from evalens.formats.lints import warning
from evalens.formats.lints.keys import lint_keys
from evalens.formats.native import rules
from evalens.formats.native.facts import MOCKS, UNREADABLE, WITH_INPUT, Gatherer, Tally, Traits, given_in
from evalens.formats.native.files import AssertItem, CaseItem, CaseSpec, ProjectFile, SuiteFile, TurnItem
from evalens.formats.native.tally import tally_of
from evalens.formats.validation import Checker
from evalens.syntax.block import Block
from evalens.syntax.spans import Finding
from evalens.syntax.values import as_text

SUITE = Checker(SuiteFile, "A suite")
PROJECT = Checker(ProjectFile, "The project file")
CASE = Checker(CaseItem, "A case")
TURN = Checker(TurnItem, "A turn")
ASSERTION = Checker(AssertItem, "An item")

_ONLY_NAMING = ("id", "description", "tags")
_WRITTEN_ID = re.compile(r"""^[\s\-{]*"?id"?: *["']?([^\n,"'}]+)""", re.MULTILINE)
_KEY_ADVICE = "Keep it in `.env`, and write `${env:NAME}` in the target's settings."
_NOT_RENDERED = "This is sent as it is: a case's own text is a template only if the case has `vars` or `each`."
_sorted_json = msgspec.json.Encoder(enc_hook=str, order="sorted").encode


def read_suite(path: Path, block: Block) -> Entry:
    if block.is_item:
        return _read_case(path, block, is_inline=True)
    value = {} if block.value is None else block.value
    gatherer = Gatherer(value)
    if isinstance(value, dict) and "cases" in value:
        # The cases have been cut out of the frame, unless an alias stands for them.
        is_alias = isinstance(value["cases"], list) and bool(value["cases"])
        if is_alias:
            message = "Write the cases here, not by an alias, or `include` them."
            gatherer.findings.append(Finding("wrong-value", message, ("cases",)))
        if is_alias or value["cases"] is None:
            gatherer.value = value | {"cases": []}
    gatherer.read_assertions(value)
    return _entry(block, SUITE, gatherer)


def read_dataset(path: Path, block: Block) -> Entry:
    return _read_case(path, block, is_inline=False) if block.is_item else read_list_frame(block, "cases")


def read_assertions(path: Path, block: Block) -> Entry:
    if not block.is_item:
        return read_list_frame(block, "assertions")
    gatherer = Gatherer(block.value, outermost=WITH_INPUT)
    gatherer.read_assertion(block.value, (), WITH_INPUT)
    return _entry(block, ASSERTION, gatherer)


def read_turns(path: Path, block: Block) -> Entry:
    if not block.is_item:
        return read_list_frame(block, "turns")
    gatherer = Gatherer(block.value, findings=list(rules.check_turn(block.value, ())))
    gatherer.read_assertions(block.value)
    return _entry(block, TURN, gatherer, turns=0 if rules.is_include(block.value) else 1)


def read_project(path: Path, block: Block) -> Entry:
    return _entry(block, PROJECT, Gatherer({} if block.value is None else block.value))


def case_spec(entry: Entry) -> CaseSpec:
    """For a case with no errors. Specs would take most of a large file's memory, so a case's entry keeps none."""
    spec: CaseSpec = CASE.validate(entry.spec)
    return spec


def _read_case(path: Path, block: Block, is_inline: bool) -> Entry:
    case = block.value
    if rules.is_include(case):
        return _entry(block, CASE, Gatherer(case))
    if not isinstance(case, dict):
        entry = _entry(block, CASE, Gatherer(case))
        written = _WRITTEN_ID.search(block.text)
        entry.id = written[1].strip() if written else steady_id(path, "case", block.text)
        entry.is_unnamed = True
        return entry

    turns = case["turns"] if isinstance(case.get("turns"), list) else []
    gatherer = Gatherer(
        case,
        renders=case.get("vars") is not None or case.get("each") is not None,
        variables=frozenset(case["vars"] if isinstance(case.get("vars"), dict) else ()),
        findings=list(rules.check_case(case)),
        has_assertions="generate" in case,
    )
    gatherer.read_assertions(case)
    if case.get("mocks"):
        gatherer.uses.append(Use(MOCKS, "", ("mocks",)))
    for index, turn in enumerate(turns):
        gatherer.read_assertions(turn, ("turns", index))
    entry = _entry(block, CASE, gatherer, len(turns) - sum(map(rules.is_include, turns)), is_case=True)
    if is_inline and gatherer.unrendered:
        entry.findings += tuple(warning("not-rendered", _NOT_RENDERED, at) for at in gatherer.unrendered)
    if entry.spec is not None:
        entry.spec, entry.content = case, _content(case)
    if case.get("id") is not None:
        entry.id = as_text(case["id"])
    else:
        entry.id, entry.is_unnamed = _made_up_id(path, case, turns), True
    return entry


def _entry(block: Block, checker: Checker, gatherer: Gatherer, turns: int = 0, is_case: bool = False) -> Entry:
    if not block.parsed.readable:
        return Entry(block, None, block.parsed.findings, UNREADABLE)
    value = gatherer.value
    spec, findings = checker.check(value)
    gatherer.read_marks(checker.shape)
    if findings:
        _excuse_misspelt(gatherer, {one.fix for one in findings if one.code == "unknown-key"})
    findings += gatherer.findings
    if "${env:" in block.text:
        findings += rules.stray_env_references(value)
    findings += lint_keys(value, block.text, not block.is_item, _KEY_ADVICE)
    tally = Tally(is_known=False) if spec is None else tally_of(spec, gatherer.readers, findings)
    if is_case:
        repeat, min_passes = _whole(value.get("repeat")), _whole(value.get("min_passes"))
        traits = Traits(turns, tally, gatherer.renders, given_in(value), repeat, min_passes, "generate" in value)
    else:
        traits = Traits(turns, tally)
    facts = Facts(tuple(gatherer.uses), is_case, gatherer.has_assertions, gatherer.variables, None, traits)
    return Entry(block, spec, (*block.parsed.findings, *findings), facts)


def _excuse_misspelt(gatherer: Gatherer, meant: set[str]) -> None:
    """A key that is misspelt is not also missing."""
    if not meant.isdisjoint(rules.INPUTS):
        gatherer.findings = [one for one in gatherer.findings if one.code != "missing-key"]
    gatherer.has_assertions |= not meant.isdisjoint(("assert", "turns", "include"))


def _whole(value: Any) -> int | None:
    return value if type(value) is int else None


def _content(case: dict[str, Any]) -> int | None:
    asked = case.copy()
    for name in _ONLY_NAMING:
        asked.pop(name, None)
    try:
        return hash(_sorted_json(asked))
    except UnicodeEncodeError:
        return None


def _made_up_id(path: Path, case: dict[str, Any], turns: list[Any]) -> str:
    """It stays the same when the case is moved or its assertions change."""
    inputs = [turn["input"] for turn in (case, *turns) if isinstance(turn, dict) and "input" in turn]
    identity = inputs, case.get("input_json"), case.get("vars"), case.get("each"), case.get("generate")
    words = case.get("description") or case.get("each") or (inputs[0] if inputs else None)
    return steady_id(path, words if isinstance(words, str) else "case", identity)
