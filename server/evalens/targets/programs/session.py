"""One case's dealings with a candidate: its processes, one after another, and the limits that it must keep."""

from __future__ import annotations

import asyncio
import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalens.model.targets import ProgramTarget
from evalens.syntax.json_language import read_json
from evalens.targets.programs.process import Backend, Process

_SHOWN = 200
_STATE_CHECK_SECONDS = 0.25


class Misstep(Exception):
    """The candidate did wrong. Its case fails."""


class Session:
    """Each method raises Misstep for the candidate's faults, and CallError for the backend's."""

    def __init__(self, backend: Backend, spec: ProgramTarget, scratch: Path, redact: Callable[[str], str]) -> None:
        self.backend = backend
        self.spec = spec
        self.scratch = scratch
        # For what is quoted in part. Half of a secret would not be recognised later.
        self.redact = redact
        (scratch / "state").mkdir()
        # How long the candidate has been waited for. Starting a sandbox is not its doing.
        self.seconds = 0.0
        # The running process, else the last one.
        self.process: Process | None = None
        self._is_running = False
        self._state_checked = time.perf_counter()

    async def _running(self) -> Process:
        if not self._is_running:
            self.process, self._is_running = self.backend.process(self.scratch), True
            await self.process.start()
        assert self.process is not None
        return self.process

    async def run(self, text: str) -> None:
        """A whole run, on this input."""
        process = await self._running()
        process.write(text.encode(errors="replace"), last=True)
        await self._exit(process, "did not finish")

    async def ask(self, message: Any) -> tuple[str, Any]:
        """The line that it answers with, and the value of that."""
        process = await self._running()
        process.write(json.dumps(message).encode() + b"\n")
        if not await self._wait(process, lambda: b"\n" in process.stdout, "gave no answer"):
            rest = f" Its last line has no end: {self._shown(process.stdout)}" if process.stdout else ""
            raise self._misstep(f"{process.ending} before it had answered.{rest}")
        line, _, process.stdout = process.stdout.partition(b"\n")
        try:
            value = read_json(text := line.decode().rstrip("\r"))
            # `1e999` reads as infinity.
            json.dumps(value, allow_nan=False)
        except ValueError:
            raise self._misstep(f"answered with a line that is not JSON: {self._shown(line)}") from None
        return text, value

    async def finish(self) -> None:
        """Closes its input, after which it must exit cleanly with nothing more to say."""
        process = await self._running()
        process.write(b"", last=True)
        await self._exit(process, "did not exit after its input was closed")
        if process.stdout.strip():
            raise self._misstep(f"wrote more than it was asked for: {self._shown(process.stdout)}")
        await self.kill()

    async def kill(self) -> None:
        if self.process and self._is_running:
            await self.process.kill()
            self._is_running = False

    async def _exit(self, process: Process, if_late: str) -> None:
        await self._wait(process, lambda: False, if_late)
        self._check_state()
        if process.exit_code:
            raise self._misstep(f"{process.ending}.")

    async def _wait(self, process: Process, is_done: Callable[[], bool], if_late: str) -> bool:
        """False if it exits first."""
        spec, started = self.spec, time.perf_counter()
        allowed = min(spec.timeout, spec.case_timeout - self.seconds)
        try:
            while not (process.overflowed or is_done() or process.exit_code is not None):
                if (left := allowed - (time.perf_counter() - started)) <= 0:
                    name = "timeout" if allowed == spec.timeout else "case_timeout"
                    raise self._misstep(f"{if_late} within its `{name}` of {getattr(spec, name):g} s, and was ended.")
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(left, _STATE_CHECK_SECONDS)):
                        await process.changed()
                if time.perf_counter() - self._state_checked >= _STATE_CHECK_SECONDS:
                    self._check_state()
        finally:
            self.seconds += time.perf_counter() - started
        if process.outage:
            raise process.outage
        if process.overflowed:
            raise self._misstep(f"wrote more than its `max_output_bytes` of {spec.max_output_bytes:,}, and was ended.")
        return is_done()

    def _check_state(self) -> None:
        """No engine caps the size of a mounted folder."""
        room = self.spec.state_mb * 2**20
        for parent, folders, names in os.walk(self.scratch / "state"):
            for name in (*folders, *names):
                with suppress(OSError):
                    room -= max(4096, Path(parent, name).lstat().st_size)
                if room < 0:
                    raise self._misstep(f"kept more than its `state_mb` of {self.spec.state_mb}, and was ended.")
        self._state_checked = time.perf_counter()

    def _misstep(self, what: str) -> Misstep:
        stderr = self.redact(self.process.stderr.decode(errors="replace")).strip()[-1000:] if self.process else ""
        return Misstep(f"The program {what}" + (f"\nIts stderr ends with:\n{stderr}" if stderr else ""))

    def _shown(self, data: bytearray) -> str:
        text = self.redact(data.decode(errors="replace"))
        return json.dumps(text[:_SHOWN], ensure_ascii=False) + ("…" if len(text) > _SHOWN else "")
