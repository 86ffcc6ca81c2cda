"""Symbols, definitions, references, folding and links."""

import pytest

SUITE = "a.eval.yaml"
NESTED = {"textDocument": {"documentSymbol": {"hierarchicalDocumentSymbolSupport": True}}}
FILES = {
    "evalens.yaml": """
        targets:
          other: {type: echo}
          bot: {type: python, function: "app.py:answer", protocol: json}
        target: bot
    """,
    SUITE: """
        target: [bot]
        prompts:
          terse: {file: prompt.md}
        cases:
          - id: first
            vars: {face: 🙂, tone: calm}
            each: rows.csv
            input: "🙂 {{ tone }} {{ ticket_text }} {{ vars['text'] | upper }}"
            expected: x
            assert:
              - include: 'style.assert.yaml'
              - type: contains
                value: "{{ expected }}"

          # The second.
          - id: talk
            vars: {tone: cross}
            turns:
              - input: Hi
                assert: [{type: json-schema, file: order.json}]
              - include: more.turns.yaml
          - include: data/more.cases.jsonl
        assert:
          - {type: python, function: "pkg.checks:Checks.polite"}
    """,
    "app.py": "open('imported', 'w')\n\nif True:\n    from pkg import reply as answer\n",
    "pkg/__init__.py": "from .bot import reply\n",
    "pkg/bot.py": "def reply(): ...\n\n@print\nasync def reply(text): ...\n",
    "pkg/checks.py": "def polite(): ...\n\nclass Checks:\n    é = '🙂'; polite = len\n",
    "prompt.md": "Be {{ tone }}.\n{{ input }}\n",
    "rows.csv": "Tickets\n\nTicket Text,text\na,b\n",
    "order.json": '{"type": "object"}',
    "style.assert.yaml": "- type: not-contains\n  value: '{{ tone }}'\n",
    "more.turns.yaml": "- input: Bye\n",
    "data/rows.jsonl": '{"id": "a", "tone": "dry"}\n',
    "data/more.cases.jsonl": (
        '{"id": "from-json", "each": "rows.jsonl", "input": "{{ tone }}", '
        '"assert": [{"include": "../style.assert.yaml"}]}\n'
    ),
    "alone.cases.json": [
        {"id": "first-alone", "input": "x", "vars": {"tone": 1}, "assert": [{"include": "style.assert.yaml"}]}
    ],
}


@pytest.fixture
def editor(project, start_editor):
    for name, content in FILES.items():
        project.write(name, content)
    editor = start_editor(capabilities=NESTED)
    editor.open(SUITE)
    return editor


def places(editor, method, name, text):
    if name not in editor.texts:
        editor.open(name)
    found = editor.request(f"textDocument/{method}", **editor.at(name, text), context={"includeDeclaration": False})
    names = {editor.uri(one): one for one in FILES}
    return [
        (names[one["uri"]], one["range"]["start"]["line"] + 1, editor.text(names[one["uri"]], one["range"]))
        for one in found
    ]


def ask(editor, method, name):
    return editor.request(f"textDocument/{method}", textDocument=editor.document(name))


