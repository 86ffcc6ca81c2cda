"""The five kinds of native file, and how each is known by its name."""

from __future__ import annotations

from pathlib import Path

from evalens.formats.builds import CPP_SUFFIXES
from evalens.formats.data import DATA, LANGUAGES, SCHEMA, language_of
from evalens.formats.facts import Use
from evalens.formats.interface import Kind, Unreadable, beside
from evalens.formats.names import native_kind
from evalens.formats.native import entries
from evalens.model.shapes import Mark, Shape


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
PROJECT = Kind("project", None, language_of, entries.read_project, entries.PROJECT.shape)

_BY_NAME = {kind.name: kind for kind in (SUITE, DATASET, ASSERTIONS, TURNS, PROJECT)}
_INCLUDED = {Mark.CASES: DATASET, Mark.ASSERTIONS: ASSERTIONS, Mark.TURNS: TURNS}
# How the file in a slot is read, and in words what the slot takes.
BY_MARK = _INCLUDED | {Mark.DATA: DATA, Mark.SCHEMA: SCHEMA}
_TAKES = {
    Mark.CASES: "a dataset, whose name ends in `.cases.jsonl`, `.cases.yaml` or `.cases.json`",
    Mark.ASSERTIONS: "a list of assertions, whose name ends in `.assert.yaml`",
    Mark.TURNS: "a list of turns, whose name ends in `.turns.yaml`",
    Mark.DATA: "a `.csv`, `.tsv`, `.jsonl`, `.json` or `.yaml` file",
    Mark.SCHEMA: "a `.json` or `.yaml` file",
}


def kind_of(path: Path) -> Kind | None:
    return _BY_NAME.get(native_kind(path) or "")


def named_file(holder: Path, use: Use) -> Path | None:
    """None if the name is empty, which has its own error. Raises Unreadable for a file of the wrong kind."""
    assert isinstance(use.what, Mark)
    if not use.value.strip():
        return None
    if not fits(use.what, path := beside(holder, use.value)):
        raise Unreadable(f"`{use.path[-1]}` here takes {_TAKES[use.what]}.", "wrong-file")
    return path


def fits(mark: Mark, path: Path) -> bool:
    kind, suffix = kind_of(path), path.suffix.lower()
    if mark in _INCLUDED:
        return kind is _INCLUDED[mark]
    if mark is Mark.DATA:
        return suffix in LANGUAGES and kind in (None, DATASET)
    if mark is Mark.SCHEMA:
        return suffix in (".json", ".yaml", ".yml") and kind is None
    if mark is Mark.CPP:
        return suffix in CPP_SUFFIXES
    return suffix == ".py" if mark is Mark.FUNCTION else mark in (Mark.CONTENT, Mark.FILE)
