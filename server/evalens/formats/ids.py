"""Ids for cases that have none."""

from __future__ import annotations

import re
from hashlib import sha256
from pathlib import Path
from typing import Any

_WORD = re.compile(r"[^\W_]+")


def steady_id(path: Path, words: str, identity: Any) -> str:
    """Readable, and the same for as long as `identity` is. Its entry is `is_unnamed`, so a twin gets a number."""
    slug = "-".join(_WORD.findall(words[:80].lower())[:6]) or "case"
    return f"{slug}-{sha256(f'{path.name} {identity!r}'.encode(errors='replace')).hexdigest()[:6]}"
