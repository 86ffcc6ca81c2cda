"""Completion and hover, in files that are half written."""

import json
from textwrap import dedent
from typing import get_args

import pytest

from evalens.model.assertions import AnyAssertion
from support.editor import CURSOR, Editor
from support.project import Project

TYPES = [name for spec in get_args(AnyAssertion) for name in get_args(spec.model_fields["type"].annotation)]
SUITE, YAML, JSON, JSONL = "a.eval.yaml", "a.cases.yaml", "a.cases.json", "a.cases.jsonl"
CASE = "cases:\n  - input: x\n"
KINDS = {"key": 10, "value": 20, "snippet": 15, "file": 17, "folder": 19, "variable": 6}


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    """Each test replaces the whole text of its file, so they can share a server."""
    project = Project(tmp_path_factory.mktemp("completion"))
    project.write("evalens.yaml", "target: bot\njudge: bot\nembeddings: {model: m}\ntargets: {bot: {type: echo}}")
    project.write("rows.csv", "city,Ticket Text\nRome,Hi\n")
    project.write("style.assert.yaml", "- type: is-json\n")
    project.write("log-in.turns.yaml", "- input: Hi\n")
    project.write("data/more.cases.jsonl", "")
    project.write("prompt.md", "Answer: {{ input }}")
    for name in ("app.py", "checks.py", "check.js", "comparator.cc"):
        project.write(name, "")
    editor = Editor(project)
    yield editor
    editor.stop()


def labels(items, kind):
    return {item["label"] for item in items if item["kind"] == KINDS[kind]}


def pick(items, label, kind):
    (item,) = (item for item in items if item["label"] == label and item["kind"] == KINDS[kind])
    return item


def in_every_syntax(block, flow, as_json):
    """One case in each way of writing it, after a case that is whole."""
    whole = '{"input": "x"}'
    return [
        pytest.param(SUITE, CASE + "  - " + block.replace("\n", "\n    "), id="block"),
        pytest.param(SUITE, CASE + "  - " + flow, id="flow"),
        pytest.param(YAML, f"[{whole},\n {flow}", id="flow list"),
        pytest.param(JSON, f"[\n  {whole},\n  {as_json}", id="json"),
        pytest.param(JSONL, f"{whole}\n{as_json}\n{whole.replace('x', 'y')}", id="jsonl"),
    ]


@pytest.mark.parametrize(("name", "text"), in_every_syntax("id: a\nin‸", "{id: a, in‸", '{"id": "a", "in‸'))
def test_a_case_is_offered_the_keys_that_it_lacks(editor, name, text):
    items = editor.complete(name, text)
    assert {"input", "assert", "turns", "each"} <= labels(items, "key")
    assert labels(items, "key").isdisjoint({"id", "type", "target", "include"})
    assert "What is sent" in pick(items, "input", "key")["documentation"]["value"]
    written = '"input": ' if '"in' + CURSOR in text else "input: "
    assert editor.accept(name, pick(items, "input", "key")) == text.replace('"in‸', "in‸").replace("in‸", written)


@pytest.mark.parametrize(
    ("name", "text"),
    in_every_syntax(
        "assert:\n  - type: regex\n    ‸", "{assert: [{type: regex, ‸}]}", '{"assert": [{"type": "regex", ‸'
    ),
)
def test_an_assertion_is_offered_the_keys_of_its_type(editor, name, text):
    found = labels(editor.complete(name, text), "key")
    assert found == {"value", "ignore_case", "flags", "of", "path", "extract", "label", "weight", "required"}


@pytest.mark.parametrize(
    ("name", "text"), in_every_syntax("assert:\n  - type: co‸", "{assert: [{type: co‸", '{"assert": [{"type": "co‸"}]}')
)
def test_types_come_with_their_docs(editor, name, text):
    items = editor.complete(name, text)
    assert labels(items, "value") == set(TYPES)
    assert "at least one of these" in pick(items, "contains-any", "value")["documentation"]["value"]
    assert editor.accept(name, pick(items, "contains", "value")) == text.replace("co‸", "contains")


@pytest.mark.parametrize(("name", "text"), in_every_syntax("aggregation: ‸", "{aggregation: ‸}", '{"aggregation": ‸}'))
def test_the_values_of_an_enum_come_with_their_docs(editor, name, text):
    items = editor.complete(name, text)
    assert [item["label"] for item in items] == ["mean", "min", "max"]
    assert "scores combine" in items[1]["documentation"]["value"]
    assert editor.accept(name, items[1]) == text.replace(CURSOR, '"min"' if "json" in name else "min")


