"""More checks of text: its length, its words, and the text of a whole conversation."""

import re

from evalens.model.assertions import SubjectSpec

_ASCII_WORD = re.compile(r"[a-z0-9_]+")
# Latin letters end at U+024F.
_ANY_WORD = re.compile(r"[a-z0-9_]+|[^\W\x00-\u024f]+")


class UnitLength(SubjectSpec):
    """In UTF-16 units, as JavaScript counts."""

    min: float | None = None
    max: float | None = None


class SharedWords(SubjectSpec):
    """The Jaccard index of two texts' sets of words."""

    value: str
    min_score: float


class OnTranscript(SubjectSpec):
    """Its `type` is that of the check that it holds."""

    inner: SubjectSpec


def word_sets(text: str) -> tuple[set[str], set[str]]:
    """The runs of ASCII letters and digits, and those together with the words of other scripts."""
    return set(_ASCII_WORD.findall(text.lower())), set(_ANY_WORD.findall(text.lower()))
