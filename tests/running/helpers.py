"""Short ways to write a suite, and to watch processes."""

import json
import sys
import time

import psutil

ECHO = {"type": "echo"}
OK = {"type": "contains", "value": "ok"}


def case(id="a", input="ok", checks=(OK,), **keys):
    return {"id": id, "input": input, "assert": list(checks), **keys}


def cases(count, **keys):
    return [case(f"c{number}", **keys) for number in range(count)]


def run(project, *arguments, target=ECHO, cases=None, **keys):
    return project.suite({"target": target, **keys, "cases": cases or [case()]}).run(*arguments)


def ask(project, target, input="ok", checks=(OK,), **keys):
    """The result of one case."""
    return run(project, target=target, cases=[case(input=input, checks=checks)], **keys).result


def program(code, **settings):
    return {"type": "command", "command": [sys.executable, "-c", code], **settings}


def function(project, code, **settings):
    """A target that calls the `answer` in this code."""
    project.write("app.py", code)
    return {"type": "python", "function": "app.py:answer", **settings}


def reporting(server, **settings):
    """An app behind HTTP whose replies have the keys of `protocol: json`."""
    paths = {name: f"$.{name}" for name in ("output", "tool_calls", "usage", "cost_usd", "state")}
    return server.http(**{"body": {"messages": "{{ messages }}"}, "response": paths, **settings})


def said(result):
    """All that a result tells its reader."""
    return "\n".join([result["message"], *(one["message"] for one in result["assertions"])])


def verdicts(result):
    return [one["status"] for one in result["assertions"]]


def negated(check):
    return {**check, "type": f"not-{check['type']}"}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


# It starts a child, notes both ids, and never returns.
SPINNER = """
import json, os, subprocess, sys

def answer(text):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
    with open("pids.part", "w") as file:
        json.dump([os.getpid(), child.pid], file)
    os.replace("pids.part", "pids")
    while True:
        pass

if __name__ == "__main__":
    answer("")
"""


def wait_for_spinner_to_end(project):
    pids = json.loads((project.root / "pids").read_text())
    wait_until(lambda: all(map(is_gone, pids)))
