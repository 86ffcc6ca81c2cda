"""Holds a run against a plan. No output, message or reasoning is copied: any of them may hold what is private."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct

from evalens import __version__
from evalens.model.finished import FinishedRun, names_of
from evalens.model.results import Result
from evalens.project.loading import UsageError
from evalens.proof import contracts
from evalens.proof.freshness import freshness
from evalens.proof.plan import Binding, read_bindings
from evalens.proof.pointers import OURS, check_ids, document
from evalens.reports.json_report import info_json
from evalens.reports.words import gate_text
from evalens.store.codec import relative_name

_STATUSES = {"passed": "succeeded", "failed": "failed", "inconclusive": "unknown", "not_run": "skipped"}
_HASH = re.compile("[0-9a-f]{4,64}")
EXIT_CODES = {"passed": 0, "failed": 1, "inconclusive": 2, "not_run": 2}


class _Check(Struct):
    id: str
    is_required: bool
    # One for each target.
    results: Sequence[Result] = ()
    # What the plan bound it to, and the conditions of its suite in the run.
    binding: Binding | None = None
    conditions: Mapping[str, str] = {}

    @property
    def is_waived(self) -> bool:
        """No plan requires it, and it did not run, or is marked `skip` or `xfail`."""
        marked = (one.is_excused or (one.status == "skipped" and one.definition is None) for one in self.results)
        return not self.is_required and (not self.results or any(marked))

    def judge(self) -> tuple[contracts.Status, str]:
        ran = [one for one in self.results if one.definition or one.status != "skipped"]
        if not ran:
            return "skipped", "It did not run."
        if binding := self.binding:
            if any(one.definition and one.definition.fingerprint != binding["fingerprint"] for one in ran):
                return "unknown", "Its case has changed since the plan was made, so its result proves nothing."
            for role, planned in binding.get("graders", {}).items():
                if self.conditions.get(role) != planned:
                    return "unknown", f"The {role} is not as it was planned, so its result proves nothing."
        if failed := [one.target for one in ran if one.status == "failed"]:
            return "failed", f"It failed on {', '.join(failed)}."
        if unsure := [one for one in self.results if one.status != "passed" or one.up_to is not None]:
            why = "ended in an error" if unsure[0].status == "error" else "was not checked in full"
            where = f" on {unsure[0].target}" if unsure[0].target else ""
            return "unknown", f"It {why}{where}."
        planned_targets, targets = binding["targets"] if binding else [], {one.target for one in ran}
        if missing := [name for name in planned_targets if name not in targets]:
            return "unknown", f"It did not run on {', '.join(missing)}."
        return "succeeded", f"It passed on {', '.join(one.target for one in ran)}."


def make_bundle(
    run: FinishedRun,
    plan: Any,
    parties: Mapping[str, Any],
    evidence: Sequence[Mapping[str, Any]],
    risks: Sequence[str],
) -> dict[str, Any]:
    """`plan` is a document or None. Raises UsageError."""
    if not run.info.id:
        raise UsageError("An exported baseline is no run, so it proves nothing.")
    entries, kept, doubts = [], [], []
    for check in _checks(run, plan):
        status, summary = check.judge()
        if status in ("skipped", "unknown") or check.is_waived:
            doubts.append(f"{'Required check' if check.is_required else 'Check'} `{check.id}`: {summary}")
        if not check.is_waived:
            kept.append(check)
            entries.append(
                {"checkId": check.id, "status": status, "summary": summary, "evidenceRefs": _evidence(run, check)}
            )
    for gate in run.summary.metrics:
        if gate.gate in ("missed", "undecided"):
            status = "failed" if gate.gate == "missed" else "unknown"
            entries.append({"checkId": f"gate:{gate.name}:{gate.target}", "status": status, "summary": gate_text(gate)})
    named = _parties(run, plan, parties)
    gaps = list(_gaps(run, plan, evidence, named["subject"]))
    statuses = {one["status"] for one in entries}
    if run.summary.checked_nothing:
        verdict, entries = "not_run", []
    elif "failed" in statuses:
        verdict = "failed"
    else:
        verdict = "passed" if statuses == {"succeeded"} and not gaps else "inconclusive"
    state, reasons = freshness(run)
    fields = {
        **named,
        "status": _STATUSES[verdict],
        "verdict": verdict,
        "freshness": state,
        "residualRisks": [*risks, *doubts, *gaps, *_caveats(run, plan, kept, named["subject"]), *reasons],
        "evidenceRefs": list(map(dict, evidence)),
        "checks": entries,
        "metadata": {OURS: _metadata(run, kept)},
    }
    return document(contracts.BUNDLE, fields)


def _checks(run: FinishedRun, plan: Any) -> list[_Check]:
    """The plan's, and then one for each other case of the run."""
    suites = {one.name: one for one in run.info.suites}
    # By a suite's name and a case's id. Each is taken out once a check has it.
    unclaimed: defaultdict[tuple[str, str], list[Result]] = defaultdict(list)
    for suite in suites.values():
        for result in run.by_suite[suite.file]:
            unclaimed[suite.name, result.case].append(result)
    keys = dict(zip(check_ids(list(unclaimed)), unclaimed, strict=True))
    # A plan of several projects may know a suite by a longer name.
    known_as = {name: one for one in suites.values() for name in names_of(one.root, relative_name(one.file, one.root))}
    known_as |= suites
    bindings = None if plan is None else _bindings(plan)
    checks = []
    for planned in () if plan is None else plan["checks"]:
        check = _Check(planned["id"], planned.get("required", True))
        if bindings is None:
            if planned["kind"] == "eval" and (key := keys.get(check.id)):
                check.results = unclaimed.pop(key, [])
        elif (binding := bindings.get(check.id)) and (found := known_as.get(binding["suite"])):
            check.binding, check.conditions = binding, found.conditions
            check.results = unclaimed.pop((found.name, binding["case"]), [])
        checks.append(check)
    taken = {one.id for one in checks}
    for name, key in keys.items():
        if key in unclaimed:
            checks.append(_Check(":".join(key) if name in taken else name, False, unclaimed[key]))
    return checks


