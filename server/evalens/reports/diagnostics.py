"""What `evalens check` prints."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from evalens.project.loading import Diagnostic
from evalens.reports.colours import coloured
from evalens.reports.paths import shown_path
from evalens.reports.text import one_line, plural

_FIELDS = ("line", "column", "end_line", "end_column", "severity", "code", "message")


def diagnostic_lines(diagnostics: Sequence[Diagnostic]) -> Iterator[str]:
    for one in diagnostics:
        where = one_line(f"{shown_path(one.file)}:{one.line}:{one.column}")
        yield f"{where}: {coloured(one.severity)}: {one_line(one.message)} [{one.code}]"
    found = Counter(one.severity for one in diagnostics)
    yield ", ".join(plural(count, severity) for severity, count in sorted(found.items())) or "No problems found."


def diagnostics_json(diagnostics: Iterable[Diagnostic]) -> list[dict[str, Any]]:
    return [{"file": shown_path(one.file)} | {name: getattr(one, name) for name in _FIELDS} for one in diagnostics]
