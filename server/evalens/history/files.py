"""Reads runs and baselines from JSON files."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from evalens.model.finished import FinishedRun
from evalens.project.loading import UsageError
from evalens.store import snapshot

MAX_BYTES = 1_000_000_000


def read_json(path: Path) -> Any:
    """Raises UsageError."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"`{path}` is larger than {MAX_BYTES // 1_000_000:,} MB.")
        # Given bytes, it also reads the UTF-16 that PowerShell's `>` writes.
        return json.loads(path.read_bytes(), parse_constant=_refuse)
    except UsageError:
        raise
    except OSError as error:
        raise UsageError(f"`{path}` cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"`{path}` is not JSON: {error}.") from None


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is no JSON value")


def read_file(path: Path) -> FinishedRun:
    """A run's JSON, or an exported baseline. Raises UsageError."""
    from evalens.reports.json_reader import read_run
    from evalens.reports.json_report import SCHEMA

    data = read_json(path)
    schema = data.get("schema") if isinstance(data, dict) else None
    if schema not in (SCHEMA, snapshot.SCHEMA):
        found = f"its `schema` is `{schema[:60]}`" if isinstance(schema, str) else "it has no `schema`"
        raise UsageError(f"`{path}` is neither a run ({SCHEMA}) nor a baseline ({snapshot.SCHEMA}): {found}.")
    try:
        return (read_run if schema == SCHEMA else snapshot.read_snapshot)(data, Path.cwd())
    except (ValueError, RecursionError) as error:
        raise UsageError(f"`{path}` does not fit {schema}: {error}.") from None
