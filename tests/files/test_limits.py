"""Past a limit, and on a path that is no regular file, the refusal is quick and clear, and takes little memory."""

import json
import os
import subprocess
import sys

import pytest

from evalens.project.disk import MAX_FILE_BYTES, MAX_FILE_LINES
from evalens.syntax.language import MAX_ITEMS

ECHO = "target: {type: echo}\n"
CHECK = "assert: [{type: is-json}]"
BOMB = "[&a0 [x, x], " + ", ".join(f"&a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12)) + "]"
DEEP_ALIASES = "[&a0 [], " + ", ".join(f"&a{n + 1} [*a{n}]" for n in range(99)) + "]"
DEEP = "[" * 50_000 + "]" * 50_000
# Only Linux holds a process to a cap on its memory.
CAPPED = """
import sys
if sys.platform == "linux":
    import resource
    resource.setrlimit(resource.RLIMIT_AS, (1_000_000_000, 1_000_000_000))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
import runpy
runpy.run_module("evalens", run_name="__main__")
"""


def capped(project, *arguments):
    command = [sys.executable, "-c", CAPPED, *arguments, "--format", "json"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, timeout=180, check=False)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def errors_by_file(project):
    found = {}
    for one in capped(project, "check"):
        if one["severity"] == "error":
            found[one["file"]] = found.get(one["file"], "") + one["message"]
    return found


def each(name):
    return f"{ECHO}cases: [{{each: {name}, input: x, {CHECK}}}]"


def test_a_file_past_a_limit_is_refused(project):
    too_many = MAX_ITEMS + 1
    files = {
        "cycle.eval.yaml": (f"{ECHO}cases:\n- input_json: &a [*a]", "alias"),
        "bomb.eval.yaml": (f"{ECHO}cases:\n- input_json: {BOMB}", "aliases here"),
        "bombs.eval.yaml": (
            f"{ECHO}cases:\n- &a {{input: {'x' * 100_000}}}\n" + "- *a\n" * 1000,
            "aliases in this file",
        ),
        "aliases.eval.yaml": (f"{ECHO}cases:\n- input_json: {DEEP_ALIASES}", "nested"),
        "deep.eval.yaml": (f"{ECHO}cases: {DEEP}", "nested"),
        "dashes.eval.yaml": (f"{ECHO}cases:\n" + "- " * 50_000, "nested"),
        "deep.cases.jsonl": (f'{{"input_json": {DEEP}}}', "nested"),
        "deep.cases.json": (f'[{{"input_json": {"[" * 70}{"]" * 70}}}]', "nested"),
        "lists/evalarc.toml": (f"command = {DEEP}", "nested"),
        "dots/evalarc.toml": ("a." * 100_000 + "a = 1", "nested"),
        "bomb/promptfooconfig.yaml": (
            f"providers: [echo]\nprompts: [a]\ntests:\n- vars: {{a: {BOMB}}}",
            "aliases here",
        ),
        "many.cases.jsonl": ("{}\n" * too_many, "more than 1,000,000 cases"),
        "many.cases.json": ("[" + "1," * too_many * 3, "more than 1,000,000 cases"),
        "lines.cases.yaml": ("\n" * (MAX_FILE_LINES + 1), "more than 10,000,000 lines"),
        "large.cases.jsonl": ("", "larger than 200 MB"),
    }
    for name, (text, _) in files.items():
        project.write(name, text.encode())
    os.truncate(project.root / "large.cases.jsonl", MAX_FILE_BYTES + 1)
    found = errors_by_file(project)
    for name, (_, words) in files.items():
        assert words in found[name], name


def test_a_line_or_a_cell_has_no_limit_of_its_own(project):
    long = "a [b] {c} " * 500_000
    project.write("line.eval.yaml", f"{ECHO}cases:\n- input: {long}\n  {CHECK}")
    project.write("cell.eval.yaml", each("cell.csv"))
    project.write("cell.csv", f'a,b\n"{long}",1\n')
    assert errors_by_file(project) == {}


NAMED_IN = {
    "a.cases.jsonl": f"{ECHO}cases: [{{include: a.cases.jsonl}}]",
    "a.assert.yaml": f"{ECHO}cases: [{{input: x, assert: [{{include: a.assert.yaml}}]}}]",
    "a.csv": each("a.csv"),
    "a.md": f"{ECHO}cases: [{{input: {{file: a.md}}, {CHECK}}}]",
    "a.png": f"{ECHO}cases: [{{input: {{file: a.png}}, {CHECK}}}]",
    "a.json": f"{ECHO}cases: [{{input: x, assert: [{{type: json-schema, file: a.json}}]}}]",
    "a.py": f"target: {{type: python, function: 'a.py:f'}}\ncases: [{{input: x, {CHECK}}}]",
    "evalens.yaml": f"{ECHO}cases: [{{input: x, {CHECK}}}]",
    "a.txt": "providers: [echo]\nprompts: [file://a.txt]\ntests: [{assert: [{type: is-json}]}]",
    "b.csv": "providers: [echo]\nprompts: [a]\ntests: file://b.csv",
    "b.jsonl": "tests: [file://b.jsonl]",
}
NOT_FILES = {
    "pipe": (lambda path: os.mkfifo(path), "not a regular file"),
    "device": (lambda path: path.symlink_to("/dev/zero"), "not a regular file"),
    "folder": (lambda path: path.mkdir(), "not a regular file"),
    "loop": (lambda path: path.symlink_to(path.name), "link"),
    "dangling": (lambda path: path.symlink_to("gone"), "link"),
}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no pipes or devices among its files.")
def test_a_path_that_is_not_a_regular_file_is_refused(project):
    suites = {}
    for kind, (make, words) in NOT_FILES.items():
        for name, text in NAMED_IN.items():
            folder = project.write(suite := f"{kind}/{name}-user/a.eval.yaml", text).parent
            make(folder / name)
            suites[suite] = words
    project.write(".git", "")
    found = errors_by_file(project)
    assert {suite: found.get(suite) for suite, words in suites.items() if words not in found.get(suite, "")} == {}
    statuses = [one["status"] for one in capped(project, "run", *suites)["results"]]
    assert set(statuses) == {"error"}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no pipes or devices among its files.")
def test_a_pipe_with_the_name_of_a_suite_holds_up_no_search(project):
    for name in ("a.eval.yaml", "b.cases.jsonl", "c.json", "evalarc.toml"):
        os.mkfifo(project.root / name)
    (project.root / "circle").symlink_to(".")
    assert errors_by_file(project).keys() == {"a.eval.yaml", "b.cases.jsonl", "evalarc.toml"}
