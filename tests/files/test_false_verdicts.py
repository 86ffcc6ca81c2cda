"""Slips that have given the users of other tools a green result that checked nothing, or a wrong one."""

import json

import pytest

from evalens.project.loading import load
from evalens.project.workspace import Workspace

HEAD = "target: {type: echo}\njudge: {type: echo}\ncases:\n"
PASSING = "assert: [{type: contains, value: hi}]"


def assert_flagged_and_never_run(project, text):
    found = [one for one in project.check() if one["severity"] == "error" and one["text"] == text]
    assert found
    report = project.run()
    assert (report.statuses, report.exit_code, report.result["output"]) == (["error"], 2, None)
    return found[0]["message"]


@pytest.mark.parametrize("beside", ["", f", {PASSING}"])
def test_assertions_that_slipped_into_vars_are_never_green(project, beside):
    project.suite(f"{HEAD}- {{input: hi, vars: {{q: hi, assert: [{{type: equals, value: x}}]}}{beside}}}")
    assert "inside `vars`" in assert_flagged_and_never_run(project, "assert")


@pytest.mark.parametrize("shared", ["", f"{PASSING}\n"])
def test_a_misspelt_assertions_key_gets_a_suggestion_and_the_runner_refuses_too(project, shared):
    project.suite(f"{shared}{HEAD}- {{input: hi, asertions: [{{type: equals, value: x}}]}}")
    assert "Did you mean `assert`?" in assert_flagged_and_never_run(project, "asertions")


@pytest.mark.parametrize(
    ("check", "text"),
    [
        ("type: judge, value: Faithful, context: ['']", "''"),
        ("type: contains, value: ''", "''"),
        ("type: contains-all, value: []", "[]"),
    ],
)
def test_an_empty_context_text_or_list_is_flagged(project, check, text):
    project.suite(f"{HEAD}- {{input: hi, assert: [{{{check}}}]}}")
    assert_flagged_and_never_run(project, text)


def test_a_blank_is_no_reason_to_skip_or_to_fail(project):
    report = project.suite(f"{HEAD}- {{input: bye, skip: ' ', xfail: ' ', {PASSING}}}").run()
    assert (report.statuses, report.exit_code) == (["failed"], 1)


@pytest.mark.parametrize(("other", "flagged"), [("", ["mocks"]), (", {type: openai, model: m}", [])])
def test_mocks_that_no_target_takes_are_flagged(project, other, flagged):
    case = f"{{input: hi, mocks: [{{name: refund, result: done}}], {PASSING}}}"
    found = project.suite(f"target: [{{type: echo}}{other}]\ncases: [{case}]").check()
    assert [one["text"] for one in found] == flagged


def test_the_concurrency_of_a_project_file_with_an_error_is_not_dropped(project):
    project.write("evalens.yaml", "concurrency: 1\ntargets: {app: {type: ecko}}")
    assert project.suite(f"{HEAD}- {{input: hi, {PASSING}}}").run().statuses == ["error"]


def test_any_of_several_accepted_answers_passes(project):
    cases = (
        f"- {{input: {said}, expected: [red, blue], assert: [type: contains-any]}}\n" for said in ("red", "blue", "tan")
    )
    assert project.suite(HEAD + "".join(cases)).run().statuses == ["passed", "passed", "failed"]


def test_a_mapping_as_a_value_has_one_meaning_that_survives_a_round_trip(project):
    project.suite(f"{HEAD}- {{input: '1', assert: [equals: {{value: 1}}]}}")
    assert "Write `type: equals`" in assert_flagged_and_never_run(project, "equals: {value: 1}")

    def statuses(check):
        cases = [{"input": said, "assert": [check]} for said in ('{"value": 1}', "1")]
        return project.suite({"target": {"type": "echo"}, "cases": cases}).run().statuses

    assert statuses({"type": "equals", "value": {"value": 1}}) == ["passed", "failed"]
    (suite,) = load(Workspace([project.root]), [project.root / "a.eval.yaml"])
    saved = next(iter(suite.cases)).assertions[0].spec.model_dump(exclude_unset=True)
    assert statuses(saved) == ["passed", "failed"]


def test_editor_and_runner_agree_on_scalars_that_yaml_versions_read_differently(project, editor):
    typed = ["no", "off", "010", "1.10", "12:30"]
    project.suite(HEAD + "".join(f"- input: '{one}'\n  expected: {one}\n  assert: [type: equals]\n" for one in typed))
    editor.open("a.eval.yaml")
    assert editor.diagnostics("a.eval.yaml") == []
    assert editor.run(uri=editor.uri("a.eval.yaml"))["passed"] == 5
    assert [(one["status"], one["output"]) for one in project.run().results] == [("passed", one) for one in typed]


def test_a_scalar_that_json_retypes_is_flagged(project):
    project.suite(f"{HEAD}- input_json: [no, off, 010, 1.10, '12:30']\n  assert: [type: is-json]")
    assert [(one["code"], one["text"]) for one in project.check()] == [("retyped", "1.10")]
    assert json.loads(project.run().result["output"]) == ["no", "off", "010", 1.1, "12:30"]


@pytest.mark.parametrize(("name", "head"), [("a.eval.yaml", "tests:\n- "), ("a.jsonl", "")])
def test_a_misspelt_key_that_another_tools_case_needs_is_an_error(project, name, head):
    project.write("evalens.yaml", {"target": {"type": "echo"}, "formats": {"*.jsonl": "hasna"}})
    project.write(
        name, head + json.dumps({"Id": "a", "input": "hi", "assertions": [{"type": "contains", "value": "hi"}]})
    )
    assert "Did you mean `id`?" in assert_flagged_and_never_run(project, '"Id"')
