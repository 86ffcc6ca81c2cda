"""A command that runs in another folder than that of the file that names it."""

import os
import posixpath
import re
from itertools import pairwise
from pathlib import Path

from evalens.model.shapes import Spec

_WORD = re.compile(r"[^\s\"';|&()<>=]+")
_QUOTED = re.compile(r"""(["'])(.*?)\1""")
_ASSIGNMENTS = re.compile(r"\A\s*(?:\w+=\S*\s+)+")


class Launch(Spec):
    # A shell line, or a program and its arguments.
    line: str | list[str] = ""
    # Where it runs, from the folder of its place.
    folder: str = "."

    @property
    def command(self) -> list[str]:
        """Its words as paths from its place. It goes stale with the files of code among them."""
        folder, paths = self.folder, list[str]()
        for before, word in pairwise(["", *(_words(self.line) if isinstance(self.line, str) else self.line)]):
            if before == "cd":
                folder = posixpath.join(folder, word)
            elif before == "-m":
                paths += (posixpath.join(folder, word.replace(".", "/") + end) for end in (".py", "/__main__.py"))
            elif word != "cd":
                paths.append(posixpath.join(folder, word))
        return paths


def _words(line: str) -> list[str]:
    """What is in quotes may be one path, or the line of another shell, so it counts both ways."""
    return [*_WORD.findall(_ASSIGNMENTS.sub("", line)), *(text for _, text in _QUOTED.findall(line))]


def way_to(path: Path, start: Path) -> str:
    """A relative path, which is the same on every machine that has the project."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:
        # It is on another drive.
        return path.as_posix()
