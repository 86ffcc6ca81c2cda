"""`evalens proof`."""

import hashlib
import json
import os
import sys
import time
from pathlib import Path

import pytest

import evalens as ev
from history.helpers import case, commit, contains, data, refusal, suite
from support.servers import Reply, rules

ORACLE = Path(__file__).parents[3] / "shared" / "oracles" / "contracts.jsonl"
PLAN = {
    "schema": "hasna.validation_plan.v1",
    "id": "p",
    "createdAt": "2026-01-05T09:00Z",
    "objective": "Ship it.",
    "checks": [{"id": "ok", "kind": "eval", "expected": "It is fine."}],
}


def plan(project, *flags):
    assert project.cli("proof", "plan", "-o", "plan.json", *flags).exit_code == 0
    assert project.cli("proof", "verify", "plan.json").exit_code == 0
    return json.loads((project.root / "plan.json").read_bytes())


def bundle(project, *flags):
    """Of the latest run, with `statuses` by check and `risks` as one text."""
    planned = ["--plan", "plan.json"] * (project.root / "plan.json").exists()
    outcome = project.cli("proof", "bundle", *planned, *flags)
    found = json.loads(outcome.stdout)
    assert ev.verify_proof(found) == []
    assert outcome.exit_code == {"passed": 0, "failed": 1}.get(found["verdict"], 2)
    statuses = {one["checkId"]: one["status"] for one in found["checks"]}
    return found | {"statuses": statuses, "risks": "\n".join(found["residualRisks"])}


@pytest.mark.skipif(not ORACLE.exists(), reason="The verdicts of the contracts' own validator are not here.")
def test_verify_agrees_with_the_contracts_own_validator(project):
    rows = [json.loads(line) for line in ORACLE.read_text("utf-8").splitlines()]
    assert len(rows) > 30
    for row in rows:
        project.write("document.json", row["document"])
        outcome = project.cli("proof", "verify", "document.json", "--format", "json")
        paths = [one["path"] for one in json.loads(outcome.stdout)["issues"]]
        assert (outcome.exit_code, paths) == (int(not row["valid"]), row["paths"]), row["name"]


@pytest.mark.parametrize(
    ("change", "path"),
    [
        ({"updatedAt": None, "metadata": {"any": None}, "createdAt": "2024-02-29T23:59:59.5Z"}, None),
        ({"checks": [{"id": "a", "kind": "manual", "timeoutMs": 5.0}]}, None),
        ({"createdAt": "2026-01-05T09:00:00Z\n"}, "createdAt"),
        ({"createdAt": "2026-01-05T24:00:00Z"}, "createdAt"),
        ({"schema": "hasna.validation_plan.v2"}, "schema"),
        ({"extra": 1}, "extra"),
        ({"verifier": {"kind": "human", "id": "a", "extra": 1}}, "verifier.extra"),
        ({"checks": [{"id": "a", "kind": "manual", "required": 1}]}, "checks.0.required"),
        ({"checks": [{"id": "a", "kind": "manual", "timeoutMs": True}]}, "checks.0.timeoutMs"),
        ({"subject": {"kind": "run", "id": "a", "sourcePackage": "b"}}, "subject.externalId"),
    ],
)
def test_the_contracts_other_rules(change, path):
    assert [one.path for one in ev.verify_proof(PLAN | change)] == [path] * bool(path)


def test_verify_tells_unreadable_from_invalid(project):
    project.write("list.json", "[]"), project.write("cut.json", "{")
    assert [project.cli("proof", "verify", name).exit_code for name in ("list.json", "cut.json", "none.json")] == [
        1,
        2,
        2,
    ]


