"""The two contracts, and how a document breaks them."""

import calendar
import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal, NamedTuple, NotRequired

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from pydantic_core import PydanticCustomError
from typing_extensions import TypedDict

PLAN, BUNDLE = "hasna.validation_plan.v1", "hasna.proof_bundle.v1"

_SCHEMES = (
    "artifact|repo|project|dashboard|render|integration|task|todo|file|files|mailery|conversation|knowledge|memento"
    "|http|https|git\\+https"
)
_TIMESTAMP = re.compile(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)T([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?Z", re.ASCII)
# What JavaScript's `trim` takes off.
_BLANK = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))


def _rule(holds: Callable[[Any], object], message: str) -> AfterValidator:
    def check(value: Any) -> Any:
        if not holds(value):
            raise PydanticCustomError("contract", "{message}", {"message": message})
        return value

    return AfterValidator(check)


def _is_timestamp(text: str) -> bool:
    if not (found := _TIMESTAMP.fullmatch(text)):
        return False
    year, month, day = map(int, found.groups()[:3])
    # Python has no year 0, which is a leap year as 2000 is.
    return 1 <= day <= calendar.monthrange(year or 2000, month)[1]


def is_uri(text: str) -> bool:
    return bool(re.match(f"({_SCHEMES})://", text.strip(_BLANK)))


Text = Annotated[str, _rule(bool, "It must not be empty")]
Trimmed = Annotated[str, _rule(lambda text: text.strip(_BLANK), "It must not be blank")]
Timestamp = Annotated[str, _rule(_is_timestamp, "It must be a real date and time in UTC, such as 2026-01-05T09:00:00Z")]
Uri = Annotated[str, _rule(is_uri, "It must start with a known scheme in lower case, such as https:// or artifact://")]
Sha256 = Annotated[str, _rule(re.compile("[0-9a-fA-F]{64}").fullmatch, "It must be 64 hex digits, with no prefix")]
# JSON does not tell 5.0 from 5.
Milliseconds = Annotated[
    float, _rule(lambda number: number > 0 and number % 1 == 0, "It must be a whole number above 0")
]
Status = Literal["pending", "running", "succeeded", "failed", "cancelled", "blocked", "skipped", "unknown"]
# fmt: off
EvidenceKind = Literal[
    "file", "command_output", "screenshot", "log", "diff", "report", "artifact", "url", "video", "har", "test_result",
    "metric", "trace", "other",
]
ResourceKind = Literal[
    "task", "project", "repo", "run", "loop", "workflow", "action", "event", "integration", "session", "machine",
    "model", "tool", "file", "document", "url", "artifact", "knowledge", "email", "conversation", "dashboard", "render",
    "panel", "report", "commit", "branch", "pull_request", "issue", "comment", "verification", "finding",
    "context_pack", "proof_bundle", "memento", "eval", "budget", "cost", "alert", "incident", "app", "release",
    "rollout", "announcement", "audience", "feedback", "unknown",
]
CheckKind = Literal[
    "command", "test", "typecheck", "lint", "eval", "security", "review", "deploy", "smoke", "manual", "other",
]
# fmt: on
_ACTIONABLE = ("command", "test", "typecheck", "lint", "smoke", "eval")


class Actor(TypedDict):
    kind: Literal["agent", "human", "service", "model", "workflow", "system"]
    id: Text
    name: NotRequired[Text]
    provider: NotRequired[Text]
    accountId: NotRequired[Text]
    machineId: NotRequired[Text]


class Evidence(TypedDict):
    id: Text
    kind: NotRequired[EvidenceKind]
    uri: NotRequired[Uri]
    sha256: NotRequired[Sha256]
    summary: NotRequired[Text]


class Resource(TypedDict):
    kind: ResourceKind
    id: Text
    name: NotRequired[Text]
    uri: NotRequired[Uri]
    externalId: NotRequired[Trimmed]
    sourcePackage: NotRequired[Trimmed]
    tags: NotRequired[list[Text]]


class _Envelope(TypedDict):
    schema: str
    id: Text
    createdAt: Timestamp
    updatedAt: NotRequired[Timestamp | None]
    metadata: NotRequired[dict[str, Any]]
    verifier: NotRequired[Actor]


