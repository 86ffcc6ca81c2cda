"""Judges that answer in the forms that @hasna/evals and AgentV ask for, so that their stand-in judges still work."""

import re
from typing import Any

from evalens.model.assertions import Judge
from evalens.model.foreign.scripts import Brief, GraderScript
from evalens.model.shapes import Spec

VARIABLE = re.compile(r"(?<!\$)\{\{\s*([A-Za-z_][\w.]*)\s*\}\}")
PROMPT_VARIABLES = (
    *("output", "input", "expected_output", "criteria", "metadata", "metadata_json", "rubrics", "rubrics_json"),
    *("tool_calls", "file_changes"),
)


class VerdictJudge(Judge):
    """It answers with a line `VERDICT: PASS`."""


class Criterion(Spec):
    id: str
    outcome: str
    # With `contradiction`, it is met unless the output says the opposite.
    operator: str | None = None
    # What each range of scores from 0 to 10 means. Without any, it is met or it is not.
    ranges: list[tuple[int, int, str]]


class ScoreJudge(Judge):
    """It gives a score for its `value`, or for one of `criteria`. Those are all put to the judge in one call."""

    brief: Brief
    # With PROMPT_VARIABLES, and any of `config`.
    template: str = ""
    # The test's, if the template uses it, so that the verdict goes stale with it.
    metadata: dict[str, Any] = {}  # noqa: RUF012
    config: dict[str, Any] = {}  # noqa: RUF012
    criteria: list[Criterion] = []  # noqa: RUF012
    index: int = 0


class ScriptedJudge(ScoreJudge, GraderScript):
    """A script prints its prompt."""