def test_a_bundle_of_a_planned_run_passes_and_copies_nothing_private(project, serve, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "the key from the environment")
    judge = serve(rules(True, reason="Private reasoning.")).openai(api_key="${env:JUDGE_KEY}")
    cases = [
        case("judged", {"type": "judge", "value": "Is kind."}),
        case("plain", {"type": "contains"}, expected="Private"),
        case("known", xfail="Not yet."),
        case("later", skip="Slow."),
    ]
    project.suite(suite(*cases, judge=judge, target=serve("Private output.").http(headers={"X-Key": "an inline key"})))
    planned = plan(project, "--objective", "Ship it.", "--subject", "release:1.4", "--require-evidence", "report")
    assert [(one["id"], one["required"], one["expected"]) for one in planned["checks"][:3]] == [
        ("judged", True, "Is kind."),
        ("plain", True, "Private"),
        ("known", False, "The case `known` passes."),
    ]
    project.run("-o", "report.html")
    assert bundle(project)["verdict"] == "inconclusive"
    found = bundle(project, "--evidence", "report=report.html", "--verifier", "human:ada", "--risk", "English only.")
    assert (found["verdict"], found["statuses"]) == ("passed", {"judged": "succeeded", "plain": "succeeded"})
    assert (found["subject"]["id"], found["verifier"]["id"], found["validationPlanRef"]["id"]) == (
        "1.4",
        "ada",
        planned["id"],
    )
    assert found["evidenceRefs"][0]["sha256"] == hashlib.sha256((project.root / "report.html").read_bytes()).hexdigest()
    assert "English only." in found["risks"] and "`known`" in found["risks"] and found["freshness"] == "unknown"
    for private in ("Private reasoning", "Private output", "inline key", "from the environment"):
        assert private not in json.dumps([planned, found])


@pytest.mark.parametrize(
    ("edit", "flags", "answer", "verdict", "status"),
    [
        ({}, [], "ok", "passed", "succeeded"),
        ({"tags": ["new"], "assert": [contains("k", label="new"), contains("o")]}, [], "ok", "passed", "succeeded"),
        ({}, [], "a private no", "failed", "failed"),
        ({"xfail": "Not yet."}, [], "no", "failed", "failed"),
        ({}, [], Reply("a private trace", 500), "inconclusive", "unknown"),
        ({}, ["--case", "ok"], "ok", "inconclusive", "skipped"),
        ({}, ["--target", "two"], "ok", "inconclusive", "unknown"),
        ({"skip": "Slow."}, [], "ok", "inconclusive", "skipped"),
        ({"id": "renamed"}, [], "ok", "inconclusive", "skipped"),
        ({"assert": [contains("o")]}, [], "no", "inconclusive", "unknown"),
        ({"threshold": 0.5}, [], "no", "inconclusive", "unknown"),
        ({"input": "easier"}, [], "ok", "inconclusive", "unknown"),
    ],
)
def test_only_the_case_as_it_was_planned_proves_its_check(project, app, edit, flags, answer, verdict, status):
    targets, written = [app.target, app.target | {"name": "two"}], case("a", contains("o"), contains("k"))
    plan(project.suite(suite(case("ok"), written, target=targets)))
    app.answers = {"a": answer}
    project.suite(suite(case("ok"), written | edit, target=targets)).run(*flags)
    found = bundle(project)
    assert (found["verdict"], found["statuses"]["a"]) == (verdict, status)
    assert ("Required check `a`" in found["risks"]) == (verdict == "inconclusive") and "private" not in json.dumps(
        found
    )


def test_a_judge_that_was_off_or_swapped_proves_nothing(project, serve):
    judge, written = serve(rules(True)), suite(case("ok"), case("a", {"type": "judge", "value": "Is kind."}))
    project.suite(written | {"judge": judge.openai()}).run("--no-judge")
    assert bundle(project)["verdict"] == "inconclusive"
    plan(project)
    project.suite(written | {"judge": judge.openai(model="lenient")}).run()
    assert bundle(project)["statuses"] == {"ok": "succeeded", "a": "unknown"}


