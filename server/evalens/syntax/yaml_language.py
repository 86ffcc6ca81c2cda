"""Finds the items of a YAML list, so that each can be parsed alone."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from evalens.syntax import yaml_events, yaml_values
from evalens.syntax.index import Token, nodes
from evalens.syntax.json_language import JSON, is_json
from evalens.syntax.language import MAX_ITEMS, Cut, Definitions, Language, LineList, Parsed, Piece, cut_at
from evalens.syntax.spans import KeyPath

# Not `\s`, which also takes characters that are text to YAML, such as a no-break space.
_BREAK = r"([ \t\n]|$)"
_NOTHING = re.compile(r"[ \t]*(#.*)?$")
_BEFORE_ROOT = re.compile(r"(---(?!#))?[ \t]*(#.*)?$|%")
_DASH = re.compile(rf"( *)-{_BREAK}")
_DOCUMENT_MARK = rf"(---|\.\.\.){_BREAK}"
_TOP_LEVEL_KEY = re.compile(rf"{_DOCUMENT_MARK}|[\w\"'][^:]*:{_BREAK}")


class Yaml(Language):
    name = "yaml"

    def find_line_list(self, lines: list[str], list_path: KeyPath) -> LineList | None:
        rows = iter(enumerate(lines))
        if list_path:
            key = re.compile(rf"{list_path[0]} *:([ \t]+#.*|[ \t]*)$")
            if not any(key.match(line) for _, line in rows):
                return None
        skipped = _NOTHING if list_path else _BEFORE_ROOT
        row, line = next(((row, line) for row, line in rows if not skipped.match(line)), (0, ""))
        if not (dash := _DASH.match(line)):
            return None
        ends = _TOP_LEVEL_KEY if list_path else re.compile(_DOCUMENT_MARK)
        return LineList(row, re.compile(rf"{dash[1]}-{_BREAK}"), ends)

    def cut(self, lines: list[str], list_path: KeyPath) -> Cut:
        text = "\n".join(lines)
        # Scripts write YAML files as JSON, whose own reader finds the items in a tenth of the time.
        if is_json(text):
            return JSON.cut(lines, list_path)
        near = nodes(yaml_events.tokens(text), deepest=len(list_path) + 1)
        # The root, the list and its items.
        on_path = (node for node in near if not node.path or node.path[: len(list_path)] == list_path)
        found = list(islice(on_path, MAX_ITEMS + 3))
        if len(found) <= len(list_path):
            return Cut(text)
        whole, *items = found[len(list_path) :]
        if any(item.path != (*list_path, number) for number, item in enumerate(items)):
            return Cut(text)
        bounds = [(item.start, item.end) for item in items]
        if len(items) > MAX_ITEMS:
            return cut_at(text, bounds, len(text))
        # A list that never closed has a syntax error in it, which parsing it whole will report.
        if not items or whole.end < items[-1].end:
            return Cut(text)
        if whole.end > items[-1].end:
            # A flow list, whose closing bracket stays in the frame.
            return cut_at(text, bounds, whole.end - 1)
        # A line that is indented wrongly also ends a block list, and then the root never closes.
        if found[0].end < whole.end or "-" not in text[whole.start : items[0].start]:
            return Cut(text)
        return _without_dash(cut_at(text, bounds, whole.end))

    def parse_frame(self, text: str) -> Parsed:
        return yaml_values.parse(text, {})

    def parse_item(self, piece: Piece, definitions: Definitions) -> Parsed:
        padding = _padding(piece)
        parsed = yaml_values.parse(" " * padding + piece.text, definitions, _has_dash(piece))
        if padding:
            findings = tuple(
                one._replace(offsets=_unpad(one.offsets, padding)) for one in parsed.findings if one.offsets
            )
            defines = {name: replace(one, offsets=_unpad(one.offsets, padding)) for name, one in parsed.defines.items()}
            parsed = replace(parsed, findings=findings, defines=defines)
        return parsed

    def tokens(self, piece: Piece, is_item: bool) -> Iterator[Token]:
        tokens = yaml_events.tokens(piece.text, _padding(piece))
        if is_item and _has_dash(piece):
            next(tokens, None)
        return tokens


def _has_dash(piece: Piece) -> bool:
    return piece.start[1] == 0 and _DASH.match(piece.text) is not None


def _padding(piece: Piece) -> int:
    """An item that starts in mid-line is parsed at its own column, since its later lines are indented to match."""
    return piece.start[1] if piece.start[1] and "\n" in piece.text else 0


def _unpad(offsets: tuple[int, int], padding: int) -> tuple[int, int]:
    return max(0, offsets[0] - padding), max(0, offsets[1] - padding)


def _without_dash(cut: Cut) -> Cut:
    """Blank the first item's dash, which would otherwise stay in the frame as an empty item."""
    dash = cut.frame.rindex("-", 0, cut.gap)
    cut.frame = f"{cut.frame[:dash]} {cut.frame[dash + 1 :]}"
    return cut


YAML = Yaml()
