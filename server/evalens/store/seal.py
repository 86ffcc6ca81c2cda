"""Tells a user's own store from one that came with a clone or an archive, whose passes they never ran."""

from __future__ import annotations

import hmac
import os
from pathlib import Path

_KEY_BYTES = 32


def seal_of(store_key: bytes) -> str:
    """What a store holds if it is this user's. No path is part of it, so the store can move."""
    return hmac.new(_user_key(), store_key, "sha256").hexdigest()


def _user_key() -> bytes:
    try:
        # Not by XDG_STATE_HOME, which a shell may have and an editor that the desktop started may not.
        path = Path.home() / ".local" / "state" / "evalens" / "key"
        if not path.exists() or path.stat().st_size < _KEY_BYTES:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # If two processes do this at once, both go on to read what the first one added.
            with path.open("ab") as file:
                file.write(os.urandom(_KEY_BYTES))
        return path.read_bytes()[:_KEY_BYTES]
    except (OSError, RuntimeError):
        from socket import gethostname

        # A container's user may have no home to write to.
        return os.fsencode(gethostname())
