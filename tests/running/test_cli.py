"""What the commands print, and how they exit."""

import json
import os
import subprocess
import sys
from contextlib import suppress

import jsonschema
import pytest

from running.helpers import ECHO, case, cases, run

FAILING = """
    target: {type: echo}
    cases:
      - id: right
        input: ok
        assert: [{type: contains, value: ok}]
      - id: wrong
        input: Parks
        assert:
          - {type: contains, value: P}
          - {type: equals, value: Paris}
    """


def test_init_writes_a_suite_that_passes_and_overwrites_nothing(project):
    assert project.cli("init").exit_code == 0
    assert project.check() == []
    assert set(project.run().statuses) == {"passed"}
    path = project.write("hello.eval.yaml", "mine")
    assert (project.cli("init").exit_code, path.read_text()) == (2, "mine")


def test_check_prints_each_problem_at_its_place_and_runs_nothing(project, serve):
    server = serve("ok")
    project.suite(f"""
        target: {json.dumps(server.http())}
        before_all: echo > ran
        cases:
          - input: ok
            asertions: []
        """)
    outcome = project.cli("check")
    assert outcome.exit_code == 1
    assert "a.eval.yaml:5:5: error: " in outcome.stdout
    assert set(project.check()[0]) >= {"file", "line", "column", "severity", "code", "message"}
    assert project.run().statuses == ["error"]
    assert (server.requests, (project.root / "ran").exists()) == ([], False)


def test_run_prints_a_failure_at_its_file_and_line(project):
    project.write("evals/b.eval.yaml", FAILING)
    outcome = project.cli("run")
    lines = outcome.stdout.splitlines()
    assert outcome.exit_code == 1
    assert lines[:2] == ["evals/b.eval.yaml:6: failed wrong", "  evals/b.eval.yaml:10: equals"]
    assert 'Got: "Parks"' in outcome.stdout
    assert "1 passed, 1 failed in " in outcome.stdout


def test_the_json_of_a_run(project):
    report = project.suite(FAILING).run()
    assert report.summary.items() >= {"passed": 1, "failed": 1, "error": 0, "skipped": 0, "cost_usd": None}.items()
    wanted = {"target": "echo", "status": "failed", "score": 0.5, "output": "Parks", "file": "a.eval.yaml", "line": 6}
    assert report["wrong"].items() >= wanted.items()
    assert [(one["type"], one["status"], one["line"]) for one in report["wrong"]["assertions"]] == [
        ("contains", "passed", 9),
        ("equals", "failed", 10),
    ]


def test_a_reply_cannot_control_the_terminal_or_a_ci_system(project, serve):
    from_server = "\x1b[2J\n::error::made up"
    project.suite({"target": serve(from_server).http(response={"output": "$.a"}), "cases": [case()]})
    text = project.cli("run").stdout
    assert "\\x1b[2J\n    | ::error::made up" in text


def test_a_long_list_of_failures_is_cut_with_a_count(project):
    text = project.suite({"target": ECHO, "cases": cases(60, input="no")}).cli("run").stdout
    assert (text.count(": failed c"), "10 more are not listed" in text) == (50, True)


def test_a_broken_suite_is_not_hidden_by_one_that_passes(project):
    project.write("b.eval.yaml", "target: [\n")
    report = run(project)
    assert (report.summary["passed"], report.exit_code) == (1, 2)


@pytest.mark.parametrize(
    "arguments",
    [["--concurrency", "0"], ["--concurrency", "many"], ["--budget", "0"], ["--budget", "nan"], ["--sample", "0"]],
)
def test_bad_usage_exits_with_2(project, arguments):
    outcome = project.suite(FAILING).cli("run", *arguments)
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert arguments[0] in outcome.stderr


@pytest.mark.parametrize("command", ["run", "check"])
def test_a_project_with_no_evals_is_not_green(project, command):
    assert project.cli(command).exit_code == 2


def test_schema_prints_a_schema_that_knows_a_suite(project):
    validator = jsonschema.Draft202012Validator(json.loads(project.cli("schema").stdout))
    assert validator.is_valid({"target": ECHO, "cases": [case()]})
    assert not validator.is_valid({"target": ECHO, "cases": [case(asertions=[])]})
    assert project.cli("schema", "--write", "out").exit_code == 0
    assert (project.root / "out/turns.schema.json").read_text("utf-8") == project.cli("schema", "turns").stdout


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar(project):
    project.suite(FAILING)
    screen, terminal = os.openpty()
    command, shown = [sys.executable, "-m", "evalens", "run"], b""
    with subprocess.Popen(command, cwd=project.root, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        # Linux ends a terminal's output with an error.
        with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as output:
            while chunk := output.read(4096):
                shown += chunk
    assert b"2/2" in shown
    assert project.cli("run").stderr == ""
