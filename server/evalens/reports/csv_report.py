"""A run as CSV, with a row for each result."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator
from typing import Any

from evalens.model.results import Result
from evalens.reports.contents import Contents
from evalens.reports.paths import shown_path
from evalens.reports.text import cut, plain, without_commands
from evalens.reports.words import reason
from evalens.syntax.values import as_text

_COLUMNS = "suite case target status score passes attempts seconds cost_usd tags xfail file line input output message"
# A spreadsheet computes a cell that starts with one of these, and some take the full-width forms for them too.
_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
# Excel's cells hold 32,767 characters.
_LONGEST = 32_000


def render(contents: Contents) -> Iterator[str]:
    comparison = contents.comparison
    kinds = {id(one.after): one.kind for one in comparison.changes} if comparison else {}
    yield _line(f"{_COLUMNS} change".split() if comparison else _COLUMNS.split())
    for result in contents.run.results:
        row = _row(result)
        if comparison:
            row.append(kinds[id(result)])
        yield _line(row)


def _line(row: list[Any]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerow(map(_cell, row))
    return text.getvalue()


def _row(result: Result) -> list[Any]:
    observation, place = result.deciding.observation, result.row or result.place
    sent = observation.exchanges[0].input if observation else None
    return [
        *(shown_path(result.suite), result.case, result.target, result.status, result.score),
        *(result.passes, len(result.attempts), round(result.seconds, 6), result.cost_usd),
        *(", ".join(result.tags), result.xfail, shown_path(place.file), place.line),
        *(None if sent is None else as_text(sent), result.output, reason(result)),
    ]


def _cell(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = cut(without_commands(plain(value.replace("\r\n", "\n"))), _LONGEST)
    return f"'{text}" if text.lstrip().startswith(_FORMULA) or text.startswith("\t") else text
