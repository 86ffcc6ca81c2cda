"""The `program` target."""

from __future__ import annotations

import asyncio
import json
import sys
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

from evalens.formats.interface import beside
from evalens.model.observation import RUNTIME, Exchange
from evalens.model.targets import ProgramTarget
from evalens.syntax.values import as_text
from evalens.targets.errors import CallError
from evalens.targets.functions import Function
from evalens.targets.programs import owners
from evalens.targets.programs.candidate import Candidate
from evalens.targets.programs.episode import play
from evalens.targets.programs.local import Local
from evalens.targets.programs.process import Backend
from evalens.targets.programs.sandbox import Sandbox
from evalens.targets.programs.session import Misstep, Session
from evalens.targets.session import Caller, Reply, Request, Send
from evalens.targets.shim import environments

NOT_TRUSTED = (
    "`backend: local` runs the program on this machine, with no isolation. A file cannot allow that:"
    " pass `--trust-local`, or turn on `evalens.trustLocal` in your editor's user settings."
)
# The most that an `environment` may answer at once: as much as any other target may by default.
_MAX_STATE_BYTES = 10_000_000


class ProgramCaller(Caller[ProgramTarget]):
    _candidate: Candidate
    _backend: Backend
    # Where the files of its frozen copy came from, with links resolved.
    shown_files: frozenset[Path] = frozenset()

    async def prepare(self) -> None:
        spec, cleanup = self.spec, self.services.cleanup
        if spec.backend == "local" and not self.services.trust_local:
            raise CallError(NOT_TRUSTED)
        self._candidate = candidate = Candidate(beside(self.folder / "_", spec.candidate), spec)
        self.shown_files = frozenset(map(candidate.folder.resolve().joinpath, candidate.files))
        if spec.backend == "local":
            python = self.services.interpreter(self.folder) or sys.executable
            self._backend = Local(candidate, spec, python, self.services.mark())
        else:
            folder = cleanup.enter_context(owners.owned_folder())
            self._backend = sandbox = await asyncio.to_thread(Sandbox, candidate, spec, folder)
            cleanup.push_async_callback(asyncio.to_thread, sandbox.close)
        owners.sweep_folders()
        facts = (("backend", spec.backend), *self._backend.runtime, ("command", json.dumps(candidate.command)))
        self.runtime = tuple((RUNTIME + name, self.services.secrets.redact(value)) for name, value in facts)

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Send]:
        scratch = ExitStack()
        folder = scratch.enter_context(owners.owned_folder())
        session = Session(self._backend, self.spec, folder, self.services.secrets.redact)
        try:
            yield partial(self._send, session)
        finally:
            await asyncio.shield(_close(session, scratch))

    async def _send(self, session: Session, request: Request) -> Reply:
        spec = self.spec
        if spec.environment:
            make = Function(spec.environment, self.folder, self.services, spec.case_timeout, _MAX_STATE_BYTES)
            async with make.through(environments).held() as environment:
                reply = await play(session, environment, request.input)
        else:
            reply = Reply(await (_take_turn if spec.protocol == "lines" else _run_once)(session, request))
        return reply._replace(modules=(*reply.modules, *self._candidate.sources))


async def _close(session: Session, scratch: ExitStack) -> None:
    try:
        await session.kill()
    finally:
        await asyncio.to_thread(scratch.close)


async def _run_once(session: Session, request: Request) -> Exchange:
    misstep = None
    try:
        await session.run(as_text(request.input))
    except Misstep as error:
        misstep = str(error)
    process = session.process
    assert process is not None
    output, stderr = (data.decode(errors="replace") for data in (process.stdout, process.stderr))
    response = {"stdout": output, "stderr": stderr, "exit_code": process.exit_code}
    return Exchange(request.input, output, response, seconds=session.seconds, misstep=misstep)


async def _take_turn(session: Session, request: Request) -> Exchange:
    line, value, misstep, before = "", None, None, session.seconds
    try:
        line, value = await session.ask(request.input)
        if request.then == "kill":
            await session.kill()
        elif request.then == "restart" or request.is_last:
            await session.finish()
    except Misstep as error:
        misstep = str(error)
    return Exchange(request.input, line, value, seconds=session.seconds - before, misstep=misstep)
