"""evalens's own files: suites, datasets, lists of assertions and of turns, and the project file."""

from __future__ import annotations

from pathlib import Path

from evalens.formats.interface import Files, Kind, Linked, Source
from evalens.formats.native import kinds
from evalens.formats.native.linked import NativeLinked
from evalens.model.shapes import Shape


class Native:
    def kind_of(self, path: Path) -> Kind | None:
        return kinds.kind_of(path)

    def link(self, source: Source, files: Files) -> Linked:
        return NativeLinked(source, files)

    def offers(self, shape: Shape, path: Path) -> bool:
        return shape.mark is not None and kinds.fits(shape.mark, path)


FORMAT = Native()
