"""`evalens: ignore CODE` silences a warning. It never silences an error."""

from __future__ import annotations

import re

from evalens.model.suite import Problem

MARK = "evalens: ignore"
_CODES = re.compile(rf"{MARK}\b((?:[ ,]+[a-z]+(?:-[a-z]+)*)*)")


def is_silenced(problem: Problem, lines: list[str]) -> bool:
    """In YAML, by a comment on its line or alone on the line above. JSON has none, so by any text of its item."""
    block, finding = problem.block, problem.finding
    if finding.severity == "error":
        return False
    if block.language.name != "yaml":
        return _names(block.text, finding.code)
    # Working out a span takes another parse, so first see whether there is such a comment near.
    last = block.line + block.text.count("\n")
    if MARK not in block.text and MARK not in "".join(lines[block.line - 1 : block.line] + lines[last : last + 1]):
        return False
    row = min(problem.span.start[0], len(lines) - 1)
    above = lines[row - 1] if row and lines[row - 1].lstrip().startswith("#") else ""
    return any(_names(line.partition("#")[2], finding.code) for line in (lines[row], above))


def _names(text: str, code: str) -> bool:
    return any(not codes or code in re.split("[ ,]+", codes) for codes in _CODES.findall(text))
