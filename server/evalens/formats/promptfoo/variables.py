"""Works out the variables of a test: reads their files, and makes one set for each mix of its lists."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from evalens.formats import globs
from evalens.formats.interface import Source, Unreadable
from evalens.formats.promptfoo import uses
from evalens.formats.promptfoo.files import TestSpec
from evalens.formats.promptfoo.reading import multiplies, variable_files
from evalens.model import javascript

if TYPE_CHECKING:
    from evalens.formats.promptfoo.linked import PromptfooLinked

# What is put into a test's variables as they are filled into each other, over all the mixes of its lists.
MAX_GROWTH = 100_000_000

_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")
# promptfoo's own number.
_ROUNDS = 5


class Variables:
    """Each method raises Unreadable."""

    def __init__(self, linked: PromptfooLinked) -> None:
        self._linked = linked
        # Many tests can name one file, and then share its text.
        self._files: dict[str, str] = {}
        self._growth = 0

    def written(self, test: TestSpec, source: Source) -> dict[str, Any]:
        if isinstance(test.vars, dict):
            return test.vars
        in_files = (self._linked.variables_in(source, file) for file in variable_files(test))
        return {name: value for variables in in_files for name, value in variables.items()}

    def variants(self, variables: dict[str, Any], keeps_lists: bool) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each with words for what sets it apart."""
        self._growth = 0
        choices = {name: many for name, one in variables.items() if not keeps_lists and (many := self._choices(one))}
        if not choices:
            yield "", self._finished(variables)
            return
        for mix in itertools.product(*choices.values()):
            chosen = dict(zip(choices, mix, strict=True))
            telling = (javascript.to_text(one) for name, one in chosen.items() if len(choices[name]) > 1)
            yield " ".join(text.removeprefix(uses.PREFIX)[:40] for text in telling), self._finished(variables | chosen)

    def _choices(self, value: Any) -> list[Any]:
        if (name := uses.file_named(value)) is not None and globs.is_glob(name):
            return [uses.PREFIX + self._linked.relative(path) for path in self._linked.matching(name)]
        return value if multiplies(value) else []

    def _finished(self, written: dict[str, Any]) -> dict[str, Any]:
        variables = {name: self._loaded(one) if isinstance(one, str) else one for name, one in written.items()}
        if open_names := [name for name, one in variables.items() if isinstance(one, str) and "{{" in one]:
            self._fill_in(variables, open_names)
        return variables

    def _loaded(self, text: str) -> str:
        if (name := uses.file_named(text)) is None:
            return text.removesuffix("\n")
        if name not in self._files:
            if name.endswith((".yaml", ".yml")):
                self._files[name] = javascript.to_json(self._linked.value_of(name))
            else:
                self._files[name] = javascript.trim(self._linked.files.text(self._linked.path_of(name)))
        return self._files[name]

    def _fill_in(self, variables: dict[str, Any], names: list[str]) -> None:
        """A plain `{{ name }}` in a variable is filled in for assertions too, one in each round."""
        for name in names * _ROUNDS:
            if (found := _PLACEHOLDER.search(variables[name])) and found[1] in variables:
                filling = javascript.to_string(variables[found[1]])
                self._growth += len(filling)
                if self._growth > MAX_GROWTH:
                    raise Unreadable(f"Its variables grow by more than {MAX_GROWTH:,} characters in each other.")
                variables[name] = variables[name].replace(found[0], filling, 1)
