"""What git knows of a project."""

from __future__ import annotations

import subprocess
from pathlib import Path
from shutil import which

from evalens.model.finished import Commit

_TIMEOUT = 10


def commit_of(folder: Path) -> Commit | None:
    """None outside a repository, before its first commit, and where git is missing or refuses."""
    lines = _ask(folder, "status", "--porcelain=v2", "--branch", "-uno")
    headers = dict(line[2:].partition(" ")[::2] for line in lines if line.startswith("# "))
    if (commit := headers.get("branch.oid", "(initial)")) == "(initial)":
        return None
    branch = headers.get("branch.head")
    return Commit(commit, None if branch == "(detached)" else branch, len(lines) > len(headers))


def _ask(folder: Path, *arguments: str) -> list[str]:
    if not any((one / ".git").exists() for one in (folder, *folder.parents)) or not (git := which("git")):
        return []
    # A repository's own settings could name a file monitor, which git would run.
    command = [git, "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return []
    return done.stdout.decode(errors="replace").splitlines()
