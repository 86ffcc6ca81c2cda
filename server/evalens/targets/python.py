"""The `python` target."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from copy import deepcopy

from evalens.model.observation import Exchange
from evalens.model.targets import PythonTarget
from evalens.syntax.values import as_text
from evalens.targets.errors import CallError
from evalens.targets.functions import Function
from evalens.targets.replies import read_report
from evalens.targets.session import Caller, Reply, Request, Send


class PythonCaller(Caller[PythonTarget]):
    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Send]:
        spec = self.spec
        function = Function(
            spec.function, self.folder, self.services, spec.timeout, spec.max_output_bytes, spec.python, spec.env
        )
        async with function.held() as call:

            async def send(request: Request) -> Reply:
                value, seconds, modules = await call(
                    [deepcopy(request.to_json() if spec.protocol == "json" else request.input)]
                )
                if value is None:
                    error = CallError(f"{function.what} returned None. Does it lack a `return`?")
                    error.modules = modules
                    raise error
                if spec.protocol == "json":
                    return Reply(read_report(request.input, value, value, seconds), modules=modules)
                return Reply(Exchange(request.input, as_text(value), value, seconds=seconds), modules=modules)

            yield send
