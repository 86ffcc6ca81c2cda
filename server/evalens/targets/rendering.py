"""Renders templates in Jinja's sandbox. What a template gives is data, and is never rendered again."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

from evalens.model.shapes import Spec, template_attributes
from evalens.model.templates import is_template, lone_expression
from evalens.syntax.values import as_text, map_text
from evalens.targets.errors import CallError

if TYPE_CHECKING:
    from jinja2 import Environment, Template

AnySpec = TypeVar("AnySpec", bound=Spec)
Scope = Mapping[str, Any]
Escape = Callable[[str], str]

MAX_RENDERED = 20_000_000
_TOO_LONG = f"it gives more than {MAX_RENDERED:,} characters"


class _Null(str):
    pass


# What a setting holds once it has rendered to null, since None would read as a key that was left out.
NULL = _Null("null")


def in_url(text: str) -> str:
    # As they are, these two would be steps in the path.
    return "%2E" * len(text) if text in (".", "..") else quote(text, safe="", errors="replace")


def in_pattern(text: str) -> str:
    if not text:
        raise ValueError("a value in a pattern is empty, so the pattern could match anything")
    # Not `re.escape`: in Unicode mode, ECMAScript refuses a backslash before anything else.
    return re.sub(r"[\^$\\.*+?()\[\]{}|/]", r"\\\g<0>", text)


def in_json_path(text: str) -> str:
    return re.sub(r"""['"\\\x00-\x1f]""", lambda found: f"\\u{ord(found[0]):04x}", text)


def render_text(text: str, scope: Scope, escape: Escape = str) -> str:
    """`escape` keeps values as text inside another language. A lone `{{ x }}` is all of it, so is not escaped."""
    if not is_template(text):
        return text
    try:
        parts, size = [], 0
        for part in _compile(text, str if lone_expression(text) else escape).generate(scope):
            parts.append(part)
            if (size := size + len(part)) > MAX_RENDERED:
                raise OverflowError(_TOO_LONG)
        return "".join(parts)
    except Exception as error:
        raise _failure(error) from None


def render_value(value: Any, scope: Scope) -> Any:
    """Renders each text in a JSON value. A lone `{{ x }}` keeps its type."""
    return map_text(value, partial(_render_slot, scope=scope))


def render_setting(value: Any, scope: Scope) -> Any:
    rendered = render_value(value, scope)
    return NULL if rendered is None else rendered


def render_spec(spec: AnySpec, scope: Scope, escapes: Mapping[str, Escape] = {}) -> AnySpec:
    changes: dict[str, Any] = {}
    for name in template_attributes(type(spec)):
        value = getattr(spec, name)
        if value is None or (isinstance(value, str) and not is_template(value)):
            continue
        if name in escapes:
            changes[name] = render_text(value, scope, escapes[name])
        elif isinstance(value, list):
            changes[name] = [
                render_spec(one, scope) if isinstance(one, Spec) else render_value(one, scope) for one in value
            ]
        else:
            changes[name] = render_setting(value, scope)
    return spec.model_copy(update=changes) if changes else spec


def _render_slot(text: str, scope: Scope) -> Any:
    if (expression := lone_expression(text)) is None:
        return render_text(text, scope)
    try:
        value = _compile_expression(expression)(scope)
        return value if isinstance(value, str | int | float) else json.loads(json.dumps(value, default=_listed))
    except Exception as error:
        raise _failure(error) from None


def _listed(value: Any) -> list[Any]:
    """What filters such as `map` give. An undefined name raises its own error here."""
    return list(value)


def _failure(error: Exception) -> CallError:
    return CallError(f"A template cannot be rendered: {str(error).rstrip('.') or type(error).__name__}.")


@lru_cache(maxsize=4096)
def _compile(text: str, escape: Escape) -> Template:
    return _environment(escape).from_string(text)


@lru_cache(maxsize=4096)
def _compile_expression(expression: str) -> Callable[[Scope], Any]:
    return _environment(str).compile_expression(expression, undefined_to_none=False)


@cache
def _environment(escape: Escape) -> Environment:
    from jinja2 import StrictUndefined, Undefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    class Sandbox(ImmutableSandboxedEnvironment):
        intercepted_binops = frozenset({"*", "**"})

        def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
            _check_size(operator, left, right)
            return super().call_binop(context, operator, left, right)

        def getattr(self, holder: Any, attribute: str) -> Any:
            # `order.items` is the order's items, not the method of that name.
            return (
                holder[attribute]
                if isinstance(holder, dict) and attribute in holder
                else super().getattr(holder, attribute)
            )

    def finalize(value: Any) -> str:
        if isinstance(value, Undefined):
            return str(value)
        if isinstance(value, dict | list | tuple | Iterator | range):
            value = json.dumps(value, ensure_ascii=False, default=_listed)
        return escape(as_text(value))

    sandbox = Sandbox(undefined=StrictUndefined, finalize=finalize, keep_trailing_newline=True)
    sandbox.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    return sandbox


def _check_size(operator: str, left: Any, right: Any) -> None:
    if operator == "**":
        if isinstance(left, int) and isinstance(right, int) and left.bit_length() * right > 10_000:
            raise OverflowError("a power is too large")
        return
    for sequence, count in ((left, right), (right, left)):
        if isinstance(sequence, str | list | tuple) and isinstance(count, int) and len(sequence) * count > MAX_RENDERED:
            raise OverflowError(_TOO_LONG)
