"""Turns what code gives into the JSON that a file would hold, with a name in place of each callable."""

from __future__ import annotations

import inspect
import math
import os
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import partial
from tokenize import TokenError
from types import CodeType
from typing import Any
from weakref import WeakKeyDictionary

from evalens.model.definition import callable_reference, portable_digest
from evalens.model.shapes import Mark, Shape
from evalens.sdk.parts import Part
from evalens.syntax.spans import KeyPath
from evalens.syntax.values import MAX_DEPTH, TOO_DEEP

Callables = dict[str, Callable[..., Any]]

# For a key that the models do not know, which the loader will report.
_UNKNOWN = Shape("any")
_DIGESTS: WeakKeyDictionary[CodeType, str] = WeakKeyDictionary()


class Unwritable(Exception):
    def __init__(self, message: str, path: KeyPath) -> None:
        super().__init__(message)
        self.path = path


def write(value: Any, shape: Shape, callables: Callables, path: KeyPath = ()) -> Any:
    """Adds the callables that it meets to `callables`. Raises Unwritable."""
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if len(path) > MAX_DEPTH:
        raise Unwritable(TOO_DEEP, path[:2])
    if isinstance(value, Part):
        value = value.written
    if isinstance(value, Mapping):
        return _mapping(dict(value), shape, callables, path)
    if isinstance(value, list | tuple):
        item = (shape.pick([]) or _UNKNOWN).item or _UNKNOWN
        return [write(one, item, callables, (*path, index)) for index, one in enumerate(value)]
    if isinstance(value, os.PathLike):
        # As an input, a path means the file's content, and not its name.
        is_content = any("file" in option.keys and "type" not in option.keys for option in shape.options)
        return {"file": os.fspath(value)} if is_content else os.fspath(value)
    if isinstance(value, Decimal) and value.is_finite():
        return str(value) if shape.kind == "text" else float(value)
    if isinstance(value, type) and issubclass(value, Part):
        raise Unwritable(f"`{value.__name__}` is a class. Call it, as in `{value.__name__}(...)`.", path)
    if callable(value) and "python" in shape.types:
        return write({"type": "python", "function": value}, shape, callables, path)
    if callable(value) and shape.mark is Mark.FUNCTION:
        return _refer(value, callables)
    what = f"`{value}`" if isinstance(value, float | Decimal) else f"A value of the type `{type(value).__name__}`"
    raise Unwritable(f"{what} cannot be used here. Give text, a finite number, a list or a dict.", path)


def _mapping(value: dict[Any, Any], shape: Shape, callables: Callables, path: KeyPath) -> dict[str, Any]:
    shape = shape.pick(value) or _UNKNOWN
    if "protocol" in shape.keys and callable(value.get("function")) and not value.get("name"):
        value["name"] = _name(value["function"])
    written = {}
    for name, item in value.items():
        if name == "assertions" and "assert" in shape.keys:
            name = "assert"
        if (name := str(name)) in written:
            raise Unwritable(f"`{name}` is given twice.", path)
        inner = shape.child(name) or _UNKNOWN
        # In Python, None is how an optional argument is left out.
        if item is not None or shape.kind != "spec" or inner.kind == "any":
            written[name] = write(item, inner, callables, (*path, name))
    return written


def _refer(function: Callable[..., Any], callables: Callables) -> str:
    reference = callable_reference(id(function), _digest(function), _name(function))
    callables[reference] = function
    return reference


def _digest(function: Any) -> str:
    """Of its source, where Python has that, and of the texts and numbers that are its defaults or `partial` gave it."""
    if isinstance(function, partial):
        text, given = _digest(function.func), (*function.args, *function.keywords.values())
    else:
        function = inspect.unwrap(function if inspect.isroutine(function) else type(function).__call__)
        text, given = _source_digest(function), getattr(function, "__defaults__", None) or ()
    return portable_digest([text, [one for one in given if isinstance(one, str | int | float)]])


def _source_digest(function: Any) -> str:
    if not isinstance(code := getattr(function, "__code__", None), CodeType):
        return ""
    if code not in _DIGESTS:
        try:
            _DIGESTS[code] = portable_digest(inspect.getsource(function).strip())
        except (OSError, TypeError, SyntaxError, TokenError):
            _DIGESTS[code] = ""
    return _DIGESTS[code]


def _name(function: Any) -> str:
    function = getattr(function, "func", function)
    name = str(getattr(function, "__name__", type(function).__name__)).strip("<>")
    return name if name.isidentifier() else "function"
