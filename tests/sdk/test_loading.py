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


def test_files_run_on_a_callable(project):
    project.suite(SUITE).write("b.cases.jsonl", '{"id":"row","input":"a","assert":[{"type":"equals","value":"A"}]}')
    files = ev.load()
    report = ev.run(files.replace(target=str.upper))
    assert (report["loud"].output, report["loud"].line, report["row"].passed) == ("PLEASE GO", 5, True)
    assert not ev.run_case(files, "loud")
    with pytest.raises(ev.UsageError, match="`target`"):
        files.replace(target={"type": "opnai"})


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