@pytest.mark.parametrize(
    ("name", "text"),
    in_every_syntax("input: x\nassert:\n  - ‸", "{input: x, assert: [‸]}", '{"input": "x", "assert": [‸]}')
    + in_every_syntax("input: x\nassert:\n  ‸", "{input: x, assert: [{‸}]}", '{"input": "x", "assert": [{"‸"}]}'),
)
def test_each_type_of_assertion_has_a_snippet_that_is_valid(editor, name, text):
    text += "]" * (text[0] == "[")
    assert labels(editor.complete(name, text), "snippet") >= set(TYPES)
    for label in TYPES:
        written = editor.accept(name, pick(editor.complete(name, text), label, "snippet"))
        assert label in written
        # The case before it has nothing to check, and the example of a schema accepts any object.
        assert [one["message"] for one in editor.diagnostics(name) if one["code"] != "checks-nothing"] == [], written


@pytest.mark.parametrize(
    ("name", "text", "label"),
    [
        (SUITE, "cases:\n  - ‸", "case"),
        (SUITE, "cases:\n  ‸", "case"),
        (SUITE, "cases: [‸]", "case"),
        (YAML, "‸", "case"),
        (JSON, "[‸]", "case"),
        (JSON, "[\n  {‸}\n]", "case"),
        (JSONL, "‸", "case"),
        (SUITE, "cases:\n  - turns:\n      - ‸", "turn"),
        (SUITE, "cases:\n  - {turns: [‸]}", "turn"),
        (JSON, '[{"turns": [‸]}]', "turn"),
        (JSONL, '{"turns": [‸]}', "turn"),
        ("b.turns.yaml", "- ‸", "turn"),
        (SUITE, "target:\n  ‸\ncases: [{input: x, assert: [{type: is-json}]}]", "python"),
        (SUITE, "target: ‸\ncases: [{input: x, assert: [{type: is-json}]}]", "http"),
    ],
)
def test_a_case_a_turn_and_a_target_have_snippets_that_are_valid(editor, name, text, label):
    written = editor.accept(name, pick(editor.complete(name, text), label, "snippet"))
    assert "input" in written
    assert editor.diagnostics(name) == [], written


@pytest.mark.parametrize(
    "text", ["target: ‸", "target: [b‸]", "target:\n  - ‸", "judge: b‸", "{target: ‸", 'target: "‸"']
)
def test_targets_are_offered_by_name(editor, text):
    assert labels(editor.complete(SUITE, text), "value") == {"bot"}


@pytest.mark.parametrize(
    ("name", "text"),
    in_every_syntax("assert:\n  - include: s‸", "{assert: [{include: s‸}]}", '{"assert": [{"include": "s‸"}]}'),
)
def test_an_include_is_offered_folders_and_the_files_of_its_kind(editor, name, text):
    items = editor.complete(name, text)
    assert (labels(items, "file"), labels(items, "folder")) == ({"style.assert.yaml"}, {"data/"})
    assert editor.accept(name, pick(items, "style.assert.yaml", "file")) == text.replace("s‸", "style.assert.yaml")


@pytest.mark.parametrize(
    ("text", "wanted", "unwanted"),
    [
        (CASE + "  - include: data/‸", "more.cases.jsonl", "style.assert.yaml"),
        (CASE + "    each: ‸", "rows.csv", "app.py"),
        (CASE + "    turns: [{include: ‸}]", "log-in.turns.yaml", "rows.csv"),
        ("cases:\n  - input: {file: ‸}", "prompt.md", SUITE),
        ("target: {type: python, function: ‸}", "app.py", "check.js"),
    ],
)
def test_other_paths_are_offered_what_fits_them(editor, text, wanted, unwanted):
    found = labels(editor.complete(SUITE, text), "file")
    assert wanted in found
    assert unwanted not in found


