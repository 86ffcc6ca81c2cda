"""The Python SDK. `evalens` exports these names, and those of `specs`."""

from evalens.model.results import Summary
from evalens.project.loading import Diagnostic, UsageError
from evalens.sdk.batch import SuiteError
from evalens.sdk.files import Files
from evalens.sdk.grading import GradeOptions, grade, grade_async, judge, judge_async
from evalens.sdk.job import CaseOptions, RunOptions
from evalens.sdk.parts import Assertion, Not, Target
from evalens.sdk.results import Grade, Plan, Report, Result
from evalens.sdk.running import check, dry_run, load, run, run_async, run_case, run_case_async, stream
from evalens.sdk.streaming import Stream

__all__ = [
    "Assertion",
    "CaseOptions",
    "Diagnostic",
    "Files",
    "Grade",
    "GradeOptions",
    "Not",
    "Plan",
    "Report",
    "Result",
    "RunOptions",
    "Stream",
    "SuiteError",
    "Summary",
    "Target",
    "UsageError",
    "check",
    "dry_run",
    "grade",
    "grade_async",
    "judge",
    "judge_async",
    "load",
    "run",
    "run_async",
    "run_case",
    "run_case_async",
    "stream",
]
