"""The requests and notifications of docs/protocol.md, and the question before a run that costs money."""

import pytest

from support.project import SUITE
from support.servers import says

TICKETS = """
    target: {type: echo}
    metrics: {team: {confusion: true}}
    cases:
      - {id: plain, tags: [smoke], input: a, assert: [{type: equals, value: b}]}
      - id: ticket
        each: rows.csv
        input: "{{ text }}"
        expected: "{{ label }}"
        assert: [{type: equals, label: team}]
      - include: more.cases.jsonl
"""


@pytest.fixture
def client(start_editor, project):
    project.suite(TICKETS)
    project.write("rows.csv", "text,label\nbilling,billing\nsales,billing\nsales,sales\n")
    project.write("more.cases.jsonl", '{"id": "extra", "input": "1", "assert": [{"type": "is-json"}]}\n')
    return start_editor(options={"results": True})


def test_the_tree_has_suites_cases_and_rows(client):
    client.project.write("alone.cases.jsonl", "")
    suite = client.uri(SUITE)
    assert [one["label"] for one in client.request("evalens/tests", suite=None)] == [SUITE, "alone.cases.jsonl"]
    cases = client.request("evalens/tests", suite=suite)
    assert [(one["case"], one["tags"], one["hasChildren"]) for one in cases] == [
        ("plain", ["smoke"], False),
        ("ticket", [], True),
        ("extra", [], False),
    ]
    assert cases[2]["uri"] == client.uri("more.cases.jsonl")
    rows = client.request("evalens/tests", suite=suite, case="ticket")
    assert [client.text("rows.csv", one["range"]) for one in rows] == [
        "billing,billing",
        "sales,billing",
        "sales,sales",
    ]
    client.open(SUITE)
    client.replace(SUITE, "id: plain", "id: renamed")
    assert client.until(lambda: client.messages("evalens/testsChanged")) == [{"suite": suite}]


@pytest.mark.parametrize(
    ("tests", "exclude", "ran"),
    [
        ([None], [], {"plain", "ticket[1]", "ticket[2]", "ticket[3]", "extra"}),
        ([None], ["ticket[2]", "plain"], {"ticket[1]", "ticket[3]", "extra"}),
        (["extra", "ticket[3]"], [], {"ticket[3]", "extra"}),
    ],
)
def test_a_choice_of_tests_runs_those_and_no_others(client, tests, exclude, ran):
    tests, exclude = ([{"suite": client.uri(SUITE), "case": case} for case in cases] for cases in (tests, exclude))
    client.run(tests=tests, exclude=exclude, ticket="mine")
    assert client.states().keys() == ran
    first, *_, last = [one for one in client.heard if one["method"].startswith("evalens/")]
    assert (first["params"]["state"], first["params"]["tests"], first["params"]["ticket"]) == ("started", tests, "mine")
    assert (last["params"]["state"], last["params"]["done"]) == ("ended", len(ran))


def test_the_overview_and_a_detail_follow_edits(client):
    client.open(SUITE)
    client.click(SUITE, "target")
    overview = client.request("evalens/overview", suite=client.uri(SUITE))
    assert overview["cases"] == ["plain", "ticket[1]", "ticket[2]", "ticket[3]", "extra"]
    (team,) = (one for one in overview["metrics"] if one["name"] == "team")
    assert team["confusion"] == {"billing": {"billing": 1, "sales": 1}, "sales": {"sales": 1}}
    assert client.lens(SUITE, "id: plain", "diff")["arguments"] == [{"title": "plain", "expected": "b", "actual": "a"}]

    client.replace(SUITE, "cases:\n", "cases:\n\n\n")
    client.replace(SUITE, "value: b", "value: a")
    client.until(lambda: client.states()["plain"] == "passed" and client.states()["ticket[2]"] == "failed")
    detail = client.request("evalens/detail", suite=client.uri(SUITE), case="ticket[2]", target="echo")
    (attempt,) = detail["history"]
    assert (attempt["turns"][0]["output"], attempt["assertions"][0]["expected"]) == ("sales", "billing")
    assert client.text(SUITE, attempt["assertions"][0]["location"]["range"]) == "{type: equals, label: team}"
    assert client.text("rows.csv", detail["row"]["range"]) == "sales,billing"


def test_stored_results_arrive_for_a_suite_that_is_not_open(client):
    client.project.run()
    client.request("evalens/tests", suite=client.uri(SUITE))
    client.until(lambda: len(client.states()) == 5)
    (client.project.root / SUITE).unlink()
    client.until(lambda: not client.states())


@pytest.mark.parametrize(("answer", "calls"), [({"title": "Run"}, 2), ({"title": "Cancel"}, 0), (None, 0)])
def test_a_suite_that_costs_money_asks_first(start_editor, project, serve, answer, calls):
    server = serve(says("Hi"))
    cases = [{"id": name, "input": "Hello", "assert": [{"type": "contains", "value": "Hi"}]} for name in "ab"]
    editor = start_editor(answers={"window/showMessageRequest": lambda _: answer})
    editor.open(SUITE, {"target": server.openai(price={"input": 1000, "output": 1000}), "cases": cases})
    assert editor.run(uri=editor.uri(SUITE))["passed"] == calls == len(server.requests)
    assert editor.run(uri=editor.uri(SUITE), case="a")["passed"] == 1
    (question,) = editor.messages("window/showMessageRequest")
    assert question["message"] == "Running a.eval.yaml will cost about $0.62, for 2 calls."


def test_a_local_model_with_no_price_is_not_asked_about(editor, serve):
    editor.open(
        SUITE, {"target": serve(says("1")).openai(), "cases": [{"input": "x", "assert": [{"type": "is-json"}]}]}
    )
    assert editor.run(uri=editor.uri(SUITE))["passed"] == 1
    assert not editor.messages("window/showMessageRequest")


def test_a_target_that_reports_its_cost_is_estimated_from_its_last_results(editor, serve):
    target = serve({"answer": "1", "cost": 0.25}).http(response={"output": "$.answer", "cost_usd": "$.cost"})
    editor.open(
        SUITE,
        {"target": target, "cases": [{"id": name, "input": name, "assert": [{"type": "is-json"}]} for name in "abc"]},
    )
    editor.run(uri=editor.uri(SUITE), case="a")
    assert editor.run(uri=editor.uri(SUITE))["passed"] == 0
    assert "about $0.75" in editor.messages("window/showMessageRequest")[0]["message"]


def test_targets_and_repeats_count_towards_the_question(editor, serve):
    server = serve(says("1"))
    targets = [server.openai(name=name, price={"input": 1, "output": 1}) for name in "abc"]
    editor.open(
        SUITE, {"target": targets, "cases": [{"id": "a", "repeat": 7, "input": "x", "assert": [{"type": "is-json"}]}]}
    )
    editor.run(uri=editor.uri(SUITE), case="a")
    assert "21 calls" in editor.messages("window/showMessageRequest")[0]["message"]
    assert not server.requests
