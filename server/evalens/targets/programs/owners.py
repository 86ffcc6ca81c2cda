"""Marks containers and temporary folders with their process, so that a later one can clear what a killed one left."""

from __future__ import annotations

import os
import platform
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

_PREFIX = "evalens-program-"


@cache
def _machine() -> str:
    """Several machines, or containers, may share one engine. A process id means something only on its own."""
    namespace = ""
    with suppress(OSError):
        namespace = str(Path("/proc/self/ns/pid").readlink())
    return sha256(f"{platform.node()} {namespace}".encode()).hexdigest()[:12]


def owner() -> str:
    return f"{_machine()}-{os.getpid()}"


def is_abandoned(mark: str) -> bool:
    machine, pid, *_ = *mark.split("-"), ""
    if machine != _machine() or not pid.isdecimal() or int(pid) == os.getpid():
        return False
    import psutil

    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


def make_folder() -> Path:
    """Only this user can enter it."""
    return Path(tempfile.mkdtemp(prefix=f"{_PREFIX}{owner()}-")).resolve()


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def sweep_folders() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        if is_abandoned(folder.name.removeprefix(_PREFIX)):
            remove_folder(folder)
