"""The argument of `evalens.run`, and the cases that it means."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from evalens.formats.interface import Pick, Unreadable
from evalens.ide.board import Board, LensKey, entry_key
from evalens.ide.lenses import Wish, find_entry
from evalens.ide.tree import picks_for
from evalens.lsp.parts import Part
from evalens.lsp.positions import path_of
from evalens.project.loading import UsageError
from evalens.project.workspace import Workspace

_Index = Annotated[int, Meta(ge=0)]


class Test(Struct):
    suite: str
    case: str | None = None


class Argument(Struct):
    uri: str | None = None
    case: str | None = None
    line: _Index | None = None
    turn: _Index | None = None
    tests: list[Test] | None = None
    exclude: list[Test] = []
    sample: Annotated[int, Meta(gt=0)] | None = None
    regrade: bool = False
    audit: bool = False
    # It comes back in the run's notifications.
    ticket: str | None = None


class Order(Struct):
    title: str
    parts: list[Part] = []
    # The lenses that show it as running.
    keys: set[LensKey] = set()
    is_whole_file: bool = False


def order_for(given: Argument, workspace: Workspace, board: Board) -> Order:
    """Raises UsageError."""
    try:
        if given.tests is not None:
            return _of_tests(given.tests, given.exclude, workspace)
        wish = Wish(_path(given.uri or ""), given.case, given.line, given.turn, regrade=given.regrade)
        return _of_lens(wish, workspace, board)
    except Unreadable as error:
        raise UsageError(str(error)) from None


def _path(uri: str) -> Path:
    if (path := path_of(uri)) is None:
        raise UsageError("Save this file first: only a file on disk has a project to run in.")
    return path


def _of_lens(wish: Wish, workspace: Workspace, board: Board) -> Order:
    links = workspace.links(wish.file) if workspace.may_have_links(wish.file) else []
    links = [link for link in links or [workspace.link(wish.file)] if link.linked.source.kind.has_cases]
    source = next((source for link in links for source in link.sources if source.path == wish.file), None)
    if source is None:
        raise UsageError(f"`{wish.file.name}` has no cases, and no suite uses it.")
    pick = Pick(source)
    key: LensKey = wish.file, None
    if wish.case is not None or wish.line is not None:
        if (entry := find_entry(source, wish)) is None:
            raise UsageError("There is no case here." if wish.case is None else f"There is no case `{wish.case}`.")
        pick, key = Pick(source, entry, wish.turn), entry_key(source, entry)
    standing = board.standings.get(key) if wish.regrade else None
    # A lens that says "Re-grade 3" pays for those three.
    only = {one.result.case for one in standing.members if one.can_regrade} if standing else None
    parts = [Part(link, [pick], only or None) for link in links]
    return Order(wish.case or wish.file.name, parts, {key}, pick.entry is None)


def _of_tests(tests: list[Test], exclude: list[Test], workspace: Workspace) -> Order:
    wanted, unwanted = _by_suite(tests), _by_suite(exclude)
    title = (tests[0].case or _path(tests[0].suite).name) if len(tests) == 1 else f"{len(tests):,} tests"
    order = Order(title)
    for path, cases in wanted.items():
        if None in (without := unwanted.get(path, set())):
            continue
        link, ids = workspace.link(path), {case for case in without if case is not None}
        if not link.linked.source.kind.has_cases:
            raise UsageError(f"`{path.name}` has no cases.")
        if None in cases:
            order.parts.append(Part(link, None, None, ids))
            order.keys.add((path, None))
            order.is_whole_file = True
        else:
            only = {case for case in cases if case is not None}
            order.parts.append(Part(link, picks := picks_for(link.linked, only), only, ids))
            order.keys.update(entry_key(pick.source, pick.entry) for pick in picks if pick.entry)
    return order


def _by_suite(tests: list[Test]) -> dict[Path, set[str | None]]:
    found: dict[Path, set[str | None]] = {}
    for test in tests:
        found.setdefault(_path(test.suite), set()).add(test.case)
    return found
