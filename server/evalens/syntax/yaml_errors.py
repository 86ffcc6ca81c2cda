"""Says in plain words what YAML could not read, or would read as something else."""

from __future__ import annotations

import re

import yaml

from evalens.syntax.spans import Finding
from evalens.syntax.values import FENCE, NO_BREAK_SPACE, TOO_DEEP

_QUOTE_IT = "Put the whole value in quotes."
# The cause of an error is looked for this close to it, so that a long line costs no more.
_NEAR = 200
_BEFORE_VALUE = re.compile(r" *(?:- +)*(?:[\w.-]+: +)?")
_BARE_TEMPLATE = re.compile(r"""(?:^|: +|[\[,] *|- +)([^"'\[{},:\n]*\{[{%].*?[}%]\})""")
_PAIR, _IN_FLOW = r"\[[^\]\n]*\]|(?<=\$)\{[^}\n]*\}", r"(?!: )[^\[\]{},\n]"
_BRACKETS_IN_FLOW = re.compile(
    rf"""(?:: +|[\[,] *)((?![\s"'])(?:{_IN_FLOW})++(?:{_PAIR})(?:{_PAIR}|{_IN_FLOW})*(?<! ))"""
)
_ODD_SPACE = re.compile(r"^ *(?:- +)*(?:-|\w+:)?(\xa0)", re.MULTILINE)
_COMMENT = re.compile(r"\s+#\s")
_PROBLEMS = {
    "could not find expected ':'": "A key needs a `:` and a space after it.",
    "found unexpected end of stream": "This quote is never closed.",
    "found unknown escape character": (
        "In double quotes a backslash starts an escape, and this is not one. Use single quotes, or write `\\\\`."
    ),
    "found invalid Unicode character escape code": "This escape is no whole character. Type the character itself.",
    "did not find expected ',' or ']'": "This list needs a `,` or a closing `]`.",
    "did not find expected ',' or '}'": "This mapping needs a `,` or a closing `}`.",
    "did not find expected node content": "A value or a closing bracket is missing here.",
    "block sequence entries are not allowed in this context": (
        "A list starts on its own line. If this is text, put it in quotes."
    ),
}
_INDENTATION = "This line is not indented like the keys or items that it belongs with."


def explain(error: yaml.MarkedYAMLError, text: str) -> Finding:
    """libyaml says what it expected. This looks at the line for what the writer probably did."""
    problem, context = error.problem or "", error.context or ""
    at = error.problem_mark.index if error.problem_mark else 0
    never_closed = "flow" in context and not text[at:].strip()
    if error.context_mark and (never_closed or "simple key" in context or "end of stream" in problem):
        at = error.context_mark.index
    at = min(at, len(text.rstrip()))
    if "nesting depth" in problem:
        return Finding("limit", TOO_DEEP, offsets=(at, at + 1))
    start, end = _line_around(text, at)
    value_at = _BEFORE_VALUE.match(text, start, end).end()  # type: ignore[union-attr]
    value, first = text[value_at:end], end - len(text[start:end].lstrip())

    if "\t" in text[start:first]:
        return Finding("syntax", "YAML indents with spaces, and this line has a tab.", offsets=(start, first))
    if text.startswith("```", start):
        return Finding("syntax", FENCE, offsets=(start, end))
    # A key with such a space after it starts a text, which runs on until a later key shows that it cannot.
    if odd := _ODD_SPACE.search(text, max(0, start - _NEAR) if at <= value_at else start, end):
        return Finding("syntax", NO_BREAK_SPACE, offsets=odd.span(1))
    if value.startswith(("{{", "{%")):
        return _bare_template((value_at, end))
    # In `$.a[*]`, the `*` is read as an alias.
    if ("flow" in context and not never_closed) or ("alias" in context and text.startswith("[*]", at - 2)):
        if found := _around(_BARE_TEMPLATE, text, start, end, at):
            return _bare_template(found)
        if found := _around(_BRACKETS_IN_FLOW, text, start, end, at):
            return _misread(f"Inside `{{ }}` or `[ ]`, a bracket ends an unquoted value. {_QUOTE_IT}", found)
    if at >= value_at and value.startswith(tuple("*&!@`%|>")):
        return _misread(
            f"A value that starts with `{value[0]}` means something else in YAML. {_QUOTE_IT}", (value_at, end)
        )
    if "mapping values" in problem and text[start:value_at].rstrip().endswith(":"):
        return _misread(f"YAML reads a `:` and a space inside a value as another key. {_QUOTE_IT}", (value_at, end))
    if problem in _PROBLEMS:
        return Finding("syntax", _PROBLEMS[problem], offsets=(at, at + 2 if "escape" in problem else max(end, at)))
    if at > value_at and value.startswith(tuple("\"'[{")):
        closer = "quote" if value[0] in "\"'" else "bracket"
        return _misread(
            f"YAML ends this value at its closing {closer}, but more text follows. {_QUOTE_IT}", (value_at, end)
        )
    if "did not find expected" in problem or "mapping values" in problem:
        return Finding("syntax", _INDENTATION, offsets=(first, end))
    return Finding("syntax", f"YAML cannot read this: {problem}.", offsets=(at, max(end, at)))


