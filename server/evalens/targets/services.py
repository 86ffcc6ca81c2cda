"""What the targets and graders of one suite share while it runs."""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import AsyncExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalens.targets.environment import Environment
from evalens.targets.leftovers import Leftover, new_mark
from evalens.targets.node import Launch, Spare
from evalens.targets.secrets import Secrets
from evalens.targets.workers import Pool

if TYPE_CHECKING:
    from evalens.targets.web import Web

_SHIM = Path(__file__).parent / "shim" / "worker.py"
_IN_ENVIRONMENT = ("Scripts/python.exe", "python.exe") if os.name == "nt" else ("bin/python",)


class Services:
    def __init__(
        self, root: Path, secrets: Secrets, python: str | None, callables: Mapping[str, Callable[..., Any]]
    ) -> None:
        self.root = root
        self.secrets = secrets
        self.environment = Environment(root, secrets)
        self.callables = callables
        # Whether the user has allowed a `program` to run outside the sandbox.
        self.trust_local = False
        self.spare = Spare()
        self.cleanup = AsyncExitStack()
        self.cleanup.callback(self._end_daemons)
        self._marked: Leftover | None = None
        self._python = python
        self._interpreters: dict[Path, str | None] = {}
        self._pools: dict[Any, Pool] = {}

    @cached_property
    def web(self) -> Web:
        from evalens.targets.web import Web

        web = Web()
        self.cleanup.push_async_callback(web.close)
        return web

    def interpreter(self, folder: Path) -> str | None:
        """The project's own environment, else the editor's choice, else the active one."""
        if folder not in self._interpreters:
            own = (one / name for one in self.environment.folders(folder) for name in (".venv", "venv"))
            active = (Path(found) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (found := os.environ.get(name)))
            self._interpreters[folder] = _python_in(own) or self._python or _python_in(active)
        return self._interpreters[folder]

    def mark(self) -> dict[str, str]:
        """A variable by which whatever inherits it is found, and ended with the suite."""
        self._marked = self._marked or new_mark()
        return self._marked.env

    def _end_daemons(self) -> None:
        if self._marked:
            self._marked.clear()

    def process_env(self, folder: Path, more: Mapping[str, str]) -> dict[str, str]:
        """For a target or a check. A hook does not get this mark, since it may start a daemon on purpose."""
        return self.project_env(folder, more) | self.mark()

    def project_env(self, folder: Path, more: Mapping[str, str]) -> dict[str, str]:
        """`python` on its PATH is the project's, and there always is one."""
        self.environment.note_keys(folder)
        interpreter = self.interpreter(folder)
        first = [str(Path(interpreter).parent)] if interpreter and Path(interpreter).is_absolute() else []
        path = os.pathsep.join([*first, *os.get_exec_path(), str(Path(sys.executable).parent)])
        return {"PYTHONIOENCODING": "utf-8", **os.environ, "PATH": path, **more}

    def python_pool(self, folder: Path, module: str, python: str | None, env: Mapping[str, str]) -> Pool:
        """Workers last for one run of a suite, so the next run sees each edit of code and of data."""
        key = folder, module, python, *env.items()
        if key not in self._pools:
            command = [python or self.interpreter(folder) or sys.executable, str(_SHIM), str(self.root)]
            self._add_pool(key, Pool(command, folder, self.process_env(folder, env)))
        return self._pools[key]

    def node_pool(self, folder: Path, env: Mapping[str, str]) -> Pool:
        key = "node", folder, *env.items()
        if key not in self._pools:
            self._add_pool(key, self.spare.pool_for(self.node_launch(folder, env)))
        return self._pools[key]

    def node_launch(self, folder: Path, env: Mapping[str, str]) -> Launch:
        return Launch.of(self.root, folder, self.project_env(folder, env))

    def _add_pool(self, key: Any, pool: Pool) -> None:
        if not self._pools:
            self.cleanup.push_async_callback(self._close_pools)
        self._pools[key] = pool

    async def _close_pools(self) -> None:
        await asyncio.gather(*(pool.close() for pool in self._pools.values()))


def _python_in(environments: Iterable[Path]) -> str | None:
    return next((str(one / name) for one in environments for name in _IN_ENVIRONMENT if (one / name).is_file()), None)
