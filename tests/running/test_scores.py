"""Thresholds, repeats, metrics, gates and the exit code."""

import threading

import pytest

from running.helpers import OK, case, cases, run, said
from support.servers import Reply, rules

NO = {"type": "contains", "value": "no"}
# A case that ends in each way.
KINDS = {
    "p": {},
    "f": {"checks": [NO]},
    "e": {"checks": [{"type": "cost", "max": 1}]},
    "s": {"skip": "Later."},
    "x": {"checks": [NO], "xfail": "Known."},
    "X": {"checks": [{"type": "cost", "max": 1}], "xfail": "Known."},
}


def mix(letters):
    return [case(f"c{index}", **KINDS[letter]) for index, letter in enumerate(letters)]


def metric(report, name):
    (found,) = (one for one in report.summary["metrics"] if one["name"] == name)
    return found


@pytest.mark.parametrize(
    ("checks", "keys", "status", "score"),
    [
        ([OK, NO], {}, "failed", 0.5),
        ([OK | {"weight": 1e20}, NO], {}, "failed", 1),
        ([OK | {"weight": 3}, NO], {"threshold": 0.75}, "passed", 0.75),
        ([OK | {"weight": 3}, NO], {"threshold": 0.76}, "failed", 0.75),
        ([OK | {"weight": 3}, NO | {"required": True}], {"threshold": 0.5}, "failed", 0.75),
        ([{"type": "levenshtein", "value": "ox", "max": 1}], {}, "passed", 1),
        ([{"type": "levenshtein", "value": "ox", "max": 1}], {"threshold": 0.6}, "failed", 0.5),
    ],
)
def test_a_cases_score(project, checks, keys, status, score):
    result = run(project, cases=[case(checks=checks, **keys)]).result
    assert (result["status"], result["score"]) == (status, score)


@pytest.mark.parametrize(
    "keys",
    [
        {"threshold": 0},
        {"threshold": 80},
        {"repeat": 2.5},
        {"min_passes": 0},
        {"min_passes": 2},
        {"checks": []},
        {"id": "a"},
    ],
)
def test_a_malformed_case_is_an_error_and_the_others_run(project, keys):
    report = run(project, cases=[case(), case(**{"id": "b", **keys})])
    assert (report.statuses, report.exit_code) == (["passed", "error"], 2)


@pytest.mark.parametrize(
    ("letters", "code"), [("pp", 0), ("pf", 1), ("pe", 2), ("fe", 2), ("ps", 0), ("s", 2), ("px", 0), ("pX", 2)]
)
def test_the_exit_code(project, letters, code):
    assert run(project, cases=mix(letters)).exit_code == code


@pytest.mark.parametrize(
    ("letters", "gate", "code"),
    [
        ("pppf", "held", 0),
        ("pppe", "held", 0),
        ("pppfxxss", "held", 0),
        ("ppff", "missed", 1),
        ("pffe", "missed", 1),
        ("ppfe", "undecided", 2),
        ("x", "undecided", 2),
    ],
)
@pytest.mark.parametrize("name", ["pass_rate", "score"])
def test_a_gate_decides_the_exit_code(project, name, letters, gate, code):
    report = run(project, cases=mix(letters), metrics={name: {"min": 0.75}})
    assert (metric(report, name)["gate"], report.exit_code) == (gate, code)
    assert report.summary["failed"] == letters.count("f") + letters.count("x")


def test_a_partial_selection_judges_no_gate(project):
    report = run(project, "--case", "c0", "--case", "c1", cases=mix("pfp"), metrics={"pass_rate": {"min": 0.1}})
    assert (metric(report, "pass_rate")["gate"], report.exit_code) == ("not judged", 1)


def test_a_gate_on_a_label_can_fail_a_run_whose_cases_pass(project):
    row = case(checks=[OK, NO | {"label": "tone"}], threshold=0.5)
    report = run(project, cases=[row], metrics={"tone": {"min": 0.5}})
    assert (report.statuses, report.exit_code) == (["passed"], 1)


