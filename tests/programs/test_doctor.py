"""`evalens doctor`."""

import json
import shutil

from programs.helpers import EXAMPLES, program
from running.helpers import ECHO, case


def problems(project, *arguments):
    outcome = project.cli("doctor", "--format", "json", *arguments)
    found = {
        one["topic"]: one["message"] for one in json.loads(outcome.stdout)["findings"] if one["status"] == "problem"
    }
    assert outcome.exit_code == bool(found)
    return found


def test_what_nothing_needs_is_no_problem_and_nothing_is_written(project, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert problems(project) == {}
    project.suite({"target": ECHO, "cases": [case()]})
    assert problems(project) == {}
    assert "unused  Docker" in project.cli("doctor").stdout
    assert [one.name for one in project.root.iterdir()] == ["a.eval.yaml"]


def test_each_problem_comes_with_its_fix(project, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    for name in ("app.py", "comparator.cc", "js/main.js"):
        project.write(name, "")
    project.write(".evalens/evalens.db", "no database" * 100)
    targets = [
        {"type": "openai", "model": "gpt-4o-mini"},
        {"type": "python", "function": "app.py:answer", "python": "gone/python"},
        {"type": "command", "command": ["no-such-program"]},
        {"type": "program", "candidate": "js", "image": "any"},
    ]
    project.suite({"target": targets, "cases": [case(checks=[{"type": "checker", "source": "comparator.cc"}]), {}]})
    found = problems(project)
    fixes = {
        "store": "Move it away",
        "files": "evalens check",
        "keys": "OPENAI_API_KEY",
        "Python": ".venv",
        "command": "put it on the PATH",
        "Docker": "Start Docker",
        "candidate": "evalarc.toml",
        "compiler": "Install `g++`",
    }
    assert {topic: fixes[topic] in message for topic, message in found.items()} == dict.fromkeys(fixes, True)


def test_it_runs_no_candidate_and_shows_no_key(project, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-a-secret-value")
    marker = project.root / "ran"
    target = program(project, f"open({str(marker)!r}, 'w')", env={"KEY": "${env:MY_KEY}"})
    outcome = project.suite({"target": target, "cases": [case()]}).cli("doctor")
    assert (outcome.exit_code, marker.exists(), "sk-a" in outcome.stdout) == (0, False, False)


def test_another_tools_suite_is_checked_too(project):
    shutil.copytree(EXAMPLES / "agentv", project.root, dirs_exist_ok=True)
    assert problems(project) == {}
    (suite := project.root / "evals/shop.eval.yaml").write_text(
        suite.read_text().replace("[python,", "[no-such-python,")
    )
    assert "no-such-python" in problems(project)["command"]


def test_a_candidate_can_be_checked_by_itself(project):
    project.write("c/evalarc.toml", 'command = ["./app"]')
    assert "Build it" in problems(project, "--candidate", "c")["candidate"]
    project.write("c/app", "").chmod(0o755)
    assert problems(project, "--candidate", "c") == {}
