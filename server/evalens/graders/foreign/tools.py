"""What an agent did, as @hasna/evals and AgentV check it. What a target did not report is an error."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from evalens.graders.scene import Scene, Verdict, bounds, within
from evalens.graders.tools import listed, reported_calls, require_args
from evalens.model.foreign.extraction import ABSENT, field_at
from evalens.model.foreign.tools import Effort, FirstCall, SkillUsed, Step, Trajectory
from evalens.model.messages import ToolCall
from evalens.model.observation import Exchange, total
from evalens.syntax.values import as_text, same_json
from evalens.targets.errors import CallError

_EXPLORING = {"read", "grep", "glob", "search", "list", "Read", "Grep", "Glob", "WebSearch", "WebFetch"}
_MANNERS = {
    "in_order": "call {} in that order",
    "exact": "call {} and nothing else",
    "superset": "call {} in any order",
    "subset": "call nothing but {}",
}

# For each part of a trajectory: what is wrong with it, or None.
Misses = Iterator[str | None]


def _within(part: Any, whole: Any) -> bool:
    if not isinstance(part, dict) or not isinstance(whole, dict):
        return False
    return all(name in whole and same_json(value, whole[name]) for name, value in part.items())


async def first_call(spec: FirstCall, subject: None, scene: Scene) -> Verdict:
    calls = reported_calls(scene)
    first = next((call for call in calls if call.name == spec.name), None)
    holds = first is not None and (not spec.args or _within(spec.args, first.args))
    return Verdict(holds, f"call {ToolCall(spec.name, spec.args)} the first time", listed(calls))


def _fits(step: Step, call: ToolCall) -> bool:
    if call.name != step.tool or step.args is None or step.match == "ignore":
        return call.name == step.tool
    if isinstance(step.match, list):
        pairs = [(field_at(step.args, path), field_at(call.args, path)) for path in step.match]
        return all(wanted is ABSENT or same_json(wanted, sent) for wanted, sent in pairs)
    if step.match == "exact":
        return same_json(step.args, call.args)
    return _within(step.args, call.args) if step.match == "superset" else _within(call.args, step.args)


def _shown(step: Step) -> str:
    return str(ToolCall(step.tool, step.args)) if step.args else step.tool


def messages_of(exchange: Exchange) -> list[dict[str, Any]]:
    """Those that a command listed in its answer."""
    output = exchange.response.get("output") if isinstance(exchange.response, dict) else None
    is_list = isinstance(output, list) and all(isinstance(one, dict) and "role" in one for one in output)
    return output if is_list and output else []


def _timed(step: Step, index: int | None, scene: Scene) -> Misses:
    if step.max_ms is None:
        return
    if index is None:
        yield f"`{step.tool}` has no time."
        return
    messages = (message for exchange in scene.observation.exchanges for message in messages_of(exchange))
    taken = field_at([call for one in messages for call in one.get("tool_calls") or ()], f"{index}.duration_ms")
    if type(taken) not in (int, float):
        raise CallError(f"The target did not report the `duration_ms` of its call of `{step.tool}`.")
    yield None if taken <= step.max_ms else f"`{step.tool}` took {taken:g} ms, and may take {step.max_ms:g}."


def _any_order(spec: Trajectory, calls: tuple[ToolCall, ...], scene: Scene) -> Misses:
    counts = Counter(call.name for call in calls)
    for name, least in spec.minimums.items():
        yield None if counts[name] >= least else f"`{name}` was called {counts[name]} times."


def _in_order(spec: Trajectory, calls: tuple[ToolCall, ...], scene: Scene) -> Misses:
    remaining = iter(range(len(calls)))
    for step in spec.steps:
        index = next((index for index in remaining if calls[index].name == step.tool), None)
        fits = index is not None and _fits(step, calls[index])
        yield None if fits else f"{_shown(step)} is missing."
        yield from _timed(step, index if fits else None, scene)


def _exact(spec: Trajectory, calls: tuple[ToolCall, ...], scene: Scene) -> Misses:
    for index, step in enumerate(spec.steps):
        fits = index < len(calls) and _fits(step, calls[index])
        yield None if fits else f"Call {index + 1} is not {_shown(step)}."
        yield from _timed(step, index if fits else None, scene)
    yield from (f"{call} is one too many, though AgentV would not count it." for call in calls[len(spec.steps) :])


def _superset(spec: Trajectory, calls: tuple[ToolCall, ...], scene: Scene) -> Misses:
    unused = dict(enumerate(calls))
    for step in spec.steps:
        index = next((index for index, call in unused.items() if _fits(step, call)), -1)
        yield None if unused.pop(index, None) else f"{_shown(step)} is missing."


def _subset(spec: Trajectory, calls: tuple[ToolCall, ...], scene: Scene) -> Misses:
    return (None if any(_fits(step, call) for step in spec.steps) else f"{call} is not allowed." for call in calls)


_MODES = {"any_order": _any_order, "in_order": _in_order, "exact": _exact, "superset": _superset, "subset": _subset}


async def trajectory(spec: Trajectory, subject: None, scene: Scene) -> Verdict:
    calls = reported_calls(scene)
    # As in AgentV, arguments that are not known match nothing. That must not pass a negation.
    if spec.negated:
        require_args([step.tool for step in spec.steps if step.args and step.match != "ignore"], calls, is_negated=True)
    parts = list(_MODES[spec.mode](spec, calls, scene))
    score = parts.count(None) / len(parts) if parts else 1.0
    if spec.mode == "any_order":
        wanted = "call " + ", ".join(f"{name} at least {least:g} times" for name, least in spec.minimums.items())
    else:
        wanted = _MANNERS[spec.mode].format(", ".join(map(_shown, spec.steps))) if spec.steps else "call no tool"
    return Verdict(score == 1, wanted, listed(calls), "\n".join(filter(None, parts)), score)


async def skill_used(spec: SkillUsed, subject: None, scene: Scene) -> Verdict:
    folder, calls = f"skills/{spec.skill}/", reported_calls(scene)

    def shows_it(call: ToolCall) -> bool:
        args = call.args if isinstance(call.args, dict) else {}
        return (
            (call.name.lower() == "skill" and spec.skill in str(args.get("skill", "")))
            or (call.name.lower() == "read" and folder in str(args.get("file_path") or args.get("path")))
            or folder in as_text(call.result)
        )

    return Verdict(any(map(shows_it, calls)), f"use the skill `{spec.skill}`", listed(calls))


async def effort(spec: Effort, subject: None, scene: Scene) -> Verdict:
    value: float | None
    if spec.measure == "tokens":
        if (value := total(scene.observation.usage[:2])) is None:
            raise CallError("The target did not report its tokens.")
        wanted = "use {} tokens"
    elif spec.measure == "replies":
        # Only a target that lists its calls has listed its messages.
        reported_calls(scene)
        lists = [messages_of(exchange) or [{"role": "assistant"}] for exchange in scene.observation.exchanges]
        value = sum(one["role"] == "assistant" for messages in lists for one in messages)
        wanted = "call a model {} times"
    else:
        calls, wanted = reported_calls(scene), "explore with a share {} of its tool calls"
        value = sum(call.name in _EXPLORING for call in calls) / len(calls) if calls else None
    holds = value is not None and within(round(value, 9), spec.min, spec.max)
    return Verdict(holds, wanted.format(bounds(spec.min, spec.max)), "no tool calls" if value is None else f"{value:g}")


GRADERS: dict[type, Any] = {FirstCall: first_call, Trajectory: trajectory, SkillUsed: skill_used, Effort: effort}
