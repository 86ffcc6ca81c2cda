"""What a workspace knows of one path."""

from __future__ import annotations

from pathlib import Path

from msgspec import Struct

from evalens.formats.interface import Kind
from evalens.project import disk
from evalens.project.source import FileSource
from evalens.syntax.buffer import Buffer


class File(Struct, eq=False):
    buffer: Buffer | None = None
    # The editor has it open, so the buffer counts and the disk does not.
    is_open: bool = False
    stamp: disk.Stamp = None
    # As of its stamp, it is known to be a file that can be read.
    is_regular: bool = False
    # A file can be read as more than one kind.
    sources: dict[Kind, FileSource] = {}
    # The files whose links depend on this one.
    users: set[Path] = set()
    format: str | None = None
    is_recognised: bool = False
    # A glob of the project file decided that.
    is_set: bool = False
    # It is open, and looks like a piece of some suite.
    may_be_part: bool = False
    # For a folder.
    listing: dict[str, bool] | None = None
