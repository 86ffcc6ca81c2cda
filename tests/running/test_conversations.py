"""Turns, their history and their scores."""

import pytest

from running.helpers import OK, ask, program, reporting, run, verdicts
from support.servers import Reply, says


def parrot(request):
    return says(request.json["messages"][-1]["content"])


def turns(*texts):
    return [{"input": text, "assert": [OK]} for text in texts]


def history(request):
    return [one["content"] for one in request.json["messages"]]


@pytest.mark.parametrize(
    ("keys", "score", "status", "calls"),
    [
        ({}, 0.667, "failed", 3),
        ({"aggregation": "min"}, 0, "failed", 3),
        ({"aggregation": "max"}, 1, "passed", 3),
        ({"on_turn_failure": "stop"}, 0.333, "failed", 2),
        ({"threshold": 0.6}, 0.667, "passed", 3),
    ],
)
def test_turn_scores_combine(project, serve, keys, score, status, calls):
    server = serve(parrot)
    result = run(project, target=server.openai(), cases=[{"turns": turns("ok", "no", "ok"), **keys}]).result
    assert (round(result["score"], 3), result["status"], len(server.requests)) == (score, status, calls)


def test_an_outage_in_one_turn_is_an_error_whatever_the_aggregation(project, serve):
    server = serve(says("ok"), Reply("", 400))
    result = run(project, target=server.openai(), cases=[{"turns": turns("a", "b"), "aggregation": "max"}]).result
    assert (result["status"], verdicts(result)) == ("error", ["passed", "skipped"])


@pytest.mark.parametrize(
    ("keys", "sent"), [({}, ["Q: a", "ok 1", "b", "ok 2", "c"]), ({"window": 1}, ["b", "ok 2", "c"])]
)
def test_the_real_replies_are_the_history_and_a_prompt_wraps_the_first_turn(project, serve, keys, sent):
    server = serve(says("ok 1"), says("ok 2"))
    prompt = [{"role": "system", "content": "Rules."}, {"role": "user", "content": "Q: {{ input }}"}]
    run(project, target=server.openai(), prompts={"p": prompt}, cases=[{"turns": turns("a", "b", "c"), **keys}])
    assert history(server.requests[2]) == ["Rules.", *sent]


def test_a_message_list_is_one_call(project, serve):
    server = serve(says("ok"))
    messages = [{"role": role, "content": role} for role in ("system", "user", "assistant", "user")]
    assert ask(project, server.openai(), messages)["status"] == "passed"
    assert [one.json["messages"] for one in server.requests] == [messages]


def test_the_cases_checks_see_the_last_text_and_all_calls_and_costs(project, serve):
    server = serve(
        {"output": "first", "tool_calls": ["find"], "cost_usd": 0.1},
        {"output": "ok", "tool_calls": ["pay"], "cost_usd": 0.2},
    )
    second = {"input": "b", "assert": [{"type": "tool-calls", "value": ["pay"]}]}
    checks = [
        {"type": "equals", "value": "ok"},
        {"type": "tool-calls", "value": ["find", "pay"]},
        {"type": "cost", "min": 0.3, "max": 0.3},
    ]
    result = run(
        project, target=reporting(server), cases=[{"turns": [{"input": "a"}, second], "assert": checks}]
    ).result
    assert verdicts(result) == ["passed"] * 4


def test_a_failure_lands_on_its_turn_in_an_included_file(project, serve):
    project.write(
        "talk.turns.yaml",
        """
        - input: one
          expected: one
          assert: [{type: equals}]
        - input: two
          expected: one
          assert:
            - type: equals
        """,
    )
    result = run(project, target=serve(parrot).openai(), cases=[{"turns": [{"include": "talk.turns.yaml"}]}]).result
    assert [(one["file"], one["line"], one["turn"], one["status"]) for one in result["assertions"]] == [
        ("talk.turns.yaml", 3, 1, "passed"),
        ("talk.turns.yaml", 7, 2, "failed"),
    ]


def test_a_turns_expected_that_nothing_reads_is_flagged(project, serve):
    row = {"turns": [{"input": "a", "expected": "b"}, *turns("ok")]}
    project.suite({"target": serve(parrot).openai(), "cases": [row]})
    assert [one["code"] for one in project.check()] == ["unused-expected"]


def test_turns_on_a_target_with_no_history_are_refused(project):
    report = run(project, target=program("print('ok')"), cases=[{"turns": turns("a", "b")}])
    assert report.statuses == ["error"]
    assert "history" in report.result["message"]
