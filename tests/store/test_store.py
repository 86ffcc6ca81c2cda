"""The store, and `evalens run --regrade`."""

import asyncio
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from evalens.project.loading import load
from evalens.project.workspace import Workspace
from evalens.runner.options import Options, Selection
from evalens.runner.run import Run
from evalens.runner.selection import select
from evalens.runner.warm import Runner
from support.servers import HANG, Reply, rules


def suite(target, *assertions, **more):
    return {"target": target, "cases": [{"id": "a", "input": "x", "assert": list(assertions), **more}]}


def equals(value):
    return {"type": "equals", "value": value}


@pytest.fixture
def database(project):
    return project.root / ".evalens" / "evalens.db"


def start_run(project, *arguments):
    return subprocess.Popen(
        [sys.executable, "-m", "evalens", "run", *arguments], cwd=project.root, stdout=subprocess.PIPE, text=True
    )


def test_a_re_grade_uses_every_attempt_and_makes_no_call(project, serve):
    server = serve("1", "2", "3")
    project.suite(suite(server.http(), equals("9"), repeat=3)).run("--concurrency", 1)
    result = (
        project.suite(suite(server.http(), {"type": "number", "min": 2}, repeat=3, min_passes=2))
        .run("--regrade")
        .result
    )
    assert [(one["output"], one["status"]) for one in result["attempts"]] == [
        ("1", "failed"),
        ("2", "passed"),
        ("3", "passed"),
    ]
    assert (result["status"], len(server.requests)) == ("passed", 3)
    report = project.suite(suite(server.http(), {"type": "number", "min": 2}, repeat=4, min_passes=2)).run("--regrade")
    assert (report.statuses, report.exit_code) == (["skipped"], 2)


@pytest.mark.parametrize(
    "change",
    [
        {"input": "y"},
        {"vars": {"tone": "curt"}},
        {"target": {"method": "PUT"}},
        {"target": {"body": {"text": "{{ input }}", "tone": "{{ tone }}", "temperature": 1}}},
        {"file": "other"},
    ],
)
def test_a_stale_output_is_never_graded_as_a_pass(project, serve, change):
    server = serve("1")

    def write(target={}, file="same", **case):  # noqa: B006
        project.write("same.txt", file)
        settings = {"body": {"text": "{{ input }}", "tone": "{{ tone }}"}} | target
        case = {"vars": {"tone": "warm"}, "input": [{"role": "user", "content": {"file": "{{ 'same' }}.txt"}}]} | case
        return project.suite(suite(server.http(**settings), equals("1"), **case))

    assert write().run().exit_code == 0
    report = write(**change).run("--regrade")
    assert (report.statuses, report.exit_code) == (["skipped"], 2)
    assert "has changed" in report.result["message"]
    assert write(target={"timeout": 5}).run("--regrade").exit_code == 0
    assert len(server.requests) == 1


def test_a_commands_script_counts_and_the_files_that_it_writes_do_not(project):
    project.write("app.py", "import sys\nprint(1)\nopen(sys.argv[1], 'a').write('.')\n")
    project.write("log.txt", "")
    project.suite(suite({"type": "command", "command": [sys.executable, "app.py", "log.txt"]}, equals("1"))).run()
    assert project.run("--regrade").statuses == ["passed"]
    project.write("app.py", "print(2)\n")
    assert "`app.py` has changed" in project.run("--regrade").result["message"]


def test_a_re_grade_asks_the_judge_and_runs_no_hook(project, serve):
    target, judge = serve("Hello"), serve(rules(True), rules(False))
    written = suite(target.http(), {"type": "judge", "value": "Is kind."}) | {
        "judge": judge.openai(),
        "before_all": "echo x >> hooks",
    }
    assert project.suite(written).run().exit_code == 0
    assert project.run("--regrade").exit_code == 1
    assert (len(target.requests), len((project.root / "hooks").read_text().splitlines())) == (1, 1)


def test_with_nothing_stored_a_re_grade_cannot_tell_and_judges_no_gate(project):
    written = suite({"type": "echo"}, equals("x")) | {"metrics": {"pass_rate": {"min": 0.5}}}
    project.suite(written).run()
    written["cases"].append({"id": "new", "input": "y", "assert": [equals("y")]})
    report = project.suite(written).run("--regrade")
    assert (report.statuses, report.exit_code) == (["passed", "skipped"], 2)
    assert report.summary["metrics"][0]["gate"] == "not judged"


