"""Child processes that can always be ended, together with all that they started."""

from __future__ import annotations

import asyncio
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import cast

from evalens.targets.errors import CallError, timed_out, too_large
from evalens.targets.leftovers import OWN_GROUP, Leftover, kill_tree, new_mark

# The end of stderr says what went wrong, and a flood of it must not fill the memory.
STDERR_KEPT = 16_384
# How long a process that has exited may leave its output open, through something that it started.
_LINGER = 0.5
# How long a process whose input is closed gets to run its exit handlers.
_GRACE = 2.0

OnOutput = Callable[[int, bytes], None]


class Child(asyncio.SubprocessProtocol):
    """asyncio's own `Process` will not do: it waits for a grandchild's pipes, and puts no cap on output."""

    def __init__(self, limit: int | None, on_output: OnOutput | None, may_outlive: bool) -> None:
        self.limit = limit
        self.stdout = bytearray()
        self.overflowed = False
        self._stderr = bytearray()
        self._open_pipes = {1, 2}
        self._has_group = True
        self._changed = asyncio.Event()
        self._on_output = on_output
        # The janitor hears of this before the start. The process could do much before its id is known here.
        self._mark = None if may_outlive else new_mark()
        self._transport: asyncio.SubprocessTransport

    @classmethod
    async def start(
        cls,
        command: Sequence[str] | str,
        folder: Path | None,
        env: Mapping[str, str] | None,
        limit: int | None,
        on_output: OnOutput | None = None,
        may_outlive: bool = False,
    ) -> Child:
        """Text is a shell line. With a `limit` of 0, stdout joins stderr. With `on_output`, neither is kept.

        It is killed if this process dies, unless it `may_outlive` it, to clean up by itself.
        """
        loop, child = asyncio.get_running_loop(), cls(limit, on_output, may_outlive)
        if child._mark:
            env = {**(os.environ if env is None else env), **child._mark.env}
        options = {"cwd": folder, "env": env, **OWN_GROUP}
        try:
            if isinstance(command, str):
                await loop.subprocess_shell(lambda: child, command, stdin=subprocess.DEVNULL, **options)
            else:
                await loop.subprocess_exec(
                    lambda: child, find_program(command[0], folder, env), *command[1:], **options
                )
        except (OSError, ValueError) as error:
            child._forget()
            name = command if isinstance(command, str) else command[0]
            raise CallError(f"`{name}` cannot be started: {getattr(error, 'strerror', None) or error}.") from None
        return child

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        # The group holds what is no longer a descendant, such as a server that a hook left running.
        self._group = Leftover("group", str(self._transport.get_pid()))
        if self._mark:
            self._group.note()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if self._on_output:
            self._on_output(fd, data)
            return
        if fd == 2 or self.limit == 0:
            self._stderr += data
            del self._stderr[:-STDERR_KEPT]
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
        # An id that nothing holds any more may be given to a stranger.
        self._has_group = _has_members(self._transport.get_pid())
        if not self._has_group:
            self._group.forget()
        self._changed.set()

    @property
    def exit_code(self) -> int | None:
        return self._transport.get_returncode()

    @property
    def ending(self) -> str:
        return describe_exit(self.exit_code or 0)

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

    async def read(self) -> bytes:
        """What it has written to stdout since the last call. Empty once no more can come."""
        while not self.stdout and self.exit_code is None and not self.overflowed:
            await self.changed()
        if not self.stdout:
            await self.drain()
        data, self.stdout = bytes(self.stdout), bytearray()
        return data

    async def exited(self) -> None:
        while self.exit_code is None and not self.overflowed:
            await self.changed()

    async def drain(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_LINGER):
                while self._open_pipes and not self.overflowed:
                    await self.changed()

    async def finish(self, stdin: str, what: str, timeout: float) -> None:
        """Gives it all of its input, and waits for its exit. Raises CallError if that is late."""
        try:
            self.write(stdin.encode(errors="replace"), last=True)
            async with asyncio.timeout(timeout):
                await self.exited()
            await self.drain()
        except TimeoutError:
            raise timed_out(what, timeout, self.take_stderr()) from None
        finally:
            await self.end()

    async def close(self) -> None:
        """Closes its input, and ends it unless it soon exits by itself."""
        self.write(b"", last=True)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_GRACE):
                    await self.exited()
        finally:
            await self.end()

    async def end(self) -> None:
        """Kill it and all that it started, and wait until it is gone."""
        if self.exit_code is None:
            kill_tree(self._transport.get_pid())
        if self._has_group:
            self._group.clear()
        self._forget()
        try:
            while self.exit_code is None:
                await self.changed()
        finally:
            self._transport.close()

    def _forget(self) -> None:
        if self._mark:
            self._mark.forget()


def _has_members(group: int) -> bool:
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(group, 0)
            return True
    return False


def describe_exit(code: int) -> str:
    return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"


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
    await child.finish(stdin, name, timeout)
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
