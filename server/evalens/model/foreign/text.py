"""Checks of text as JavaScript makes them."""

import re
from typing import Literal

from evalens.model.assertions import Equals, Regex, ValueSpec

_ITEM = re.compile(r'\s*(?:"((?:\\["\\]|""|[^"])*+)"\s*(?=,|$)|([^,]*))')

Form = Literal["NFC", "NFD", "NFKC", "NFKD"]


class SameText(Equals):
    """`trim` takes off what JavaScript's does, and has to be asked for."""

    form: Form | None = None


class HasText(ValueSpec):
    """Its `type` is `contains`, `contains-any`, `contains-all`, `starts-with` or `ends-with`, or a `not-` form."""

    # For `contains-any` and `contains-all`, a text is split at its commas once it has been rendered.
    value: str | list[str]
    # By lower-casing, so `ß` is not `SS`.
    ignore_case: bool = False
    # Both sides are trimmed. Otherwise neither is.
    trim: bool = False
    form: Form | None = None


class LegacyRegex(Regex):
    """Without the `u` flag it is not in Unicode mode: `.` is one UTF-16 unit, and `\\p` is a letter."""


def split_commas(text: str) -> list[str]:
    """Double quotes protect a comma."""
    return [
        re.sub(r'\\(["\\])|"(")', r"\1\2", found[1]) if found[1] is not None else found[2].strip()
        for found in _ITEM.finditer(text)
        if found[1] is not None or found[2].strip()
    ]
