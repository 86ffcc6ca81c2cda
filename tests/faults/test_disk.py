"""A full disk, files that go in mid-run, and a store that came with someone's project."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

import evalens
from evalens.project.loading import load
from evalens.project.workspace import Workspace
from evalens.runner import generation
from evalens.runner.options import Options
from faults.helpers import CLI
from running.helpers import ECHO, case, cases, function, said
from support.project import SUITE, Project

FULL = {"RLIMIT_FSIZE": 300_000}


def test_a_full_disk_loses_no_result_and_leaves_no_half_report(project, processes):
    project.suite({"target": ECHO, "cases": cases(200, input="ok" * 1000)})
    old = project.write("old.json", "as it was")
    report = processes.run("-o", "old.json", "-o", "small.md", limits=FULL)
    assert (report.statuses, report.exit_code) == (["passed"] * 200, 2)
    assert "not being stored" in report.summary["warnings"][0]["message"]
    assert old.read_text() == "as it was"
    assert {path.name for path in project.root.iterdir()} == {SUITE, ".evalens", "old.json", "small.md"}
    # The store has a part of the run, and does not take that for the whole.
    assert project.cli("report", "latest").exit_code == 2
    assert project.run("--resume").statuses == ["passed"] * 200


def test_a_full_disk_in_the_sdk(project, processes):
    project.suite({"target": ECHO, "cases": cases(200, input="ok" * 1000)})
    script = "import evalens; report = evalens.run('.', store=True); print(report); report.write('run.json')"
    printed, errors = processes.start("-c", script, limits=FULL).communicate(timeout=60)
    assert "200 passed" in printed and "not being stored" in printed
    assert "run.json" in errors.splitlines()[-1]
    assert not (project.root / "run.json").exists()


def test_a_full_disk_is_no_fault_of_a_program_or_its_checker(project, processes):
    project.write("solution/main.py", "print('ok')" + "\n" * 400_000)
    targets = [{"type": "program", "candidate": "solution", "backend": "local"}, ECHO]
    checker = {"type": "not-checker", "protocol": "testlib", "command": ["false"]}
    project.suite({"target": targets, "cases": [case(input="ok" * 200_000, checks=[checker])]})
    report = processes.run("--no-store", limits=FULL)
    assert report.statuses == ["error", "error"]
    assert all("Temporary files cannot be written" in said(one) for one in report.results)
    assert list(processes.temp.iterdir()) == []


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_output_that_cannot_be_printed_is_not_green(project, processes, tmp_path, monkeypatch, unbuffered):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    project.suite({"target": ECHO, "cases": [case()]})
    with (tmp_path / "out").open("wb") as stdout:
        process = processes.start(*CLI, "--no-store", limits={"RLIMIT_FSIZE": 10}, stdout=stdout)
        errors = process.communicate(timeout=60)[1]
    assert (process.returncode, "Traceback" in errors) == (2, False), errors


def test_a_closed_pipe_is_not_taken_for_a_failed_eval(project, processes):
    project.suite({"target": ECHO, "cases": [case()]})
    reader, writer = os.pipe()
    os.close(reader)
    process = processes.start("-m", "evalens", "run", stdout=writer)
    os.close(writer)
    assert process.wait(60) == 2


CHANGES = {
    "suite deleted": lambda root: (root / SUITE).unlink(),
    "rows renamed": lambda root: (root / "rows.csv").rename(root / "other.csv"),
    "store deleted": lambda root: shutil.rmtree(root / ".evalens"),
    "project renamed": lambda root: root.rename(root.with_name("moved")),
}


@pytest.mark.parametrize("interface", ["cli", "sdk"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_run_keeps_to_the_files_as_they_were_at_its_start(project, serve, change, interface):
    def change_and_answer(request):
        CHANGES[change](project.root)
        return "ok"

    server = serve("ok", change_and_answer, "no")
    project.write("rows.csv", "text\na\nb\nc\n")
    project.suite({"target": server.http(), "concurrency": 1, "cases": [case(input="{{ text }}", each="rows.csv")]})
    report = project.run() if interface == "cli" else evalens.run(project.root, store=True)
    statuses = report.statuses if interface == "cli" else [one.status for one in report]
    assert (statuses, report.exit_code) == (["passed", "passed", "failed"], 1)


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("out.txt", {"checks": [{"type": "not-compare", "file": "out.txt"}]}),
        ("check.py", {"checks": [{"type": "not-python", "function": "check.py:check"}]}),
        ("check.py", {"checks": [{"type": "not-script", "command": ["python", "check.py"]}]}),
    ],
)
def test_a_file_that_is_gone_when_it_is_needed_is_an_error(project, processes, name, keys):
    project.write(name, "def check(output): return False\nprint('false')")
    target = function(project, f"import pathlib\npathlib.Path({name!r}).unlink()\ndef answer(text): return 'ok'")
    report = project.suite({"target": target, "concurrency": 1, "cases": [case(), case("b", **keys)]}).run()
    assert (report.statuses, report.exit_code) == (["passed", "error"], 2)
    assert name in said(report["b"])


def move_home(monkeypatch, path):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(path))


def received(project, monkeypatch):
    """Its copy in the hands of another user, as from a clone or an archive."""
    move_home(monkeypatch, project.root.with_name("other-user"))
    return Project(shutil.copytree(project.root, project.root.with_name("received")))


def test_passes_that_came_with_a_project_make_nothing_green(project, serve, monkeypatch):
    server = serve("ok", "no")
    assert project.suite({"target": server.http(), "cases": [case()]}).run().exit_code == 0
    with closing(sqlite3.connect(project.root / ".evalens/evalens.db")) as database, database:
        # As if it had been interrupted, so that it can be resumed.
        database.execute("DELETE FROM summaries")
    copy = received(project, monkeypatch)
    commands = [["run", "--regrade"], ["run", "--resume"], ["report", "latest"], ["run"]]
    outcomes = [copy.cli(*one) for one in commands]
    assert [one.exit_code for one in outcomes] == [2, 2, 2, 1]
    assert all("evalens runs trust" in one.output for one in outcomes)
    assert not evalens.run(copy.root, regrade=True).passed
    assert (copy.root / ".evalens/evalens.db").read_bytes() == (project.root / ".evalens/evalens.db").read_bytes()


def test_a_trusted_store_serves_both_its_users(project, monkeypatch):
    project.suite({"target": ECHO, "cases": [case()]})
    assert project.cli("runs", "trust").exit_code == 0 and not (project.root / ".evalens").exists()
    project.run()
    with monkeypatch.context() as other_user:
        copy = received(project, other_user)
        assert copy.cli("runs", "trust").exit_code == 0
        assert copy.run("--regrade").exit_code == 0
        assert project.run("--regrade").exit_code == 2
        assert evalens.History(project.root).trust() == project.root / ".evalens/evalens.db"
        assert project.run("--regrade").exit_code == 0
    assert copy.run("--regrade").exit_code == 0


def test_a_store_that_came_with_a_project_below_is_neither_trusted_nor_in_the_way(project, monkeypatch):
    vendored = Project(project.root / "vendor")
    vendored.write("evalens.yaml", {})
    vendored.suite({"target": ECHO, "cases": [case()]}).run()
    copy = received(project.suite({"target": ECHO, "cases": [case("a", "no")]}), monkeypatch)
    assert f"`evalens runs trust` in {copy.root / 'vendor'}." in copy.cli("report").stderr
    copy.run("a.eval.yaml")
    assert [copy.cli(*one).exit_code for one in (["runs", "trust"], ["report"])] == [0, 1]
    assert Project(copy.root / "vendor").cli("report").exit_code == 2


def test_a_store_is_its_users_in_a_shell_and_in_an_editor_with_other_variables(project, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    project.suite({"target": ECHO, "cases": [case()]}).run()
    monkeypatch.delenv("XDG_STATE_HOME")
    assert project.run("--regrade").exit_code == 0


def test_a_user_with_no_home_to_write_to_keeps_a_store(project, monkeypatch):
    move_home(monkeypatch, project.write("no-folder", ""))
    project.suite({"target": ECHO, "cases": [case()]}).run()
    assert project.run("--regrade").exit_code == 0


def test_a_damaged_store_that_came_with_a_project_stops_no_run(project):
    project.suite({"target": ECHO, "cases": [case(), case("b", "no")]})
    for name in ("evalens.db", "evalens.db-wal", "evalens.db-shm"):
        project.write(f".evalens/{name}", b"SQLite format 3\0" + bytes(range(256)) * 20)
    report = project.run()
    assert (report.statuses, report.exit_code) == (["passed", "failed"], 1)
    assert "evalens.db" in json.dumps(report.summary["warnings"])


@pytest.mark.parametrize("name", ["", ".gitignore", *(f"evalens.db{end}" for end in ("", "-wal", "-shm", "-journal"))])
def test_a_link_in_the_store_is_not_written_through(project, tmp_path, name):
    outside = Project(tmp_path / "outside")
    mine = outside.write("mine", "my own text")
    (link := project.root / ".evalens" / name).parent.mkdir(exist_ok=True)
    link.symlink_to(mine if name else outside.root)
    assert project.suite({"target": ECHO, "cases": [case()]}).run().statuses == ["passed"]
    project.cli("runs", "prune", "--keep", "0")
    assert {path.name: path.read_text() for path in outside.root.iterdir()} == {"mine": "my own text"}


def test_a_pipe_in_place_of_remembered_cases_is_not_waited_on(project, tmp_path, monkeypatch):
    monkeypatch.setattr(generation, "cache_folder", lambda: tmp_path)
    project.write("make.py", "def make(seed):\n    return [{'id': 'a', 'input': '1'}]\n")
    made = {"id": "made", "generate": "make.py:make", "seeds": [1], "assert": [{"type": "is-json"}]}
    assert project.suite({"target": ECHO, "cases": [made]}).run().statuses == ["passed"]
    (suite,) = load(Workspace([project.root]), [str(project.root / SUITE)])
    assert len(generation.generate(suite, (), Options(mode="live"))) == 1
    (memo,) = tmp_path.glob("generated/*.json")
    memo.unlink()
    os.mkfifo(memo)
    assert generation.generate(suite, (), Options(mode="live")) == []
