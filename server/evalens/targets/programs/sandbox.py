"""Runs a candidate in Docker: one container for each process, which sees only its frozen copy and its state."""

from __future__ import annotations

import asyncio
import os
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from evalens.model.observation import Sources
from evalens.model.targets import ProgramTarget
from evalens.targets.errors import CallError
from evalens.targets.leftovers import Leftover
from evalens.targets.programs.candidate import Candidate
from evalens.targets.programs.engine import OWNER_LABEL, Engine, reporting
from evalens.targets.programs.owners import owner
from evalens.targets.programs.process import Process

_WORKSPACE, _STATE = "/candidate", "/state"
_KILLED = 137


class Sandbox:
    def __init__(self, candidate: Candidate, spec: ProgramTarget, folder: Path) -> None:
        """Blocks, and raises CallError. `folder` is its own until it is closed."""
        if spec.image is None:
            raise CallError("The sandbox needs an `image`.")
        self.spec = spec
        self.engine = Engine()
        self.image = self.engine.image_id(spec.image)
        self.runtime: Sources = (("image", spec.image), ("image id", self.image))
        self.command = candidate.arguments("python3", _WORKSPACE, _STATE)
        self.workspace = folder / "candidate"
        candidate.copy_to(self.workspace)
        for container in self.engine.abandoned():
            self.engine.remove(container)
        self.threads: set[threading.Thread] = set()
        self._containers = Leftover("containers", f"{owner()}-{os.urandom(4).hex()}").note()

    def process(self, scratch: Path) -> Process:
        (state := scratch / "state").chmod(0o777)
        return _Container(self, state)

    def create(self, state: Path) -> str:
        from docker.types import Mount

        spec, api = self.spec, self.engine.api
        limits = api.create_host_config(
            auto_remove=True,
            network_mode="none",
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            mem_limit=f"{spec.memory_mb}m",
            memswap_limit=f"{spec.memory_mb}m",
            nano_cpus=int(spec.cpus * 1e9),
            pids_limit=spec.processes,
            tmpfs={"/tmp": "rw,noexec,nosuid,size=16m,mode=1777"},
            mounts=[Mount(_WORKSPACE, str(self.workspace), "bind", read_only=True), Mount(_STATE, str(state), "bind")],
            ulimits=[{"Name": "core", "Soft": 0, "Hard": 0}],
            log_config={"type": "none"},
        )
        created = api.create_container(
            self.image,
            # In place of the image's own, so that a program that cannot start is told from one that fails.
            entrypoint=self.command,
            working_dir=_WORKSPACE,
            user=_user(),
            environment=spec.env,
            labels={OWNER_LABEL: self._containers.name},
            stdin_open=True,
            # Leaving out the engine's network set-up also halves the time to start.
            network_disabled=True,
            healthcheck={"test": ["NONE"]},
            use_config_proxy=False,
            host_config=limits,
        )
        if unenforced := [one for one in created.get("Warnings") or () if "discarded" in one.lower()]:
            self.engine.remove(created["Id"])
            raise CallError("This Docker engine cannot enforce the sandbox's limits.", "\n".join(unenforced))
        return str(created["Id"])

    def close(self) -> None:
        """Blocks until its containers are gone."""
        for thread in list(self.threads):
            thread.join(self.engine.api.timeout)
        self.engine.api.close()
        self._containers.forget()


def _user() -> str:
    """The user's own id, so that what it leaves in its state folder can be removed. Never root's."""
    uid = os.getuid() if hasattr(os, "getuid") else 0
    return f"{uid or 65534}:65534"


class _Container(Process):
    """The SDK's sockets block, so one thread sees the container through its life, and another feeds it."""

    def __init__(self, sandbox: Sandbox, state: Path) -> None:
        super().__init__(sandbox.spec.max_output_bytes)
        self._sandbox, self._engine, self._state = sandbox, sandbox.engine, state
        self._loop = asyncio.get_running_loop()
        self._input: SimpleQueue[bytes | None] = SimpleQueue()
        self._id: str | None = None
        self._is_started = self._is_doomed = False

    async def start(self) -> None:
        self._sandbox.threads.add(thread := threading.Thread(target=self._live, daemon=True))
        thread.start()
        while not self._is_started and self.exit_code is None:
            await self.changed()
        if self.outage:
            raise self.outage

    def _started(self) -> None:
        self._is_started = True
        self._changed.set()

    def _tell(self, callback: Callable[..., None], *arguments: Any) -> None:
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(callback, *arguments)

    def _live(self) -> None:
        try:
            self._tell(self.ended, self._run())
        except Exception as error:
            outage = error if isinstance(error, CallError) else CallError("Docker lost the sandbox.", repr(error))
            if self._id:
                self._engine.remove(self._id)
            self._tell(self.ended, -1, outage)
        if self._id:
            self._engine.await_removal(self._id)
        self._sandbox.threads.discard(threading.current_thread())

    def _run(self) -> int:
        from docker.utils.socket import frames_iter

        api = self._engine.api
        with ExitStack() as stack:
            with reporting(f"`{self._sandbox.command[0]}` cannot be started in `{self._sandbox.spec.image}`."):
                self._id = self._sandbox.create(self._state)
                # `kill` sets this before it looks for the id, so one of the two removes the container.
                if self._is_doomed:
                    raise CallError("The sandbox was ended.")
                pipe = api.attach_socket(self._id, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
                stack.callback(pipe.close)
                stack.callback(getattr(pipe, "_response", pipe).close)
                exit_report = stack.enter_context(self._engine.watch_exit(self._id))
                api.start(self._id)
            feeder = threading.Thread(target=self._feed, args=(getattr(pipe, "_sock", pipe),), daemon=True)
            feeder.start()
            stack.callback(self._input.put, None)
            self._tell(self._started)
            # A container that exits with input unread resets the connection.
            with suppress(ConnectionError):
                room = self._sandbox.spec.max_output_bytes
                for stream, data in frames_iter(pipe, tty=False):  # type: ignore[no-untyped-call]
                    if room >= 0:
                        self._tell(self.received, stream, data)
                    room -= len(data)
            report = exit_report.json()
            if report.get("Error"):
                raise CallError("Docker lost the sandbox.", str(report["Error"]))
            # 128 and a signal's number. Someone else may have stopped it, or the whole engine.
            if report["StatusCode"] > 128 and not self._is_doomed and self._engine.was_signalled(self._id):
                raise CallError("The sandbox was stopped from outside.")
            return int(report["StatusCode"])

    def _feed(self, pipe: Any) -> None:
        with suppress(Exception):
            pipe.settimeout(None)
            for data in iter(self._input.get, None):
                pipe.sendall(data)
            if type(pipe).__name__ == "NpipeSocket":
                # A Windows pipe has no half that could be closed. The engine takes an empty message for that.
                pipe.send(b"")
            else:
                pipe.shutdown(socket.SHUT_WR)

    def write(self, data: bytes, last: bool = False) -> None:
        if data:
            self._input.put(data)
        if last:
            self._input.put(None)

    @property
    def ending(self) -> str:
        if self.exit_code == _KILLED:
            return f"was killed, as happens when it needs more than its `memory_mb` of {self._sandbox.spec.memory_mb}"
        return super().ending

    async def kill(self) -> None:
        self._is_doomed = True
        if self._id and self.exit_code is None:
            threading.Thread(target=self._engine.remove, args=(self._id,), daemon=True).start()
        try:
            async with asyncio.timeout(self._engine.api.timeout):
                while self.exit_code is None:
                    await self.changed()
        except TimeoutError:
            raise CallError(f"Docker did not end the container `{self._id}`.") from None
