"""Reads templates without evaluating them: even compiling `{{ 9**(9**9) }}` would hang."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from jinja2 import Environment, nodes

ENV_REFERENCE = re.compile(r"\$\{env:([A-Za-z_][A-Za-z0-9_]*)\}")
_LONE = re.compile(r"\{\{-?((?:(?!\}\}|\{\{).)*?)-?\}\}", re.DOTALL)
_BUILT_IN = frozenset({"loop", "range", "dict", "namespace", "cycler", "joiner", "caller", "varargs", "kwargs"})
_PLACEHOLDER = re.compile(r"\{\{ *([A-Za-z_][A-Za-z0-9_]*) *\}\}")
_NOT_VARIABLES = _BUILT_IN | {"true", "false", "none", "True", "False", "None", "not", "self"}
# In the text around placeholders, Jinja would read these as tags, or change them.
_NOT_LITERAL = re.compile(r"\{[{%#]|\{\Z|\r")


class Reading(NamedTuple):
    # The variables that it cannot do without, and those that it has a default for.
    needs: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    error: str | None = None


def is_template(text: str) -> bool:
    return "{" in text and ("{{" in text or "{%" in text or ("{#" in text and "#}" in text))


def lone_expression(text: str) -> str | None:
    """The expression of a template that is one `{{ }}` and nothing else."""
    return found[1] if (found := _LONE.fullmatch(text)) else None


@lru_cache(maxsize=4096)
def split_plain(text: str) -> tuple[list[str], list[str]] | None:
    """The texts around its placeholders, and their names, if it has nothing but `{{ name }}` in it.

    Most templates are so, and Jinja takes longer to import, and to read one, than the rest of the work on it.
    """
    pieces = _PLACEHOLDER.split(text)
    literals, names = pieces[::2], pieces[1::2]
    if any(map(_NOT_LITERAL.search, literals)) or not _NOT_VARIABLES.isdisjoint(names):
        return None
    return literals, names


@cache
def _parser() -> Environment:
    from jinja2 import Environment

    return Environment()


@lru_cache(maxsize=4096)
def read_template(text: str) -> Reading:
    if plain := split_plain(text):
        return Reading(tuple(dict.fromkeys(plain[1])))
    from jinja2 import TemplateSyntaxError, nodes

    try:
        tree = _parser().parse(text)
        return _read_tree(tree, list(tree.find_all(nodes.Name)))
    except TemplateSyntaxError as error:
        problem = (error.message or "").rstrip(".").replace("'end of print statement'", "`}}`")
        return Reading(error=f"This template cannot be read: {problem}.")
    except (RecursionError, ValueError):
        return Reading(error="This template is too deep or too large to read.")


def _read_tree(tree: nodes.Template, names: list[nodes.Name]) -> Reading:
    from jinja2 import nodes

    if any(map(tree.find, (nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends))):
        return Reading(error="A template cannot load other templates.")
    guarded = set()
    for call in tree.find_all((nodes.Filter, nodes.Test)):
        assert isinstance(call, nodes.Filter | nodes.Test)
        is_filter = isinstance(call, nodes.Filter)
        if call.name not in (_parser().filters if is_filter else _parser().tests):
            return Reading(error=f"Templates have no {'filter' if is_filter else 'test'} `{call.name}`.")
        if call.name in ("default", "d", "defined", "undefined"):
            guarded.add(_variable(call.node))
    own = {name.name for name in names if name.ctx != "load"} | {macro.name for macro in tree.find_all(nodes.Macro)}
    used = [name.name for name in names if name.name not in own and name.name not in _BUILT_IN]
    if "vars" in used:
        used += [name for node in tree.find_all((nodes.Getitem, nodes.Getattr)) if (name := _variable(node))]
    unique = dict.fromkeys(used)
    return Reading(
        tuple(name for name in unique if name not in guarded), tuple(name for name in unique if name in guarded)
    )


def _variable(node: nodes.Node | None) -> str | None:
    """The variable that `x`, `vars.x` or `vars['x']` names."""
    from jinja2 import nodes

    if isinstance(node, nodes.Name):
        return node.name
    if isinstance(node, nodes.Getitem | nodes.Getattr) and getattr(node.node, "name", None) == "vars":
        if isinstance(node, nodes.Getattr):
            return None if hasattr(dict, node.attr) else node.attr
        return str(node.arg.value) if isinstance(node.arg, nodes.Const) else None
    return None
