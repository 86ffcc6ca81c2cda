"""Jinja's sandbox, held to an `Allowance`. By itself it stops no loop and no long text.

What can be much larger than its arguments is estimated before it is made, and everything is measured afterwards.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import Any, TypeVar

from jinja2 import StrictUndefined, Undefined, nodes, pass_context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from evalens.targets.allowance import allowance, growth, join_within_limit, require_bits, require_room, size_of

T = TypeVar("T")


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"+", "*", "**", "%"})

    def __init__(self, printed: Callable[[Any], str]) -> None:
        def finalize(value: Any) -> str:
            # An undefined name raises its own error here.
            return str(value) if isinstance(value, Undefined) else _counted(printed(value))

        super().__init__(undefined=StrictUndefined, finalize=finalize, keep_trailing_newline=True)
        self.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
        del self.globals["lipsum"]
        self.filters = {name: _limited(name, function) for name, function in self.filters.items()}
        # Taking the context keeps these two from being worked out at compile time.
        self.filters["_counted"] = pass_context(lambda _, value: _counted(value))
        self.filters["_stepped"] = pass_context(lambda _, items: _stepped(items))
        self.concat = lambda parts: _counted(join_within_limit(parts))  # type: ignore[method-assign]

    def compile(self, source: Any, *arguments: Any, **options: Any) -> Any:
        tree = self.parse(source) if isinstance(source, str) else source
        return super().compile(_Limiter().visit(tree).set_environment(self), *arguments, **options)

    def getattr(self, holder: Any, attribute: str) -> Any:
        # `order.items` is the order's items, not the method of that name.
        if isinstance(holder, dict) and attribute in holder:
            return holder[attribute]
        return super().getattr(holder, attribute)

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" and isinstance(left, int) and isinstance(right, int):
            require_bits(left.bit_length() * right)
        elif operator == "*":
            for repeated, times in ((left, right), (right, left)):
                if isinstance(times, int):
                    require_room(size_of(repeated) * times)
        elif operator == "%" and isinstance(left, str):
            require_room(growth("format", left, right if isinstance(right, tuple) else [right]))
        return _counted(super().call_binop(context, operator, left, right))

    def call(self, context: Any, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        allowance.get().step()
        # The sandbox has a wrapper around `str.format`.
        method = getattr(function, "__wrapped__", function)
        if isinstance(holder := getattr(method, "__self__", None), str | bytes | int):
            # Jinja adds keywords of its own, which start with an underscore.
            given = [*arguments, *(value for name, value in keywords.items() if not name.startswith("_"))]
            if method.__name__ == "join" and arguments:
                arguments = (list(arguments[0]), *arguments[1:])
                holder, given = arguments[0], [holder]
            require_room(growth(method.__name__, holder, given))
        return _counted(super().call(context, function, *arguments, **keywords))


def _limited(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    # Some filters get the environment or the context first.
    at = 1 if hasattr(function, "jinja_pass_arg") else 0

    @wraps(function)
    def limited(*arguments: Any, **keywords: Any) -> Any:
        allowance.get().step()
        subject, *others = arguments[at:]
        if name == "join":
            subject = list(subject)
        require_room(growth(name, subject, [*others, *keywords.values()]))
        result = function(*arguments[:at], subject, *others, **keywords)
        return result if result is subject else _counted(result)

    return limited


def _counted(value: T) -> T:
    allowance.get().count(value)
    return value


def _stepped(items: Iterable[T]) -> Iterator[T]:
    for item in items:
        allowance.get().step()
        yield item


class _Limiter(NodeTransformer):
    """Sends through a filter what the sandbox has no hook for: loops, `~`, and lists and mappings as written."""

    def generic_visit(self, node: nodes.Node, *arguments: Any, **options: Any) -> nodes.Node:
        node = super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = _through("_stepped", node.iter)
        elif isinstance(node, nodes.Concat):
            return _through("join", _through("_counted", nodes.List(node.nodes)))
        elif isinstance(node, nodes.List | nodes.Dict) or (isinstance(node, nodes.Tuple) and node.ctx == "load"):
            return _through("_counted", node)
        return node


def _through(name: str, node: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None).set_lineno(node.lineno or 1)  # type: ignore[return-value]
