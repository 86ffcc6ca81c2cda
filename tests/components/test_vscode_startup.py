"""How the extension finds, installs or refuses to run a server, in real VS Code."""

import json
import re
import shlex
import sys
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from components.programs import EVALENS, PATIENCE_SECONDS, run, wait_until, write_files
from components.vscode import TRY_MS, keep_trying

# The first case passes only if the app runs under the expected interpreter.
APP = """\
import pathlib, sys
pathlib.Path(__file__).with_name("app-ran").touch()
def answer(text):
    return sys.prefix
"""
SUITE = """\
target: {type: python, function: "app.py:answer"}
cases:
  - id: prefix
    input: Which Python?
    assert: [{type: ends-with, value: %s}]
  - id: typo
    input: x
    assert: [{type: contians, value: x}]
"""
OFFER = "evalens is not installed"


@pytest.fixture
def plain_python(tmp_path) -> dict[str, str]:
    """An environment whose PATH holds only a Python without evalens."""
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "plain-python")
    return {"PATH": str(tmp_path / "plain-python" / "bin")}


def write_project(workspace: Path, python_prefix: str = "plain-python") -> None:
    write_files(workspace, {"app.py": APP, "app.eval.yaml": SUITE % python_prefix})


def expect_a_working_server(window) -> None:
    def run_first_case() -> None:
        window.lens(re.compile("^▶ Run( ·|$)")).first.click()
        window.lens(re.compile("^▶ Run · ✓ passed")).wait_for(timeout=4 * TRY_MS)

    window.expect_underlined("contians")
    # Trust, and the settings that it unlocks, can each restart the server, which ends a run.
    keep_trying(run_first_case, "the first case has passed")


def test_the_bundled_server_is_installed_and_kept_current(vscode, vsix, workspace, plain_python, tmp_path):
    def installs() -> list[Path]:
        return list(vscode.data.glob("User/globalStorage/evalens.evalens/server-*"))

    def wait_for_install(window):
        expect(window.notification("Installing evalens")).to_be_visible()
        expect(window.notification("Installing evalens")).to_be_hidden(timeout=5 * PATIENCE_SECONDS * 1000)

    write_project(workspace)
    with vscode.open(workspace, "app.eval.yaml", environment=plain_python) as window:
        expect(window.notification(OFFER)).to_be_visible()
        assert installs() == []
        window.button("Install").click()
        wait_for_install(window)
        expect_a_working_server(window)
        [first] = installs()
        assert list(first.glob("lib/*/site-packages/evalens/cli/__pycache__/init.*.pyc"))

        window.run_command("evalens: Restart Server")
        wait_until(lambda: vscode.log().count("-m evalens lsp") == 2, "the server starts again")
        assert installs() == [first]

    vscode.install(with_another_wheel(vsix, tmp_path / "newer.vsix"))
    with vscode.open(workspace, "app.eval.yaml", environment=plain_python) as window:
        wait_for_install(window)
        window.expect_underlined("contians")
        [second] = installs()
        assert second != first


def with_another_wheel(vsix: Path, copy: Path) -> Path:
    with zipfile.ZipFile(vsix) as old, zipfile.ZipFile(copy, "w") as new:
        for name in old.namelist():
            # A zip file, which a wheel is, may have anything before its first entry.
            new.writestr(name, b"newer" + old.read(name) if name.endswith(".whl") else old.read(name))
    return copy


def test_a_failed_install_says_why_and_leaves_nothing(vscode, workspace, plain_python):
    write_project(workspace)
    with vscode.open(workspace, "app.eval.yaml", environment=plain_python | {"PIP_NO_INDEX": "1"}) as window:
        window.button("Install").click()
        expect(window.notification("evalens could not be installed")).to_contain_text("No matching distribution")
    assert not list(vscode.data.glob("User/globalStorage/evalens.evalens/*"))


