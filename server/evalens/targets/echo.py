"""The `echo` target."""

from __future__ import annotations

from evalens.model.observation import Exchange
from evalens.model.targets import Echo
from evalens.syntax.values import as_text
from evalens.targets.errors import too_large
from evalens.targets.session import Caller, Reply, Request


class EchoCaller(Caller[Echo]):
    async def send(self, request: Request) -> Reply:
        output = as_text(request.input)
        if len(output.encode(errors="replace")) > self.spec.max_output_bytes:
            raise too_large("`echo`", self.spec.max_output_bytes)
        return Reply(Exchange(request.input, output, request.input, seconds=0.0))