class PlannedCheck(TypedDict):
    id: Text
    kind: CheckKind
    required: NotRequired[bool]
    command: NotRequired[Text]
    expected: NotRequired[Text]
    timeoutMs: NotRequired[Milliseconds]
    resourceRefs: NotRequired[list[Resource]]


@with_config(ConfigDict(extra="forbid"))
class Plan(_Envelope):
    objective: Text
    subject: NotRequired[Resource]
    requiredEvidenceKinds: NotRequired[list[EvidenceKind]]
    checks: Annotated[list[PlannedCheck], Field(min_length=1)]


class CheckResult(TypedDict):
    checkId: Text
    status: Status
    summary: NotRequired[Text]
    startedAt: NotRequired[Timestamp | None]
    finishedAt: NotRequired[Timestamp | None]
    evidenceRefs: NotRequired[list[Evidence]]


@with_config(ConfigDict(extra="forbid"))
class Bundle(_Envelope):
    subject: Resource
    validationPlanRef: NotRequired[Resource]
    status: Status
    verdict: NotRequired[Literal["passed", "failed", "inconclusive", "not_run"]]
    checks: NotRequired[list[CheckResult]]
    evidenceRefs: NotRequired[list[Evidence]]
    residualRisks: NotRequired[list[Text]]
    freshness: NotRequired[Literal["fresh", "stale", "unknown"]]


class Breach(NamedTuple):
    # Keys and indexes, joined by dots.
    path: str
    message: str

    def __str__(self) -> str:
        return f"`{self.path}`: {self.message}." if self.path else f"{self.message}."


def breaches(document: Any) -> list[Breach]:
    """Empty if it is a valid plan or bundle."""
    if not isinstance(document, dict):
        return [Breach("", "The document must be an object")]
    if document.get("schema") not in (PLAN, BUNDLE):
        return [Breach("schema", f"It must be {PLAN} or {BUNDLE}")]
    is_plan = document["schema"] == PLAN
    try:
        found: Any = TypeAdapter(Plan if is_plan else Bundle).validate_python(document, strict=True)
    except ValidationError as error:
        return [Breach(".".join(map(str, one["loc"])), one["msg"]) for one in error.errors(include_input=False)]
    return list(_plan_rules(found) if is_plan else _bundle_rules(found))


def _resource_rules(path: str, resource: Resource | None) -> Iterator[Breach]:
    if resource and "uri" not in resource and ("externalId" in resource) != ("sourcePackage" in resource):
        missing = "sourcePackage" if "externalId" in resource else "externalId"
        yield Breach(f"{path}.{missing}", "Without `uri`, `externalId` and `sourcePackage` come together or not at all")


def _plan_rules(plan: Plan) -> Iterator[Breach]:
    yield from _resource_rules("subject", plan.get("subject"))
    for index, check in enumerate(plan["checks"]):
        if check["kind"] in _ACTIONABLE and "command" not in check and "expected" not in check:
            yield Breach(f"checks.{index}.command", f"A check of kind `{check['kind']}` needs `command` or `expected`")
        for number, resource in enumerate(check.get("resourceRefs", ())):
            yield from _resource_rules(f"checks.{index}.resourceRefs.{number}", resource)


def _bundle_rules(bundle: Bundle) -> Iterator[Breach]:
    yield from _resource_rules("subject", bundle["subject"])
    yield from _resource_rules("validationPlanRef", bundle.get("validationPlanRef"))
    verdict, checks, evidence = bundle.get("verdict"), bundle.get("checks", []), bundle.get("evidenceRefs")
    if verdict == "passed":
        if bundle["status"] != "succeeded":
            yield Breach("status", "A bundle that passed has the status `succeeded`")
        if not checks:
            yield Breach("checks", "A bundle that passed has at least one check")
        for index, check in enumerate(checks):
            if check["status"] != "succeeded":
                yield Breach(f"checks.{index}.status", "In a bundle that passed, every check has succeeded")
        if not evidence and not any(check.get("evidenceRefs") for check in checks):
            yield Breach("evidenceRefs", "A bundle that passed has some evidence")
        if "verifier" not in bundle:
            yield Breach("verifier", "A bundle that passed has a verifier")
    if verdict == "failed" and not evidence and not any(check["status"] == "failed" for check in checks):
        yield Breach("checks", "A bundle that failed has a failed check, or evidence of its own")
    if verdict == "not_run" and checks:
        yield Breach("checks", "A bundle that was not run has no checks")
