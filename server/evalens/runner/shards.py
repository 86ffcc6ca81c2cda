"""Splits a run among machines."""

from __future__ import annotations

import re
from collections.abc import Sequence
from hashlib import sha256

from msgspec.structs import replace

from evalens.model.finished import MOST_SHARDS, Shard
from evalens.model.suite import Suite
from evalens.project.loading import UsageError
from evalens.runner.options import Options
from evalens.runner.selection import count_results


def parse_shard(text: str) -> Shard:
    found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= MOST_SHARDS:
        raise UsageError(f"`{text}` is no shard. Give I/N, such as 1/4, with 1 <= I <= N <= {MOST_SHARDS:,}.")
    return Shard(int(found[1]), int(found[2]))


def shard_of(suites: Sequence[Suite], options: Options) -> list[Suite]:
    """Every suite, with the cases of `options.shard` and their share of its budget.

    A case goes by a hash of its id and its file's name, so it stays in its shard as others come and go.
    """
    assert options.shard is not None
    number, total = options.shard
    parts = []
    for suite in suites:
        cases = [case for case in suite.cases if _hash(f"{suite.file.name}\n{case.id}") % total == number - 1]
        part = replace(suite, cases=cases, is_whole=suite.is_whole and total == 1, budget_usd=None)
        if (budget := options.budget_usd or suite.budget_usd) and (size := count_results([part])):
            part = replace(part, budget_usd=round(budget * size / count_results([suite]), 12) or budget / total)
        parts.append(part)
    return parts


def _hash(text: str) -> int:
    return int.from_bytes(sha256(text.encode(errors="replace")).digest()[:8])
