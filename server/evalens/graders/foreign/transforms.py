"""Runs the user's code on an output before an assertion looks at it."""

from __future__ import annotations

from msgspec.structs import replace

from evalens.graders.scene import Scene
from evalens.model.observation import Exchange
from evalens.model.suite import Place, Transform
from evalens.targets.foreign.code import Transformer

# What each chain of transforms gave and the files that it loaded, by where those transforms are written.
Done = dict[tuple[Place, ...], tuple[Exchange, dict[str, str]]]


async def transformed(scene: Scene, done: Done) -> Scene:
    """A transform that several assertions share runs once. Raises CallError."""
    last = scene.observation.exchanges[-1]
    modules: dict[str, str] = {}
    chain: tuple[Place, ...] = ()
    for transform in scene.assertion.transforms:
        chain += (transform.place,)
        if chain not in done:
            last, loaded = await _transformer(transform, scene).apply(last, scene.vars)
            done[chain] = last, modules | dict(loaded)
        last, modules = done[chain]
    scene.modules.update(modules)
    observation = replace(scene.observation, exchanges=(*scene.observation.exchanges[:-1], last))
    return replace(scene, observation=observation, exchanges=[*scene.exchanges[:-1], last])


def _transformer(transform: Transform, scene: Scene) -> Transformer:
    functions: dict[object, Transformer] = scene.kit.functions
    if (key := (transform.code, transform.place.file)) not in functions:
        functions[key] = Transformer(transform.code, transform.place.folder, scene.kit.services)
    return functions[key]
