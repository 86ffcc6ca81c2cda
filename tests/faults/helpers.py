"""Targets that misbehave, and runs in processes of their own."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from running.helpers import is_gone, wait_until
from support.project import Report

HERE = Path(__file__).parent
CLI = ("-m", "evalens", "run", "--trust-local", "--format", "json")
MEMORY_CAP = {"RLIMIT_DATA": 700 * 2**20}
# Sets the limits, and becomes the real command. Unlike `preexec_fn`, that is safe beside the mock servers' threads.
_LIMITED = """
import json, os, resource, sys
for name, size in json.loads(sys.argv[1]).items():
    resource.setrlimit(getattr(resource, name), (size, size))
os.execv(sys.executable, [sys.executable, *sys.argv[2:]])
"""


def misbehaving(project, **settings):
    """A target of each native kind that has a process. Each does what `app.py` makes of its input."""
    code = (HERE / "app.py").read_bytes()
    for name in ("app.py", "solution/main.py"):
        project.write(name, code)
    server = {"command": [sys.executable, "app.py", "--mcp"], "tool": "answer", "args": {"what": "{{ input }}"}}
    targets = [
        {"type": "command", "command": [sys.executable, "app.py"]},
        {"type": "python", "function": "app.py:answer"},
        {"type": "mcp", **server},
        {"type": "program", "candidate": "solution", "backend": "local", "env": {"PIDS": os.environ["PIDS"]}},
    ]
    return [one | settings for one in targets]


def write_node_config(project, inputs, **keys):
    """Node workers serve only other tools' files."""
    project.write("app.cjs", (HERE / "app.cjs").read_bytes())
    tests = [{"vars": {"what": one}, "assert": [{"type": "contains", "value": "ok"}]} for one in inputs]
    config = {"providers": ["file://app.cjs"], "prompts": ["{{what}}"], "tests": tests, **keys}
    project.write("promptfooconfig.yaml", config)


class Processes:
    """Those that a test starts, and those that its targets tell of."""

    def __init__(self, project, folder):
        self.project = project
        self.notes, self.temp = folder / "pids", folder / "temp"
        self.notes.mkdir()
        self.temp.mkdir()
        self._started = []
        self._watched = set()

    def start(self, *arguments, limits=None, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE):
        launcher = ["-c", _LIMITED, json.dumps(limits)] if limits else []
        process = subprocess.Popen(
            [sys.executable, *launcher, *arguments],
            cwd=self.project.root,
            env=os.environ | {"TMPDIR": str(self.temp)},
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._started.append(process)
        return process

    def run(self, *arguments, limits=None):
        process = self.start(*CLI, *arguments, limits=limits)
        printed, errors = process.communicate(timeout=120)
        assert printed, errors
        report = json.loads(printed)
        return Report(process.returncode, report["summary"], report["results"])

    def noted(self, name=""):
        return [int(path.name.partition("-")[2]) for path in self.notes.glob(f"{name}*")]

    def watch_children(self, process):
        self._watched.update(psutil.Process(process.pid).children(recursive=True))

    def wait_for_none_left(self):
        pids = [*self.noted(), *(one.pid for one in self._watched)]
        assert pids
        wait_until(lambda: all(map(is_gone, pids)))
        assert list(self.temp.glob("evalens-*")) == []

    def end(self):
        for process in self._started:
            process.kill()
            process.communicate()
        for pid in self.noted():
            with suppress(psutil.Error):
                if (process := psutil.Process(pid)).environ().get("PIDS") == str(self.notes):
                    process.kill()
