"""The suites and datasets of a folder, and which of them may use a given file. It parses none of them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from pathlib import Path

from evalens.formats import signs
from evalens.formats.interface import Kind, Unreadable, beside
from evalens.formats.names import native_kind
from evalens.project import disk

_SUFFIX = re.compile(r"\.(?:ya?ml|jsonl?|[ct]sv)\b", re.IGNORECASE)
# A file's name is a value, so it follows one of these.
_BEFORE_NAME = "\n\r\"':"
_LONGEST_NAME = 200


class Catalog:
    """It holds for the files as they were saved."""

    def __init__(self, files: dict[Path, tuple[str | None, Kind]], watch: Callable[[Path], object]) -> None:
        """Each file comes with its format's name and its kind. `watch` hears of each other file that is read."""
        self._watch = watch
        self.suites = {path for path, (_, kind) in files.items() if kind.is_suite}
        self.datasets = files.keys() - self.suites
        self._native = {path for path, (format, _) in files.items() if format == signs.NATIVE}
        # They can name files by globs, so any of them may use any file. Their datasets name none.
        self.foreign_suites = self.suites - self._native

    def may_use(self, path: Path, unsaved: Iterable[Path]) -> set[Path]:
        """The native files that name a file, or name one that does. A file that is `unsaved` may name anything."""
        if not _SUFFIX.fullmatch(path.suffix) or native_kind(path) == "project":
            return self._native
        waiting = [path, *unsaved]
        found = set(waiting)
        for one in waiting:
            namers = {*self._namers.get(one, ()), *self._namers.get(one.suffix.lower(), ())} - found
            found |= namers
            waiting += namers
        return found & self._native

    @cached_property
    def _namers(self) -> dict[Path | str, list[Path]]:
        """The files that name each path. One whose name could not be made out is under that name's suffix."""
        namers: dict[Path | str, list[Path]] = defaultdict(list)
        waiting, seen = list(self._native), set(self._native)
        for file in waiting:
            for name in _names_in(file, disk.stamp(file)):
                path = beside(file, name)
                # Only the end of a name is seen if it is very long, or has an escape or a quote in it.
                namers[path if disk.stamp(path) else name[name.rindex(".") :].lower()].append(file)
                if path not in seen and native_kind(path):
                    self._watch(path)
                    seen.add(path)
                    waiting.append(path)
        return namers


@lru_cache(maxsize=65_536)
def _names_in(file: Path, stamp: disk.Stamp) -> tuple[str, ...]:
    try:
        text = disk.read_text(file)
    except Unreadable:
        return ()
    names = set()
    for suffix in _SUFFIX.finditer(text):
        before = text[max(0, suffix.start() - _LONGEST_NAME) : suffix.end()]
        names.add(before[max(map(before.rfind, _BEFORE_NAME)) + 1 :].strip())
    return tuple(names)
