"""What goes wrong in mid-run. No finished result is lost, no process stays behind, and the editor keeps answering."""

import json
import subprocess
import sys

import psutil
import pytest

from running.helpers import is_gone, wait_until
from support.project import SUITE
from support.servers import Reply

APP = """
    import os, subprocess, sys, time

    def hang():
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        with open("pids.tmp", "w") as file:
            file.write(f"{os.getpid()} {child.pid}")
        os.replace("pids.tmp", "pids")
        while not os.path.exists("go"):
            time.sleep(0.02)

    def answer(text):
        if text == "slow":
            hang()
        return text

    def spin(*arguments, **named):
        open("go", "w").close()
        hang()
        while True:
            pass

    if __name__ == "__main__":
        if (text := input()) == "flood":
            open("go", "w").close()
            hang()
            while True:
                sys.stdout.buffer.write(b"\\xff" * 100_000)
        print(answer(text))
"""
COMMAND = f"{{type: command, command: [{sys.executable!r}, app.py]}}"
CASES = """cases:
  - {id: quick, input: quick, assert: [{type: equals, value: quick}]}
  - {id: slow, input: slow, assert: [{type: equals, value: slow}]}
"""


def start_run(editor, head=f"target: {COMMAND}\n", cases=CASES):
    """Returns once `quick` has passed and the other case is under way, with that one's processes."""
    editor.project.write("app.py", APP)
    editor.open(SUITE, head + cases)
    request = editor.start(editor.lens(SUITE, "target"))
    pids = editor.project.root / "pids"
    editor.until(pids.exists)
    editor.until_title(SUITE, "id: quick", "✓ passed")
    return request, [int(pid) for pid in pids.read_text().split()]


def assert_ended(pids):
    wait_until(lambda: all(map(is_gone, pids)))


def assert_answers(editor, name=SUITE):
    assert "**input**" in editor.hover(name, "inp‸ut")


def test_a_cancel_ends_the_children_and_runs_the_clean_up(editor):
    request, pids = start_run(editor, f"target: {COMMAND}\nafter_all: echo done > cleaned\n")
    assert_answers(editor)
    editor.until(lambda: editor.messages("$/progress"))
    editor.reply_to(editor.start(editor.lens(SUITE, "target", "Running…")))
    stopped = "The run was cancelled."
    assert editor.reply_to(request) == {"passed": 1, "failed": 0, "error": 0, "skipped": 1, "stopped": stopped}
    assert_ended(pids)
    assert (editor.project.root / "cleaned").exists()
    editor.until(lambda: editor.messages("$/progress")[-1]["value"]["kind"] == "end")


def test_the_progress_bar_cancels_too(editor):
    request, pids = start_run(editor)
    (created,) = editor.until(lambda: editor.messages("window/workDoneProgress/create"))
    editor.notify("window/workDoneProgress/cancel", token=created["token"])
    assert editor.reply_to(request)["skipped"] == 1
    assert_ended(pids)


@pytest.mark.parametrize("ending", ["shutdown", "closed pipe", "killed"])
def test_nothing_outlives_the_server_but_its_results(start_editor, ending):
    editor = start_editor()
    _, pids = start_run(editor)
    pids += [one.pid for one in psutil.Process(editor.process.pid).children(recursive=True)]
    if ending == "shutdown":
        editor.request("shutdown")
        editor.notify("exit")
        assert editor.process.wait(30) == 0
    elif ending == "killed":
        editor.process.kill()
    editor.stop()
    assert_ended(pids)
    assert editor.project.run("--regrade", "--case", "quick").statuses == ["passed"]


def test_a_killed_runner_is_reported_and_replaced(editor):
    request, pids = start_run(editor)
    children = psutil.Process(editor.process.pid).children()
    (runner,) = (one for one in children if "evalens.runner" in one.cmdline())
    pids += [one.pid for one in runner.children(recursive=True)]
    runner.kill()
    assert "The runner" in editor.reply_to(request)["stopped"]
    assert_ended(pids)
    editor.until_title(SUITE, "id: quick", "✓ passed · output from")
    assert editor.title(SUITE, "id: slow") == "▶ Run"
    assert editor.click(SUITE, "id: quick")["passed"] == 1


