"""Describes suites and cases for a run's record, with hashes that hold on any machine and give no secret away."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from evalens.formats.interface import Unreadable, beside
from evalens.model.assertions import AssertionSpec, CodeSpec, Judge, Similar, needs_expected
from evalens.model.definition import BOUNDS, RULES, Criterion, Definition, portable_digest, without_address
from evalens.model.finished import SuiteInfo, TargetInfo
from evalens.model.languages import read_number
from evalens.model.messages import Attachment, JsonInput, Message, as_json
from evalens.model.observation import FILE
from evalens.model.shapes import Spec
from evalens.model.suite import Case, Embedder, Fault, Place, Scoring, Suite, Target
from evalens.project import disk
from evalens.runner.fingerprint import Fingerprinter, keys_with_no_bearing, written_keys
from evalens.runner.imports import Imports
from evalens.runner.memo import Memo
from evalens.runner.script import Check, Script, Unrenderable, write_script
from evalens.store.codec import relative_name
from evalens.targets.environment import Environment
from evalens.targets.secrets import Secrets

_USUAL_SCORING = Scoring()


class Definitions:
    """For one run of one suite."""

    def __init__(self, root: Path, fingerprints: Fingerprinter) -> None:
        self._fingerprints = fingerprints
        self._criteria: Memo[Criterion] = Memo()
        self._scoring = cache(portable_digest)
        self._content = cache(_content_digest)
        self._text = cache(lambda name: _text_digest(root / name.removeprefix(FILE)))

    def of(self, case: Case, script: Script) -> Definition:
        said: list[Any] = [[as_json(line.said) for line in script.lines], script.public_vars, script.mocks, case.window]
        said += [[number, turn.then] for number, turn in enumerate(case.turns) if turn.then]
        criteria = [
            self._criterion(check, number, line.expected)
            for number, line in enumerate(script.lines, 1)
            for check in line.checks
        ]
        criteria += (self._criterion(check, None, script.expected) for check in script.checks)
        rules = {name: value for name, default in RULES.items() if (value := getattr(case, name)) != default}
        if case.scoring != _USUAL_SCORING:
            rules["scoring"] = self._scoring(case.scoring)
        return Definition(portable_digest(said, _plain), tuple(criteria), rules)

    def _criterion(self, check: Check, turn: int | None, expected: Any) -> Criterion:
        assertion = check.assertion
        if expected is not None or assertion.transforms or assertion.model or check.members:
            return self._describe(check, turn, expected)
        more = turn, assertion.place.file, assertion.min_score, assertion.shown_type
        return self._criteria.get(check.spec, more, lambda: self._describe(check, turn, None))

    def _describe(self, check: Check, turn: int | None, expected: Any) -> Criterion:
        assertion, spec = check.assertion, check.spec
        written = _written(spec)
        reads_expected = isinstance(spec, CodeSpec | Judge) or needs_expected(type(spec), written)
        for name in (*keys_with_no_bearing(spec), "timeout"):
            written.pop(name, None)
        settings = _settings(spec, written)
        if assertion.min_score is not None:
            settings["min_score"] = float(assertion.min_score)
        parts = [written, turn, expected if reads_expected else None]
        if isinstance(spec, CodeSpec):
            parts += self._code(spec, assertion.place)
        if file := written.get("file"):
            parts.append(self._content(beside(assertion.place.file, file)))
        if assertion.transforms or assertion.model or check.members:
            parts += ([one.code, *self._code(one.code, one.place)] for one in assertion.transforms)
            parts += [assertion.model and _fingerprint(assertion.model)]
            parts += (self._criterion(member, turn, expected)[-2:] for member in check.members)
        return Criterion(assertion.shown_type or spec.type, spec.label, turn, portable_digest(parts, _plain), settings)

    def _code(self, spec: Spec, place: Place) -> list[str]:
        return [*filter(None, map(self._text, self._fingerprints.code(spec, place.folder)))]


def _settings(spec: AssertionSpec, written: dict[str, Any]) -> dict[str, Any]:
    """Takes the bounds out of `written`. Under `not-` they work the other way round, and stay in."""
    settings: dict[str, Any] = {}
    for name in () if spec.negated else BOUNDS:
        if name in written and (number := read_number(str(written[name]))) is not None and abs(number) < 1e15:
            settings[name] = float(number)
            del written[name]
    if spec.weight != 1:
        settings["weight"] = float(spec.weight)
    if spec.required:
        settings["required"] = True
    return settings


def _written(spec: Spec) -> dict[str, Any]:
    written = written_keys(spec)
    if isinstance(written.get("function"), str):
        written["function"] = without_address(written["function"])
    return written


def _plain(value: Any) -> Any:
    if isinstance(value, Spec):
        return _written(value)
    if isinstance(value, Message):
        return [value.role, value.parts]
    return value.name if isinstance(value, Attachment) else value.value if isinstance(value, JsonInput) else str(value)


def _content_digest(path: Path) -> str | None:
    try:
        return sha256(disk.read_bytes(path).replace(b"\r\n", b"\n")).hexdigest()
    except Unreadable:
        return None


def _text_digest(path: Path) -> str | None:
    """None for a compiled program, such as an interpreter, which differs from one machine to the next."""
    try:
        return portable_digest(disk.read_text(path))
    except Unreadable:
        return None


def define(suite: Suite) -> Iterator[tuple[Case, Definition | Fault]]:
    """Each case of a selected suite as a run would record it, or why it cannot be rendered. This calls nothing."""
    definitions = Definitions(suite.root, _fingerprinter(suite))
    for case in suite.cases:
        target = next(iter(suite.targets_of(case)), None)
        if faults := (*suite.errors, *case.errors):
            yield case, faults[0]
        elif target:
            try:
                yield case, definitions.of(case, write_script(case, target))
            except Unrenderable as error:
                yield case, error.fault


def describe_suite(suite: Suite, name: str, is_shared_out: bool = False) -> SuiteInfo:
    hooks = [hook.line for hook in suite.set_up_hooks]
    targets = {one.name: TargetInfo(one.spec.type, _fingerprint(one, one.prompt, hooks)) for one in suite.targets}
    cases = suite.cases if isinstance(suite.cases, Sequence) else ()
    due = {case.id: [one.name if one else "" for one in suite.targets_of(case)] for case in cases}
    # Each shard has the results of other cases, so only this tells that they all read the same text.
    texts = [getattr(one, "fingerprint", None) for _, one in define(suite)] if is_shared_out else None
    marks = [(bool(case.skip), bool(case.xfail)) for case in cases] if is_shared_out else None
    return SuiteInfo(
        suite.file,
        suite.root,
        name,
        targets,
        Graders(suite).of(cases) | _gates_of(suite),
        suite.metrics,
        suite.is_whole,
        sum(len(suite.targets_of(case)) for case in cases),
        portable_digest([due, texts, marks] if is_shared_out else due),
        None if suite.is_whole else due,
    )


def _gates_of(suite: Suite) -> dict[str, str]:
    """As a condition, since a gate that was lowered excuses failures that it did not before."""
    gates = (one for one in suite.metrics if one.min is not None)
    texts = sorted(f"{one.name} {one.min:g}" + (f" on {one.target}" if one.target else "") for one in gates)
    return {"gating": ", ".join(texts)} if texts else {}


class Graders:
    """What grades a suite's cases, apart from the assertions themselves: models, and the code that checks import."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._imports = Imports(suite.root)
        self._imported_by = cache(self._digest_imports)

    def of(self, cases: Sequence[Case]) -> dict[str, str]:
        """A project's judge is no condition of cases that have no use for it."""
        assertions = [one for case in cases for one in case.all_assertions]
        kinds = {type(one.spec) for one in assertions}
        models = {"judge": (Judge, self._suite.judge), "embeddings": (Similar, self._suite.embedder)}
        found = {
            role: f"{getattr(model.spec, 'model', None) or getattr(model, 'name', role)} ({_fingerprint(model)[:8]})"
            for role, (kind, model) in models.items()
            if model and any(issubclass(one, kind) for one in kinds)
        }
        code: list[tuple[Spec, Place]] = [(one.spec, one.place) for one in assertions if isinstance(one.spec, CodeSpec)]
        code += (transform for one in assertions for transform in one.transforms)
        for spec, place in code:
            for name in self._fingerprints.code(spec, place.folder):
                if digest := self._imported_by(name.removeprefix(FILE), place.folder):
                    found[f"code that {name.removeprefix(FILE)} imports"] = digest
        return found

    @cached_property
    def _fingerprints(self) -> Fingerprinter:
        return _fingerprinter(self._suite)

    def _digest_imports(self, name: str, folder: Path) -> str | None:
        root = self._suite.root
        texts = self._imports.of(disk.absolute(root / name), folder)
        return (
            portable_digest(sorted((relative_name(path, root), text) for path, text in texts.items()))
            if texts
            else None
        )


def _fingerprinter(suite: Suite) -> Fingerprinter:
    """For the code that assertions name."""
    return Fingerprinter(replace(suite, targets=()), Environment(suite.root, Secrets()), b"")


def _fingerprint(setting: Target | Embedder, *more: Any) -> str:
    # These two differ from one machine, or one month, to the next.
    ignored = keys_with_no_bearing(setting.spec) | {"api_key", "price"}
    written = {name: value for name, value in _written(setting.spec).items() if name not in ignored}
    return portable_digest([written, *more], _plain)
