"""Any sequence of edits leaves a file as a fresh read of the same text would."""

import json
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from evalens.project.loading import diagnose
from evalens.project.workspace import Workspace

CASE = {"id": "a", "input": "é🙂", "assert": [{"type": "contains", "value": "x"}]}
SUITE = """\
# A comment.
target: {type: echo}
assert: [&short {type: length, max: 9}]
cases:
  - id: a
    input: &hello hello
    assert:
      - type: contains
        value: "{{ x }}"

  # Another.
  - {id: b, input: *hello, vars: {x: 1}, assert: [*short]}
  - input: |
      two
      lines
  - input: same
  - input: same
repeat: 2
"""
TEXTS = {
    "a.eval.yaml": SUITE,
    "flow.eval.yaml": "target: {type: echo}\ncases: [{id: a, input: &x x},\n  {id: b,\n input: *x}]\nrepeat: 2\n",
    "a.cases.yaml": "---\n- id: a\n  input: x\n- id: b\n  turns:\n  - input: y\n- input: z\n",
    "a.cases.jsonl": "\n".join(json.dumps(CASE | {"id": name}, ensure_ascii=False) for name in "abc") + "\n",
    "a.cases.json": json.dumps([CASE, CASE | {"id": "b"}], indent=1),
    "rows.csv": 'id,x\na,1\nb,"two\nlines"\n\nc,3\n',
}
TYPED = [
    *(
        "",
        "",
        "\n",
        "\n",
        "\r\n",
        " ",
        "  ",
        "\t",
        "-",
        "- ",
        "  - ",
        ":",
        ": ",
        ",",
        "#",
        " #x",
        '"',
        "'",
        "[",
        "]",
        "{",
        "}",
    ),
    *("a", "b", "|", "\u2028", "🙂", "*hello", "&hello ", "*short", "cases:", "\ncases:\n", "\n---\n", "\nkey: 1\n"),
    *("\n  - id: a\n    input: x\n", "  - input: same\n", json.dumps(CASE) + "\n", "{{ y }}"),
]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 999), st.sampled_from([0, 0, 0, 1, 1, 2, 5, 30, 90]), st.sampled_from(TYPED), st.booleans()
    ),
    min_size=1,
    max_size=12,
)
FOLDER = Path(__file__).parent / "not on disk"


def opened(name, text):
    workspace = Workspace([FOLDER])
    workspace.open(FOLDER / name, text)
    if name.endswith(".csv"):
        name = "user.eval.yaml"
        workspace.open(
            FOLDER / name,
            "target: {type: echo}\ncases:\n- {each: rows.csv, input: '{{ x }}', assert: [{type: is-json}]}",
        )
    workspace.link(FOLDER / name)
    return workspace, FOLDER / name


def reading(workspace, suite):
    link = workspace.link(suite)
    entries = [
        (source.unique_id(entry), entry.block.start, entry.block.marker(()).span, repr(entry.block.value), entry.spec)
        for source in link.sources
        for entry in (source.head, *source.entries)
    ]
    cases = [(case.id, len(case.errors), len(case.all_assertions)) for case in link.linked.suite().cases]
    return (
        entries,
        cases,
        sorted((one.line, one.column, one.end_line, one.end_column, one.code) for one in diagnose(workspace, [link])),
    )


@pytest.mark.parametrize("name", TEXTS)
# Shrinking a failure takes minutes.
@settings(derandomize=True, max_examples=150, deadline=None, database=None, phases=[Phase.generate])
@given(edits=EDITS)
def test_edits_give_the_same_result_as_a_fresh_read(name, edits):
    text, path = TEXTS[name], FOLDER / name
    workspace, suite = opened(name, text)
    for at, length, typed, as_whole_text in edits:
        start = at % (len(text) + 1)
        before, removed, after = text[:start], text[start : start + length], text[start + length :]
        text = before + typed.replace("\r\n", "\n") + after
        if as_whole_text:
            workspace.replace(path, text)
        else:
            start, end = ((part.count("\n"), len(part.rpartition("\n")[2])) for part in (before, before + removed))
            workspace.edit(path, start, end, typed)
        for source in workspace.behind(path):
            source.catch_up()
        assert workspace.buffer(path).text == text
        assert reading(workspace, suite) == reading(*opened(name, text))


