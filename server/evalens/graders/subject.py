"""Chooses what an assertion looks at: by `of`, then `path`, then `extract`."""

from __future__ import annotations

from typing import Any

from evalens.graders.scene import Scene, Unfit
from evalens.model.assertions import CodeSpec, Compare, Equals, IsJson, MatchesSchema, SubjectSpec
from evalens.model.languages import path_error, select
from evalens.syntax.json_language import read_json
from evalens.syntax.values import as_text
from evalens.targets.errors import CallError

# The others would take it for the text "null".
_SEE_NULL = (Equals, IsJson, MatchesSchema, Compare, CodeSpec)


def name_of(spec: SubjectSpec) -> str:
    return f"the text extracted from {_whole_name(spec)}" if spec.extract else _whole_name(spec)


def _whole_name(spec: SubjectSpec) -> str:
    return f"`{spec.path}`" if spec.path else f"the {spec.of}"


def whole_subject(spec: SubjectSpec, scene: Scene) -> Any:
    last = scene.observation.exchanges[-1]
    if spec.of == "state" and last.state is None:
        raise CallError("The target reported no `state`.")
    return getattr(last, spec.of)


async def find_subject(spec: SubjectSpec, scene: Scene) -> Any:
    subject = whole_subject(spec, scene)
    if spec.path is not None:
        subject = follow(spec.path, subject, f"the {spec.of}")
    if subject is None and (spec.extract is not None or not isinstance(spec, _SEE_NULL)):
        raise Unfit(f"There is nothing to check: {_whole_name(spec)} is null.")
    if spec.extract is not None:
        subject = await scene.kit.patterns.find(spec.extract, "", as_text(subject), last=True)
        if subject is None:
            raise Unfit(f"The `extract` pattern `{spec.extract}` finds nothing.")
    return subject


def follow(path: str, value: Any, name: str) -> Any:
    if error := path_error(path):
        raise CallError(error)
    try:
        return select(path, as_data(value, f"`{path}` finds nothing, since {name} is not JSON"))
    except LookupError:
        raise Unfit(f"`{path}` finds nothing in {name}.") from None


def as_data(value: Any, if_not: str) -> Any:
    try:
        return read_json(value) if isinstance(value, str) else value
    except ValueError as error:
        raise Unfit(f"{if_not}: {error}.") from None
