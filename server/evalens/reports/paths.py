"""How a file is named in a report."""

from __future__ import annotations

import os
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evalens.model.suite import Place


def shown_path(path: Path) -> str:
    """Relative to the current folder if it is inside it, so that a terminal can make a link of it."""
    # This is asked several times for each result, and texts are far quicker to make and to hash than paths.
    return _relative(str(path), os.getcwd())  # noqa: PTH109


@lru_cache(maxsize=1024)
def _relative(name: str, folder: str) -> str:
    path = Path(name)
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def shown_place(place: Place) -> str:
    return f"{shown_path(place.file)}:{place.line}"
