"""Just enough of an editor to time any language server. It reads in the caller's thread, so it adds no hand-over."""

import json
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import psutil

# A server that stops answering is killed, which ends the benchmark with an error.
LIFETIME_SECONDS = 900
CAPABILITIES = {
    "workspace": {"configuration": True, "codeLens": {"refreshSupport": True}},
    "textDocument": {"completion": {"completionItem": {"snippetSupport": True}}},
}


class Editor:
    """A server with one file open. `settings` answers `workspace/configuration`, by section."""

    def __init__(self, command: list[str], file: Path, settings: dict | None = None, env: dict | None = None) -> None:
        root = next((folder for folder in file.parents if (folder / "evalens.yaml").exists()), file.parent)
        self.document = {"uri": file.as_uri()}
        self.lines = file.read_text(encoding="utf-8").split("\n")
        self.diagnostics: list[dict] = []
        self._settings = settings or {}
        self._serial = 0
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = psutil.Popen(command, cwd=root, env=env, **pipes)
        self._watchdog = threading.Timer(LIFETIME_SECONDS, self.process.kill)
        self._watchdog.daemon = True
        self._watchdog.start()
        client = {"processId": None, "capabilities": CAPABILITIES, "initializationOptions": {"results": True}}
        self.request("initialize", rootUri=root.as_uri(), **client)
        self.notify("initialized")
        opened = self.document | {"languageId": "yaml", "version": 0, "text": "\n".join(self.lines)}
        self.notify("textDocument/didOpen", textDocument=opened)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._watchdog.cancel()
        for process in [*self.process.children(recursive=True), self.process]:
            process.kill()
        self.process.wait()

    def memory_mb(self) -> float:
        return self.process.memory_info().rss / 1e6

    def lines_with(self, text: str) -> list[int]:
        return [number for number, line in enumerate(self.lines) if text in line]

    def replace(self, line: int, old: str, new: str) -> dict:
        """Edit a line that has no emoji, and give the position after the new text."""
        column = self.lines[line].rindex(old)
        self.lines[line] = self.lines[line][:column] + new + self.lines[line][column + len(old) :]
        span = {"start": {"line": line, "character": column}, "end": {"line": line, "character": column + len(old)}}
        changed = self.document | {"version": self._next_serial()}
        self.notify("textDocument/didChange", textDocument=changed, contentChanges=[{"range": span, "text": new}])
        return {"line": line, "character": column + len(new)}

    def run(self, argument: dict) -> dict:
        return self.request("workspace/executeCommand", command="evalens.run", arguments=[argument])

    def scroll_to(self, line: int) -> None:
        self.notify("evalens/viewport", **self.document, first=line - 20, last=line + 20)

    def has_error(self, line: int) -> bool:
        return any(one["range"]["start"]["line"] == line and one.get("severity", 1) == 1 for one in self.diagnostics)

    def wait(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._receive()

    def request(self, method: str, **params: object) -> Any:
        number = self._next_serial()
        self._send(id=number, method=method, params=params)
        while "method" in (message := self._receive()) or message["id"] != number:
            pass
        if "error" in message:
            raise RuntimeError(f"{method} failed: {message['error']}")
        return message["result"]

    def notify(self, method: str, **params: object) -> None:
        self._send(method=method, params=params)

    def _next_serial(self) -> int:
        self._serial += 1
        return self._serial

    def _send(self, **message: object) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def _receive(self) -> dict:
        headers = dict(line.lower().split(b":") for line in iter(lambda: self.process.stdout.readline().strip(), b""))
        if not headers:
            raise RuntimeError("The server has ended.")
        message = json.loads(self.process.stdout.read(int(headers[b"content-length"])))
        method, params = message.get("method"), message.get("params")
        if method == "textDocument/publishDiagnostics" and params["uri"] == self.document["uri"]:
            self.diagnostics = params["diagnostics"]
        elif method == "workspace/configuration":
            self._send(id=message["id"], result=[self._settings.get(one.get("section")) for one in params["items"]])
        elif method and "id" in message:
            self._send(id=message["id"], result=None)
        return message
