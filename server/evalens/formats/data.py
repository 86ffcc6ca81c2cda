"""Files that any format can draw on: rows of data, and JSON Schemas."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from evalens.formats.interface import Entry, Kind, Source
from evalens.formats.lints.schemas import lint_schema
from evalens.formats.validation import Checker
from evalens.model.fields import JsonSchema
from evalens.model.suite import Place
from evalens.syntax.block import Block
from evalens.syntax.json_language import JSON, JSONL
from evalens.syntax.language import Language
from evalens.syntax.spans import Finding
from evalens.syntax.table_language import CSV, TSV
from evalens.syntax.table_layout import misplaced_column
from evalens.syntax.values import as_text, column_key
from evalens.syntax.yaml_language import YAML

LANGUAGES: dict[str, Language] = {".csv": CSV, ".tsv": TSV, ".jsonl": JSONL, ".json": JSON, ".yaml": YAML, ".yml": YAML}
_SCHEMA = Checker(JsonSchema, "A schema")


def language_of(path: Path) -> Language:
    return LANGUAGES[path.suffix.lower()]


def read_list_frame(block: Block, items: str) -> Entry:
    """The frame of a file that is one list has nothing of its own."""
    findings = block.parsed.findings
    if block.value not in (None, []):
        findings += (
            Finding("wrong-value", f"This file must be a list of {items}, and nothing else.", part="first line"),
        )
    return Entry(block, None, findings)


def column_place(data: Source, column: str) -> Place:
    """Its cell of a table's header, or its key in the first row that has it."""
    frame = data.head.block
    if frame.language.name != "table":
        rows = (next(iter(rows)) for columns, rows in data.groups.items() if columns and column in columns)
        return Place(data.path, min(rows, key=data.index).block, (column,))
    edge = re.escape(frame.text[0])
    cell = re.search(rf'{edge}[ "]*({re.escape(column)})[ "]*(?:{edge}|$)', frame.text)
    return Place(data.path, frame, finding=Finding("", "", offsets=cell.span(1) if cell else None))


def header_advice(sources: Iterable[Source], column: str) -> str:
    """For a column that is missing: a sentence to add if a table has the name on another line than its header."""
    for data in dict.fromkeys(sources):
        frame = data.head.block
        is_table = frame.language.name == "table" and frame.text
        if is_table and (advice := misplaced_column(data.lines, frame.text[0], frame.resume[0], column)):
            return f" {data.path.name} {advice}"
    return ""


def _read_row(path: Path, block: Block) -> Entry:
    if not block.is_item:
        return read_list_frame(block, "rows")
    row, findings = block.value, block.parsed.findings
    if not isinstance(row, dict):
        wrong = (Finding("wrong-value", "A row must be a mapping of names to values."),)
        return Entry(block, None, findings + wrong if block.parsed.readable else findings)
    columns, id_column = _columns(tuple(row))
    given = row.get(id_column)
    row_id = None if given is None else as_text(given).strip()
    return Entry(block, row, findings, columns, row_id or None)


@lru_cache(maxsize=256)
def _columns(names: tuple[str, ...]) -> tuple[tuple[str, ...], str]:
    """One tuple for all the rows with these columns, and the column that holds a row's id."""
    return names, "id" if "id" in names else next((name for name in names if column_key(name) == "id"), "id")


def _read_schema(path: Path, block: Block) -> Entry:
    if not block.parsed.readable:
        return Entry(block, None, block.parsed.findings)
    schema, findings = _SCHEMA.check(block.value)
    findings += lint_schema(schema) if schema is not None else ()
    return Entry(block, schema, (*block.parsed.findings, *findings))


# A row's spec is the row as it is written, and its facts are the names of its columns.
DATA = Kind("data", (), language_of, _read_row)
SCHEMA = Kind("schema", None, language_of, _read_schema, comment_path=("$comment",))
