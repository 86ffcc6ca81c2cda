"""Writes a report to a file."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from evalens.project import disk
from evalens.project.loading import UsageError
from evalens.project.recognition import identify
from evalens.reports.formats import FORMATS


class Destination(NamedTuple):
    path: Path
    format: str

    @classmethod
    def parse(cls, given: str | os.PathLike[str]) -> Destination:
        """From `FILE`, whose ending says the format, or `FORMAT=FILE`. Raises UsageError."""
        format, _, name = os.fspath(given).partition("=")
        if format not in FORMATS or not name:
            name = os.fspath(given)
            format = next((one for one, (_, endings) in FORMATS.items() if name.lower().endswith(endings)), "")
        if not format:
            endings = ", ".join(endings[0] for _, endings in FORMATS.values() if endings)
            raise UsageError(f"There is no telling the format of `{name}`. End it with {endings}, or give FORMAT=FILE.")
        _check_writable(Path(name))
        return cls(Path(name), format)


def _check_writable(path: Path) -> None:
    """Also for before a run, which may cost too much to repeat for a misspelt path. Raises UsageError."""
    folder = next((one for one in disk.absolute(path).parents if os.path.lexists(one)), Path())
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        pass
    except (OSError, ValueError) as error:
        raise UsageError(f"`{path}` cannot be written: {getattr(error, 'strerror', error)}.") from None
    if path.is_dir():
        raise UsageError(f"`{path}` is a folder.")
    if path.name.startswith("evalens.db"):
        raise UsageError(f"`{path}` is the store, so it is not written over.")
    if path.is_file() and identify(disk.absolute(path)):
        raise UsageError(f"`{path}` is an eval file, so it is not written over.")
    if not _is_device(path) and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise UsageError(f"`{path}` cannot be written: `{folder}` is not a folder that you can write to.")


def write_whole(path: Path, text: str | Iterable[str]) -> None:
    """A reader sees the old file or the new one, whatever becomes of this process. Raises UsageError."""
    _check_writable(path)
    data = (piece.encode(errors="backslashreplace") for piece in ([text] if isinstance(text, str) else text))
    draft = None
    try:
        if _is_device(path):
            with path.open("wb") as file:
                file.writelines(data)
            return
        real = Path(os.path.realpath(path))
        real.parent.mkdir(parents=True, exist_ok=True)
        draft = real.with_name(f".evalens-{os.urandom(6).hex()}.tmp")
        with draft.open("xb") as file:
            file.writelines(data)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):
            shutil.copymode(real, draft)
        draft.replace(real)
    except OSError as error:
        raise UsageError(f"`{path}` cannot be written: {error.strerror or error}.") from None
    finally:
        if draft:
            with suppress(OSError):
                draft.unlink()


def _is_device(path: Path) -> bool:
    """Such as a pipe or /dev/stdout, which must be written to and not replaced."""
    return path.exists() and not path.is_file()
