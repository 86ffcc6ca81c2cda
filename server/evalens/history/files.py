"""Reads runs, baselines, plans and bundles from JSON files."""

from __future__ import annotations

import json
import stat
from pathlib import Path
from typing import Any

from evalens.model.finished import FinishedRun
from evalens.project.loading import UsageError

# About a million results with short outputs. Reading a file takes several times its size in memory.
MAX_BYTES = 1_000_000_000
# Well above the deepest value of an eval file inside a run's JSON, and well below Python's limit on recursion.
MAX_DEPTH = 200


def read_json(path: Path) -> Any:
    """Raises UsageError."""
    too_deep = f"is nested more than {MAX_DEPTH} levels deep"
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            why = "is not a regular file"
        elif status.st_size > MAX_BYTES:
            why = f"is larger than {MAX_BYTES // 1_000_000:,} MB"
        else:
            # Given bytes, it also takes a BOM, and the UTF-16 that PowerShell's `>` writes.
            value = json.loads(path.read_bytes(), parse_constant=_refuse)
            if _depth(value) <= MAX_DEPTH:
                return value
            why = too_deep
    except OSError as error:
        why = f"cannot be read: {error.strerror}"
    except RecursionError:
        why = too_deep
    except UnicodeDecodeError as error:
        why = f"is not {error.encoding.upper()} text, from byte {error.start:,} on"
    except json.JSONDecodeError as error:
        why = _why_not_json(error)
    except ValueError as error:
        why = f"is not JSON: {error}"
    raise UsageError(f"`{path}` {why}.")


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is no JSON value")


def _why_not_json(error: json.JSONDecodeError) -> str:
    if not (text := error.doc.strip()):
        return "is empty"
    is_cut = text.startswith("{") and (not text.endswith("}") or error.pos == len(error.doc))
    return f"is not JSON: {error}" + (". It may have been cut short" if is_cut else "")


def _depth(value: Any) -> int:
    depth = -1
    level: list[Any] = [[value]]
    while level:
        items = (item for one in level for item in (one.values() if type(one) is dict else one))
        depth, level = depth + 1, [item for item in items if type(item) in (dict, list)]
    return depth


def read_file(path: Path) -> FinishedRun:
    """A run's JSON, or an exported baseline. Raises UsageError."""
    from evalens.reports.json_reader import read_run
    from evalens.reports.json_report import SCHEMA
    from evalens.store import snapshot

    data = read_json(path)
    schema = data.get("schema") if isinstance(data, dict) else None
    if schema not in (SCHEMA, snapshot.SCHEMA):
        found = f"its `schema` is `{schema[:60]}`" if isinstance(schema, str) else "it has no `schema`"
        raise UsageError(f"`{path}` is neither a run ({SCHEMA}) nor a baseline ({snapshot.SCHEMA}): {found}.")
    try:
        return (read_run if schema == SCHEMA else snapshot.read_snapshot)(data, Path.cwd())
    except ValueError as error:
        raise UsageError(f"`{path}` does not fit {schema}: {error}.") from None
