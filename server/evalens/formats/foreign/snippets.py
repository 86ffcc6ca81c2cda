"""Finds syntax errors in code that is written in place. Nothing is run."""

from __future__ import annotations

import ast
import warnings
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from evalens.model.foreign.code import Language

if TYPE_CHECKING:
    from tree_sitter import Parser

# A longer one is left for its first run to check.
_LONGEST = 100_000


@lru_cache(maxsize=4096)
def syntax_error(body: str, language: Language) -> str | None:
    """Of the body of a function."""
    if len(body) > _LONGEST:
        return None
    return _in_javascript(body) if language == "javascript" else _in_python(body)


@cache
def _parser() -> Parser:
    import tree_sitter
    import tree_sitter_javascript

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_javascript.language()))


def _in_javascript(body: str) -> str | None:
    node = _parser().parse(f"async function f() {{\n{body}\n}}".encode(errors="replace")).root_node
    if not node.has_error:
        return None
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    line = min(max(1, node.start_point.row), body.count("\n") + 1)
    where = f" near its line {line}" if "\n" in body else ""
    return f"This JavaScript has a syntax error{where}" + (f": `{node.type}` is missing." if node.is_missing else ".")


def _in_python(body: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(body)
    except SyntaxError as error:
        where = f" on its line {error.lineno}" if "\n" in body else ""
        return f"This Python has a syntax error{where}: {error.msg.rstrip('.')}."
    except (ValueError, RecursionError, MemoryError):
        return "This Python cannot be read."
    return None
