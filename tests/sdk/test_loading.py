"""Files, loaded from code."""

import pytest

import evalens as ev

SUITE = """
    target: {type: echo}
    prompts: {polite: "Please {{ input }}"}
    cases:
      - {id: good, input: go, assert: [{type: contains, value: Please}]}
      - {id: loud, input: go, assert: [{type: contains, value: GO}]}
      - {id: typo, input: go, assert: [{type: contians, value: go}]}
"""


def test_the_sdk_and_the_cli_agree(project):
    project.suite(SUITE)
    report, diagnostics = ev.run(ev.load()), ev.check()
    assert [one.name for one in project.root.iterdir()] == ["a.eval.yaml"]

    def brief(results):
        return [[one[key] for key in ("case", "target", "status", "file", "line", "assertions")] for one in results]

    printed = project.run()
    assert [one.status for one in report] == ["passed", "failed", "error"]
    assert (brief(report.to_json()["results"]), report.exit_code) == (brief(printed.results), printed.exit_code)
    assert [(one.line, one.message) for one in diagnostics] == [(6, one["message"]) for one in project.check()] != []


def test_a_case_by_id_or_by_line(project):
    project.suite(SUITE)
    assert ev.load().case_ids == ["good", "loud", "typo"]
    assert ev.run_case("a.eval.yaml", "good")
    assert [one.case for one in ev.run("a.eval.yaml:5")] == ["loud"]


def test_each_run_reads_the_files_as_they_are(project):
    project.suite(SUITE)
    files = ev.load("a.eval.yaml")
    assert not ev.run_case(files, "loud")
    project.suite(SUITE.replace("GO", "ease go"))
    assert ev.run_case(files, "loud")


def test_each_run_sees_new_rows_files_and_settings(project):
    project.write("evalens.yaml", "target: {type: echo}")
    project.suite("cases: [{id: row, each: rows.csv, input: '{{ text }}', assert: [{type: equals, value: a}]}]")
    project.write("rows.csv", "text\nwrong\n")
    files = ev.load()
    assert not ev.run_case(files, "row[1]")
    project.write("rows.csv", "text\na\nb\n")
    assert ev.run_case(files, "row[1]")
    project.write("b.cases.yaml", "- {id: new, input: '1', assert: [{type: is-json}]}")
    assert ev.run_case(files, "new") and files.case_ids == ["row[1]", "row[2]", "new"]
    project.write("evalens.yaml", "target: {type: echo, name: parrot}")
    assert ev.run_case(files, "new").target == "parrot"
    with pytest.raises(ev.UsageError, match="`new`"):
        ev.run_case(files, "neww")


def test_files_run_on_a_callable(project):
    project.suite(SUITE).write("b.cases.jsonl", '{"id":"row","input":"a","assert":[{"type":"equals","value":"A"}]}')
    files = ev.load()
    report = ev.run(files.replace(target=str.upper))
    assert (report["loud"].output, report["loud"].line, report["row"].passed) == ("PLEASE GO", 5, True)
    assert not ev.run_case(files, "loud")
    with pytest.raises(ev.UsageError, match="`target`"):
        files.replace(target={"type": "opnai"})


def test_another_tools_file_is_not_run_on_its_own_target_in_place_of_the_given_one(project):
    test = {"vars": {"q": "ok"}, "assert": [{"type": "contains", "value": "ok"}]}
    files = ev.load(
        project.write("promptfooconfig.yaml", {"prompts": ["{{q}}"], "providers": ["echo"], "tests": [test]})
    )
    assert ev.run(files)
    with pytest.raises(ev.UsageError, match="another tool's format"):
        ev.run(files.replace(target=lambda text: "wrong"))


@pytest.mark.parametrize("text", ["cases: [\n  - id: a\n", "target: {type: echo}\ncase: []\n"])
def test_a_suite_that_cannot_be_read_is_not_a_short_list_of_ids(project, text):
    project.suite(SUITE).write("b.eval.yaml", text)
    assert ev.load("a.eval.yaml").case_ids == ["good", "loud", "typo"]
    with pytest.raises(ev.UsageError, match=r"^b\.eval\.yaml:"):
        _ = ev.load().case_ids


def test_one_case_does_not_pass_where_its_clean_up_failed(project):
    project.suite(SUITE + "    after_all: exit 3\n")
    result = ev.run_case("a.eval.yaml", "good")
    assert (result.status, result.output) == ("error", "Please go") and "after_all" in result.reason


def test_code_uses_the_projects_targets_and_includes(project):
    project.write("evalens.yaml", "targets: {parrot: {type: echo}}")
    project.write("style.assert.yaml", "- {type: contains, value: a}")
    rows = project.write("b.cases.yaml", "- input: a\n- input: b")
    report = ev.run(ev.Suite([ev.Include(rows)], target="parrot", assertions=[ev.Include("style.assert.yaml")]))
    assert [(one.status, one.file, one.line) for one in report] == [("passed", rows, 1), ("failed", rows, 2)]


@pytest.mark.parametrize("call", [ev.load, ev.check, ev.run, ev.stream, ev.dry_run])
def test_a_missing_file_is_a_usage_error(call):
    with pytest.raises(ev.UsageError, match="absent"):
        call("absent.eval.yaml")


def test_stored_outputs_are_graded_again(project, serve):
    server = serve("Paris")

    def write(value):
        case = {"id": "city", "input": "a", "assert": [{"type": "equals", "value": value}]}
        project.suite({"target": server.http(), "cases": [case]})

    write("Rome")
    files = ev.load()
    assert ev.run_case(files, "city", regrade=True).status == "skipped"
    assert not (project.root / ".evalens").exists()
    assert ev.run_case(files, "city", store=True).status == "failed"
    write("Paris")
    assert ev.run(files, regrade=True) and project.run("--regrade").statuses == ["passed"]
    assert len(server.requests) == 1


@pytest.mark.parametrize("option", ["store", "regrade"])
def test_what_code_made_is_never_stored(project, option):
    project.suite(SUITE)
    in_code = ev.Suite([ev.Case("1", assertions=[ev.IsJson()])], target=ev.Echo())
    for suite in (in_code, ev.load().replace(target=str.upper)):
        with pytest.raises(ev.UsageError, match="suites in files"):
            ev.run(suite, **{option: True})
