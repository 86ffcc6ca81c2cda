"""Checks that this machine has what some suites need. It runs none of the project's code, and calls no model."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Literal, NamedTuple

from evalens.formats.interface import beside
from evalens.graders.compiler import NO_COMPILER, find_compiler
from evalens.model.assertions import Checker, Judge, Similar
from evalens.model.foreign.launch import Launch
from evalens.model.shapes import Spec
from evalens.model.suite import Embedder, Suite, Target
from evalens.model.targets import ProgramTarget
from evalens.store.database import StoreError, database_path
from evalens.store.store import Store
from evalens.targets.errors import CallError
from evalens.targets.processes import find_program
from evalens.targets.programs.candidate import Candidate
from evalens.targets.programs.engine import Engine
from evalens.targets.registry import caller_for
from evalens.targets.secrets import Secrets
from evalens.targets.services import Services

_OLDEST = {"Python": (3, 8), "Node.js": (18, 0)}
_ENFORCED = {"MemoryLimit": "memory", "PidsLimit": "process", "CpuCfsQuota": "CPU"}


class Finding(NamedTuple):
    # `unused`: it is not in order, but nothing here needs it.
    status: Literal["ok", "problem", "unused"]
    topic: str
    # For what is not in order, this says how to fix it.
    message: str


class Doctor:
    def __init__(self) -> None:
        self._secrets = Secrets()
        self._findings: dict[Finding, None] = {}
        self._version = cache(_version)

    def examine(
        self, suites: Sequence[Suite], root: Path, candidate: ProgramTarget | None, image: str | None
    ) -> list[Finding]:
        """`candidate` and `image` are to be checked apart from any suite."""
        for one in dict.fromkeys(suite.root for suite in suites) or [root]:
            self._check("store", partial(_store, one))
        for suite in suites:
            self._suite(suite)
        services = Services(root, self._secrets, None, {})
        if image:
            self._image(image)
        if candidate:
            self._program(candidate, Path.cwd(), services)
        usual: dict[str, Callable[[], str]] = {
            "Python": partial(self._python, root, None, services),
            "Node.js": partial(self._node, root, services),
            "Docker": self._docker,
            "compiler": _compiler,
        }
        for topic in [one for one in usual if all(found.topic != one for found in self._findings)]:
            self._check(topic, usual[topic], "unused")
        return list(self._findings)

    def _check(self, topic: str, check: Callable[[], str], if_not: Literal["problem", "unused"] = "problem") -> bool:
        try:
            finding = Finding("ok", topic, check())
        except CallError as error:
            finding = Finding(if_not, topic, self._secrets.explain(error))
        self._findings[finding] = None
        return finding.status == "ok"

    def _suite(self, suite: Suite) -> None:
        services, cases = Services(suite.root, self._secrets, None, {}), list(suite.cases)
        if fault := next((one for faults in (suite.errors, *(case.errors for case in cases)) for one in faults), None):
            where = f"{fault.place.file.name}:{fault.place.line}"
            message = f"{where}: {fault.message} `evalens check` lists all such mistakes."
            self._findings[Finding("problem", "files", message)] = None
        checks = {id(one.spec): one for case in cases for one in case.all_assertions}.values()
        models = [
            suite.judge if any(isinstance(one.spec, Judge) and not one.model for one in checks) else None,
            suite.embedder if any(isinstance(one.spec, Similar) and not one.model for one in checks) else None,
            *(one.model for one in checks),
        ]
        for one in {id(one): one for one in (*suite.targets, *models) if one}.values():
            self._check("keys", partial(_settings, one, services))
            if not isinstance(one.spec, ProgramTarget):
                self._code(one.spec, one.place.folder, services)
        for target in (*suite.targets, *(one.target for one in suite.controls)):
            if isinstance(target.spec, ProgramTarget):
                self._program(target.spec, target.place.folder, services)
        for check in checks:
            self._code(check.spec, check.place.folder, services)
        for folder in {case.place.folder for case in cases if case.generator}:
            self._check("Python", partial(self._python, folder, None, services))

    def _code(self, spec: Spec, folder: Path, services: Services) -> None:
        if getattr(spec, "language", None) == "javascript":
            self._check("Node.js", partial(self._node, folder, services))
        elif getattr(spec, "function", None) or getattr(spec, "language", None) == "python":
            self._check("Python", partial(self._python, folder, getattr(spec, "python", None), services))
        if isinstance(spec, Checker) and spec.source:
            self._check("compiler", _compiler)
        command: object = getattr(spec, "command", None)
        if isinstance(spec, Launch):
            command, folder = spec.line, beside(folder / "_", spec.folder)
        if command and isinstance(command, list) and "${env:" not in command[0]:
            self._check("command", partial(_installed, command[0], folder, services.project_env(folder, {})))

    def _python(self, folder: Path, chosen: str | None, services: Services) -> str:
        python = find_program(chosen or services.interpreter(folder) or sys.executable, folder, None)
        return self._version("Python", python, "Make the project's `.venv` again, or set the target's `python`.")

    def _node(self, folder: Path, services: Services) -> str:
        node = find_program("node", None, services.project_env(folder, {}))
        return self._version("Node.js", node, "Install it, and put `node` on the PATH.")

    @cached_property
    def _engine(self) -> Engine:
        return Engine(patience=10)

    def _docker(self) -> str:
        info = self._engine.info()
        if info.get("OSType") != "linux":
            raise CallError("The sandbox needs Linux containers. Switch Docker to those.")
        if lacking := [name for flag, name in _ENFORCED.items() if not info.get(flag)]:
            raise CallError(f"Docker cannot enforce {', '.join(lacking)} limits. Turn on those cgroup controllers.")
        left = len(self._engine.abandoned())
        note = f" A run that was killed left {left:,} of its containers, which the next run removes." if left else ""
        return f"Engine {info.get('ServerVersion')}, which enforces the sandbox's limits.{note}"

    def _image(self, name: str) -> bool:
        return self._check("Docker", self._docker) and self._check(
            "image", lambda: f"`{name}` is {self._engine.image_id(name)}."
        )

    def _program(self, spec: ProgramTarget, folder: Path, services: Services) -> None:
        def check() -> str:
            settings = services.environment.resolve(spec, folder)
            candidate = Candidate(beside(folder / "_", settings.candidate), settings)
            program = candidate.arguments("python3" if spec.backend == "docker" else sys.executable, ".", ".")[0]
            if re.match(r"(?!/)(?!\w:).*/", program):
                file = candidate.files.get(os.path.normpath(program).replace(os.sep, "/"))
                if not (file and file.is_executable):
                    raise CallError(
                        f"`{candidate.folder.name}` has no executable `{program}`. Build it, or `chmod +x` it."
                    )
            elif spec.backend == "local":
                _installed(program, None, None)
            elif (image := settings.image) and self._image(image) and not self._engine.has_program(image, program):
                raise CallError(
                    f"`{image}` has no `{program}`, which `{candidate.folder.name}` needs. Name another image."
                )
            withheld = "".join(f" `{name}/` holds evals, and is not copied." for name in candidate.withheld)
            trust = " It needs `--trust-local`." if spec.backend == "local" else ""
            return f"`{candidate.folder.name}` starts as `{' '.join(candidate.command)}`.{withheld}{trust}"

        if spec.environment:
            self._check("Python", partial(self._python, folder, None, services))
        if spec.backend == "docker" and spec.image and "${env:" not in spec.image:
            self._image(spec.image)
        self._check("candidate", check)


def _store(root: Path) -> str:
    if not os.path.lexists(path := database_path(root)):
        if not os.access(path.parent if path.parent.exists() else root, os.W_OK):
            raise CallError(f"{path} cannot be made. Make its folder writable, or run with `--no-store`.")
        return f"The first run will make {path}."
    try:
        with closing(Store(root)) as store:
            store.identity()
        return f"{path} can be used."
    except StoreError as error:
        raise CallError(f"{error} Until then, `--no-store` runs without it.") from None


def _settings(setting: Target | Embedder, services: Services) -> str:
    """Making a caller calls nothing."""
    if isinstance(setting, Embedder):
        from evalens.targets.embeddings import EmbeddingsCaller

        EmbeddingsCaller(setting, services)
        return f"`{setting.spec.model}` has its key. It was not called."
    try:
        if setting.errors:
            raise CallError(setting.errors[0].message)
        caller_for(setting, services)
    except CallError as error:
        raise CallError(f"For `{setting.name}`: {error.message}") from None
    return f"`{setting.name}` has every key and variable that it needs. It was not called."


def _installed(program: str, folder: Path | None, env: dict[str, str] | None) -> str:
    if not (found := shutil.which(find_program(program, folder, env), path=(env and env["PATH"]) or None)):
        raise CallError(f"`{program}` cannot be run. Install it, put it on the PATH, or make it executable.")
    return f"`{program}` is {found}."


def _version(name: str, program: str, advice: str) -> str:
    try:
        said = subprocess.run([program, "--version"], capture_output=True, timeout=30, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        raise CallError(f"`{program}` cannot be run. {advice}") from None
    found, oldest = re.search(r"(\d+)\.(\d+)\S*", said.decode(errors="replace")), _OLDEST[name]
    if not found or (int(found[1]), int(found[2])) < oldest:
        raise CallError(f"`{program}` is not {name} {oldest[0]}.{oldest[1]} or later. {advice}")
    return f"{program} is version {found[0]}."


def _compiler() -> str:
    if (compiler := find_compiler()) is None:
        raise CallError(NO_COMPILER)
    command = [*compiler, "-std=c++17", "-fsyntax-only", "-x", "c++", "-"]
    try:
        subprocess.run(command, input=b"#include <optional>\n", capture_output=True, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError):
        raise CallError(f"`{compiler[0]}` cannot compile C++17. Install a newer one, or set `CXX` to one.") from None
    return f"{compiler[0]} compiles C++17."
