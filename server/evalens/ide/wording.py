"""How verdicts, times and other people's text are put in an editor."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import TypeVar

Name = TypeVar("Name", bound=str)

SIGNS = {
    "passed": "✓",
    "failed": "✗",
    "error": "⚠",
    "xfailed": "✗",
    "skipped": "○",
    "partial": "◐",
    "stale": "◌",
    "waiting": "◌",
    "changed": "◌",
}
WORDS = {
    "partial": "passed part of the way",
    "xfailed": "failed as expected",
    "waiting": "needs a run",
    "changed": "changed since its last run",
}
_OF_SEVERAL = WORDS | {"changed": "changed", "waiting": "to run or re-grade"}


def tally(counts: Mapping[Name, int], with_counts: bool = False) -> str:
    """`✓ passed` for one, and `✓ 3 passed, ✗ 1 failed` for several."""
    found = {str(name): count for name, count in counts.items() if count}
    if sum(found.values()) == 1 and not with_counts:
        (name,) = found
        return f"{SIGNS[name]} {WORDS.get(name, name)}"
    return ", ".join(
        f"{sign} {found[name]:,} {_OF_SEVERAL.get(name, name)}" for name, sign in SIGNS.items() if name in found
    )


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def duration(seconds: float) -> str:
    return f"{max(1, round(seconds * 1000))} ms" if seconds < 1 else f"{seconds:.1f} s"


def dollars(amount: float) -> str:
    if amount >= 0.1 or not amount:
        return f"${amount:,.2f}"
    return f"${amount:.4f}" if amount >= 0.0001 else "<$0.0001"


def moment(seconds: float) -> str:
    """A time of day, since "5 minutes ago" would not stay true on the screen."""
    then = datetime.fromtimestamp(seconds)
    return then.strftime("%H:%M" if then.date() == date.today() else "%Y-%m-%d %H:%M")


def without_links(text: str) -> str:
    """For a notification, which makes a link of `[text](target)`. The text may be a model's."""
    return text.replace("](", "] (")


def as_block(text: str, most: int = 2000) -> str:
    """Markdown that shows text as it is, whatever is in it."""
    if len(text) > most:
        text = f"{text[:most]}… ({len(text):,} characters in all)"
    fence = _fence(text, 3)
    return f"{fence}text\n{text}\n{fence}"


def as_code(text: str) -> str:
    line = " ".join(text.split())[:200]
    return f"{_fence(line, 1)} {line} {_fence(line, 1)}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
