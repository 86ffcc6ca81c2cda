"""Checks a pattern that JavaScript compiles outside Unicode mode, where some mistakes are silently plain letters."""

from __future__ import annotations

import re
from collections.abc import Iterator

from evalens.formats.lints.patterns import lint_slashes, matches_everything
from evalens.model.javascript import pattern_error
from evalens.syntax.spans import Finding, KeyPath

_ESCAPE = re.compile(r"(\\[AZz]|\\[pP]\{[\w=]+\}|\{,\d+\})|\\.", re.DOTALL)


def ignored_flags(path: KeyPath, tool: str) -> Finding:
    """For the `flags` of a negated pattern, in a tool that has no such key."""
    message = f"{tool} ignores `flags`, and so passes this without having looked for what was meant."
    return Finding("checks-nothing", f"{message} Write `(?i:...)` around the pattern.", (*path, "flags"))


def check_pattern(pattern: str, flags: str, path: KeyPath, negated: bool, tool: str) -> Iterator[Finding]:
    """What would make the check pass whatever the output is an error."""
    if error := pattern_error(pattern, flags):
        yield Finding("bad-pattern", f"{error} {tool} counts that as a failed assertion.", path)
        return
    dubious = list(lint_slashes(pattern, path))
    if "u" not in flags and (literal := next(filter(None, _ESCAPE.findall(pattern)), None)):
        message = f"JavaScript reads `{literal}` here as the plain text `{literal.removeprefix(chr(92))}`."
        dubious.append(Finding("literal-escape", message, path, severity="warning"))
    for finding in dubious:
        message = f"{finding.message} As it is, {tool} passes this without having looked for what was meant."
        yield finding._replace(message=message, severity="error") if negated else finding
    if matches_everything(pattern, flags):
        if negated:
            message = "This pattern matches any text at all, so this can never pass."
            yield Finding("matches-everything", message, path, severity="warning")
        else:
            message = f"This pattern matches any text at all, so it checks nothing. {tool} passes it every time."
            yield Finding("matches-everything", message, path)
