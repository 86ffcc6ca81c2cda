"""Times typing, beside yaml-language-server, and clicking."""

import random
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from client import Editor
from common import CASE, EVALENS, HEAD, REPOSITORY, SUITE, Table, cases_text, find_node, project, stopwatch, suite

PEER = REPOSITORY / "bench/node_modules/yaml-language-server/bin/yaml-language-server"
EDITS, STARTS, CLICKS = 15, 3, 20
# A server gets no further edit or start of a file after this long, which only the peer takes.
PATIENCE_SECONDS = 10
# How long a user looks at a file before the first click.
READING_SECONDS = 1

LONG_CASE = CASE.replace(
    "input: Has", "input: |\n" + "      A parcel was sent, and it is on its way to the buyer.\n" * 40 + "      Has"
)
# Each case uses an assertion that it has named, so an edit of that one changes what an alias stands for.
ALIASED_CASE = CASE.replace("- type: regex", "- &pattern{n}\n        type: regex") + "      - *pattern{n}\n"
PROMPTFOO_HEAD = "providers: [echo]\nprompts: ['Has parcel {{number}} left Zürich?']\ntests:\n"
PROMPTFOO_CASE = CASE.replace("id: ", "description: ").replace(
    "input: Has parcel {n} left Zürich?", "vars: {{number: {n}}}"
)
JSONL_CASE = (
    '{{"id": "parcel-{n}", "input": "Has parcel {n} left Zürich?", '
    '"assert": [{{"type": "starts-with", "value": "Has"}}, '
    '{{"type": "{last}", "value": "refund {n}"}}, {{"value": "parcel [0-9]+", "type": "regex"}}]}}\n'
)


class Shape(NamedTuple):
    name: str
    # The first is the one that is opened.
    files: dict[str, str]
    # What the peer checks it against. It reads no JSONL.
    schema: Path | None = REPOSITORY / "schemas/suite.schema.json"
    # The text that is edited: as it is, with a mistake, and as it is when completion is asked for at the `|`.
    sound: str = "type: regex"
    misspelt: str = "typ: regex"
    emptied: str = "type: |"


def plain(cases: int) -> Shape:
    return Shape(f"{cases:,} cases", {SUITE: HEAD + cases_text(cases)})


def other_shapes() -> Iterator[Shape]:
    yield Shape("300 cases of 2 kB", {SUITE: HEAD + cases_text(300, LONG_CASE)})
    yield Shape("500 cases with aliases", {SUITE: HEAD + cases_text(500, ALIASED_CASE)})
    config = PROMPTFOO_HEAD + cases_text(1000, PROMPTFOO_CASE)
    yield Shape("1,000 promptfoo tests", {"promptfooconfig.yaml": config}, REPOSITORY / "bench/promptfoo.schema.json")
    files = {}
    for number in range(500):
        files[f"part{number}/more.cases.yaml"] = cases_text(20)
        files[f"part{number}/{SUITE}"] = HEAD + "  - include: more.cases.yaml\n"
    files["evalens.yaml"] = "target: {type: echo}\n"
    yield Shape("20 cases, in one of 1,000 files", files, REPOSITORY / "schemas/cases.schema.json")
    files = {"bench.cases.jsonl": cases_text(10_000, JSONL_CASE), "evalens.yaml": "target: {type: echo}\n"}
    yield Shape("10,000 cases in JSONL", files, None, '"type": "regex"', '"typ": "regex"', '"type": "|"')


def race() -> Table:
    yield ["File", "Measure", "yaml-language-server", "evalens", "Ratio", "evalens, showing results"]
    for shape in map(plain, (50, 1000, 10_000)):
        showing = time_editing([EVALENS, "lsp"], shape, runs_first=True)
        for row in side_by_side(shape):
            yield [*row, showing.get(row[1], "")]


def shapes() -> Table:
    yield ["File", "Measure", "yaml-language-server", "evalens", "Ratio"]
    for shape in other_shapes():
        yield from side_by_side(shape)


def side_by_side(shape: Shape) -> Table:
    ours = time_editing([EVALENS, "lsp"], shape)
    theirs = time_editing([find_node(), str(PEER), "--stdio"], shape) if shape.schema else None
    for measure, figure in ours.items():
        if theirs:
            yield [shape.name, measure, theirs[measure], figure, f"{theirs[measure] / figure:,.1f}x"]
        else:
            yield [shape.name, measure, "", figure, ""]


