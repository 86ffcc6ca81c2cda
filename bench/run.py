"""Measure evalens, and print the figures of docs/performance.md, which also explains the method."""

import argparse
import os
import platform
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import throughput
from client import Editor

REPOSITORY = Path(__file__).resolve().parents[1]
EVALENS = str(Path(sys.executable).with_name("evalens"))
PEER = REPOSITORY / "bench/node_modules/yaml-language-server/bin/yaml-language-server"
SUITE = "bench.eval.yaml"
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
EDITS, CLICKS, COMMAND_REPEATS = 15, 20, 5

Table = Iterator[list]


def race() -> Table:
    yield ["Cases", "Measure", "yaml-language-server", "evalens", "Ratio", "evalens, showing results"]
    offline = {"enable": False, "url": ""}
    schemas = {(REPOSITORY / "schemas/suite.schema.json").as_uri(): [SUITE]}
    settings = {"validate": True, "completion": True, "schemas": schemas}
    settings |= {"schemaStore": offline, "kubernetesCRDStore": offline}
    for cases in (50, 1000):
        peer = time_editing([find_node(), str(PEER), "--stdio"], cases, {"yaml": settings})
        ours = time_editing([EVALENS, "lsp"], cases, {})
        showing = time_editing([EVALENS, "lsp"], cases, {}, runs_first=True)
        for measure in ours:
            ratio = "" if measure.startswith("Wrong") else f"{peer[measure] / ours[measure]:,.1f}x"
            yield [cases, measure, peer[measure], ours[measure], ratio, showing[measure]]


def time_editing(command: list[str], cases: int, settings: dict, runs_first: bool = False) -> dict[str, float]:
    keystrokes, completions, start, wrong = [], [], [], 0
    with suite(cases) as file:
        # An error in the last case shows when a server has read the whole file.
        before, _, after = file.read_text(encoding="utf-8").rpartition("type: regex")
        file.write_text(f"{before}typ: regex{after}", encoding="utf-8")
        with stopwatch(start):
            editor = Editor(command, file, settings)
            editor.wait(lambda: editor.has_error(before.count("\n")))
        with editor:
            if runs_first and editor.run(editor.document)["passed"] != cases - 1:
                sys.exit("The run before the edits did not pass.")
            for line in random.Random(1).sample(lines_with(editor, "type: regex"), EDITS):
                with stopwatch(keystrokes):
                    editor.replace(line, "type", "typ")
                    editor.wait(lambda line=line: editor.has_error(line))
                with stopwatch(completions):
                    cursor = editor.replace(line, "typ: regex", "type: ")
                    reply = editor.request("textDocument/completion", textDocument=editor.document, position=cursor)
                wrong += "regex" not in [item["label"] for item in reply["items"]]
                editor.replace(line, " ", " regex")
                editor.wait(lambda line=line: not editor.has_error(line))
            return {
                "Keystroke to diagnostics (ms)": statistics.median(keystrokes),
                "Completion (ms)": statistics.median(completions),
                "Start to diagnostics (ms)": start[0],
                "Memory (MB)": editor.memory_mb(),
                f"Wrong completions, of {EDITS}": wrong,
            }


def find_node() -> str:
    node = shutil.which(os.environ.get("EVALENS_BENCH_NODE") or "node")
    if not node or int(subprocess.check_output([node, "--print", "parseInt(process.versions.node)"])) < 22:
        sys.exit("yaml-language-server needs Node.js 22 or later: put it on PATH, or set EVALENS_BENCH_NODE.")
    return node


def clicks() -> Table:
    yield ["Cases", "First click (ms)", "Warm click (ms)", "Worst", "Re-grade (ms)", "Worst"]
    for cases in (50, 1000, 10_000):
        runs, regrades = [], []
        with suite(cases, last="contains") as file, Editor([EVALENS, "lsp"], file) as editor:
            # Each click is on another case, so that only its own diagnostic can end the wait.
            lines = lines_with(editor, "type: contains")[cases // 2 :][: CLICKS + 1]
            for line in lines:
                command = lens_above(editor, line)
                with stopwatch(runs):
                    editor.run(*command["arguments"])
                    editor.wait(lambda line=line: editor.has_error(line))
            editor.run(editor.document)
            for line in lines:
                editor.scroll_to(line)
                # An edit may clear a failure before any grading, so the clock waits for a new one.
                with stopwatch(regrades):
                    editor.replace(line - 3, "Has", "Was")
                    editor.wait(lambda line=line: editor.has_error(line - 4))
        warm, regrades = runs[1:], regrades[1:]
        yield [cases, runs[0], statistics.median(warm), max(warm), statistics.median(regrades), max(regrades)]


def lens_above(editor: Editor, line: int) -> dict:
    editor.scroll_to(line)
    lenses = editor.request("textDocument/codeLens", textDocument=editor.document)
    runs = [lens for lens in lenses if lens["command"]["command"] == "evalens.run"]
    above = [lens for lens in runs if lens["range"]["start"]["line"] <= line]
    return max(above, key=lambda lens: lens["range"]["start"]["line"])["command"]


def commands() -> Table:
    yield ["Cases", "`evalens check` (ms)", "`evalens run` (ms)"]
    for cases in (1, 100, 1000, 10_000):
        times = {"check": [], "run": []}
        with suite(cases) as file:
            for verb in [*times] * COMMAND_REPEATS:
                with stopwatch(times[verb]):
                    subprocess.run([EVALENS, verb, SUITE], cwd=file.parent, stdout=subprocess.DEVNULL, check=True)
        yield [cases, *map(statistics.median, times.values())]


@contextmanager
def suite(cases: int, last: str = "not-contains") -> Iterator[Path]:
    """A suite in a folder of its own. It passes, unless its last assertion is `contains`."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, SUITE).resolve()
        body = "".join(CASE.format(n=number, last=last) for number in range(cases))
        file.write_text(f"target: {{type: echo}}\ncases:\n{body}", encoding="utf-8")
        yield file


def lines_with(editor: Editor, text: str) -> list[int]:
    return [number for number, line in enumerate(editor.lines) if line.endswith(text)]


@contextmanager
def stopwatch(milliseconds: list[float]) -> Iterator[None]:
    started = time.perf_counter()
    yield
    milliseconds.append((time.perf_counter() - started) * 1000)


def print_table(title: str, rows: Table) -> None:
    header = next(rows)
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(format_cell, row))} |", flush=True)


def format_cell(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return f"{value:.1f}" if isinstance(value, float) and value < 100 else f"{value:,.0f}"


TABLES = {
    "race": ("Editing", race),
    "click": ("Running and re-grading in the editor", clicks),
    "commands": ("Commands", commands),
    "calls": ("Concurrent calls", throughput.calls),
    "growth": ("Large runs", throughput.growth),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=TABLES, nargs="+", default=TABLES, help="print these tables")
    names = parser.parse_args().only
    machine = f"{platform.system()} {platform.machine()} with {os.cpu_count()} cores"
    print(f"Measured on {machine} and Python {platform.python_version()}.")
    for name in names:
        title, measure = TABLES[name]
        print_table(title, measure())
