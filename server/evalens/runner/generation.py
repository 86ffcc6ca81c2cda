"""Calls a suite's `generate` functions, and puts the cases that they give in the place of their entries."""

from __future__ import annotations

import asyncio
import json
import os
from collections.abc import Collection, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from evalens.formats.builds import cache_folder
from evalens.formats.interface import Unreadable
from evalens.model.suite import Case, Fault, Suite
from evalens.project import disk
from evalens.runner.options import Options
from evalens.targets.errors import CallError
from evalens.targets.functions import Function
from evalens.targets.secrets import Secrets
from evalens.targets.services import Services

_SECONDS = 60.0
_MAX_BYTES = 50_000_000


class _Batch(NamedTuple):
    """What one seed gave, and the project's files that made it."""

    values: list[Any]
    code: list[str]


def generate(suite: Suite, ids: Collection[str], options: Options) -> list[Case]:
    """With `ids`, only the generators of those cases are called. A live re-grade calls none."""
    cases = list(suite.cases)
    wanted = {name for one in ids for name in (one, one.partition("[")[0])}
    nodes = [
        case
        for case in cases
        if case.generator and not (case.skip or case.errors or suite.errors) and (not ids or case.id in wanted)
    ]
    if not nodes:
        return cases
    if options.mode == "live":
        made = {id(node): _remembered(suite, node) for node in nodes}
    else:
        made = _complete(_call_all(suite, nodes, options))
    return [one for case in cases for one in made.get(id(case), [case])]


def _complete(work: Coroutine[Any, Any, dict[int, list[Case]]]) -> dict[int, list[Case]]:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, work).result()
    return asyncio.run(work)


async def _call_all(suite: Suite, nodes: list[Case], options: Options) -> dict[int, list[Case]]:
    services = Services(suite.root, Secrets(), options.python, options.callables)
    made: dict[int, list[Case]] = {}
    async with services.cleanup:
        for node in nodes:
            try:
                made[id(node)] = await _call(suite, node, services, options.store)
            except CallError as error:
                made[id(node)] = [
                    replace(node, errors=(Fault(services.secrets.explain(error), node.place.at("generate")),))
                ]
    return made


async def _call(suite: Suite, node: Case, services: Services, remember: bool) -> list[Case]:
    assert node.generator is not None
    function = Function(node.generator.function, node.place.folder, services, _SECONDS, _MAX_BYTES)
    cases: list[Case] = []
    async with function.held() as call:
        for seed in node.generator.seeds:
            values, _, modules = await call([seed])
            if not values or not isinstance(values, list):
                raise CallError(f"{function.what} must return or yield cases, and gave none for the seed {seed}.")
            cases += _lower(suite, node, seed, batch := _Batch(values, [path for path, _ in modules]))
            if remember:
                _remember(_memo(node, seed), services.secrets.redact(json.dumps(batch)))
    return cases


def _lower(suite: Suite, node: Case, seed: int, batch: _Batch) -> Iterator[Case]:
    from evalens.formats.native.generated import lower_generated

    return lower_generated(suite, replace(node, code=tuple(map(Path, batch.code))), seed, batch.values)


def _memo(node: Case, seed: int) -> Path:
    """Only for the editor, which shows stored results without running any code. A run never reads it."""
    assert node.generator is not None
    key = repr([str(node.place.folder), node.generator.function, seed])
    return cache_folder() / "generated" / f"{sha256(key.encode()).hexdigest()[:32]}.json"


def _remember(path: Path, text: str) -> None:
    with suppress(OSError):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        (partial := path.with_suffix(f".{os.getpid()}")).write_text(text, encoding="utf-8")
        partial.replace(path)


def _remembered(suite: Suite, node: Case) -> list[Case]:
    """All of them or none: the passes of some seeds must not be taken for those of all."""
    assert node.generator is not None
    try:
        batches = {seed: _Batch(*json.loads(disk.read_bytes(_memo(node, seed)))) for seed in node.generator.seeds}
    except (Unreadable, ValueError, TypeError):
        return []
    return [case for seed, batch in batches.items() for case in _lower(suite, node, seed, batch)]
