"""What the language server and its runner process say to each other, over pipes that only they share."""

from __future__ import annotations

import io
import pickle
import struct
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from evalens.model.suite import Suite
from evalens.runner.options import Options, Selection
from evalens.syntax.block import Block, Clock
from evalens.syntax.language import Language, Parsed
from evalens.syntax.spans import Edit, KeyPath, Position

# A frame is the number of its run and the length of its pickle, and then the pickle. The runner's hold a tuple of
# messages.
HEADER = struct.Struct("!QQ")


class Start(Struct, frozen=True):
    suites: list[Suite]
    selection: Selection
    options: Options
    # It is answered with a Quote, and runs nothing.
    is_estimate: bool = False
    # It is answered with an AuditReport and then a Summary.
    is_audit: bool = False


class Cancel(NamedTuple):
    pass


class Started(NamedTuple):
    """The runner sends this, then each Result, and then a Summary. Or it sends Rejected, at any point."""

    id: str
    total: int


class Rejected(NamedTuple):
    message: str
    # The fault is the runner's, and not the request's.
    is_fatal: bool = True


class Quote(NamedTuple):
    calls: int
    cost_usd: float
    # What has no known price, with the number of results that it takes part in.
    unpriced: dict[str, int]


class _Copy(Block):
    """Stands in the runner for a block, which stays in the server, where edits go on moving it."""

    __slots__ = ("number",)
    number: int


_STILL = Clock(Edit())


def _copy(number: int, text: str, at: Position, lines: Mapping[KeyPath, int], language: Language, *frame: Any) -> Block:
    block = _Copy(text, *at, Parsed(None, lines=lines), language, _STILL, *frame)
    block.number = number
    return block


def _original(number: int) -> Block:
    raise NotImplementedError("Only `decode` can find it.")


@lru_cache(maxsize=4096)
def _shared_path(text: str) -> Path:
    """One object for a path spares parsing and hashing it for each result."""
    return Path(text)


_REDUCERS: dict[type, Callable[[Any], Any]] = {
    type(Path()): lambda path: (_shared_path, (str(path),)),
    _Copy: lambda copy: (_original, (copy.number,)),
}


def encode(run: int, message: Any, blocks: dict[int, Block] | None = None) -> bytes:
    def send_copy(block: Block) -> Any:
        assert blocks is not None
        blocks[id(block)] = block
        at, lines = (block.line, block.column), block.parsed.lines or {}
        return _copy, (id(block), block.text, at, lines, block.language, block.is_item, block.gap, block.resume)

    stream = io.BytesIO()
    pickler = pickle.Pickler(stream, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = {**_REDUCERS, Block: send_copy}
    pickler.dump(message)
    return HEADER.pack(run, stream.tell()) + stream.getvalue()


class _WithBlocks(pickle.Unpickler):
    blocks: dict[int, Block]

    def find_class(self, module: str, name: str) -> Any:
        is_block = (module, name) == (__name__, _original.__name__)
        return self.blocks.__getitem__ if is_block else super().find_class(module, name)


def decode(data: bytes, blocks: dict[int, Block]) -> Any:
    unpickler = _WithBlocks(io.BytesIO(data))
    unpickler.blocks = blocks
    return unpickler.load()
