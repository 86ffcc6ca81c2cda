"""Finding, running and stopping the real programs that these tests use."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import httpx2
import psutil
import pytest

REPOSITORY = Path(__file__).parents[2]
EVALENS = Path(sys.executable).with_name("evalens")
# Only a failing test waits this long.
PATIENCE_SECONDS = int(os.environ.get("EVALENS_TEST_PATIENCE", "120"))


def require(program: str) -> Path:
    """Find a program through its EVALENS_TEST_ variable or on PATH, or skip the test."""
    variable = "EVALENS_TEST_" + program.upper().replace("-", "_")
    found = shutil.which(os.environ.get(variable) or program)
    if not found:
        pytest.skip(f"needs {program}: put it on PATH, or set {variable}")
    return Path(found)


def run(*command: object, status: int = 0, **options) -> str:
    """Run a command, check its exit status, and return what it printed."""
    done = subprocess.run(
        [str(word) for word in command], capture_output=True, encoding="utf-8", timeout=600, check=False, **options
    )
    assert done.returncode == status, f"{command} exited with {done.returncode}:\n{done.stdout}\n{done.stderr}"
    return done.stdout


def write_files(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        if text.startswith("#!"):
            path.chmod(0o755)


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def serve(command: list[object], health_url: str, log: Path, **options) -> Iterator[psutil.Process]:
    """Keep a server running for the block, then end it and all that it started."""

    def healthy() -> bool:
        assert server.poll() is None, f"{command[0]} exited:\n{log.read_text()}"
        with contextlib.suppress(httpx2.TransportError):
            return httpx2.get(health_url, trust_env=False).is_success
        return False

    with log.open("wb") as output:
        words = [str(word) for word in command]
        server = psutil.Popen(words, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options)
    try:
        wait_until(healthy, f"{health_url} answers; see {log}")
        yield server
    finally:
        if server.poll() is None:
            kill_tree(server)
            server.wait()


def kill_tree(root: psutil.Process) -> None:
    tree = [root]
    with contextlib.suppress(psutil.NoSuchProcess):
        tree += root.children(recursive=True)
    for process in tree:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
