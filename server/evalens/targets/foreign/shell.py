"""Puts values into a shell line through the environment, so that no shell ever reads one as code."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping

_BEFORE_SCRIPT = re.compile(r"\b(?:ba|da|k|z)?sh(?: +-\w+){0,5} +-\w*c\s+$")
_IS_WINDOWS = sys.platform == "win32"


def system_shell(line: str, values: Mapping[str, str] = {}) -> tuple[list[str], dict[str, str]]:
    """The command and the variables that run a line in `sh`, or on Windows in PowerShell. `values` fill `{NAME}`."""
    if not _IS_WINDOWS:
        return posix_shell("sh", line, r"(?<!\$)\{([A-Z_]+[0-9]*)\}", values)
    used = {name: value for name, value in values.items() if f"{{{name}}}" in line}
    for name in used:
        line = line.replace(f"{{{name}}}", f"${{env:EVALENS_{name}}}")
    return ["powershell", "-NoProfile", "-Command", line], {f"EVALENS_{name}": value for name, value in used.items()}


def posix_shell(shell: str, line: str, mark: str, values: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """Group 1 of the pattern `mark` is a value's name. Only those that are used are set, as their size is limited."""
    variables = {}

    def refer(found: re.Match[str]) -> str:
        if found[1] not in values:
            return found[0]
        name = f"EVALENS_{found[1].upper()}"
        variables[name] = values[found[1]]
        return _reference(line[: found.start()], name)

    return [shell, "-c", re.sub(mark, refer, line)], variables


def _reference(before: str, name: str) -> str:
    """What gives a variable's value as one word, after this much of a line."""
    quote, start = _open_quote(before)
    if not quote:
        return f'"${{{name}}}"'
    if not _BEFORE_SCRIPT.search(before, 0, start):
        return f"${{{name}}}" if quote == '"' else f"'\"${{{name}}}\"'"
    # These quotes hold the script of another shell, which has to be the one that looks the variable up.
    if quote == "'":
        return _reference(before[start + 1 :], name).replace("'", "'\\''")
    return re.sub(r'["$\\]', r"\\\g<0>", _reference(re.sub(r'\\(["$\\`])', r"\1", before[start + 1 :]), name))


def _open_quote(text: str) -> tuple[str, int]:
    quote, start, is_escaped, in_comment = "", 0, False, False
    for index, character in enumerate(text):
        if in_comment or (character == "#" and not quote and not is_escaped and not text[index - 1 : index].strip()):
            in_comment = character != "\n"
        elif is_escaped or (character == "\\" and quote != "'"):
            is_escaped = not is_escaped
        elif character == quote:
            quote = ""
        elif not quote and character in "'\"":
            quote, start = character, index
    return quote, start
