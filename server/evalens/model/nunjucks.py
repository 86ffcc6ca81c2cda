"""Reads the subset of Nunjucks that evalens renders. Nothing is evaluated here."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from evalens.syntax.json_language import read_json

FILTERS = (
    *("dump", "load", "default", "d", "safe", "string", "upper", "lower", "capitalize", "title", "trim", "join"),
    *("length", "first", "last", "replace"),
)

_VARIABLE = re.compile(r"(?<!\{)\{\{ *(?!(?:true|false|none|null|not|loop)\b)([A-Za-z_]\w*) *\}\}", re.ASCII)
# The parser also evens out line endings.
_NEEDS_PARSER = re.compile(r"\{[{%#]|\r")
_TAGS = (("{{", "}"), ("{%", "%"), ("{#", "#"))


class Reading(NamedTuple):
    # The variables that it prints or loops over, and never tests.
    needs: tuple[str, ...] = ()
    error: str | None = None
    # What it uses that is valid Nunjucks, but is outside the subset.
    unsupported: str | None = None
    # Filters that Nunjucks does not have.
    unknown_filters: tuple[str, ...] = ()


@lru_cache(maxsize=4096)
def plain_parts(text: str) -> tuple[str, ...] | None:
    """Texts and names by turns, if its only tags are like `{{ name }}`. Most are, and so need no parser."""
    parts = _VARIABLE.split(text)
    return None if any(map(_NEEDS_PARSER.search, parts[::2])) else tuple(parts)


@lru_cache(maxsize=4096)
def read(text: str) -> Reading:
    if (parts := plain_parts(text)) is not None:
        return Reading(needs=tuple(dict.fromkeys(parts[1::2])))
    from evalens.model.nunjucks_syntax import read_syntax

    return read_syntax(text)


@lru_cache(maxsize=4096)
def is_left_open(text: str) -> bool:
    """A tag that is open at the end of a line makes promptfoo take the whole text as it is."""
    if re.search(r"\{%\s*raw\s*%\}", text) and re.search(r"\{%\s*endraw\s*%\}", text):
        return False
    return any(
        (start := line.rfind(opening)) >= 0 and closing not in line[start + 2 :]
        for line in text.splitlines()
        for opening, closing in _TAGS
    )


def as_json_prompt(text: str) -> Any:
    """The value of a prompt that is JSON, in which each text is a template of its own. Otherwise None."""
    start = text.lstrip()
    if start.startswith(("[", "{")) and not start.startswith(("{{", "{%")):
        with suppress(ValueError):
            return read_json(text)
    return None
