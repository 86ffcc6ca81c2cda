"""Makes a test of a row of a CSV file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from evalens.formats.promptfoo.assertions import AssertItem
from evalens.formats.promptfoo.uses import TOOL, file_named, split_name
from evalens.formats.validation import nearest
from evalens.model.foreign.code import language_of_code
from evalens.model.languages import read_number
from evalens.model.shapes import shape_of
from evalens.syntax.spans import Finding

_TYPES = shape_of(AssertItem).types.keys() - {"assert-set"}
_TYPED = re.compile(
    rf"({'|'.join(sorted(_TYPES, key=len, reverse=True))})(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL
)
_ALIASES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_THRESHOLDS = {"similar": 0.8, "levenshtein": 0.75, "latency": 0.75, "cost": 0.75}
_COLUMNS = ("__expected", "__description", "__prefix", "__suffix", "__providerOutput", "__threshold", "__metric")
_CONFIG = re.compile(r"__config:__expected([1-9]\d{0,3})?:threshold")


def test_of(row: dict[str, str]) -> tuple[dict[str, Any], list[Finding]]:
    cells = [cell.strip() for name, cell in row.items() if name.startswith("__expected") and cell.strip()]
    checks = [_assertion(cell) | ({"metric": row["__metric"]} if row.get("__metric") else {}) for cell in cells]
    test: dict[str, Any] = {"vars": {}, "assert": checks, "metadata": {}}
    for name, cell in row.items():
        if name in ("__description", "__providerOutput", "__threshold") and cell.strip():
            test[name[2:]] = _number(cell) if name == "__threshold" else cell
        elif name in ("__prefix", "__suffix"):
            test.setdefault("options", {})[name[2:]] = cell
        elif name.startswith("__metadata:") and cell.strip():
            items = [one.strip().replace("\\,", ",") for one in re.split(r"(?<!\\),", cell)]
            test["metadata"][name.partition(":")[2].removesuffix("[]")] = items if name.endswith("[]") else cell
        elif (found := _CONFIG.fullmatch(name)) and cell.strip() and (number := int(found[1] or 1)) <= len(checks):
            checks[number - 1]["threshold"] = _number(cell)
        elif not name.startswith((*_COLUMNS, "__metadata", "__config:")):
            test["vars"][name] = cell
    return test, [finding for cell, check in zip(cells, checks, strict=True) for finding in _misspelt(cell, check)]


def _number(cell: str) -> Any:
    return cell if (number := read_number(cell)) is None else float(number)


def _assertion(cell: str) -> dict[str, Any]:
    if (file := file_named(cell)) and (language := language_of_code(split_name(file)[0])):
        return {"type": language, "value": cell}
    start, colon, rest = cell.partition(":")
    if (found := _TYPED.fullmatch(_ALIASES[start] + colon + rest if colon and start in _ALIASES else cell)) is None:
        return {"type": "equals", "value": cell}
    threshold = float(found[2]) if found[2] else _THRESHOLDS.get(found[1].removeprefix("not-"))
    given = {"type": found[1], "value": found[3] and found[3].strip(), "threshold": threshold}
    return {name: value for name, value in given.items() if value is not None}


def _misspelt(cell: str, check: dict[str, Any]) -> Iterator[Finding]:
    # A word with neither a colon nor a hyphen can be close to a type by chance.
    start = re.match(r"[a-z][a-z_-]{3,30}(?=(\([\d.]+\))?:)|[a-z]+-[a-z-]{1,30}$", cell)
    is_whole = check["type"] == "equals" and check.get("value") == cell
    if start and is_whole and (fix := nearest(start[0], _TYPES, by_start=False)):
        message = f"`{start[0]}` is no type, so {TOOL} compares the output with the whole cell. Did you mean `{fix}`?"
        yield Finding("unknown-type", message, word=start[0], severity="warning", fix=fix)


def check_columns(columns: list[str]) -> Iterator[Finding]:
    for name in columns:
        if not name.startswith("_") or name.startswith(("__expected", "__metadata:")) or name in _COLUMNS:
            continue
        if name.startswith("__config:") and not _CONFIG.fullmatch(name):
            yield Finding("wrong-value", "Write this column as `__config:__expected1:threshold`.", word=name)
        elif fix := nearest(name.rstrip("0123456789"), _COLUMNS, by_start=False):
            message = f"{TOOL} takes `{name}` for a variable, which can drop a check. Did you mean `{fix}`?"
            yield Finding("unknown-key", message, word=name, fix=fix)
