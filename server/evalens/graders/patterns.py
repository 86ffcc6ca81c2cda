"""Matches patterns, a schema's too, in a worker: a runaway one holds the GIL, and can only be ended by a kill."""

from __future__ import annotations

import asyncio
import re
import sys
from pathlib import Path
from typing import Any

from evalens.model import javascript
from evalens.model.languages import pattern_error
from evalens.targets.errors import CallError
from evalens.targets.workers import Pool

DEADLINE = 2.0
_START_UP = 30.0
_WORKERS = 4
_WORKER = Path(__file__).with_name("pattern_worker.py")
# Skips escapes and character classes, and captures the bracket that opens a capturing group.
_GROUP = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|(\((?!\?)|\(\?<(?![=!]))", re.DOTALL)


class Patterns:
    def __init__(self) -> None:
        self._pool = Pool([sys.executable, "-P", str(_WORKER)])
        self._turns = asyncio.Semaphore(_WORKERS)

    async def close(self) -> None:
        await self._pool.close()

    async def warm_up(self) -> None:
        await self.find("a", "", "")

    async def find(self, pattern: str, flags: str, text: str, last: bool = False) -> str | None:
        """The first match. With `last`, the last match, or its group 1 if the pattern has one."""
        if error := pattern_error(pattern):
            raise CallError(error)
        group = int(last and any(_GROUP.findall(pattern)))
        question = {"job": "find", "pattern": pattern, "flags": flags + "u", "text": text, "last": last, "group": group}
        return await self._ask(question, f"The pattern `{pattern}`")  # type: ignore[no-any-return]

    async def test(self, pattern: str, flags: str, text: str) -> bool:
        """As JavaScript's `new RegExp(pattern, flags).test(text)`, in Unicode mode only with the `u` flag."""
        if error := javascript.pattern_error(pattern, flags):
            raise CallError(error)
        question = {"job": "find", "pattern": pattern, "flags": flags, "text": text, "last": False, "group": 0}
        if "u" not in flags:
            question |= {"pattern": javascript.pattern_in_units(pattern), "text": javascript.in_units(text)}
        return await self._ask(question, f"The pattern `{pattern}`") is not None

    async def schema_errors(self, schema: Any, value: Any) -> list[str]:
        return await self._ask({"job": "validate", "schema": schema, "value": value}, "The schema")  # type: ignore[no-any-return]

    async def _ask(self, question: dict[str, Any], what: str) -> Any:
        async with self._turns, self._pool.worker() as worker:
            if question["job"] not in worker.prepared:
                await worker.ask({"job": "prepare", "for": question["job"]}, "The pattern worker", _START_UP)
                worker.prepared.add(question["job"])
            try:
                answer = await worker.ask(question, what, DEADLINE)
            except CallError:
                if worker.child.exit_code is not None:
                    raise
                advice = "A repeat inside a repeat, such as `(\\w+\\s?)+`, can take for ever."
                raise CallError(f"{what} was ended after {DEADLINE:g} s of matching. {advice}") from None
        if "error" in answer:
            raise CallError(f"{what} cannot be used: {answer['error']}")
        return answer["result"]
