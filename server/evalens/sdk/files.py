"""Suites in files, for code to run, with another target or judge if it likes."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from evalens.formats.interface import Entry, Kind
from evalens.formats.native import entries, kinds
from evalens.model.suite import Case, Suite
from evalens.project import loading
from evalens.project.source import FileSource
from evalens.project.workspace import Workspace
from evalens.reports.paths import shown_path, shown_place
from evalens.runner.selection import expand
from evalens.sdk.collector import collector_paused
from evalens.sdk.parts import StrPath, TargetLike
from evalens.sdk.writing import Callables, Unwritable, write


class Files:
    """The suites that `load` found. Each run reads them as they are on disk by then."""

    def __init__(self, paths: Sequence[StrPath], changes: dict[str, Any], home: Path) -> None:
        self.paths = [home / path for path in paths]
        self.callables: Callables = {}
        self._changes, self._home = changes, home
        try:
            self._written = write(changes, entries.SUITE.shape, self.callables)
        except Unwritable as error:
            raise loading.UsageError(f"`{error.path[0]}`: {error}") from None
        if findings := entries.SUITE.check(self._written | {"cases": []})[1]:
            raise loading.UsageError("\n".join(f"`{one.path[0]}`: {one.message}" for one in findings))
        self._workspace = _Changed(home, self._written)
        self._loaded: _Loaded | None = None

    def replace(
        self,
        *,
        target: TargetLike | str | Sequence[TargetLike | str] | None = None,
        judge: TargetLike | str | None = None,
    ) -> Files:
        """The same files with this target or judge in place of their own. Their prompts still apply."""
        given = {name: one for name, one in (("target", target), ("judge", judge)) if one is not None}
        return Files(self.paths, self._changes | given, self._home)

    @property
    def case_ids(self) -> list[str]:
        """The id of each case and each row, in file order.

        Raises UsageError if a suite's cases cannot be read, or there are none: pytest passes with no ids to test.
        """
        with collector_paused():
            suites = self.lower()
            ids = [case.id for suite in suites for case in suite.cases]
        if fault := next((one.errors[0] for one in suites if one.errors and not one.cases), None):
            raise loading.UsageError(f"{shown_place(fault.place)}: {fault.message}")
        if not ids:
            raise loading.UsageError("There are no cases to run.")
        return ids

    def lower(self, only: str | None = None) -> list[Suite]:
        """Given a case's id, this may leave out the rest: a test for each case must not cost a load for each."""
        workspace = self._current()
        # A link is made anew when anything that it read has changed.
        basis = [(path, line, workspace.links(path)) for path, line in loading.find_files(self.paths)]
        if self._loaded is None or self._loaded.basis != basis:
            suites = loading.load(workspace, self.paths)
            if self._changes and (other := next((one for one in suites if not workspace.has_changed(one.file)), None)):
                name = shown_path(other.file)
                raise loading.UsageError(f"`{name}` is in another tool's format, so `replace` cannot change it.")
            self._loaded = _Loaded(basis, [replace(one, cases=list(expand(one.cases))) for one in suites])
        return (only and self._loaded.with_case(only)) or self._loaded.suites

    def diagnostics(self) -> list[loading.Diagnostic]:
        return loading.check(self._current(), self.paths)

    def _current(self) -> _Changed:
        # A refreshed workspace would wait for an editor to finish the parse of what changed.
        if self._workspace.refresh(rescan=True):
            self._workspace = _Changed(self._home, self._written)
        return self._workspace

    def __repr__(self) -> str:
        return f"Files({', '.join(repr(str(path)) for path in self.paths)})"


@dataclasses.dataclass
class _Loaded:
    basis: object
    suites: list[Suite]

    @cached_property
    def _indexes(self) -> list[dict[str, list[Case]]]:
        indexes: list[dict[str, list[Case]]] = [{} for _ in self.suites]
        for suite, index in zip(self.suites, indexes, strict=True):
            for case in suite.cases:
                for name in {case.id, case.parent or case.id}:
                    index.setdefault(name, []).append(case)
        return indexes

    def with_case(self, name: str) -> list[Suite]:
        """Empty where `select` needs to see all the cases: if none has this id, or a suite cannot be read."""
        if any(suite.errors for suite in self.suites):
            return []
        return [
            replace(suite, cases=index[name], is_whole=False)
            for suite, index in zip(self.suites, self._indexes, strict=True)
            if name in index
        ]


class _Changed(Workspace):
    """Reads suites as if these keys were written in them, so that the new target gets the checks that any does."""

    def __init__(self, home: Path, keys: dict[str, Any]) -> None:
        super().__init__([home])
        self._keys = keys

    def source(self, path: Path, kind: Kind) -> FileSource:
        sources = self.file(path).sources
        if self._keys and kind in (kinds.SUITE, kinds.DATASET) and kind not in sources:
            sources[kind] = source = _ChangedSource(path, kind, self.buffer(path))
            source.keys = self._keys
        return super().source(path, kind)

    def has_changed(self, path: Path) -> bool:
        return any(isinstance(one, _ChangedSource) for one in self.file(path).sources.values())


class _ChangedSource(FileSource):
    keys: dict[str, Any]

    @cached_property
    def head(self) -> Entry:
        own = super().head
        # A dataset has no keys of its own, so it gets those of an empty suite.
        value = own.block.value if self.kind.is_suite else None if own.findings else {"cases": []}
        if own.block.parsed.findings or not isinstance(value, dict):
            return own
        parsed = replace(own.block.parsed, value=value | self.keys)
        return kinds.SUITE.read(self.path, dataclasses.replace(own.block, parsed=parsed))
