"""A command that runs in another folder than that of the file that names it."""

import os
import posixpath
import re
from pathlib import Path

from evalens.model.shapes import Spec


class Launch(Spec):
    # A shell line, or a program and its arguments.
    line: str | list[str] = ""
    # Where it runs, from the folder of its place.
    folder: str = "."

    @property
    def command(self) -> list[str]:
        """Its words as paths from its place. It goes stale with the files of code among them."""
        words = re.findall(r"[^\s\"';|&()<>=]+", self.line) if isinstance(self.line, str) else self.line
        return [posixpath.join(self.folder, word) for word in words]


def way_to(path: Path, start: Path) -> str:
    """A relative path, which is the same on every machine that has the project."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:
        # It is on another drive.
        return path.as_posix()
