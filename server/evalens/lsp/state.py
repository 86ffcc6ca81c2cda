"""The one server that the handlers register with."""

from __future__ import annotations

from pygls.lsp.server import LanguageServer

from evalens import __version__
from evalens.lsp.display import Display
from evalens.lsp.editor import Editor
from evalens.lsp.live import Live
from evalens.lsp.positions import path_of
from evalens.lsp.runner_link import RunnerLink
from evalens.lsp.runs import Runs
from evalens.lsp.transport import Protocol
from evalens.project.source import FileSource


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("evalens", __version__, protocol_cls=Protocol)
        self.editor = Editor(self)
        self.display = Display(self.editor)
        self.live = Live(self.display, RunnerLink())
        self.runs = Runs(self.live)
        self.is_vs_code = False

    def find(self, uri: str) -> FileSource | None:
        path = path_of(uri)
        return self.editor.source(path) if path else None

    async def find_parsed(self, uri: str) -> FileSource | None:
        await self.editor.parser.settled()
        return self.find(uri)


server = Server()