def live(project, mode="live"):
    """What the editor shows."""
    results = []

    async def work():
        options = Options(mode=mode)
        suites = select(load(Workspace([project.root]), [project.root]), Selection(), options)
        async with Runner() as runner:
            await Run(runner, suites, options, results.append).execute()

    asyncio.run(work())
    return results


@pytest.mark.parametrize("cause", ["a hook", "the server"])
def test_an_outage_keeps_the_paid_output_but_is_not_shown_as_a_pass(project, serve, cause):
    server = serve("1", Reply("", 401), "1") if cause == "the server" else serve("1")
    hook = [sys.executable, "-c", "import os; exit(os.path.exists('down'))"]
    project.suite(suite(server.http(), equals("1")) | {"before_all": subprocess.list2cmdline(hook)}).run()
    down = project.write("down" if cause == "a hook" else "other", "")
    assert [project.run(*flags).statuses for flags in ([], ["--regrade", "--no-store"])] == [["error"], ["passed"]]
    (result,) = live(project)
    assert (result.status, result.waits) == ("skipped", "run") and "its last run ended in an error" in result.message
    down.unlink()
    project.run()
    assert live(project)[0].status == "passed"


def test_an_error_of_changed_code_hides_the_earlier_pass(project):
    project.suite(suite({"type": "python", "function": "app.py:answer"}, equals("1")))
    for body, status in (("return '1'", "passed"), ("raise ValueError", "error")):
        project.write("app.py", f"def answer(text):\n    {body}\n")
        assert project.run().statuses == project.run("--regrade").statuses == [status]


def test_a_re_grade_without_the_judge_keeps_its_verdict(project, serve):
    written = suite({"type": "echo"}, {"type": "judge", "value": "Is kind."}) | {"judge": serve(rules(False)).openai()}
    project.suite(written).run(), project.run("--regrade", "--no-judge")
    assert live(project)[0].status == "failed"


def test_the_editors_re_grade_pays_only_for_what_was_edited(project, serve):
    judge = serve(rules(True))

    def write(*criteria):
        checks = ({"type": "judge", "value": one} for one in criteria)
        return project.suite(suite({"type": "echo"}, *checks) | {"judge": judge.openai()})

    write("Is kind.", "Is brief.").run()
    assert (live(write("Is kind.", "Is short."), "regrade")[0].status, len(judge.requests)) == ("passed", 3)


def test_a_re_grade_that_a_run_overtakes_does_not_hide_the_newer_output(project, serve):
    def overtaken(_):
        with start_run(project) as process:
            process.communicate()
        return rules(True)

    written = suite(serve("1", "2").http(), equals("1"), {"type": "judge", "value": "Is kind."})
    project.suite(written | {"judge": serve(rules(True), overtaken).openai()}).run()
    assert project.run("--regrade").statuses == ["passed"]
    assert [(one.output, one.status) for one in live(project)] == [("2", "failed")]


def test_a_row_takes_its_newest_output_unless_another_row_has_the_same_input(project, serve):
    server = serve("1", "1", "2", "3", "4")
    project.suite(suite(server.http(), equals("1"), each="rows.csv", input="{{ text }}"))

    def outputs(rows, *flags):
        project.write("rows.csv", "\n".join(["text", *rows, ""]))
        return [one["output"] for one in project.run("--concurrency", 1, *flags).results]

    assert (outputs("AB"), outputs("XAB", "--case", "a[3]"), outputs("AB", "--regrade")) == (
        ["1", "1"],
        ["2"],
        ["1", "2"],
    )
    assert outputs("CC") == outputs("CC", "--regrade") == ["3", "4"]


def test_a_run_that_makes_no_call_keeps_the_stored_output(project):
    project.suite(suite({"type": "echo"}, equals("x"))).run()
    assert project.suite(suite({"type": "echo"}, {"type": "eqals"})).run().statuses == ["error"]
    assert project.suite(suite({"type": "echo"}, equals("y"))).run("--regrade").statuses == ["failed"]


