"""Every type of assertion, with its negation."""

import sys
from typing import get_args

import pytest

from evalens.model.assertions import AnyAssertion
from running.helpers import (
    ECHO,
    OK,
    SPINNER,
    ask,
    case,
    negated,
    reporting,
    run,
    said,
    verdicts,
    wait_for_spinner_to_end,
)
from support.servers import Reply, embeds

ORDER = {"$id": "urn:order", "type": "object", "required": ["id"], "properties": {"id": {"pattern": "^\\p{Lu}"}}}
# The type, its settings, outputs that pass and outputs that fail.
ON_TEXT = [
    ("equals", {"value": "Paris"}, ["Paris", " Paris\n"], ["paris", "Paris.", ""]),
    ("equals", {"value": "Paris", "trim": False}, ["Paris"], ["Paris\n"]),
    ("equals", {"value": "straße", "ignore_case": True}, ["STRASSE"], ["strase"]),
    ("equals", {"value": "1.10"}, ["1.10"], ["1.1"]),
    ("equals", {"value": {"a": 1, "b": [True]}}, ['{"b":[true],"a":1.0}'], ['{"a":1,"b":[1]}', '{"a":1}', "no"]),
    ("equals", {"value": "b", "path": "$.a[1]"}, ['{"a": ["a", "b"]}'], ['{"a": ["b", "a"]}']),
    ("equals", {"value": "2", "extract": r"A: (\d)"}, ["🙂 A: 1, no, A: 2"], ["A: 2, no, A: 1"]),
    ("equals", {"value": "7", "path": "$.a", "extract": r"\d"}, ['{"a": "x7", "b": 8}'], ['{"a": "x8", "b": 7}']),
    ("contains", {"value": "a.c"}, ["xa.cx"], ["abc", "A.C"]),
    ("contains", {"value": "É", "ignore_case": True}, ["café"], ["cafe"]),
    ("contains", {"value": "red", "path": "$.tags"}, ['{"tags": ["red"]}'], ['{"tags": ["bored"]}', '{"tags": []}']),
    ("contains-any", {"value": ["red", "blue"]}, ["red", "blue"], ["green"]),
    ("contains-all", {"value": ["red", "blue"]}, ["blue and red"], ["red", "blue"]),
    ("starts-with", {"value": "Hi"}, ["Hi there", "\n Hi"], ["Oh, Hi"]),
    ("ends-with", {"value": "bye"}, ["goodbye", "bye\n"], ["bye now"]),
    ("regex", {"value": r"^\p{L}+ \d$"}, ["été 1"], ["été 12", "x\nété 1"]),
    ("regex", {"value": "^a.b$", "flags": "ims"}, ["x\nA\nB\ny"], ["ab"]),
    ("length", {"min": 2, "max": 3}, ["🙂🙂", "abc"], ["🙂", "abcd"]),
    ("length", {"max": 2, "unit": "words"}, ["one  two"], ["a b c"]),
    ("length", {"max": 1, "unit": "lines"}, ["a b\n"], ["a\nb"]),
    ("length", {"min": 2, "path": "$.a"}, ['{"a": [1, 2]}'], ['{"a": [100]}']),
    ("number", {"value": 1200}, ["1,200", "1200.0", "$1,200"], ["1.200", "-1200"]),
    ("number", {"value": 0.3, "tolerance": 0.1}, ["0.39", "0.21"], ["0.4", "0.2"]),
    ("number", {"min": 0, "max": 18}, ["0", "18.0"], ["-1", "18.01"]),
    ("is-json", {}, ["{}", "0", " [1] "], ["{a: 1}", "NaN", "", "[1] x", "```json\n{}\n```"]),
    ("json-schema", {"value": ORDER}, ['{"id": "É"}', '{"id": "A"}'], ['{"id": "a"}', "{}", "no"]),
    ("json-schema", {"value": {"format": "date"}}, ['"2024-02-29"'], ['"2023-02-29"']),
    ("levenshtein", {"value": "kitten", "max": 2}, ["kitten", "sittin"], ["sitting"]),
    ("levenshtein", {"value": "abcde", "min_score": 0.8}, ["abcdx"], ["abcxx"]),
]
CALLS = [
    {"name": "find", "args": {"q": "a"}},
    {"name": "find", "args": {"q": "b", "where": {"city": "Oslo", "zip": 1}}},
    {"type": "function", "function": {"name": "pay", "arguments": '{"sum": 5}'}},
]
REPORT = {
    "output": "ok",
    "tool_calls": CALLS,
    "usage": {"prompt_tokens": 7, "completion_tokens": 3},
    "cost_usd": 0.02,
    "state": {"cart": 2},
}
# The type, settings that hold of REPORT, and settings that do not.
ON_REPORT = [
    ("tool-called", {"name": "pay"}, {"name": "pa"}),
    ("tool-called", {"name": "pay", "args": {"sum": 5}}, {"name": "find", "args": {"sum": 5}}),
    (
        "tool-called",
        {"name": "find", "args": {"where": {"city": "Oslo"}}},
        {"name": "find", "args": {"where": {"city": "Rome"}}},
    ),
    ("tool-calls", {"min": 3, "max": 3}, {"max": 2}),
    ("tool-calls", {"value": ["find", "find", "pay"]}, {"value": ["find", "pay"]}),
    ("tool-calls", {"value": ["find", "pay"], "order": "in-order"}, {"value": ["pay", "find"], "order": "in-order"}),
    (
        "tool-calls",
        {"value": ["pay", "find", {"name": "find", "args": {"q": "a"}}], "order": "any-order"},
        {"value": ["pay", "pay"], "order": "any-order"},
    ),
    ("latency", {"max": 600}, {"min": 600}),
    ("tokens", {"min": 10, "max": 10}, {"max": 9}),
    ("tokens", {"max": 3, "count": "output"}, {"max": 6, "count": "input"}),
    ("cost", {"max": 0.02}, {"max": 0.019}),
    ("equals", {"of": "state", "value": {"cart": 2}}, {"of": "state", "value": {"cart": 3}}),
    ("number", {"of": "response", "path": "$.cost_usd", "max": 1}, {"of": "response", "path": "$.cost_usd", "min": 1}),
]
HOLDS, FAILS, BOTH_ERR = ["passed", "failed"], ["failed", "passed"], ["error", "error"]