def test_two_editors_and_a_terminal_share_a_store(start_editor, project):
    names = [f"{who}{number}" for who in ("left", "right", "terminal") for number in range(20)]
    cases = [{"id": name, "tags": [name[0]], "input": "1", "assert": [{"type": "is-json"}]} for name in names]
    project.suite({"target": {"type": "echo"}, "cases": cases})
    editors = {who: start_editor(options={"results": True}) for who in ("left", "right")}
    command = [sys.executable, "-m", "evalens", "run", "--tag", "t"]
    with subprocess.Popen(command, cwd=project.root, stdout=subprocess.DEVNULL) as terminal:
        runs = {}
        for who, editor in editors.items():
            editor.open(SUITE)
            tests = [{"suite": editor.uri(SUITE), "case": name} for name in names if name.startswith(who)]
            runs[editor] = editor.start({"command": "evalens.run", "arguments": [{"tests": tests}]})
    assert terminal.returncode == 0
    for editor, request in runs.items():
        assert editor.reply_to(request)["passed"] == 20
    for editor in runs:
        editor.until(lambda editor=editor: editor.states() == dict.fromkeys(names, "passed"), editor.states)
        assert editor.messages("window/showMessage") == []


@pytest.mark.parametrize("new_name", [None, "b.eval.yaml"])
def test_a_suite_is_deleted_or_renamed_in_mid_run(start_editor, project, new_name):
    editor = start_editor(options={"results": True})
    request, pids = start_run(editor)
    path, text = project.root / SUITE, editor.texts[SUITE]
    editor.close(SUITE)
    path.unlink()
    editor.notify("workspace/didChangeWatchedFiles", changes=[{"uri": path.as_uri(), "type": 3}])
    if new_name:
        editor.open(new_name, text)
        assert_answers(editor, new_name)
    project.write("go", "")
    assert editor.reply_to(request)["passed"] == 2
    assert_ended(pids)
    editor.until(lambda: not editor.states())
    editor.open(SUITE, text)
    editor.until(lambda: editor.states() == {"quick": "passed", "slow": "passed"}, editor.states)


def test_code_that_is_renamed_in_mid_run_leaves_nothing_green(editor, project):
    project.write("app.py", "from helper import answer\n")
    project.write("helper.py", APP)
    editor.open(SUITE, "target: {type: python, function: app.py:answer}\n" + CASES)
    request = editor.start(editor.lens(SUITE, "id: slow"))
    editor.until((project.root / "pids").exists)
    (project.root / "helper.py").rename(project.root / "other.py")
    project.write("go", "")
    editor.reply_to(request)
    assert "passed" not in editor.title(SUITE, "id: slow")
    editor.until_title(SUITE, "id: slow", "stale")


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("{id: bad, input: flood, assert: [{type: is-json}]}", "more than"),
        ("{id: bad, input: x, assert: [{type: python, function: app.py:spin, timeout: 1}]}", "1 s"),
    ],
)
def test_a_flood_or_a_spinning_check_is_ended_while_hover_answers(editor, case, cause):
    cases = CASES.rpartition("  - ")[0] + f"  - {case}\n"
    request, pids = start_run(editor, cases=cases)
    editor.until(lambda: assert_answers(editor) or request in editor.replies)
    assert editor.reply_to(request)["error"] == 1
    assert cause in editor.diagnostics(SUITE)[0]["message"]
    assert_ended(pids)


def test_a_key_that_an_error_echoes_never_reaches_the_editor(start_editor, project, serve):
    secret = "sk-live-0123456789abcdef"
    server = serve(Reply(f"The key {secret} is not known.", status=401))
    project.write(".env", f"TOKEN={secret}\n")
    target = server.http(headers={"Authorization": "Bearer ${env:TOKEN}"})
    editor = start_editor(options={"results": True})
    editor.open(SUITE, f"target: {json.dumps(target)}\n{CASES}")
    assert editor.click(SUITE, "id: quick")["error"] == 1
    detail = editor.request("evalens/detail", suite=editor.uri(SUITE), case="quick", target="http")
    for shown in (editor.hover(SUITE, "id: quick"), detail, editor.diagnostics(SUITE), editor.heard):
        assert "is not known" in str(shown) and secret not in str(shown)
    assert secret not in str(editor.lenses(SUITE))


def test_a_burst_of_edits_and_cancelled_hovers_costs_less_than_opening_the_file(editor, project):
    """It compares the server's own processor time, which a busy machine does not change."""
    name, server = "a.cases.jsonl", psutil.Process(editor.process.pid)
    rows = ({"id": f"c{number}", "input": "x" * 1000, "assert": [{"type": "is-json"}]} for number in range(10_000))
    project.write("evalens.yaml", "target: {type: echo}\n")
    project.write(name, "".join(json.dumps(row) + "\n" for row in rows).encode())

    def seconds_so_far():
        assert_answers(editor, name)
        return sum(server.cpu_times()[:2])

    before = sum(server.cpu_times()[:2])
    editor.open(name)
    opened, at = seconds_so_far(), editor.texts[name].index("xxx")
    for _ in range(50):
        editor.splice(name, at, at, "y")
        hover = editor.send_request("textDocument/hover", **editor.at(name, "inp‸ut"))
        editor.notify("$/cancelRequest", id=hover)
    assert seconds_so_far() - opened < opened - before
