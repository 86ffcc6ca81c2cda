"""Reads one block of a native file: validates it, and notes its facts."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from evalens.formats.data import read_list_frame
from evalens.formats.interface import Entry
from evalens.formats.lints.checks import Check
from evalens.formats.lints.keys import lint_keys
from evalens.formats.native.facts import WITH_INPUT, Facts, Gatherer, given_in
from evalens.formats.native.files import AssertItem, CaseItem, ProjectFile, SuiteFile, TurnItem
from evalens.formats.native.tally import read_checks
from evalens.formats.validation import Checker
from evalens.syntax.block import Block
from evalens.syntax.spans import Finding, KeyPath, Severity
from evalens.syntax.values import Plain, as_text, texts_in

SUITE = Checker(SuiteFile, "A suite")
PROJECT = Checker(ProjectFile, "The project file")
CASE = Checker(CaseItem, "A case")
TURN = Checker(TurnItem, "A turn")
ASSERTION = Checker(AssertItem, "An item")

_INPUTS = ("input", "input_json", "turns", "generate")
_FOR_CONVERSATIONS = ("aggregation", "on_turn_failure", "window")
_ONLY_NAMING = ("id", "description", "tags")
_KEY_ADVICE = "Keep it in `.env`, and write `${env:NAME}` in the target's settings."
_sorted_json = json.JSONEncoder(sort_keys=True, check_circular=False).encode


def read_suite(path: Path, block: Block) -> Entry:
    if block.is_item:
        return _read_case(path, block, is_inline=True)
    if not block.parsed.readable:
        return Entry(block, None, block.parsed.findings, Facts(has_assertions=True))
    value = {} if block.value is None else block.value
    findings = []
    if isinstance(value, dict) and "cases" in value:
        if isinstance(value["cases"], list) and value["cases"]:
            findings.append(
                Finding("wrong-value", "Write the cases here, not by an alias, or `include` them.", ("cases",))
            )
        if value["cases"] is None or findings:
            value = value | {"cases": []}
    gatherer = Gatherer(value)
    gatherer.read_assertions(value)
    return _entry(block, SUITE, gatherer, findings)


def read_dataset(path: Path, block: Block) -> Entry:
    return _read_case(path, block, is_inline=False) if block.is_item else read_list_frame(block, "cases")


def read_assertions(path: Path, block: Block) -> Entry:
    if not block.is_item:
        return read_list_frame(block, "assertions")
    gatherer = Gatherer(block.value)
    gatherer.read_assertion(block.value, (), WITH_INPUT)
    return _entry(block, ASSERTION, gatherer, [], outermost=WITH_INPUT)


def read_turns(path: Path, block: Block) -> Entry:
    if not block.is_item:
        return read_list_frame(block, "turns")
    gatherer = Gatherer(block.value)
    gatherer.read_assertions(block.value)
    return _entry(block, TURN, gatherer, list(turn_findings(block.value, ())), turns=int(not _is_include(block.value)))


def read_project(path: Path, block: Block) -> Entry:
    return _entry(block, PROJECT, Gatherer({} if block.value is None else block.value), [])


def _read_case(path: Path, block: Block, is_inline: bool) -> Entry:
    value = block.value
    if _is_include(value):
        return _entry(block, CASE, Gatherer(value), [])
    if not isinstance(value, dict):
        entry = _entry(block, CASE, Gatherer(value), [])
        written = re.search(r"""^[\s\-{]*"?id"?: *["']?([^\n,"'}]+)""", block.text, re.MULTILINE)
        entry.id, entry.is_unnamed = written[1].strip() if written else _made_up_id(path, block.text, "case"), True
        return entry

    variables = frozenset(value["vars"]) if isinstance(value.get("vars"), dict) else frozenset()
    renders = value.get("vars") is not None or value.get("each") is not None
    turns = value["turns"] if isinstance(value.get("turns"), list) else []
    gatherer = Gatherer(value, renders, variables)
    gatherer.read_assertions(value)
    gatherer.has_assertions |= "generate" in value
    findings = list(case_findings(value))
    for index, turn in enumerate(turns):
        gatherer.read_assertions(turn, ("turns", index))
        findings += turn_findings(turn, ("turns", index))
    entry = _entry(
        block,
        CASE,
        gatherer,
        findings,
        is_case=True,
        generates="generate" in value,
        renders=renders,
        variables=variables,
        given=given_in(value),
        turns=sum(not _is_include(turn) for turn in turns),
        repeats=tuple(count if type(count := value.get(name)) is int else None for name in ("repeat", "min_passes")),
    )
    if is_inline and gatherer.unrendered:
        message = "This is sent as it is: a case's own text is a template only if the case has `vars` or `each`."
        entry.findings += tuple(Finding("not-rendered", message, at, severity="warning") for at in gatherer.unrendered)
    if entry.spec is not None:
        entry.content = hash(_sorted_json({name: one for name, one in value.items() if name not in _ONLY_NAMING}))
    if value.get("id") is not None:
        entry.id = as_text(value["id"])
    else:
        inputs = [turn.get("input") for turn in (value, *turns) if isinstance(turn, dict) and "input" in turn]
        identity = repr([inputs, *(value.get(name) for name in ("input_json", "vars", "each"))])
        identity += str(value.get("generate", ""))
        words = value.get("description") or value.get("each") or (inputs[0] if inputs else None)
        entry.id, entry.is_unnamed = _made_up_id(path, identity, words if isinstance(words, str) else "case"), True
    return entry


def _entry(
    block: Block, checker: Checker, gatherer: Gatherer, extra: list[Finding], outermost: Any = None, **facts: Any
) -> Entry:
    if not block.parsed.readable:
        return Entry(block, None, block.parsed.findings, Facts(has_assertions=True))
    spec, findings = checker.check(gatherer.value)
    gatherer.read_marks(checker.shape, *([outermost] if outermost else []))
    if findings:
        # A key that is misspelt is not also missing.
        meant = {finding.fix for finding in findings if finding.code == "unknown-key"}
        extra = [finding for finding in extra if finding.code != "missing-key" or meant.isdisjoint(_INPUTS)]
        gatherer.has_assertions = gatherer.has_assertions or not meant.isdisjoint(("assert", "turns", "include"))
    if "${env:" in block.text:
        extra += _stray_env_references(gatherer.value, ())
    extra += lint_keys(gatherer.value, block.text, not block.is_item, _KEY_ADVICE)
    checks: tuple[Check, ...] = ()
    if spec is not None:
        checks, facts["tally"] = read_checks(spec, gatherer.readers, extra)
    found = (*block.parsed.findings, *findings, *extra, *gatherer.findings)
    return Entry(block, spec, found, Facts(tuple(gatherer.uses), gatherer.has_assertions, **facts), checks=checks)


def _is_include(value: Any) -> bool:
    return isinstance(value, dict) and "include" in value


def case_findings(case: dict[str, Any]) -> Iterator[Finding]:
    yield from _input_findings(case, (), _INPUTS, "A case needs `input`, `input_json` or `turns`.")
    if "generate" in case:
        if case.get("seeds") is None:
            yield Finding("missing-key", "`generate` needs `seeds`, such as `[17, 41, 97]`.", ("generate",), "key")
        for name in case.keys() & {"each", "vars", "expected"}:
            yield Finding("wrong-value", f"Give `{name}` in the generated cases, not here.", (name,), "key")
    elif "seeds" in case:
        yield Finding("wrong-value", "`seeds` is for a case with `generate`.", ("seeds",), "key")
    if "turns" not in case and "generate" not in case:
        for name in _FOR_CONVERSATIONS:
            if name in case:
                yield Finding("wrong-value", f"`{name}` is for a case with `turns`.", (name,), "key")
    for name in ("vars", "metadata"):
        if isinstance(case.get(name), dict) and "assert" in case[name]:
            message = f"This `assert` is inside `{name}`, so it checks nothing. Indent it as far as `{name}`."
            # Only a list or a mapping is surely a check that would be lost.
            severity: Severity = "error" if isinstance(case[name]["assert"], list | dict) else "warning"
            yield Finding("checks-nothing", message, (name, "assert"), "key", severity=severity)


def turn_findings(turn: Any, path: KeyPath) -> Iterator[Finding]:
    if isinstance(turn, dict) and not _is_include(turn):
        yield from _input_findings(turn, path, _INPUTS[:2], "A turn needs `input` or `input_json`.")


def _input_findings(holder: dict[str, Any], path: KeyPath, names: tuple[str, ...], if_none: str) -> Iterator[Finding]:
    given = [name for name in names if holder.get(name) is not None or (name == "input_json" and name in holder)]
    if not given:
        yield Finding("missing-key", if_none, path, "first line")
    elif len(given) > 1:
        yield Finding("wrong-value", f"Give `{given[0]}` or `{given[1]}`, not both.", (*path, given[1]), "key")
    if "input_json" in holder and holder["input_json"] is not None:
        for at, text in texts_in(holder["input_json"], (*path, "input_json")):
            if (
                isinstance(text, Plain)
                and isinstance(text.value, float)
                and (number := repr(float(text.value))) != text
            ):
                message = f"`{text}` is sent as the number {number}. To send the text, put it in quotes."
                yield Finding("retyped", message, at, severity="warning")


def _stray_env_references(value: Any, path: KeyPath) -> Iterator[Finding]:
    hooks = ("before_all", "after_all", "before_each", "after_each")
    for at, text in texts_in(value, path):
        if "${env:" in text and at[:1] not in (("target",), ("targets",), ("judge",), ("embeddings",), ("controls",)):
            advice = " A shell line can use its own variables." if at[:1] and at[0] in hooks else ""
            message = (
                f"`${{env:...}}` is filled in only in the settings of targets and judges. Here it stays text.{advice}"
            )
            yield Finding("not-rendered", message, at, severity="warning")


def _made_up_id(path: Path, identity: str, words: str) -> str:
    """It is readable, and stays the same when the case is moved or its assertions change."""
    slug = "-".join(re.findall(r"[^\W_]+", words[:60].lower())[:4]) or "case"
    return f"{slug}-{sha256(f'{path.name} {identity}'.encode(errors='replace')).hexdigest()[:6]}"
