"""Renders the subset of Nunjucks that `model/nunjucks.py` reads, with JavaScript's rules for values."""

from __future__ import annotations

import math
import operator
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from jinja2 import nodes

from evalens.model import javascript, nunjucks
from evalens.model.templates import is_template
from evalens.syntax.json_language import read_json
from evalens.syntax.values import map_text
from evalens.targets.errors import CallError
from evalens.targets.rendering import MAX_RENDERED

Scope = ChainMap[str, Any]

_MAX_STEPS = 200_000
_UNDEFINED = object()


def render(text: str, variables: Mapping[str, Any]) -> str:
    """Raises CallError."""
    if not is_template(text):
        return text
    reading = nunjucks.read(text)
    if outside := reading.unsupported or next((f"the filter `{name}`" for name in reading.unknown_filters), None):
        raise CallError(f"A template uses {outside}, which evalens does not support.")
    if reading.error:
        raise CallError(reading.error)
    parts, size = [], 0
    try:
        for step, part in enumerate(_run(nunjucks.parse(text).body, ChainMap({}, dict(variables)))):
            parts.append(part)
            if (size := size + len(part)) > MAX_RENDERED or step > _MAX_STEPS:
                raise OverflowError("it is too long")
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise CallError(f"A template cannot be rendered: {str(error).rstrip('.')}.") from None
    return "".join(parts)


def render_all(value: Any, variables: Mapping[str, Any]) -> Any:
    return map_text(value, lambda text: render(text, variables))


def render_prompt(text: str, variables: Mapping[str, Any], renders_variables: bool = True) -> str:
    """In JSON, each text is rendered alone, so that a quote in a value breaks nothing."""
    if (structure := nunjucks.as_json_prompt(text)) is not None:
        return javascript.to_json(render_all(structure, variables), indent=2)
    if not is_template(text) or nunjucks.is_left_open(text):
        return text
    if renders_variables:
        variables = {name: _rendered_variable(value, variables) for name, value in variables.items()}
    return render(text, variables)


def _rendered_variable(value: Any, variables: Mapping[str, Any]) -> Any:
    """One that names a variable which is not there stays as it is written."""
    if not isinstance(value, str) or not is_template(value) or nunjucks.is_left_open(value):
        return value
    reading = nunjucks.read(value)
    return render(value, variables) if variables.keys() >= set(reading.needs) else value


def _run(body: list[Any], scope: Scope) -> Iterator[str]:
    for node in body:
        if isinstance(node, nodes.Output):
            yield from (_printed(_value(part, scope)) for part in node.nodes)
        elif isinstance(node, nodes.If):
            branch = next((one.body for one in (node, *node.elif_) if _is_true(_value(one.test, scope))), node.else_)
            yield from _run(branch, scope)
        elif isinstance(node, nodes.For):
            yield from _loop(node, scope)
        else:
            # A name that was set outside a loop keeps what the loop gives it.
            holder = next((one for one in scope.maps[:-1] if node.target.name in one), scope.maps[0])
            holder[node.target.name] = _value(node.node, scope)


def _loop(node: Any, scope: Scope) -> Iterator[str]:
    over, is_pair = _value(node.iter, scope), isinstance(node.target, nodes.Tuple)
    names = [one.name for one in (node.target.items if is_pair else [node.target])]
    items = list(over.items()) if isinstance(over, dict) and is_pair else over if isinstance(over, list | str) else []
    for index, item in enumerate(items):
        loop = {"index": index + 1, "index0": index, "first": not index, "last": index + 1 == len(items)}
        loop |= {"length": len(items), "revindex": len(items) - index, "revindex0": len(items) - index - 1}
        # Even a turn that prints nothing counts as a step.
        yield ""
        yield from _run(
            node.body, scope.new_child(dict(zip(names, item if is_pair else [item], strict=False), loop=loop))
        )
    yield from () if items else _run(node.else_, scope)


def _value(node: Any, scope: Scope) -> Any:
    def of(inner: Any) -> Any:
        return _value(inner, scope)

    match node:
        case nodes.TemplateData():
            return node.data
        case nodes.Const():
            return node.value
        case nodes.Name():
            return scope.get(node.name, _UNDEFINED)
        case nodes.List():
            return list(map(of, node.items))
        case nodes.Getattr() | nodes.Getitem():
            return _member(of(node.node), node.attr if isinstance(node, nodes.Getattr) else of(node.arg))
        case nodes.Filter():
            return _bounded(_FILTERS[node.name](of(node.node), *map(of, node.args)))
        case nodes.Call(node=nodes.Getattr() as method):
            return _bounded(_METHODS[method.attr](of(method.node), *map(of, node.args)))
        case nodes.Test():
            return (of(node.node) is _UNDEFINED) == (node.name == "undefined")
        case nodes.CondExpr():
            return of(node.expr1) if _is_true(of(node.test)) else "" if node.expr2 is None else of(node.expr2)
        case nodes.And() | nodes.Or():
            return left if _is_true(left := of(node.left)) == isinstance(node, nodes.Or) else of(node.right)
        case nodes.Not():
            return not _is_true(of(node.node))
        case nodes.Neg():
            return -_number(of(node.node))
        case nodes.Compare():
            return _compare(node.ops[0].op, of(node.expr), of(node.ops[0].expr))
        case nodes.Concat():
            return _bounded("".join(_text(of(part)) for part in node.nodes))
    left, right = of(node.left), of(node.right)
    if isinstance(node, nodes.Add) and any(isinstance(side, str | list | dict) for side in (left, right)):
        return _bounded(_text(left) + _text(right))
    return {"+": operator.add, "-": operator.sub, "*": operator.mul}[node.operator](_number(left), _number(right))


