"""A scripted HTTP server on loopback, which can also stand in for OpenAI, Anthropic and an embeddings endpoint.

    server = serve(says("Paris"))
    project.suite({"target": server.openai(), "cases": [...]})
    assert server.requests[0].json["model"] == "mock"

Replies are given in order, and the last one repeats. Each is a `Reply`, text, bytes, a JSON value, or a function
from the `Request` to one of those. A `Reply` whose body is an iterator of bytes is streamed.
"""

import json
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@dataclass
class Request:
    method: str
    path: str
    # Names are in lower case.
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


# In place of a reply: say nothing until the test ends, or close the connection.
HANG, DROP = object(), object()


def says(text, calls=(), finish=None, usage=(10, 5)):
    """A model's reply, in the form of the API that was asked. `calls` are pairs of a tool's name and its arguments."""

    def reply(request):
        return (_anthropic if request.path.endswith("/messages") else _openai)(text, calls, finish, usage)

    return reply


def rules(passed, score=None, reason="Because."):
    """A judge's verdict."""
    return says(json.dumps({"reason": reason, "pass": passed, "score": float(passed) if score is None else score}))


def embeds(vector_of):
    """An embeddings reply, from a function of each text."""

    def reply(request):
        rows = [{"index": index, "embedding": vector_of(text)} for index, text in enumerate(request.json["input"])]
        return {"data": rows, "usage": {"prompt_tokens": 10}}

    return reply


def _openai(text, calls, finish, usage):
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {"id": f"id{index}", "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
            for index, (name, args) in enumerate(calls)
        ]
    return {
        "choices": [{"index": 0, "message": message, "finish_reason": finish or ("tool_calls" if calls else "stop")}],
        "usage": usage and {"prompt_tokens": usage[0], "completion_tokens": usage[1]},
    }


def _anthropic(text, calls, finish, usage):
    uses = [
        {"type": "tool_use", "id": f"id{index}", "name": name, "input": args}
        for index, (name, args) in enumerate(calls)
    ]
    return {
        "content": [{"type": "text", "text": text}] * bool(text) + uses,
        "stop_reason": {"length": "max_tokens"}.get(finish, finish) or ("tool_use" if calls else "end_turn"),
        "usage": usage and {"input_tokens": usage[0], "output_tokens": usage[1]},
    }


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, *replies):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.closing = threading.Event()
        self._replies = replies
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def http(self, **settings):
        return {"type": "http", "url": self.url, **settings}

    def openai(self, **settings):
        return {"type": "openai", "model": "mock", "base_url": f"{self.url}/v1", **settings}

    def anthropic(self, **settings):
        return {"type": "anthropic", "model": "mock", "base_url": self.url, **settings}

    def embeddings(self, **settings):
        return {"model": "mock", "base_url": f"{self.url}/v1", **settings}

    def reply_to(self, request):
        with self._lock:
            reply = self._replies[min(len(self.requests), len(self._replies) - 1)]
            self.requests.append(request)
        while callable(reply):
            reply = reply(request)
        return reply

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        reply = self.server.reply_to(Request(self.command, self.path, headers, body))
        if reply is HANG:
            self.server.closing.wait()
        if reply is HANG or reply is DROP:
            self.close_connection = True
            return
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        if isinstance(reply.body, Iterator):
            chunks, framing = reply.body, {"connection": "close"}
        else:
            data = reply.body if isinstance(reply.body, str | bytes) else json.dumps(reply.body)
            data = data.encode() if isinstance(data, str) else data
            chunks, framing = [data], {"content-length": len(data)}
        self.send_response(reply.status)
        for name, value in {**framing, **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.writelines(chunks)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    """Starts a `Server` with these replies, until the test ends."""
    servers = []

    def start(*replies):
        servers.append(Server(*replies))
        return servers[-1]

    yield start
    for server in servers:
        server.close()
