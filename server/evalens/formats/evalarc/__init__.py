"""EvalArc's files: suites of jobs, and candidates' manifests."""

from __future__ import annotations

from pathlib import Path

from evalens.formats.candidates import MANIFEST_NAME
from evalens.formats.evalarc.jobs import MANIFEST_FILE, SUITE_FILE, EvalArcLinked
from evalens.formats.interface import Files, Kind, Linked, Source
from evalens.model.shapes import Shape


class EvalArc:
    def kind_of(self, path: Path) -> Kind | None:
        return MANIFEST_FILE if path.name == MANIFEST_NAME else SUITE_FILE

    def link(self, source: Source, files: Files) -> Linked:
        return EvalArcLinked(source, files)

    def offers(self, shape: Shape, path: Path) -> bool:
        return False


FORMAT = EvalArc()
