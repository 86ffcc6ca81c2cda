"""Reads a verdict from a judge or from the user's code. It repairs nothing, and guesses nothing."""

from __future__ import annotations

from typing import Any, NamedTuple

DEFAULT_MIN_SCORE = 0.5


class Ruling(NamedTuple):
    holds: bool
    score: float
    reason: str


def read_ruling(given: Any, min_score: float | None) -> Ruling:
    """Takes a verdict, a score, or a mapping of `pass`, `score` and `reason`. Raises ValueError for the rest."""
    if not isinstance(given, dict):
        given = {"pass" if isinstance(given, bool) else "score": given if isinstance(given, int | float) else None}
    verdict, score, reason = given.get("pass"), given.get("score"), given.get("reason") or ""
    if verdict is None and score is None:
        raise ValueError("it has neither a verdict nor a score")
    if "passed" in given:
        raise ValueError("the key for the verdict is `pass`, not `passed`")
    if verdict is not None and not isinstance(verdict, bool):
        raise ValueError("`pass` is neither true nor false")
    if score is not None and (type(score) not in (int, float) or not 0 <= score <= 1):
        raise ValueError("the score is not a number from 0 to 1")
    if (verdict, score) in ((True, 0), (False, 1)):
        raise ValueError("its verdict and its score contradict each other")
    if score is None:
        return Ruling(bool(verdict), float(bool(verdict)), str(reason))
    holds = verdict if verdict is not None and min_score is None else score >= (min_score or DEFAULT_MIN_SCORE)
    return Ruling(holds, float(score), str(reason))