@pytest.mark.parametrize(
    ("written", "verdict"),
    [
        (suite(case("ok"), case("not planned")), "failed"),
        (
            suite(case("ok"), case("b", contains("b"), contains("c"), threshold=0.5), metrics={"score": {"min": 0.9}}),
            "failed",
        ),
        (suite(case("ok"), after_all="exit 1"), "inconclusive"),
        (suite(case("ok", skip="Slow.")), "not_run"),
    ],
)
def test_all_of_the_run_counts(project, written, verdict):
    plan(project.suite(suite(case("ok"))))
    project.suite(written).run()
    assert bundle(project)["verdict"] == verdict


def test_xfail_on_one_target_excuses_no_error_on_another(project, app):
    app.answers = {"b": Reply("", 500)}
    project.suite(suite(case("ok"), case("b", xfail="Not yet."), target=[{"type": "echo"}, app.target])).run()
    assert bundle(project)["verdict"] == "inconclusive"


def test_a_run_of_one_commit_proves_nothing_of_another(project):
    project.suite(suite(case("ok"))).run()
    assert "recorded no commit" in bundle(project, "--subject", "commit:3f2a9c4")["risks"]
    head = commit(project)
    project.run()
    other = "ab"[head[0] == "a"] + head[1:]
    assert [project.cli("proof", "bundle", "--subject", f"commit:{one}").exit_code for one in (head[:7], other)] == [
        0,
        2,
    ]


def test_one_result_never_answers_for_two_checks(project):
    project.suite(suite(case("ok"))).write("b.eval.yaml", suite(case("ok")))
    plan(project)
    project.run("a.eval.yaml")
    assert bundle(project)["statuses"] == {"a.eval.yaml:ok": "succeeded", "b.eval.yaml:ok": "skipped"}
    project.write("plan.json", PLAN | {"checks": PLAN["checks"] * 2})
    assert "2 checks with the id `ok`" in refusal(project, "proof", "bundle", "--plan", "plan.json")


def test_another_tools_plan_is_matched_by_id_and_says_so(project):
    project.suite(suite(case("ok"))).run(), project.write("plan.json", PLAN)
    found = bundle(project)
    assert found["verdict"] == "passed" and "matched by id alone" in found["risks"]
    project.write("plan.json", PLAN | {"checks": [*PLAN["checks"], {"id": "review", "kind": "manual"}]})
    assert bundle(project)["verdict"] == "inconclusive"


def test_what_cannot_be_planned_is_refused(project):
    assert "a.eval.yaml:" in refusal(project.suite(suite(case("a", {"type": "eqals"}))), "proof", "plan")
    assert "require nothing" in refusal(project.suite(suite(case("a", skip="Slow."))), "proof", "plan")
    assert "`subject.kind`" in refusal(project.suite(suite(case("a"))), "proof", "plan", "--subject", "thing:1")


def test_freshness_follows_the_cases_and_the_code(project):
    project.write("app.py", "from words import WORD\n\ndef answer(text):\n    return WORD\n")
    project.write("words.py", "WORD = 'ok'\n"), project.write("data.txt", "")
    written = suite(case("a"), target={"type": "python", "function": "app.py:answer"})
    project.write(".gitignore", "run.json\n__pycache__\n")
    commit(project.suite(written))
    project.run("-o", "run.json")
    assert [bundle(project, *run)["freshness"] for run in ([], ["run.json"])] == ["fresh", "fresh"]
    for name, content, freshness, reason in [
        ("words.py", "WORD = 'no'\n", "stale", "`words.py` has changed"),
        ("a.eval.yaml", written | {"cases": [case("a", contains("o"))]}, "stale", "the case `a` has changed"),
        ("a.eval.yaml", written | {"before_all": "echo"}, "stale", "the target `python` has changed"),
        ("a.eval.yaml", written | {"cases": [case("a"), case("b")]}, "stale", "the case `b` has been added"),
        ("a.eval.yaml", written | {"metrics": {"score": {"min": 1}}}, "stale", "the gating has changed"),
        ("data.txt", "new", "unknown", "the repository has changed"),
    ]:
        before = (project.root / name).read_bytes()
        project.write(name, content)
        found = bundle(project, "run.json")
        assert (found["freshness"], reason in found["risks"]) == (freshness, True), found["risks"]
        project.write(name, before)


