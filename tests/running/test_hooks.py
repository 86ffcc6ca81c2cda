"""Hooks, and the clean-up after a failure or an interrupt."""

import asyncio
import json
import os
import signal
import subprocess
import sys

import pytest

import evalens
from running.helpers import SPINNER, case, cases, function, run, wait_for_spinner_to_end, wait_until
from support.project import SUITE

NAMES = ("before_all", "before_each", "after_each", "after_all")
posix_only = pytest.mark.skipif(os.name == "nt", reason="Windows cannot send a signal to one process")


@pytest.fixture
def hooks(project):
    project.write(
        "note.py",
        """
        import os, sys
        with open("log", "a") as log:
            print(sys.argv[1], *os.environ.get("EVALENS_CASE", "").split(), file=log)
        """,
    )
    return {name: f'"{sys.executable}" note.py {name}' for name in NAMES}


def log(project):
    return (project.root / "log").read_text().splitlines()


def test_hooks_run_around_each_case_that_runs(project, hooks):
    report = run(project, **hooks, cases=[case("a", "no"), case("s", skip="Later."), case("b")])
    assert report.statuses == ["failed", "skipped", "passed"]
    assert log(project) == ["before_all", "before_each a", "after_each a", "before_each b", "after_each b", "after_all"]


def test_hooks_run_for_a_single_case(project, hooks):
    run(project, "--case", "c1", **hooks, cases=cases(3))
    assert log(project) == ["before_all", "before_each c1", "after_each c1", "after_all"]


@pytest.mark.parametrize(
    ("name", "ran"), [("before_all", ["after_all"]), ("before_each", ["before_all", "after_each a", "after_all"])]
)
def test_a_failed_set_up_is_an_error_on_its_line(project, serve, hooks, name, ran):
    server = serve("ok")
    report = run(project, target=server.http(), **hooks | {name: ["echo no database && exit 3", hooks[name]]})
    (error,) = report.result["errors"]
    assert (report.statuses, server.requests, log(project)) == (["error"], [], ran)
    assert "code 3.\nno database" in error["message"]
    assert "exit 3" in (project.root / SUITE).read_text().splitlines()[error["line"] - 1]


@pytest.mark.parametrize("name", ["after_each", "after_all"])
def test_a_failed_clean_up_is_not_green_and_the_rest_of_it_runs(project, hooks, name):
    assert run(project, **{name: ["exit 1", hooks[name]]}).exit_code == 2
    assert len(log(project)) == 1


def test_no_gate_excuses_a_failed_clean_up(project):
    once = "python -c \"import os; exit(os.environ['EVALENS_CASE'] == 'c0')\""
    report = run(project, after_each=once, metrics={"pass_rate": {"min": 0.5}}, cases=cases(3))
    assert (report.statuses, report.exit_code) == (["error", "passed", "passed"], 2)


def test_a_hook_is_ended_at_its_timeout(project):
    project.write("spin.py", SPINNER)
    report = run(project, before_all={"run": f'"{sys.executable}" spin.py', "timeout": 3})
    assert "`timeout` of 3 s" in report.result["message"]
    wait_for_spinner_to_end(project)


def test_a_cancel_ends_children_and_cleans_up(project, hooks):
    project.suite({"target": function(project, SPINNER), **hooks, "cases": [case()]})

    async def start_and_cancel():
        running = asyncio.ensure_future(evalens.run_async(project.root))
        await asyncio.to_thread(wait_until, (project.root / "pids").exists)
        running.cancel()
        await running

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(start_and_cancel())
    assert log(project) == ["before_all", "before_each a", "after_each a", "after_all"]
    wait_for_spinner_to_end(project)


@pytest.fixture
def start_run(project):
    """Starts `evalens run`, and waits until SPINNER is running."""
    processes = []

    def start(suite):
        project.suite(suite)
        command = [sys.executable, "-m", "evalens", "run", "--format", "json"]
        processes.append(subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE))
        wait_until((project.root / "pids").exists)
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_results_ends_children_and_cleans_up(project, hooks, start_run, number):
    code = SPINNER + "\nspin = answer\ndef answer(text): return text if text == 'ok' else spin(text)"
    rows = [case("a"), case("b", "spin"), case("c")]
    process = start_run({"target": function(project, code), **hooks, "cases": rows})
    process.send_signal(number)
    report = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, [one["status"] for one in report["results"]]) == (2, ["passed", "skipped", "skipped"])
    assert log(project)[-3:] == ["before_each b", "after_each b", "after_all"]
    wait_for_spinner_to_end(project)


@posix_only
def test_an_interrupt_during_set_up_still_cleans_up(project, hooks, start_run):
    project.write("spin.py", SPINNER)
    suite = {"target": {"type": "echo"}, **hooks, "before_all": f'"{sys.executable}" spin.py', "cases": [case()]}
    process = start_run(suite)
    process.send_signal(signal.SIGINT)
    assert (process.wait(60), log(project)) == (2, ["after_all"])
    wait_for_spinner_to_end(project)


@posix_only
def test_a_second_ctrl_c_ends_a_clean_up_that_hangs(project, start_run):
    project.write("spin.py", SPINNER)
    process = start_run({"target": {"type": "echo"}, "after_all": f'"{sys.executable}" spin.py', "cases": [case()]})
    wait_until(lambda: process.send_signal(signal.SIGINT) or process.poll() is not None)
    assert process.returncode == 2
    wait_for_spinner_to_end(project)
