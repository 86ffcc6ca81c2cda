"""The five kinds of native file, and how each is known by its name."""

from __future__ import annotations

from pathlib import Path

from evalens.formats.builds import CPP_SUFFIXES
from evalens.formats.data import LANGUAGES, language_of
from evalens.formats.interface import Kind
from evalens.formats.names import native_kind
from evalens.formats.native import entries
from evalens.model.shapes import Mark, Shape, shape_of


def _list_of(item: Shape) -> Shape:
    return Shape("list", item=item)


SUITE = Kind("suite", ("cases",), language_of, entries.read_suite, entries.SUITE.shape, is_suite=True, has_cases=True)
DATASET = Kind(
    "cases",
    (),
    language_of,
    entries.read_dataset,
    _list_of(entries.CASE.shape),
    has_cases=True,
    comment_path=("metadata", "lint"),
)
ASSERTIONS = Kind("assert", (), language_of, entries.read_assertions, _list_of(entries.ASSERTION.shape))
TURNS = Kind("turns", (), language_of, entries.read_turns, _list_of(entries.TURN.shape))
PROJECT = Kind("project", None, language_of, entries.read_project, shape_of(entries.PROJECT.annotation))

_BY_NAME = {kind.name: kind for kind in (SUITE, DATASET, ASSERTIONS, TURNS, PROJECT)}
INCLUDED = {Mark.CASES: DATASET, Mark.ASSERTIONS: ASSERTIONS, Mark.TURNS: TURNS}
# What a slot that names a file takes, for when it is given something else.
TAKES = {
    Mark.CASES: "a dataset, whose name ends in `.cases.jsonl`, `.cases.yaml` or `.cases.json`",
    Mark.ASSERTIONS: "a list of assertions, whose name ends in `.assert.yaml`",
    Mark.TURNS: "a list of turns, whose name ends in `.turns.yaml`",
    Mark.DATA: "a `.csv`, `.tsv`, `.jsonl`, `.json` or `.yaml` file",
    Mark.SCHEMA: "a `.json` or `.yaml` file",
}


def kind_of(path: Path) -> Kind | None:
    return _BY_NAME.get(native_kind(path) or "")


def fits(mark: Mark, path: Path) -> bool:
    kind, suffix = kind_of(path), path.suffix.lower()
    if mark in INCLUDED:
        return kind is INCLUDED[mark]
    if mark is Mark.DATA:
        return suffix in LANGUAGES and kind in (None, DATASET)
    if mark is Mark.SCHEMA:
        return suffix in (".json", ".yaml", ".yml") and kind is None
    if mark is Mark.CPP:
        return suffix in CPP_SUFFIXES
    return suffix == ".py" if mark is Mark.FUNCTION else mark in (Mark.CONTENT, Mark.FILE)