def test_an_output_that_was_cut_keeps_its_verdicts_and_takes_no_new_ones(project, serve):
    target, end = serve("x" * 1_500_000 + "END").http(), {"type": "ends-with", "value": "END"}
    project.suite(suite(target, end)).run()
    assert project.run("--regrade").statuses == ["passed"]
    result = project.suite(suite(target, end, {"type": "not-contains", "value": "END"})).run("--regrade").result
    assert (result["status"], result["message"]) == (
        "skipped",
        "It needs a run: the stored output was redacted or cut.",
    )


def test_tool_calls_usage_and_state_come_back_whole(project, serve):
    reply = {
        "a": "",
        "calls": [{"name": "f", "args": {"n": 1}}],
        "usage": {"input_tokens": 0, "output_tokens": 2},
        "cart": [],
    }
    target = serve(reply).http(
        response={"output": "$.a", "tool_calls": "$.calls", "usage": "$.usage", "state": "$.cart"}
    )
    project.suite(suite(target, {"type": "is-json"})).run()
    checks = [
        {"type": "tool-called", "name": "f", "args": {"n": 1}},
        {"type": "tokens", "max": 0, "count": "input"},
        {"type": "length", "of": "state", "max": 0},
        {"type": "equals", "of": "response", "path": "$.usage.output_tokens", "value": 2},
        {"type": "cost", "max": 1},
    ]
    result = project.suite(suite(target, *checks)).run("--regrade").result
    assert [one["status"] for one in result["assertions"]] == ["passed"] * 4 + ["error"]


def test_a_killed_run_loses_no_result_that_finished(project, serve):
    reached = threading.Event()
    server = serve("1", "1", lambda _: reached.set() or HANG)
    project.suite(
        {"target": server.http(), "cases": [{"id": name, "input": name, "assert": [equals("1")]} for name in "abc"]}
    )
    with start_run(project, "--concurrency", "1") as process:
        assert reached.wait(60)
        process.kill()
    assert project.run("--regrade").statuses == ["passed", "passed", "skipped"]


def test_several_processes_make_and_share_one_store(project):
    cases = [
        {"id": f"c{number}", "tags": [f"t{number % 3}"], "input": "1", "assert": [equals("1")]} for number in range(300)
    ]
    project.suite({"target": {"type": "echo"}, "cases": cases})
    for process in [start_run(project, "--tag", f"t{number}") for number in range(3)]:
        assert "not being stored" not in process.communicate()[0]
    assert project.run("--regrade").summary["passed"] == 300


def test_the_store_ignores_itself_and_moves_with_its_project(project, database):
    project.suite(suite({"type": "echo"}, equals("x")))
    project.run("--no-store")
    assert not database.parent.exists()
    project.run()
    assert database.with_name(".gitignore").read_text() == "*\n"
    project.root = project.root.rename(project.root.with_name("moved"))
    assert project.run("--regrade").exit_code == 0


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: execute(path, "PRAGMA user_version = 2"), "from a newer evalens"),
        (lambda path: execute(path, "PRAGMA application_id = 7"), "not an evalens store"),
        (lambda path: path.write_bytes(b"not a database, " * 99), "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:16384].ljust(path.stat().st_size, b"\xff")), "is damaged"),
    ],
)
def test_a_store_that_cannot_be_used_is_named_and_left_untouched(project, database, damage, cause):
    project.suite(suite({"type": "echo"}, equals("x"))).run()
    damage(database)
    before = database.read_bytes()
    report = project.run()
    assert report.exit_code == 0
    (warning,) = report.summary["warnings"]
    assert cause in warning["message"] and "evalens.db" in warning["message"]
    assert project.run("--regrade").exit_code == 2
    assert database.read_bytes() == before


def test_a_record_that_cannot_be_read_is_named(project, database):
    project.suite(suite({"type": "echo"}, equals("x"))).run()
    execute(database, """UPDATE results SET data = '{"status": "passed"}'""")
    before = database.read_bytes()
    report = project.run("--regrade")
    assert report.exit_code == 2 and "is damaged" in report.summary["warnings"][0]["message"]
    assert database.read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="Links need a privilege on Windows.")
def test_a_store_that_is_a_link_is_not_written_through(project, database, tmp_path):
    database.parent.mkdir()
    database.symlink_to(tmp_path / "elsewhere")
    assert (
        "not a regular file"
        in project.suite(suite({"type": "echo"}, equals("x"))).run().summary["warnings"][0]["message"]
    )
    assert not (tmp_path / "elsewhere").exists()
