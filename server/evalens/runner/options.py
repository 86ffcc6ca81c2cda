"""How a run is asked for."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from evalens.model.finished import FinishedRun, Origin, RunInfo, Shard

# The options that a run's record keeps, and that a resumed run takes over.
RECORDED = ("concurrency", "budget_usd", "retries")


class Selection(Struct, frozen=True):
    """A case must match one of the ids, if any are given, and one of the tags."""

    cases: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    sample: int | None = None
    # In place of those of each `program` target.
    backend: Literal["docker", "local"] | None = None
    image: str | None = None

    @property
    def runtime(self) -> dict[str, str]:
        return {name: value for name in ("backend", "image") if (value := getattr(self, name))}

    def with_runtime_of(self, run: RunInfo) -> Selection:
        """Its own `backend` and `image` come before the run's."""
        was = run.options
        return replace(self, backend=self.backend or was.get("backend"), image=self.image or was.get("image"))


class Options(Struct, frozen=True):
    # These three take the place of each suite's own.
    concurrency: int | None = None
    budget_usd: float | None = None
    retries: int | None = None
    use_judge: bool = True
    # The interpreter for a project that has no environment of its own.
    python: str | None = None
    # What the SDK passes in place of a `file.py:function`.
    callables: Mapping[str, Callable[..., Any]] = {}
    # Awaited before each attempt. The SDK waits here for its reader, and for more generated cases.
    pace: Callable[[], Awaitable[None]] | None = None
    # Whether the results go to the project's store.
    store: bool = False
    # `regrade` grades the stored outputs and calls no target. `live` does so without spending or running any code.
    mode: Literal["run", "regrade", "live"] = "run"
    origin: Origin = "editor"
    # Only this part of the selected cases runs.
    shard: Shard | None = None
    # The selection's `runtime`, for the run's record.
    runtime: Mapping[str, str] = {}
    # The stored run that this one finishes.
    resumes: FinishedRun | None = None
    # The user allows a `program` to run outside the sandbox. No file, and no stored run, can set this.
    trust_local: bool = False
