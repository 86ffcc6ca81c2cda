"""Measure evalens, and print the figures of docs/performance.md, which also explains the method."""

import argparse
import os
import platform

import editing
import interfaces
import peers
import throughput
from common import Table


def typing() -> Table:
    """It alone needs the tests' tools."""
    import typing_in_vscode

    return typing_in_vscode.typing()


TABLES = {
    "race": ("Editing", editing.race),
    "shapes": ("Editing other kinds of file", editing.shapes),
    "click": ("Running and re-grading in the editor", editing.clicks),
    "promptfoo": ("Beside promptfoo", lambda: peers.times("promptfoo")),
    "agentv": ("Beside AgentV", lambda: peers.times("agentv")),
    "commands": ("Commands", interfaces.commands),
    "sdk": ("The SDK", interfaces.sdk),
    "calls": ("Concurrent calls", throughput.calls),
    "growth": ("Large datasets", throughput.growth),
}
# Printed only when they are named.
EXTRA_TABLES = {
    "typing": ("Typing in VS Code", typing),
    "verdicts": ("Verdicts beside other tools", peers.verdicts),
}


def print_table(title: str, rows: Table) -> None:
    header = next(rows)
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(format_cell, row))} |", flush=True)


def format_cell(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return f"{value:.1f}" if isinstance(value, float) and value < 100 else f"{value:,.0f}"


if __name__ == "__main__":
    tables = TABLES | EXTRA_TABLES
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=tables, nargs="+", default=TABLES, help="print these tables")
    names = parser.parse_args().only
    machine = f"{platform.system()} {platform.machine()} with {os.cpu_count()} cores"
    print(f"Measured on {machine} and Python {platform.python_version()}.")
    for name in names:
        title, measure = tables[name]
        print_table(title, measure())
