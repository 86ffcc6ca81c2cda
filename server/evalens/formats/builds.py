"""Where C++ checkers are built, and the compiler's errors, which a run leaves there for the editor to show."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from evalens.formats.interface import Entry, Files, Kind, Shared, Unreadable
from evalens.syntax.index import Token
from evalens.syntax.language import Language, Parsed, Piece
from evalens.syntax.spans import Finding

CPP_SUFFIXES = (".cc", ".cpp", ".cxx")


def cache_folder() -> Path:
    usual = {"win32": os.environ.get("LOCALAPPDATA"), "darwin": Path.home() / "Library" / "Caches"}.get(sys.platform)
    return Path(os.environ.get("XDG_CACHE_HOME") or usual or Path.home() / ".cache") / "evalens"


def errors_file(source: Path) -> Path:
    return cache_folder() / "errors" / f"{sha256(os.fsencode(source)).hexdigest()[:32]}.json"


def errors_record(text: str, errors: list[tuple[int, str]]) -> str:
    """Each error is a line, counted from 1, and a message."""
    return json.dumps([_digest(text), errors])


def _digest(text: str) -> str:
    return sha256(text.replace("\r\n", "\n").encode()).hexdigest()


class _Opaque(Language):
    name = "cpp"

    def parse_frame(self, text: str) -> Parsed:
        return Parsed(None)

    def tokens(self, piece: Piece, is_item: bool) -> Iterator[Token]:
        return iter(())


_CPP = Kind("cpp", None, lambda path: _Opaque(), lambda path, block: Entry(block, None, ()))


def compile_errors(path: Path, files: Files) -> Iterator[Shared]:
    """Those of the last build, while the file is as it was then. This compiles nothing."""
    try:
        digest, errors = json.loads(files.text(errors_file(path)))
        source = files.source(path, _CPP)
    except (Unreadable, ValueError):
        return
    text = source.head.block.text
    if digest != _digest(text):
        return
    lines = text.split("\n")
    for number, message in errors:
        through = lines[: max(number, 1)]
        end = len("\n".join(through))
        start = end - len(through[-1].lstrip())
        yield Shared(source, (source.head,), Finding("compile-error", message, offsets=(start, end)))
