"""The names of evalens's own files. A file is known by these without an import of the native format."""

from __future__ import annotations

import re
from pathlib import Path

PROJECT_NAMES = ("evalens.yaml", "evalens.yml")

_ENDING = re.compile(
    r"\.(?:(?P<suite>eval)\.ya?ml|(?P<cases>cases)\.(?:ya?ml|jsonl?)|(?P<assert>assert)\.ya?ml|(?P<turns>turns)\.ya?ml)\Z",
    re.IGNORECASE,
)


def native_kind(path: Path) -> str | None:
    """The `name` of the kind of native file that a path is."""
    if path.name.lower() in PROJECT_NAMES:
        return "project"
    return found.lastgroup if (found := _ENDING.search(path.name)) else None
