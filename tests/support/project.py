"""A project in a temporary folder, used through the command line."""

import json
import re
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

import pytest
from typer.testing import CliRunner

from evalens.cli.app import make_app

SUITE = "a.eval.yaml"


@dataclass
class Report:
    """The JSON of a run."""

    exit_code: int
    summary: dict
    results: list

    @property
    def statuses(self):
        return [result["status"] for result in self.results]

    @property
    def result(self):
        (only,) = self.results
        return only

    def __getitem__(self, case):
        (only,) = (result for result in self.results if result["case"] == case)
        return only


class Project:
    def __init__(self, root: Path):
        self.root = root

    def write(self, name, content):
        """Text is dedented, bytes are written as they are, and anything else becomes JSON, which is YAML too."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1, ensure_ascii=False)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).removeprefix("\n").encode())
        return path

    def suite(self, content):
        self.write(SUITE, content)
        return self

    def cli(self, *arguments):
        words = [str(one) for one in arguments]
        with chdir(self.root):
            return CliRunner().invoke(make_app(words), words, catch_exceptions=False)

    def check(self, *arguments):
        """Each diagnostic also gets `text`: what it underlines."""
        outcome = self.cli("check", "--format", "json", *arguments)
        diagnostics = json.loads(outcome.stdout)
        assert outcome.exit_code == any(one["severity"] == "error" for one in diagnostics)
        for one in diagnostics:
            text = (self.root / one["file"]).read_bytes().decode("utf-8-sig", "replace")
            lines = re.split("\r\n|\r|\n", text)[one["line"] - 1 : one["end_line"]]
            lines[-1] = lines[-1][: one["end_column"] - 1]
            one["text"] = "\n".join(lines)[one["column"] - 1 :]
        return diagnostics

    def run(self, *arguments):
        outcome = self.cli("run", "--format", "json", *arguments)
        assert outcome.stdout, outcome.stderr
        data = json.loads(outcome.stdout)
        return Report(outcome.exit_code, data["summary"], data["results"])


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "my projéct"
    root.mkdir()
    return Project(root)
