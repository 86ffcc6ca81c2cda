"""Where each value of a text is, by its path."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from evalens.syntax.spans import Finding, KeyPath

# Its kind, a scalar's text, and its offsets. A plain tuple, since a large file has millions.
Token = tuple[Literal["map", "list", "end", "scalar"], str, int, int]


class Node(Struct):
    path: KeyPath
    key: tuple[int, int] | None
    start: int
    end: int

    @property
    def key_start(self) -> int:
        """Where its key starts, or else where it does."""
        return self.key[0] if self.key else self.start


Index = dict[KeyPath, Node]


class _Open(Struct):
    node: Node
    is_map: bool
    count: int = 0
    # The text and the offsets of a key that waits for its value.
    key: tuple[str, tuple[int, int]] | None = None


def nodes(tokens: Iterable[Token], deepest: float = math.inf) -> Iterator[Node]:
    """Each value as it starts. A list or a mapping gets its `end` when it closes. No path is longer than `deepest`."""
    stack: list[_Open] = []
    last_end = passed_over = 0
    for kind, text, start, end in tokens:
        if kind == "end":
            # A closing bracket has width. A block ends with its last value, not at the next thing in the file.
            last_end = end if end > start else last_end
            if passed_over:
                passed_over -= 1
            elif stack:
                stack.pop().node.end = last_end
            continue
        last_end = end
        if len(stack) > deepest:
            passed_over += kind != "scalar"
            continue
        if not stack:
            node = Node((), None, start, end)
        elif not (parent := stack[-1]).is_map:
            node = Node((*parent.node.path, parent.count), None, start, end)
            parent.count += 1
        elif parent.key is not None:
            (name, offsets), parent.key = parent.key, None
            node = Node((*parent.node.path, name), offsets, start, end)
        else:
            parent.key = text, (start, end)
            if kind == "scalar":
                continue
            # A list or a mapping in the place of a key is an error, which needs a place too.
            node = Node((*parent.node.path, ""), None, start, end)
        yield node
        if kind != "scalar":
            stack.append(_Open(node, kind == "map"))


def duplicate_key(key: str, offsets: tuple[int, int] | None) -> Finding:
    return Finding(
        "duplicate-key", f"`{key}` is given twice here, so one of its values would be lost.", offsets=offsets
    )