def test_a_name_leads_to_its_definition(editor, project):
    tones = [(SUITE, 6, "tone"), (SUITE, 17, "tone"), ("data/rows.jsonl", 1, '"tone"')]
    for name, text, wanted in [
        (SUITE, "bot]", [("evalens.yaml", 3, "bot")]),
        (SUITE, "prompt.md", [("prompt.md", 1, "")]),
        (SUITE, "rows.‸csv", [("rows.csv", 1, "")]),
        (SUITE, "style.assert", [("style.assert.yaml", 1, "")]),
        (SUITE, "order.json", [("order.json", 1, "")]),
        (SUITE, "more.turns", [("more.turns.yaml", 1, "")]),
        (SUITE, "data/more", [("data/more.cases.jsonl", 1, "")]),
        (SUITE, "pkg.checks", [("pkg/checks.py", 4, "polite")]),
        (SUITE, "{{ to‸ne", [(SUITE, 6, "tone")]),
        (SUITE, "{{ ‸ticket_text", [("rows.csv", 3, "Ticket Text")]),
        (SUITE, "['te‸xt']", [("rows.csv", 3, "text")]),
        (SUITE, "{{ expec‸ted", [(SUITE, 9, "expected")]),
        (SUITE, "upper", []),
        (SUITE, "calm", []),
        (SUITE, "# The sec‸ond", []),
        ("evalens.yaml", "app.py", [("pkg/bot.py", 4, "reply")]),
        ("evalens.yaml", "target: ‸bot", [("evalens.yaml", 3, "bot")]),
        ("data/more.cases.jsonl", "../style", [("style.assert.yaml", 1, "")]),
        ("data/more.cases.jsonl", "{{ ‸tone", tones[2:]),
        ("style.assert.yaml", "tone", tones),
        ("prompt.md", "tone", tones),
    ]:
        assert places(editor, "definition", name, text) == wanted, (name, text)
    assert not (project.root / "imported").exists()


def test_a_function_that_cannot_be_found_leads_to_its_file(editor, project):
    for source in ("def broken(:", "other = 1", "x = " + "(" * 5000, "\0"):
        project.write("app.py", source)
        assert places(editor, "definition", "evalens.yaml", "app.py") == [("app.py", 1, "")]
    project.write("app.py", "from app import answer")
    assert places(editor, "definition", "evalens.yaml", "app.py") == [("app.py", 1, "answer")]
    (project.root / "app.py").unlink()
    assert places(editor, "definition", "evalens.yaml", "app.py") == []


def test_references_find_every_include_of_a_file_and_every_use_of_a_target(editor):
    includes = [
        (SUITE, 11, "style.assert.yaml"),
        ("alone.cases.json", 10, "style.assert.yaml"),
        ("data/more.cases.jsonl", 1, "../style.assert.yaml"),
    ]
    assert places(editor, "references", SUITE, "style.assert") == includes
    assert places(editor, "references", "style.assert.yaml", "not-contains") == includes
    assert places(editor, "references", "rows.csv", "a,b") == [(SUITE, 7, "rows.csv")]
    assert places(editor, "references", "prompt.md", "Be") == [(SUITE, 3, "prompt.md")]
    assert places(editor, "references", "evalens.yaml", "bot:") == [(SUITE, 1, "bot"), ("evalens.yaml", 4, "bot")]
    assert places(editor, "references", "evalens.yaml", "other:") == []
    editor.replace(SUITE, "- include: 'style.assert.yaml'", "- type: is-json")
    assert places(editor, "references", "style.assert.yaml", "not-contains") == includes[1:]


def tree(symbols):
    return [(one["name"], tree(one["children"])) if one["children"] else one["name"] for one in symbols]


def test_the_outline_has_cases_turns_and_assertions(editor):
    symbols = ask(editor, "documentSymbol", SUITE)
    assert tree(symbols) == [
        "bot",
        "terse",
        ("first", ["style.assert.yaml", "contains"]),
        ("talk", [("turn 1", ["json-schema"]), "more.turns.yaml"]),
        "data/more.cases.jsonl",
        "python",
    ]
    first = editor.text(SUITE, symbols[2]["range"])
    assert first.startswith("- id: first")
    assert first.endswith('"{{ expected }}"')
    for name, wanted in {
        "alone.cases.json": [("first-alone", ["style.assert.yaml"])],
        "data/more.cases.jsonl": [("from-json", ["../style.assert.yaml"])],
        "evalens.yaml": ["other", "bot", "bot"],
        "more.turns.yaml": ["turn 1"],
    }.items():
        editor.open(name)
        assert tree(ask(editor, "documentSymbol", name)) == wanted


