"""Assertions on tool calls."""

from __future__ import annotations

from evalens.graders.pairing import pair_up
from evalens.graders.scene import Scene, Verdict, bounds, within
from evalens.model import assertions as specs
from evalens.model.messages import ToolCall
from evalens.syntax.values import as_text
from evalens.targets.errors import CallError


def reported_calls(scene: Scene) -> tuple[ToolCall, ...]:
    if (calls := scene.observation.tool_calls) is None:
        raise CallError("The target did not report its tool calls. For none, it must report an empty list.")
    return calls


def listed(calls: tuple[ToolCall, ...]) -> str:
    return ", ".join(map(str, calls)) or "no tool calls"


def _wanted(written: object) -> specs.CallSpec:
    spec = written if isinstance(written, specs.CallSpec) else specs.CallSpec.model_construct(name=written)
    if not isinstance(spec.name, str) or not spec.name.strip():
        raise CallError(f"A tool's name must be text with something in it, not `{as_text(spec.name)}`.")
    return spec


def _shown(spec: specs.CallSpec) -> str:
    return str(ToolCall(spec.name, spec.args)) if spec.args else spec.name


def require_args(tools: list[str], calls: tuple[ToolCall, ...], is_negated: bool) -> None:
    """`tools` are the names of those whose arguments are to be compared."""
    for call in calls:
        if call.name not in tools:
            continue
        if call.args is None:
            raise CallError(f"The target did not report the `args` of `{call.name}`. For none, it must report `{{}}`.")
        if is_negated and isinstance(call.args, str):
            raise CallError(f"The `args` of `{call.name}` are not JSON, so they may be the forbidden ones.", call.args)


async def tool_called(spec: specs.ToolCalled, subject: None, scene: Scene) -> Verdict:
    calls = reported_calls(scene)
    require_args([spec.name] if spec.args else [], calls, spec.negated)
    return Verdict(any(map(_wanted(spec).matches, calls)), f"call {_shown(spec)}", listed(calls))


async def tool_calls(spec: specs.ToolCalls, subject: None, scene: Scene) -> Verdict:
    calls = reported_calls(scene)
    holds, wishes = within(len(calls), spec.min, spec.max), []
    if spec.min is not None or spec.max is not None:
        wishes.append(f"make {bounds(spec.min, spec.max)} tool calls")
    if spec.value is not None:
        wanted = [_wanted(one) for one in spec.value]
        require_args([one.name for one in wanted if one.args], calls, spec.negated)
        holds = holds and _ORDERS[spec.order](wanted, calls)
        manner = {"exact": " and nothing else", "in-order": " in that order", "any-order": " in any order"}[spec.order]
        wishes.append(f"call {', '.join(map(_shown, wanted))}{manner}" if wanted else "call no tool")
    return Verdict(holds, " and ".join(wishes), listed(calls))


def _exact(wanted: list[specs.CallSpec], calls: tuple[ToolCall, ...]) -> bool:
    return len(wanted) == len(calls) and all(map(specs.CallSpec.matches, wanted, calls))


def _in_order(wanted: list[specs.CallSpec], calls: tuple[ToolCall, ...]) -> bool:
    remaining = iter(calls)
    return all(any(map(one.matches, remaining)) for one in wanted)


def _any_order(wanted: list[specs.CallSpec], calls: tuple[ToolCall, ...]) -> bool:
    options = {at: [index for index, call in enumerate(calls) if one.matches(call)] for at, one in enumerate(wanted)}
    return len(pair_up(options)) == len(wanted)


_ORDERS = {"exact": _exact, "in-order": _in_order, "any-order": _any_order}
