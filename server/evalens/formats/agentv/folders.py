"""Where AgentV looks for files: in the suite's folder, and then in each above it, up to the repository's."""

from __future__ import annotations

from pathlib import Path

from evalens.formats.interface import Files, beside

_SCRIPT_FOLDERS = (".agentv/assertions", ".agentv/graders", ".agentv/judges")
_SCRIPT_SUFFIXES = (".ts", ".js", ".mts", ".mjs")


def _search_roots(folder: Path, project: Path) -> tuple[Path, ...]:
    """Outside a repository it ends at the project's root, or else at the nearest folder that has `.agentv`."""
    chain = [one for one in (folder, *folder.parents) if one == folder or (one.parents and one != Path.home())]
    repository = next((one for one in chain if (one / ".git").exists()), None)
    marked = next((one for one in chain if (one / ".agentv").is_dir()), folder)
    top = repository or min(project, marked, key=lambda one: len(one.parts))
    return tuple(dict.fromkeys([*(one for one in chain if one.is_relative_to(top)), project]))


class Folders:
    def __init__(self, suite: Path, files: Files) -> None:
        self.files = files
        self.home = suite.parent
        self.roots = _search_roots(suite.parent, files.root)

    def exists(self, path: Path) -> bool:
        return path.name in self.files.listing(path.parent)

    def first(self, names: list[str]) -> Path | None:
        paths = (beside(root / "_", name) for root in self.roots for name in names)
        return next(filter(self.exists, paths), None)

    def settings_file(self, names: list[str]) -> Path | None:
        """Its name may be in any letter case, so that a project is the same on every system."""
        for path in (root / name for root in self.roots for name in names):
            if spellings := [name for name in self.files.listing(path.parent) if name.lower() == path.name]:
                return path.with_name(max(spellings))
        return None

    def find(self, name: str) -> Path:
        """A leading `/` is tried as it is, and then from each root. For a missing file, the likeliest place."""
        here = beside(self.home / "_", name)
        return here if self.exists(here) else self.first([name.lstrip("/\\")]) or here

    def template(self, name: str) -> Path:
        if "/" in name or name.endswith((".yaml", ".yml")):
            return self.find(name)
        names = [f".agentv/templates/{name}.{suffix}" for suffix in ("yaml", "yml")]
        return self.first(names) or self.roots[-1] / names[0]

    def scripts(self) -> dict[str, Path]:
        """Custom types of assertion, by name."""
        folders = (root / name for root in reversed(self.roots) for name in _SCRIPT_FOLDERS)
        paths = (folder / name for folder in folders for name in self.files.listing(folder))
        return {path.stem: path for path in paths if path.suffix in _SCRIPT_SUFFIXES}
