"""Lets a candidate act on an `environment`. The object stays on the host: only its answers reach the candidate."""

from __future__ import annotations

from typing import Any

from evalens.model.messages import ToolCall
from evalens.model.observation import Exchange
from evalens.syntax.values import as_text
from evalens.targets.functions import Call
from evalens.targets.programs.session import Misstep, Session
from evalens.targets.session import Reply


async def play(session: Session, environment: Call, given: Any) -> Reply:
    calls: list[ToolCall] = []
    message, misstep = "", None
    opening = (await environment([["open", given]])).value
    try:
        message = await _act(session, environment, {"type": "start", **opening}, calls)
        await session.finish()
    except Misstep as error:
        misstep = str(error)
        await session.kill()
    state, _, modules = await environment([["state"]])
    response = {"finished": misstep is None, "message": message}
    exchange = Exchange(given, message, response, tuple(calls), seconds=session.seconds, state=state, misstep=misstep)
    return Reply(exchange, modules=modules)


async def _act(session: Session, environment: Call, observation: dict[str, Any], calls: list[ToolCall]) -> str:
    """Returns what it finishes with."""
    for remaining in range(session.spec.max_steps, 0, -1):
        line, action = await session.ask({**observation, "remaining_actions": remaining})
        match action:
            case {"finish": True, **rest} if rest.keys() <= {"message"} and isinstance(rest.get("message", ""), str):
                return str(rest.get("message", ""))
            case {"tool": tool, "arguments": arguments} if len(action) == 2:
                result = (await environment([["call", tool, arguments]])).value
                calls.append(ToolCall(as_text(tool), {} if arguments is None else arguments, result=result))
                observation = {"type": "tool_result", "result": result}
            case _:
                forms = '`{"tool": ..., "arguments": ...}` nor `{"finish": true}`'
                raise Misstep(f"The program answered with neither {forms}: {session.redact(line)[:200]}")
    raise Misstep(f"The program did not finish within its `max_steps` of {session.spec.max_steps}.")
