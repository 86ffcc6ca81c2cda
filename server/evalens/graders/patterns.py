"""Matches patterns, a schema's too.

A runaway match holds the GIL, and can only be ended by a kill, so any that could be slow is made in a worker.
"""

from __future__ import annotations

import asyncio
import json
import re
import sys
from contextlib import suppress
from typing import Any

from evalens.graders import pattern_worker
from evalens.graders.backtracking import most_steps
from evalens.model import javascript
from evalens.model.languages import pattern_error
from evalens.targets.errors import CallError
from evalens.targets.workers import Pool, Worker

DEADLINE = 2.0
# A long output takes time even where nothing runs away, so it gets a second more for this many characters.
CHARACTERS_PER_SECOND = 1_000_000
_START_UP = 30.0
_WORKERS = 4
# At the very worst, a fraction of a second.
_STEPS_HERE = 50_000_000
# Skips escapes and character classes, and captures the bracket that opens a capturing group.
_GROUP = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|(\((?!\?)|\(\?<(?![=!]))", re.DOTALL)


class Patterns:
    def __init__(self) -> None:
        self._pool = Pool([sys.executable, "-P", pattern_worker.__file__])
        self._turns = asyncio.Semaphore(_WORKERS)

    async def close(self) -> None:
        await self._pool.close()

    async def warm_up(self) -> None:
        await self.ask({"job": "find", "pattern": "a", "flags": "", "text": ""}, "The pattern worker")

    async def find(self, pattern: str, flags: str, text: str, last: bool = False) -> str | None:
        """The first match. With `last`, the last that is not empty, or its group 1 if the pattern has one."""
        if error := pattern_error(pattern):
            raise CallError(error)
        group = int(last and any(_GROUP.findall(pattern)))
        return await self._find(pattern, pattern, flags + "u", text, last, group)

    async def test(self, pattern: str, flags: str, text: str) -> bool:
        """As JavaScript's `new RegExp(pattern, flags).test(text)`, in Unicode mode only with the `u` flag."""
        if error := javascript.pattern_error(pattern, flags):
            raise CallError(error)
        matched = pattern
        if "u" not in flags:
            matched, text = javascript.pattern_in_units(pattern), javascript.in_units(text)
        return await self._find(pattern, matched, flags, text) is not None

    async def schema_errors(self, schema: Any, value: Any) -> list[str]:
        return await self.ask({"job": "validate", "schema": schema, "value": value}, "The schema")  # type: ignore[no-any-return]

    async def _find(
        self, written: str, pattern: str, flags: str, text: str, last: bool = False, group: int = 0
    ) -> str | None:
        if most_steps(pattern, flags, len(text)) <= _STEPS_HERE:
            # Half of a surrogate pair is left for the worker to explain.
            with suppress(UnicodeError):
                return pattern_worker.find(pattern, flags, text, last, group)
        question = {"job": "find", "pattern": pattern, "flags": flags, "text": text, "last": last, "group": group}
        found: str | None = await self.ask(question, f"The pattern `{written}`")
        return found

    async def ask(self, question: dict[str, Any], what: str) -> Any:
        """Puts a question to a worker."""
        async with self._turns:
            worker = await self._pool.take()
            try:
                answer = await _answer(worker, question, what)
            finally:
                await self._pool.give_back(worker)
        if "error" in answer:
            raise CallError(f"{what} cannot be used: {answer['error']}")
        self._pool.note_answer(answer["seconds"])
        return answer["result"]


async def _answer(worker: Worker, question: dict[str, Any], what: str) -> Any:
    if question["job"] not in worker.prepared:
        await worker.ask({"job": "prepare", "for": question["job"]}, "The pattern worker", _START_UP)
        worker.prepared.add(question["job"])
    size = len(question["text"] if "text" in question else json.dumps(question["value"]))
    deadline = DEADLINE + size // CHARACTERS_PER_SECOND
    try:
        return await worker.ask(question, what, deadline)
    except CallError:
        if worker.child.exit_code is not None:
            raise
        advice = "A repeat inside a repeat, such as `(\\w+\\s?)+`, can take for ever."
        raise CallError(f"{what} was ended after {deadline:g} s of matching. {advice}") from None
