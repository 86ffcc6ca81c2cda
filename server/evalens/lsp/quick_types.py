"""Imports lsprotocol's 550 classes in two thirds of the time. They are the largest part of the server's start."""

from __future__ import annotations

from functools import partial
from importlib import import_module

import attrs


def import_types() -> None:
    """Call it before anything else imports them. Without it the server works the same, and starts later."""
    define = attrs.define
    # Nothing compares or prints a message. With slots, attrs would make each class twice.
    attrs.define = partial(define, eq=False, repr=False, slots=False)
    try:
        import_module("lsprotocol.types")
    finally:
        attrs.define = define
