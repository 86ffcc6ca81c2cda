"""Every kind of file that evalens reads gives the same results however an editor or a system has saved it."""

import json
import sys

import pytest

CHECK = '{"type": "equals", "value": "no"}'
PROJECTS = {
    "native": {
        "evalens.yaml": "targets:\n  mine: {type: echo}\n",
        "a.eval.yaml": """\
target: mine
prompts:
  only: {file: prompt.md}
cases:
  - id: lines
    input: |
      café
      007
    assert:
      - include: b.assert.yaml
  - include: c.cases.jsonl
  - include: d.cases.json
  - include: e.cases.yaml
  - {id: csv, each: f.csv, input: "{{ q }}", assert: [{type: json-schema, file: schema.json}]}
  - {id: tsv, each: g.tsv, input: "{{ q }}", assert: [{type: is-json}]}
  - {id: jsonl, each: h.jsonl, input: "{{ q }}", assert: [{type: is-json}]}
  - {id: talk, turns: [{include: i.turns.yaml}]}
""",
        "prompt.md": "[\n{{ input }}\n]",
        "b.assert.yaml": "- type: contains\n  value: 007\n",
        "c.cases.jsonl": f'{{"id": "c", "input": "é", "assert": [{CHECK}]}}\n',
        "d.cases.json": f'[\n{{"id": "d", "input": "dé",\n"assert": [{CHECK}]}}\n]\n',
        "e.cases.yaml": f"- id: e\n  input: eé\n  assert:\n    - {CHECK}\n",
        "f.csv": 'id,q\n007,"1,\n2"\n',
        "g.tsv": "id\tq\n007\t1\n",
        "h.jsonl": '{"q": "1"}\n{"q": "é"}\n',
        "i.turns.yaml": "- input: 1\n  assert:\n    - type: is-json\n",
        "schema.json": '{\n"maxItems": 1\n}\n',
    },
    "promptfoo": {
        "promptfooconfig.yaml": "providers: [echo]\nprompts: [file://prompt.txt]\n"
        "tests:\n  - file://a.csv\n  - file://b.yaml\n  - file://c.jsonl\n",
        "prompt.txt": "Say\n{{ q }}\n---\n{{ q }}\n",
        "a.csv": 'q,__expected\n"007\né",contains: 007\n',
        "b.yaml": f"- vars: {{q: é}}\n  assert:\n    - {CHECK}\n",
        "c.jsonl": f'{{"vars": {{"q": "c"}}, "assert": [{CHECK}]}}\n',
    },
    "agentv": {
        "evalens.yaml": "target: {type: echo}\n",
        "a.eval.yaml": f"tests:\n  - id: a\n    input: é\n    assertions:\n      - {CHECK}\n  - file://b.jsonl\n",
        "b.jsonl": f'{{"id": "b", "input": "no", "criteria": "Refuses.", "assertions": [{CHECK}]}}\n',
    },
    "hasna": {
        "evalens.yaml": "target: {type: echo}\n",
        "a.jsonl": '// Mine.\n{"id": "a", "input": "é", "assertions": [{"type": "contains", "value": "é"}]}\n',
    },
}
SAVED = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
}
ONE = "cases: [{input: '1', assert: [{type: is-json}]}]\n"


def results(project, files, save=str):
    for name, text in files.items():
        project.write(name, save(text).encode())
    assert [one for one in project.check() if one["severity"] == "error"] == []
    return [
        (one["case"], one["status"], one["output"], one["line"], [check["line"] for check in one["assertions"]])
        for one in project.run().results
    ]


@pytest.mark.parametrize("format", PROJECTS)
def test_a_bom_and_any_line_ends_change_no_result_and_no_line(project, format):
    clean = results(project, PROJECTS[format])
    assert {status for _, status, *_ in clean} <= {"passed", "failed"}
    for name, save in SAVED.items():
        assert results(project, PROJECTS[format], save) == clean, name


@pytest.mark.parametrize("saved", SAVED)
def test_a_secret_is_the_same_however_its_file_was_saved(project, saved):
    command = [sys.executable, "-c", "import sys; print(len(sys.argv[1]))", "${env:EVALENS_SAVED}"]
    project.write(".env", SAVED[saved]("EVALENS_SAVED=007 é\nOTHER=1\n").encode())
    project.suite(f"target: {json.dumps({'type': 'command', 'command': command})}\n{ONE}")
    assert project.run().result["output"].strip() == "5"


@pytest.mark.parametrize("saved", SAVED)
def test_a_mistake_in_toml_is_at_the_same_place_however_it_was_saved(project, saved):
    project.write("evalarc.toml", SAVED[saved]('# é\ncomand = ["python"]\n').encode())
    assert (2, "comand") in [(one["line"], one["text"]) for one in project.check()]


def test_a_bom_in_an_editors_text_moves_no_place(project, editor):
    editor.open("a.eval.yaml", "\ufefftarget: {type: echo}\r\ntrget: 1\r\n" + ONE)
    assert [one["text"] for one in editor.diagnostics("a.eval.yaml")] == ["trget"]


@pytest.mark.parametrize(
    ("settings", "suite", "rows"),
    [("evalens.YAML", "X.Eval.yml", "ROWS.CSV"), ("Evalens.yml", "été (copy 2)/試験 [1].EVAL.YAML", "my rows.Tsv")],
)
def test_names_may_have_capitals_spaces_and_any_letters(project, settings, suite, rows):
    project.write(settings, "target: {type: echo, name: mine}")
    path = project.write(suite, f"cases: [{{each: {rows}, input: '{{{{ q }}}}', assert: [{{type: is-json}}]}}]")
    (path.parent / rows).write_text("q\n1\n")
    assert project.check() == []
    for arguments in ((), (suite,), (f"{path}:1",)):
        assert project.run(*arguments).result["target"] == "mine"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["a.eval.yaml", "evalens.yaml", "rows.csv"])
def test_a_file_that_is_not_utf8_says_so_and_is_not_passed_over(project, name, encoding):
    files = {
        "a.eval.yaml": "target: {type: echo}\ncases: [{each: rows.csv, input: '{{ é }}', assert: [{type: is-json}]}]\n",
        "evalens.yaml": "# é\nconcurrency: 1\n",
        "rows.csv": "é\n1\n",
    }
    for one, text in files.items():
        project.write(one, text.encode(encoding if one == name else "utf-8"))
    assert f"`{name}` is not UTF-8, from line" in project.check("a.eval.yaml")[0]["message"]
    assert project.cli("run", "a.eval.yaml").exit_code == 2


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.cases.jsonl", '{"input": "a"}\n\ufeff{"input": "b"}', "two files were joined"),
        ("a.cases.json", '[{"input":\xa0"a"}]', "no-break space"),
        ("a.eval.yaml", "name:\xa0a\n\n\ncases: []", "no-break space"),
        ("evalarc.toml", 'command =\xa0["a"]', "no-break space"),
        ("evalarc.toml", '```toml\ncommand = ["a"]\n```', "code fence"),
    ],
)
def test_what_pasting_leaves_in_a_file_is_named(project, name, text, words):
    project.write(name, text)
    assert any(words in one["message"] for one in project.check(name))
