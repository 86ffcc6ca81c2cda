"""Short ways to write suites whose outputs are their inputs, and to read what the commands print."""

import json
import subprocess
from pathlib import Path

import jsonschema

ECHO = {"type": "echo"}
SCHEMA = json.loads((Path(__file__).parents[2] / "schemas" / "run.schema.json").read_text("utf-8"))
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA, format_checker=jsonschema.FormatChecker())


def contains(value, **keys):
    return {"type": "contains", "value": value, **keys}


def case(id, *checks, input=None, **keys):
    return {"id": id, "input": input or id, "assert": list(checks or [contains("ok")]), **keys}


def suite(*cases, target=ECHO, **keys):
    return {"target": target, **keys, "cases": list(cases)}


class App:
    """A server that answers `ok`, or what `answers` has for the input."""

    def __init__(self, serve):
        self.answers = {}
        self.server = serve(lambda request: self.answers.get(request.json["text"], "ok"))
        self.target = self.server.http(body={"text": "{{ input }}"}, retries=0)

    @property
    def asked(self):
        """The inputs since the last look."""
        found = [one.json["text"] for one in self.server.requests]
        self.server.requests.clear()
        return sorted(found)


def data(project, *arguments):
    outcome = project.cli(*arguments, "--format", "json")
    assert outcome.stdout, outcome.stderr
    return json.loads(outcome.stdout)


def refusal(project, *arguments):
    outcome = project.cli(*arguments)
    assert (outcome.exit_code, outcome.stdout) == (2, ""), outcome.output
    return outcome.stderr


def run_ids(project, *arguments):
    return [one["id"] for one in data(project, "runs", *arguments)["runs"]]


def compared(project, *arguments):
    """The JSON of a comparison, by default of the last two runs, with `kinds` by case."""
    outcome = project.cli("compare", *(arguments or ["latest~1"]), "--format", "json")
    found = json.loads(outcome.stdout)
    assert outcome.exit_code == found["exit_code"]
    return found | {"kinds": {one["case"]: one["kind"] for one in found["changes"]}}


def git(project, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.run([*command, *arguments], cwd=project.root, check=True, capture_output=True, text=True).stdout


def commit(project):
    git(project, "init", "-q", "-b", "trunk")
    git(project, "add", "-A")
    git(project, "commit", "-q", "--allow-empty", "-m", "Change")
    return git(project, "rev-parse", "HEAD").strip()