def both(check):
    return [check, negated(check)]


def test_no_type_is_left_out():
    types = {get_args(spec.model_fields["type"].annotation)[0] for spec in get_args(AnyAssertion)}
    assert types == {row[0] for row in ON_TEXT + ON_REPORT} | {
        "similar",
        "judge",
        "python",
        "script",
        "compare",
        "checker",
    }


@pytest.mark.parametrize(("type", "settings", "passing", "failing"), ON_TEXT)
def test_a_check_of_text_and_its_negation_disagree(project, type, settings, passing, failing):
    checks = both({"type": type, **settings})
    report = run(project, cases=[case(f"c{index}", text, checks) for index, text in enumerate(passing + failing)])
    assert list(map(verdicts, report.results)) == [HOLDS] * len(passing) + [FAILS] * len(failing)


@pytest.mark.parametrize(("type", "true", "false"), ON_REPORT)
def test_a_check_of_a_report_and_its_negation_disagree(project, serve, type, true, false):
    checks = both({"type": type, **true}) + both({"type": type, **false})
    assert verdicts(ask(project, reporting(serve(REPORT)), checks=checks)) == HOLDS + FAILS


@pytest.mark.parametrize(
    "check",
    [
        {"type": "tool-called", "name": "pay"},
        {"type": "tool-calls", "max": 0},
        {"type": "tokens", "max": 5},
        {"type": "cost", "max": 5},
        {"type": "contains", "value": "x", "of": "state"},
    ],
)
def test_what_was_not_measured_is_an_error(project, serve, check):
    assert verdicts(ask(project, reporting(serve({"output": "ok"})), checks=both(check))) == BOTH_ERR


@pytest.mark.parametrize(
    ("output", "check"),
    [
        ('{"a": 1}', {"type": "contains", "value": "x", "path": "$.b"}),
        ("prose", {"type": "contains", "value": "x", "path": "$.b"}),
        ("prose", {"type": "equals", "value": "1", "extract": r"\d"}),
        ("1,5", {"type": "number", "value": 15}),
        ('{"a": null}', {"type": "length", "min": 1, "path": "$.a"}),
        ('{"a": false}', {"type": "length", "min": 1, "path": "$.a"}),
        ('{"a": null}', {"type": "regex", "value": r"\w", "path": "$.a"}),
        ('{"a": null}', {"type": "equals", "value": "null", "path": "$.a", "extract": ".+"}),
        ("prose", {"type": "contains", "value": "x", "extract": r"\d*"}),
    ],
)
def test_finding_nothing_fails_under_not_too(project, output, check):
    assert verdicts(ask(project, ECHO, output, both(check))) == ["failed", "failed"]


