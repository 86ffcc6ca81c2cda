"""Includes, the project file, and how the CLI finds files."""

from pathlib import Path

import pytest

from evalens.project.workspace import Workspace
from support.project import Project

ECHO = "target: {type: echo}\n"
ONE = "{input: '1', assert: [{type: is-json}]}"


def test_includes_nest_and_are_relative_to_the_file_that_holds_them(project):
    project.suite(ECHO + "cases:\n  - include: data/a.cases.yaml\n")
    project.write("data/a.cases.yaml", "- id: a\n  vars: {name: Ada}\n  turns: [{include: ..\\talk/a.turns.yaml}]\n")
    project.write(
        "talk/a.turns.yaml", "- input: I am {{ name }}\n  expected: Bo\n  assert: [{include: a.assert.yaml}]\n"
    )
    project.write("talk/a.assert.yaml", "- {type: contains, value: '{{ name }}'}\n- include: b.assert.yaml\n")
    project.write("talk/b.assert.yaml", "\n\n- type: contains\n")
    assert project.check() == []
    found = [(one["status"], one["file"], one["line"]) for one in project.run().result["assertions"]]
    assert found == [("passed", "talk/a.assert.yaml", 1), ("failed", "talk/b.assert.yaml", 2)]


def test_a_cycle_is_reported_where_it_closes(project):
    project.suite(ECHO + "cases:\n  - {input: x, assert: [{include: a.assert.yaml}]}\n")
    project.write("a.assert.yaml", "- include: b.assert.yaml\n")
    project.write("b.assert.yaml", "- include: a.assert.yaml\n")
    (found,) = project.check()
    assert (found["file"], found["code"]) == ("b.assert.yaml", "cyclic-include")
    assert "a.assert.yaml → b.assert.yaml → a.assert.yaml" in found["message"]
    assert project.run().statuses == ["error"]


def test_a_dataset_that_includes_itself_is_a_cycle(project):
    project.write("evalens.yaml", ECHO)
    project.write("a.cases.yaml", f"- {ONE}\n- include: a.cases.yaml\n")
    assert [one["code"] for one in project.check()] == ["cyclic-include"]
    assert project.run().statuses == ["passed", "error"]


def test_datasets_that_include_each_other_are_not_left_out(project):
    project.write("evalens.yaml", ECHO)
    project.write("a.cases.yaml", f"- {{id: a, {ONE[1:]}\n- include: b.cases.yaml\n")
    project.write("b.cases.yaml", f"- {{id: b, {ONE[1:].replace('1', '2')}\n- include: a.cases.yaml\n")
    assert [one["code"] for one in project.check()] == ["cyclic-include"] * 2
    report = project.run()
    assert (report["a"]["status"], report["b"]["status"], report.exit_code) == ("passed", "passed", 2)


def test_a_chain_of_datasets_runs_each_case_once(project):
    project.write("evalens.yaml", ECHO)
    project.write("a.cases.yaml", "- include: b.cases.yaml\n")
    project.write("b.cases.yaml", "- include: c.cases.yaml\n")
    project.write("c.cases.yaml", f"- {ONE}")
    assert project.run().statuses == project.run("c.cases.yaml").statuses == ["passed"]


def test_includes_that_multiply_are_refused(project):
    project.suite(ECHO + "cases:\n  - {input: x, assert: [{include: 0.assert.yaml}]}\n")
    for level in range(12):
        project.write(f"{level}.assert.yaml", f"- include: {level + 1}.assert.yaml\n" * 9)
    project.write("12.assert.yaml", "- type: is-json\n")
    assert {one["code"] for one in project.check() if one["severity"] == "error"} == {"limit"}
    assert project.run().statuses == ["error"]


def test_an_error_in_an_included_file_is_an_error_of_the_cases_that_use_it(project):
    project.suite(ECHO + f"cases:\n  - {{input: '1', assert: [{{include: a.assert.yaml}}]}}\n  - {ONE}\n")
    project.write("a.assert.yaml", "- type: is-json\n- type: contians\n")
    assert [(one["file"], one["line"]) for one in project.check("a.eval.yaml")] == [("a.assert.yaml", 2)]
    assert project.run().statuses == ["error", "passed"]


