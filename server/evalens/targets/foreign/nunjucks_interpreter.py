"""Evaluates a parsed Nunjucks template, with JavaScript's rules for values."""

from __future__ import annotations

import math
import operator
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from jinja2 import nodes

from evalens.model import javascript
from evalens.model.nunjucks_syntax import parse
from evalens.syntax.json_language import read_json
from evalens.targets.allowance import Allowance, require_room

Scope = ChainMap[str, Any]

_UNDEFINED = object()
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}


class Interpreter:
    """The templates that one of these evaluates share its limits."""

    def __init__(self) -> None:
        self._allowance = Allowance()

    def pieces(self, text: str, variables: Mapping[str, Any]) -> Iterator[str]:
        return self._run(parse(text).body, ChainMap({}, dict(variables)))

    def _run(self, body: list[Any], scope: Scope) -> Iterator[str]:
        for node in body:
            if isinstance(node, nodes.Output):
                yield from (_printed(self._value(part, scope)) for part in node.nodes)
            elif isinstance(node, nodes.If):
                taken = (one.body for one in (node, *node.elif_) if _is_true(self._value(one.test, scope)))
                yield from self._run(next(taken, node.else_), scope)
            elif isinstance(node, nodes.For):
                yield from self._loop(node, scope)
            else:
                # A name that was set outside a loop keeps what the loop gives it.
                holder = next((one for one in scope.maps[:-1] if node.target.name in one), scope.maps[0])
                holder[node.target.name] = self._value(node.node, scope)

    def _loop(self, node: Any, scope: Scope) -> Iterator[str]:
        items, is_pair = self._value(node.iter, scope), isinstance(node.target, nodes.Tuple)
        names = [one.name for one in (node.target.items if is_pair else [node.target])]
        if isinstance(items, dict) and is_pair:
            items = list(items.items())
        if not isinstance(items, list | str) or not items:
            yield from self._run(node.else_, scope)
            return
        for index, item in enumerate(items):
            self._allowance.step()
            loop = {"index": index + 1, "index0": index, "first": not index, "last": index + 1 == len(items)}
            loop |= {"length": len(items), "revindex": len(items) - index, "revindex0": len(items) - index - 1}
            own = dict(zip(names, item if is_pair else [item], strict=False))
            yield from self._run(node.body, scope.new_child(own | {"loop": loop}))

    def _value(self, node: Any, scope: Scope) -> Any:
        def of(inner: Any) -> Any:
            return self._value(inner, scope)

        if not isinstance(node, nodes.TemplateData | nodes.Const | nodes.Name):
            self._allowance.step()
        match node:
            case nodes.TemplateData():
                return node.data
            case nodes.Const():
                return node.value
            case nodes.Name():
                return scope.get(node.name, _UNDEFINED)
            case nodes.List():
                return self._made(list(map(of, node.items)))
            case nodes.Getattr() | nodes.Getitem():
                return _member(of(node.node), node.attr if isinstance(node, nodes.Getattr) else of(node.arg))
            case nodes.Filter():
                return self._made(_FILTERS[node.name](of(node.node), *map(of, node.args)))
            case nodes.Call(node=nodes.Getattr() as method):
                return self._made(_METHODS[method.attr](of(method.node), *map(of, node.args)))
            case nodes.Test():
                return (of(node.node) is _UNDEFINED) == (node.name == "undefined")
            case nodes.CondExpr():
                taken = node.expr1 if _is_true(of(node.test)) else node.expr2
                return "" if taken is None else of(taken)
            case nodes.And():
                return of(node.right) if _is_true(left := of(node.left)) else left
            case nodes.Or():
                return left if _is_true(left := of(node.left)) else of(node.right)
            case nodes.Not():
                return not _is_true(of(node.node))
            case nodes.Neg():
                return -_number(of(node.node))
            case nodes.Compare():
                return _compare(node.ops[0].op, of(node.expr), of(node.ops[0].expr))
            case nodes.Concat():
                return "".join(self._made(_text(of(part))) for part in node.nodes)
        left, right = of(node.left), of(node.right)
        if isinstance(node, nodes.Add) and any(isinstance(side, str | list | dict) for side in (left, right)):
            return self._made(_text(left) + _text(right))
        return _ARITHMETIC[node.operator](_number(left), _number(right))

    def _made(self, value: Any) -> Any:
        self._allowance.count(value)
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
    if value is None or isinstance(value, int | float):
        return float(value or 0)
    try:
        return float(_text(value).strip() or 0)
    except ValueError:
        return math.nan


def _length(value: Any) -> int:
    if isinstance(value, str):
        return javascript.length(value)
    return len(value) if isinstance(value, list | dict) else 0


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
    require_room(len(items) * len(_text(separator)))
    return _text(separator).join(_printed(_member(one, attribute) if attribute else one) for one in items)


def _replace(text: Any, old: Any, new: Any, most: int = -1) -> str:
    require_room(_printed(text).count(_text(old)) * len(_text(new)))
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
