"""JSONL in which a line that starts with `//` is a comment."""

from __future__ import annotations

import re
from collections.abc import Iterator

from evalens.syntax.index import Token
from evalens.syntax.json_language import JsonLines
from evalens.syntax.language import Definitions, Parsed, Piece


class CommentedLines(JsonLines):
    """A comment goes with the item above it, or else is in the frame."""

    _filled = re.compile(r"\s*(?!//)\S")

    def parse_frame(self, text: str) -> Parsed:
        return Parsed(None)

    def parse_item(self, piece: Piece, definitions: Definitions) -> Parsed:
        return super().parse_item(_first_line(piece), definitions)

    def tokens(self, piece: Piece, is_item: bool) -> Iterator[Token]:
        return super().tokens(_first_line(piece), is_item) if is_item else iter(())


def _first_line(piece: Piece) -> Piece:
    return piece._replace(text=piece.text.partition("\n")[0])


LINES = CommentedLines()
