"""Runs the same suites through other tools and through evalens, compares the verdicts, and times both.

Each `peer_*.py` has:
- `NAME`, `PROGRAM` (its path under node_modules) and `ENV`;
- `suites(url)`, `timed(count)` and `shapes()`, which give suites as their files by name, with the suite's own first;
- `answer(path, body)`, the reply of the loopback server at `url`;
- `run(suite)` and `check(suite)`, the arguments of its commands;
- `verdicts(folder)` and `verdict_of(result)`, which give comparable tuples of its results and of evalens's.
"""

import json
import os
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import peer_agentv
import peer_promptfoo
from client import Editor
from common import EVALENS, REPOSITORY, Table, find_node, project, stopwatch

PEERS = {"agentv": peer_agentv, "promptfoo": peer_promptfoo}
MODULES = REPOSITORY / "bench/rivals/node_modules"
REPEATS, CLICKS = 3, 20
BETWEEN_CLICKS_SECONDS = 0.3


def verdicts() -> Table:
    yield ["Tool", "Suite", "Results", "Passed", "The same in evalens"]
    differences = []
    for peer in PEERS.values():
        with loopback(peer.answer) as url:
            for name, files in peer.suites(url).items():
                with written(files) as suite:
                    command(peer, peer.run(suite.name), suite.parent)
                    theirs = Counter(peer.verdicts(suite.parent))
                    report = command(None, ["run", "--format", "json", suite.name], suite.parent)
                    ours = Counter(map(peer.verdict_of, json.loads(report)["results"]))
                differences += (f"{name}: only {peer.NAME} gave {one}" for one in theirs - ours)
                differences += (f"{name}: only evalens gave {one}" for one in ours - theirs)
                passed = sum(count for verdict, count in theirs.items() if "passed" in verdict)
                yield [peer.NAME, name, theirs.total(), passed, (theirs & ours).total()]
    if differences:
        sys.exit("\n".join(["The verdicts differ.", *sorted(differences)]))


def times(name: str) -> Table:
    peer = PEERS[name]
    yield ["Suite", "Command", f"{peer.NAME} (ms)", "evalens (ms)", "Ratio"]
    suites = {"1 case": peer.timed(1), "1,000 cases": peer.timed(1000), **peer.shapes()}
    for title, files in suites.items():
        with written(files) as suite:
            for verb in ("run", "check"):
                theirs, ours = [], []
                # In turns, so that both meet the same load. The first round fills caches, and is left out.
                for _ in range(REPEATS + 1):
                    for tool, arguments, taken in (
                        (peer, getattr(peer, verb)(suite.name), theirs),
                        (None, [verb, suite.name], ours),
                    ):
                        with stopwatch(taken):
                            command(tool, arguments, suite.parent, must_pass=True)
                yield compared(title, f"`{verb}`", theirs, ours)
                if verb == "run" and title.startswith("1 case"):
                    yield compared(title, "A warm click", theirs, clicks(suite))


def compared(title: str, what: str, theirs: list[float], ours: list[float]) -> list:
    medians = statistics.median(theirs[1:]), statistics.median(ours[1:])
    return [title, what, *medians, f"{medians[0] / medians[1]:.1f}x"]


def clicks(suite: Path) -> list[float]:
    taken = []
    with Editor([EVALENS, "lsp"], suite, env=environment(suite.parent)) as editor:
        for _ in range(CLICKS + 1):
            time.sleep(BETWEEN_CLICKS_SECONDS)
            with stopwatch(taken):
                summary = editor.run(editor.document)
            if not summary["passed"]:
                sys.exit(f"A click on {suite.name} passed nothing.")
    return taken


def environment(folder: Path) -> dict[str, str]:
    """Neither tool gets the user's keys, proxies or home."""
    path = os.pathsep.join([str(Path(find_node()).parent), str(Path(sys.executable).parent), *os.get_exec_path()])
    kept = {name: os.environ[name] for name in ("SYSTEMROOT", "TMPDIR", "TEMP", "LANG") if name in os.environ}
    return kept | {"PATH": path, "HOME": str(folder / ".home"), "USERPROFILE": str(folder / ".home")}


def command(peer, arguments: list[str], folder: Path, must_pass: bool = False) -> str:
    """One of evalens's, or of a peer's, which can reach only this machine."""
    words, env = [EVALENS, *arguments], environment(folder)
    if peer:
        env |= peer.ENV | {"NODE_OPTIONS": f"--require {json.dumps(str(REPOSITORY / 'bench/loopback.cjs'))}"}
        words = [find_node(), str(MODULES / peer.PROGRAM), *arguments]
    done = subprocess.run(words, cwd=folder, env=env, capture_output=True, encoding="utf-8", check=False)
    if (must_pass and done.returncode) or not done.stdout:
        sys.exit(f"{' '.join(words)} exited with {done.returncode}.\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


@contextmanager
def written(files: dict) -> Iterator[Path]:
    """What is not text is written as JSON, which is YAML too."""
    texts = {name: one if isinstance(one, str) else json.dumps(one, indent=1) for name, one in files.items()}
    with project(texts) as suite:
        # AgentV works only inside a repository.
        suite.parents[len(Path(next(iter(files))).parts) - 1].joinpath(".git").mkdir()
        yield suite


@contextmanager
def loopback(answer) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            reply = answer(self.path, json.loads(self.rfile.read(int(self.headers["content-length"]))))
            # Text is a stream of server-sent events.
            kind, body = (
                ("text/event-stream", reply) if isinstance(reply, str) else ("application/json", json.dumps(reply))
            )
            self.send_response(200)
            self.send_header("content-type", kind)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