@pytest.mark.parametrize(
    ("name", "text"),
    in_every_syntax(
        'vars: {tone: calm}\neach: rows.csv\ninput: "Hi {{ ‸',
        '{vars: {tone: calm}, input: "Hi {{ ‸ }}", each: rows.csv}',
        '{"vars": {"tone": "calm"}, "each": "rows.csv", "input": "Hi {{ ‸ }}"}',
    ),
)
def test_a_template_is_offered_variables_and_columns(editor, name, text):
    items = editor.complete(name, text)
    assert {item["label"] for item in items} == {"tone", "city", "Ticket Text", "vars"}
    assert editor.accept(name, pick(items, "Ticket Text", "variable")) == text.replace(CURSOR, "vars['Ticket Text']")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("cases:\n  - vars: {a: 1}\n    input: |\n      Hi\n      {{ ‸", {"a", "vars"}),
        (CASE + "    expected: y\n    assert: [{type: equals, value: '{{ ‸", {"input", "expected", "vars"}),
        ("prompts:\n  p: '{{ ‸ }}'\n" + CASE + "    vars: {a: 1}", {"a", "input", "vars"}),
        ("target: {type: http, body: '{{ ‸ }}'}\n" + CASE, {"input", "vars", "messages", "session"}),
        ("cases:\n  - id: '{{ ‸ }}'", set()),
    ],
)
def test_the_variables_depend_on_the_place(editor, text, names):
    assert {item["label"] for item in editor.complete(SUITE, text)} == names


def test_a_suite_is_not_offered_keys_that_come_after_its_cases(editor):
    found = labels(editor.complete(SUITE, f"‸\n{CASE}  - input: y\nrepeat: 2\n"), "key")
    assert "target" in found
    assert found.isdisjoint({"cases", "repeat"})


@pytest.mark.parametrize("text", [CASE + "    # in‸", "cases:\n  - input: Hello wor‸", CASE + "    nonsense:\n      ‸"])
def test_nothing_is_offered_in_comments_and_free_text(editor, text):
    assert [item["label"] for item in editor.complete(SUITE, text)] == []


def test_a_client_without_snippets_gets_plain_text(start_editor):
    editor = start_editor(snippets=False)
    item = pick(editor.complete(SUITE, CASE + "    assert:\n      - ‸"), "contains", "snippet")
    assert editor.accept(SUITE, item).endswith("      - type: contains\n        value: 14 days")


@pytest.mark.parametrize(
    ("name", "text"),
    in_every_syntax(
        "assert:\n  - type: regex\n    flags: m",
        "{assert: [{type: regex, flags: m}]}",
        '{"assert": [{"type": "regex", "flags": "m"}]}',
    ),
)
def test_hover_shows_the_docs_of_a_key_and_of_a_type(editor, name, text):
    editor.complete(name, text + CURSOR)
    for word, docs in (("fl‸ags", "crosses lines"), ("‸assert", "What must be true"), ("reg‸ex", "A pattern matches")):
        found = editor.request("textDocument/hover", **editor.at(name, word))
        assert docs in found["contents"]["value"]
        assert editor.text(name, found["range"]) == word.replace(CURSOR, "")


VALID = {
    "id": "é🙂",
    "vars": {"a": [1]},
    "turns": [{"input": "{{ a }}", "assert": [{"type": "length", "max": 1}, {"include": "style.assert.yaml"}]}],
}
WHOLE = {
    SUITE: dedent("""\
        # A comment.
        target: [bot, {type: http, url: "http://a/{{ input }}", body: {m: "{{ messages }}"}}]
        prompts:
          p: [{role: user, content: {file: prompt.md}}]
        cases:
          - id: é🙂
            each: rows.csv
            turns:
              - input: |
                  Hi {{ vars['Ticket Text'] }}
                assert: &checks
                - type: contains
                  value: '{{ city }}'
          - {input: x, vars: {city: y}, assert: *checks}
        assert:
          - {type: contains, value: "{{ input }}"}
        """),
    JSON: json.dumps([VALID, VALID | {"id": "b", "repeat": 2}], indent=1, ensure_ascii=False),
    JSONL: json.dumps(VALID) + "\n" + json.dumps(VALID | {"id": "b", "repeat": 2}),
    "evalens.yml": "targets:\n  a: {type: http, url: 'http://a', body: '{{ input }}'}\ntarget: [a]\n",
    "b.assert.yaml": "- type: contains\n  value: '{{ input }}'\n",
}


@pytest.mark.parametrize("name", WHOLE)
def test_every_prefix_of_a_valid_file_gets_an_answer(editor, name):
    text, offered = WHOLE[name], 0
    editor.complete(name, CURSOR)
    for length, character in enumerate(text):
        editor.splice(name, length, length, character)
        where = {"textDocument": editor.document(name), "position": editor.position(name, length + 1)}
        offered += bool(editor.request("textDocument/completion", **where)["items"])
        editor.request("textDocument/hover", **where)
    assert offered > len(text) / 5
    assert editor.diagnostics(name) == []
