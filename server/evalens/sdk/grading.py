"""The functions that grade an output that is already there, as a suite of one case whose target returns it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, Unpack

from evalens.model.assertions import Latency
from evalens.project.loading import UsageError
from evalens.sdk import specs
from evalens.sdk.job import Job
from evalens.sdk.options import require_known
from evalens.sdk.parts import AssertionLike, StrPath, TargetLike
from evalens.sdk.running import finish, finish_async
from evalens.sdk.verdicts import Result


class GradeOptions(TypedDict, total=False):
    """What is known of an output, and what grades it."""

    # These are the case's keys of the same names.
    input: str | Sequence[specs.Message | Mapping[str, Any]]
    expected: Any
    vars: Mapping[str, Any]
    threshold: float
    # The calls that led to the output, each with a `name` and `args`.
    tool_calls: Sequence[Mapping[str, Any]]
    # These are the suite's. The judge and the embeddings default to those of `evalens.yaml`.
    judge: TargetLike | str
    embeddings: specs.Embeddings | Mapping[str, Any]
    budget_usd: float
    folder: StrPath


_SUITE_KEYS = ("judge", "embeddings", "budget_usd", "folder")


def grade(output: Any, *assertions: AssertionLike | specs.Include, **options: Unpack[GradeOptions]) -> Result:
    """Check one output, which is text or anything that becomes JSON. Raises SuiteError for a mistaken assertion."""
    return finish(_job(output, assertions, options)).results[0]


async def grade_async(
    output: Any, *assertions: AssertionLike | specs.Include, **options: Unpack[GradeOptions]
) -> Result:
    """As `grade`, on the running loop."""
    return (await finish_async(_job(output, assertions, options))).results[0]


def judge(
    output: Any,
    criteria: str | Sequence[str],
    *,
    context: str | Sequence[str] | None = None,
    min_score: float | None = None,
    **options: Unpack[GradeOptions],
) -> Result:
    """Have the `judge` grade one output by a rubric, or by criteria that each get one of the result's `assertions`."""
    return grade(output, specs.Judge(criteria, context=context, min_score=min_score), **options)


async def judge_async(
    output: Any,
    criteria: str | Sequence[str],
    *,
    context: str | Sequence[str] | None = None,
    min_score: float | None = None,
    **options: Unpack[GradeOptions],
) -> Result:
    """As `judge`, on the running loop."""
    return await grade_async(output, specs.Judge(criteria, context=context, min_score=min_score), **options)


def _job(output: Any, assertions: Sequence[Any], options: Mapping[str, Any]) -> Job:
    require_known(options, GradeOptions.__annotations__)
    if output is None:
        raise UsageError("The output is None, so there is nothing to grade.")
    if isinstance(output, bytes | bytearray):
        raise UsageError("The output is bytes. Decode it to text first.")
    keys = {"input": "", **options}
    calls = keys.pop("tool_calls", None)
    reply = output if calls is None else {"output": output, "tool_calls": calls}

    def given(_: Any) -> Any:
        return reply

    target = specs.PythonTarget(given, protocol="text" if calls is None else "json")
    shared: dict[str, Any] = {name: keys.pop(name) for name in _SUITE_KEYS if name in keys}
    job = Job(specs.Suite([{"id": "output", "assert": assertions, **keys}], target=target, **shared), {})
    if any(isinstance(one.spec, Latency) for case in job.suites[0].cases for one in case.assertions):
        raise UsageError("An output that is given has no time to measure, so `latency` would check nothing.")
    return job
