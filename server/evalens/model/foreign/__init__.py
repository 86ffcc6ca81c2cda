"""Targets and assertions that only other tools' files lower to. No native file can name one.

The specs of `model/foreign/x.py` are served by the `GRADERS` of `graders/foreign/x.py` and the `CALLERS` of
`targets/foreign/x.py`, which are imported when a run first needs them.
"""

from importlib import import_module
from typing import Any


def server_of(spec: type, layer: str, table: str) -> Any:
    """The grader or the caller of a spec."""
    module = import_module(spec.__module__.replace(".model.", f".{layer}.", 1))
    return getattr(module, table)[spec]


def is_foreign(spec: type) -> bool:
    return spec.__module__.startswith(f"{__name__}.")
