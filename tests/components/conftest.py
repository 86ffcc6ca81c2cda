"""Fixtures for the tests in real VS Code."""

import os
from contextlib import suppress
from pathlib import Path

import pytest

from components.programs import EVALENS, REPOSITORY, require, run, wait_until, write_files
from components.vscode import VSCode, chromium


@pytest.fixture(scope="session")
def vsix(tmp_path_factory) -> Path:
    require("code-server")
    require("npm")
    # Two builds at once would spoil each other, so of xdist's workers, the first to get here builds for all.
    own = tmp_path_factory.getbasetemp()
    path = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "extension/evalens.vsix"
    with suppress(FileExistsError):
        path.parent.mkdir()
        run("make", "vsix", f"VSIX={path}.partial", cwd=REPOSITORY)
        Path(f"{path}.partial").rename(path)
    wait_until(path.exists, "another worker has built the extension")
    return path


# Playwright keeps an event loop running while it is open, which would break `asyncio.run` in other modules' tests.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def ready_vscode(browser, vsix, tmp_path_factory):
    """One VS Code, set to use this checkout's server, in which each test opens a window of its own."""
    with VSCode(browser, tmp_path_factory.mktemp("vscode"), vsix).start({"evalens.serverPath": str(EVALENS)}) as ready:
        yield ready


@pytest.fixture
def open_window(ready_vscode, workspace):
    """Writes files, and opens the first of them."""

    def open_window(files: dict[str, str]):
        write_files(workspace, files)
        return ready_vscode.window(workspace, next(iter(files)))

    return open_window


@pytest.fixture
def vscode(browser, vsix, tmp_path) -> VSCode:
    """A fresh installation, not yet started."""
    return VSCode(browser, tmp_path / "vscode", vsix)


@pytest.fixture
def workspace(tmp_path) -> Path:
    folder = tmp_path / "my project"
    folder.mkdir()
    return folder