def _bounded(value: Any) -> Any:
    if isinstance(value, str) and len(value) > MAX_RENDERED:
        raise OverflowError("it is too long")
    return value


def _member(holder: Any, name: Any) -> Any:
    if isinstance(holder, dict):
        return holder.get(_text(name), _UNDEFINED)
    if not isinstance(holder, list | str):
        return _UNDEFINED
    if name == "length":
        return _length(holder)
    return holder[int(index)] if (index := _text(name)).isdecimal() and int(index) < len(holder) else _UNDEFINED


def _is_nothing(value: Any) -> bool:
    return value is None or value is _UNDEFINED


def _is_true(value: Any) -> bool:
    is_nan = isinstance(value, float) and math.isnan(value)
    return isinstance(value, list | dict) or (value is not _UNDEFINED and bool(value) and not is_nan)


def _text(value: Any) -> str:
    return "undefined" if value is _UNDEFINED else javascript.to_string(value)


def _printed(value: Any) -> str:
    return "" if _is_nothing(value) else _text(value)


def _number(value: Any) -> float:
    try:
        return float(value if isinstance(value, int | float) else 0 if value is None else _text(value).strip() or 0)
    except ValueError:
        return math.nan


def _length(value: Any) -> int:
    return javascript.length(value) if isinstance(value, str) else len(value) if isinstance(value, list | dict) else 0


def _compare(sign: str, left: Any, right: Any) -> bool:
    if sign in ("in", "notin"):
        holds = any(_compare("eq=", left, one) for one in right) if isinstance(right, list) else _text(left) in right
        return holds == (sign == "in")
    if sign.startswith("ne"):
        return not _compare(sign.replace("ne", "eq"), left, right)
    are_texts = isinstance(left, str) and isinstance(right, str)
    if sign in ("eq", "eq="):
        if _is_nothing(left) or _is_nothing(right) or any(isinstance(side, list | dict) for side in (left, right)):
            return left is right or (sign == "eq" and _is_nothing(left) and _is_nothing(right))
        if sign == "eq=" and any(isinstance(left, kind) != isinstance(right, kind) for kind in (str, bool)):
            return False
    test = getattr(operator, {"eq=": "eq", "lteq": "le", "gteq": "ge"}.get(sign, sign))
    return bool(test(left, right) if are_texts else test(_number(left), _number(right)))


def _default(value: Any, fallback: Any, if_false: Any = False) -> Any:
    return value if (_is_true(value) if _is_true(if_false) else value is not _UNDEFINED) else fallback


def _join(items: Any, separator: Any, attribute: Any = None) -> str:
    if not isinstance(items, list):
        raise TypeError("only a list can be joined")
    if len(items) * len(_text(separator)) > MAX_RENDERED:
        raise OverflowError("it is too long")
    return _text(separator).join(_printed(_member(one, attribute) if attribute else one) for one in items)


def _replace(text: Any, old: Any, new: Any, most: int = -1) -> str:
    if _printed(text).count(_text(old)) * len(_text(new)) > MAX_RENDERED:
        raise OverflowError("it is too long")
    return _printed(text).replace(_text(old), _text(new), most)


def _capitalize(text: Any) -> str:
    return _printed(text)[:1].upper() + _printed(text)[1:].lower()


_FILTERS: dict[str, Callable[..., Any]] = {
    "dump": lambda value, indent=0: value if value is _UNDEFINED else javascript.to_json(value, min(10, int(indent))),
    "load": read_json,
    "default": _default,
    "d": _default,
    "safe": _printed,
    "string": _printed,
    "upper": lambda text: _printed(text).upper(),
    "lower": lambda text: _printed(text).lower(),
    "capitalize": _capitalize,
    "title": lambda text: " ".join(map(_capitalize, _printed(text).split(" "))),
    "trim": javascript.trim,
    "join": lambda items, separator="", attribute=None: _join(items, separator, attribute),
    "length": _length,
    "first": lambda items: _member(items, 0),
    "last": lambda items: _member(items, len(items) - 1),
    "replace": _replace,
}
_METHODS: dict[str, Callable[..., Any]] = {
    "toUpperCase": str.upper,
    "toLowerCase": str.lower,
    "trim": javascript.trim,
    "join": lambda items, separator=",": _join(items, separator),
    "includes": lambda holder, item: _compare("in", item, holder),
    "split": lambda text, separator: text.split(separator) if separator else list(text),
}
