"""Renders the subset of Nunjucks that `model/nunjucks.py` reads. Each function raises CallError."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from evalens.model import javascript, nunjucks
from evalens.model.templates import is_template
from evalens.syntax.values import map_text
from evalens.targets.allowance import require_room
from evalens.targets.errors import CallError

if TYPE_CHECKING:
    from evalens.targets.foreign.nunjucks_interpreter import Interpreter


def render(text: str, variables: Mapping[str, Any]) -> str:
    return _Renderer().render(text, variables)


def render_all(value: Any, variables: Mapping[str, Any]) -> Any:
    renderer = _Renderer()
    return map_text(value, lambda text: renderer.render(text, variables))


def render_prompt(text: str, variables: Mapping[str, Any], renders_variables: bool = True) -> str:
    """In JSON, each text is rendered alone, so that a quote in a value breaks nothing."""
    if (structure := nunjucks.as_json_prompt(text)) is not None:
        return javascript.to_json(render_all(structure, variables), indent=2)
    if not is_template(text) or nunjucks.is_left_open(text):
        return text
    renderer = _Renderer()
    if renders_variables:
        variables = {
            name: renderer.render(value, variables) if _can_fill(value, variables) else value
            for name, value in variables.items()
        }
    return renderer.render(text, variables)


def _can_fill(value: Any, variables: Mapping[str, Any]) -> bool:
    """A variable that names one which is not there stays as it is written."""
    if not isinstance(value, str) or not is_template(value) or nunjucks.is_left_open(value):
        return False
    return variables.keys() >= set(nunjucks.read(value).needs)


class _Renderer:
    """For the templates of one prompt or request, which share the limits."""

    _size = 0

    @cached_property
    def _interpreter(self) -> Interpreter:
        from evalens.targets.foreign.nunjucks_interpreter import Interpreter

        return Interpreter()

    def render(self, text: str, variables: Mapping[str, Any]) -> str:
        if not is_template(text):
            return text
        pieces = []
        try:
            for piece in self._pieces(text, variables):
                pieces.append(piece)
                self._size += len(piece)
                require_room(self._size)
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise CallError(f"A template cannot be rendered: {str(error).rstrip('.')}.") from None
        return "".join(pieces)

    def _pieces(self, text: str, variables: Mapping[str, Any]) -> Iterable[str]:
        if (parts := nunjucks.plain_parts(text)) is not None:
            return (_printed(variables.get(part)) if index % 2 else part for index, part in enumerate(parts))
        reading = nunjucks.read(text)
        if outside := reading.unsupported or next((f"the filter `{name}`" for name in reading.unknown_filters), None):
            raise CallError(f"A template uses {outside}, which evalens does not support.")
        if reading.error:
            raise CallError(reading.error)
        return self._interpreter.pieces(text, variables)


def _printed(value: Any) -> str:
    return "" if value is None else javascript.to_string(value)
