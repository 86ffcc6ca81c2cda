"""Short ways to write candidates and their suites."""

import json
from pathlib import Path

import pytest

LOCAL = ("--backend", "local", "--trust-local")
EXAMPLES = Path(__file__).parents[2] / "examples"
ANYTHING = {"type": "not-contains", "value": "nothing says this"}

COUNTER = (EXAMPLES / "programs/counter/main.py").read_text()
COUNTING = {"protocol": "lines", "command": ["{python}", "main.py", "{state}/total"]}


def program(project, code, folder="solution", **settings):
    project.write(f"{folder}/main.py", code)
    return {"type": "program", "candidate": folder, "backend": "local", **settings}


def evaluate(project, target, cases=None, *arguments, **keys):
    cases = cases or [{"id": "a", "input": "", "assert": [ANYTHING]}]
    return project.suite({"target": target, **keys, "cases": cases}).run("--trust-local", *arguments)


def add(number, total, **keys):
    return {"input_json": {"add": number}, "assert": [{"type": "equals", "value": {"total": total}}], **keys}


def audit(project, *arguments):
    """The exit code, and the trials by name."""
    outcome = project.cli("audit", "--format", "json", *arguments)
    assert outcome.stdout, outcome.stderr
    return outcome.exit_code, {one["name"]: one for one in json.loads(outcome.stdout)["trials"]}


def metrics(report, target="program"):
    return {one["name"]: one for one in report.summary["metrics"] if one["target"] == target}


def corpus():
    if not (folder := Path(__file__).parents[3] / "shared/corpus/evalarc").is_dir():
        pytest.skip("needs EvalArc's files in ../shared/corpus/evalarc")
    return folder
