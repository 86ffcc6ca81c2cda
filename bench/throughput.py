"""Measure how closely `evalens run` keeps to the ideal time for concurrent calls, and how it grows with the cases."""

import asyncio
import json
import os
import subprocess
import sys
import threading
import time
from typing import NamedTuple

from common import EVALENS, Table, project

CALLS, CONCURRENCY, DELAY = 2000, 32, 0.05
IDEAL = CALLS / CONCURRENCY * DELAY
# One call that takes this long would double the time if it held up the others.
SLOW_DELAY = 3.0
ECHO_CASES = (10_000, 100_000)

BODY = json.dumps(
    {
        "choices": [{"message": {"role": "assistant", "content": "An answer."}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5},
    }
).encode()
REPLY = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s" % (len(BODY), BODY)


class Endpoint(asyncio.Protocol):
    """As little HTTP as will do, so that the time measured is the client's."""

    def connection_made(self, transport) -> None:
        self.transport, self.received = transport, b""

    def data_received(self, data: bytes) -> None:
        self.received += data
        head, _, body = self.received.partition(b"\r\n\r\n")
        if body and len(body) == int(head.lower().partition(b"content-length:")[2].split()[0]):
            self.received = b""
            delay = SLOW_DELAY if b"slow" in body else DELAY
            asyncio.get_running_loop().call_later(delay, self.transport.write, REPLY)


class Figures(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float


def start_endpoint() -> str:
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(loop.create_server(Endpoint, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


def measure(settings: dict, inputs: list[str], verb: str = "run") -> Figures:
    """The whole command, start-up included."""
    check = [{"type": "contains", "value": "answer"}]
    cases = (json.dumps({"id": f"c{index}", "input": text, "assert": check}) for index, text in enumerate(inputs))
    head = {**settings, "concurrency": CONCURRENCY, "cases": [{"include": "a.cases.jsonl"}]}
    with project({"a.eval.yaml": json.dumps(head), "a.cases.jsonl": "\n".join(cases)}) as suite:
        started = time.perf_counter()
        process = subprocess.Popen([EVALENS, verb, suite.name], cwd=suite.parent, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
    if status:
        sys.exit(f"The run of {settings} did not pass.")
    return Figures(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def calls() -> Table:
    yield ["Target", "Wall (s)", f"Of the ideal {IDEAL:.2f} s", "CPU (s)"]
    url, inputs = start_endpoint(), [f"Question {number}" for number in range(CALLS)]
    http = {"type": "http", "url": url, "body": {"q": "{{ input }}"}, "response": {"output": "$.choices[0].message"}}
    priced = {"type": "openai", "base_url": url, "model": "gpt-4o-mini"}
    for name, settings, sent in (
        ("`http`", {"target": http}, inputs),
        (f"`http`, one case taking {SLOW_DELAY:g} s", {"target": http}, ["slow", *inputs[1:]]),
        ("`openai`", {"target": {**priced, "model": "own", "price": {"input": 1, "output": 2}}}, inputs),
        ("`openai`, list price", {"target": priced}, inputs),
        ("`openai`, list price and a budget", {"target": priced, "budget_usd": 100}, inputs),
    ):
        wall, cpu, _ = measure(settings, sent)
        yield [name, f"{wall:.2f}", f"{wall / IDEAL:.2f}x", f"{cpu:.2f}"]


def growth() -> Table:
    yield ["Command", "`echo` cases", "Wall (s)", "CPU (s)", "Peak memory (MB)"]
    for verb in ("check", "run"):
        for count in ECHO_CASES:
            inputs = [f"answer {number}" for number in range(count)]
            wall, cpu, peak = measure({"target": {"type": "echo"}}, inputs, verb)
            yield [f"`{verb}`", count, f"{wall:.2f}", f"{cpu:.2f}", f"{peak:.0f}"]
