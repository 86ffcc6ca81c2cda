"""promptfoo's configs, and the files of tests, prompts and providers that they name."""

from __future__ import annotations

from pathlib import Path

from evalens.formats.interface import Files, Kind, Linked, Source
from evalens.formats.promptfoo import kinds
from evalens.formats.promptfoo.linked import PromptfooLinked
from evalens.model.shapes import Shape


class Promptfoo:
    def kind_of(self, path: Path) -> Kind | None:
        return kinds.CONFIG if path.suffix.lower() in kinds.DATA_SUFFIXES else None

    def link(self, source: Source, files: Files) -> Linked:
        return PromptfooLinked(source, files)

    def offers(self, shape: Shape, path: Path) -> bool:
        return False


FORMAT = Promptfoo()
