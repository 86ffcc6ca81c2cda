"""The empty folder that a suite's hooks prepare, and that its commands then work in. It lasts for one run."""

from __future__ import annotations

import tempfile
from pathlib import Path
from weakref import WeakKeyDictionary

from evalens.targets.leftovers import Leftover
from evalens.targets.services import Services

_made: WeakKeyDictionary[Services, Path] = WeakKeyDictionary()


def make(services: Services) -> Path:
    if services not in _made:
        _made[services] = Path(tempfile.mkdtemp(prefix="evalens-workspace-"))
        Leftover("folder", str(_made[services])).note()
    return _made[services]


def find(services: Services) -> Path | None:
    return _made.get(services)


def remove(services: Services) -> None:
    if folder := _made.pop(services, None):
        Leftover("folder", str(folder)).clear()
