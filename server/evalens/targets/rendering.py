"""Renders templates in Jinja's sandbox. What a template gives is data, and is never rendered again."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

from evalens.model.shapes import Spec, template_attributes
from evalens.model.templates import is_template, lone_expression, split_plain
from evalens.syntax.values import as_text, map_text
from evalens.targets.allowance import Allowance, allowance, join_within_limit
from evalens.targets.errors import CallError

if TYPE_CHECKING:
    from jinja2 import Environment, Template

AnySpec = TypeVar("AnySpec", bound=Spec)
Scope = Mapping[str, Any]
Escape = Callable[[str], str]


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
    with _rendering():
        escape = str if lone_expression(text) else escape
        if (plain := split_plain(text)) and all(name in scope for name in plain[1]):
            return join_within_limit(_filled(*plain, scope, escape))
        return _compile(text, escape).render(scope)


def _filled(literals: list[str], names: list[str], scope: Scope, escape: Escape) -> Iterator[str]:
    for literal, name in zip(literals, names, strict=False):
        yield literal
        yield _printed(scope[name], escape)
    yield literals[-1]


def _printed(value: Any, escape: Escape) -> str:
    if isinstance(value, dict | list | tuple | Iterator | range):
        value = json.dumps(value, ensure_ascii=False, default=_listed)
    return escape(as_text(value))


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
    with _rendering():
        name = expression.strip()
        value = scope[name] if split_plain(text) and name in scope else _compile_expression(expression)(scope)
        return value if isinstance(value, str | int | float) else json.loads(json.dumps(value, default=_listed))


def _listed(value: Any) -> list[Any]:
    """What filters such as `map` give. An undefined name raises its own error here."""
    return list(value)


@contextmanager
def _rendering() -> Iterator[None]:
    allowance.set(Allowance())
    try:
        yield
    except Exception as error:
        raise CallError(f"A template cannot be rendered: {str(error).rstrip('.') or type(error).__name__}.") from None


@lru_cache(maxsize=4096)
def _compile(text: str, escape: Escape) -> Template:
    return _environment(escape).from_string(text)


@lru_cache(maxsize=4096)
def _compile_expression(expression: str) -> Callable[[Scope], Any]:
    from jinja2 import Undefined

    evaluate = _environment(str).compile_expression(expression, undefined_to_none=False)
    # An `if` with no `else` gives this, which is empty text. An undefined name gives a subclass.
    return lambda scope: "" if type(value := evaluate(scope)) is Undefined else value


@cache
def _environment(escape: Escape) -> Environment:
    from evalens.targets.template_sandbox import Sandbox

    return Sandbox(partial(_printed, escape=escape))
