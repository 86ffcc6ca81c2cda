"""Assertions on time, tokens and cost. What was not measured is an error, never zero."""

from __future__ import annotations

from evalens.graders.scene import Scene, Verdict, bounds, within
from evalens.model import assertions as specs
from evalens.targets.errors import CallError


def _verdict(spec: specs.MeasureSpec, value: float | None, verb: str, unit: str, if_unknown: str) -> Verdict:
    if value is None:
        raise CallError(if_unknown)
    shown = value if isinstance(value, int) else f"{value:.4g}"
    return Verdict(within(value, spec.min, spec.max), f"{verb} {bounds(spec.min, spec.max)} {unit}", f"{shown} {unit}")


async def latency(spec: specs.Latency, subject: None, scene: Scene) -> Verdict:
    return _verdict(spec, scene.observation.seconds, "take", "s", "The time that the target took was not measured.")


async def tokens(spec: specs.Tokens, subject: None, scene: Scene) -> Verdict:
    unit = "tokens" if spec.count == "total" else f"{spec.count} tokens"
    return _verdict(
        spec, getattr(scene.observation.usage, spec.count), "use", unit, f"The target did not report its {unit}."
    )


async def cost(spec: specs.Cost, subject: None, scene: Scene) -> Verdict:
    if_unknown = (
        "The cost is not known. A model needs a `price` and must report its usage; an app must report `cost_usd`."
    )
    return _verdict(spec, scene.observation.cost_usd, "cost", "USD", if_unknown)
