"""Checks that need no model, by the rules of tools that are written in JavaScript."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from evalens.graders.scene import Scene, Unfit, Verdict, bounds, quoted, within
from evalens.model import javascript
from evalens.model.foreign.checks import EditDistance, FinishReason, HasJson, Snippet, WordCount
from evalens.syntax.json_language import read_json
from evalens.targets.errors import CallError, Raised
from evalens.targets.foreign.code import UserCode, whole_output

_WORD = re.compile(f"[^{javascript.SPACE}]+")
_OBJECT_START = re.compile(r'\{\s*["}]')
# Each start that leads nowhere costs a read of what follows it.
_MOST_FALSE_STARTS = 200


def objects_in(text: str) -> Iterator[dict[str, Any]]:
    """The outermost JSON objects."""
    at, false_starts = 0, 0
    while found := _OBJECT_START.search(text, at):
        try:
            at = json.JSONDecoder().raw_decode(text, found.start())[1]
            yield read_json(text[found.start() : at])
        except (ValueError, RecursionError):
            at, false_starts = found.start() + 1, false_starts + 1
            if false_starts > _MOST_FALSE_STARTS:
                raise CallError(f"The output has over {_MOST_FALSE_STARTS} broken JSON objects in it.") from None


async def has_json(spec: HasJson, subject: str, scene: Scene) -> Verdict:
    is_whole = spec.type.endswith("is-json")
    wanted = "be JSON" if is_whole else "contain a JSON object"
    if spec.fits is not None:
        wanted += " that fits the schema"
    note = ""
    try:
        for value in [read_json(subject)] if is_whole else objects_in(subject):
            if not (errors := await scene.kit.patterns.schema_errors(spec.fits, value) if spec.fits else []):
                return Verdict(True, wanted)
            note = "\n".join(errors)
    except ValueError as error:
        note = f"It is not JSON: {error}."
    return Verdict(False, wanted, note=note)


async def edit_distance(spec: EditDistance, subject: str, scene: Scene) -> Verdict:
    from rapidfuzz.distance import Levenshtein

    texts = javascript.in_units(subject), javascript.in_units(spec.value)
    # The cut-off keeps two long texts quick.
    cut_off = int(spec.most) + 1000
    edits = Levenshtein.distance(*texts, score_cutoff=cut_off)
    note = f"It is over {cut_off:,} edits away." if edits > cut_off else f"It is {edits:,} edits away."
    return Verdict(edits <= spec.most, f"be within {spec.most:g} edits of {quoted(spec.value)}", note=note)


async def word_count(spec: WordCount, subject: str, scene: Scene) -> Verdict:
    try:
        low, high = map(spec.value.get, ("min", "max")) if isinstance(spec.value, dict) else [float(spec.value)] * 2
    except ValueError:
        raise CallError(f"Its value, {quoted(spec.value)}, is not a number.") from None
    count = sum(1 for _ in _WORD.finditer(subject))
    return Verdict(within(count, low, high), f"have {bounds(low, high)} words", note=f"It has {count:,}.")


async def finish_reason(spec: FinishReason, subject: str, scene: Scene) -> Verdict:
    response = scene.observation.exchanges[-1].response
    if not isinstance(reason := response.get("finishReason") if isinstance(response, dict) else None, str):
        raise CallError("The target did not report why its reply ended.")
    return Verdict(
        reason.lower() == spec.value.lower(), f"end for the reason `{spec.value}`", note=f"It was `{reason}`."
    )


async def snippet(spec: Snippet, subject: str, scene: Scene) -> Verdict:
    last, variables, secrets = scene.observation.exchanges[-1], dict(scene.vars), scene.kit.services.secrets
    response = last.response if isinstance(last.response, dict) else {}
    context = {
        "prompt": last.input,
        "vars": variables,
        "test": {"vars": variables, "metadata": dict(scene.metadata)},
        "providerResponse": response,
        "config": spec.config or {},
        "metadata": response.get("metadata"),
    }
    function = _function_of(spec, scene)
    try:
        returned = await function.call(whole_output(last), context)
    except Raised as error:
        scene.modules.update(error.modules)
        raise Unfit(secrets.explain(error)) from None
    scene.modules.update(returned.modules)
    if (ruling := _ruling(returned.value, spec)) is None:
        wanted = "true or false, a number, or all of `pass`, `score` and `reason`"
        message = f"Expected {function.what} to return {wanted}, not {secrets.excerpt(quoted(returned.value))}."
        raise Unfit(f"{message} Code of several lines needs a `return`." if returned.value is None else message)
    holds, score, reason = ruling
    if score is None:
        return Verdict(holds, f"pass {function.what}")
    # Here `not-` leaves a score as it is, so this undoes the turning that follows.
    note = f"Score {score:g}. {reason}".rstrip()
    return Verdict(holds, f"pass {function.what}", note=note, score=1 - score if spec.negated else score)


def _function_of(spec: Snippet, scene: Scene) -> UserCode:
    place, functions = scene.assertion.place, scene.kit.functions
    if (key := (spec.language, spec.function, spec.body, place.file)) not in functions:
        functions[key] = UserCode(spec, place.folder, scene.kit.services, spec.timeout)
    function: UserCode = functions[key]
    return function


def _ruling(given: Any, spec: Snippet) -> tuple[bool, float | None, str] | None:
    is_python = spec.language == "python"
    if is_python and isinstance(given, str):
        with suppress(ValueError):
            given = read_json(given.lower() if given.isalpha() else given)
    if isinstance(given, bool):
        return given, None, ""
    if isinstance(given, int | float):
        return (given > 0 if spec.threshold is None else given >= spec.threshold), given, ""
    if not isinstance(given, dict):
        return None
    holds = given.get("pass", given.get("pass_") if is_python else None)
    score, reason = given.get("score"), given.get("reason")
    if not (isinstance(holds, bool) and isinstance(reason, str) and isinstance(score, int | float)):
        return None
    is_low = is_python and spec.threshold is not None and score < spec.threshold
    return holds and not is_low, float(score), reason


GRADERS: dict[type, Any] = {
    HasJson: has_json,
    EditDistance: edit_distance,
    WordCount: word_count,
    FinishReason: finish_reason,
    Snippet: snippet,
}
