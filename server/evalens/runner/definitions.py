"""Describes suites and cases for a run's record, with hashes that hold on any machine and give no secret away."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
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
from evalens.model.targets import ProgramTarget
from evalens.project import disk
from evalens.runner.fingerprint import Fingerprinter, written_keys
from evalens.runner.memo import Memo
from evalens.runner.script import Check, Script, Unrenderable, write_script
from evalens.targets.environment import Environment
from evalens.targets.secrets import Secrets

_NO_BEARING = {"name", "timeout", "retries", "max_output_bytes", "api_key", "price"}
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
        for name in ("label", "weight", "required", "timeout"):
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
    fingerprints = Fingerprinter(replace(suite, targets=()), Environment(suite.root, Secrets()), b"")
    definitions = Definitions(suite.root, fingerprints)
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
    hooks = [hook.line for when in ("before_all", "before_each") for hook in suite.hooks.get(when, ())]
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
        graders_of(suite, cases) | _gates_of(suite),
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


def graders_of(suite: Suite, cases: Sequence[Case]) -> dict[str, str]:
    """A project's judge is no condition of a suite that has no use for it."""
    graders = {"judge": (Judge, suite.judge), "embeddings": (Similar, suite.embedder)}
    return {
        role: f"{getattr(model.spec, 'model', None) or getattr(model, 'name', role)} ({_fingerprint(model)[:8]})"
        for role, (kind, model) in graders.items()
        if model and any(isinstance(one.spec, kind) for case in cases for one in case.all_assertions)
    }


def _fingerprint(setting: Target | Embedder, *more: Any) -> str:
    # A program fails by going over a limit, so its limits count.
    ignored = {"name"} if isinstance(setting.spec, ProgramTarget) else _NO_BEARING
    written = {name: value for name, value in _written(setting.spec).items() if name not in ignored}
    return portable_digest([written, *more], _plain)