def test_an_empty_list_of_assertions_checks_nothing(project):
    project.suite(ECHO + "cases:\n  - {input: x, assert: [{include: a.assert.yaml}]}\n").write(
        "a.assert.yaml", "# Soon.\n"
    )
    assert [(one["code"], one["severity"]) for one in project.check()] == [
        ("checks-nothing", "error"),
        ("checks-nothing", "warning"),
    ]


def test_ids_are_unique_across_included_files(project):
    project.suite(ECHO + "assert: [{type: is-json}]\ncases:\n  - {id: a, input: 1}\n  - include: a.cases.jsonl\n")
    project.write("a.cases.jsonl", '{"id": "b", "input": "2"}\n{"id": "a", "input": "3"}\n')
    assert [(one["file"], one["line"], one["code"]) for one in project.check()] == [
        ("a.cases.jsonl", 2, "duplicate-id")
    ]


def test_a_dataset_runs_once_under_the_suite_that_includes_it(project):
    project.write("evalens.yaml", "target: {type: echo, name: default}")
    project.suite(
        "target: {type: echo, name: own}\nassert: [{type: is-json}]\n"
        "cases:\n  - input: 2\n  - include: d/a.cases.jsonl\n"
    )
    project.write("d/a.cases.jsonl", '{"id": "in", "input": "1"}')
    project.write("d/b.cases.yaml", f"- {ONE}")
    assert project.check("d/a.cases.jsonl") == []
    assert [one["target"] for one in project.run().results] == ["own", "own", "default"]
    assert [(one["case"], one["target"]) for one in project.run("d/a.cases.jsonl").results] == [("in", "own")]


def test_a_dataset_with_no_target_anywhere_cannot_run(project):
    project.write("a.cases.yaml", f"- {ONE}")
    assert [one["severity"] for one in project.check()] == ["warning"]
    assert project.run().statuses == ["error"]


def test_targets_come_by_name_from_the_project_file(project):
    project.write("evalens.yaml", "targets:\n  staging: {type: python, function: 'app.py:f'}\n")
    project.write("app.py", "def f(text): return 1")
    project.write("deep/a.eval.yaml", f"target: stagign\ncases: [{ONE}]")
    assert "Did you mean `staging`?" in project.check()[0]["message"]
    project.write("deep/a.eval.yaml", f"target: [staging, {{type: echo}}]\ncases: [{ONE}]")
    found = Project(project.root / "deep").run().results
    assert [(one["target"], one["status"]) for one in found] == [("staging", "passed"), ("echo", "passed")]


def test_an_error_in_the_project_file_stops_only_the_suites_that_draw_on_it(project):
    project.write("evalens.yaml", "target: {type: echo, nmae: x}")
    project.write("a.eval.yaml", f"cases: [{ONE}]")
    project.write("b.eval.yaml", f"{ECHO}cases: [{ONE}]")
    assert [one["text"] for one in project.check()] == ["nmae"]
    assert project.run().statuses == ["error", "passed"]


def test_with_no_path_environments_and_hidden_folders_are_left_alone(project):
    project.suite(f"{ECHO}cases: [{ONE}]")
    for folder in (".git", "node_modules/x", "env"):
        project.write(f"{folder}/b.eval.yaml", "nonsense: [")
    project.write("env/pyvenv.cfg", "")
    project.write("other.yaml", "nonsense: [")
    assert project.check() == []


def test_what_is_not_there_is_bad_usage(project):
    project.write("notes.txt", "")
    for arguments, words in (
        [(), "evalens init"],
        [("gone.eval.yaml",), "no file"],
        [("notes.txt",), "not an eval file"],
    ):
        for command in ("check", "run"):
            outcome = project.cli(command, *arguments)
            assert outcome.exit_code == 2
            assert words in outcome.stderr


