"""Misbehaves as its input says: as a command, a function, a program or, with `--mcp`, an MCP server."""

import json
import os
import signal
import sys
import time
from pathlib import Path


def note(name):
    """Tells the test of this process."""
    Path(os.environ["PIDS"], f"{name}-{os.getpid()}").touch()


def fork():
    """Leaves a child in its own group, and a daemon that is in neither its group nor its tree."""
    ready, is_ready = os.pipe()
    for name in ("child", "daemon"):
        if os.fork() == 0:
            if name == "daemon":
                os.setsid()
                if os.fork():
                    os._exit(0)
            note(name)
            os.write(is_ready, b".")
            time.sleep(120)
            os._exit(0)
        os.read(ready, 1)


def answer(what):
    if what in ("fork", "hang"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        fork()
    if what == "hang":
        note("hang")
        time.sleep(120)
    if what == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    while what in ("stdout", "stderr"):
        os.write(1 if what == "stdout" else 2, b"x" * 100_000)
    if what == "bytes":
        os.write(2, b"\xff\xfe")
        return "ok \udcff"
    return "ok"


def say(text):
    sys.stdout.buffer.write(text.encode(errors="surrogateescape") + b"\n")
    sys.stdout.flush()


def serve_mcp():
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            say(json.dumps(mcp_reply(request), ensure_ascii=False))


def mcp_reply(request, answer=answer):
    reply, given = {"jsonrpc": "2.0", "id": request["id"]}, request.get("params", {})
    if request["method"] == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "app", "version": "1"}}
        return reply | {"result": {"protocolVersion": given["protocolVersion"], **about}}
    if request["method"] == "tools/list":
        return reply | {"result": {"tools": [{"name": "answer", "inputSchema": {"type": "object"}}]}}
    if request["method"] == "tools/call":
        return reply | {"result": {"content": [{"type": "text", "text": answer(given["arguments"]["what"])}]}}
    return reply | {"error": {"code": -32601, "message": "No such method."}}


if __name__ == "__main__":
    if sys.argv[1:] == ["--mcp"]:
        serve_mcp()
    else:
        say(answer(sys.stdin.read()))
