"""Finds the table in a CSV or TSV file: its separator, its header, and which of its rows are data."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from evalens.syntax.language import MAX_ITEMS
from evalens.syntax.spans import Finding
from evalens.syntax.values import column_key

# The size of a file is the only limit on that of a cell.
csv.field_size_limit(2**31 - 1)

SEPARATORS = ",;\t|"
# So many rows are looked at to find the separator and the header.
_SAMPLE = 50
# A title, or the details of an export, ends within so many rows.
_TITLE_ROWS = 10
# Excel's way to name the separator, on a line of its own.
_DECLARED = re.compile(r'"?sep=([^"])"?\W*$', re.IGNORECASE)
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)
_UNIT = re.compile(r"[(\[]?([$€£¥%]|usd|eur|gbp|[mkc]?[msg]|sec|min|h|days|[kmg]b|tokens|°[cf])[)\]]?", re.IGNORECASE)
_AROUND_NUMBER = re.compile(r"[\s$€£¥%]")


class Row(Struct):
    first_line: int
    stop_line: int
    # None where its quotes do not pair up.
    cells: list[str] | None

    @property
    def is_empty(self) -> bool:
        return self.cells is not None and not "".join(self.cells).strip()

    @property
    def filled(self) -> dict[int, str]:
        """The cells that hold something, by their column."""
        return {column: cell.strip() for column, cell in enumerate(self.cells or ()) if cell.strip()}

    @property
    def width(self) -> int:
        """Without the empty cells at its end."""
        return max(self.filled, default=-1) + 1


class TableLayout(Struct):
    separator: str
    header: Row
    rows: list[Row]
    # On rows that look like totals or units. They are shown at the header.
    notes: tuple[Finding, ...] = ()


def find_layout(lines: list[str], usual_separator: str) -> TableLayout | None:
    """None if the file is empty."""
    declared = _DECLARED.match(lines[0])
    start, separators = (1, declared[1]) if declared else (0, usual_separator + SEPARATORS)
    samples = {one: list(islice(read_rows(lines, one, start), _SAMPLE)) for one in dict.fromkeys(separators)}
    headers = {separator: found for separator, sample in samples.items() if (found := _find_header(sample))}
    separator = _best_separator(headers) if headers else separators[0]
    rows = (row for row in read_rows(lines, separator, start) if not row.is_empty)
    if not headers:
        # It has one column.
        return TableLayout(separator, name, list(islice(rows, MAX_ITEMS + 1))) if (name := next(rows, None)) else None
    header = headers[separator].row
    below = (row for row in rows if row.first_line >= header.stop_line and row.cells != header.cells)
    data = list(islice(below, MAX_ITEMS + 1))
    notes = []
    if len(data) > 1 and all(len(row.cells or ()) < header.width for row in data):
        message = "No row has as many cells as this line, which is taken for the header. If it is a title, delete it."
        notes.append(Finding("differs", message, severity="warning"))
    if len(data) > 2 and _is_total(data[-1], data[:-1]):
        notes.append(_settle(data, -1, "totals"))
    if len(data) > 1 and _is_units(data[0], data[1:]):
        notes.append(_settle(data, 0, "units"))
    return TableLayout(separator, header, data, tuple(notes))


def misplaced_column(lines: list[str], separator: str, header_line: int, name: str) -> str | None:
    """Only a name that is looked for in vain tells a title from a header of the same width. This says what to do."""
    rows = [row for row in read_rows(lines[:_SAMPLE], separator) if not row.is_empty]
    with_name = [row for row in rows if column_key(name) in map(column_key, row.filled.values())]
    if not with_name or (found := with_name[0]).first_line == header_line or found not in rows[:_TITLE_ROWS]:
        return None
    # A name that comes again, or stands beside a sentence or a number, is data.
    if len(with_name) > 1 or any(cell[-1] in ".?!" or _number(cell) is not None for cell in found.filled.values()):
        return None
    where = f"has it on line {found.first_line + 1}, but line {header_line + 1} is taken for the header."
    if found.first_line > header_line:
        return f"{where} Only if line {found.first_line + 1} is the real header, delete the title above it."
    return f"{where} If there is only one column, {quoting_advice(separator)}"


def quoting_advice(separator: str) -> str:
    return "put quotes around each cell that holds " + ("a tab." if separator == "\t" else f"`{separator}`.")


def _settle(data: list[Row], index: int, looks_like: str) -> Finding:
    """Takes a row out only if it lacks a text that all the others have: `sum,3` below `a,1` and `to,2` is a case."""
    row = data[index]
    others = [one for one in data if one is not row]
    blanks = (_column(others, column) for column in others[0].filled.keys() - row.filled.keys())
    if any(len(cells) == len(others) and None in map(_number, cells) for cells in blanks):
        del data[index]
        message = f"Line {row.first_line + 1} is taken for {looks_like}, and is no case. If it is one, move it."
        return Finding("not-used", message, severity="info")
    message = f"Line {row.first_line + 1} looks like {looks_like}, but runs as a case. Delete it, or else move it."
    return Finding("differs", message, severity="warning")


def read_rows(lines: list[str], separator: str, start: int = 0) -> Iterator[Row]:
    """A row whose quotes do not pair up takes one line, so that the rows after it still count."""
    failed_at = 0
    while start < len(lines):
        # A quote that stays open above that line would fail there again, so the lines between are not read twice.
        first, stop = start, start + 1 if start < failed_at else len(lines)
        source = (lines[number] + "\n" for number in range(first, stop))
        reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield Row(start, first + reader.line_num, cells)
                start = first + reader.line_num
        except csv.Error:
            # Many TSV writers never quote, so there a stray quote is text.
            yield Row(start, start + 1, lines[start].split("\t") if separator == "\t" else None)
            start, failed_at = start + 1, max(failed_at, first + reader.line_num - 1)


class _Header(Struct):
    row: Row
    # How many rows, itself included, have as many cells.
    alike: int


def _best_separator(headers: dict[str, _Header]) -> str:
    """One that splits the very first row beats one that needs a title set aside, unless it splits no other alike."""
    earliest = max(headers, key=lambda one: (-headers[one].row.first_line, headers[one].alike))
    return earliest if headers[earliest].alike > 1 else max(headers, key=lambda one: headers[one].alike)


def _find_header(sample: list[Row]) -> _Header | None:
    """For a table of several columns. A title fills one cell, or else is set apart."""
    rows = [row for row in sample if not row.is_empty]
    above = _rows_set_apart(sample)
    while above < len(rows) and len(rows[above].filled) < 2 and not _is_beside_numbering(rows[above:]):
        above += 1
    if above == len(rows):
        return None
    if above > 1 and set(rows[0].filled.values()) <= set(rows[above].filled.values()):
        # That is no title, but a first table with fewer columns, whose rows must not be lost.
        return _Header(rows[0], above) if len(rows[0].filled) > 1 else None
    table = rows[above:]
    alike = sum(len(row.cells or ()) == len(table[0].cells or ()) for row in table)
    # Otherwise it is one column, in which some cells have a separator.
    is_table = above == 0 or (alike > 1 and alike * 2 > len(table) and alike * 2 >= above)
    return _Header(table[0], alike) if is_table else None


def _is_beside_numbering(rows: list[Row]) -> bool:
    """Whether the first row names the one column of a table that pandas or R has saved with its rows' numbers."""
    return rows[0].width == 2 and len(rows) > 1 and all(row.filled.get(0, "").isdigit() for row in rows[1:])


