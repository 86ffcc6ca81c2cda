"""Child processes that can always be ended, together with all that they started."""

from __future__ import annotations

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn, cast

from evalens.targets.errors import CallError, timed_out, too_large

_STDERR_KEPT = 16_384
# How long a process that has exited may leave its output open, through something that it started.
_LINGER = 0.5

if sys.platform == "win32":
    _OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    _OWN_GROUP: dict[str, Any] = {"start_new_session": True}


# The process groups that have not been ended. They hold what is no longer our descendant, such as a hook's server.
_groups: set[int] = set()


class Child(asyncio.SubprocessProtocol):
    """asyncio's own `Process` will not do: it waits for a grandchild's pipes, and puts no cap on output."""

    def __init__(self, limit: int | None) -> None:
        self.limit = limit
        self.stdout = bytearray()
        self.overflowed = False
        self._stderr = bytearray()
        self._open_pipes = {1, 2}
        self._changed = asyncio.Event()
        self._on_output: Callable[[int, bytes], None] | None = None
        self._transport: asyncio.SubprocessTransport

    @classmethod
    async def start(
        cls,
        command: Sequence[str] | str,
        folder: Path | None,
        env: Mapping[str, str] | None,
        limit: int | None,
        on_output: Callable[[int, bytes], None] | None = None,
    ) -> Child:
        """Text is a shell line, whose output is kept only as its stderr is. With `on_output`, none is kept."""
        loop, child = asyncio.get_running_loop(), cls(limit)
        child._on_output = on_output
        options = {"cwd": folder, "env": env, **_OWN_GROUP}
        try:
            if isinstance(command, str):
                await loop.subprocess_shell(lambda: child, command, stdin=subprocess.DEVNULL, **options)
            else:
                await loop.subprocess_exec(
                    lambda: child, find_program(command[0], folder, env), *command[1:], **options
                )
        except (OSError, ValueError) as error:
            name = command if isinstance(command, str) else command[0]
            raise CallError(f"`{name}` cannot be started: {getattr(error, 'strerror', None) or error}.") from None
        return child

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        _groups.add(self._transport.get_pid())

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if self._on_output:
            self._on_output(fd, data)
            return
        if fd == 2 or self.limit == 0:
            self._stderr += data
            del self._stderr[:-_STDERR_KEPT]
            return
        if self.limit is not None and len(self.stdout) + len(data) > self.limit:
            self.overflowed = True
        else:
            self.stdout += data
        self._changed.set()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._open_pipes.discard(fd)
        self._changed.set()

    def process_exited(self) -> None:
        self._changed.set()

    @property
    def exit_code(self) -> int | None:
        return self._transport.get_returncode()

    @property
    def ending(self) -> str:
        code = self.exit_code or 0
        return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"

    def take_stderr(self) -> str:
        text, self._stderr = self._stderr.decode(errors="replace"), bytearray()
        return text

    def write(self, data: bytes, last: bool = False) -> None:
        stdin = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))
        if not stdin.is_closing():
            stdin.write(data)
            if last:
                stdin.close()

    async def changed(self) -> None:
        """Wait for more output, or for the exit."""
        await self._changed.wait()
        self._changed.clear()

    async def exited(self) -> None:
        while self.exit_code is None and not self.overflowed:
            await self.changed()

    async def drain(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_LINGER):
                while self._open_pipes and not self.overflowed:
                    await self.changed()

    async def end(self) -> None:
        """Kill it and all that it started, and wait until it is gone."""
        pid = self._transport.get_pid()
        if self.exit_code is None:
            _kill_tree(pid)
        _kill_group(pid)
        try:
            while self.exit_code is None:
                await self.changed()
        finally:
            self._transport.close()


def exit_with_children(code: int) -> NoReturn:
    _kill_tree(os.getpid())
    for pid in list(_groups):
        _kill_group(pid)
    os._exit(code)


def _kill_group(pid: int) -> None:
    _groups.discard(pid)
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def _kill_tree(pid: int) -> None:
    """A process group misses children that made their own, and Windows has none to kill."""
    import psutil

    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.Error):
                if process.pid != os.getpid():
                    process.kill()


def find_program(name: str, folder: Path | None, env: Mapping[str, str] | None) -> str:
    """Windows would neither look for `./app` in the child's folder, nor take `npx` for `npx.cmd`."""
    if folder is not None and ("/" in name or os.sep in name):
        name = str(folder / name)
    return shutil.which(name, path=env.get("PATH") if env else None) or name


async def run_to_exit(
    command: Sequence[str], stdin: str, folder: Path, env: Mapping[str, str], timeout: float, limit: int
) -> Child:
    """Raises CallError unless it exits by itself, with any code."""
    name = f"`{command[0]}`"
    child = await Child.start(command, folder, env, limit)
    try:
        child.write(stdin.encode(errors="replace"), last=True)
        async with asyncio.timeout(timeout):
            await child.exited()
        await child.drain()
    except TimeoutError:
        raise timed_out(name, timeout, child.take_stderr()) from None
    finally:
        await child.end()
    if child.overflowed:
        raise too_large(name, limit)
    return child


async def run_command(
    command: Sequence[str], stdin: str, folder: Path, env: Mapping[str, str], timeout: float, limit: int
) -> str:
    """Its output, less the last line break. Raises CallError unless it exits with 0."""
    child = await run_to_exit(command, stdin, folder, env, timeout, limit)
    output = child.stdout.decode(errors="replace")
    if child.exit_code:
        raise CallError(f"`{command[0]}` {child.ending}.", child.take_stderr() or output, keep_end=True)
    return output.replace(os.linesep, "\n").removesuffix("\n")
