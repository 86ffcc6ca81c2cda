"""How many workers a run starts, and which patterns need one."""

import math

import pytest

from evalens.graders.backtracking import most_steps
from evalens.targets import workers

SLOW = """
import os, pathlib, time

def answer(text):
    pathlib.Path(f"{os.getpid()}.here").touch()
    while len(list(pathlib.Path().glob("*.here"))) < 4:
        time.sleep(0.01)
    return "met"
"""


def cases(count, assertion):
    return [{"id": f"c{number}", "input": "x", "assert": [assertion]} for number in range(count)]


def test_slow_calls_get_a_worker_each_without_a_long_wait(project, monkeypatch):
    monkeypatch.setattr(workers, "_PATIENCE", 1000)
    project.write("app.py", SLOW)
    target = {"type": "python", "function": "app.py:answer", "timeout": 30}
    report = project.suite({"target": target, "cases": cases(4, {"type": "equals", "value": "met"})}).run()
    assert report.statuses == ["passed"] * 4


def test_a_hang_among_quick_calls_holds_up_no_other(project):
    project.write(
        "app.py",
        """
        import pathlib, time

        def answer(text):
            if text == "last":
                pathlib.Path("done").touch()
            while text == "hang" and not pathlib.Path("done").exists():
                time.sleep(0.01)
            return "ok"
        """,
    )
    inputs = [*["quick"] * 20, "hang", *["quick"] * 20, "last"]
    written = {
        "target": {"type": "python", "function": "app.py:answer", "timeout": 30},
        "assert": [{"type": "equals", "value": "ok"}],
        "cases": [{"id": f"c{number}", "input": text} for number, text in enumerate(inputs)],
    }
    assert set(project.suite(written).run().statuses) == {"passed"}


def test_a_function_that_forks_answers_once(project):
    project.write("app.py", "import os\n\ndef answer(text):\n    getattr(os, 'fork', int)()\n    return text\n")
    written = {
        "target": {"type": "python", "function": "app.py:answer"},
        "assert": [{"type": "equals"}],
        "cases": [{"id": name, "input": name, "expected": name} for name in "abcdef"],
    }
    assert project.suite(written).run("--concurrency", 1).statuses == ["passed"] * 6


@pytest.mark.parametrize("pattern", ["a?" * 45 + "a" * 45 + "b", "(?:a|a)" * 45 + "b", "a*" * 12 + "b"])
def test_a_runaway_pattern_with_no_repeated_group_is_ended_too(project, pattern):
    case = {"input": "a" * 90, "assert": [{"type": "regex", "value": pattern}]}
    report = project.suite({"target": {"type": "echo"}, "cases": [case]}).run()
    assert report.statuses == ["error"] and "was ended after" in report.result["assertions"][0]["message"]


@pytest.mark.parametrize("anchor", [r"\b", r"\B"])
def test_a_repeated_anchor_is_not_matched_in_the_runner(anchor):
    """The engine would fill the memory with its repeats, however short the text is."""
    assert most_steps(anchor + "{999999999}", "", 1) == math.inf


@pytest.mark.parametrize("padding", [0, 100_000])
def test_a_pattern_finds_the_same_in_a_short_text_and_a_long_one(project, padding):
    check = {"type": "equals", "extract": r"n° (\d+)", "value": "22"}
    case = {"input": "." * padding + "🙂 n° 1, n° 22", "assert": [check]}
    assert project.suite({"target": {"type": "echo"}, "cases": [case]}).run().statuses == ["passed"]
