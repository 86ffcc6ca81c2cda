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
# A type, a threshold and a value. The first takes the types that have a colon in them.
_TYPED = [
    re.compile(rf"({name})(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL) for name in (r"[\w-]+:[\w-]+", r"[\w-]+")
]
_ALIASES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_THRESHOLDS = {"similar": 0.8, "levenshtein": 0.75, "latency": 0.75, "cost": 0.75}
_COLUMNS = ("__expected", "__description", "__prefix", "__suffix", "__providerOutput", "__threshold", "__metric")
_NO_VARIABLES = (*_COLUMNS, "__metadata", "__config:")
_CONFIG = re.compile(r"__config:__expected([1-9]\d{0,3})?:threshold")


def test_of(row: dict[str, str]) -> tuple[dict[str, Any], list[Finding]]:
    cells = [cell.strip() for name, cell in row.items() if name.startswith("__expected") and cell.strip()]
    checks = [_assertion(cell) | ({"metric": row["__metric"]} if row.get("__metric") else {}) for cell in cells]
    test: dict[str, Any] = {"vars": {}, "assert": checks}
    for name, cell in row.items():
        if not name.startswith(_NO_VARIABLES):
            test["vars"][name] = cell
        elif name in ("__prefix", "__suffix"):
            test.setdefault("options", {})[name.lstrip("_")] = cell
        elif not cell.strip():
            continue
        elif name in ("__description", "__providerOutput"):
            test[name.lstrip("_")] = cell
        elif name == "__threshold":
            test["threshold"] = _number(cell)
        elif name.startswith("__metadata:"):
            key = name.partition(":")[2]
            test.setdefault("metadata", {})[key.removesuffix("[]")] = _items(cell) if key.endswith("[]") else cell
        elif (found := _CONFIG.fullmatch(name)) and (number := int(found[1] or 1)) <= len(checks):
            checks[number - 1]["threshold"] = _number(cell)
    return test, [finding for cell, check in zip(cells, checks, strict=True) for finding in _misspelt(cell, check)]


def _items(cell: str) -> list[str]:
    return [one.strip().replace("\\,", ",") for one in re.split(r"(?<!\\),", cell)]


def _number(cell: str) -> Any:
    return cell if (number := read_number(cell)) is None else float(number)


def _assertion(cell: str) -> dict[str, Any]:
    if (file := file_named(cell)) and (language := language_of_code(split_name(file)[0])):
        return {"type": language, "value": cell}
    start, colon, rest = cell.partition(":")
    spelt_out = f"{_ALIASES[start]}:{rest}" if colon and start in _ALIASES else cell
    if not (found := next((one for form in _TYPED if (one := form.fullmatch(spelt_out)) and one[1] in _TYPES), None)):
        return {"type": "equals", "value": cell}
    threshold = float(found[2]) if found[2] else _THRESHOLDS.get(found[1].removeprefix("not-"))
    given = {"type": found[1], "value": found[3] and found[3].strip(), "threshold": threshold}
    return {name: value for name, value in given.items() if value is not None}


def _misspelt(cell: str, check: dict[str, Any]) -> Iterator[Finding]:
    if check["type"] != "equals" or check.get("value") != cell:
        return
    # A word with neither a colon nor a hyphen can be close to a type by chance.
    start = re.match(r"[a-z][a-z_-]{3,30}(?=(\([\d.]+\))?:)|[a-z]+-[a-z-]{1,30}$", cell)
    if start and (fix := nearest(start[0], _TYPES, by_start=False)):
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
