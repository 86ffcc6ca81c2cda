"""Reads Nunjucks with Jinja's parser, and finds what lies outside the subset that evalens renders."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.lexer import Lexer
from jinja2.parser import Parser

from evalens.model.nunjucks import FILTERS, Reading

_METHODS = ("toUpperCase", "toLowerCase", "trim", "join", "includes", "split")
_TESTS = ("defined", "undefined")
_OTHER_FILTERS = (
    *("abs", "batch", "center", "dictsort", "e", "escape", "float", "forceescape", "groupby", "indent", "int", "list"),
    *("nl2br", "random", "reject", "rejectattr", "reverse", "round", "select", "selectattr", "slice", "sort"),
    *("striptags", "sum", "truncate", "urlencode", "urlize", "wordcount"),
)
_NODES = (
    *(nodes.Output, nodes.TemplateData, nodes.If, nodes.For, nodes.Assign, nodes.Name, nodes.Const, nodes.List),
    *(nodes.Getattr, nodes.Getitem, nodes.Filter, nodes.Test, nodes.Call, nodes.CondExpr, nodes.Compare, nodes.Operand),
    *(nodes.And, nodes.Or, nodes.Not, nodes.Neg, nodes.Add, nodes.Sub, nodes.Mul, nodes.Concat),
)
_OTHER_SYNTAX = re.compile(r"\{%-?\s*(asyncEach|asyncAll|switch|verbatim)\b|\{[{%][^}]{0,200}?[(,=]\s*(r/)")
_STRING_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class _Lexer(Lexer):
    def tokeniter(self, *arguments: Any, **more: Any) -> Iterator[tuple[int, str, str]]:
        for line, kind, text in super().tokeniter(*arguments, **more):
            if kind == "string":
                # Nunjucks drops a backslash before any other character.
                value = re.sub(r"\\(.)", lambda found: _STRING_ESCAPES.get(found[1], found[1]), text[1:-1], flags=re.S)
                text = f"'{value.encode('unicode_escape').decode()}'"
            yield line, kind, "elif" if (kind, text) == ("name", "elseif") else text


class _Environment(Environment):
    @property
    def lexer(self) -> Lexer:
        return _LEXER


class _Parser(Parser):
    def parse_primary(self, *arguments: Any, **more: Any) -> nodes.Expr:
        token = self.stream.current
        if token.type == "name" and token.value in ("null", "True", "False", "None"):
            next(self.stream)
            return nodes.Const(None) if token.value == "null" else nodes.Name(token.value, "load")
        return super().parse_primary(*arguments, **more)

    def parse_compare(self) -> nodes.Expr:
        """Comparisons go from left to right, and `===` and `!==` are among them."""
        left = self.parse_math1()
        while True:
            if self.stream.current.type in ("eq", "ne", "lt", "lteq", "gt", "gteq"):
                operator = next(self.stream).type
                operator += "=" if operator in ("eq", "ne") and self.stream.skip_if("assign") else ""
            elif self.stream.skip_if("name:in"):
                operator = "in"
            elif self.stream.current.test("name:not") and self.stream.look().test("name:in"):
                self.stream.skip(2)
                operator = "notin"
            else:
                return left
            left = nodes.Compare(left, [nodes.Operand(operator, self.parse_math1())])


_ENVIRONMENT = _Environment(keep_trailing_newline=True)
_LEXER = _Lexer(_ENVIRONMENT)


@lru_cache(maxsize=4096)
def parse(text: str) -> nodes.Template:
    """For a template that reads with no fault."""
    return _Parser(_ENVIRONMENT, text).parse()


def read_syntax(text: str) -> Reading:
    if found := _OTHER_SYNTAX.search(text):
        return Reading(unsupported=f"`{found[1]}`" if found[1] else "a regex literal")
    try:
        return _read_tree(parse(text))
    except TemplateSyntaxError as error:
        problem = (error.message or "").rstrip(".").replace("'end of print statement'", "`}}`").partition(". Jinja")[0]
        return Reading(error=f"This template cannot be read: {problem}.")
    except (RecursionError, ValueError):
        return Reading(error="This template is too deep or too large to read.")


def _read_tree(tree: nodes.Template) -> Reading:
    every = list(tree.find_all(nodes.Node))
    targets = {id(node.target) for node in every if isinstance(node, nodes.For)}
    if outside := next(filter(None, (_outside_subset(node) for node in every if id(node) not in targets)), None):
        return Reading(unsupported=outside)
    own, guarded = {"loop"}, set()
    for node in every:
        if isinstance(node, nodes.Name) and node.ctx != "load":
            own.add(node.name)
        elif (tested := _tested_part(node)) is not None:
            guarded |= {one.name for one in (tested, *tested.find_all(nodes.Name)) if isinstance(one, nodes.Name)}
    names = dict.fromkeys(node.name for node in every if isinstance(node, nodes.Name) and node.name not in own)
    filters = (node.name for node in every if isinstance(node, nodes.Filter) and node.name not in FILTERS)
    # What comes from the environment or from earlier cases is never there, so a test of it would mislead.
    needs = tuple(name for name in names if name not in guarded or name in ("env", "_conversation"))
    return Reading(needs, unknown_filters=tuple(filters))


def _tested_part(node: nodes.Node) -> nodes.Node | None:
    if isinstance(node, nodes.If | nodes.CondExpr):
        return node.test
    if isinstance(node, nodes.Or):
        return node.left
    return node.node if isinstance(node, nodes.Filter) and node.name in ("default", "d") else None


def _outside_subset(node: nodes.Node) -> str | None:
    if not isinstance(node, _NODES):
        return f"`{getattr(node, 'operator', None) or type(node).__name__.lower()}`"
    if isinstance(node, nodes.Filter) and node.name in _OTHER_FILTERS:
        return f"the filter `{node.name}`"
    if isinstance(node, nodes.Filter | nodes.Call) and (node.kwargs or node.dyn_args or node.dyn_kwargs):
        return "a named argument"
    if isinstance(node, nodes.Test) and node.name not in _TESTS:
        return f"the test `{node.name}`"
    if isinstance(node, nodes.Call) and getattr(node.node, "attr", None) not in _METHODS:
        return f"a call of `{getattr(node.node, 'attr', None) or getattr(node.node, 'name', 'this')}`"
    if isinstance(node, nodes.For) and (node.test or node.recursive):
        return "a loop with a condition"
    is_nested = isinstance(node, nodes.Assign) and not isinstance(node.target, nodes.Name)
    return "`set` of several names" if is_nested else None
