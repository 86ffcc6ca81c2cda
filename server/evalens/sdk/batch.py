"""Reads a suite in code, with all or some of its cases, through the loader that reads files."""

from __future__ import annotations

import dataclasses
import json
import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from evalens.formats.native import entries, kinds
from evalens.model.suite import Place, Problem, StoredPlace, Suite
from evalens.project.disk import absolute
from evalens.project.loading import Diagnostic, UsageError
from evalens.project.source import FileSource
from evalens.project.workspace import Workspace
from evalens.sdk.parts import Origin, Part, Root
from evalens.sdk.writing import Callables, Unwritable, write
from evalens.syntax.block import Block
from evalens.syntax.json_language import JsonLines
from evalens.syntax.language import LineList
from evalens.syntax.spans import KeyPath

_BUFFER_NAME = "(code).eval.yaml"
_ERRORS_SHOWN = 20


class SuiteError(UsageError):
    """A suite in code has mistakes. `diagnostics` lists them all."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = list(diagnostics)

    def __str__(self) -> str:
        lines = [f"{one.file.name}:{one.line}: {one.message}" for one in self.diagnostics[:_ERRORS_SHOWN]]
        more = len(self.diagnostics) - _ERRORS_SHOWN
        return "\n".join([*lines, f"And {more:,} more."] if more > 0 else lines)


class _SuiteLines(JsonLines):
    """The suite's own keys on the first line, and then a case on each. YAML would refuse some of JSON's text."""

    def find_line_list(self, lines: list[str], list_path: KeyPath) -> LineList | None:
        return LineList(1, self._filled, self._never) if len(lines) > 1 else None


_LINES = _SuiteLines()
_KIND = dataclasses.replace(kinds.SUITE, language=lambda path: _LINES)


class Batch:
    def __init__(self, suite: Root, cases: Sequence[Any], before: int = 0) -> None:
        """`before` is how many of the suite's cases came before these. Raises SuiteError for what is not JSON."""
        self.callables: Callables = {}
        self._suite, self._cases, self._before = suite, cases, before
        self._path = suite.folder / _BUFFER_NAME
        self._workspace = Workspace([Path.cwd()])
        self._workspace.open(self._path, "\n".join(map(self._line, range(len(cases) + 1))))
        self._source = FileSource(self._path, _KIND, self._workspace.buffer(self._path))
        self._workspace.file(self._path).sources[kinds.SUITE] = self._source
        self._link = self._workspace.link(self._path)

    def _line(self, row: int) -> str:
        try:
            if row:
                return json.dumps(write(self._cases[row - 1], entries.CASE.shape, self.callables))
            return json.dumps(write(self._suite.written | {"cases": []}, entries.SUITE.shape, self.callables))
        except Unwritable as error:
            raise SuiteError([self._diagnostic(row, error.path, "error", "wrong-value", str(error))]) from None

    def lower(self) -> Suite:
        return replace(self._link.linked.suite(), file=_place(self._suite.origin).file)

    def diagnostics(self) -> list[Diagnostic]:
        problems = (one for path in sorted(self._link.paths) for one in self._workspace.problems(path, [self._link]))
        return [self._explain(one) for one in sorted(problems, key=lambda one: (one.file, one.block.line))]

    def _explain(self, problem: Problem) -> Diagnostic:
        if problem.file != self._path:
            return Diagnostic.of(problem)
        finding = problem.finding
        message = finding.message.replace(_BUFFER_NAME, "the suite")
        if finding.code == "duplicate-id":
            message = re.sub(r"on line (\d+)\.$", lambda found: f"by case {self._before + int(found[1]) - 1}.", message)
        return self._diagnostic(problem.block.line, finding.path, finding.severity, finding.code, message)

    def _diagnostic(self, row: int, path: KeyPath, severity: Any, code: str, message: str) -> Diagnostic:
        where = "The suite"
        if row:
            case_id = _step(self._cases[row - 1], "id")
            where = f"Case {self._before + row}" if case_id is None else f"Case `{case_id}`"
        if path:
            key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
            where += f", at `{key.removeprefix('.')}`"
        file, line = self._origin(row, path)
        return Diagnostic(absolute(file), line, 1, line, 1, severity, code, f"{where}: {message}")

    @cached_property
    def blocks(self) -> set[Block]:
        return {self._source.document.frame, *self._source.document.items}

    def locate(self, place: Place) -> Place:
        """The line of Python that a place in the buffer was made from."""
        if place.file != self._path:
            return place
        path = place.finding.path if place.finding else place.path
        if place.block.is_item and place.block not in self.blocks:
            return _place(self._suite.origin)
        return _place(self._origin(place.block.line, path))

    def _origin(self, row: int, path: KeyPath) -> Origin:
        """That of the innermost piece on the path. A dict or a function has none of its own."""
        origin, values = self._suite.origin, [self._cases[row - 1] if row else self._suite]
        for step in path:
            values.append(_step(values[-1], step))
        return next((value.origin for value in reversed(values) if isinstance(value, Part)), origin)


def _step(value: Any, step: str | int) -> Any:
    value = value.written if isinstance(value, Part) else value
    try:
        return value["assertions" if step == "assert" and step not in value else step]
    except (LookupError, TypeError):
        return None


@lru_cache(maxsize=4096)
def _place(origin: Origin) -> Place:
    return StoredPlace(absolute(origin.file), origin.line)
