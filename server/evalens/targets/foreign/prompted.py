"""Calls targets that take one rendered prompt: makes the prompt, asks, and transforms the reply."""

from __future__ import annotations

import json
import time
from functools import cached_property
from typing import Any, TypeVar

from msgspec.structs import replace

from evalens.model.foreign import prompted as specs
from evalens.model.javascript import to_json, to_text, trim
from evalens.model.observation import Exchange
from evalens.targets.errors import CallError
from evalens.targets.foreign.code import Transformer, UserCode
from evalens.targets.foreign.nunjucks import render_prompt
from evalens.targets.processes import run_to_exit
from evalens.targets.replies import read_report
from evalens.targets.session import Caller, Reply, Request

Its = TypeVar("Its", bound=specs.Prompted)


class PromptedCaller(Caller[Its]):
    async def ask(self, prompt: str, request: Request) -> Reply:
        """The exchange's `response` has the `output`, as the value that it was."""
        raise NotImplementedError

    async def send(self, request: Request) -> Reply:
        prompt, modules = await self._prompt(request)
        reply = await self.ask(prompt, request)
        exchange, modules = replace(reply.exchange, input=prompt), modules | dict(reply.modules)
        if self._transformer:
            exchange, loaded = await self._transformer.apply(exchange, request.vars)
            modules.update(loaded)
        return Reply(exchange, modules=tuple(sorted(modules.items())))

    @cached_property
    def _transformer(self) -> Transformer | None:
        return Transformer(self.spec.transform, self.folder, self.services) if self.spec.transform else None

    async def _prompt(self, request: Request) -> tuple[str, dict[str, str]]:
        spec = self.spec
        if spec.is_judge:
            return to_json([message.to_json() for message in request.messages]), {}
        if spec.prompt_code is None:
            return request.input["prompt"] if isinstance(request.input, dict) else request.input, {}
        function = UserCode(spec.prompt_code, self.folder, self.services, spec.timeout, env=spec.env)
        provider = {"id": spec.id, "label": spec.name}
        made, _, modules = await function.call({"vars": dict(request.vars), "provider": provider, "config": {}})
        if isinstance(made, dict) and "prompt" in made:
            if made.get("config"):
                raise CallError(f"{function.what} returned a `config`, which evalens does not support.")
            made = made["prompt"]
        if not isinstance(made, str | list | dict):
            raise CallError(f"{function.what} must return text or a list of messages.", to_json(made))
        return render_prompt(to_text(made), request.vars), dict(modules)

    @property
    def options(self) -> dict[str, Any]:
        return {"id": self.spec.id, "config": self.spec.config | {"basePath": str(self.folder)}}

    def context(self, prompt: str, request: Request) -> dict[str, Any]:
        variables = dict(request.vars)
        return {
            "vars": variables,
            "prompt": {"raw": prompt, "label": self.spec.prompt_label},
            "test": {"vars": variables},
        }


def exchange_of(response: Any, who: str, seconds: float) -> Exchange:
    if not isinstance(response, dict):
        raise CallError(f"{who} must return a mapping with an `output` or an `error`.", to_json(response))
    if response.get("error"):
        raise CallError(f"{who} answered with an error.", to_text(response["error"]))
    if response.get("output") is None:
        raise CallError(f"The reply of {who} has no `output`, or it is null.", to_json(response))
    counts = response["tokenUsage"] if isinstance(response.get("tokenUsage"), dict) else {}
    usage = {"input": counts.get("prompt"), "output": counts.get("completion"), "total": counts.get("total")}
    whole = {name: round(count) for name, count in usage.items() if isinstance(count, int | float)}
    report = {"output": to_text(response["output"]), "usage": whole, "cost_usd": response.get("cost")}
    reported = response.get("latencyMs")
    return read_report(None, report, response, reported / 1000 if isinstance(reported, int | float) else seconds)


class EchoCaller(PromptedCaller[specs.PromptedEcho]):
    async def ask(self, prompt: str, request: Request) -> Reply:
        output = request.input["output"] if isinstance(request.input, dict) else prompt
        return Reply(exchange_of({"output": output, "cost": 0}, "`echo`", 0.0))


class CodeCaller(PromptedCaller[specs.PromptedCode]):
    @cached_property
    def _function(self) -> UserCode:
        spec = self.spec
        code = UserCode(spec, self.folder, self.services, spec.timeout, spec.max_output_bytes, spec.python, spec.env)
        return code.as_method("callApi", self.options) if spec.language == "javascript" else code

    async def ask(self, prompt: str, request: Request) -> Reply:
        context = self.context(prompt, request)
        arguments = (prompt, context) if self.spec.language == "javascript" else (prompt, self.options, context)
        response, seconds, modules = await self._function.call(*arguments)
        return Reply(exchange_of(response, self._function.what, seconds), modules=modules)


class ProgramCaller(PromptedCaller[specs.PromptedProgram]):
    async def ask(self, prompt: str, request: Request) -> Reply:
        spec, name = self.spec, f"`{self.spec.command[0]}`"
        command = [*spec.command, prompt, json.dumps(self.options), json.dumps(self.context(prompt, request))]
        env = self.services.process_env(self.folder, self.services.environment.from_files(self.folder) | spec.env)
        started = time.perf_counter()
        child = await run_to_exit(command, "", self.folder, env, spec.timeout, spec.max_output_bytes)
        seconds, output = time.perf_counter() - started, trim(child.stdout.decode(errors="replace"))
        complaint = child.take_stderr().strip()
        if child.exit_code or (complaint and not output):
            problem = child.ending if child.exit_code else "wrote only to stderr"
            raise CallError(f"{name} {problem}.", complaint or output, keep_end=True)
        return Reply(exchange_of({"output": output}, name, seconds))


CALLERS: dict[type, Any] = {
    specs.PromptedEcho: EchoCaller,
    specs.PromptedCode: CodeCaller,
    specs.PromptedProgram: ProgramCaller,
}
