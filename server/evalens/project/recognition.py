"""Decides which format a file is in: by the project file's globs, else by its text, else by its name."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

from evalens.formats import globs, signs
from evalens.formats.interface import Format, Kind, Unreadable
from evalens.formats.names import PROJECT_NAMES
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
        if path.parent not in self._projects:
            self._projects[path.parent] = disk.project_folder(path.parent)
        if (root := self._projects[path.parent]) is None or path.name in PROJECT_NAMES:
            return None
        if root not in self._rules:
            self._stamps |= {root / name: disk.stamp(root / name) for name in PROJECT_NAMES}
            self._rules[root] = _read_rules(root)
        for pattern, setting in reversed(self._rules[root].items()):
            if globs.matches(pattern, path.relative_to(root).parts if "/" in pattern else (path.name,)):
                return setting
        return None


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


def _read_rules(root: Path) -> dict[str, str]:
    """What is wrong with them is reported when the project file is checked."""
    for name in PROJECT_NAMES:
        try:
            text = disk.read_text(root / name)
        except Unreadable:
            continue
        settings = YAML.parse_frame(text).value if "formats" in text else None
        rules = settings.get("formats") if isinstance(settings, dict) else None
        return {glob: one for glob, one in rules.items() if one in _SETTINGS} if isinstance(rules, dict) else {}
    return {}
