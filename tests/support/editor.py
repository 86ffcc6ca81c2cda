"""An editor for tests: a real server process, spoken to over its pipes."""

import json
import os
import queue
import re
import subprocess
import sys
import tempfile
import threading
import time
from textwrap import dedent
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest

PATIENCE = 60
CURSOR = "‸"


class Editor:
    def __init__(self, project, encoding="utf-16", options=None, snippets=True, answers=None, capabilities=None):
        self.project = project
        self.codec = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}[encoding]
        # What the user does when the server asks something, by the method.
        self.answers = answers or {}
        self.texts, self.published, self.heard, self.replies = {}, {}, [], {}
        self._last_id = 0
        self._inbox = queue.Queue()
        command = [sys.executable, "-m", "evalens", "lsp"]
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log}
        self.process = subprocess.Popen(command, cwd=project.root, **pipes)
        threading.Thread(target=self._listen, daemon=True).start()
        capabilities = {
            "general": {"positionEncodings": [encoding]},
            "window": {"workDoneProgress": True},
            "workspace": {"codeLens": {"refreshSupport": True}},
            "textDocument": {"completion": {"completionItem": {"snippetSupport": snippets}}},
        } | (capabilities or {})
        root = project.root.as_uri()
        self.request(
            "initialize", processId=None, rootUri=root, capabilities=capabilities, initializationOptions=options
        )
        self.notify("initialized")

    def stop(self):
        self.process.stdin.close()
        self.process.wait(PATIENCE)

    def take_log(self):
        """All that the server wrote to stderr, once it has ended."""
        with self._log:
            self._log.seek(0)
            return self._log.read().decode(errors="replace")

    def uri(self, name):
        return (self.project.root / name).as_uri()

    def document(self, name):
        return {"uri": self.uri(name)}

    def name_of(self, uri):
        return os.path.relpath(url2pathname(urlsplit(uri).path), self.project.root).replace(os.sep, "/")

    def open(self, name, text=None, on_screen=None):
        """With `text`, the file is first written to disk. `on_screen` is text that is not saved."""
        if text is not None:
            self.project.write(name, text)
        self.texts[name] = (self.project.root / name).read_bytes().decode() if on_screen is None else on_screen
        opened = self.document(name) | {"languageId": "yaml", "version": 1, "text": self.texts[name]}
        self.notify("textDocument/didOpen", textDocument=opened)

    def close(self, name):
        del self.texts[name]
        self.notify("textDocument/didClose", textDocument=self.document(name))

    def position(self, name, offset):
        *earlier, line = re.split("\r\n|\r|\n", self.texts[name][:offset])
        return {"line": len(earlier), "character": len(line.encode(self.codec[0])) // self.codec[1]}

    def at(self, name, text):
        """The parameters of a request at the first character of some text, or at a cursor mark in it."""
        offset = self.texts[name].index(text.replace(CURSOR, "")) + max(0, text.find(CURSOR))
        return {"textDocument": self.document(name), "position": self.position(name, offset)}

    def offset(self, name, position):
        parts = re.split("(\r\n|\r|\n)", self.text(name))
        units = parts[2 * position["line"]].encode(self.codec[0])[: position["character"] * self.codec[1]]
        return len("".join(parts[: 2 * position["line"]])) + len(units.decode(self.codec[0]))

    def text(self, name, span=None):
        text = self.texts[name] if name in self.texts else (self.project.root / name).read_text(encoding="utf-8")
        return text if span is None else text[self.offset(name, span["start"]) : self.offset(name, span["end"])]

    def splice(self, name, start, end, new):
        span = {"start": self.position(name, start), "end": self.position(name, end)}
        self.texts[name] = self.texts[name][:start] + new + self.texts[name][end:]
        changed = self.document(name) | {"version": 2}
        self.notify("textDocument/didChange", textDocument=changed, contentChanges=[{"range": span, "text": new}])

    def replace(self, name, old, new):
        """Like typing, this leaves alone what the two have in common at their ends."""
        start, end = self.texts[name].index(old), self.texts[name].index(old) + len(old)
        while start < end and new and self.texts[name][start] == new[0]:
            start, new = start + 1, new[1:]
        while start < end and new and self.texts[name][end - 1] == new[-1]:
            end, new = end - 1, new[:-1]
        self.splice(name, start, end, new)

    def complete(self, name, marked):
        """Make this the file's text, and ask for completions at its cursor mark."""
        before, after = dedent(marked).removeprefix("\n").split(CURSOR)
        if name not in self.texts:
            self.open(name, "")
        self.splice(name, 0, len(self.texts[name]), before + after)
        reply = self.request(
            "textDocument/completion", textDocument=self.document(name), position=self.position(name, len(before))
        )
        return reply["items"]

    def accept(self, name, item):
        """Insert a completion as VS Code would, with each placeholder left at its default."""
        edit, text = item["textEdit"], item["textEdit"]["newText"]
        start, end = self.offset(name, edit["range"]["start"]), self.offset(name, edit["range"]["end"])
        if item["insertTextFormat"] == 2:
            text = re.sub(r"\$\{\d+:((?:\\.|[^\\}])*)\}|(?<!\\)\$\d", lambda found: found[1] or "", text)
            indent = re.match(" *", self.texts[name][:start].rpartition("\n")[2])[0]
            text = re.sub(r"\\([\\$}])", r"\1", text).replace("\n", "\n" + indent)
        self.splice(name, start, end, text)
        return self.texts[name]

    def diagnostics(self, name):
        """As they stand once the server has read all that was sent. Each also gets `text`: what it underlines."""
        self.request("textDocument/hover", textDocument={"uri": "untitled:none"}, position={"line": 0, "character": 0})
        return [one | {"text": self.text(name, one["range"])} for one in self.published.get(self.uri(name), [])]

    def underlined(self, name):
        return [one["text"] for one in self.diagnostics(name)]

    def lenses(self, name):
        return self.request("textDocument/codeLens", textDocument=self.document(name))

    def lens(self, name, text, title="Run"):
        """The first lens on the line that has this text."""
        line = self.at(name, text)["position"]["line"]
        on_line = (one["command"] for one in self.lenses(name) if one["range"]["start"]["line"] == line)
        return next(command for command in on_line if title in command["title"])

    def title(self, name, text):
        return self.lens(name, text)["title"]

    def until_title(self, name, text, wanted):
        """Wait for the run lens on a line to say something."""
        self.until(lambda: wanted in self.title(name, text), lambda: self.title(name, text))
        return self.title(name, text)

    def hints(self, name):
        """Each inlay hint, by the text of its line."""
        whole = {"start": self.position(name, 0), "end": self.position(name, len(self.texts[name]))}
        found = self.request("textDocument/inlayHint", textDocument=self.document(name), range=whole)
        lines = self.texts[name].splitlines()
        return {lines[one["position"]["line"]].strip(" -"): one["label"] for one in found}

    def hover(self, name, text):
        found = self.request("textDocument/hover", **self.at(name, text))
        return found and found["contents"]["value"]

    def run(self, **argument):
        return self.reply_to(self.start({"command": "evalens.run", "arguments": [argument]}))

    def start(self, command):
        return self.send_request("workspace/executeCommand", command=command["command"], arguments=command["arguments"])

    def click(self, name, text, title="Run"):
        return self.reply_to(self.start(self.lens(name, text, title)))

    def messages(self, method):
        return [one.get("params") for one in self.heard if one["method"] == method]

    def states(self):
        """Its copy of the results, by case."""
        copy = {}
        for batch in self.messages("evalens/results"):
            copy |= {cell["case"]: cell["state"] for cell in batch["cells"]}
            for gone in batch["removed"]:
                copy.pop(gone["case"], None)
        return copy

    def until(self, condition, instead=lambda: "It never happened."):
        deadline = time.monotonic() + PATIENCE
        while not (outcome := condition()):
            assert time.monotonic() < deadline, instead()
            # Some conditions are requests, so this also keeps them from flooding the server.
            self._pump(0.02)
        return outcome

    def request(self, method, **params):
        return self.reply_to(self.send_request(method, **params))

    def whole_reply(self, number):
        self.until(lambda: number in self.replies)
        return self.replies.pop(number)

    def reply_to(self, number):
        reply = self.whole_reply(number)
        assert "error" not in reply, reply["error"]
        return reply["result"]

    def notify(self, method, **params):
        self._send({"method": method, "params": params})

    def send_request(self, method, **params):
        self._last_id += 1
        self._send({"id": self._last_id, "method": method} | ({"params": params} if params else {}))
        return self._last_id

    def _send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def _pump(self, seconds):
        try:
            message = self._inbox.get(timeout=seconds)
        except queue.Empty:
            return
        if "method" not in message:
            self.replies[message["id"]] = message
            return
        self.heard.append(message)
        method, params = message["method"], message.get("params")
        if "id" in message:
            self._send({"id": message["id"], "result": self.answers.get(method, lambda _: None)(params)})
        elif method == "textDocument/publishDiagnostics":
            self.published[params["uri"]] = params["diagnostics"]
        elif method == "window/showMessage":
            assert not params["message"].startswith("Error in server"), params["message"]

    def _listen(self):
        with self.process.stdout as pipe:
            for line in pipe:
                if line.startswith(b"Content-Length"):
                    length = int(line.split()[1])
                elif line == b"\r\n":
                    self._inbox.put(json.loads(pipe.read(length)))


@pytest.fixture
def start_editor(project):
    started = []

    def start(**settings):
        started.append(Editor(project, **settings))
        return started[-1]

    yield start
    for editor in started:
        editor.stop()
    log = "".join(editor.take_log() for editor in started)
    assert "Traceback" not in log, log


@pytest.fixture
def editor(start_editor):
    return start_editor()
