"""Which commit a folder has checked out."""

from __future__ import annotations

import subprocess
from pathlib import Path
from shutil import which

from evalens.model.finished import Commit

_TIMEOUT = 10
_STATUS = ("--no-optional-locks", "-c", "core.fsmonitor=false", "status", "--porcelain=v2", "--branch", "-uno")


def commit_of(folder: Path) -> Commit | None:
    """None outside a repository, before its first commit, and where git is missing or refuses."""
    if not any((one / ".git").exists() for one in (folder, *folder.parents)) or not (git := which("git")):
        return None
    try:
        done = subprocess.run(
            [git, *_STATUS], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    lines = done.stdout.decode(errors="replace").splitlines()
    headers = dict(line[2:].partition(" ")[::2] for line in lines if line.startswith("# "))
    if (commit := headers.get("branch.oid", "(initial)")) == "(initial)":
        return None
    branch = headers.get("branch.head")
    return Commit(commit, None if branch == "(detached)" else branch, len(lines) > len(headers))
