"""Watches the files that a suite's results came from but that it does not name, such as the modules of its target."""

from __future__ import annotations

from pathlib import Path

from evalens.model.observation import FILE, Sources
from evalens.model.results import Result
from evalens.project import disk


class CodeFiles:
    def __init__(self, root: Path, suite: Path) -> None:
        self._root = root
        self._stamps = {path: disk.stamp(path) for path in (root / ".env", suite.with_name(".env"))}
        self._seen: set[Sources] = set()

    def have_changed(self) -> bool:
        """Since this was last asked."""
        before, self._stamps = self._stamps, {path: disk.stamp(path) for path in self._stamps}
        return before != self._stamps

    def watch(self, result: Result, since: float) -> bool:
        """Returns whether one of its files has changed since then, before it was being watched."""
        lists = {attempt.fingerprint.sources for attempt in result.attempts if attempt.fingerprint}
        lists |= {grade.code for attempt in result.attempts for grade in attempt.assertions}
        names = {name for sources in lists - self._seen for name, _ in sources if name.startswith(FILE)}
        self._seen |= lists
        paths = (self._root / name.removeprefix(FILE) for name in names)
        new = {path: disk.stamp(path) for path in paths if path not in self._stamps}
        self._stamps |= new
        return any(_is_gone_or_newer(stamp, since) for stamp in new.values())


def _is_gone_or_newer(stamp: disk.Stamp, seconds: float) -> bool:
    if stamp is None:
        return True
    # A file that is moved into place keeps the time of its last write.
    written, moved, *_ = stamp
    return max(written, moved) / 1e9 > seconds
