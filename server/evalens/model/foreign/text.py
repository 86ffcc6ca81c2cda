"""Checks of text as JavaScript makes them."""

from typing import Literal

from evalens.model.assertions import Equals, Regex, ValueSpec

Form = Literal["NFC", "NFD", "NFKC", "NFKD"]


class SameText(Equals):
    """`trim` takes off what JavaScript's does, and has to be asked for."""

    form: Form | None = None


class HasText(ValueSpec):
    """Its `type` is `contains`, `contains-any`, `contains-all`, `starts-with` or `ends-with`, or a `not-` form."""

    value: str | list[str]
    # By lower-casing, so `ß` is not `SS`.
    ignore_case: bool = False
    # Both sides are trimmed. Otherwise neither is.
    trim: bool = False
    form: Form | None = None


class LegacyRegex(Regex):
    """Without the `u` flag it is not in Unicode mode: `.` is one UTF-16 unit, and `\\p` is a letter."""
