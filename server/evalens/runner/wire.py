"""What the language server and its runner process say to each other, over pipes that only they share."""

from __future__ import annotations

import io
import pickle
import struct
from typing import Any, NamedTuple

from evalens.model.suite import Suite
from evalens.runner.options import Options, Selection
from evalens.syntax.block import Block

# A frame is the number of its run and the length of its pickle, and then the pickle.
HEADER = struct.Struct("!QQ")


class Start(NamedTuple):
    suites: list[Suite]
    selection: Selection
    options: Options


class Cancel(NamedTuple):
    pass


class Started(NamedTuple):
    """The runner sends this, then each Result, and then a Summary. Or it sends Rejected, at any point."""

    total: int


class Rejected(NamedTuple):
    message: str


class BlockNumber(int):
    """Stands in the runner for a block, which stays in the server, where edits go on moving it."""


def encode(run: int, message: Any, blocks: dict[int, Block] | None = None) -> bytes:
    def number_for(block: Block) -> Any:
        assert blocks is not None
        blocks[id(block)] = block
        return BlockNumber, (id(block),)

    stream = io.BytesIO()
    pickler = pickle.Pickler(stream, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = {Block: number_for, BlockNumber: lambda number: (BlockNumber, (int(number),))}
    pickler.dump(message)
    return HEADER.pack(run, stream.tell()) + stream.getvalue()


class _WithBlocks(pickle.Unpickler):
    blocks: dict[int, Block]

    def find_class(self, module: str, name: str) -> Any:
        return self.blocks.__getitem__ if name == BlockNumber.__name__ else super().find_class(module, name)


def decode(data: bytes, blocks: dict[int, Block]) -> Any:
    unpickler = _WithBlocks(io.BytesIO(data))
    unpickler.blocks = blocks
    return unpickler.load()
