"""The `python` and `script` assertions."""

from __future__ import annotations

import json
from contextlib import suppress
from copy import deepcopy
from typing import Any

from evalens.graders.rulings import read_ruling
from evalens.graders.scene import Scene, Verdict, quoted
from evalens.model import assertions as specs
from evalens.syntax.json_language import read_json
from evalens.targets.errors import CallError
from evalens.targets.functions import Function
from evalens.targets.processes import run_command
from evalens.targets.rendering import NULL

# A verdict is a word or a short reason, so more than this is a flood.
MAX_VERDICT_BYTES = 1_000_000


def _context(spec: specs.CodeSpec, subject: Any, scene: Scene) -> dict[str, Any]:
    observation = scene.observation
    calls = observation.tool_calls
    return {
        "output": subject,
        "value": None if spec.value is NULL else spec.value,
        "input": scene.input,
        "expected": None if scene.expected is NULL else scene.expected,
        "vars": dict(scene.vars),
        "metadata": dict(scene.metadata),
        "messages": scene.transcript,
        "response": observation.exchanges[-1].response,
        "state": observation.state,
        "tool_calls": None if calls is None else [call.to_json() for call in calls],
        "usage": observation.usage.to_json(),
        "cost_usd": observation.cost_usd,
        "seconds": observation.seconds,
    }


def _refuse_misnamed_verdict(given: Any) -> None:
    """With `{"success": false, "score": 0.6}`, the score alone would decide."""
    if isinstance(given, dict) and given.get("pass") is None:
        for name, value in given.items():
            if isinstance(value, bool) and name != "score":
                raise ValueError(f"it has `{name}`, and the key for the verdict is `pass`")


def verdict_of(spec: specs.CodeSpec, name: str, given: Any) -> Verdict:
    try:
        _refuse_misnamed_verdict(given)
        ruling = read_ruling(given, spec.min_score)
    except ValueError as error:
        raise CallError(f"The answer of {name} cannot be read: {error}.", quoted(given)) from None
    note = ruling.reason if ruling.score in (0, 1) else f"Score {ruling.score:.2f}. {ruling.reason}".rstrip()
    return Verdict(ruling.holds, f"pass {name}", note=note, score=ruling.score)


async def python(spec: specs.PythonCheck, subject: Any, scene: Scene) -> Verdict:
    function = Function(
        spec.function, scene.assertion.place.folder, scene.kit.services, spec.timeout, MAX_VERDICT_BYTES
    )
    async with function.held() as call:
        returned = await call(deepcopy([subject, _context(spec, subject, scene)]))
    scene.modules.update(returned.modules)
    return verdict_of(spec, function.what, returned.value)


async def script(spec: specs.ScriptCheck, subject: Any, scene: Scene) -> Verdict:
    folder = scene.assertion.place.folder
    stdin, env = json.dumps(_context(spec, subject, scene)) + "\n", scene.kit.services.process_env(folder, {})
    given: Any = await run_command(spec.command, stdin, folder, env, spec.timeout, MAX_VERDICT_BYTES)
    with suppress(ValueError):
        # Python prints `True`.
        given = read_json(given.lower() if given.strip().isalpha() else given)
    return verdict_of(spec, f"`{' '.join(spec.command)}`", given)
