"""A Docker daemon of the tests' own, and images that are made from this machine's programs, with no registry."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import docker

PYTHON, NODE, EMPTY = "evalens-test/python:1", "evalens-test/node:1", "evalens-test/empty:1"
_OPTIONS = "--iptables=false --ip6tables=false --bridge=none --ip-forward=false --ip-masq=false"
_UNUSED = {"test", "site-packages", "dist-packages", "ensurepip", "idlelib", "lib2to3", "tkinter"}


class NoEngine(Exception):
    """The daemon cannot start here. The message has its log."""


@contextlib.contextmanager
def daemon() -> Iterator[str]:
    """Gives its address."""
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="dk", dir="/tmp", ignore_cleanup_errors=True) as name:
        folder, address = Path(name), f"unix://{name}/docker.sock"
        version = subprocess.run(["dockerd", "--version"], capture_output=True, text=True, check=True).stdout
        # Old engines would write a key to /etc.
        settings = {"deprecated-key-path": f"{name}/key.json"} if "version 20." in version else {}
        (folder / "daemon.json").write_text(json.dumps(settings))
        paths = f"--config-file {name}/daemon.json --data-root {name}/data --exec-root {name}/exec --pidfile {name}/pid"
        # A relative cgroup keeps the containers inside the limits of whatever runs the tests.
        command = f"dockerd -H {address} {paths} {_OPTIONS} --storage-driver overlay2 --cgroup-parent evalens-tests"
        with (folder / "log").open("wb") as log:
            process = subprocess.Popen(command.split(), stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            _wait_for(address, process, folder / "log")
            yield address
        finally:
            process.terminate()
            process.wait(60)


def _wait_for(address: str, process: subprocess.Popen, log: Path) -> None:
    deadline = time.monotonic() + 90
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(docker.errors.DockerException):
            return docker.APIClient(address).close()
        time.sleep(0.1)
    raise NoEngine(f"The Docker daemon did not start:\n{log.read_text()}")


def make_images(address: str) -> None:
    """None of them has a shell, except that of Python where there is a busybox: EvalArc needs one."""
    python = Path(shutil.which("python3", path="/usr/bin") or sys.executable).resolve()
    ask = [python, "-c", "import os; print(os.path.dirname(os.__file__))"]
    library = Path(subprocess.run(ask, capture_output=True, text=True, check=True).stdout.strip())
    modules = [one for one in library.iterdir() if one.name not in _UNUSED and not one.name.startswith("config-")]
    linked = _libraries(python, *library.glob("lib-dynload/*.so"))
    shell = {"/bin/sh": Path(found)} if (found := shutil.which("busybox")) else {}
    node = Path(shutil.which("node") or "node").resolve()
    with contextlib.closing(docker.APIClient(address)) as client:
        _import(client, PYTHON, [*modules, *linked], {str(python.with_name("python3")): python, **shell}, python.parent)
        _import(client, NODE, [node, *_libraries(node)], {}, node.parent)
        _import(client, EMPTY, [], {}, Path("/bin"))


def _libraries(*programs: Path) -> set[Path]:
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=False).stdout
    return {Path(os.path.normpath(name)) for name in re.findall(r"(/\S+) \(0x", listing)}


def _import(client: docker.APIClient, image: str, paths: list[Path], renamed: dict[str, Path], programs: Path) -> None:
    with tempfile.NamedTemporaryFile() as file:
        with tarfile.open(fileobj=file, mode="w", dereference=True) as archive:
            for name, path in {**{str(path): path for path in paths}, **renamed}.items():
                archive.add(path, name)
        file.flush()
        client.import_image_from_file(file.name, *image.split(":"), changes=[f"ENV PATH={programs}:/bin"])
