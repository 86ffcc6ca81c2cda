"""What the benchmarks share: the generated suite, the stopwatch and the way to Node.js."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
EVALENS = str(Path(sys.executable).with_name("evalens"))
SUITE = "bench.eval.yaml"
HEAD = "target: {type: echo}\ncases:\n"
CASE = """\
  - id: parcel-{n}
    input: Has parcel {n} left Zürich?
    assert:
      - type: starts-with
        value: Has
      - type: regex
        value: 'parcel \\d+'
      - type: {last}
        value: refund {n}
"""

# A header, and then the rows.
Table = Iterator[list]


def cases_text(count: int, case: str = CASE, last: str = "not-contains") -> str:
    """They pass, unless their last assertion is `contains`."""
    return "".join(case.format(n=number, last=last) for number in range(count))


@contextmanager
def project(files: dict[str, str]) -> Iterator[Path]:
    """These files in a folder of their own. It gives the path of the first."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        for file, text in files.items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(text, encoding="utf-8")
        yield folder / next(iter(files))


@contextmanager
def suite(cases: int, last: str = "not-contains") -> Iterator[Path]:
    with project({SUITE: HEAD + cases_text(cases, last=last)}) as file:
        yield file


@contextmanager
def stopwatch(milliseconds: list[float]) -> Iterator[None]:
    started = time.perf_counter()
    yield
    milliseconds.append((time.perf_counter() - started) * 1000)


@cache
def find_node() -> str:
    node = shutil.which(os.environ.get("EVALENS_BENCH_NODE") or "node")
    if not node or int(subprocess.check_output([node, "--print", "parseInt(process.versions.node)"])) < 22:
        sys.exit("The other tools need Node.js 22 or later: put it on PATH, or set EVALENS_BENCH_NODE.")
    return node