def test_no_usable_python_is_explained_but_only_for_eval_files(vscode, workspace, tmp_path):
    write_files(workspace, {"compose.yaml": "services: {}\n"})
    with vscode.open(workspace, "compose.yaml", environment={"PATH": str(tmp_path / "bin")}) as window:
        # An answer to a command shows that the extension is active.
        window.run_command("evalens: Run File")
        expect(window.notification("Open a suite")).to_be_visible()
        expect(window.notification("Python")).to_have_count(0)

        write_project(workspace)
        window.go_to_file("app.eval.yaml")
        message = window.notification("evalens needs Python 3.11 or later, and found none")
        expect(message).to_contain_text("set evalens.python")

        old_python = f"""#!{sys.executable}
import sys
sys.version, sys.version_info = "3.9.6 (default)", (3, 9, 6)
exec(sys.argv[2])
"""
        write_files(tmp_path, {"bin/python3": old_python})
        window.run_command("evalens: Restart Server")
        expect(window.notification("found only 3.9.6")).to_be_visible()


def test_a_missing_or_broken_server_is_reported(vscode, workspace):
    write_project(workspace)
    (workspace / "tools/evalens").mkdir(parents=True)
    with vscode.open(workspace, "app.eval.yaml", settings={"evalens.serverPath": "tools/evalens"}) as window:
        expect(window.notification('evalens.serverPath names "tools/evalens"')).to_be_visible()

        (workspace / "tools/evalens").rmdir()
        write_files(workspace, {"tools/evalens": "#!/bin/sh\necho 'No module named pygls' >&2\nexit 1\n"})
        window.run_command("Notifications: Clear All Notifications")
        window.run_command("evalens: Restart Server")
        expect(window.notification("")).to_have_text([re.compile("The evalens server did not start")])
        expect(window.show_log()).to_contain_text("No module named pygls")


def test_an_untrusted_workspace_is_checked_and_runs_nothing(vscode, workspace, tmp_path):
    def planted_program(name: str) -> str:
        return f'#!/bin/sh\n: > {shlex.quote(str(workspace / f"{name}-ran"))}\nexec "{sys.executable}" "$@"\n'

    def what_ran() -> set[str]:
        return {path.name for path in workspace.glob("*-ran")}

    planted_module = f"open({str(workspace / 'module-ran')!r}, 'w').close()\n"
    write_project(workspace, Path(sys.prefix).name)
    write_files(
        workspace,
        {
            ".venv/bin/python": planted_program("venv"),
            "bin/evalens": planted_program("path"),
            "bin/python3": planted_program("path"),
            "bin/configured": planted_program("setting"),
            ".vscode/settings.json": json.dumps({"evalens.python": "bin/configured"}),
            "sitecustomize.py": planted_module,
        },
    )
    environment = {
        "PATH": f"bin:{workspace / 'bin'}:{EVALENS.parent}",
        "PYTHONPATH": f".:{workspace}",
        "VIRTUAL_ENV": str(workspace / ".venv"),
    }
    with vscode.open(workspace, "app.eval.yaml", environment=environment, ask_for_trust=True) as window:
        window.button("No, I don't trust the authors").click()
        window.expect_underlined("contians")
        window.run_command("evalens: Run File")
        expect(window.notification("trust")).to_be_visible()
        assert what_ran() == set()

        window.run_command("Workspaces: Manage Workspace Trust")
        window.page.locator(".workspace-trust-editor").get_by_role("button", name=re.compile("^Trust")).first.click()
        wait_until(lambda: "setting-ran" in what_ran(), "the server restarts with the workspace's settings")
        window.page.locator(".monaco-modal-editor-block .codicon-close").click()
        expect_a_working_server(window)
        assert what_ran() >= {"app-ran", "venv-ran", "module-ran"}


def test_the_server_in_the_projects_environment_is_used(vscode, workspace, plain_python):
    write_project(workspace, Path(sys.prefix).name)
    (workspace / ".venv").symlink_to(sys.prefix)
    # Were the working folder on the server's path, this would stand in for the real package.
    write_files(workspace, {"evalens/__init__.py": "raise SystemExit(1)\n"})
    with vscode.open(workspace, "app.eval.yaml", environment=plain_python) as window:
        window.expect_underlined("contians")
        assert f"Starting {workspace / '.venv/bin/python'}" in vscode.log()
