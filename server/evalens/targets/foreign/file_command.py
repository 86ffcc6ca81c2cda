"""AgentV's `cli` target: a shell line that writes its answer to a file."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalens.model.foreign.apps import FileCommand
from evalens.model.javascript import to_json, to_text
from evalens.model.observation import Exchange
from evalens.syntax.json_language import read_json
from evalens.targets.errors import CallError, too_large
from evalens.targets.foreign import workspace
from evalens.targets.foreign.prompts import as_prompt, attached, content_text
from evalens.targets.foreign.shell import system_shell
from evalens.targets.leftovers import scratch_folder
from evalens.targets.processes import run_command
from evalens.targets.replies import read_report
from evalens.targets.session import Caller, Reply, Request


class FileCommandCaller(Caller[FileCommand]):
    async def send(self, request: Request) -> Reply:
        spec = self.spec
        if any(message.images for message in request.messages):
            raise CallError("A `cli` target cannot be given an image. Attach it as a `file`, which passes its path.")
        folder = workspace.find(self.services) or self.folder / spec.folder
        with scratch_folder("evalens-") as scratch:
            answer = scratch / "output.json"
            command, variables = self._command(request, scratch / "prompt.txt", answer)
            env = self.services.process_env(self.folder, self.services.environment.from_files(self.folder) | variables)
            started = time.perf_counter()
            printed = await run_command(command, "", folder, env, spec.timeout, spec.max_output_bytes)
            seconds = time.perf_counter() - started
            if not answer.is_file():
                raise CallError("The command wrote no `{OUTPUT_FILE}`. What it prints is not its answer.", printed)
            if answer.stat().st_size > spec.max_output_bytes:
                raise too_large("The command", spec.max_output_bytes)
            return Reply(_exchange(request.input, answer.read_bytes().decode("utf-8-sig", "replace"), seconds))

    def _command(self, request: Request, prompt_file: Path, answer: Path) -> tuple[list[str], dict[str, str]]:
        prompt = as_prompt(request.messages, by_path=True)
        prompt_file.write_bytes(prompt.encode(errors="replace"))
        values = {"PROMPT": prompt, "PROMPT_FILE": str(prompt_file), "OUTPUT_FILE": str(answer), "ATTEMPT": "0"}
        values["EVAL_ID"] = str(request.vars.get("test_id", ""))
        files = []
        for number, path in enumerate(dict.fromkeys(file.path for file in attached(request.messages))):
            values |= {f"PATH_{number}": path, f"NAME_{number}": Path(path).name}
            with_path = self.spec.files_format.replace("{path}", f"{{PATH_{number}}}")
            files.append(with_path.replace("{basename}", f"{{NAME_{number}}}"))
        return system_shell(str(self.spec.line).replace("{FILES}", " ".join(files)), values)


def _exchange(sent: Any, text: str, seconds: float) -> Exchange:
    """Only an answer that lists its messages has said which tools it called."""
    reply = None
    with suppress(ValueError):
        reply = read_json(text)
    messages = reply.get("output", reply.get("output_messages", [])) if isinstance(reply, dict) else None
    is_report = isinstance(messages, list) and all(isinstance(one, dict) and "role" in one for one in messages)
    if not isinstance(reply, dict) or not is_report or not (messages or "text" in reply):
        return Exchange(sent, text, text, seconds=seconds)
    output = None if reply.get("text") is None else to_text(reply["text"])
    report: dict[str, Any] = {"output": output, "cost_usd": reply.get("cost_usd")}
    if messages:
        said = [one["content"] for one in messages if one["role"] == "assistant" and one.get("content") is not None]
        report["output"] = content_text(said[-1]) if said else ""
        lists = [one.get("tool_calls") or [] for one in messages]
        report["tool_calls"] = [call for one in lists for call in (one if isinstance(one, list) else [None])]
    if isinstance(usage := reply.get("token_usage"), dict):
        counts: list[Any] = [usage.get("input"), usage.get("output"), usage.get("cached") or 0]
        report["usage"] = usage | {"total": sum(counts) if all(type(one) is int for one in counts) else None}
    if (duration := reply.get("duration_ms")) is not None:
        if type(duration) not in (int, float) or not 0 <= duration < 1e15:
            raise CallError("`duration_ms` in the reply is not a time.", to_json(duration))
        seconds = duration / 1000
    return read_report(sent, report, reply | {"output": messages}, seconds)
