"""Prompts by targets, rows of data, and selection."""

import json

import pytest

from running.helpers import ECHO, OK, case, cases, run
from support.project import SUITE


def names(report):
    return [one["case"] for one in report.results]


def test_every_target_runs_with_every_prompt(project):
    project.write("long.md", "Long: {{ input }}")
    targets = [ECHO | {"name": "x"}, ECHO | {"name": "y"}]
    report = run(project, target=targets, prompts={"short": "S: {{ input }}", "long": {"file": "long.md"}})
    assert {one["target"]: one["output"] for one in report.results} == {
        "x/short": "S: ok",
        "x/long": "Long: ok",
        "y/short": "S: ok",
        "y/long": "Long: ok",
    }
    for name, wanted in {"x": ["x/short", "x/long"], "long": ["x/long", "y/long"], "y/short": ["y/short"]}.items():
        assert [one["target"] for one in project.run("--target", name).results] == wanted


def test_a_prompt_never_sees_expected(project):
    project.write("rows.csv", "text,expected\na,ok\n")
    row = case(input="{{ text }}", each="rows.csv", expected="{{ expected }}")
    assert run(project, prompts={"p": "{{ input }} {{ expected }}"}, cases=[row]).statuses == ["error"]


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("rows.csv", 'id,The Text\nx,"ok,\nfine"\ny,{{ 7*7 }}\n', 4),
        ("rows.tsv", "id\tThe Text\nx\tok\ny\t{{ 7*7 }}\n", 3),
        ("rows.jsonl", '{"id": "x", "The Text": "ok"}\n{"id": "y", "The Text": "{{ 7*7 }}"}\n', 2),
        ("rows.yaml", "- {id: x, The Text: ok}\n- {id: y, The Text: '{{ 7*7 }}'}\n", 2),
    ],
)
def test_each_row_is_a_case_whose_data_is_not_rendered_again(project, name, content, line):
    project.write(name, content)
    report = run(project, prompts={"p": "{{ input }}"}, cases=[case(input="{{ vars['The Text'] }}", each=name)])
    assert (names(report), report.statuses) == (["a[x]", "a[y]"], ["passed", "failed"])
    assert (report["a[y]"]["output"], report["a[y]"]["row"]) == ("{{ 7*7 }}", {"file": name, "line": line})


def test_a_list_variable_is_one_call_and_keeps_its_type(project):
    row = {"vars": {"items": ["a", "ok"]}, "input_json": {"all": "{{ items }}"}, "assert": [OK], "metadata": {"n": 1}}
    result = run(project, cases=[row]).result
    assert (json.loads(result["output"]), result["metadata"]) == ({"all": ["a", "ok"]}, {"n": 1})


def test_every_accepted_answer_counts(project):
    project.write("rows.csv", 'said,ideal\nblue,"[""red"", ""blue""]"\n')
    row = case(input="{{ said }}", checks=[{"type": "contains-any"}], expected="{{ ideal }}", each="rows.csv")
    assert run(project, cases=[row]).statuses == ["passed"]


def test_a_row_can_name_its_own_file(project):
    project.write("rows.csv", "name\nhere\ngone\n")
    project.write("here.txt", "ok {{ as it is }}")
    report = run(project, cases=[case(input={"file": "{{ name }}.txt"}, each="rows.csv")])
    assert (report.statuses, report["a[1]"]["output"]) == (["passed", "error"], "ok {{ as it is }}")
    assert "gone.txt" in report["a[2]"]["message"]


@pytest.mark.parametrize("template", ["{{ x.__class__ }}", "{{ x.nothing }}"])
def test_a_template_that_cannot_be_rendered_is_an_error(project, template):
    assert run(project, cases=[case(input=template, vars={"x": "ok"})]).statuses == ["error"]


def test_an_id_selects_exactly_its_case(project):
    project.write("rows.csv", "x\n1\n2\n")
    run(project, cases=[case("a"), case("ab"), case("a.*"), case("r", each="rows.csv")])
    for name, wanted in {"a": ["a"], "ab": ["ab"], "a.*": ["a.*"], "r": ["r[1]", "r[2]"], "r[2]": ["r[2]"]}.items():
        assert names(project.run("--case", name)) == wanted


def test_tags_and_lines_select(project):
    project.suite("""
        target: {type: echo}
        assert: [{type: contains, value: ok}]
        cases:
          - {id: a, input: ok, tags: [fast]}
          - id: b
            input: ok
            tags: [slow]
          - {id: c, input: ok}
        """)
    assert names(project.run("--tag", "fast", "--tag", "slow")) == ["a", "b"]
    assert names(project.run(f"{SUITE}:6")) == ["b"]


def test_a_conversation_that_is_picked_twice_goes_as_far_as_the_longer_pick(project):
    project.write("a.turns.yaml", "- {input: ok, assert: [{type: contains, value: ok}]}\n")
    project.suite("""
        target: {type: echo}
        cases:
          - turns: [{include: a.turns.yaml}, {input: bye, assert: [{type: contains, value: ok}]}]
        """)
    assert project.run("a.turns.yaml:1").statuses == ["passed"]
    assert project.run("a.turns.yaml:1", f"{SUITE}:3").statuses == ["failed"]


@pytest.mark.parametrize(
    "arguments",
    [["--case", "b"], ["--case", "a", "--case", "b"], ["--tag", "t"], ["--target", "t"], ["gone.eval.yaml"]],
)
def test_a_selection_that_matches_nothing_calls_nothing(project, serve, arguments):
    server = serve("ok")
    outcome = project.suite({"target": server.http(), "cases": [case()]}).cli("run", *arguments)
    assert (outcome.exit_code, server.requests) == (2, [])
    assert arguments[-1] in outcome.stderr


def test_a_sample_is_steady(project):
    sample = names(run(project, "--sample", 5, cases=cases(40)))
    assert len(sample) == 5
    assert sample != [f"c{number}" for number in range(5)]
    assert names(run(project, "--sample", 5, cases=cases(40)[::-1])) == sample[::-1]


def test_an_empty_cell_in_a_pattern_is_an_error(project):
    project.write("rows.csv", "text,other\nno,\nno,no\n")
    check = {"type": "regex", "value": "refund|{{ other }}"}
    project.suite(
        {"target": {"type": "echo"}, "cases": [{"each": "rows.csv", "input": "{{ text }}", "assert": [check]}]}
    )
    assert project.run().statuses == ["error", "passed"]
