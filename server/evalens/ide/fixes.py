"""Quick fixes for a file's problems."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from msgspec import Struct

from evalens.formats.guide import Put
from evalens.formats.lints.silence import MARK
from evalens.ide.edits import Splice, reparse, splices_for
from evalens.model.messages import IMAGE_TYPES
from evalens.model.suite import Problem
from evalens.project import disk
from evalens.project.link import Link
from evalens.project.source import FileSource
from evalens.syntax.block import Block
from evalens.syntax.spans import Span
from evalens.syntax.values import column_key, same_json


class Action(Struct, frozen=True):
    title: str
    edits: tuple[tuple[Span, str], ...] = ()
    new_file: Path | None = None
    # What it puts right. Silencing a warning does not.
    problem: Problem | None = None
    is_cure: bool = False


def edits_of(block: Block, splices: Sequence[Splice]) -> tuple[tuple[Span, str], ...]:
    return tuple((block.span_at((start, end)), text) for start, end, text in splices)


def fixes(source: FileSource, links: list[Link], problem: Problem) -> Iterator[Action]:
    block, finding = problem.block, problem.finding
    found: tuple[str, list[Splice] | None] | None = None
    if finding.fix and finding.code != "missing-key":
        found = _respell(problem)
    elif finding.code in ("misread", "retyped"):
        found = "Put the value in quotes", _quote(source, problem)
    elif finding.code == "duplicate-id" and finding.path == ("id",):
        found = _renumber(source, links, block)
    elif finding.code == "missing-file" and (file := _missing_file(source, links, problem)):
        yield Action(f"Create {file.name}", new_file=file, problem=problem, is_cure=True)
    if found and found[1]:
        yield Action(found[0], edits_of(block, found[1]), problem=problem, is_cure=True)
    if finding.severity == "warning" and (splices := _silence(source, problem)):
        yield Action(f"Ignore {finding.code} here", edits_of(block, splices), problem=problem)


def _respell(problem: Problem) -> tuple[str, list[Splice] | None]:
    block, finding = problem.block, problem.finding
    (start, end), word = block.offsets_of(finding), finding.fix
    old = block.text[start:end]
    if finding.word and old != finding.word:
        return "", None
    if finding.word and not word.isidentifier() and block.text[start - 1] not in "\"'":
        # A template finds the column `Ticket Text` as `ticket_text`.
        if not (word := column_key(word)).isidentifier():
            return "", None
    elif old[:1] in ("'", '"'):
        start, end = start + 1, end - 1
    # An alias is put right where its value is written.
    is_alias = old.startswith("*") or (finding.path and finding.path not in block.index)
    return f"Change to {word}", None if is_alias else [Splice(start, end, word)]


def _quote(source: FileSource, problem: Problem) -> list[Splice] | None:
    block = problem.block
    start, line_end = block.offsets_of(problem.finding)
    known = {one.message for one in block.parsed.findings if one != problem.finding}
    # In a flow mapping, the mistake can run on into the brackets that follow the value.
    closers = [found.start() + start for found in re.finditer(r" *[,\]}]", block.text[start:line_end])]
    for end in (line_end, *closers[:8]):
        text = block.text[start:end]
        quoted = "'" + text.replace("'", "''") + "'" if re.search(r'["\\]', text) else f'"{text}"'
        splices = [Splice(start, end, quoted)]
        if block.language.name != "yaml":
            return splices
        after = start + len(quoted)
        if all(
            one.message in known or (one.code == "misread" and one.offsets and one.offsets[0] >= after)
            for one in reparse(source.document, block, splices).findings
        ):
            return splices
    return None


def _renumber(source: FileSource, links: list[Link], block: Block) -> tuple[str, list[Splice] | None]:
    old = source.entry_of(block).id or ""
    others = {source, *(one for link in links for one in link.linked.case_sources)}
    names = (f"{old}-{number}" for number in count(2))
    new = next(name for name in names if not any(name in one.ids for one in others))
    key = "id" if "id" in block.value else next(name for name in block.value if column_key(name) == "id")
    return f"Change the id to {new}", splices_for(source.document, block, [Put((key,), new)])


def _missing_file(source: FileSource, links: list[Link], problem: Problem) -> Path | None:
    mentions = links[0].linked.guide.mentions(source, source.entry_of(problem.block))
    file = next((one.file for one in mentions if one.path == problem.finding.path), None)
    return file if file and disk.stamp(file) is None and file.suffix.lower() not in IMAGE_TYPES else None


def _silence(source: FileSource, problem: Problem) -> list[Splice] | None:
    block, code = problem.block, problem.finding.code
    if block.language.name != "yaml":
        return _silence_in_value(source, block, code)
    start = block.offsets_of(problem.finding)[0]
    line_start, line_end = block.text.rfind("\n", 0, start) + 1, block.text.find("\n", start)
    line_end = len(block.text) if line_end < 0 else line_end
    line = source.document.buffer.lines[problem.span.start[0]]
    if (mark := block.text.find(MARK, start, line_end)) >= 0:
        ways = [Splice(mark + len(MARK), mark + len(MARK), f" {code},")]
    else:
        # An item of a flow list can end before its line does.
        ends_its_line = line.endswith(block.text[line_start:line_end])
        ways = [Splice(line_end, line_end, f"  # {MARK} {code}")] if ends_its_line else []
        if line_start or not block.column:
            indent = line[: len(line) - len(line.lstrip())]
            ways.append(Splice(line_start, line_start, f"{indent}# {MARK} {code}\n"))
    for way in ways:
        if same_json(reparse(source.document, block, [way]).value, block.value):
            return [way]
    # An item of a flow list that has its line to itself, but for a comma.
    is_inside_list = block.column and "\n" not in block.text and not line[: block.column].strip()
    return [Splice(0, 0, f"# {MARK} {code}\n{' ' * block.column}")] if is_inside_list else None


def _silence_in_value(source: FileSource, block: Block, code: str) -> list[Splice] | None:
    path = source.kind.comment_path
    if not path or not isinstance(block.value, dict):
        return None
    old: Any = block.value
    for step in path:
        old = old.get(step) if isinstance(old, dict) else None
    text = f"{old}; {MARK} {code}" if isinstance(old, str) else f"{MARK} {code}"
    return splices_for(source.document, block, [Put(path, text)]) if isinstance(old, str | None) else None
