"""The empty folder that a suite's hooks prepare, and that its commands then work in. It lasts for one run."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from weakref import WeakKeyDictionary

from evalens.targets.leftovers import scratch_folder
from evalens.targets.services import Services

# Not on `Services.cleanup`, which is closed before the `after_all` hook has had its turn in the folder.
_made: WeakKeyDictionary[Services, tuple[Path, ExitStack]] = WeakKeyDictionary()


def make(services: Services) -> Path:
    """Raises CallError."""
    if services not in _made:
        removal = ExitStack()
        _made[services] = removal.enter_context(scratch_folder("evalens-workspace-")), removal
    return _made[services][0]


def find(services: Services) -> Path | None:
    return _made[services][0] if services in _made else None


def remove(services: Services) -> None:
    if services in _made:
        _made.pop(services)[1].close()
