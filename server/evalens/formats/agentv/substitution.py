"""`{{ name }}` from a test's `vars`, and `${{ NAME }}` from the environment."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from evalens.formats.interface import Files
from evalens.model.foreign.rubrics import VARIABLE
from evalens.model.javascript import to_text
from evalens.syntax.values import map_text

ENV = re.compile(r"\$\{\{\s*([A-Za-z_]\w*)\s*\}\}", re.ASCII)
_FILLED = ("input", "input_files", "criteria", "expected_outcome", "expected_output")
_TYPED = re.compile(r"true|false|-?(?:0|[1-9][0-9]{0,30})(\.[0-9]+)?")
_UNKNOWN = object()


def _substitute(value: Any, pattern: re.Pattern[str], whole: Callable[[str], Any], part: Callable[[str], Any]) -> Any:
    """A value that is one name keeps the type of what that stands for. What is not known stays as it was typed."""

    def piece(found: re.Match[str]) -> str:
        return found[0] if (one := part(found[1])) is _UNKNOWN else to_text(one)

    def fill(text: str) -> Any:
        if found := pattern.fullmatch(text):
            return text if (one := whole(found[1])) is _UNKNOWN else one
        return pattern.sub(piece, text)

    return map_text(value, fill)


def fill_vars(value: Any, variables: Mapping[str, Any]) -> Any:
    def look_up(name: str) -> Any:
        found: Any = variables
        for step in name.split("."):
            found = found.get(step, _UNKNOWN) if isinstance(found, dict) else _UNKNOWN
        return found

    return _substitute(value, VARIABLE, look_up, look_up) if variables else value


def with_vars(test: Any) -> Any:
    if not isinstance(test, dict) or not isinstance(variables := test.get("vars"), dict):
        return test

    def filled(holder: Any) -> Any:
        if not isinstance(holder, dict):
            return holder
        return holder | {name: fill_vars(holder[name], variables) for name in _FILLED if name in holder}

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
        return _substitute(value, ENV, self._typed, self.get)

    def _typed(self, name: str) -> Any:
        if not (found := _TYPED.fullmatch(text := self.get(name))):
            return text
        return text == "true" if text.isalpha() else float(text) if found[1] else int(text)
