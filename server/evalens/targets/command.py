"""The `command` target."""

from __future__ import annotations

import json
import time

from evalens.model.observation import Exchange
from evalens.model.targets import CommandTarget
from evalens.syntax.values import as_text
from evalens.targets.processes import run_command
from evalens.targets.replies import parse_reply, read_report
from evalens.targets.session import Caller, Reply, Request


class CommandCaller(Caller[CommandTarget]):
    async def send(self, request: Request) -> Reply:
        spec = self.spec
        stdin = json.dumps(request.to_json()) + "\n" if spec.protocol == "json" else as_text(request.input)
        env = self.services.process_env(self.folder, spec.env)
        started = time.perf_counter()
        output = await run_command(spec.command, stdin, self.folder, env, spec.timeout, spec.max_output_bytes)
        seconds = time.perf_counter() - started
        if spec.protocol == "text":
            return Reply(Exchange(request.input, output, output, seconds=seconds))
        report = parse_reply(output, f"`{spec.command[0]}`")
        return Reply(read_report(request.input, report, report, seconds))
