"""Runs the same suites through other tools and through evalens, compares the verdicts, and times both.

Each `peer_*.py` has:
- `NAME`, `PROGRAM` (its path under node_modules) and `ENV`;
- `suites(url)` and `timed(count)`, which give a suite as its files by name, with the suite's own first;
- `answer(path, body)`, the reply of the loopback server at `url`;
- `run(suite)` and `check(suite)`, the arguments of its commands;
- `verdicts(folder)` and `verdict_of(result)`, which give comparable tuples of its results and of evalens's.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

BENCH = Path(__file__).resolve().parent
EVALENS = str(Path(sys.executable).with_name("evalens"))
MODULES = BENCH / "rivals/node_modules"
REPEATS = 3


class Race:
    def __init__(self, node: str, modules: Path = MODULES, only: list[str] | None = None) -> None:
        self.node = node
        self.modules = modules
        names = only or sorted(file.stem.removeprefix("peer_") for file in BENCH.glob("peer_*.py"))
        self.peers = [importlib.import_module(f"peer_{name}") for name in names]
        self.differences: list[str] = []

    def verdicts(self) -> Iterator[list]:
        yield ["Tool", "Suite", "Results", "Passed", "The same in evalens"]
        for peer in self.peers:
            with loopback(peer.answer) as url:
                for name, files in peer.suites(url).items():
                    with written(files) as suite:
                        self._command(peer, peer.run(suite.name), suite.parent)
                        theirs = Counter(peer.verdicts(suite.parent))
                        report = self._command(None, ["run", "--format", "json", suite.name], suite.parent)
                        ours = Counter(map(peer.verdict_of, json.loads(report)["results"]))
                    self.differences += (f"{name}: only {peer.NAME} gave {one}" for one in theirs - ours)
                    self.differences += (f"{name}: only evalens gave {one}" for one in ours - theirs)
                    passed = sum(count for verdict, count in theirs.items() if "passed" in verdict)
                    yield [peer.NAME, name, theirs.total(), passed, (theirs & ours).total()]
        if self.differences:
            sys.exit("\n".join(["The verdicts differ.", *sorted(self.differences)]))

    def times(self) -> Iterator[list]:
        yield ["Tool", "Command", "Cases", "The tool (ms)", "evalens (ms)", "Ratio"]
        for peer in self.peers:
            for verb, count in (("run", 1), ("run", 1000), ("check", 1), ("check", 1000)):
                with written(peer.timed(count)) as suite:
                    theirs = self._median(peer, getattr(peer, verb)(suite.name), suite.parent)
                    ours = self._median(None, [verb, suite.name], suite.parent)
                yield [peer.NAME, f"`{verb}`", count, theirs, ours, f"{theirs / ours:.1f}x"]

    def _median(self, peer, arguments: list[str], folder: Path) -> float:
        """The first time fills caches, and is left out."""
        times = []
        for _ in range(REPEATS + 1):
            started = time.perf_counter()
            self._command(peer, arguments, folder, must_pass=True)
            times.append((time.perf_counter() - started) * 1000)
        return statistics.median(times[1:])

    def _command(self, peer, arguments: list[str], folder: Path, must_pass: bool = False) -> str:
        """Neither tool gets the user's keys, proxies or home, and a peer can reach only this machine."""
        path = os.pathsep.join([str(Path(self.node).parent), str(Path(sys.executable).parent), *os.get_exec_path()])
        env = {name: os.environ[name] for name in ("SYSTEMROOT", "TMPDIR", "TEMP", "LANG") if name in os.environ}
        env |= {"PATH": path, "HOME": str(folder / ".home"), "USERPROFILE": str(folder / ".home")}
        command = [EVALENS, *arguments]
        if peer:
            env |= peer.ENV | {"NODE_OPTIONS": f"--require {json.dumps(str(BENCH / 'loopback.cjs'))}"}
            command = [self.node, str(self.modules / peer.PROGRAM), *arguments]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8", check=False)
        if (must_pass and done.returncode) or not done.stdout:
            sys.exit(f"{' '.join(command)} exited with {done.returncode}.\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return done.stdout


@contextmanager
def written(files: dict) -> Iterator[Path]:
    """What is not text is written as JSON, which is YAML too."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        # AgentV works only inside a repository.
        (folder / ".git").mkdir()
        for file, content in files.items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(content if isinstance(content, str) else json.dumps(content, indent=1), "utf-8")
        yield folder / next(iter(files))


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


if __name__ == "__main__":
    from run import find_node, print_table

    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", nargs="+", help="these tools")
    parser.add_argument("--modules", type=Path, default=MODULES, help="where they are installed")
    parser.add_argument("--no-times", action="store_true", help="compare the verdicts only")
    options = parser.parse_args()
    race = Race(find_node(), options.modules, options.only)
    print_table("Verdicts beside other tools", race.verdicts())
    if not options.no_times:
        print_table("Commands beside other tools", race.times())
