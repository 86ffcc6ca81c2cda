"""The empty folder that a suite's hooks prepare, and that its commands then work in. It lasts for one run."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path
from weakref import WeakKeyDictionary

from evalens.targets.services import Services

_made: WeakKeyDictionary[Services, Path] = WeakKeyDictionary()


def make(services: Services) -> Path:
    if services not in _made:
        _made[services] = Path(tempfile.mkdtemp(prefix="evalens-workspace-"))
    return _made[services]


def find(services: Services) -> Path | None:
    return _made.get(services)


def remove(services: Services) -> None:
    if folder := _made.pop(services, None):
        shutil.rmtree(folder, ignore_errors=True)