def time_editing(command: list[str], shape: Shape, runs_first: bool = False) -> dict[str, float]:
    starts, keystrokes, completions = [], [], []
    with project(shape.files) as file:
        # An error in the last case shows when a server has read the whole file.
        before, _, after = file.read_text(encoding="utf-8").rpartition(shape.sound)
        file.write_text(before + shape.misspelt + after, encoding="utf-8")

        def start() -> Editor:
            with stopwatch(starts):
                editor = Editor(command, file, peer_settings(shape, file))
                editor.wait(lambda: editor.has_error(before.count("\n")))
            return editor

        with start() as editor:
            lines = editor.lines_with(shape.sound)
            if runs_first and editor.run(editor.document)["passed"] != len(lines):
                sys.exit("The run before the edits did not pass.")
            for line in random.Random(1).sample(lines, EDITS):
                with stopwatch(keystrokes):
                    editor.replace(line, shape.sound, shape.misspelt)
                    editor.wait(lambda line=line: editor.has_error(line))
                with stopwatch(completions):
                    complete(editor, line, shape)
                if is_too_long(keystrokes + completions):
                    break
                editor.replace(line, shape.emptied.replace("|", ""), shape.sound)
                editor.wait(lambda line=line: not editor.has_error(line))
            memory = editor.memory_mb()
        while not runs_first and len(starts) < STARTS and not is_too_long(starts):
            start().close()
    figures = {"Keystroke to diagnostics (ms)": keystrokes, "Completion (ms)": completions, "Memory (MB)": [memory]}
    if not runs_first:
        figures["Start to diagnostics (ms)"] = starts
    return {measure: statistics.median(samples) for measure, samples in figures.items()}


def is_too_long(milliseconds: list[float]) -> bool:
    return sum(milliseconds) > PATIENCE_SECONDS * 1000


def complete(editor: Editor, line: int, shape: Shape) -> None:
    before, after = shape.emptied.split("|")
    cursor = editor.replace(line, shape.misspelt, before + after)
    cursor["character"] -= len(after)
    reply = editor.request("textDocument/completion", textDocument=editor.document, position=cursor)
    if "regex" not in [item["label"] for item in reply["items"]]:
        sys.exit(f"{shape.name}: the completions of {editor.process.name()} lack `regex`.")


def peer_settings(shape: Shape, file: Path) -> dict:
    offline = {"enable": False, "url": ""}
    schemas = {shape.schema.as_uri(): [file.name]} if shape.schema else {}
    settings = {"validate": True, "completion": True, "schemas": schemas}
    return {"yaml": settings | {"schemaStore": offline, "kubernetesCRDStore": offline}}


def clicks() -> Table:
    yield ["Cases", "First click (ms)", "Warm click (ms)", "Worst", "Re-grade (ms)", "Worst", "Edit of the head (ms)"]
    for cases in (50, 1000, 10_000):
        runs, regrades, head_edit = [], [], []
        with suite(cases, last="contains") as file, Editor([EVALENS, "lsp"], file) as editor:
            # Each click is on another case, so that only its own diagnostic can end the wait.
            lines = editor.lines_with("type: contains")[cases // 2 :][: CLICKS + 1]
            for line in lines:
                command = lens_above(editor, line)
                if not runs:
                    time.sleep(READING_SECONDS)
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
            # It puts every result in doubt. The clock stops when the server answers again.
            with stopwatch(head_edit):
                editor.replace(0, "echo", "echo, timeout: 9")
                editor.request("textDocument/hover", textDocument=editor.document, position={"line": 0, "character": 0})
        warm, regrades = runs[1:], regrades[1:]
        medians = statistics.median(warm), statistics.median(regrades)
        yield [cases, runs[0], medians[0], max(warm), medians[1], max(regrades), head_edit[0]]


def lens_above(editor: Editor, line: int) -> dict:
    editor.scroll_to(line)
    lenses = editor.request("textDocument/codeLens", textDocument=editor.document)
    runs = [lens for lens in lenses if lens["command"]["command"] == "evalens.run"]
    above = [lens for lens in runs if lens["range"]["start"]["line"] <= line]
    return max(above, key=lambda lens: lens["range"]["start"]["line"])["command"]
