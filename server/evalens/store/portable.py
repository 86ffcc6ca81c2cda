"""What the files that leave a machine have in common: a run's JSON, and a baseline's."""

from typing import Annotated, Any, NotRequired, TypeVar

from pydantic import Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from evalens.model.definition import Criterion, Definition
from evalens.model.finished import FinishedRun, SuiteInfo, TargetInfo
from evalens.model.observation import Sources

T = TypeVar("T")


class TargetJson(TypedDict):
    type: str
    fingerprint: Annotated[str, Field(description="A hash of its settings, its prompt and the set-up hooks.")]
    sources: NotRequired[
        Annotated[dict[str, str], Field(description="What made its outputs: `file:NAME` with a hash, and `runtime:`.")]
    ]


class CriterionJson(TypedDict):
    type: str
    label: NotRequired[str]
    turn: NotRequired[int]
    fingerprint: Annotated[str, Field(description="A hash of all that decides its verdict, apart from `settings`.")]
    settings: NotRequired[Annotated[dict[str, bool | float], Field(description="Its bounds, `weight` and `required`.")]]


class RulesJson(TypedDict, total=False):
    """How a case's verdicts add up. What is left out has its default."""

    __pydantic_config__ = {"extra": "allow"}  # type: ignore[misc] # noqa: RUF012

    threshold: float
    aggregation: str
    repeat: int
    min_passes: int


class DefinitionJson(TypedDict):
    """What a case asks and checks. Its hashes are the same on every machine, and for every target."""

    input: str
    assertions: list[CriterionJson]
    rules: NotRequired[RulesJson]


def targets_json(run: FinishedRun, suite: SuiteInfo, prefix: str = "") -> dict[str, dict[str, Any]]:
    """With those of each target's sources whose names start with `prefix`."""
    found = {name: target._asdict() for name, target in suite.targets.items()}
    for target, sources in run.sources(suite).items():
        if target in found and (kept := {name: sources[name] for name in sorted(sources) if name.startswith(prefix)}):
            found[target]["sources"] = kept
    return found


def read_targets(data: dict[str, TargetJson]) -> tuple[dict[str, TargetInfo], dict[str, Sources]]:
    targets = {name: TargetInfo(one["type"], one["fingerprint"]) for name, one in data.items()}
    return targets, {name: tuple(one.get("sources", {}).items()) for name, one in data.items()}


def definition_json(definition: Definition) -> dict[str, Any]:
    criteria = [
        {name: value for name, value in zip(Criterion._fields, one, strict=True) if value}
        for one in definition.criteria
    ]
    return {"input": definition.input, "assertions": criteria} | (
        {"rules": definition.rules} if definition.rules else {}
    )


def read_definition(data: DefinitionJson | None) -> Definition | None:
    if data is None:
        return None
    criteria = tuple(
        Criterion(one["type"], one.get("label"), one.get("turn"), one["fingerprint"], one.get("settings", {}))
        for one in data["assertions"]
    )
    return Definition(data["input"], criteria, dict(data.get("rules", {})))


def validated(kind: type[T], data: Any) -> T:
    """Raises ValueError, which names the first place that does not fit."""
    try:
        return TypeAdapter(kind).validate_python(data, strict=True)
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        raise ValueError(f"`{'.'.join(map(str, first['loc']))}`: {first['msg']}") from None
