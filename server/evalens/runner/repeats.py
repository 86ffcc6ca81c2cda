"""What a case's attempts add up to."""

from __future__ import annotations

import math
from collections.abc import Sequence

from evalens.model.results import Attempt, Status
from evalens.model.suite import ROUNDING, Case

# Student's t for a two-sided 95% interval, by the degrees of freedom from 1.
_T = (
    *(12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160, 2.145, 2.131),
    *(2.120, 2.110, 2.101, 2.093, 2.086, 2.080, 2.074, 2.069, 2.064, 2.060, 2.056, 2.052, 2.048, 2.045),
)
_NORMAL = 1.96


def is_settled(attempts: Sequence[Attempt], case: Case) -> bool:
    """Whether no more attempts are to come."""
    if len(attempts) == case.repeat or not case.scoring.one_by_one:
        return len(attempts) == case.repeat
    scoring, statuses = case.scoring, [attempt.status for attempt in attempts]
    spent = sum(attempt.cost_usd or 0 for attempt in attempts)
    is_spent = scoring.repeats_usd is not None and spent >= scoring.repeats_usd - ROUNDING
    return is_spent or "error" in statuses or (not scoring.repeats and statuses.count("passed") >= case.min_passes)


def verdict(attempts: Sequence[Attempt], case: Case) -> Status:
    """An outage in any attempt is an error, however many of the others passed."""
    statuses = [attempt.status for attempt in attempts]
    if "error" in statuses:
        return "error"
    if case.scoring.repeats and len(attempts) > 1:
        if "skipped" in statuses:
            return "skipped"
        scores = [attempt.score or 0 for attempt in attempts]
        figure = sum(scores) / len(scores) if case.scoring.repeats == "mean" else _lower_bound(scores)
        return "passed" if figure >= (case.threshold or 1) - ROUNDING else "failed"
    if statuses.count("passed") >= case.min_passes:
        return "passed"
    return "failed" if len(statuses) - statuses.count("failed") < case.min_passes else "skipped"


def _lower_bound(scores: list[float]) -> float:
    count, mean = len(scores), sum(scores) / len(scores)
    deviation = math.sqrt(sum((score - mean) ** 2 for score in scores) / (count - 1))
    return mean - (_T[count - 2] if count - 1 <= len(_T) else _NORMAL) * deviation / math.sqrt(count)
