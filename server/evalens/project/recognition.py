"""Decides which format a file is in: by the project file's globs, else by its text, else by its name."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

from evalens.formats import globs, signs
from evalens.formats.interface import Format, Kind, Unreadable
from evalens.formats.names import native_kind
from evalens.project import disk
from evalens.syntax.yaml_language import YAML

_NONE = "none"
_SETTINGS = (signs.NATIVE, "promptfoo", "agentv", "hasna", _NONE)


class Recogniser:
    """It remembers the project files that it has read, as they were saved."""

    def __init__(self) -> None:
        self._projects: dict[Path, Path | None] = {}
        self._rules: dict[Path, dict[str, str]] = {}
        self._stamps: dict[Path, disk.Stamp] = {}

    @property
    def is_current(self) -> bool:
        return all(disk.stamp(path) == stamp for path, stamp in self._stamps.items())

    def format_of(self, path: Path, text: str | None = None, earlier: str | None = None) -> str | None:
        """Without `text` it looks on disk. A file that is being typed stays what it was until it is clearly not."""
        if setting := self.setting(path):
            return None if setting == _NONE else setting
        if not signs.needs_text(path):
            return signs.by_name(path)
        claims = _claims_on_disk(path, disk.stamp(path)) if text is None else signs.claims(path, text)
        if earlier in claims or signs.lingers(earlier, text or ""):
            return earlier
        return next(iter(claims), None) or earlier or signs.by_name(path)

    def setting(self, path: Path) -> str | None:
        """The last glob that matches decides. One with no slash is for a name in any folder."""
        if (project := self._project_file(path.parent)) is None or native_kind(path) == "project":
            return None
        if project not in self._rules:
            self._stamps[project] = disk.stamp(project)
            self._rules[project] = _read_rules(project)
        for pattern, setting in reversed(self._rules[project].items()):
            if globs.matches(pattern, path.relative_to(project.parent).parts if "/" in pattern else (path.name,)):
                return setting
        return None

    def _project_file(self, folder: Path) -> Path | None:
        if folder not in self._projects:
            is_top = folder.parent == folder
            self._projects[folder] = disk.project_file(folder) or (
                None if is_top else self._project_file(folder.parent)
            )
        return self._projects[folder]


def known_as(name: str | None, path: Path) -> tuple[Format, Kind] | None:
    if name is None:
        return None
    format = signs.load_format(name)
    return (format, kind) if (kind := format.kind_of(path)) else None


def identify(path: Path) -> tuple[Format, Kind] | None:
    """As it is on disk."""
    return known_as(Recogniser().format_of(path), path)


def eval_files(folder: Path) -> list[Path]:
    recogniser = Recogniser()
    return [path for path in disk.walk(folder) if known_as(recogniser.format_of(path), path)]


@lru_cache(maxsize=65_536)
def _claims_on_disk(path: Path, stamp: disk.Stamp) -> list[str]:
    return signs.claims(path, disk.read_start(path, signs.SAMPLE))


def _read_rules(project: Path) -> dict[str, str]:
    """What is wrong with them is reported when the project file is checked."""
    try:
        text = disk.read_text(project)
    except Unreadable:
        return {}
    settings = YAML.parse_frame(text).value if "formats" in text else None
    rules = settings.get("formats") if isinstance(settings, dict) else None
    return {glob: one for glob, one in rules.items() if one in _SETTINGS} if isinstance(rules, dict) else {}
