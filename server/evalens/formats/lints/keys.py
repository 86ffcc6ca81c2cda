"""Finds API keys that are written into a file. No message quotes one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from evalens.formats.lints import warning
from evalens.syntax.spans import Finding, KeyPath
from evalens.syntax.values import texts_in

_STARTS = ("sk-", "gsk_", "xai-", "hf_", "ghp_", "github_pat_", "xoxb-", "xoxp-", "AIza", "AKIA")
_VENDOR_KEY = re.compile(rf"\b(?:{'|'.join(_STARTS)})[\w-]{{0,40}}?[^\W_]{{16}}")
_CREDENTIAL = re.compile(r"authorization|(key|token|secret|password)$", re.IGNORECASE)
# Long, and with digits and letters in it, unlike the placeholder that a local server takes.
_RANDOM = re.compile(r"(?:\w+ )?(?=\S*\d)(?=\S*[A-Za-z])[\w.~+/=-]{20,}")
_IN_URL = re.compile(r"[?&][\w-]{0,20}(?:key|token)=[\w.~%-]{20}|://[^/:@\s]{1,99}:[^/@\s${]{8,99}@", re.IGNORECASE)


def lint_keys(value: Any, text: str, is_settings: bool, advice: str) -> Iterator[Finding]:
    """A vendor's key is known by its look anywhere. In settings, so is any long token under a credential's name."""
    if not is_settings and not _has_vendor_key(text):
        return
    for path, written in texts_in(value):
        if _has_vendor_key(written) or (is_settings and _is_credential(path, written)):
            message = f"This looks like an API key, and everyone who can read this file has it. {advice}"
            yield warning("literal-key", message, path, "first line")


def _has_vendor_key(text: str) -> bool:
    # The pattern alone takes several times as long, and this runs on all the text of every case.
    return any(map(text.__contains__, _STARTS)) and _VENDOR_KEY.search(text) is not None


def _is_credential(path: KeyPath, text: str) -> bool:
    return bool((path and _CREDENTIAL.search(str(path[-1])) and _RANDOM.fullmatch(text)) or _IN_URL.search(text))
