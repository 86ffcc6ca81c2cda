"""Runs the user's code on an output before an assertion looks at it."""

from __future__ import annotations

from msgspec.structs import replace

from evalens.graders.scene import Scene
from evalens.model.observation import Exchange
from evalens.model.suite import Transform
from evalens.targets.foreign.code import Transformer

# What each chain of transforms gave, and the files that it loaded.
Done = dict[tuple[Transform, ...], tuple[Exchange, dict[str, str]]]


async def transformed(scene: Scene, done: Done) -> Scene:
    """A transform that several assertions share runs once. Raises CallError."""
    chain = scene.assertion.transforms
    last = scene.observation.exchanges[-1]
    modules: dict[str, str] = {}
    for count, (code, place) in enumerate(chain, 1):
        if chain[:count] not in done:
            functions, key = scene.kit.functions, (code, place.file)
            if key not in functions:
                functions[key] = Transformer(code, place.folder, scene.kit.services)
            last, loaded = await functions[key].apply(last, scene.vars)
            done[chain[:count]] = last, modules | dict(loaded)
        last, modules = done[chain[:count]]
    scene.modules.update(modules)
    observation = replace(scene.observation, exchanges=(*scene.observation.exchanges[:-1], last))
    return replace(scene, observation=observation, exchanges=[*scene.exchanges[:-1], last])
