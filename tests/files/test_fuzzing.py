"""Seeded edits of each kind of text: no crash, no place outside the text, and no value that a library reads otherwise.

FUZZ_ROUNDS makes it run longer.
"""

import json
import os
import random
import re
import tomllib

import pytest
import yaml

from evalens.syntax.buffer import Buffer
from evalens.syntax.cursor import find_cursor
from evalens.syntax.document import Document
from evalens.syntax.json_language import JSON, JSONL
from evalens.syntax.table_language import CSV, TSV
from evalens.syntax.toml_language import TOML
from evalens.syntax.values import typed
from evalens.syntax.yaml_language import YAML

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "150"))
CASE = {"id": "a", "input": 'é🙂 "x" [y]', "assert": [{"type": "contains", "value": "x"}, {"type": "regex"}]}
ITEMS = """\
- id: a
  input: &hello hello
  assert:
    - type: contains  # A comment.
      value: "x
        y"
    - &short {type: length, max: 9}

- {id: b, input: *hello, assert: [*short,
    {type: regex}]}
-
  input: |
    two
    - lines
  turns:
  - input: 'it''s'
"""
ROWS = 'Title\n\nid,x,n\n,,ms\na,"b, ""c""",1\nb,"two\nlines",2\n\nTotal,,3\n'
SAMPLES = {
    "suite": (YAML, ("cases",), f"target: {{type: echo}}\ncases:\n{ITEMS}repeat: 2\n"),
    "indented": (YAML, ("cases",), re.sub("(?m)^", "  ", f"name: a\ncases:\n{ITEMS}repeat: 2")),
    "flow": (YAML, ("cases",), "a: b\ncases: [{id: a, input: &x x}, plain,\n  {id: b,\n input: [{c: *x}]}]\nd: e\n"),
    "dumped": (
        YAML,
        ("cases",),
        json.dumps({"a": [1], "cases": [CASE, 1, CASE], "b": None}, indent=1, ensure_ascii=False),
    ),
    "list": (YAML, (), f"---\n{ITEMS}"),
    "whole": (YAML, None, f"targets:\n{ITEMS}"),
    "json": (JSON, (), json.dumps([CASE, 1, CASE], indent=1)),
    "json suite": (JSON, ("cases",), json.dumps({"a": [1], "cases": [CASE, CASE], "b": None})),
    "jsonl": (JSONL, (), f"{json.dumps(CASE, ensure_ascii=False)}\n\n" * 3),
    "csv": (CSV, (), ROWS),
    "tsv": (TSV, (), ROWS.replace(",", "\t")),
    "toml": (TOML, ("jobs",), 'a.b = "c"\n[[jobs]]\nid = "a"\nn = [1, {x = 2}]\n[jobs.m]\nt = """\n"""\n[[jobs]]\n'),
    "inline toml": (TOML, ("jobs",), "jobs = [{id = 'a'}, # one\n  {id = 'b', n = [1]}]\n[more]\nx = 1\n"),
}
# Characters that it breaks lines at or refuses, merges, explicit keys, and an anchor that is given again.
UNLIKE_PYYAML = "(?s)[\0\x85\u2028\ufeff?]|<<|(&\\w+).*\\1"
TYPED = [
    *"\n\n\n  \t-:,;#\"'[]{}|>&*!?%=.\\a1\r\0\x85\xa0\u2028\ufeff🙂",
    *("", "", "", "\r\n", "- ", "\n- ", "\n  - ", ": ", " #x", "? ", "<<: ", "*hello", "&hello ", "!!str ", "\\ud83d"),
    *("\n---\n", "\n...\n", "\ncases:\n", "\nkey: 1\n", "\n[[jobs]]\n", '"""', "NaN", "sep=", "[" * 70, "{{ y }}"),
]


def parsed(language, list_path, buffer):
    document = Document(buffer, language, list_path)
    document.adopt(document.plan(buffer.lines, buffer.last_edit))
    return document


def position_at(text, offset):
    return text.count("\n", 0, offset), offset - text.rfind("\n", 0, offset) - 1


def edited(name, seed):
    """The document after each of a few edits, which it has followed as the editor's would."""
    language, list_path, text = SAMPLES[name]
    chance, document = random.Random(f"{name} {seed}"), parsed(language, list_path, Buffer(text))
    for _ in range(chance.randint(1, 5)):
        start = chance.randint(0, len(text))
        end = min(len(text), start + chance.choice([0, 0, 0, 1, 1, 3, 20]))
        new = chance.choice(TYPED) if chance.random() < 0.9 else text[chance.randint(0, len(text)) :][:30]
        document.buffer.edit(position_at(text, start), position_at(text, end), new)
        text = text[:start] + re.sub("\r\n?", "\n", new) + text[end:]
        assert document.buffer.text == text
        if document.follow_edit() is None:
            document.adopt(document.plan(document.buffer.lines, document.buffer.last_edit))
        yield document, position_at(text, start)


def summary(document):
    blocks = (document.frame, *document.items)
    return [(block.start, block.text, repr(block.value), block.parsed.findings) for block in blocks]


def check_places(document):
    buffer = document.buffer
    for block in (document.frame, *document.items):
        for finding in block.parsed.findings:
            start, end = block.span_of(finding)
            assert (buffer.clamp(start), buffer.clamp(end)) == (start, end)
        if block.is_item:
            assert buffer.between(*block.span_at((0, len(block.text)))) == block.text
        for path, node in block.index.items() if block.parsed.readable else ():
            if node.key:
                assert buffer.between(*block.marker(path, "key").span) == block.text[slice(*node.key)]
            if path and node.start < node.end and not block.parsed.findings:
                assert block.line_of(path) == block.marker(path).span.start[0]


def as_read(document):
    """The whole file's value, with the items back in their list."""
    value, items = document.frame.value, [block.value for block in document.items]
    if not items:
        return value
    return value | {document.list_path[0]: items} if document.list_path else items


def shape(value):
    """Its lists, mappings and keys. Libraries differ in what they make of a scalar."""
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    return [shape(item) for item in value] if isinstance(value, list) else None


def check_value(document):
    text, name = document.buffer.text, document.language.name
    if any(block.parsed.findings for block in (document.frame, *document.items)) or not text.strip():
        return
    if name == "json":
        assert typed(as_read(document)) == json.loads(text) or re.search(r"-0|\d[eE]", text)
    elif name == "jsonl":
        assert typed(as_read(document)) == [json.loads(line.rstrip()) for line in text.split("\n") if line.strip()]
    elif name == "toml" and not (document.items and document.frame.value.get("jobs")):
        assert as_read(document) == tomllib.loads(text)
    elif name == "yaml" and not re.search(UNLIKE_PYYAML, text):
        assert shape(as_read(document)) == shape(yaml.load(text, yaml.CBaseLoader))


@pytest.mark.parametrize("name", SAMPLES)
def test_edited_text_is_read_soundly(name):
    for seed in range(ROUNDS):
        for document, cursor in edited(name, seed):
            text = document.buffer.text
            try:
                if not text.startswith("\ufeff"):
                    assert summary(document) == summary(parsed(document.language, document.list_path, Buffer(text)))
                check_places(document)
                check_value(document)
                if document.language.name in ("yaml", "json", "jsonl"):
                    find_cursor(document, cursor)
            except Exception as error:
                error.add_note(f"Seed {seed}: {text!r}")
                raise
