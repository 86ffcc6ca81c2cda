"""Reads one case of a dataset."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from evalens.formats.data import read_list_frame
from evalens.formats.facts import FILE, Facts, Use
from evalens.formats.foreign.reading import Reader
from evalens.formats.hasna.checks import TOOL, check
from evalens.formats.hasna.files import JUDGE_MODEL, CaseSpec, FunctionAdapter
from evalens.formats.hasna.language import LINES
from evalens.formats.ids import steady_id
from evalens.formats.interface import Entry, Kind
from evalens.formats.lints import warning
from evalens.formats.lints.keys import lint_keys
from evalens.model.shapes import Shape
from evalens.syntax.block import Block
from evalens.syntax.json_language import JSON
from evalens.syntax.spans import Finding
from evalens.syntax.values import as_text

# The use of the project's target, by a case that has no adapter.
DEFAULT = "default"

_CHECKING = (
    *("assertions", "assert", "checks", "judge", "rubric", "value", "values", "min", "max", "threshold", "args"),
    *("repeat", "passThreshold", "negate", "not"),
)
# @hasna/evals takes a null for one of these as nothing.
_OPTIONAL = ("assertions", "repeat", "passThreshold", "tags", "metadata")
_CASE = Reader(CaseSpec, "A case", TOOL, _CHECKING)


def _read(path: Path, block: Block) -> Entry:
    if not block.is_item:
        return read_list_frame(block, "cases")
    value, findings = block.value, list(block.parsed.findings)
    if isinstance(value, dict):
        value = {name: one for name, one in value.items() if one is not None or name not in _OPTIONAL}
    spec, problems = _CASE.read(value) if block.parsed.readable else (None, [])
    findings += map(_refused, problems)
    keys = value if isinstance(value, dict) else {}
    name = as_text(keys["id"]).strip() if isinstance(keys.get("id"), str | int | float) else ""
    case_id = name or steady_id(path, as_text(keys.get("input", "")), block.text)
    if spec is None:
        return Entry(block, None, tuple(findings), Facts(is_case=True, has_assertions=True), case_id, not name)
    findings += _check_case(spec, keys)
    findings += lint_keys(value, block.text, False, "Leave it out, or write `${env:NAME}`, which evalens fills in.")
    has_assertions = bool(spec.assertions or spec.judge) or any(one.severity == "error" for one in findings)
    content = hash(repr([one for key, one in keys.items() if key not in ("id", "tags", "metadata")]))
    return Entry(
        block, spec, tuple(findings), Facts(tuple(_uses(spec)), True, has_assertions), case_id, content=content
    )


def _refused(finding: Finding) -> Finding:
    """Some unknown keys cannot be passed over."""
    if finding.code == "unknown-key" and finding.severity != "error" and finding.path[-2:-1] == ("value",):
        message = f"Unknown key `{finding.path[-1]}`. {TOOL} ignores it, and compares only what is under `args`."
        return finding._replace(severity="error", message=message)
    if finding.code != "unknown-key" or finding.fix not in ("adapter", "baseURL"):
        return finding
    message = f"Unknown key `{finding.path[-1]}`. {TOOL} ignores it, and so sends the case somewhere else."
    return finding._replace(severity="error", message=f"{message} Did you mean `{finding.fix}`?")


def _uses(spec: CaseSpec) -> Iterator[Use]:
    """Not the adapter itself, which can differ in each case."""
    if spec.adapter is None:
        yield Use(DEFAULT, None, ())
    elif isinstance(spec.adapter, FunctionAdapter):
        yield Use(FILE, spec.adapter.modulePath, ("adapter", "modulePath"))


def _check_case(spec: CaseSpec, keys: dict[str, list[dict[str, object]]]) -> Iterator[Finding]:
    for index, one in enumerate(spec.assertions):
        yield from check(one, keys["assertions"][index], ("assertions", index))
    for index, turn in enumerate(spec.turns):
        if turn.content is None:
            message = f"{TOOL} sends this turn with no content. evalens has the target answer here."
            yield warning("differs", message, ("turns", index))
        if turn.expected is not None:
            message = f"{TOOL} never checks a turn's `expected`, and nor does evalens. Put it into the `rubric`."
            yield warning("not-used", message, ("turns", index, "expected"), "key")
    if spec.judge and spec.judge.provider == "openai" and spec.judge.model is None:
        message = f"Name a `model`. Without one, OpenAI is asked for `{JUDGE_MODEL}`."
        yield warning("missing-key", message, ("judge", "provider"))
    if spec.adapter and spec.adapter.type in ("mcp", "function", "cli") and len(spec.turns) > 1 and not spec.input:
        message = f"A `{spec.adapter.type}` adapter takes one text. {TOOL} sends it the first turn, and drops the rest."
        yield Finding("needs-history", message, ("turns",), "key")


DATASET = Kind(
    "hasna dataset",
    (),
    lambda path: JSON if path.suffix.lower() == ".json" else LINES,
    _read,
    Shape("list", item=_CASE.shape),
    has_cases=True,
    comment_path=("metadata", "lint"),
)
