"""Hashes of all that produces an output or a verdict, which tell whether a stored one still holds."""

from __future__ import annotations

import hmac
import json
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from typing import Any

from evalens.formats.interface import Unreadable, beside
from evalens.model.assertions import AssertionSpec, Checker, CodeSpec, Judge, Similar
from evalens.model.fields import split_function
from evalens.model.messages import as_json
from evalens.model.observation import FILE, RUNTIME, VARIABLE, Fingerprint, Sources
from evalens.model.results import Grade
from evalens.model.shapes import Spec
from evalens.model.suite import Assertion, Case, Embedder, Suite, Target
from evalens.model.targets import ProgramTarget
from evalens.model.templates import ENV_REFERENCE
from evalens.project import disk
from evalens.runner.memo import Memo
from evalens.runner.script import Script
from evalens.store.codec import relative_name
from evalens.targets.environment import Environment
from evalens.targets.errors import CallError
from evalens.targets.programs.candidate import folder_digest
from evalens.targets.programs.engine import image_id_if_known

# A command's other arguments may well be files that it writes.
_CODE_SUFFIXES = (
    *(".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl", ".php", ".lua", ".go", ".jar"),
    *(".sh", ".ps1", ".bat", ".cmd"),
)
_LENGTH = 32


def digest(*parts: Any) -> str:
    return sha256(_json_text(parts).encode()).hexdigest()[:_LENGTH]


def written_keys(spec: Spec) -> dict[str, Any]:
    """Keys that are left at their default are left out, so a key that a later release adds makes nothing stale."""
    return {name: getattr(spec, name) for name in sorted(spec.model_fields_set)}


_json_text = json.JSONEncoder(default=written_keys, check_circular=False).encode


def keys_with_no_bearing(spec: Spec) -> set[str]:
    if isinstance(spec, AssertionSpec):
        return {"label", "weight", "required"}
    # A program fails by going over a limit, so its limits count.
    return {"name"} if isinstance(spec, ProgramTarget) else {"name", "timeout", "retries", "max_output_bytes"}


def _bearing(spec: Spec) -> dict[str, Any]:
    """Every other setting counts, so a new one is covered by default."""
    ignored = keys_with_no_bearing(spec)
    return {name: value for name, value in written_keys(spec).items() if name not in ignored}


def _settings(spec: Spec) -> str:
    return json.dumps(_bearing(spec), default=written_keys, ensure_ascii=False)


