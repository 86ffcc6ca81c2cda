"""The `checker` assertion. A checker that gives no verdict is an error, never a failure."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from evalens import comparator
from evalens.formats.interface import beside
from evalens.graders.code import MAX_VERDICT_BYTES, verdict_of
from evalens.graders.compare import expected_text
from evalens.graders.compiler import build
from evalens.graders.scene import Scene, Verdict
from evalens.model import assertions as specs
from evalens.syntax.values import as_text
from evalens.targets.errors import CallError, writing_temporary_files
from evalens.targets.functions import Function
from evalens.targets.leftovers import scratch_folder
from evalens.targets.processes import run_to_exit

# For testlib, 2, 4 and 8 are all ways of having the wrong format.
_VERDICTS = {
    "eval-agent": {0: True, 1: False},
    "testlib": {0: True, 1: False, 2: False, 4: False, 8: False},
    "kattis": {42: True, 43: False},
}
_POINTS = 7
_DECIDED = b"evalens: decided"
# Most languages exit with 1 or 2 after a crash, and to testlib both are verdicts. Only stderr tells them apart.
_CRASH = re.compile(
    r"""^(?:
        Traceback\ \(most\ recent\ call\ last\): | \ *File\ ".*",\ line\ \d+\r?$  # Python
      | .*:\ (?:can't\ open\ file\ '|No\ module\ named\ )  # Python, before it starts
      | [ \t]+at\ .*:\d+\)?\r?$ | Node\.js\ v\d  # Node.js and Java
      | Exception\ in\ thread\ " | Error:\ (?:Could\ not\ find\ or\ load|Unable\ to\ access\ jarfile)  # Java
      | goroutine\ \d+\ \[  # Go
      | \S+:\d+:in\ [`']  # Ruby
      | ==\d+==ERROR:\ \w+Sanitizer  # C and C++
      | \S+:\ (?:line\ )?\d+:\ (?:[Ss]yntax\ error|[Cc]annot\ open)  # Shells
    )""",
    re.MULTILINE | re.VERBOSE,
)
# How testlib itself starts a rejection, which may go on to quote a crash of the program under test.
_REJECTIONS = ("wrong answer", "wrong output format")


async def checker(spec: specs.Checker, subject: Any, scene: Scene) -> Verdict:
    has_expected = any(one is not None for one in (spec.value, spec.file, scene.expected))
    texts = [as_text(scene.input), expected_text(spec, scene) if has_expected else "", as_text(subject)]
    folder, services = scene.assertion.place.folder, scene.kit.services
    if spec.function:
        function = Function(spec.function, folder, services, spec.timeout, MAX_VERDICT_BYTES).through(comparator)
        async with function.held() as call:
            returned = await call([texts])
        scene.modules.update(returned.modules)
        return verdict_of(spec, function.what, returned.value)
    if not spec.source:
        return await _ask(spec, spec.command or [], f"`{' '.join(spec.command or [])}`", texts, scene)
    built = await build(beside(folder / "_", spec.source), services)
    scene.modules.update(built.sources)
    if built.error:
        raise CallError(built.error.message, built.error.detail)
    return await _ask(spec, [str(built.program)], f"`{spec.source}`", texts, scene)


async def _ask(spec: specs.Checker, command: list[str], name: str, texts: list[str], scene: Scene) -> Verdict:
    protocol, folder = spec.protocol or "eval-agent", scene.assertion.place.folder
    env = scene.kit.services.process_env(folder, {})
    with scratch_folder("evalens-checker-") as scratch:
        given, expected, actual, feedback = (scratch / one for one in ("input", "expected", "actual", "feedback"))
        with writing_temporary_files():
            for path, text in zip((given, expected, actual), texts, strict=True):
                path.write_bytes(text.encode(errors="replace"))
            feedback.mkdir()
        arguments = [given, expected, f"{feedback}/", *spec.args] if protocol == "kattis" else [given, actual, expected]
        stdin = texts[-1] if protocol == "kattis" else ""
        child = await run_to_exit([*command, *map(str, arguments)], stdin, folder, env, spec.timeout, MAX_VERDICT_BYTES)
        said = (_read(feedback / "judgemessage.txt") + _read(feedback / "judgeerror.txt") + child.take_stderr()).strip()
    if protocol == "testlib" and child.exit_code == _POINTS:
        return _by_points(spec, name, said)
    holds = _VERDICTS[protocol].get(child.exit_code or 0)
    has_crashed = protocol == "testlib" and holds is False and not said.startswith(_REJECTIONS) and _CRASH.search(said)
    if holds is None or has_crashed or (protocol == "eval-agent" and not child.stdout.endswith(_DECIDED)):
        raise CallError(f"The checker {name} gave no verdict: it {child.ending}.", said, keep_end=True)
    return Verdict(holds, f"pass {name}", note=said)


def _by_points(spec: specs.Checker, name: str, said: str) -> Verdict:
    found = re.match(r"(?:points )?(\S+)", said)
    if not found or (points := comparator.as_number(found[1])) is None or not 0 <= points <= 1:
        raise CallError(f"The checker {name} gave points that are not from 0 to 1.", said)
    return Verdict(float(points) >= (spec.min_score or 1), f"pass {name}", note=said, score=float(points))


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return file.read(MAX_VERDICT_BYTES).decode(errors="replace")
    except OSError:
        return ""
