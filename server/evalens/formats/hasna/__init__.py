"""The datasets of @hasna/evals 0.2."""

from __future__ import annotations

from pathlib import Path

from evalens.formats.hasna.entries import DATASET
from evalens.formats.hasna.linked import HasnaLinked
from evalens.formats.interface import Files, Kind, Linked, Source
from evalens.model.shapes import Shape


class Hasna:
    def kind_of(self, path: Path) -> Kind | None:
        return DATASET

    def link(self, source: Source, files: Files) -> Linked:
        return HasnaLinked(source, files)

    def offers(self, shape: Shape, path: Path) -> bool:
        return False


FORMAT = Hasna()
