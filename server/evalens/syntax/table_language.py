"""CSV and TSV as spreadsheets and people write them. The frame is the header, and each row is an item."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from evalens.syntax.index import Token
from evalens.syntax.language import Cut, Definition, Definitions, Language, Parsed, Piece, unreadable
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.table_layout import Row, find_layout, quoting_advice, read_rows
from evalens.syntax.values import FENCE, column_key

_UNPAIRED = (
    "A quoted cell here is not closed, or has text after its closing quote."
    ' Put quotes around the whole cell, and write `""` for each `"` in it.'
)


class Table(Language):
    """A frame's first character is the separator, so that it can be parsed alone like any other block."""

    name = "table"

    def __init__(self, usual_separator: str) -> None:
        self._usual_separator = usual_separator

    def cut(self, lines: list[str], list_path: KeyPath) -> Cut:
        def text_of(row: Row) -> str:
            return "\n".join(lines[row.first_line : row.stop_line])

        if (layout := find_layout(lines, self._usual_separator)) is None:
            return Cut("")
        items = [Piece(text_of(row), (row.first_line, 0)) for row in layout.rows]
        frame = layout.separator + text_of(layout.header)
        notes = tuple(note._replace(offsets=(1, len(frame))) for note in layout.notes)
        return Cut(frame, items, gap=1, resume=(layout.header.first_line, 0), findings=notes)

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
        advice = " If this line is a title, delete it." if len(counts) == 1 else ""
        findings = tuple(
            Finding("duplicate-key", f"Two columns are named `{name}`.{advice}", offsets=(1, len(text)))
            for name in twice.values()
        )
        header = Definition((text[0], columns), hash((text[0], *columns)))
        return Parsed([], findings, defines={"header": header})

    def parse_item(self, piece: Piece, definitions: Definitions) -> Parsed:
        header = definitions.get("header")
        parsed = _parse_row(piece.text, *header.value) if header else unreadable()
        return replace(parsed, uses=_uses(header.digest if header else None))

    def tokens(self, piece: Piece, is_item: bool) -> Iterator[Token]:
        yield "scalar", "", 0 if is_item else 1, len(piece.text)


@lru_cache(maxsize=64)
def _uses(digest: int | None) -> dict[str, int | None]:
    """All the rows of a table share one."""
    return {"header": digest}


def _cells(text: str, separator: str) -> list[str] | None:
    return next(read_rows(text.split("\n"), separator)).cells


def _parse_row(text: str, separator: str, columns: list[str]) -> Parsed:
    cells = _cells(text, separator)
    if cells is None:
        return _bad_row(_UNPAIRED, (0, len(text)))
    while len(cells) > len(columns) and not cells[-1].strip():
        cells.pop()
    if len(cells) != len(columns):
        if text.startswith("```"):
            return _bad_row(FENCE, (0, len(text)))
        if len(cells) < len(columns):
            advice = "Add the rest."
        elif "" in columns[1:]:
            advice = "The header must be one row, with a name above each column."
        else:
            advice = quoting_advice(separator).capitalize()
        counts = f"The header has {len(columns)} cell{'s' * (len(columns) > 1)} and this row has {len(cells)}."
        return _bad_row(f"{counts} {advice}", (0, len(text)))
    return Parsed({name: cell for name, cell in zip(columns, cells, strict=True) if name})


def _bad_row(message: str, offsets: tuple[int, int]) -> Parsed:
    return unreadable(Finding("syntax", message, offsets=offsets))


CSV = Table(",")
TSV = Table("\t")
