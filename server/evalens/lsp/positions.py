"""Converts between our paths and code points, and a client's URIs and columns."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path

from evalens.project.disk import absolute
from evalens.syntax.buffer import Buffer
from evalens.syntax.spans import Position, Span

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


@lru_cache(maxsize=1024)
def path_of(uri: str) -> Path | None:
    """`file:///c%3A/x` and `file:///C:/x` are one path. An untitled buffer has none."""
    try:
        path = to_fs_path(uri)
    except ValueError:
        return None
    return absolute(path) if path else None


@lru_cache(maxsize=1024)
def uri_of(path: Path) -> str:
    """A client knows a suite by this, so it is spelt one way whether or not the file is open."""
    return path.as_uri()


class Columns:
    """pygls's own conversion splits lines where editors do not."""

    def __init__(self, encoding: str = "utf-16") -> None:
        self._codec, self._width = _CODECS[encoding]

    def read(self, buffer: Buffer, position: types.Position) -> Position:
        if position.line >= len(buffer.lines):
            return buffer.end
        line = buffer.lines[position.line]
        if line.isascii():
            return position.line, min(position.character, len(line))
        units = line[: position.character].encode(self._codec, "replace")[: position.character * self._width]
        return position.line, len(units.decode(self._codec, "ignore"))

    def write(self, buffer: Buffer | None, position: Position) -> dict[str, int]:
        line, column = buffer.clamp(position) if buffer else position
        if buffer and not (text := buffer.lines[line]).isascii():
            column = len(text[:column].encode(self._codec, "replace")) // self._width
        return {"line": line, "character": column}

    def range(self, buffer: Buffer | None, span: Span) -> dict[str, dict[str, int]]:
        return {"start": self.write(buffer, span.start), "end": self.write(buffer, span.end)}
