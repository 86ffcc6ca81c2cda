"""How a file is named in a report."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

from evalens.model.suite import Place


def shown_path(path: Path) -> str:
    """Relative to the current folder if it is inside it, so that a terminal can make a link of it."""
    return _relative(path, Path.cwd())


@lru_cache(maxsize=1024)
def _relative(path: Path, folder: Path) -> str:
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def shown_place(place: Place) -> str:
    return f"{shown_path(place.file)}:{place.line}"
