"""Where each value of a text is, by its path."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from evalens.syntax.spans import Finding, KeyPath


class Token(NamedTuple):
    kind: Literal["map", "list", "end", "scalar"]
    text: str
    start: int
    end: int


@dataclass(slots=True)
class Node:
    path: KeyPath
    key: tuple[int, int] | None
    start: int
    end: int


Index = dict[KeyPath, Node]


@dataclass(slots=True)
class _Open:
    node: Node
    is_map: bool
    count: int = 0
    key: Token | None = None


def nodes(tokens: Iterable[Token]) -> Iterator[Node]:
    """Each value as it starts. A list or a mapping gets its `end` when it closes."""
    stack: list[_Open] = []
    last_end = 0
    for token in tokens:
        if token.kind == "end":
            # A closing bracket has width. A block ends with its last value, not at the next thing in the file.
            last_end = token.end if token.end > token.start else last_end
            if stack:
                stack.pop().node.end = last_end
            continue
        last_end = token.end
        node = Node((), None, token.start, token.end)
        if stack:
            parent = stack[-1]
            if not parent.is_map:
                node.path = (*parent.node.path, parent.count)
                parent.count += 1
            elif parent.key is not None:
                node.path, node.key = (*parent.node.path, parent.key.text), (parent.key.start, parent.key.end)
                parent.key = None
            else:
                parent.key = token
                node.path = (*parent.node.path, "")
                if token.kind == "scalar":
                    continue
        yield node
        if token.kind != "scalar":
            stack.append(_Open(node, token.kind == "map"))


def duplicate_key(key: str, offsets: tuple[int, int] | None) -> Finding:
    return Finding(
        "duplicate-key", f"`{key}` is given twice here, so one of its values would be lost.", offsets=offsets
    )
