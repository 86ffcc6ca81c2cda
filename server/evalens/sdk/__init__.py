"""The Python SDK. `evalens` exports these names, and those of `specs`."""

from evalens.project.loading import Diagnostic, UsageError
from evalens.sdk.batch import SuiteError
from evalens.sdk.comparing import Comparison, compare
from evalens.sdk.files import Files
from evalens.sdk.grading import GradeOptions, grade, grade_async, judge, judge_async
from evalens.sdk.history import History
from evalens.sdk.options import CaseOptions, RunOptions
from evalens.sdk.parts import Assertion, Not, Target
from evalens.sdk.proof import Proof, proof_bundle, proof_plan, verify_proof
from evalens.sdk.results import Plan, Report
from evalens.sdk.running import check, dry_run, load, run, run_async, run_case, run_case_async, stream
from evalens.sdk.streaming import Stream
from evalens.sdk.verdicts import Attempt, Grade, Result, Summary
from evalens.store.database import StoreError

__all__ = [
    "Assertion",
    "Attempt",
    "CaseOptions",
    "Comparison",
    "Diagnostic",
    "Files",
    "Grade",
    "GradeOptions",
    "History",
    "Not",
    "Plan",
    "Proof",
    "Report",
    "Result",
    "RunOptions",
    "StoreError",
    "Stream",
    "SuiteError",
    "Summary",
    "Target",
    "UsageError",
    "check",
    "compare",
    "dry_run",
    "grade",
    "grade_async",
    "judge",
    "judge_async",
    "load",
    "proof_bundle",
    "proof_plan",
    "run",
    "run_async",
    "run_case",
    "run_case_async",
    "stream",
    "verify_proof",
]
