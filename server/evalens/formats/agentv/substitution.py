"""`{{ name }}` from a test's `vars`, and `${{ NAME }}` from the environment."""

from __future__ import annotations

import io
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from evalens.formats.interface import Files, Unreadable
from evalens.model.foreign.rubrics import VARIABLE
from evalens.model.javascript import to_text
from evalens.syntax.values import map_text

# What variables put into one test. A long one that is named many times could otherwise fill the memory.
MAX_FILLED = 20_000_000

ENV = re.compile(r"\$\{\{\s*([A-Za-z_]\w*)\s*\}\}", re.ASCII)
_FILLED = ("input", "input_files", "criteria", "expected_outcome", "expected_output")
_TYPED = re.compile(r"true|false|-?(?:0|[1-9][0-9]{0,30})(\.[0-9]+)?")
_UNKNOWN = object()


class _Filler:
    """For one test, or one file's settings. What is not known stays as it was typed. Raises Unreadable."""

    def __init__(self, pattern: re.Pattern[str], whole: Callable[[str], Any], part: Callable[[str], Any]) -> None:
        """`whole` looks up a name that is a whole value, which keeps the type of what it stands for."""
        self._pattern, self._whole, self._part = pattern, whole, part
        self._size = 0

    def fill(self, value: Any) -> Any:
        return map_text(value, self._filled)

    def _filled(self, text: str) -> Any:
        if not (found := self._pattern.fullmatch(text)):
            return self._pattern.sub(self._piece, text)
        if (value := self._whole(found[1])) is _UNKNOWN:
            return text
        self._counted(to_text(value))
        return value

    def _piece(self, found: re.Match[str]) -> str:
        return found[0] if (value := self._part(found[1])) is _UNKNOWN else self._counted(to_text(value))

    def _counted(self, text: str) -> str:
        self._size += len(text)
        if self._size > MAX_FILLED:
            raise Unreadable(f"Variables put more than {MAX_FILLED:,} characters into this.", "limit")
        return text


def fill_vars(value: Any, variables: Mapping[str, Any]) -> Any:
    return _filler_of(variables).fill(value) if variables else value


def _filler_of(variables: Mapping[str, Any]) -> _Filler:
    def look_up(name: str) -> Any:
        found: Any = variables
        for step in name.split("."):
            found = found.get(step, _UNKNOWN) if isinstance(found, dict) else _UNKNOWN
        return found

    return _Filler(VARIABLE, look_up, look_up)


def with_vars(test: Any) -> Any:
    if not isinstance(test, dict) or not isinstance(variables := test.get("vars"), dict):
        return test
    filler = _filler_of(variables)

    def filled(holder: Any) -> Any:
        if not isinstance(holder, dict):
            return holder
        return holder | {name: filler.fill(holder[name]) for name in _FILLED if name in holder}

    return filled(test) | ({"turns": list(map(filled, test["turns"]))} if isinstance(test.get("turns"), list) else {})


class Unset(Exception):
    """Its argument is the variable's name."""


class Variables:
    """Those of the process, and then of the nearest `.env`. Only lowering looks at them."""

    def __init__(self, files: Files, folders: Iterable[Path]) -> None:
        self.files = files
        self.paths = [folder / ".env" for folder in folders if ".env" in files.listing(folder)]

    @cached_property
    def _in_files(self) -> list[Mapping[str, str | None]]:
        from dotenv import dotenv_values

        return [dotenv_values(stream=io.StringIO(self.files.text(path))) for path in self.paths if path.is_file()]

    def get(self, name: str) -> str:
        """Raises Unset."""
        if not (value := os.environ.get(name) or next(filter(None, (one.get(name) for one in self._in_files)), None)):
            raise Unset(name)
        return value

    def fill(self, value: Any) -> Any:
        return _Filler(ENV, self._typed, self.get).fill(value)

    def _typed(self, name: str) -> Any:
        text = self.get(name)
        return json.loads(text) if _TYPED.fullmatch(text) else text