@pytest.mark.parametrize(
    "check",
    [
        {"type": "contains", "value": ""},
        {"type": "contains-all", "value": []},
        {"type": "contains"},
        {"type": "regex"},
        {"type": "length"},
        {"type": "length", "min": 0},
        {"type": "tool-calls", "value": [], "order": "any-order"},
        {"type": "not-contains", "value": ["a", "b"]},
        {"type": "not-regex", "value": "("},
        {"type": "not-json-schema", "value": {"type": "nothing"}},
    ],
)
def test_a_check_that_checks_nothing_is_flagged_and_never_green(project, check):
    assert ask(project, ECHO, checks=[check])["status"] == "error"
    assert any(one["severity"] == "error" for one in project.check())


@pytest.mark.parametrize(
    ("type", "value"),
    [("contains", ""), ("contains", None), ("contains", ["a"]), ("contains-all", []), ("regex", "("), ("number", "x")],
)
def test_a_useless_value_from_data_is_an_error(project, type, value):
    project.write("rows.json", [{"wanted": value}])
    report = run(project, cases=[case(checks=both({"type": type, "value": "{{ wanted }}"}), each="rows.json")])
    assert report.statuses == ["error"]
    assert "passed" not in verdicts(report.result)


@pytest.mark.parametrize("value", ["", None])
@pytest.mark.parametrize("check", [{"type": "equals"}, {"type": "levenshtein", "max": 1}, {"type": "compare"}])
def test_an_empty_cell_passes_no_negation(project, check, value):
    project.write("rows.json", [{"wanted": value}])
    report = run(project, cases=[case(input="prose", checks=both(check | {"value": "{{ wanted }}"}), each="rows.json")])
    assert verdicts(report.result) == ["failed", "error"]


@pytest.mark.parametrize(
    ("output", "check"),
    [
        ("prose", {"type": "not-equals", "value": ""}),
        ("Thinking\nAnswer: no", {"type": "equals", "value": "no", "extract": "([^:]*)$"}),
        ('{"a": null}', {"type": "equals", "value": "null", "path": "$.a"}),
        ('{"a": {"key": 1}}', {"type": "length", "max": 1, "path": "$.a"}),
        ('{"a": [1]}', {"type": "not-contains-all", "value": "{{ wanted }}", "path": "$.a"}),
    ],
)
def test_a_close_case_passes(project, output, check):
    project.write("rows.json", [{"output": output, "wanted": [1, True]}])
    assert run(project, cases=[case(input="{{ output }}", checks=[check], each="rows.json")]).statuses == ["passed"]


def test_slashes_around_a_pattern_do_not_make_its_negation_pass(project):
    checks = [{"type": "not-regex", "value": value} for value in ("/ok/i", r"\/ok/i")]
    assert verdicts(ask(project, ECHO, checks=checks)) == ["error", "passed"]


def test_a_very_long_number_is_compared_exactly(project):
    check = {"type": "number", "value": "1", "tolerance": "1"}
    rows = [case("near", "1." + "9" * 1_000_000, [check]), case("far", "7" * 1_000_000, [check])]
    assert run(project, cases=rows).statuses == HOLDS


def test_an_argument_from_a_table_matches_a_number(project, serve):
    project.write("rows.csv", "sum\n5\n6\n")
    checks = both({"type": "tool-called", "name": "pay", "args": {"sum": "{{ sum }}"}})
    report = run(project, target=reporting(serve(REPORT)), cases=[case(checks=checks, each="rows.csv")])
    assert list(map(verdicts, report.results)) == [HOLDS, FAILS]


def test_arguments_that_are_not_json_pass_neither_way(project, serve):
    app = reporting(serve({"output": "", "tool_calls": [{"name": "pay", "args": '{"sum": 5'}]}))
    checks = both({"type": "tool-called", "name": "pay", "args": {"sum": 5}})
    assert verdicts(ask(project, app, checks=checks)) == ["failed", "error"]


def test_a_variable_in_a_pattern_stays_text(project):
    checks = [{"type": "regex", "value": "^{{ price }}$"}]
    rows = [case(text, text, checks, vars={"price": "1.5"}) for text in ("1.5", "125")]
    assert run(project, cases=rows).statuses == ["passed", "failed"]


@pytest.mark.parametrize(
    ("output", "check", "words"),
    [
        ("Parks", {"type": "equals", "value": "Paris"}, ['equal "Paris"', "character 4", 'Got: "Parks"']),
        ("a\nbx", {"type": "equals", "value": "a\nbc"}, ["line 2, column 2"]),
        ('{"a": [1, 3]}', {"type": "equals", "value": {"a": [1, 2]}}, ["$.a[1]: expected 2, got 3"]),
        ("red", {"type": "contains-all", "value": ["red", "blue"]}, ['lacks ["blue"]']),
        ("so sorry", {"type": "not-contains", "value": "sorry"}, ['not to contain "sorry"', "so sorry"]),
        ("{}", {"type": "json-schema", "value": ORDER}, ["'id' is a required property"]),
        ("x" * 9000, OK, ["9,002 characters in all"]),
    ],
    ids=range(7),
)
def test_a_failure_says_what_was_expected_and_what_came(project, output, check, words):
    message = said(ask(project, ECHO, output, [check]))
    assert [one for one in words if one not in message] == []


