"""Time every command and every function of the SDK, at a usual size and at ten times that."""

import asyncio
import inspect
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from common import EVALENS

import evalens as ev

SIZES = (200, 2000)
# The store has one earlier run for this many cases, and one case in this many fails.
EVERY = 10
SUITE = "a.eval.yaml"
CASE = """\
  - id: parcel-{n}
    input: Has parcel {n} left Zürich?
    tags: [batch-{batch}]
    assert:
      - {{type: starts-with, value: {start}}}
      - {{type: not-contains, value: refund {n}}}
"""
FORMATS = ("terminal", "json", "markdown", "junit", "github", "csv", "html")
# Each may use what those before it left.
COMMANDS = [
    "--version",
    "init starter",
    "init task --task durable-kv",
    "schema",
    "schema --reference",
    "lsp",
    "doctor",
    "check",
    "run --resume",
    "run --dry-run",
    *(f"run --format {name}" for name in FORMATS),
    "run --regrade",
    "run --failed",
    "run --shard 1/2 -o shards/1.json",
    "run --shard 2/2 -o shards/2.json",
    "run -o run.json",
    "audit",
    "baseline set main",
    "baseline list",
    "baseline show main",
    "baseline export main -o baseline.json",
    "run --baseline baseline.json",
    *(f"report --format {name}" for name in FORMATS),
    "report run.json",
    "report shards",
    "compare main",
    "compare baseline.json run.json --format markdown",
    "proof plan -o plan.json",
    "proof bundle --plan plan.json -o bundle.json",
    "proof verify bundle.json",
    "runs list",
    "runs trust",
    "runs show",
    "baseline clear main",
    "runs delete latest",
    "runs prune",
]
UNSIZED = ("--version", "init", "schema", "lsp")

Times = dict[str, float]


def commands() -> Iterator[list]:
    return growth_table("Command", time_commands)


def sdk() -> Iterator[list]:
    return growth_table("Function", time_sdk)


def growth_table(title: str, measure: Callable[[int], Times]) -> Iterator[list]:
    yield [title, *(f"{cases:,} cases (ms)" for cases in SIZES), "Growth"]
    usual, large = (in_a_new_project(measure, cases) for cases in SIZES)
    for name, taken in usual.items():
        more = [large[name], f"{large[name] / taken:.1f}x"] if name in large else ["", ""]
        yield [f"`{name}`", taken, *more]


def in_a_new_project(measure: Callable[[int], Times], cases: int) -> Times:
    """In a process of its own too, so that nothing is warm from the size before."""
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), write_project, (folder, cases)) as pool,
    ):
        return pool.submit(measure, cases).result()


def write_project(folder: str, cases: int) -> None:
    """One suite, earlier runs of it, and last a run with an error, which can be resumed."""
    os.chdir(folder)
    written = (CASE.format(n=n, batch=n % EVERY, start="Has" if n % EVERY else "Was") for n in range(cases))
    text = f"target: {{type: echo}}\ncases:\n{''.join(written)}"
    Path(SUITE).write_text(f"{text}  - id: broken\n", encoding="utf-8")
    files = ev.load(SUITE)
    for number in range(cases // EVERY):
        ev.run_case(files, f"parcel-{number}", store=True)
    ev.run(files, store=True)
    Path(SUITE).write_text(text, encoding="utf-8")


def time_commands(cases: int) -> Times:
    require_rows(command_names(), COMMANDS)
    times = {}
    for line in COMMANDS:
        if cases != SIZES[0] and line.startswith(UNSIZED):
            continue
        # `init` writes suites, which must not join the project.
        with tempfile.TemporaryDirectory() as elsewhere:
            folder = elsewhere if line.startswith("init") else None
            started = time.perf_counter()
            done = subprocess.run([EVALENS, *line.split()], cwd=folder, input=b"", capture_output=True)
            times[line] = (time.perf_counter() - started) * 1000
        if done.returncode not in (0, 1):
            sys.exit(f"`evalens {line}` exited with {done.returncode}. {done.stderr.decode()}")
    return times


def command_names() -> Iterator[str]:
    from typer.main import get_command

    from evalens.cli.app import make_app

    for name, command in get_command(make_app()).commands.items():
        yield from [f"{name} {inner}" for inner in getattr(command, "commands", ())] or [name]


def time_sdk(cases: int) -> Times:
    times = {}

    def timed(name: str, function: Callable, *values: object, **keys: object) -> object:
        started = time.perf_counter()
        returned = function(*values, **keys)
        if inspect.iscoroutine(returned):
            returned = asyncio.run(returned)
        times[name] = (time.perf_counter() - started) * 1000
        return returned

    def in_code() -> ev.Suite:
        rows = (ev.Case(f"parcel {n}", id=f"parcel-{n}", expected=f"PARCEL {n}") for n in range(cases))
        return ev.Suite(rows, target=str.upper, assertions=[ev.Equals()])

    history, files = ev.History(), timed("load", ev.load, SUITE)
    timed("Files.case_ids", lambda: files.case_ids)
    timed("Files.replace", files.replace, target=str.upper)
    timed("check", ev.check, SUITE)
    timed("dry_run", ev.dry_run, SUITE)
    timed("History.resume", history.resume)
    timed("run, in code", ev.run, in_code())
    timed("run_async", ev.run_async, SUITE)
    timed("stream", lambda: sum(map(bool, ev.stream(in_code()))))
    timed("run_case", ev.run_case, files, "parcel-1")
    timed("run_case_async", ev.run_case_async, files, "parcel-1")
    report = timed("run, stored", ev.run, SUITE, store=True)

    # For these, a case stands for a sentence of the one output.
    output, ruling = "The parcel has left Zürich. " * cases, lambda _: '{"reason": "It is.", "pass": true}'
    timed("grade", ev.grade, output, ev.Contains("parcel"))
    timed("grade_async", ev.grade_async, output, ev.Contains("parcel"))
    verdicts = [
        timed("judge", ev.judge, output, "Is polite.", judge=ruling),
        timed("judge_async", ev.judge_async, output, "Is polite.", judge=ruling),
    ]
    if not all(verdicts):
        sys.exit(f"The judge gave no pass: {verdicts}")

    timed("Report.to_json", report.to_json)
    timed("Report.render", report.render)
    timed("Report.write", report.write, "run.json")
    timed("History.runs", history.runs)
    timed("History.trust", history.trust)
    timed("History.report", history.report)
    timed("History.set_baseline", history.set_baseline, "main")
    timed("History.baselines", history.baselines)
    timed("History.export_baseline", history.export_baseline, "main")
    timed("compare", ev.compare, "main", "run.json")
    plan = timed("proof_plan", ev.proof_plan, SUITE, "Parcels leave.")
    timed("verify_proof", ev.verify_proof, timed("proof_bundle", ev.proof_bundle, plan=plan))
    timed("History.clear_baseline", history.clear_baseline, "main")
    timed("History.delete", history.delete, "latest")
    timed("History.prune", history.prune)

    functions = [name for name in ev.__all__ if name.islower()]
    methods = [f"History.{name}" for name in vars(ev.History) if not name.startswith("_")]
    require_rows([*functions, *methods], [name.partition(",")[0] for name in times])
    return times


def require_rows(names: Iterable[str], rows: list[str]) -> None:
    if missing := [name for name in names if not any(f"{row} ".startswith(f"{name} ") for row in rows)]:
        sys.exit(f"Nothing times {', '.join(missing)}.")
