"""What is known of a candidate folder without running it."""

from __future__ import annotations

from pathlib import Path

from evalens.formats.interface import Files, beside
from evalens.model.targets import Patch

MANIFEST_NAME = "evalarc.toml"
# `.env` has the host's secrets, and `.evalens` has stored results with what was expected.
_LEFT_OUT = {".git", ".venv", "__pycache__", ".evalens", ".env"}


def is_left_out(name: str) -> bool:
    return name in _LEFT_OUT or name.startswith(".env.")


def would_see(path: Path) -> str:
    return f"The candidate would see `{path.name}`, which grades it. Keep the evals out of its folder."


def folder_problem(holder: Path, name: str, files: Files) -> str | None:
    if "${env:" in name or files.listing(beside(holder, name)):
        return None
    return f"There is no folder `{name}` beside `{holder.name}`, or it is empty."


def patched(text: str, patch: Patch) -> str:
    """Raises ValueError. Git may have given the file either line ending."""
    text = text.replace("\r\n", "\n")
    if (count := text.count(patch.old)) != 1:
        raise ValueError(f"`old` must be in `{patch.file}` exactly once, and is there {count} times.")
    return text.replace(patch.old, patch.new)
