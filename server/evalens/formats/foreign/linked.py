"""What linking has in common for other tools' files: globs, files that must exist, and the project's defaults."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalens.formats import globs
from evalens.formats.facts import FILE, Site, Use, sites
from evalens.formats.foreign.guide import ForeignGuide
from evalens.formats.foreign.reading import no_assertions
from evalens.formats.interface import Entry, Source, Unreadable, Vocabulary, beside
from evalens.formats.linking import Linker
from evalens.syntax.spans import KeyPath

if TYPE_CHECKING:
    from evalens.formats.native.settings import Settings


class ForeignLinked(Linker):
    """A format supplies `suite`, `check_cases` and `case_kind`."""

    def check_cases(self, site: Site) -> None:
        """Called once for each group of cases."""

    def locate(self, source: Source, use: Use) -> Path:
        """The file, or the glob, that a use names."""
        return beside(source.path, use.value)

    def case_files(self, source: Source, use: Use) -> list[Path]:
        """Raises Unreadable."""
        path = self.locate(source, use)
        if not globs.is_glob(use.value):
            return [path]
        # The folders that lead to the pattern may have any characters in their names.
        steps = [step for step in use.value.replace("\\", "/").split("/") if step not in ("", ".")]
        pattern = steps[next((index for index, step in enumerate(steps) if globs.is_glob(step)), 0) :]
        folder = path.parents[min(len(pattern), len(path.parents)) - 1]
        if not (found := globs.find(self.files, folder, "/".join(pattern))):
            raise Unreadable(f"No file matches `{use.value}`.")
        return found

    def check_site(self, site: Site) -> None:
        for use in site.facts.uses:
            if use.what is FILE:
                with self.reading(site, use.path):
                    self.files.require(self.locate(site.source, use))
        if site.facts.is_case:
            self.check_cases(site)

    def report_no_assertions(self, site: Site, original: str, path: KeyPath = ()) -> None:
        self.report(site, no_assertions(original)._replace(path=path))

    @cached_property
    def project(self) -> Settings | None:
        """The `targets`, `judge` and `embedder` of evalens.yaml. Ask for it while linking, and only if it is needed."""
        if self.files.project_file() is None:
            return None
        # Only a project with that file pays for the import of the native format.
        from evalens.formats.native.reach import Follower
        from evalens.formats.native.settings import Settings, project_source

        source = project_source(self)
        return None if source is None else Settings(source, Follower(self))

    @property
    def guide(self) -> ForeignGuide:
        return ForeignGuide(self)

    def turn_paths(self, source: Source, entry: Entry) -> list[KeyPath]:
        return []

    def vocabulary(self, source: Source, path: KeyPath, written: Any) -> Vocabulary:
        every = (site for cases in self.case_sources for site in sites(cases))
        return Vocabulary({name: "A variable" for site in every for name in sorted(site.facts.variables)}, {})
