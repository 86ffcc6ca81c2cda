"""What the editor has open and what it has been told. It keeps the two in step."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from evalens.ide.board import Board
from evalens.ide.diagnostics import Squiggle, squiggles
from evalens.lsp.positions import Columns
from evalens.project.source import FileSource
from evalens.project.workspace import Link, Workspace

_SEVERITIES = {"error": 1, "warning": 2, "info": 3}
# A whole parse of more lines than this waits for a pause in the typing, and is done on another thread.
_QUICK_LINES = 1000
_QUICK_CHARACTERS = 40_000
_PAUSE = 0.05


class Editor:
    def __init__(self, server: LanguageServer) -> None:
        self.server = server
        self.workspace = Workspace()
        self.board = Board()
        self.columns = Columns()
        # The open files, with the URI that the editor knows each by.
        self.uris: dict[Path, str] = {}
        self.viewports: dict[Path, tuple[int, int]] = {}
        # Called once a change has been checked and published.
        self.on_update: Callable[[], None] = lambda: None
        self._focus: dict[Path, int] = {}
        self._links: dict[Path, list[Link]] = {}
        self._published: dict[Path, list[Any]] = {}
        self._written: dict[Path, dict[Squiggle, dict[str, Any]]] = {}
        self._parsing: dict[Path, asyncio.Task[None]] = {}
        self._lens_refresh: asyncio.TimerHandle | None = None

    def uri(self, path: Path) -> str:
        return self.uris.get(path) or path.as_uri()

    def links(self, path: Path) -> list[Link]:
        return self._links.get(path, [])

    def open_links(self) -> list[Link]:
        return list(dict.fromkeys(link for links in self._links.values() for link in links))

    @property
    def is_parsing(self) -> bool:
        return bool(self._parsing)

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
            for table in (self.uris, self.viewports, self._focus, self._published, self._written):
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
        self.viewports[path], self._focus[path] = (first, last), (first + last) // 2
        self.publish([path])

    def viewport(self, path: Path) -> tuple[int, int]:
        """A client that does not say what is on screen is taken to be looking at its last edit."""
        focus = self._focus.get(path, 0)
        return self.viewports.get(path) or (focus - 400, focus + 400)

    def refresh(self, rescan: bool = False) -> None:
        if (changed := self.workspace.refresh(rescan)) or rescan:
            self.update(changed)

    def update(self, changed: Iterable[Path]) -> None:
        """Check again what depends on these files, and publish what has changed."""
        changed = set(changed)
        for path in changed:
            self._parse(path)
        before = set(self.open_links())
        self._links = {path: self._find_links(path) for path in self.uris}
        affected = {path for link in before ^ set(self.open_links()) for path in link.paths}
        self.publish(affected | changed)
        if self.board.standings and any(path in self.uris for path in affected - changed):
            self.refresh_lenses()
        self.on_update()

    def _find_links(self, path: Path) -> list[Link]:
        if self.workspace.may_have_links(path):
            return self.workspace.links(path)
        return []

    def _parse(self, path: Path) -> None:
        for source in self.workspace.behind(path):
            lines = source.document.buffer.lines
            if len(lines) <= _QUICK_LINES and sum(map(len, lines)) <= _QUICK_CHARACTERS and path not in self._parsing:
                source.catch_up()
            elif path not in self._parsing:
                self._parsing[path] = asyncio.create_task(self._parse_aside(path))

    async def _parse_aside(self, path: Path) -> None:
        try:
            while behind := self.workspace.behind(path):
                source, buffer = behind[0], behind[0].document.buffer
                edit = buffer.last_edit
                await asyncio.sleep(_PAUSE)
                if edit is buffer.last_edit:
                    plan = await asyncio.to_thread(source.plan, list(buffer.lines), edit)
                    if edit is buffer.last_edit and not source.document.is_current:
                        source.adopt(plan)
        finally:
            del self._parsing[path]
        self.workspace.unlink(path)
        self.update([path])
        self.refresh_lenses()

    async def settled(self) -> None:
        """Wait until every file is parsed as it now stands."""
        while self._parsing:
            await asyncio.wait(list(self._parsing.values()))

    def publish(self, paths: Iterable[Path]) -> None:
        links = self.open_links()
        for path in paths:
            if path in self._parsing:
                continue
            users = [link for link in links if path in link.paths]
            found = []
            if users:
                problems = self.workspace.problems(path, users)
                found = squiggles(problems, self.board.pins, path, self._focus.get(path, 0))
            known = self._written.get(path, {})
            # What a squiggle points to elsewhere may have moved although it has not.
            written = {one: (not one.related and known.get(one)) or self._diagnostic(path, one) for one in found}
            self._written[path], diagnostics = written, list(written.values())
            # An open eval file hears once that it is clean. Any other file hears only of a change.
            if diagnostics != self._published.get(path, None if users and path in self.uris else []):
                self._send(path, diagnostics)

    def _send(self, path: Path, diagnostics: list[Any]) -> None:
        if diagnostics or self._published.get(path) or self.links(path):
            self.server.protocol.notify(
                types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, {"uri": self.uri(path), "diagnostics": diagnostics}
            )
        self._published[path] = diagnostics

    def _diagnostic(self, path: Path, squiggle: Squiggle) -> dict[str, Any]:
        diagnostic = {
            "range": self.columns.range(self.workspace.file(path).buffer, squiggle.span),
            "severity": _SEVERITIES[squiggle.severity],
            "source": "evalens run" if squiggle.is_result else "evalens",
            "message": squiggle.message,
        }
        if not squiggle.is_result:
            diagnostic["code"] = squiggle.code
        if squiggle.related:
            diagnostic["relatedInformation"] = [
                {
                    "location": {
                        "uri": self.uri(place.file),
                        "range": self.columns.range(self.workspace.file(place.file).buffer, place.span),
                    },
                    "message": message,
                }
                for place, message in squiggle.related
            ]
        return diagnostic

    def refresh_lenses(self, delay: float = 0.02) -> None:
        """And hints. Each request is for every file at once, so several reasons for it share one."""
        if self._lens_refresh is None:
            self._lens_refresh = asyncio.get_running_loop().call_later(delay, self._ask_for_lenses)

    def _ask_for_lenses(self) -> None:
        self._lens_refresh = None
        workspace = self.server.client_capabilities.workspace
        if workspace and workspace.code_lens and workspace.code_lens.refresh_support:
            self.server.workspace_code_lens_refresh(None)
        if workspace and workspace.inlay_hint and workspace.inlay_hint.refresh_support:
            self.server.workspace_inlay_hint_refresh(None)
