"""What must not outlast evalens: processes, containers and temporary folders.

Each is noted with a janitor process, which clears it away if this process dies first, as it does from SIGKILL.
"""

from __future__ import annotations

import atexit
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from evalens.targets.errors import writing_temporary_files

# Puts a child out of reach of the terminal's Ctrl-C, with all that it starts.
if sys.platform == "win32":
    OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    OWN_GROUP: dict[str, Any] = {"start_new_session": True}

_JANITOR = str(Path(__file__).with_name("janitor.py"))
# Seconds for which an exit waits for the janitor, which then finishes by itself.
_EXIT_WAIT = 5

# In the order in which they are cleared: a folder goes once nothing is left to write to it.
Kind = Literal["group", "marked", "containers", "folder"]


class Leftover(NamedTuple):
    kind: Kind
    # A process group's id, the name of an environment variable, a label's value or a path.
    name: str

    @property
    def env(self) -> dict[str, str]:
        """For a mark: what a child's environment gets."""
        return {self.name: "1"}

    def note(self) -> Leftover:
        _janitor.tell("+", self)
        return self

    def forget(self) -> None:
        _janitor.tell("-", self)

    def clear(self) -> None:
        _CLEARERS[self.kind](self.name)
        self.forget()


def new_mark() -> Leftover:
    """The name of a variable to put in a child's environment. All that inherits it can be found."""
    return Leftover("marked", f"EVALENS_MARK_{os.urandom(8).hex().upper()}").note()


@contextmanager
def scratch_folder(prefix: str) -> Iterator[Path]:
    """Only this user can enter it. Raises CallError."""
    with writing_temporary_files():
        folder = Path(tempfile.mkdtemp(prefix=prefix)).resolve()
    leftover = Leftover("folder", str(folder)).note()
    try:
        yield folder
    finally:
        leftover.clear()


def clear_all(lines: Iterable[bytes]) -> None:
    """For the janitor. One that cannot be cleared keeps back none of the others."""
    left = [Leftover(*json.loads(line)) for line in lines if line.endswith(b"\n")]
    for one in sorted(left, key=lambda one: list(_CLEARERS).index(one.kind)):
        with suppress(Exception):
            one.clear()


class _Janitor:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def tell(self, sign: str, leftover: Leftover) -> None:
        """A run goes on without a janitor if that cannot start, or was killed."""
        with self._lock, suppress(OSError, ValueError):
            if self._process is None and sign == "+":
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-S", _JANITOR],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    cwd=sys.prefix,
                    **OWN_GROUP,
                )
            if self._process and self._process.stdin:
                self._process.stdin.write(f"{sign}{json.dumps(leftover)}\n".encode())

    def let_go(self) -> None:
        """A fork must do this, or its copy of the pipe would keep the janitor waiting."""
        if self._process and self._process.stdin:
            self._process.stdin.close()
        self._lock, self._process = threading.Lock(), None

    def finish(self) -> None:
        if process := self._process:
            self.let_go()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_EXIT_WAIT)


_janitor = _Janitor()
atexit.register(_janitor.finish)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_janitor.let_go)


def kill_tree(pid: int) -> None:
    """A process group misses children that made their own, and Windows has none to kill."""
    import psutil

    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.Error):
                # If the tree is that of another evalens, its janitor has work to do.
                if _JANITOR not in process.cmdline():
                    process.kill()


def _kill_group(pid: str) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(int(pid), signal.SIGKILL)


def _kill_marked(variable: str) -> None:
    """A daemon leaves its tree and its group, but keeps its environment. It may fork while it is looked for."""
    killed: set[int] = set()
    while found := set(_processes_with(variable)) - killed:
        for pid in found:
            with suppress(OSError):
                os.kill(pid, signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL)
        killed |= found


def _processes_with(variable: str) -> Iterator[int]:
    if sys.platform == "linux":
        # Most runs end with this search, and importing psutil would take ten times as long.
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if variable.encode() in (folder / "environ").read_bytes():
                    yield int(folder.name)
        return
    import psutil

    yield from (one.pid for one in psutil.process_iter(["environ"]) if variable in (one.info["environ"] or ()))


def _remove_containers(label: str) -> None:
    from evalens.targets.programs.engine import Engine

    Engine().remove_owned(label)


_CLEARERS: dict[Kind, Callable[[str], None]] = {
    "group": _kill_group,
    "marked": _kill_marked,
    "containers": _remove_containers,
    "folder": lambda path: shutil.rmtree(path, ignore_errors=True),
}