def test_a_client_without_nested_symbols_gets_a_flat_list(editor, start_editor):
    plain = start_editor()
    plain.open(SUITE)
    first = ask(plain, "documentSymbol", SUITE)[2]
    assert (first["name"], first["location"]["range"]["start"]) == ("first", {"line": 4, "character": 2})


def test_cases_are_found_by_name_in_files_that_are_not_open(editor):
    def search(query):
        return [(one["name"], one["containerName"]) for one in editor.request("workspace/symbol", query=query)]

    assert search("FIRST") == [("first", SUITE), ("first-alone", "alone.cases.json")]
    assert search("al") == [("talk", SUITE), ("first-alone", "alone.cases.json")]
    assert search("fjs") == [("from-json", "more.cases.jsonl")]
    assert (len(search("")), search("[^")) == (4, [])
    editor.replace(SUITE, "id: talk", "id: chat")
    assert search("chat") == [("chat", SUITE)]


def folds(editor, name):
    return [(one["startLine"] + 1, one["endLine"] + 1) for one in ask(editor, "foldingRange", name)]


def test_cases_and_their_parts_fold(editor):
    assert folds(editor, SUITE) == [
        (2, 3),
        (4, 22),
        (5, 13),
        (10, 13),
        (12, 13),
        (16, 21),
        (18, 21),
        (19, 20),
        (23, 24),
    ]
    editor.open("alone.cases.json")
    assert folds(editor, "alone.cases.json") == [(1, 13), (2, 12), (5, 6), (8, 11), (9, 10)]


def test_names_of_files_that_exist_are_links(editor):
    editor.replace(SUITE, "order.json", "gone.json")
    found = {editor.text(SUITE, one["range"]): one["target"] for one in ask(editor, "documentLink", SUITE)}
    names = ("prompt.md", "rows.csv", "style.assert.yaml", "more.turns.yaml", "data/more.cases.jsonl")
    assert found == {name: editor.uri(name) for name in names}


@pytest.mark.parametrize("name", [SUITE, "alone.cases.json"])
def test_every_prefix_of_a_file_gets_an_answer(editor, name):
    editor.open(name)
    text, answers = editor.texts[name], 0
    editor.splice(name, 0, len(text), "")
    for length in range(0, len(text), 2):
        editor.splice(name, length, length, text[length : length + 2])
        where = {"textDocument": editor.document(name), "position": editor.position(name, max(0, length - 3))}
        span = {"start": {"line": 0, "character": 0}, "end": where["position"]}
        editor.request("textDocument/codeAction", **where, range=span, context={"diagnostics": []})
        editor.request("textDocument/references", **where, context={"includeDeclaration": True})
        for method in ("definition", "foldingRange", "documentLink", "documentSymbol"):
            answers += bool(editor.request(f"textDocument/{method}", **where))
    assert answers > len(text) / 2


def test_answers_for_ten_thousand_cases_are_bounded(editor):
    include = "{include: style.assert.yaml}"

    def case(number):
        return f"- id: case-{number}\n  input: '{number}'\n  vars: {{tone: a}}\n  assert: [{include}]\n"

    name = "big.cases.yaml"
    editor.open(name, "".join(map(case, range(10_000))))
    editor.notify("evalens/viewport", uri=editor.uri(name), first=20_000, last=20_040)
    names = [one["name"] for one in ask(editor, "documentSymbol", name)]
    assert (names[0], names[-1], len(names)) == ("4,855 more", "4,845 more", 302)
    assert "case-5000" in names
    assert (20_001, 20_004) in folds(editor, name)
    assert len(folds(editor, name)) == len(ask(editor, "documentLink", name)) == 300
    assert len(editor.request("workspace/symbol", query="case")) == 200
    assert [one["name"] for one in editor.request("workspace/symbol", query="case-9999")] == ["case-9999"]
    where = editor.at(name, "style.assert")
    assert len(editor.request("textDocument/references", **where, context={"includeDeclaration": False})) == 200
