"""The options that the SDK's functions take, checked as a file's keys are."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Annotated, Any, TypedDict

from pydantic import Field

from evalens.formats.limits import MAX_CONCURRENCY
from evalens.formats.validation import Checker, suggest
from evalens.model.fields import Count, Flag, Name, Positive, Size
from evalens.model.targets import Backend
from evalens.project.loading import UsageError
from evalens.runner.options import Options, Selection
from evalens.runner.shards import parse_shard
from evalens.sdk.comparing import RunLike
from evalens.sdk.parts import StrPath


class CaseOptions(TypedDict, total=False):
    """The options of `evalens run` that apply to one case too."""

    # Only the targets or prompts with these names.
    target: str | Sequence[str] | None
    # In place of each suite's own.
    concurrency: int | None
    budget_usd: float | None
    retries: int | None
    # False skips the cases that need the judge.
    use_judge: bool
    # In place of each `program` target's own. The `local` backend has no isolation, and needs `trust_local`.
    backend: Backend | None
    image: str | None
    trust_local: bool
    # For files only. True keeps the results in the project's `.evalens/`, as the CLI does.
    store: bool
    # For files only. True grades the stored outputs again, and calls no target.
    regrade: bool


class RunOptions(CaseOptions, total=False):
    """The options of `evalens run`."""

    # Only these cases, and only cases with one of these tags.
    case: str | Sequence[str] | None
    tag: str | Sequence[str] | None
    # The same cases of each suite every time, this many.
    sample: int | None
    # For files only. True runs what failed when it last ran, and a run's id or file what failed in that run.
    failed: bool | StrPath
    # Only this part of the cases, such as "1/4", for `History.report` to merge.
    shard: str | None
    # The report's `exit_code` then goes by what regressed since this baseline, run or file.
    baseline: RunLike | None
    strict: bool


_SELECTORS = ("case", "tag", "target")
_CHECKERS = {
    name: Checker(annotation, f"`{name}`")
    for name, annotation in (
        *((name, Annotated[list[Name], Field(min_length=1)]) for name in _SELECTORS),
        ("sample", Positive),
        ("concurrency", Annotated[Positive, Field(le=MAX_CONCURRENCY)]),
        ("budget_usd", Annotated[Size, Field(allow_inf_nan=False)]),
        ("retries", Count),
        ("backend", Backend),
        ("image", Name),
        ("trust_local", Flag),
        *((name, Flag) for name in ("use_judge", "store", "regrade", "strict")),
        ("shard", Name),
    )
}


def require_known(given: Iterable[str], known: Collection[str]) -> None:
    """Raises TypeError, as Python does for an argument that a function lacks."""
    for name in given:
        if name not in known:
            raise TypeError(f"Unknown option `{name}`.{suggest(name, known, 'The options are')[1]}")


def read_options(given: Mapping[str, Any]) -> tuple[Selection, Options]:
    """Of all but those that need the history: `failed`, `baseline` and `strict`."""
    require_known(given, RunOptions.__annotations__)
    if not isinstance(given.get("failed"), bool | str | os.PathLike | None):
        raise UsageError("`failed` takes True, a run's id or a JSON file.")
    options = {name: _checked(name, one) for name, one in given.items() if name in _CHECKERS and one is not None}
    cases, tags, targets = (tuple(options.pop(name, ())) for name in _SELECTORS)
    sample, backend, image = (options.pop(name, None) for name in ("sample", "backend", "image"))
    options.pop("strict", None)
    if "shard" in options:
        options["shard"] = parse_shard(options["shard"])
    if options.pop("regrade", False):
        options["mode"] = "regrade"
    return Selection(cases, tags, targets, sample, backend, image), Options(origin="sdk", **options)


def _checked(name: str, value: Any) -> Any:
    if name in _SELECTORS:
        value = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        if not all(isinstance(one, str) for one in value):
            advice = " To run on another target, use `suite.replace(target=...)`." if name == "target" else ""
            raise UsageError(f"`{name}` selects by name, so it takes text or a list of texts.{advice}")
    value, findings = _CHECKERS[name].check(value)
    if findings:
        raise UsageError(findings[0].message)
    return value