def _bindings(plan: Any) -> dict[str, Binding] | None:
    """Raises UsageError unless it is a plan that can be used."""
    if found := contracts.breaches(plan):
        raise UsageError(f"The plan is not valid. {found[0]}")
    if plan["schema"] != contracts.PLAN:
        raise UsageError(f"That is a proof bundle, and not a {contracts.PLAN}.")
    name, count = Counter(one["id"] for one in plan["checks"]).most_common(1)[0]
    if count > 1:
        raise UsageError(
            f"The plan has {count} checks with the id `{name}`, and one result must not answer for them all."
        )
    return read_bindings(plan)


def _evidence(run: FinishedRun, check: _Check) -> list[dict[str, str]]:
    return [
        {
            "id": f"{run.info.id}:{check.id}" + (f":{one.target}" if len(check.results) > 1 else ""),
            "kind": "test_result",
            "summary": f"{one.case} on {one.target}: {one.status}",
        }
        for one in check.results
        if one.status != "skipped"
    ]


def _gaps(run: FinishedRun, plan: Any, evidence: Sequence[Mapping[str, Any]], subject: Any) -> Iterator[str]:
    """What keeps a bundle from passing, though no check says so."""
    claimed, commit = str(subject.get("id")).lower(), run.info.commit
    if subject.get("kind") == "commit" and _HASH.fullmatch(claimed) and commit and not commit.id.startswith(claimed):
        yield f"The subject is the commit {claimed}, but the run was of {commit}."
    if run.summary.stopped:
        yield "The run did not finish."
    if run.summary.faults:
        yield "The run had an error that belongs to no case."
    # Its check is waived if it failed on another target.
    if any(one.xfail and one.status == "error" for one in run.results):
        yield "A case that is marked `xfail` ended in an error."
    kinds = {"test_result", *(one.get("kind") for one in evidence)}
    for kind in plan.get("requiredEvidenceKinds", ()) if plan else ():
        if kind not in kinds:
            yield f"The plan requires evidence of the kind `{kind}`, and there is none."


def _caveats(run: FinishedRun, plan: Any, checks: list[_Check], subject: Any) -> Iterator[str]:
    if plan is None:
        yield "There is no plan, so nothing says which checks were required."
        yield from (f"Only a part of `{one.name}` ran." for one in run.info.suites if not one.is_whole)
    elif OURS not in plan.get("metadata", {}):
        yield "The plan has no fingerprints, so its checks were matched by id alone, and may have been weakened since."
    if subject.get("kind") == "commit" and not run.info.commit:
        yield "The run recorded no commit, so nothing shows that it was of the subject."
    if run.info.commit and run.info.commit.is_dirty:
        yield "The run was made with changes that were not committed."
    if run.info.conditions.get("outputs") == "stored":
        yield "The run graded stored outputs, and called no target."
    yield from (f"Check `{one.id}` is flaky." for one in checks if any(result.is_flaky for result in one.results))


def _parties(run: FinishedRun, plan: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """The plan's verifier says who should verify, and not who did."""
    name = ", ".join(one.name for one in run.info.suites) or "run"
    subject = {"kind": "run", "id": run.info.id, "name": name, "externalId": run.info.id, "sourcePackage": OURS}
    found = {"subject": subject, "verifier": {"kind": "system", "id": OURS, "name": f"evalens {__version__}"}}
    if plan:
        found["subject"] = plan.get("subject", subject)
        found["validationPlanRef"] = {"kind": "verification", "id": plan["id"]}
    return found | dict(given)


def _metadata(run: FinishedRun, checks: list[_Check]) -> dict[str, Any]:
    def result(one: Result) -> dict[str, Any]:
        assertions = [{"type": grade.type, "status": grade.status, "score": grade.score} for grade in one.assertions]
        found = {"target": one.target, "status": one.status, "score": one.score, "costUsd": one.cost_usd}
        return found | {"fingerprint": one.definition and one.definition.fingerprint, "assertions": assertions}

    suites = {
        suite.name: {"targets": {name: one._asdict() for name, one in suite.targets.items()}, **suite.conditions}
        for suite in run.info.suites
    }
    results = {check.id: list(map(result, check.results)) for check in checks if check.results}
    return {"kind": "proof_bundle", "run": info_json(run.info), "suites": suites, "results": results}
