"""`budget_usd` and `--dry-run`."""

import json
import time

import pytest

from running.helpers import ECHO, OK, case, cases, reporting, run
from support.servers import HANG, says

# A reply of 10 tokens costs a cent.
CENT = {"price": {"input": 0, "output": 1000}, "max_tokens": 10}
JUDGED = [{"type": "judge", "value": "Good."}]
PASS_OK = says('{"reason": "ok", "pass": true, "score": 1}', usage=(0, 10))


@pytest.mark.parametrize(
    ("rows", "passed"),
    [
        (cases(100), 5),
        (cases(100, checks=JUDGED), None),
        (cases(1, repeat=100), 0),
        ([{"turns": [{"input": "a"}] * 9, "assert": [OK]}], 0),
    ],
    ids=["cases", "judges", "repeats", "turns"],
)
def test_the_cap_holds_under_concurrency(project, serve, rows, passed):
    server = serve(PASS_OK)
    model = server.openai(**CENT)
    report = run(project, target=model, judge=model, budget_usd=0.05, concurrency=8, cases=rows)
    assert (len(server.requests), report.summary["cost_usd"], report.exit_code) == (5, 0.05, 2)
    assert set(report.statuses) <= {"passed", "skipped"}
    assert passed in (None, report.summary["passed"])
    assert "budget of $0.05" in report.results[-1]["message"]
    assert "budget" in report.summary["stopped"]


def test_it_waits_for_calls_in_flight_before_giving_up(project, serve):
    target = serve(says("ok", usage=(0, 1))).openai(**CENT)
    report = run(project, target=target, budget_usd=0.02, concurrency=8, cases=cases(10))
    assert (report.exit_code, report.summary["cost_usd"]) == (0, 0.01)


def test_a_budget_sends_a_token_limit(project, serve):
    server = serve(says("ok"))
    assert run(project, "--budget", 1, target=server.openai(price={"input": 1, "output": 1})).exit_code == 0
    assert server.requests[0].json["max_tokens"] == 4096


@pytest.mark.parametrize("reply", [says("ok", usage=None), HANG])
def test_a_call_of_unknown_cost_is_charged_its_worst_case(project, serve, reply):
    target = serve(reply).openai(**CENT, timeout=0.5)
    assert run(project, target=target, budget_usd=0.02, cases=cases(5)).summary["skipped"] == 3


def test_a_resumed_run_remembers_what_it_was_charged_for_calls_of_unknown_cost(project, serve):
    server = serve(says("ok", usage=None))
    run(project, target=server.openai(**CENT), budget_usd=0.025, cases=cases(5))
    assert [project.run("--resume").exit_code for _ in range(2)] == [2, 2]
    assert len(server.requests) == 2


@pytest.mark.parametrize("unpriced", ["target", "judge"])
def test_an_unknown_price_is_an_error_before_any_call(project, serve, unpriced):
    server = serve(PASS_OK)
    models = {"target": server.openai(**CENT), "judge": server.openai(**CENT), unpriced: server.openai()}
    report = run(project, **models, budget_usd=1, cases=[case("a"), case("b", checks=JUDGED)])
    assert (report.statuses, server.requests) == (["error", "error"], [])
    assert "`price`" in report["a"]["message"]


def test_an_app_that_reports_its_cost_goes_alone_first(project, serve):
    def first(request):
        time.sleep(0.2)
        return {"output": "ok" if len(server.requests) == 1 else "crowded", "cost_usd": 0.01}

    server = serve(first, {"output": "ok", "cost_usd": 0.01})
    report = run(project, target=reporting(server), budget_usd=0.05, concurrency=8, cases=cases(100))
    assert (len(server.requests), report.summary["passed"], report.exit_code) == (5, 5, 2)


def test_an_app_that_reports_no_cost_is_said_to_be_uncounted(project, serve):
    report = run(project, target=serve("ok").http(), budget_usd=0.01, cases=cases(3))
    assert (report.exit_code, report.summary["cost_usd"]) == (0, None)
    assert "not counted" in report.summary["warnings"][0]["message"]
    assert any("budget" in one["message"] for one in project.check())


def test_a_dry_run_lists_the_calls_and_makes_none(project, serve):
    server = serve(PASS_OK)
    rows = [case("a", checks=[OK, *JUDGED], repeat=2), case("b", skip="Later.")]
    model = server.openai(**CENT, api_key="${env:NOT_SET}")
    project.suite({"target": [model, ECHO], "judge": model, "before_all": "echo > ran", "cases": rows})

    def totals(*arguments):
        summary = json.loads(project.cli("run", "--dry-run", "--format", "json", *arguments).stdout)["summary"]
        return summary["calls"], summary["judge_calls"], summary["estimate_usd"]

    assert totals()[:2] == (4, 4)
    assert totals("--no-judge") == (4, 0, 0.02)
    assert "a on mock: 2 calls to the target, 2 calls to the judge, about $" in project.cli("run", "--dry-run").stdout
    assert (server.requests, (project.root / "ran").exists()) == ([], False)


def test_the_budget_goes_on_finishing_cases_before_starting_more(project, serve):
    model = serve(PASS_OK).openai(**CENT)
    report = run(project, target=model, judge=model, budget_usd=0.1, concurrency=16, cases=cases(30, checks=JUDGED))
    assert (report.summary["passed"], report.summary["cost_usd"]) == (5, 0.1)