def collection_as_key(text: str, at: int) -> Finding:
    """Mostly it is a template with no quotes: YAML reads `{{ x }}` as a mapping whose key is `{ x }`."""
    start, end = _line_around(text, at)
    if text.startswith("{{", at - 1):
        closer = text.rfind("}}", at, end)
        whole_value = _BEFORE_VALUE.fullmatch(text, start, at - 1)
        return _bare_template((at - 1, end if whole_value or closer < 0 else text.index("}}", at) + 2))
    return Finding("syntax", "A key must be text, not a list or a mapping.", offsets=(at, end))


def dropped_comment(text: str, start: int, at: int) -> Finding:
    end = _line_around(text, at)[1]
    advice = "Put the whole value in quotes or, if it is a comment, put a space after the `#`."
    return _misread(
        f"YAML reads `{text[at:end].split()[0]}` as the start of a comment, and drops it. {advice}", (start, end)
    )


def dropped_tag(text: str, at: int) -> Finding:
    end = _line_around(text, at)[1]
    return _misread(f"YAML reads `{text[at:end].split()[0]}` as a tag, and drops it. {_QUOTE_IT}", (at, end))


def dropped_anchor(name: str, offsets: tuple[int, int]) -> Finding:
    return _misread(f"YAML reads `&{name}` as an anchor and drops it, and no `*{name}` uses it. {_QUOTE_IT}", offsets)


def unknown_alias(name: str, offsets: tuple[int, int]) -> Finding:
    message = f"YAML reads `*{name}` as an alias, and no whole value above is marked `&{name}`."
    return _misread(f"{message} If it is text, put it in quotes.", offsets)


def split_at_comma(offsets: tuple[int, int]) -> Finding:
    message = "Inside `{ }` a comma ends the value, and what follows it has no `:`."
    return _misread(f"{message} If it is all one text, put it in quotes.", offsets)


def _bare_template(offsets: tuple[int, int]) -> Finding:
    return _misread(f"YAML reads a bare `{{` as the start of a mapping, not of a template. {_QUOTE_IT}", offsets)


def _misread(message: str, offsets: tuple[int, int]) -> Finding:
    return Finding("misread", message, offsets=offsets)


def _line_around(text: str, at: int) -> tuple[int, int]:
    """Without a comment at its end."""
    start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at)
    end = len(text) if end < 0 else end
    comment = _COMMENT.search(text, at, min(end, at + 2000))
    return start, start + len(text[start : comment.start() if comment else end].rstrip())


def _around(pattern: re.Pattern[str], text: str, start: int, end: int, at: int) -> tuple[int, int] | None:
    """The pattern's group that holds offset `at`."""
    spans = (found.span(1) for found in pattern.finditer(text, max(start, at - _NEAR), min(end, at + _NEAR)))
    return next((span for span in spans if span[0] <= at <= span[1]), None)
