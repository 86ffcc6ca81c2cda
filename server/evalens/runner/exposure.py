"""Stops a case whose program would see what grades it.

Reading a suite finds most of these. A link, a variable or a template hides the rest until the candidate is frozen.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from evalens.formats.candidates import would_see
from evalens.formats.interface import beside
from evalens.model.assertions import Checker, CodeSpec, Compare
from evalens.model.fields import split_function
from evalens.model.suite import Case, Fault, Target
from evalens.runner.script import Check, Script


def exposure(caller: object, target: Target, case: Case, script: Script) -> Fault | None:
    if shown := getattr(caller, "shown_files", None):
        for path in ((case.row or case.place).file, *_grading_files(script.graded)):
            if path.resolve() in shown:
                return Fault(would_see(path), target.place)
    return None


def _grading_files(checks: Iterable[Check]) -> Iterator[Path]:
    for assertion, spec, _ in checks:
        names = [spec.file] if isinstance(spec, Compare | Checker) else []
        if isinstance(spec, CodeSpec):
            names += [getattr(spec, "source", None), split_function(getattr(spec, "function", None) or "")[0]]
        yield from (beside(assertion.place.file, name) for name in names if name and "\0" not in name)
