"""docs/limits.md gives the numbers that the code holds to."""

import re
from pathlib import Path
from pkgutil import resolve_name

from evalens.model import targets

# The start of each row, and what its numbers are, in order.
ROWS = {
    "A file": "project.disk:MAX_FILE_BYTES project.disk:MAX_FILE_LINES",
    "Cases or rows in one file": "syntax.language:MAX_ITEMS",
    "Nesting of values": "syntax.values:MAX_DEPTH",
    "Text that YAML aliases": "syntax.yaml_values:MAX_BLOCK_EXPANSION syntax.document:MAX_FILE_EXPANSION",
    "Includes inside": "formats.limits:MAX_INCLUDE_DEPTH formats.agentv.linked:MAX_INCLUDE_DEPTH",
    "Assertions or turns": "formats.limits:MAX_SPLICED formats.limits:MAX_SPLICED_IN_ALL",
    "A suite's cases": "formats.limits:MAX_CASES",
    "A suite's targets": "formats.limits:MAX_TARGETS",
    "`repeat`": "formats.limits:MAX_REPEAT",
    "`concurrency`": "formats.limits:MAX_CONCURRENCY",
    "A pattern": "model.languages:MAX_PATTERN_LENGTH",
    "A glob": "formats.globs:MAX_FOLDERS formats.globs:MAX_MATCHES formats.globs:MAX_SPELLINGS",
    "A `program`'s command": "model.targets:MAX_ARGUMENTS model.targets:MAX_COMMAND_LENGTH",
    "Assertions of one list": "formats.lints.scores:MOST_COMPARED",
    "Tests that promptfoo's": "formats.promptfoo.linked:MAX_VARIANTS formats.promptfoo.layering:MAX_SCENARIO_TESTS",
    "What a promptfoo `$ref`": "formats.promptfoo.references:MAX_REFERRED_VALUES"
    " formats.promptfoo.references:MAX_REFERRED_CHARACTERS",
    "What AgentV's": "formats.agentv.substitution:MAX_FILLED",
    "A chain of AgentV's": "formats.agentv.providers:MAX_ALIASES",
    "An EvalArc suite": "formats.evalarc.jobs:MAX_JOBS formats.evalarc.jobs:MAX_JOB_ATTEMPTS",
    "Cases times targets": "formats.limits:MAX_ATTEMPTS",
    "Nesting of a JSON reply": "syntax.json_language:MAX_REPLY_DEPTH",
    "What a `python`": "graders.code:MAX_VERDICT_BYTES",
    "What another tool's code": "targets.foreign.code:MAX_RESULT_BYTES targets.foreign.code:TIMEOUT",
    "Broken JSON": "graders.foreign.checks:_MOST_FALSE_STARTS",
    "An embeddings reply": "targets.service:_MAX_REPLY_BYTES",
    "Generated cases": "runner.generation:_MAX_BYTES runner.generation:_SECONDS",
    "An image": "runner.script:MAX_IMAGE_BYTES",
    "A rendered template": "targets.allowance:MAX_RENDERED targets.allowance:MAX_MADE",
    "A template's work": "targets.allowance:MAX_STEPS targets.allowance:MAX_SECONDS targets.allowance:MAX_BITS",
    "What promptfoo's variables": "formats.promptfoo.variables:MAX_GROWTH",
    "Matching one pattern": "graders.patterns:DEADLINE graders.patterns:CHARACTERS_PER_SECOND",
    "`levenshtein`": "graders.text:MAX_EDIT_WORK",
    "`compare`": "graders.compare:MOST_TRIED",
    "A candidate program": "targets.programs.candidate:MAX_FILES targets.programs.candidate:MAX_BYTES",
    "Compiling a checker": "graders.compiler:_SECONDS",
    "A service's `Retry-After`": "targets.web:MAX_WAIT",
    "A report, plan or bundle": "history.files:MAX_BYTES history.files:MAX_DEPTH",
    "Shards of a run": "model.finished:MOST_SHARDS",
    "One text in the store": "store.codec:LONGEST_REPLY store.codec:LONGEST_INPUT",
    "A process's stderr": "targets.processes:STDERR_KEPT",
    "Diagnostics of a file": "ide.diagnostics:MOST_SHOWN",
    "Lenses": "ide.lenses:MOST_CASES",
    "The outline": "ide.outline:MOST_ITEMS",
    "Results of a search": "ide.outline:MOST_FOUND",
    "Definitions or": "ide.definitions:MOST_PLACES",
    "A diff on": "ide.lenses:LONGEST_DIFF",
    "An output that the editor": "ide.accepting:MAX_ACCEPTED",
    "Results that an added": "ide.accepting:_MOST_RESULTS",
    "Rows of one case": "ide.tree:MOST_ROWS",
}
DEFAULTS = {"A reply": targets.CommandTarget, "A `program`'s output": targets.ProgramTarget}
IN_SCRIPTS = {
    "Gutter icons": ("vscode-extension/src/results/verdicts.ts", "MOST_IN_GUTTER"),
    "Passed outputs": ("vscode-extension/src/results/explorer.ts", "MOST_LOGGED"),
    "Text in the results panel": ("server/evalens/reports/page/detail.js", "SHOWN_CHARACTERS"),
    "Classes in a confusion": ("server/evalens/reports/page/metrics.js", "MOST_CLASSES"),
}
ROOT = Path(__file__).parents[2]
UNITS = {"": 1, " MB": 10**6, " KiB": 2**10, " MiB": 2**20}


def test_each_stated_limit_is_the_one_in_the_code():
    held = {row: [resolve_name(f"evalens.{name}") for name in names.split()] for row, names in ROWS.items()}
    held |= {row: [spec.model_fields["max_output_bytes"].default] for row, spec in DEFAULTS.items()}
    for row, (file, name) in IN_SCRIPTS.items():
        held[row] = [int(re.search(rf"{name} = ([\d_]+)", (ROOT / file).read_text("utf-8"))[1])]
    page = (ROOT / "docs/limits.md").read_text("utf-8")
    stated = {}
    for what, limit in re.findall(r"(?m)^\| (.+) \| (.*\d.*) \|$", page):
        row = next((row for row in held if what.startswith(row)), what)
        numbers = re.findall(r"(\d+(?:,\d+)*)( MB| KiB| MiB)?", limit)
        stated[row] = [int(digits.replace(",", "")) * UNITS[unit] for digits, unit in numbers]
    assert stated == held
