"""History, comparison, reports and proof from Python."""

import json
import runpy

import pytest

import evalens as ev
from history.helpers import VALIDATOR, case, data, suite
from support.project import SUITE
from support.servers import Reply, says


@pytest.fixture(autouse=True)
def in_project(project, monkeypatch):
    monkeypatch.chdir(project.root)


def in_code(answer):
    cases = [ev.Case(text, id=text, assertions=[ev.Contains(text)]) for text in "abcdef"]
    return ev.Suite(cases, target=ev.PythonTarget(answer, name="app"), metrics={"pass_rate": ev.Metric(min=0.5)})


def test_suites_in_code_are_compared_sharded_reported_and_proved_without_a_store(project):
    before, after = ev.run(in_code(lambda _: "abcd")), ev.run(in_code(lambda _: "bcdef"))
    comparison = ev.compare(before, after)
    assert not comparison and [one.result.case for one in comparison.regressions] == ["a"]
    assert (len(comparison.fixes), comparison.targets[0].p_value) == (2, 1) and "regression a" in str(comparison)
    assert ev.compare(after, after)

    before.write("before.json")
    gated = ev.run(in_code(lambda _: "bcdef"), baseline="before.json")
    assert after and not gated and "::error" in gated.render("github")
    VALIDATOR.validate(gated.to_json())

    merged = ev.History().report(*(ev.run(in_code(lambda _: "ab"), shard=f"{number}/2") for number in (1, 2)))
    assert (merged.exit_code, merged.summary.metrics[0].gate, merged["b"].passed) == (1, "missed", True)

    plan = ev.proof_plan(in_code(str), "It echoes.")
    assert ev.proof_bundle(ev.run(in_code(str)), plan=plan) and not ev.proof_bundle(after, plan=plan)
    plan.write("plan.json")
    assert ev.verify_proof("plan.json") == [] and not (project.root / ".evalens").exists()


def test_a_callable_is_known_by_its_source_and_not_by_its_address(project):
    def written(check):
        code = f"""
            from functools import partial
            import evalens as ev
            def long(output, *, least): return len(output) >= least
            check = {check}
            suite = ev.Suite([ev.Case(text, assertions=[check]) for text in ("abc", "defg")], target=lambda text: text)
            """
        return runpy.run_path(project.write("evals.py", code))["suite"]

    for check in ("lambda output: len(output) >= 3", "partial(long, least=3)"):
        first, same = written(check), written(check)
        plan = ev.proof_plan(first, "It says enough.")
        assert ev.proof_bundle(ev.run(same), plan=plan)
        assert ev.compare(ev.run(first), ev.run(same), strict=True)
        assert ev.History().report(ev.run(first, shard="1/2"), ev.run(same, shard="2/2"))
        weaker = written(check.replace("3", "0.5"))
        assert ev.proof_bundle(ev.run(weaker), plan=plan)["verdict"] == "inconclusive"


def test_the_sdk_and_the_cli_share_a_history(project):
    project.suite(suite(case("ok"), case("bad")))
    report, history = ev.run(SUITE, store=True), ev.History()
    assert [(one.info.id, one.info.origin, one.summary.failed) for one in history.runs()] == [
        (report.info.id, "sdk", 1)
    ]
    assert history.report().to_json() == data(project, "report") and "Got:" in history.report()["bad"].reason
    history.set_baseline("main", report)
    assert json.loads(history.export_baseline("main", "main.json")) == json.loads(
        project.cli("baseline", "export", "main").stdout
    )
    assert [one.case for one in ev.run(SUITE, failed=True, store=True)] == ["bad"]
    assert history.report(baseline="main") and not history.report(baseline="main", strict=True)
    assert history.report("main", baseline="main").render("csv").count('"same"') == 2
    assert len(history.prune(keep=0)) == 1
    with pytest.raises(ev.UsageError, match="is the baseline"):
        history.delete("latest")
    history.clear_baseline("main")
    assert (history.delete("latest"), history.runs(), history.baselines()) == ([report.info.id], [], [])


def test_an_interrupted_run_is_resumed(project, serve):
    model = serve(says("ok"), Reply("", 401), says("ok"))
    project.suite(suite(case("a"), case("b"), target=model.openai(), concurrency=1))
    assert ev.run(SUITE, store=True).summary.stopped
    with pytest.raises(TypeError, match="Unknown option `case`"):
        ev.History().resume(case="b")
    assert ev.History().resume().summary.passed == 2 and len(model.requests) == 3


@pytest.mark.parametrize("options", [{"shard": "3/2"}, {"failed": True}, {"strict": True}, {"baseline": "main"}])
def test_a_bad_option_is_refused(options):
    with pytest.raises(ev.UsageError):
        ev.run(in_code(str), **options)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda report: ev.History().report(report, strict=True), ev.UsageError),
        (lambda report: ev.compare(report, report).of_kind("not_assessed"), ev.UsageError),
        (lambda report: ev.run(SUITE, failed=report), ev.UsageError),
        (lambda report: ev.run_case(SUITE, "bad", shard="1/50"), TypeError),
    ],
)
def test_what_would_be_ignored_is_refused(project, call, error):
    project.suite(suite(case("bad")))
    report = ev.run(SUITE)
    with pytest.raises(error):
        call(report)
