"""Each way of installing gives a working evalens, away from the checkout."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from components.programs import REPOSITORY, require, run, write_files

PROJECT = {
    "shop.py": "def answer(question):\n    return f'Order {len(question)} is on its way'\n",
    "shop.eval.yaml": r"""
target: {type: python, function: "shop.py:answer"}
cases:
  - id: has-a-number
    input: Where is it?
    assert:
      - {type: regex, value: 'Order \d+'}
  - id: apologises
    input: Where is it?
    assert:
      - {type: regex, value: '[Ss]orry'}
""",
}


@pytest.fixture(scope="module")
def source(tmp_path_factory) -> Path:
    """A git repository of the working tree, so that changes are tested before they are committed."""
    git = require("git")
    copy = tmp_path_factory.mktemp("source")
    names = run(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=REPOSITORY).split("\0")
    for name in names:
        if (REPOSITORY / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, copy / name)
    run(git, "init", cwd=copy)
    run(git, "add", ".", cwd=copy)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    run(git, *author, "commit", "--no-verify", "-m", "Copy the working tree", cwd=copy)
    return copy


def test_a_built_wheel(source, tmp_path):
    # `build` makes the wheel from the sdist, so a file that either leaves out shows here.
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", source)
    [wheel] = (tmp_path / "dist").glob("*.whl")
    install_and_use(wheel, tmp_path)


def test_a_git_url(source, tmp_path):
    install_and_use(f"git+{source.as_uri()}", tmp_path)


def install_and_use(requirement: object, folder: Path) -> None:
    run(sys.executable, "-m", "venv", folder / "environment")
    programs = folder / "environment" / "bin"
    run(programs / "pip", "install", requirement)
    evalens, project = programs / "evalens", folder / "my project"
    project.mkdir()

    run(evalens, "init", cwd=project)
    run(evalens, "check", cwd=project)
    first_run = json.loads(run(evalens, "run", "--format", "json", cwd=project))
    assert {result["status"] for result in first_run["results"]} == {"passed"}

    write_files(project, PROJECT)
    run(evalens, "check", cwd=project)
    report = json.loads(run(evalens, "run", "shop.eval.yaml", "--format", "json", cwd=project, status=1))
    assert [(result["case"], result["status"], result["output"]) for result in report["results"]] == [
        ("has-a-number", "passed", "Order 12 is on its way"),
        ("apologises", "failed", "Order 12 is on its way"),
    ]
