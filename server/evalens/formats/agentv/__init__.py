"""The suites, datasets and targets of AgentV 4."""

from __future__ import annotations

from pathlib import Path

from evalens.formats.agentv import entries
from evalens.formats.agentv.linked import TARGET_FILES, AgentvLinked
from evalens.formats.interface import Files, Kind, Linked, Source
from evalens.model.shapes import Mark, Shape


class Agentv:
    def kind_of(self, path: Path) -> Kind | None:
        if path.name.lower() in TARGET_FILES:
            return entries.TARGETS
        return {".jsonl": entries.CASES, ".yaml": entries.SUITE, ".yml": entries.SUITE}.get(path.suffix.lower())

    def link(self, source: Source, files: Files) -> Linked:
        return AgentvLinked(source, files)

    def offers(self, shape: Shape, path: Path) -> bool:
        return path.suffix.lower() in (".yaml", ".yml") or (
            path.suffix.lower() == ".jsonl" and shape.mark is Mark.CASES
        )


FORMAT = Agentv()
