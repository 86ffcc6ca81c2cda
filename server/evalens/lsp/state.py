"""The one server that the handlers register with."""

from __future__ import annotations

import asyncio
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from evalens import __version__
from evalens.lsp.editor import Editor
from evalens.lsp.positions import path_of
from evalens.lsp.runs import Runs
from evalens.lsp.transport import Protocol
from evalens.project.source import FileSource


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("evalens", __version__, protocol_cls=Protocol)
        self.editor = Editor(self)
        self.runs = Runs(self.editor)
        self.is_trusted = True
        self.is_vs_code = False
        self.background: dict[str, asyncio.Task[Any]] = {}

    def find(self, uri: str) -> FileSource | None:
        path = path_of(uri)
        return self.editor.source(path) if path else None

    def tell(self, kind: types.MessageType, message: str) -> None:
        # A notification makes a link of `[text](target)`, and the text may be a model's.
        self.window_show_message(types.ShowMessageParams(type=kind, message=message.replace("](", "] (")))


server = Server()