class Fingerprinter:
    """For one run of one suite. Files are hashed when they are first asked for."""

    def __init__(self, suite: Suite, environment: Environment, key: bytes, asks_docker: bool = False) -> None:
        self._root = suite.root
        self._image_id = cache(image_id_if_known if asks_docker else lambda name: None)
        self._file = cache(lambda path: _file_digest(path, disk.stamp(path)))
        self._name = cache(lambda path: FILE + relative_name(Path(path), suite.root))
        self._variables = partial(_variables, environment, key)
        self._models: dict[type, Target | Embedder | None] = {Judge: suite.judge, Similar: suite.embedder}
        self._model_digests = {kind: digest(_bearing(one.spec)) for kind, one in self._models.items() if one}
        self._checks: Memo[str] = Memo()
        self._code: Memo[dict[str, str]] = Memo()
        self._model_sources: dict[int, dict[str, str]] = {}
        self._settings = {one.name: _settings(one.spec) for one in suite.targets}
        hooks = suite.set_up_hooks
        words = ((hook, hook.line.split() if isinstance(hook.line, str) else hook.line) for hook in hooks)
        scripts = self._files(path for hook, line in words for path in _scripts(line, hook.folder or hook.place.folder))
        self._tells_metadata = any(hook.is_told for hook in suite.hooks.get("before_each", ()))
        self._targets = {
            one.name: {
                # The same relative name in another folder is other code.
                "target": digest(self._settings[one.name], self._name(one.place.folder) if _runs_code(one) else None),
                "set-up": digest([hook.line for hook in hooks]),
                **scripts,
                **self._variables(one.spec, one.place.folder),
                **self.code(one.spec, one.place.folder),
            }
            for one in suite.targets
        }

    def of(
        self, case: Case, script: Script, target: Target, turns: int, loaded: Sources, runtime: Sources
    ) -> Fingerprint:
        """For an output that has just been made. `loaded` are the files that the target's worker read."""
        sources = self._targets[target.name]
        if script.files or loaded:
            sources = sources | self._files(script.files) | self.loaded(loaded)
        return Fingerprint(self.input(case, script, target, turns), turns, (*sources.items(), *runtime), time.time())

    def input(self, case: Case, script: Script, target: Target, turns: int) -> str:
        """A variable that only assertions read is no part of it."""
        settings = self._settings[target.name]
        sees_all = vars(target.spec).get("protocol") == "json" or "vars" in settings
        is_template = "{{" in settings or "{%" in settings
        seen = {name: one for name, one in script.public_vars.items() if sees_all or (is_template and name in settings)}
        endings = [(at, line.turn.then) for at, line in enumerate(script.lines[:turns]) if line.turn.then]
        sent = [as_json(line.sent) for line in script.lines[:turns]]
        told = [case.metadata] if self._tells_metadata else []
        return digest(sent, seen, script.mocks, case.window, *endings, *told)

    def change(self, stored: Fingerprint, case: Case, script: Script, target: Target) -> str | None:
        """What has changed since an output was made, if anything has."""
        now = self._targets[target.name]
        for name, was in stored.sources:
            # A variable that is set only in the terminal that made the output is not known to have changed.
            if name.startswith(VARIABLE) and now.get(name, was) != was:
                return f"`{name.removeprefix(VARIABLE)}`"
            if name in ("target", "set-up") and now[name] != was:
                return f"the {name}"
            if name == f"{RUNTIME}image id":
                image = self._image_id(dict(stored.sources)[f"{RUNTIME}image"])
                if image not in (None, was):
                    return "the image"
        if file := self.changed_file(stored.sources):
            return f"`{file}`"
        if stored.input != self.input(case, script, target, stored.turns):
            return "the input" if target.prompt is None else "the input or the prompt"
        return None

    def changed_file(self, sources: Sources) -> str | None:
        files = ((name.removeprefix(FILE), was) for name, was in sources if name.startswith(FILE))
        return next((name for name, was in files if self._file(beside(self._root / "_", name)) != was), None)

    def check(self, spec: AssertionSpec, turn: int | None, expected: Any, case: Case) -> str:
        """All that decides an assertion's verdict on a given output, apart from the code that it runs."""
        own = self._checks.get(spec, turn, lambda: digest(_bearing(spec), turn, self._model_digests.get(type(spec))))
        if isinstance(spec, CodeSpec):
            return digest(own, expected, case.vars, case.metadata)
        return own if expected is None else digest(own, expected)

    def behind(self, assertion: Assertion) -> dict[str, str]:
        """The code that an assertion names, and the code and the variables of its judge."""
        spec = assertion.spec
        found = self.code(spec, assertion.place.folder) if isinstance(spec, CodeSpec) else {}
        for transform in assertion.transforms:
            found |= self.code(transform.code, transform.place.folder)
        if model := assertion.model or self._models.get(type(spec)):
            if id(model) not in self._model_sources:
                variables = self._variables(model.spec, model.place.folder)
                self._model_sources[id(model)] = variables | self.code(model.spec, model.place.folder)
            found |= self._model_sources[id(model)]
        return found

    def still_holds(self, verdict: Grade, assertion: Assertion) -> bool:
        """Whether all that was behind a stored verdict is as it was."""
        was = dict(verdict.code)
        return not self.changed_file(verdict.code) and all(
            was.get(name) == now or (name.startswith(VARIABLE) and name not in was)
            for name, now in self.behind(assertion).items()
        )

    def code(self, spec: Spec, folder: Path) -> dict[str, str]:
        """The files of code that a target or an assertion names."""
        return dict(self._code.get(spec, folder, lambda: self._find_code(spec, folder)))

    def _find_code(self, spec: Spec, folder: Path) -> dict[str, str]:
        module = split_function(getattr(spec, "function", None) or "")[0]
        names = [module] if module.lower().endswith(_CODE_SUFFIXES) else _module_files(module)
        names += [name for name in (spec.source, spec.file) if name] if isinstance(spec, Checker) else []
        paths = [beside(folder / "_", name) for name in names]
        return self._files([*_scripts(getattr(spec, "command", None) or [], folder), *paths])

    def loaded(self, modules: Iterable[tuple[str, str]]) -> dict[str, str]:
        """The files that a worker read, as it read them."""
        return {self._name(path): content[:_LENGTH] for path, content in modules}

    def _files(self, paths: Iterable[Path]) -> dict[str, str]:
        return {self._name(path): self._file(path) for path in paths if self._file(path) and path.is_file()}


def _scripts(command: Sequence[str], folder: Path) -> list[Path]:
    """The words of a command that may be files of code."""
    names = [*command[:1], *(word for word in command[1:] if word.lower().endswith(_CODE_SUFFIXES))]
    names += [name for flag, module in pairwise(command) if flag == "-m" for name in _module_files(module)]
    return [beside(folder / "_", name) for name in names]


def _module_files(module: str) -> list[str]:
    return [module.replace(".", "/") + end for end in (".py", "/__main__.py") if module]


def _runs_code(target: Target) -> bool:
    return any(getattr(target.spec, name, None) for name in ("command", "function"))


@lru_cache(maxsize=4096)
def _file_digest(path: Path, stamp: disk.Stamp) -> str:
    """Empty for a file that cannot be read. A candidate's folder counts by the names in it."""
    if stamp and path.is_dir():
        return folder_digest(path)[:_LENGTH]
    try:
        return sha256(disk.read_bytes(path)).hexdigest()[:_LENGTH] if stamp else ""
    except Unreadable:
        return ""


def _variables(environment: Environment, key: bytes, spec: Spec, folder: Path) -> dict[str, str]:
    found = {}
    for name in (*ENV_REFERENCE.findall(_settings(spec)), *getattr(spec, "url_variables", ())):
        with suppress(CallError):
            if value := environment.get(name, folder):
                found[VARIABLE + name] = hmac.new(key, value.encode(errors="replace"), "sha256").hexdigest()[:_LENGTH]
    return found
