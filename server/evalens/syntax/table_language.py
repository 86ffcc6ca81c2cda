"""CSV and TSV as spreadsheets and people write them. The frame is the header, and each row is an item."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from evalens.syntax.index import Token
from evalens.syntax.language import Cut, Definition, Definitions, Language, Parsed, Piece, unreadable
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import column_key

csv.field_size_limit(2**31 - 1)

SEPARATORS = ",;\t|"
_SAMPLE = 50
# Excel's way to name the separator, on a line of its own.
_DECLARED = re.compile(r'"?sep=(.)"?\W*$', re.IGNORECASE)


class _Record(NamedTuple):
    first: int
    stop: int
    # None where its quotes do not pair up.
    cells: list[str] | None

    @property
    def filled(self) -> int:
        return 1 if self.cells is None else sum(1 for cell in self.cells if cell.strip())

    @property
    def width(self) -> int:
        """Without the empty cells at its end."""
        return max((number for number, cell in enumerate(self.cells or (), 1) if cell.strip()), default=0)


def _records(lines: list[str], separator: str, start: int = 0) -> Iterator[_Record]:
    while start < len(lines):
        base = start
        source = (lines[row] + "\n" for row in range(base, len(lines)))
        reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield _Record(start, base + reader.line_num, cells)
                start = base + reader.line_num
        except csv.Error:
            # Many TSV writers never quote, so there a stray quote is text.
            yield _Record(start, start + 1, lines[start].split("\t") if separator == "\t" else None)
            start += 1


def _find_header(sample: list[_Record]) -> tuple[_Record, int] | None:
    """The header of a table of several columns, and how many rows are as wide as it."""
    rows = [record for record in sample if record.filled]
    # A title fills one cell. One that has a comma in it is narrower than the table, and is set apart from it.
    gap = next((record.first for record in sample[:6] if not record.filled and rows and record > rows[0]), -1)
    above = [record for record in rows if record.first < gap]
    is_apart = 0 < len(above) < len(rows) and max(record.width for record in above) < rows[len(above)].width
    for number, record in enumerate(rows):
        if record.filled > 1 and not (is_apart and number < len(above)):
            alike = sum(len(row.cells or ()) == len(record.cells or ()) for row in rows[number:])
            is_table = number == 0 or (alike > 1 and alike * 2 > len(rows) - number and alike * 2 >= number)
            return (record, alike) if is_table else None
    return None


class Table(Language):
    name = "table"

    def __init__(self, usual_separator: str) -> None:
        self._separators = usual_separator + SEPARATORS.replace(usual_separator, "")

    def cut(self, lines: list[str], list_path: KeyPath) -> Cut:
        declared = _DECLARED.match(lines[0])
        start, separators = (1, declared[1]) if declared else (0, self._separators)
        samples = {separator: list(islice(_records(lines, separator, start), _SAMPLE)) for separator in separators}
        tables = {separator: found for separator, sample in samples.items() if (found := _find_header(sample))}
        # A separator that splits the very first row beats one that needs rows set aside as a title.
        separator = max(tables, key=lambda one: (-tables[one][0].first, tables[one][1]), default=separators[0])
        if len(tables) > 1 and tables[separator][1] == 1:
            separator = max(tables, key=lambda one: tables[one][1])
        rows = (record for record in _records(lines, separator, start) if record.filled)
        header = tables[separator][0] if tables else next(rows, None)
        if header is None:
            return Cut("")
        body = (row for row in rows if row.first >= header.stop and (row.cells != header.cells or not tables))
        items = [Piece("\n".join(lines[row.first : row.stop]), (row.first, 0)) for row in body]
        # The frame names its separator, so that it can be parsed alone like any other block.
        frame = separator + "\n".join(lines[header.first : header.stop])
        return Cut(frame, items, gap=1, resume=(header.first, 0))

    def parse_frame(self, text: str) -> Parsed:
        if not text:
            return Parsed(None)
        cells = _cells(text[1:], text[0])
        if cells is None:
            return _bad_row(_UNPAIRED, (1, len(text)))
        columns = [cell.strip() for cell in cells]
        while not columns[-1]:
            columns.pop()
        counts = Counter(column_key(name) for name in columns if name)
        twice = {column_key(name): name for name in columns if counts[column_key(name)] > 1}
        findings = tuple(
            Finding("duplicate-key", f"Two columns are named `{name}`.", offsets=(1, len(text)))
            for name in twice.values()
        )
        header = Definition((text[0], columns), hash((text[0], *columns)))
        return Parsed([], findings, defines={"header": header})

    def parse_item(self, piece: Piece, definitions: Definitions) -> Parsed:
        header = definitions.get("header")
        parsed = _parse_row(piece.text, *header.value) if header else unreadable()
        return parsed._replace(uses={"header": header.digest if header else None})

    def tokens(self, piece: Piece, is_item: bool) -> Iterator[Token]:
        yield "scalar", "", 0 if is_item else 1, len(piece.text)


_UNPAIRED = (
    "A quoted cell here is not closed, or has text after its closing quote."
    ' Put quotes around the whole cell, and write `""` for each `"` in it.'
)


def _cells(text: str, separator: str) -> list[str] | None:
    return next(_records(text.split("\n"), separator)).cells


def _parse_row(text: str, separator: str, columns: list[str]) -> Parsed:
    cells = _cells(text, separator)
    if cells is None:
        return _bad_row(_UNPAIRED, (0, len(text)))
    while len(cells) > len(columns) and not cells[-1].strip():
        cells.pop()
    if len(cells) != len(columns):
        shown = "a tab" if separator == "\t" else f"`{separator}`"
        advice = f"Put quotes around a cell that holds {shown}." if len(cells) > len(columns) else "Add the rest."
        return _bad_row(f"The header has {len(columns)} cells and this row has {len(cells)}. {advice}", (0, len(text)))
    return Parsed({name: cell for name, cell in zip(columns, cells, strict=True) if name})


def _bad_row(message: str, offsets: tuple[int, int]) -> Parsed:
    return unreadable(Finding("syntax", message, offsets=offsets))


CSV = Table(",")
TSV = Table("\t")
