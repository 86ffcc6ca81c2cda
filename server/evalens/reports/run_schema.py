"""The shape of a run's JSON, which both gives the published schema and checks a file that is read."""

import json
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from typing_extensions import TypedDict

from evalens.model.changes import Kind
from evalens.model.finished import MOST_SHARDS, Origin
from evalens.model.results import Status, Wait
from evalens.store.portable import DefinitionJson, TargetJson

Count = Annotated[int, Field(ge=0, le=10**15)]
Time = Annotated[str, Field(description="In UTC.", json_schema_extra={"format": "date-time"})]
Interval = Annotated[list[float] | None, Field(description="The 95% Wilson interval of a pass rate.")]


def _about(description: str) -> Any:
    return Field(description=description)


class PlaceJson(TypedDict):
    file: Annotated[str, _about("From the folder that evalens ran in, if it is inside that.")]
    line: Annotated[int, Field(ge=1)]


class FaultJson(PlaceJson):
    message: str


class AssertionJson(PlaceJson):
    type: str
    status: Status
    score: float
    message: str
    label: NotRequired[str]
    turn: NotRequired[Annotated[int, _about("Counted from 1.")]]
    expected: NotRequired[Annotated[str, _about("For `equals`: the two texts that were compared.")]]
    actual: NotRequired[str]
    ignore_case: NotRequired[bool]


class GroupJson(AssertionJson):
    """An assertion with parts, such as a judge with several criteria."""

    parts: "list[Count | GroupJson]"


class ToolCallJson(TypedDict):
    name: str
    args: Any
    result: NotRequired[Any]


class UsageJson(TypedDict):
    input_tokens: int | None
    output_tokens: int | None
    total_tokens: int | None


class TurnJson(TypedDict):
    input: Any
    output: str
    tool_calls: Annotated[list[ToolCallJson] | None, _about("Null where the target does not say.")]
    usage: UsageJson
    cost_usd: float | None
    seconds: float | None


class AttemptJson(TypedDict):
    attempt: int
    status: Status
    score: float | None
    input: Annotated[Any, _about("What was sent first. A text in it is cut at 20,000 characters.")]
    output: Annotated[str | None, _about("The last reply.")]
    message: Annotated[str, _about("An error's cause, or a skip's reason.")]
    assertions: list[AssertionJson]
    groups: NotRequired[
        Annotated[list[Count | GroupJson], _about("Where assertions have parts: their tree, by index in `assertions`.")]
    ]
    errors: list[FaultJson]
    tool_calls: list[ToolCallJson] | None
    usage: UsageJson | None
    cost_usd: Annotated[float | None, _about("The target's and the judges'. Null is unknown, not free.")]
    seconds: float
    turns: NotRequired[Annotated[list[TurnJson], _about("Only for a conversation.")]]
    made_at: NotRequired[Annotated[float, Field(ge=0, le=1e11, description="When the target answered, in Unix time.")]]
    waits: NotRequired[Annotated[Wait, _about("In a re-grade: why it has no current verdict.")]]


class ResultJson(AttemptJson, PlaceJson):
    """One case on one target, with the fields of the attempt that decided it."""

    suite: Annotated[str, _about("The `file` of one of `suites`.")]
    case: str
    target: str
    order: Annotated[int, _about("Its position in file order, among those of all shards.")]
    parent: NotRequired[Annotated[str, _about("For a row: the id of the case that has the rows.")]]
    row: NotRequired[PlaceJson]
    tags: list[str]
    metadata: dict[str, Any]
    xfail: str | None
    flaky: bool
    up_to: NotRequired[Annotated[int, _about("Only this many of its turns were run.")]]
    passes: NotRequired[Count]
    attempts: NotRequired[
        Annotated[list[AttemptJson], Field(min_length=1, description="Only for a case that repeats.")]
    ]
    fingerprint: NotRequired[Annotated[str, _about("The hash of `definition`.")]]
    definition: NotRequired[DefinitionJson]


class ClassJson(TypedDict):
    precision: float | None
    recall: float
    f1: float
    support: Count