def _rows_set_apart(sample: list[Row]) -> int:
    """How many rows at the top are narrower than the table, and have an empty row between them and it."""
    above: list[Row] = []
    follows_gap = False
    for row in sample[:_TITLE_ROWS]:
        if not row.is_empty:
            if above and follows_gap:
                return len(above) if max(one.width for one in above) < row.width else 0
            above.append(row)
        follows_gap = row.is_empty
    return 0


def _is_total(row: Row, above: list[Row]) -> bool:
    """A word such as `Total` may be data, so the row must also hold the sum of a column, and no other text."""
    (_, label), *figures = row.filled.items() or [(0, "")]
    if not _TOTAL.fullmatch(label) or any(_number(cell) is None for _, cell in figures):
        return False
    for decimal_mark in ".,":
        for column, cell in figures:
            total = sum(_number(one, decimal_mark) or 0 for one in _column(above, column))
            if total and math.isclose(total, _number(cell, decimal_mark) or 0):
                return True
    return False


def _is_units(row: Row, below: list[Row]) -> bool:
    """It holds nothing but units, each above a column of numbers."""
    if row.cells is None or not all(map(_UNIT.fullmatch, row.filled.values())):
        return False
    columns = (_column(below, column) for column in row.filled)
    return all(cells and all(_number(cell) is not None for cell in cells) for cells in columns)


def _column(rows: list[Row], column: int) -> list[str]:
    """The cells that hold something."""
    cells = (row.cells[column].strip() for row in rows if row.cells and column < len(row.cells))
    return list(filter(None, cells))


def _number(cell: str, decimal_mark: str = ".") -> float | None:
    thousands_mark = "," if decimal_mark == "." else "."
    try:
        return float(_AROUND_NUMBER.sub("", cell).replace(thousands_mark, "").replace(decimal_mark, "."))
    except ValueError:
        return None
