"""Runs scripts that speak AgentV's code-grader protocol."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalens.graders.foreign.tools import messages_of
from evalens.graders.foreign.words import transcript_text
from evalens.graders.scene import Scene, Verdict
from evalens.model.foreign.scripts import GraderScript
from evalens.model.messages import ToolCall, as_messages
from evalens.syntax.json_language import read_json
from evalens.targets.errors import CallError
from evalens.targets.foreign import workspace
from evalens.targets.foreign.code import MAX_RESULT_BYTES
from evalens.targets.foreign.prompts import attached
from evalens.targets.foreign.shell import system_shell
from evalens.targets.processes import run_to_exit

# What a script prints when it means to give a verdict, and AgentV takes for a pass.
_MEANT_AS_VERDICT = re.compile(
    r'"(?:score|pass|passed)"\s*:|\'score\'\s*:|\A(?:-?0(?:\.\d*)?|\.\d+|false|fail(?:ed)?)\Z', re.I
)


async def run_script(spec: GraderScript, config: Any, subject: str, scene: Scene) -> tuple[str, bool]:
    """What it printed, and whether it exited with 0. Raises CallError for a crash, which is no verdict."""
    services, place = scene.kit.services, scene.assertion.place
    if (folder := workspace.find(services)) is None and spec.needs_workspace:
        raise CallError("This script is given the workspace, which exists only during a run.")
    payload = _payload(spec, subject, scene) | {"config": config, "workspace_path": folder and str(folder)}
    command = system_shell(spec.line)[0] if isinstance(spec.line, str) else spec.line
    in_files = services.environment.from_files(Path(os.path.normpath(place.folder / spec.home)))
    env = services.process_env(place.folder, in_files | ({"AGENTV_WORKSPACE_PATH": str(folder)} if folder else {}))
    stdin = json.dumps(_snake_cased(payload))
    child = await run_to_exit(command, stdin, place.folder / spec.folder, env, spec.timeout, MAX_RESULT_BYTES)
    printed, complaint = child.stdout.decode(errors="replace").strip(), child.take_stderr().strip()
    # The shell's own codes for a program that it could not start, and a signal.
    if child.exit_code and (complaint or printed.startswith(("{", "[")) or not 0 < child.exit_code < 126):
        raise CallError(f"{_name(spec)} {child.ending}.", complaint or printed, keep_end=True)
    return printed, not child.exit_code


def _name(spec: GraderScript) -> str:
    return f"`{spec.line if isinstance(spec.line, str) else ' '.join(spec.line)}`"


def _payload(spec: GraderScript, subject: str, scene: Scene) -> dict[str, Any]:
    brief, observation = spec.brief, scene.observation
    messages = list(brief.given)
    for index, exchange in enumerate(scene.exchanges):
        if len(scene.exchanges) > 1 or brief.on_transcript or scene.assertion.place.path[:1] == ("turns",):
            messages.append({"role": "user", "content": as_messages(scene.inputs[index])[-1].text})
        calls = {"tool_calls": [*map(_call, exchange.tool_calls)]} if exchange.tool_calls else {}
        messages += messages_of(exchange) or [{"role": "assistant", "content": exchange.output, **calls}]
    summary = {
        "event_count": len(observation.tool_calls or ()),
        "tool_calls": Counter(call.name for call in observation.tool_calls or ()),
        "error_count": 0,
        "llm_call_count": sum(one["role"] == "assistant" for one in messages[len(brief.given) :]),
    }
    usage, seconds = observation.usage, observation.seconds
    tokens: dict[str, int] | None = None
    if usage.input is not None and usage.output is not None:
        cached = (usage.total or 0) - usage.input - usage.output
        tokens = {"input": usage.input, "output": usage.output} | ({"cached": cached} if cached > 0 else {})
    measures = {"token_usage": tokens, "cost_usd": observation.cost_usd}
    measures |= {"duration_ms": None if seconds is None else round(seconds * 1000)}
    return {
        "output": transcript_text(scene) if brief.on_transcript else subject,
        "input": brief.given,
        "expected_output": brief.reference,
        "messages": messages,
        "criteria": brief.criteria,
        "input_files": [file.path for said in scene.inputs for file in attached(as_messages(said))],
        "metadata": dict(scene.metadata) or None,
        "trace": {**summary, **measures, "messages": messages},
        "trace_summary": summary,
        **measures,
        **dict.fromkeys(("start_time", "end_time", "file_changes")),
    }


def _call(call: ToolCall) -> dict[str, Any]:
    return {"tool": call.name, "input": call.args, "output": call.result, "id": call.id}


def _snake_cased(value: Any) -> Any:
    """AgentV does this to the user's keys too, and scripts are written to that."""
    if isinstance(value, dict):
        return {_snake(name): _snake_cased(item) for name, item in value.items()}
    return list(map(_snake_cased, value)) if isinstance(value, list) else value


def _snake(name: str) -> str:
    return name if name[:1].isupper() else re.sub("[A-Z]", lambda found: f"_{found[0].lower()}", name)


def findings_of(reply: dict[str, Any]) -> list[tuple[bool, str]]:
    """The `assertions` of a script's or a judge's reply, each with whether it passed."""
    listed = reply["assertions"] if isinstance(reply.get("assertions"), list) else []
    entries = [one for one in listed if isinstance(one, dict) and isinstance(one.get("text"), str)]
    return [
        (one.get("passed") in (True, "true"), f"{one['text']} {one.get('evidence') or ''}".strip()) for one in entries
    ]


def score_note(score: float, findings: list[tuple[bool, str]]) -> str:
    return "\n".join([f"Score {score:.3g}.", *(f"Missed: {text}" for passed, text in findings if not passed)])


async def grader_script(spec: GraderScript, subject: str, scene: Scene) -> Verdict:
    printed, is_ok = await run_script(spec, spec.value, subject, scene)
    wanted, reply = f"pass {_name(spec)}", None
    with suppress(ValueError):
        reply = read_json(printed)
    if not isinstance(reply, dict):
        if is_ok and _MEANT_AS_VERDICT.search(printed):
            advice = 'Print only `{"score": 0.2}`. AgentV gives full marks for anything else.'
            raise CallError(f"The answer of {_name(spec)} cannot be read. {advice}", printed)
        return Verdict(is_ok, wanted, note=printed, score=float(is_ok))
    findings = findings_of(reply)
    if type(reply.get("score")) in (int, float):
        score = float(min(1, max(0, reply["score"])))
    elif findings and reply.get("score") is None:
        score = sum(passed for passed, _ in findings) / len(findings)
    else:
        message = f"The answer of {_name(spec)} needs a `score` that is a number, or else only `assertions`."
        raise CallError(message, printed)
    return Verdict(score == 1, wanted, note=score_note(score, findings), score=score)


GRADERS: dict[type, Any] = {GraderScript: grader_script}
