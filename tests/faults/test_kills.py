"""A run that is killed keeps what had finished, and leaves nothing behind."""

import json
import os
import signal
import subprocess
import sys
from textwrap import dedent

import psutil
import pytest

from faults.helpers import CLI, misbehaving, write_node_config
from running.helpers import ECHO, OK, case, run, wait_until

SDK = ("-c", "import evalens; evalens.run('.', store=True, trust_local=True)")
# A pattern that could run away is matched in a worker.
IN_WORKER = {"type": "regex", "value": "(o+k?)+"}


def stored(project):
    report = json.loads(project.cli("report", "latest", "--format", "json").stdout)
    return [(one["case"], one["target"]) for one in report["results"] if one["status"] == "passed"]


@pytest.mark.parametrize(
    ("command", "number"),
    [(CLI, signal.SIGINT), (CLI, signal.SIGTERM), (CLI, signal.SIGKILL), (SDK, signal.SIGINT), (SDK, signal.SIGTERM)],
    ids=["cli-int", "cli-term", "cli-kill", "sdk-int", "sdk-term"],
)
def test_every_kind_of_process_ends_with_the_run(project, processes, command, number):
    targets = misbehaving(project, timeout=100)
    cases = [case("done", checks=[OK, IN_WORKER]), case("stuck", "hang")]
    server = 'sleep 120 & touch "$PIDS/server-$!"'
    project.suite({"target": targets, "before_all": server, "concurrency": 4, "cases": cases})
    process = processes.start(*command)
    wait_until(lambda: len(processes.noted("hang")) == len(targets))
    processes.watch_children(process)
    process.send_signal(number)
    assert process.wait(60) != 0
    processes.wait_for_none_left()
    assert stored(project) == [("done", one["type"]) for one in targets]
    assert project.cli("report", "latest").exit_code == 2


def test_a_busy_node_worker_ends_with_a_killed_run(project, processes):
    write_node_config(project, ["ok", "hang"])
    process = processes.start(*CLI, "--concurrency", "1")
    wait_until(lambda: processes.noted("hang"))
    processes.watch_children(process)
    process.kill()
    processes.wait_for_none_left()
    assert len(stored(project)) == 1


def test_a_call_that_reports_no_latency_is_stored_before_the_next(project, processes):
    provider = """
        import os, signal, time

        def call_api(prompt, options, context):
            if prompt == "kill":
                os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(0.05)
            return {"output": "ok", "latencyMs": 0}
    """
    project.write("app.py", dedent(provider))
    write_node_config(project, ["ok", "kill"], providers=["file://app.py"])
    assert processes.start(*CLI, "--concurrency", "1").wait(60) == -signal.SIGKILL
    assert len(stored(project)) == 1


def test_workers_that_are_killed_between_two_cases_are_replaced(project, processes, serve):
    killed = []

    def kill_workers(request):
        killed.extend(one for one in psutil.Process(process.pid).children() if "worker" in " ".join(one.cmdline()))
        for worker in killed:
            worker.kill()
        wait_until(lambda: not any(worker.is_running() for worker in killed))
        return "ok"

    project.write("checks.py", "def check(output): return True")
    checks = [IN_WORKER, {"type": "python", "function": "checks.py:check"}]
    rows = [case(name, checks=checks) for name in "ab"]
    project.suite({"target": serve("ok", kill_workers).http(), "concurrency": 1, "cases": rows})
    process = processes.start(*CLI)
    assert (process.wait(60), len(killed), len(stored(project))) == (0, 2, 2)


def test_a_hook_that_is_running_ends_with_a_killed_run(project, processes):
    hook = 'sleep 120 & touch "$PIDS/child-$!" "$PIDS/hang-$$"; wait'
    project.suite({"target": ECHO, "before_each": hook, "cases": [case()]})
    process = processes.start(*CLI)
    wait_until(lambda: processes.noted("hang"))
    process.kill()
    processes.wait_for_none_left()


def test_a_fork_of_the_users_script_does_not_put_off_the_clean_up(project, processes):
    project.suite({"target": misbehaving(project)[0], "cases": [case(input="hang")]})
    script = dedent("""
        import evalens, os, threading
        threading.Thread(target=evalens.run, args=["."]).start()
        os.read(0, 1)
        if os.fork():
            os.kill(os.getpid(), 9)
        os.read(0, 1)
        os._exit(0)
    """)
    process = processes.start("-c", script, stdin=subprocess.PIPE)
    wait_until(lambda: processes.noted("hang"))
    os.write(process.stdin.fileno(), b".")
    processes.wait_for_none_left()


def test_a_daemon_that_a_hook_starts_lasts_for_its_clean_up(project, processes):
    target = misbehaving(project)[0]
    start, is_alive = f'printf fork | "{sys.executable}" app.py', 'kill -0 $(ls "$PIDS" | sed -n s/daemon-//p)'
    assert run(project, target=target, before_all=start, after_all=is_alive).exit_code == 0
