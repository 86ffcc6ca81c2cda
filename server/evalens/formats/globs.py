"""Globs with `*`, `?`, `**` and `{a,b}`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from evalens.formats.interface import Files, Unreadable, beside

MAX_FOLDERS = 5000
_MAX_CHOICES = 100
_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")


def is_glob(name: str) -> bool:
    return "*" in name or "?" in name or _CHOICE.search(name) is not None


def matches(pattern: str, steps: tuple[str, ...]) -> bool:
    """For a path from the folder that the pattern starts in."""
    return any(_matches([part for part in one if part != "."], steps) for one in _spellings(pattern))


def _matches(parts: list[str], steps: tuple[str, ...]) -> bool:
    # How many of the steps the parts so far can have used.
    used = {0}
    for part in parts:
        if part == "**":
            used = set(range(min(used, default=len(steps) + 1), len(steps) + 1))
        else:
            used = {count + 1 for count in used if count < len(steps) and fnmatchcase(steps[count], part)}
    return len(steps) in used


def find(files: Files, folder: Path, pattern: str) -> list[Path]:
    """The files that match, in order. The reader then depends on the folders that were looked in."""
    found: set[Path] = set()
    for parts in _spellings(pattern):
        fixed = next((index for index, part in enumerate(parts) if is_glob(part)), len(parts) - 1)
        paths = [beside(folder / "_", "/".join([*parts[:fixed], "."]))]
        for part in parts[fixed:-1]:
            paths = _below(files, paths) if part == "**" else list(_named(files, paths, part, is_folder=True))
        found.update(_named(files, _below(files, paths) if parts[-1] == "**" else paths, parts[-1], is_folder=False))
    return sorted(found)


def _named(files: Files, folders: list[Path], part: str, is_folder: bool) -> Iterator[Path]:
    for folder in folders:
        for name, is_one in files.listing(folder).items():
            if is_one is is_folder and fnmatchcase(name, part) and (name[0] != "." or part[0] == "."):
                yield folder / name


def _below(files: Files, folders: list[Path]) -> list[Path]:
    found = list(folders)
    for folder in found:
        found += (one for one in _named(files, [folder], "*", is_folder=True) if one.name != "node_modules")
        if len(found) > MAX_FOLDERS:
            raise Unreadable(f"This glob would search more than {MAX_FOLDERS:,} folders.")
    return found


def _spellings(pattern: str) -> list[list[str]]:
    done: list[list[str]] = []
    waiting = [pattern.replace("\\", "/")]
    while waiting and len(done) < _MAX_CHOICES:
        if found := _CHOICE.search(one := waiting.pop()):
            waiting += (one[: found.start()] + choice + one[found.end() :] for choice in found[1].split(","))
        else:
            done.append(one.split("/"))
    return done