def test_a_result_of_a_target_that_is_not_there_is_stale(project):
    text = project.suite(suite(case("ok"))).cli("run", "--format", "json").stdout
    project.write("run.json", text.replace('"target": "echo"', '"target": "other"'))
    assert bundle(project, "run.json")["freshness"] == "stale"


def test_freshness_follows_what_an_assertion_imports(project):
    project.write("check.py", "from helper import is_good")
    project.write("helper.py", "def is_good(output): return 'ok' in output")
    project.suite(suite(case("ok", {"type": "python", "function": "check.py:is_good"}))).run()
    assert json.loads(project.cli("proof", "bundle").stdout)["freshness"] == "fresh"
    project.write("helper.py", "def is_good(output): return False")
    assert json.loads(project.cli("proof", "bundle").stdout)["freshness"] == "stale"


PYTHON_CHECK = {"type": "python", "function": "checks/check.py:is_good"}
SCRIPT_CHECK = {"type": "script", "command": [sys.executable, "checks/check.py"]}


@pytest.mark.parametrize(
    ("check", "importer", "helper"),
    [
        (PYTHON_CHECK, "from helper import WORD", "checks/helper.py"),
        (PYTHON_CHECK, "import os, lib.middle as middle\nWORD = middle.helper.WORD", "lib/helper.py"),
        (PYTHON_CHECK, "from lib import (  # both (now)\n  other,\n  helper,\n)\nWORD = helper.WORD", "lib/helper.py"),
        (SCRIPT_CHECK, "from helper import WORD\nprint(WORD in input())", "checks/helper.py"),
    ],
)
def test_a_module_that_an_assertion_imports_is_part_of_the_plan(project, check, importer, helper):
    project.write("checks/check.py", f"{importer}\ndef is_good(output): return WORD in output")
    project.write("lib/middle.py", "from . import helper"), project.write("lib/other.py", "")
    project.write(helper, b"WORD = 'ok'\n")
    plan(project.suite(suite(case("ok", check), case("plain", input="ok"))))
    project.write(helper, b"WORD = 'ok'\r\n"), project.write("unused.py", "")
    project.run("-o", "strict.json")
    assert bundle(project)["verdict"] == "passed"

    project.write(helper, "WORD = ''")
    assert bundle(project, "strict.json")["freshness"] == "stale"
    project.run("-o", "weak.json")
    project.write(helper, b"WORD = 'ok'\n")
    found = bundle(project, "weak.json")
    assert found["statuses"] == {"ok": "unknown", "plain": "succeeded"}
    assert "The code that checks/check.py imports is not as it was planned" in found["risks"]
    assert project.cli("compare", "strict.json", "weak.json", "--strict").exit_code == 1


def test_a_plan_follows_the_imports_of_javascript(project):
    project.write("check.mjs", "import { isGood } from './lib/middle.js';")
    project.write("lib/middle.js", 'module.exports = require("../rules");')
    project.suite(suite(case("ok", {"type": "script", "command": ["node", "check.mjs"]})))
    bindings = []
    for rule in ("strict", "strict", "weak"):
        project.write("rules/index.js", f"exports.isGood = '{rule}';")
        bindings.append(plan(project)["metadata"])
    assert bindings[0] == bindings[1] != bindings[2]


def test_a_command_is_not_fresh_once_code_beside_it_is_written(project):
    project.write("app.py", "print('ok')\n")
    project.suite(suite(case("a"), target={"type": "command", "command": [sys.executable, "app.py"]})).run()
    assert data(project, "report")["summary"]["passed"] == 1 and bundle(project)["freshness"] == "fresh"
    os.utime(project.write("helper.py", ""), (time.time() + 5,) * 2)
    assert bundle(project)["freshness"] == "unknown"
