"""Runs, results and summaries as JSON, and back. Paths are relative to the project, and defaults are left out."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeVar

from msgspec import convert, to_builtins
from msgspec.structs import replace

from evalens.model.finished import RunInfo
from evalens.model.observation import Sources
from evalens.model.results import Attempt, Grade, Result, Summary
from evalens.model.suite import Place, StoredPlace
from evalens.syntax.values import map_text

T = TypeVar("T")

# The most characters that are kept of one text of a reply, and of one of an input, which is kept only to be shown.
LONGEST_REPLY = 1_000_000
LONGEST_INPUT = 20_000

# msgspec's own JSON refuses half of a surrogate pair, which a user's file can hold.
_json_text = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def relative_name(path: Path, root: Path) -> str:
    """A project can be moved with its store. On Windows, nothing leads from one drive to another."""
    return (Path(os.path.relpath(path, root)) if path.drive.lower() == root.drive.lower() else path).as_posix()


class Codec:
    def __init__(self, root: Path, keep: Callable[[Sources], int], fetch: Callable[[int], Sources]) -> None:
        """`keep` and `fetch` exchange a list of sources, which thousands of results share, for its number."""
        self.name_of = cache(lambda path: relative_name(path, root))
        self.path_of = cache(lambda name: Path(os.path.normpath(root / name)))
        # A result and its assertions are mostly on one line, and many results share an `include`.
        self._place = lru_cache(lambda name, line: StoredPlace(self.path_of(name), int(line)))
        self._keep, self._fetch = keep, fetch

    def write(self, value: Summary | RunInfo) -> str:
        return _json_text(to_builtins(value, enc_hook=self._encode))

    def read(self, kind: type[T], text: str) -> T:
        """Raises ValueError if it does not fit."""
        return convert(json.loads(text), kind, dec_hook=self._decode)

    def write_result(self, result: Result) -> str:
        text = self._result_text(result)
        if len(text) > LONGEST_INPUT:
            return self._result_text(replace(result, attempts=tuple(map(_cut, result.attempts))))
        return text

    def _result_text(self, result: Result) -> str:
        data = to_builtins(replace(result, attempts=tuple(map(self._numbered, result.attempts))), enc_hook=self._encode)
        for exchange in _exchanges(data):
            if exchange.get("response") == exchange["output"]:
                del exchange["response"]
                exchange["echoes"] = True
        return _json_text(data)

    def _numbered(self, attempt: Attempt) -> Attempt:
        made = attempt.fingerprint
        return replace(attempt, fingerprint=made and (made.input, made.turns, self._keep(made.sources), made.time))

    def read_result(self, text: str, with_outputs: bool = True) -> Result:
        data = json.loads(text)
        for exchange in _exchanges(data):
            if exchange.get("echoes"):
                exchange["response"] = exchange["output"]
        numbers = []
        for attempt in data["attempts"]:
            if not with_outputs:
                attempt.pop("observation", None)
            if made := attempt.get("fingerprint"):
                numbers.append(made[2])
                made[2] = ()
        result, sources = convert(data, Result, dec_hook=self._decode), map(self._fetch, numbers)
        attempts = (
            replace(one, fingerprint=one.fingerprint and one.fingerprint._replace(sources=next(sources)))
            for one in result.attempts
        )
        return replace(result, attempts=tuple(attempts))

    def _encode(self, value: Any) -> Any:
        if isinstance(value, Place):
            return self.name_of(value.file), value.line
        if isinstance(value, Path):
            return self.name_of(value)
        # What is left is a scalar that remembers how it was typed.
        return json.loads(json.dumps(value))

    def _decode(self, kind: type, data: Any) -> Any:
        return self._place(data[0], data[1]) if kind is Place else self.path_of(data)


def _exchanges(result: dict[str, Any]) -> list[dict[str, Any]]:
    return [one for attempt in result["attempts"] for one in attempt.get("observation", {}).get("exchanges", ())]


def _cut(attempt: Attempt) -> Attempt:
    if (observation := attempt.observation) is None:
        return attempt
    exchanges = tuple(
        replace(one, input=map_text(one.input, lambda text: text[:LONGEST_INPUT])) for one in observation.exchanges
    )
    observation = replace(observation, exchanges=exchanges).with_text(lambda text: text[:LONGEST_REPLY])
    return replace(attempt, observation=observation, grades=tuple(map(_cut_grade, attempt.grades)))


def _cut_grade(grade: Grade) -> Grade:
    actual = grade.actual and grade.actual[:LONGEST_REPLY]
    return replace(grade, actual=actual, children=tuple(map(_cut_grade, grade.children)))
