"""Marks containers and temporary folders with their process, so that a later one can clear what a crash left."""

from __future__ import annotations

import os
import platform
import tempfile
from contextlib import AbstractContextManager, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

from evalens.targets.leftovers import Leftover, scratch_folder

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
    machine, _, rest = mark.partition("-")
    pid = rest.partition("-")[0]
    if machine != _machine() or not pid.isdecimal() or int(pid) == os.getpid():
        return False
    import psutil

    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


def owned_folder() -> AbstractContextManager[Path]:
    return scratch_folder(f"{_PREFIX}{owner()}-")


def sweep_folders() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        if is_abandoned(folder.name.removeprefix(_PREFIX)):
            Leftover("folder", str(folder)).clear()
