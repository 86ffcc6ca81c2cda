"""Writes down which cases must pass, each bound to what it asks and checks now."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NotRequired

from typing_extensions import TypedDict

from evalens.model.assertions import Judge
from evalens.model.finished import suite_names
from evalens.model.suite import Case, Fault, Suite
from evalens.project.loading import UsageError
from evalens.proof import contracts
from evalens.proof.pointers import OURS, check_ids, document
from evalens.reports.paths import shown_place
from evalens.reports.text import cut
from evalens.runner.definitions import Graders, define
from evalens.store.codec import relative_name
from evalens.store.portable import validated
from evalens.syntax.values import as_text

# Of a check's `expected`, which is only for a reader.
_LONGEST = 2000


class Binding(TypedDict):
    """What a check stands for. The contract has no field for it, so it is in the plan's `metadata`."""

    suite: str
    case: str
    fingerprint: str
    targets: list[str]
    graders: NotRequired[dict[str, str]]


def make_plan(
    suites: Sequence[Suite], objective: str, parties: Mapping[str, Any], evidence_kinds: Sequence[str]
) -> dict[str, Any]:
    """`suites` have been through `select`. Raises UsageError."""
    cases: list[Case] = []
    bindings: list[Binding] = []
    names = suite_names((suite.root, relative_name(suite.file, suite.root)) for suite in suites)
    for suite, name in zip(suites, names, strict=True):
        if suite.errors:
            raise _mistake(suite.errors[0])
        graders = Graders(suite)
        for case, definition in define(suite):
            if isinstance(definition, Fault):
                if case.skip:
                    continue
                raise _mistake(definition)
            targets = [one.name for one in suite.targets_of(case) if one]
            binding = Binding(suite=name, case=case.id, fingerprint=definition.fingerprint, targets=targets)
            if used := graders.of([case]):
                binding["graders"] = used
            cases.append(case)
            bindings.append(binding)
    if all(case.skip or case.xfail for case in cases):
        raise UsageError("Every case is marked `skip` or `xfail`, so the plan would require nothing.")
    ids = check_ids([(one["suite"], one["case"]) for one in bindings])
    checks = [
        {"id": name, "kind": "eval", "required": not (case.skip or case.xfail), "expected": _expected(case)}
        for name, case in zip(ids, cases, strict=True)
    ]
    metadata = {OURS: {"kind": "validation_plan", "checks": dict(zip(ids, bindings, strict=True))}}
    fields = {"objective": objective, **parties, "requiredEvidenceKinds": list(evidence_kinds), "checks": checks}
    return document(contracts.PLAN, fields | {"metadata": metadata})


def _mistake(fault: Fault) -> UsageError:
    return UsageError(f"A plan needs sound cases. {shown_place(fault.place)}: {fault.message}")


def _expected(case: Case) -> str:
    """For a reader: its `expected`, else its judges' rubrics, else its labels."""
    specs = [one.spec for one in case.all_assertions]
    rubrics: list[str] = []
    for spec in specs:
        if isinstance(spec, Judge) and spec.value:
            rubrics += map(as_text, spec.value if isinstance(spec.value, list) else [spec.value])
    labels = dict.fromkeys(spec.label for spec in specs if spec.label)
    choices = "" if case.expected is None else as_text(case.expected), "; ".join(rubrics), "; ".join(labels)
    # A template says nothing to a reader.
    found = next((text.strip() for text in choices if text.strip() and "{{" not in text), None)
    return cut(found or f"The case `{case.id}` passes.", _LONGEST)


def read_bindings(plan: contracts.Plan) -> dict[str, Binding] | None:
    """By the ids of their checks. None for a plan that another tool made."""
    if (ours := plan.get("metadata", {}).get(OURS)) is None:
        return None
    try:
        return validated(dict[str, Binding], ours.get("checks") if isinstance(ours, dict) else None)
    except ValueError as error:
        raise UsageError(f"The plan's `metadata.{OURS}.checks` is damaged: {error}.") from None
