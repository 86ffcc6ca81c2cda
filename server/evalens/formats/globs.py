"""Globs with `*`, `?`, `**` and `{a,b}`."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from pathlib import Path

from evalens.formats.interface import Files, Unreadable, beside

# Each keystroke in a suite goes over what its globs look at. Links between folders can make that endless.
MAX_FOLDERS = 5000
MAX_MATCHES = 10_000
# Each `{a,b}` doubles the patterns that a glob stands for.
MAX_SPELLINGS = 100
_CHOICE = re.compile(r"\{([^{},]*,[^{}]*)\}")


def is_glob(name: str) -> bool:
    return "*" in name or "?" in name or _CHOICE.search(name) is not None


def matches(pattern: str, steps: tuple[str, ...]) -> bool:
    """For a path from the folder that the pattern starts in. A pattern that is past its limit matches nothing."""
    try:
        return any(_matches([part for part in one if part != "."], steps) for one in spellings(pattern))
    except Unreadable:
        return False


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
    """The files that match, in order. The reader then depends on the folders that were looked in. Raises Unreadable."""
    search = _Search(files)
    found: set[Path] = set()
    for parts in spellings(pattern):
        fixed = next((index for index, part in enumerate(parts) if is_glob(part)), len(parts) - 1)
        folders = [beside(folder / "_", "/".join([*parts[:fixed], "."]))]
        for part in parts[fixed:-1]:
            folders = search.below(folders) if part == "**" else search.named(folders, part, is_folder=True)
        found.update(search.named(search.below(folders) if parts[-1] == "**" else folders, parts[-1], is_folder=False))
        if len(found) > MAX_MATCHES:
            raise Unreadable(f"This glob matches more than {MAX_MATCHES:,} files.", "limit")
    return sorted(found)


class _Search:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.seen: set[Path] = set()

    def named(self, folders: list[Path], part: str, is_folder: bool) -> list[Path]:
        """What is directly in the folders, and has a name that matches. A hidden name must be asked for."""
        found = []
        for folder in folders:
            self.seen.add(folder)
            if len(self.seen) > MAX_FOLDERS:
                raise Unreadable(f"This glob would search more than {MAX_FOLDERS:,} folders.", "limit")
            for name, is_one in self.files.listing(folder).items():
                if is_one is is_folder and fnmatchcase(name, part) and (name[0] != "." or part.startswith(".")):
                    found.append(folder / name)
        return found

    def below(self, folders: list[Path]) -> list[Path]:
        """The folders, and all in them at any depth."""
        found = dict.fromkeys(folders)
        while folders:
            inner = self.named(folders, "*", is_folder=True)
            folders = [one for one in inner if one.name != "node_modules" and one not in found]
            found.update(dict.fromkeys(folders))
        return list(found)


def spellings(pattern: str) -> list[list[str]]:
    """The parts of each pattern that its choices stand for. Raises Unreadable."""
    done: list[list[str]] = []
    waiting = [pattern.replace("\\", "/")]
    while waiting:
        if found := _CHOICE.search(one := waiting.pop()):
            choices = found[1].split(",")
            if len(done) + len(waiting) + len(choices) > MAX_SPELLINGS:
                raise Unreadable(f"The choices in this glob make more than {MAX_SPELLINGS} patterns.", "limit")
            waiting += (one[: found.start()] + choice + one[found.end() :] for choice in choices)
        else:
            done.append(one.split("/"))
    return done