def test_init_writes_a_suite_that_passes_and_overwrites_nothing(project):
    assert project.cli("init").exit_code == 0
    assert project.check() == []
    assert project.run().statuses == ["passed"] * 3
    project.write("hello.eval.yaml", "mine")
    assert project.cli("init").exit_code == 2
    assert (project.root / "hello.eval.yaml").read_text() == "mine"


def test_a_run_by_tag_does_not_pass_over_a_missing_file_of_cases(project):
    case = {"tags": ["smoke"], "input": "1", "assert": [{"type": "is-json"}]}
    project.suite({"target": {"type": "echo"}, "cases": [case, {"include": "gone.cases.jsonl"}]})
    assert project.run("--tag", "smoke").statuses == ["passed", "error"]


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("my data/a b.cases.yaml", "my data/a b.cases.yaml"),
        ("café.cases.yaml", '"caf\\u00e9.cases.yaml"'),
        ("Bo's.cases.yaml", "'Bo''s.cases.yaml'"),
        ("data/a.cases.yaml", '"data\\\\a.cases.yaml"'),
        ("a.cases.yaml", ">-\n      a.cases.yaml"),
    ],
)
def test_a_dataset_finds_its_suite_however_that_spells_its_name(project, name, written):
    project.suite(f"target: {{type: echo, name: own}}\ncases:\n  - include: {written}\n")
    project.write(name, f"- {ONE}")
    assert project.run(name).result["target"] == "own"


def test_a_file_is_checked_without_parsing_the_suites_that_do_not_lead_to_it(project):
    for folder in "ab":
        project.write(f"{folder}/a.eval.yaml", ECHO + "cases: [{input: x, assert: [{include: a.assert.yaml}]}]")
        project.write(f"{folder}/a.assert.yaml", "- include: b.assert.yaml")
        project.write(f"{folder}/b.assert.yaml", "- type: is-json")
    project.write("evalens.yaml", ECHO)
    workspace, used = Workspace(), project.root / "a/b.assert.yaml"
    assert [link.owner.parent.name for link in workspace.links(used)] == ["a"]
    assert not workspace.file(project.root / "b/a.eval.yaml").sources
    project.write("b/a.assert.yaml", "- include: ../a/b.assert.yaml")
    workspace.refresh()
    assert [link.owner.parent.name for link in workspace.links(used)] == ["a", "b"]


def test_a_rare_problem_far_away_is_not_hidden_by_many_others(project):
    path = project.write("a.eval.yaml", ECHO + "cases:\n" + f"- {ONE}\n" * 100 + "- {inptu: x}\n")
    workspace = Workspace()
    problems, passed_over = workspace.problems_near(path, workspace.links(path), 50, 10)
    copies = [one.block.line for one in problems if one.finding.code == "duplicate-case"]
    assert (copies, passed_over) == (list(range(45, 55)), 89)
    assert "unknown-key" in [one.finding.code for one in problems]


def test_a_lone_file_in_the_home_folder_starts_no_search_of_all_of_it(project, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: project.root)
    data = project.write("a.cases.yaml", f"- {ONE}")
    project.suite(ECHO + "cases: [{include: a.cases.yaml}]")
    project.write("far/b.eval.yaml", ECHO + "cases: [{include: ../a.cases.yaml}]")
    assert [link.owner.name for link in Workspace().links(data)] == ["a.eval.yaml"]


@pytest.mark.parametrize("is_whole", [False, True])
def test_when_two_cases_with_one_id_change_places_the_later_is_the_duplicate(project, is_whole):
    cases = [f"{{id: a, input: {number}, assert: [{{type: is-json}}]}}" for number in (1, 2)]
    first, second = (f"  {case},\n" if is_whole else f"- {case}\n" for case in cases)
    path, workspace = project.root / "a.eval.yaml", Workspace()
    workspace.open(path, ECHO + (f"cases: [\n{first}{second}]" if is_whole else f"cases:\n{first}{second}"))
    workspace.link(path)
    workspace.edit(path, (2, 0), (4, 0), second + first)
    for source in workspace.behind(path):
        source.catch_up()
    (problem,) = workspace.problems(path, workspace.links(path))
    assert (problem.block.line, problem.finding.message) == (3, "The id `a` is already used on line 3.")
