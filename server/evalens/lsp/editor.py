"""What the editor has open and what it has been told. It keeps the two in step."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from evalens.ide.board import Board
from evalens.ide.diagnostics import MOST_SHOWN, Squiggle, squiggles
from evalens.lsp.pacing import Timer
from evalens.lsp.parser import Parser
from evalens.lsp.positions import Columns, uri_of
from evalens.project.link import Link
from evalens.project.source import FileSource
from evalens.project.workspace import Workspace
from evalens.syntax.buffer import Buffer
from evalens.syntax.spans import Span

_SEVERITIES = {"error": 1, "warning": 2, "info": 3}
# A client that does not say what is on screen is taken to show this many lines around its last edit.
_LINES_AROUND = 400
# How long a client gets to follow a refresh by asking for lenses. It may not, as when the file is out of sight.
_LENS_PATIENCE = 5


class Editor:
    def __init__(self, server: LanguageServer) -> None:
        self.server = server
        self.workspace = Workspace()
        self.parser = Parser(self.workspace, self._take_parsed)
        self.board = Board()
        self.columns = Columns()
        # The open files, with the URI that the editor knows each by.
        self.uris: dict[Path, str] = {}
        # Called once a change has been checked and published.
        self.on_update: Callable[[], None] = lambda: None
        self._viewports: dict[Path, tuple[int, int]] = {}
        # The line that was last edited or scrolled to.
        self._focus: dict[Path, int] = {}
        self._links: dict[Path, list[Link]] = {}
        self._published: dict[Path, list[Any]] = {}
        self._written: dict[Path, dict[Squiggle, dict[str, Any]]] = {}
        self._lens_refresh = Timer(self._ask_for_lenses)
        self._lenses_awaited_until = 0.0

    def supports(self, capability: str) -> Any:
        """What the client has declared under a dotted name, or None."""
        found: Any = self.server.client_capabilities
        for name in capability.split("."):
            found = found and getattr(found, name)
        return found

    def uri(self, path: Path) -> str:
        return self.uris.get(path) or uri_of(path)

    def location(self, path: Path, span: Span, buffer: Buffer | None = None) -> dict[str, Any]:
        """`buffer` is for a file that the workspace has not read."""
        return {"uri": self.uri(path), "range": self.columns.range(buffer or self.workspace.file(path).buffer, span)}

    def links(self, path: Path) -> list[Link]:
        return self._links.get(path, [])

    def open_links(self) -> list[Link]:
        return list(dict.fromkeys(link for links in self._links.values() for link in links))

    def source(self, path: Path) -> FileSource | None:
        """An open file, as the suites that use it read it."""
        return next((source for link in self.links(path) for source in link.sources if source.path == path), None)

    def open(self, path: Path, uri: str, text: str) -> None:
        self.uris[path] = uri
        self.workspace.open(path, text)
        self._published.pop(path, None)
        self.update([path, *self.workspace.refresh(rescan=self.workspace.identify(path) is not None)])

    def close(self, path: Path) -> None:
        if path in self.uris:
            self.workspace.close(path)
            self._send(path, [])
            for table in (self.uris, self._viewports, self._focus, self._published, self._written):
                table.pop(path, None)
            self.update([path])
            self.refresh_lenses()

    def change(self, path: Path, changes: Iterable[types.TextDocumentContentChangeEvent]) -> None:
        buffer = self.workspace.buffer(path)
        for change in changes:
            if isinstance(change, types.TextDocumentContentChangePartial):
                start, end = (self.columns.read(buffer, one) for one in (change.range.start, change.range.end))
                self.workspace.edit(path, start, end, change.text)
                self._focus[path] = start[0]
            else:
                self.workspace.replace(path, change.text)
        self.update([path])

    def scroll(self, path: Path, first: int, last: int) -> None:
        self._viewports[path], self._focus[path] = (first, last), (first + last) // 2
        self.publish([path])

    def viewport(self, path: Path) -> tuple[int, int]:
        focus = self._focus.get(path, 0)
        return self._viewports.get(path) or (focus - _LINES_AROUND, focus + _LINES_AROUND)

    def refresh(self, rescan: bool = False) -> None:
        if (changed := self.workspace.refresh(rescan)) or rescan:
            self.update(changed)

    def update(self, changed: Iterable[Path]) -> None:
        """Check again what depends on these files, and publish what has changed."""
        changed = set(changed)
        for path in changed:
            self.parser.catch_up(path)
        before = set(self.open_links())
        self._links = {path: self._find_links(path) for path in self.uris}
        affected = {path for link in before ^ set(self.open_links()) for path in link.paths}
        self.publish(affected | changed)
        if self.board.standings and any(path in self.uris for path in affected - changed):
            self.refresh_lenses()
        self.on_update()

    def _find_links(self, path: Path) -> list[Link]:
        return self.workspace.links(path) if self.workspace.may_have_links(path) else []

    def _take_parsed(self, path: Path) -> None:
        self.update([path])
        self.refresh_lenses()

    def publish(self, paths: Iterable[Path]) -> None:
        links = self.open_links()
        for path in paths:
            if not self.parser.is_behind(path):
                self._publish(path, [link for link in links if path in link.paths])

    def _publish(self, path: Path, users: list[Link]) -> None:
        found = []
        if users:
            focus = self._focus.get(path, 0)
            problems, passed_over = self.workspace.problems_near(path, users, focus, MOST_SHOWN)
            found = squiggles(problems, passed_over, self.board.pins, path, focus)
        # What a squiggle points to elsewhere may have moved although it has not.
        known = {one: written for one, written in self._written.get(path, {}).items() if not one.related}
        written = {one: known.get(one) or self._diagnostic(path, one) for one in found}
        self._written[path], diagnostics = written, list(written.values())
        # An open eval file hears once that it is clean. Any other file hears only of a change.
        is_first = bool(users) and path in self.uris and path not in self._published
        if is_first or diagnostics != self._published.get(path, []):
            self._send(path, diagnostics)

    def _send(self, path: Path, diagnostics: list[Any]) -> None:
        if diagnostics or self._published.get(path) or self.links(path):
            self.server.protocol.notify(
                types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, {"uri": self.uri(path), "diagnostics": diagnostics}
            )
        self._published[path] = diagnostics

    def _diagnostic(self, path: Path, squiggle: Squiggle) -> dict[str, Any]:
        diagnostic = {
            "range": self.location(path, squiggle.span)["range"],
            "severity": _SEVERITIES[squiggle.severity],
            "source": "evalens run" if squiggle.is_result else "evalens",
            "message": squiggle.message,
        }
        if not squiggle.is_result:
            diagnostic["code"] = squiggle.code
        if squiggle.related:
            diagnostic["relatedInformation"] = [
                {"location": self.location(place.file, place.span), "message": message}
                for place, message in squiggle.related
            ]
        return diagnostic

    def refresh_lenses(self, delay: float = 0.02) -> None:
        """And hints. Each request is for every file at once, so several reasons for it share one."""
        self._lens_refresh.start(delay)

    def refresh_lenses_in_turn(self) -> None:
        """For a stream of changes. VS Code starts its wait again at each refresh, and would never get to ask."""
        self.refresh_lenses(self._lenses_awaited_until - time.monotonic())

    def note_lenses_taken(self) -> None:
        self._lenses_awaited_until = 0
        if self._lens_refresh.is_set:
            self.refresh_lenses()

    def _ask_for_lenses(self) -> None:
        self._lenses_awaited_until = time.monotonic() + _LENS_PATIENCE
        if self.supports("workspace.code_lens.refresh_support"):
            self.server.workspace_code_lens_refresh(None)
        if self.supports("workspace.inlay_hint.refresh_support"):
            self.server.workspace_inlay_hint_refresh(None)