def test_twins_in_other_files_follow_the_edits_of_each():
    workspace, suite = Workspace([FOLDER]), FOLDER / "a.eval.yaml"
    for name in "abc":
        workspace.open(FOLDER / f"{name}.cases.jsonl", json.dumps(CASE | {"id": name, "input": name}))
    includes = [{"include": f"{name}.cases.jsonl"} for name in "abc"]
    workspace.open(suite, f"target: {{type: echo}}\ncases: {json.dumps(includes)}")

    def twins_after(name, **keys):
        workspace.replace(FOLDER / f"{name}.cases.jsonl", json.dumps(CASE | {"id": name, "input": name} | keys))
        link = workspace.link(suite)
        return [(one.source.path.name[0], one.finding.code) for one in link.linked.findings]

    assert twins_after("a") == []
    assert twins_after("a", id="c") == [("c", "duplicate-id")]
    assert twins_after("b", input="c") == [("c", "duplicate-id"), ("c", "duplicate-case")]
    assert twins_after("a") == [("c", "duplicate-case")]
    assert twins_after("c", id="b", input="z") == [("c", "duplicate-id")]
    assert twins_after("c", input="z") == []


def test_a_suite_follows_the_buffers_and_the_files_that_it_includes(project, editor):
    def codes():
        return [one["code"] for one in editor.diagnostics("a.eval.yaml")]

    project.write("a.assert.yaml", "- type: is-json")
    editor.open("a.eval.yaml", "target: {type: echo}\ncases: [{input: x, assert: [{include: a.assert.yaml}]}]")
    editor.open("a.assert.yaml")
    assert codes() == []
    editor.replace("a.assert.yaml", "- type: is-json", "")
    assert "checks-nothing" in codes()
    editor.close("a.assert.yaml")
    assert codes() == []
    (project.root / "a.assert.yaml").unlink()
    editor.until(lambda: codes() == ["missing-file"])


def test_an_edit_after_a_line_separator_lands_in_its_own_row(project, editor):
    project.write("evalens.yaml", "target: {type: echo}")
    rows = [CASE | {"input": "a\u2028b"}, CASE | {"id": "b", "input": "🙂x"}]
    editor.open("a.cases.jsonl", "\n".join(json.dumps(row, ensure_ascii=False) for row in rows))
    editor.replace("a.cases.jsonl", 'x", "assert"', 'x", "asert"')
    (found,) = editor.diagnostics("a.cases.jsonl")
    assert (found["text"], found["range"]["start"]["line"]) == ('"asert"', 1)


@pytest.mark.parametrize("name", ["a.eval.yaml", "a.cases.jsonl"])
def test_an_edit_reads_one_case_again(name):
    workspace, path = opened(name, TEXTS[name])
    source = workspace.link(path).linked.source
    before = source.entries
    workspace.edit(path, (before[1].block.line, 12), (before[1].block.line, 12), "x")
    workspace.edit(path, (0, 0), (0, 0), "\n" if name.endswith(".yaml") else " ")
    assert not workspace.behind(path)
    assert source.entries[2:] == before[2:]
    assert source.entries[1] is not before[1]


def test_a_case_is_compared_with_the_suites_assertions_as_either_is_edited():
    own = "- {input: %s, assert: [{type: %s, value: x}]}\n"
    text = "target: {type: echo}\nassert: [{type: contains, value: x}]\ncases:\n"
    text += own % ("a", "contains") + own % ("b", "not-contains") + own % ("c", "contains")
    workspace, path = opened("a.eval.yaml", text)

    def found(old="", new=""):
        workspace.replace(path, workspace.buffer(path).text.replace(old, new, 1))
        for source in workspace.behind(path):
            source.catch_up()
        return sorted((one.line, one.code) for one in diagnose(workspace, [workspace.link(path)]))

    assert found() == [(4, "duplicate-assertion"), (5, "contradiction"), (6, "duplicate-assertion")]
    assert found("a, assert: [{type: ", "a, assert: [{type: not-")[:2] == [(4, "contradiction"), (5, "contradiction")]
    assert found("c, assert: [{type: contains", "c, assert: [{type: regex") == [(n, "contradiction") for n in (4, 5)]
    assert found("value: x", "value: y") == []


@pytest.mark.parametrize(
    ("name", "head", "line"),
    [
        (
            "a.eval.yaml",
            "target: {type: echo}\nassert: [{type: is-json}]\ncases:\n",
            "- {input: 'N', expected: x, assert: [{type: is-json}, {type: contains, value: 'N'}]}\n",
        ),
        ("a.jsonl", "", '{"id": "N", "input": "x", "adapter": {"type": "cli", "command": "echo N"}}\n'),
    ],
)
def test_what_a_keystroke_links_does_not_grow_with_the_cases(name, head, line):
    def work(cases):
        workspace, path = opened(name, head + "".join(line.replace("N", str(number)) for number in range(cases)))
        linked = workspace.link(path).linked
        assert sum(len(one.entries) for one in linked.findings) >= cases
        return len(linked.source.groups), len(linked.findings)

    assert work(3) == work(100)
