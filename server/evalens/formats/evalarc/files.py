"""The models of EvalArc's two files."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, Strict

from evalens.formats.validation import Checker
from evalens.model.fields import Seeds, distinct
from evalens.model.shapes import Mark, Spec, key, refuse
from evalens.model.targets import Backend, check_arguments

SCHEMA_VERSION = "evalarc.suite-config.v1"


def _label(longest: int) -> AfterValidator:
    def check(text: str) -> str:
        if not text.strip() or not text.isprintable() or len(text) > longest:
            raise refuse(f"This takes from 1 to {longest:,} printable characters.")
        return text

    return AfterValidator(check)


def _job_id(text: str) -> str:
    if not 0 < len(text) <= 64 or text[0] in "_-" or text.strip("abcdefghijklmnopqrstuvwxyz0123456789_-"):
        raise refuse("An id has up to 64 of `a-z`, `0-9`, `_` and `-`, and starts with a letter or a digit.")
    return text


Seconds = Annotated[float, Strict(), Field(gt=0, allow_inf_nan=False)]
Rate = Annotated[float, Strict(), Field(ge=0, le=1)]
Whole = Annotated[int, Strict(), Field(ge=1)]


class Manifest(Spec):
    """How a candidate is started."""

    command: Annotated[list[str], Field(min_length=1), AfterValidator(check_arguments)] = key(
        "The program and its arguments. `{python}`, `{workspace}` and `{state}` are filled in. No shell is involved.",
        ["node", "main.js", "{state}/store.json"],
        ...,
    )


class Runtime(Spec):
    """Where a job's candidate runs, and its limits."""

    backend: Backend = key("`local` has no isolation, and needs `--trust-local`.", "local", "docker")
    image: Annotated[str, _label(512)] = key(
        "The Docker image. It is never pulled.", "node:22-slim", "python:3.12-slim"
    )
    timeout: Seconds = key("Seconds for one answer, or to exit.", 5, 10.0)
    case_timeout: Seconds = key("Seconds for a whole case.", 30, 60.0)
    output_limit: Whole = key("The most bytes of stdout and stderr of one process.", 65536, 1_048_576)


class Gate(Spec):
    """What a job must reach."""

    min_mean_score: Rate = key("The least mean score over its attempts.", 0.9, 1.0)
    min_resolution_rate: Rate = key("The least share of its attempts in which every case passes.", 0.5, 1.0)
    required_dimensions: Annotated[list[str], AfterValidator(distinct)] = key(
        "Dimensions that must hold in every case of every attempt.", ["scope"], []
    )


class Job(Spec):
    """One candidate on one task."""

    id: Annotated[str, AfterValidator(_job_id)] = key("Its name in results, for `--case` and `--target`.", "kv", ...)
    task: Literal["durable-kv", "support-routing"] = key("The task pack.", "durable-kv", ...)
    candidate: Annotated[str, _label(4096), Mark.FOLDER] = key("The candidate's folder.", "workspace/kv", ...)
    seeds: Annotated[Seeds, Field(max_length=100)] = key("Each seed makes every case once.", [17], (17, 41, 97))
    attempts: Annotated[Whole, Field(le=100)] = key("How many times every case runs.", 3, 1)
    runtime: Runtime = key("Where the candidate runs.", {"image": "node:22-slim"}, Runtime.model_construct())
    gate: Gate = key("What the job must reach.", {"min_mean_score": 0.9}, Gate.model_construct())


class SuiteFile(Spec):
    """An EvalArc suite: jobs, each with a score and gates of its own."""

    schema_version: Literal["evalarc.suite-config.v1"] = key("The format of this file.", SCHEMA_VERSION, ...)
    name: Annotated[str, _label(120)] = key("What it is called.", "nightly", ...)
    jobs: list[Job] = key("The jobs.", [{"id": "kv", "task": "durable-kv", "candidate": "workspace/kv"}], ...)


MANIFEST = Checker(Manifest, "A manifest")
SUITE = Checker(SuiteFile, "A suite")
JOB = Checker(Job, "A job")
