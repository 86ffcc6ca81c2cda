"""Works out the variables of a test: reads their files, and makes one set for each mix of its lists."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from evalens.formats import globs
from evalens.formats.facts import CASES, Use
from evalens.formats.interface import Source, Unreadable, beside
from evalens.formats.promptfoo import uses
from evalens.formats.promptfoo.files import TestSpec
from evalens.model import javascript

if TYPE_CHECKING:
    from evalens.formats.promptfoo.linked import PromptfooLinked

_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_ROUNDS = 5
_LONGEST = 20_000_000


def written_variables(test: TestSpec, source: Source, linked: PromptfooLinked) -> dict[str, Any]:
    if isinstance(test.vars, dict | None):
        return test.vars or {}
    files = [test.vars] if isinstance(test.vars, str) else test.vars
    return {name: one for file in files for name, one in linked.variables_in(source, file).items()}


def variants(
    variables: dict[str, Any], keeps_lists: bool, linked: PromptfooLinked
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each with words for what sets it apart. Raises Unreadable."""
    choices = {} if keeps_lists else {name: many for name, one in variables.items() if (many := _choices(one, linked))}
    for mix in itertools.product(*choices.values()):
        chosen = variables | dict(zip(choices, mix, strict=True))
        words = (
            javascript.to_text(one).removeprefix(uses.PREFIX)
            for one, many in zip(mix, choices.values(), strict=True)
            if len(many) > 1
        )
        yield (
            " ".join(word[:40] for word in words),
            _resolved({name: _loaded(one, linked) for name, one in chosen.items()}),
        )


def _choices(value: Any, linked: PromptfooLinked) -> list[Any]:
    if (name := uses.file_named(value)) is not None and globs.is_glob(name):
        return [uses.PREFIX + linked.relative(path) for path in linked.case_files(linked.source, Use(CASES, name, ()))]
    return value if isinstance(value, list) and value and isinstance(value[0], str) else []


def _loaded(value: Any, linked: PromptfooLinked) -> Any:
    if (name := uses.file_named(value)) is None:
        return value.removesuffix("\n") if isinstance(value, str) else value
    if name.endswith((".yaml", ".yml")):
        return javascript.to_json(linked.value_of(name))
    return javascript.trim(linked.files.text(beside(linked.source.path, name)))


def _resolved(variables: dict[str, Any]) -> dict[str, Any]:
    """A plain `{{ name }}` in a variable is filled in for assertions too, one in each round."""
    for _ in range(_ROUNDS if any(isinstance(one, str) and "{{" in one for one in variables.values()) else 0):
        for name, value in variables.items():
            if isinstance(value, str) and (found := _PLACEHOLDER.search(value)) and found[1] in variables:
                variables[name] = value.replace(found[0], javascript.to_string(variables[found[1]]), 1)
                if len(variables[name]) > _LONGEST:
                    raise Unreadable(f"`{name}` grows past {_LONGEST:,} characters as it is filled in.")
    return variables
