"""Finds where a Python function is defined, by reading its source. Nothing is imported."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from evalens.formats.interface import Unreadable
from evalens.project import disk
from evalens.syntax.buffer import Buffer
from evalens.syntax.spans import Span

_MAX_BYTES = 2_000_000
_MOST_IMPORTS = 5


class Location(NamedTuple):
    file: Path
    span: Span = Span((0, 0), (0, 0))
    # The text that the span is in.
    buffer: Buffer | None = None


def find_function(file: Path, name: str, root: Path, imports: int = 0) -> Location | None:
    """`name` may have dots, for a method. Where only its first parts can be found, this gives the last of those."""
    try:
        if ((stamp := disk.stamp(file)) and stamp[2] > _MAX_BYTES) or imports > _MOST_IMPORTS:
            return None
        text = decode_source(disk.read_bytes(file))
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(text).body
    except (Unreadable, SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    found, buffer, parts = None, Buffer(text), name.split(".")
    for number, part in enumerate(parts):
        # As in Python, the last statement that binds a name wins.
        node = dict(_bindings(body)).get(part)
        if node is None:
            break
        row = node.lineno - 1
        word = re.search(rf"(?<!\w){re.escape(part)}(?!\w)", buffer.lines[row])
        start, end = word.span() if word else (0, 0)
        found = Location(file, Span((row, start), (row, end)), buffer)
        if isinstance(node, ast.ImportFrom):
            original = next(one.name for one in node.names if (one.asname or one.name) == part)
            rest = ".".join([original, *parts[number + 1 :]])
            there = (find_function(module, rest, root, imports + 1) for module in _modules(file, node, root))
            return next(filter(None, there), found)
        body = node.body if isinstance(node, ast.ClassDef) else []
    return found


def _bindings(body: list[ast.stmt]) -> Iterator[tuple[str, ast.stmt]]:
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name, node
        elif isinstance(node, ast.ImportFrom):
            yield from ((one.asname or one.name, node) for one in node.names)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from ((one.id, node) for one in targets if isinstance(one, ast.Name))
        elif isinstance(node, ast.If | ast.Try | ast.With):
            yield from _bindings([*getattr(node, "orelse", ()), *node.body])


def _modules(file: Path, node: ast.ImportFrom, root: Path) -> Iterator[Path]:
    stem = (node.module or "").replace(".", "/")
    for folder in file.parents[node.level - 1 : node.level] if node.level else dict.fromkeys((file.parent, root)):
        yield folder / stem / "__init__.py"
        yield folder / f"{stem}.py"