@pytest.mark.parametrize(
    "check", [{"type": "not-regex", "value": r"^(\w+\s?)+$"}, {"type": "json-schema", "value": {"pattern": "^(a+)+$"}}]
)
def test_a_runaway_pattern_is_ended_and_the_next_one_works(project, check):
    text = "a" * 60 + "!"
    result = ask(project, ECHO, text if "regex" in check["type"] else f'"{text}"', [check, OK | {"extract": "a"}])
    assert verdicts(result) == ["error", "failed"]
    assert "was ended" in said(result)


def test_a_schema_fetches_nothing(project, serve):
    server = serve({})
    assert ask(project, ECHO, "{}", [{"type": "json-schema", "value": {"$ref": server.url}}])["status"] == "error"
    assert server.requests == []


def test_similar_is_the_cosine_of_embeddings(project, serve):
    server = serve(embeds({"猫": [1, 0], "子猫": [4, 3], "車": [0, 2]}.get))
    check = {"type": "similar", "value": "猫"}
    rows = [case(f"{text}{one['type']}", text, [one]) for text in ("子猫", "車") for one in both(check)]
    report = run(project, cases=rows, embeddings=server.embeddings())
    assert report.statuses == HOLDS + FAILS
    assert report.results[0]["assertions"][0]["score"] == 0.8
    assert server.requests[0].path == "/v1/embeddings"


@pytest.mark.parametrize("reply", [Reply("gone", 404), {"data": []}, embeds(lambda text: [0, 0])])
def test_similar_has_no_fallback(project, serve, reply):
    rows = [case(check["type"], checks=[check]) for check in both({"type": "similar", "value": "ok"})]
    assert run(project, cases=rows, embeddings=serve(reply).embeddings()).statuses == BOTH_ERR


@pytest.mark.parametrize("type", ["python", "script"])
def test_what_code_returns_is_read_strictly(project, type):
    project.write(
        "checks.py",
        """
        import json, sys

        def check(output):
            if output == "raise":
                raise ValueError()
            return json.loads(output)

        if __name__ == "__main__":
            print(json.dumps(check(json.load(sys.stdin)["output"])))
        """,
    )
    where = {"function": "checks.py:check"} if type == "python" else {"command": [sys.executable, "checks.py"]}
    wanted = {
        "true": HOLDS,
        "false": FAILS,
        "0.5": HOLDS,
        "0.4": FAILS,
        '{"pass": false, "reason": "Too rude."}': FAILS,
        '{"pass": true, "score": 0}': BOTH_ERR,
        '{"pass": "false"}': BOTH_ERR,
        "null": BOTH_ERR,
        "7": BOTH_ERR,
        "raise": BOTH_ERR,
    }
    rows = [case(f"c{index}", text, both({"type": type, **where})) for index, text in enumerate(wanted)]
    report = run(project, cases=rows)
    assert dict(zip(wanted, map(verdicts, report.results), strict=True)) == wanted
    assert "Too rude." in said(report["c4"])
    assert "ValueError" in said(report["c9"])


def test_code_sees_the_case_and_the_observation(project, serve):
    project.write(
        "checks.py",
        """
        async def check(output, seen):
            facts = [output, seen["value"], seen["expected"], seen["vars"], seen["state"], len(seen["tool_calls"])]
            return {"score": 0.7, "reason": repr(facts)}
        """,
    )
    check = {"type": "python", "function": "checks.py:check", "value": [1], "min_score": 0.8}
    report = run(project, target=reporting(serve(REPORT)), cases=[case(checks=[check], expected="e", vars={"v": "w"})])
    assert report.statuses == ["failed"]
    assert "['ok', [1], 'e', {'v': 'w'}, {'cart': 2}, 3]" in said(report.result)


def test_a_looping_check_is_ended_with_its_child(project):
    project.write("checks.py", SPINNER)
    result = ask(project, ECHO, checks=[{"type": "not-python", "function": "checks.py:answer", "timeout": 1}])
    assert result["status"] == "error"
    assert "`timeout` of 1 s" in said(result)
    wait_for_spinner_to_end(project)