class MeasurementJson(TypedDict):
    suite: str
    target: str
    name: str
    value: float | None
    count: Count
    min: float | None
    gate: Literal["held", "missed", "undecided", "not judged"] | None
    interval: NotRequired[Interval]
    place: NotRequired[PlaceJson]
    classes: NotRequired[dict[str, ClassJson]]
    confusion: NotRequired[Annotated[dict[str, dict[str, Count]], _about("By expected, then by predicted class.")]]


class SummaryJson(TypedDict):
    """`xfailed` and `flaky` results are among the other four too."""

    passed: Count
    failed: Count
    error: Count
    skipped: Count
    xfailed: Count
    flaky: Count
    cost_usd: float | None
    stopped: Annotated[str | None, _about("Why the run ended early.")]
    exit_code: Annotated[Literal[0, 1, 2], _about("The run's own. With a baseline, that of `comparison` counts.")]
    seconds: float
    metrics: list[MeasurementJson]
    errors: Annotated[list[FaultJson], _about("Those that belong to no case.")]
    warnings: list[FaultJson]


class CommitJson(TypedDict):
    id: str
    branch: str | None
    is_dirty: bool


class ShardJson(TypedDict):
    number: Annotated[int, Field(ge=1, le=MOST_SHARDS)]
    total: Annotated[int, Field(ge=1, le=MOST_SHARDS)]


class InfoJson(TypedDict):
    id: str
    started: Time
    origin: Origin
    commit: CommitJson | None
    shard: ShardJson | None
    conditions: dict[str, str]
    options: dict[str, float | str]


class MetricJson(TypedDict):
    name: str
    place: PlaceJson
    min: float | None
    confusion: bool
    weight: NotRequired[float | None]
    target: NotRequired[str | None]


class SuiteJson(TypedDict):
    file: str
    root: str
    name: Annotated[str, _about("Its path from the project's root, by which runs are paired.")]
    whole: Annotated[bool, _about("Whether all its cases were selected.")]
    size: Annotated[Count, _about("How many results were due, in all shards together.")]
    selection: Annotated[str, _about("A hash of the ids of those.")]
    targets: dict[str, TargetJson]
    conditions: dict[str, str]
    metrics: list[MetricJson]


class RateJson(TypedDict):
    passed: Count
    total: Count
    value: float | None
    interval: Interval


class ShiftJson(TypedDict):
    target: str
    before: RateJson
    after: RateJson
    pairs: Annotated[Count, _about("The cases that both runs judged by the same assertions.")]
    worse: Count
    better: Count
    p_value: Annotated[float, _about("Of McNemar's exact test.")]
    significant: bool
    reading: str


class ChangeJson(PlaceJson):
    kind: Kind
    suite: str
    case: str
    target: str
    before: Status | None
    after: Status | None
    regressed: list[AssertionJson]
    fixed: list[AssertionJson]
    not_assessed: list[AssertionJson]
    notes: list[str]


class ComparisonJson(TypedDict):
    """Against a baseline. `evalens compare --format json` prints this alone."""

    name: str
    before: Annotated[str | None, _about("The runs' ids. An exported baseline has none.")]
    after: str | None
    exit_code: Literal[0, 1, 2]
    reason: str | None
    matches: Annotated[bool, _about("False if `differences` lists any condition.")]
    differences: list[str]
    target_changes: list[str]
    counts: dict[str, Count]
    targets: list[ShiftJson]
    changes: Annotated[list[ChangeJson], _about("All but the cases that stayed the same.")]


class RunJson(TypedDict):
    """Later releases may add fields. Those here keep their meaning."""

    schema: Literal["evalens.run.v1"]
    summary: SummaryJson
    run: InfoJson
    suites: list[SuiteJson]
    results: list[ResultJson]
    comparison: NotRequired[ComparisonJson]


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_text() -> str:
    schema = TypeAdapter(RunJson).json_schema(schema_generator=_Generator)
    title = "An evalens run (evalens run --format json)"
    return json.dumps({"$schema": _Generator.schema_dialect, **schema, "title": title}, indent=2) + "\n"
