"""Finds and reads a project's files."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from evalens.formats.interface import Unreadable
from evalens.formats.names import PROJECT_NAMES
from evalens.formats.validation import nearest

# A file is held in memory, where it takes several times its size, and some 60 bytes more for each line.
MAX_FILE_BYTES = 200_000_000
MAX_FILE_LINES = 10_000_000
_SUFFIXES = (".yaml", ".yml", ".json", ".jsonl", ".toml")
_SKIPPED_FOLDERS = {"node_modules", "__pycache__", "site-packages"}

# Changes whenever the file does. None while there is no such file.
Stamp = tuple[int, int, int] | None


def absolute(path: str | os.PathLike[str]) -> Path:
    # Links stay as they are, so that a path is the one that the editor has open.
    return Path(os.path.abspath(path))  # noqa: PTH100


def stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


class _Missing(Unreadable):
    """Many a file is only tried for, so a name like it is looked for only when the message is shown."""

    def __init__(self, path: Path) -> None:
        super().__init__(path.name)
        self._path = path

    def __str__(self) -> str:
        path = self._path
        if path.is_symlink():
            return f"`{path.name}` is a link to a file that is not there."
        close = nearest(path.name, listing(path.parent), by_start=False)
        advice = f" Did you mean `{close}`?" if close else ""
        return f"There is no file `{path.name}` in `{path.parent.name}`.{advice}"


def require_file(path: Path) -> None:
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        raise _Missing(path) from None
    except (OSError, ValueError) as error:
        raise _cannot_read(path, error) from None
    if not stat.S_ISREG(status.st_mode):
        raise Unreadable(f"`{path.name}` is not a regular file.")
    if status.st_size > MAX_FILE_BYTES:
        raise Unreadable(f"`{path.name}` is larger than {MAX_FILE_BYTES // 1_000_000} MB.", "limit")


def read_bytes(path: Path) -> bytes:
    require_file(path)
    try:
        return path.read_bytes()
    except OSError as error:
        raise _cannot_read(path, error) from None


def read_text(path: Path) -> str:
    data = read_bytes(path)
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_FILE_LINES:
        raise Unreadable(f"`{path.name}` has more than {MAX_FILE_LINES:,} lines.", "limit")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Unreadable(f"`{path.name}` is not UTF-8, from line {line} on. Save it as UTF-8.") from None


def read_start(path: Path, size: int) -> str:
    """Empty for what cannot be read."""
    try:
        if path.is_file():
            with path.open("rb") as file:
                return file.read(size).decode("utf-8-sig", "replace")
    except (OSError, ValueError):
        pass
    return ""


def listing(folder: Path) -> dict[str, bool]:
    """Each name in a folder, with whether it is a folder."""
    try:
        with os.scandir(folder) as entries:
            return {entry.name: entry.is_dir() for entry in entries}
    except (OSError, ValueError):
        return {}


def _cannot_read(path: Path, error: Exception) -> Unreadable:
    return Unreadable(f"`{path.name}` cannot be read: {getattr(error, 'strerror', None) or error}.")


def project_file(folder: Path) -> Path | None:
    paths = (folder / name for name in (*_project_names_in(folder, stamp(folder)), *PROJECT_NAMES))
    # A broken link counts, so that it is reported and its settings are not silently missed.
    return next(filter(os.path.lexists, paths), None)


@lru_cache(maxsize=4096)
def _project_names_in(folder: Path, stamp: Stamp) -> list[str]:
    """In any letter case, so that a project is the same on every system."""
    return sorted((name for name in listing(folder) if name.lower() in PROJECT_NAMES), key=str.swapcase)


def project_folder(start: Path) -> Path | None:
    """The nearest folder, from `start` upwards, that has a project file."""
    return next(filter(project_file, (start, *start.parents)), None)


def find_root(file: Path, homes: list[Path]) -> Path:
    """A file's project: the nearest `evalens.yaml`, else its repository, else the folder that the user works in."""
    repository = (folder for folder in file.parents if stamp(folder / ".git"))
    home = (folder for folder in homes if folder in file.parents and not is_vast(folder))
    return project_folder(file.parent) or next(repository, None) or next(home, file.parent)


def is_vast(folder: Path) -> bool:
    """A home folder or a whole drive that is no project. It takes minutes to search."""
    is_top = folder == Path.home() or not folder.parents
    return is_top and not project_file(folder) and not stamp(folder / ".git")


def walk(folder: Path, descend: bool = True) -> Iterator[Path]:
    """The files in and below a folder, without hidden folders, environments and installed packages."""
    for parent, folders, names in os.walk(folder):
        if "pyvenv.cfg" in names or "conda-meta" in folders:
            folders.clear()
            continue
        wanted = (name for name in folders if not name.startswith(".") and name not in _SKIPPED_FOLDERS)
        folders[:] = sorted(wanted) if descend else []
        yield from (Path(parent, name) for name in sorted(names) if name.lower().endswith(_SUFFIXES))
