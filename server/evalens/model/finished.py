"""A run once it has ended. Every report takes this, whether it comes from the runner, the store or a file."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from evalens.model.observation import FILE, RUNTIME
from evalens.model.results import Result, Summary
from evalens.model.suite import Metric

Origin = Literal["cli", "sdk", "editor"]
MOST_SHARDS = 1000


class Commit(NamedTuple):
    id: str
    branch: str | None
    # Tracked files had changes that were not committed.
    is_dirty: bool

    def __str__(self) -> str:
        return self.id[:8] + ("+" if self.is_dirty else "")


class Shard(NamedTuple):
    # Counted from 1.
    number: int
    total: int

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"


class TargetInfo(NamedTuple):
    type: str
    # The hash of its settings, its prompt and the set-up hooks. `${env:NAME}` counts as written, not by its value.
    fingerprint: str


class SuiteInfo(Struct, frozen=True, omit_defaults=True):
    """What a run was to do with one suite."""

    file: Path
    root: Path
    # Its path from the project's root, by which it is known on every machine.
    name: str
    targets: Mapping[str, TargetInfo]
    # What does the grading, such as `judge`, by a name and a hash, and its gates as `gating`.
    conditions: Mapping[str, str] = {}
    metrics: tuple[Metric, ...] = ()
    # Whether all its cases were selected. In a shard, this is said of all the shards together, as are the next two.
    is_whole: bool = True
    # How many results are due, and the hash of their cases' ids. In a shard, their fingerprints are in it too.
    size: int = 0
    selection: str = ""
    # For a part of a suite: the ids of its cases, each with its targets. Only the store keeps them.
    part: Mapping[str, Sequence[str]] | None = None


class RunInfo(Struct, omit_defaults=True):
    id: str
    # In seconds since 1970.
    started: float
    origin: Origin
    # What may bear on the verdicts, and the options that bear only on how they were reached.
    conditions: Mapping[str, Any]
    options: Mapping[str, Any]
    suites: Sequence[SuiteInfo]
    shard: Shard | None = None
    commit: Commit | None = None

    @property
    def is_one_of_several(self) -> bool:
        return self.shard is not None and self.shard.total > 1


@dataclass(frozen=True, repr=False)
class FinishedRun:
    info: RunInfo
    summary: Summary
    # In file order.
    results: Sequence[Result]

    @cached_property
    def by_suite(self) -> Mapping[Path, list[Result]]:
        found: dict[Path, list[Result]] = {suite.file: [] for suite in self.info.suites}
        for result in self.results:
            found[result.suite].append(result)
        return found

    def sources(self, suite: SuiteInfo) -> Mapping[str, dict[str, str]]:
        """For each target, the files and the runtime that made its outputs. One that changed meanwhile has no hash.

        Variables are left out: their hashes are keyed for one store, and must stay there.
        """
        made = ((one.target, attempt.fingerprint) for one in self.by_suite[suite.file] for attempt in one.attempts)
        found: defaultdict[str, dict[str, str]] = defaultdict(dict)
        # Results that were read from a file share one long list, which must not be gone through for each.
        for (target, _), sources in {(target, id(one.sources)): one.sources for target, one in made if one}.items():
            for name, digest in sources:
                if name.startswith((FILE, RUNTIME)) and found[target].setdefault(name, digest) != digest:
                    found[target][name] = ""
        return found


def names_of(root: Path, name: str) -> list[str]:
    """The names that a suite may go by: its path from its root, and that after more and more of the root's folders."""
    folders = root.parts[1:]
    return ["/".join((*folders[start:], name)) for start in range(len(folders), -1, -1)]


def suite_names(places: Iterable[tuple[Path, str]]) -> list[str]:
    """The shortest names that tell suites apart, since two projects in one run may have files of one name."""
    choices = [names_of(root, name) for root, name in places]
    counts = Counter(name for names in choices for name in names)
    return [next((name for name in names if counts[name] == 1), names[-1]) for names in choices]


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