def test_an_xfail_that_passes_warns(project):
    report = run(project, cases=[case(xfail="Known.")])
    assert report.exit_code == 0
    assert "marked `xfail`" in report.summary["warnings"][0]["message"]


def test_confusion_gives_each_class_its_figures(project):
    project.write("rows.csv", "said,truth\nL:a,a\nL:a,a\nL:b,a\nL:b,b\nL:a,b\nL:b,b\nnothing,b\nL:a,c\n")
    check = {"type": "equals", "extract": r"L:(\w)", "label": "intent"}
    row = case(input="{{ said }}", checks=[check], expected="{{ truth }}", each="rows.csv")
    found = metric(run(project, cases=[row], metrics={"intent": {"confusion": True}}), "intent")
    assert found["confusion"] == {"a": {"a": 2, "b": 1}, "b": {"a": 1, "b": 2, "(none)": 1}, "c": {"a": 1}}
    assert found["classes"] == {
        "a": {"precision": 2 / 4, "recall": 2 / 3, "f1": 4 / 7, "support": 3},
        "b": {"precision": 2 / 3, "recall": 2 / 4, "f1": 4 / 7, "support": 4},
        "c": {"precision": None, "recall": 0, "f1": 0, "support": 1},
    }


@pytest.mark.parametrize(("keys", "status"), [({}, "failed"), ({"min_passes": 2}, "passed")])
def test_repeats_keep_every_attempt(project, serve, keys, status):
    app, judge = serve("1", "2", "3"), serve(rules(True, 0.7), rules(False, 0.4), rules(True, 0.7))
    row = case(checks=[{"type": "judge", "value": "Good.", "min_score": 0.5}], repeat=3, **keys)
    report = run(project, target=app.http(), judge=judge.openai(), concurrency=1, cases=[row])
    result = report.result
    assert (result["status"], result["passes"], result["flaky"]) == (status, 2, True)
    assert [one["output"] for one in result["attempts"]] == ["1", "2", "3"]
    assert "0.4" in said(result["attempts"][1])
    assert (metric(report, "pass@3")["value"], metric(report, "pass^3")["value"]) == (1, 0)


def test_a_flaky_case_is_shown(project, serve):
    project.suite({"target": serve("ok", "no", "ok").http(), "cases": [case(repeat=3, min_passes=2)]})
    text = project.cli("run").stdout
    assert [one for one in ("flaky a (2 of 3 passed)", "pass@3", "pass^3") if one not in text] == []


def test_an_outage_in_one_repeat_is_an_error(project, serve):
    target = serve("ok", Reply("", 500), "ok").http()
    assert run(project, target=target, cases=[case(repeat=3, min_passes=1)]).statuses == ["error"]


def test_a_case_that_cannot_start_counts_against_passing_every_attempt(project):
    report = run(project, repeat=3, cases=[case("a"), case("b", input="{{ n.missing }}", vars={"n": 1})])
    assert {one["name"]: one["value"] for one in report.summary["metrics"]}["pass^3"] == 0.5


@pytest.mark.parametrize(("arguments", "width"), [([], 3), (["--concurrency", 6], 6)])
def test_cases_and_repeats_fill_the_concurrency_and_no_more(project, serve, arguments, width):
    together, places = threading.Barrier(width, timeout=30), threading.Semaphore(width)

    def reply(request):
        if not places.acquire(blocking=False):
            return "too many"
        together.wait()
        places.release()
        return "ok"

    report = run(project, *arguments, target=serve(reply).http(), concurrency=3, cases=cases(3, repeat=4))
    assert report.statuses == ["passed"] * 3


def test_a_slow_case_holds_up_no_other(project, serve):
    last_came = threading.Event()

    def reply(request):
        if request.body == b"last":
            last_came.set()
        return "ok" if request.body != b"slow" or last_came.wait(30) else "held up"

    rows = [case("slow", "slow"), *cases(10), case("last", "last")]
    report = run(project, target=serve(reply).http(), concurrency=2, cases=rows)
    assert (report.exit_code, report.results[0]["case"]) == (0, "slow")
