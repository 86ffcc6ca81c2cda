"""Rules on how the keys of a case go together. They read it as written, so they are found beside its other errors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, get_args

from evalens.formats.lints import warning
from evalens.model.suite import HookName
from evalens.syntax.spans import Finding, KeyPath, Severity
from evalens.syntax.values import Plain, texts_in

INPUTS = ("input", "input_json", "turns", "generate")
_FOR_CONVERSATIONS = ("aggregation", "on_turn_failure", "window")
_WITH_ENV = ("target", "targets", "judge", "embeddings", "controls")


def is_include(value: Any) -> bool:
    return isinstance(value, dict) and "include" in value


def check_case(case: dict[str, Any]) -> Iterator[Finding]:
    yield from _check_input(case, (), INPUTS, "A case needs `input`, `input_json` or `turns`.")
    if "generate" in case:
        if case.get("seeds") is None:
            yield Finding("missing-key", "`generate` needs `seeds`, such as `[17, 41, 97]`.", ("generate",), "key")
        for name in case.keys() & {"each", "vars", "expected"}:
            yield Finding("wrong-value", f"Give `{name}` in the generated cases, not here.", (name,), "key")
    elif "seeds" in case:
        yield Finding("wrong-value", "`seeds` is for a case with `generate`.", ("seeds",), "key")
    if "turns" not in case and "generate" not in case:
        for name in _FOR_CONVERSATIONS:
            if name in case:
                yield Finding("wrong-value", f"`{name}` is for a case with `turns`.", (name,), "key")
    for name in ("vars", "metadata"):
        if isinstance(case.get(name), dict) and "assert" in case[name]:
            message = f"This `assert` is inside `{name}`, so it checks nothing. Indent it as far as `{name}`."
            # Only a list or a mapping is surely a check that would be lost.
            severity: Severity = "error" if isinstance(case[name]["assert"], list | dict) else "warning"
            yield Finding("checks-nothing", message, (name, "assert"), "key", severity=severity)
    if isinstance(turns := case.get("turns"), list):
        for index, turn in enumerate(turns):
            yield from check_turn(turn, ("turns", index))


def check_turn(turn: Any, path: KeyPath) -> Iterator[Finding]:
    if isinstance(turn, dict) and not is_include(turn):
        yield from _check_input(turn, path, ("input", "input_json"), "A turn needs `input` or `input_json`.")


def _check_input(holder: dict[str, Any], path: KeyPath, names: tuple[str, ...], if_none: str) -> Iterator[Finding]:
    # `null` is JSON too.
    given = [name for name in names if name in holder and (holder[name] is not None or name == "input_json")]
    if not given:
        yield Finding("missing-key", if_none, path, "first line")
    elif len(given) > 1:
        yield Finding("wrong-value", f"Give `{given[0]}` or `{given[1]}`, not both.", (*path, given[1]), "key")
    if "input_json" in holder:
        for at, text in texts_in(holder["input_json"], (*path, "input_json")):
            if isinstance(text, Plain) and isinstance(text.value, float):
                message = f"`{text}` is sent as the number {float(text.value)}. To send the text, put it in quotes."
                yield warning("retyped", message, at)


def stray_env_references(value: Any) -> Iterator[Finding]:
    for path, text in texts_in(value):
        key = path[0] if path else None
        if "${env:" in text and key not in _WITH_ENV:
            message = "`${env:...}` is filled in only in the settings of targets and judges. Here it stays text."
            if key in get_args(HookName):
                message += " A shell line can use its own variables."
            yield warning("not-rendered", message, path)
