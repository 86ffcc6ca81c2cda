"""The formats of a run's report."""

from __future__ import annotations

from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Literal

from evalens.project.loading import UsageError
from evalens.reports.colours import without_colour
from evalens.reports.contents import Contents
from evalens.reports.text import json_text

if TYPE_CHECKING:
    from evalens.reports.comparison import Comparison

Format = Literal["terminal", "json", "markdown", "junit", "github", "csv", "html"]

# Each has a module with a `render`, which is imported on first use, and the endings of its files.
FORMATS = {
    "terminal": ("terminal", (".txt", ".log")),
    "json": ("json_report", (".json",)),
    "markdown": ("markdown", (".md", ".markdown")),
    "junit": ("junit", (".xml",)),
    "github": ("github", ()),
    "csv": ("csv_report", (".csv",)),
    "html": ("html_report", (".html", ".htm")),
}


def render(contents: Contents, format: str, colour: bool = False) -> Iterable[str]:
    """In pieces, so that a report of every result is never held whole. It ends with a newline."""
    if format not in FORMATS:
        raise UsageError(f"There is no format `{format}`. The formats are {', '.join(FORMATS)}.")
    text: str | Iterable[str] = import_module(f"evalens.reports.{FORMATS[format][0]}").render(contents)
    if not isinstance(text, str):
        return text
    return [text if colour or format != "terminal" else without_colour(text)]


def needs_passes(formats: Iterable[str], is_verbose: bool) -> bool:
    """Whether the results that simply passed, which may be very many, are in any of these reports."""
    return is_verbose or any(one not in ("terminal", "markdown", "github") for one in formats)


def render_comparison(comparison: Comparison, format: str, limit: int) -> str:
    """The terminal's has colours."""
    from evalens.reports import change_lines, json_report, markdown

    if format == "json":
        return json_text(json_report.comparison_json(comparison))
    if format == "markdown":
        return markdown.render_comparison(comparison, limit)
    if format == "terminal":
        return "\n".join(change_lines.comparison_lines(comparison, limit)) + "\n"
    raise UsageError(f"A comparison has no format `{format}`. Its formats are terminal, json and markdown.")
