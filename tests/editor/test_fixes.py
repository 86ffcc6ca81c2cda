"""Quick fixes and actions change what they say, and leave comments and layout alone."""

import json
import re
from textwrap import dedent

import pytest

SUITE, YAML, JSON, JSONL = "a.eval.yaml", "a.cases.yaml", "a.cases.json", "a.cases.jsonl"
CHECK = "assert: [{type: contains, value: x}]"
JSON_CHECK = '"assert": [{"type": "contains", "value": "x"}]'
CAN_CREATE = {"workspace": {"workspaceEdit": {"documentChanges": True, "resourceOperations": ["create"]}}}
ACCEPT, SCHEMA, TOOLS = "Accept the last output", "Add a JSON schema", "Add assertions for the tools"
APP = """
import os

def answer(request):
    said = request["input"]
    calls = [{"name": name, "args": {}} for name in said.split()[1:]] if said.startswith("call") else []
    return {"output": os.environ["APP_TOKEN"] if said == "leak" else said, "tool_calls": calls}
"""
PROJECT = """
target: {type: echo}
targets:
  app: {type: python, function: "app.py:answer", protocol: json, env: {APP_TOKEN: hunter-two}}
  loud: {type: python, function: "app.py:shout"}
"""


@pytest.fixture
def editor(project, start_editor):
    project.write("evalens.yaml", PROJECT)
    project.write("app.py", APP + "\nshout = str.upper\n")
    return start_editor(capabilities=CAN_CREATE)


def actions(editor, name, text):
    where = editor.at(name, text)
    span = {"start": where["position"], "end": where["position"]}
    context = {"diagnostics": editor.diagnostics(name)}
    return editor.request("textDocument/codeAction", textDocument=where["textDocument"], range=span, context=context)


def titles(editor, name, text):
    return [action["title"] for action in actions(editor, name, text)]


def apply(editor, name, text, title):
    action = next(one for one in actions(editor, name, text) if one["title"].startswith(title))
    edits = [
        (*(editor.offset(name, edit["range"][side]) for side in ("start", "end")), edit["newText"])
        for edit in action["edit"]["changes"][editor.uri(name)]
    ]
    for edit in sorted(edits, key=lambda one: one[0])[::-1]:
        editor.splice(name, *edit)
    return editor.texts[name]


def versions(marked):
    """`«old»` is taken out and `⟦new⟧` is put in."""
    marked = dedent(marked).removeprefix("\n")
    return (re.sub(f"(?s){gone}|[«»⟦⟧]", "", marked) for gone in ("⟦.*?⟧", "«.*?»"))


def show(editor, name, text):
    for other in list(editor.texts):
        editor.close(other)
        (editor.project.root / other).unlink()
    editor.open(name, text.encode())


def check_fixes(editor, title, rows):
    """The cursor goes where the first problem starts."""
    for name, marked in rows:
        before, after = versions(marked)
        show(editor, name, before)
        start = editor.offset(name, editor.diagnostics(name)[0]["range"]["start"])
        assert apply(editor, name, f"{before[:start]}‸{before[start:]}", title) == after
        assert editor.diagnostics(name) == []


def test_a_misspelt_word_is_put_right(editor, project):
    project.write("rows.csv", "Ticket Text\nHi\n")
    check_fixes(
        editor,
        "Change to",
        [
            (YAML, f"# Top.\n- id: 🙂\n  «inptu»⟦input⟧:   x  # Why.\n  {CHECK}\n"),
            (YAML, "- {id: 🙂, input: x, assert: [{type: '«contians»⟦contains⟧', value: x}]}  # Why."),
            (YAML, "- input: x\n  «asertions»⟦assert⟧:\n  - type: is-json\n"),
            (YAML, "- {input: x, assert: [{type: is-json, of: «ouput»⟦output⟧}]}"),
            (YAML, "- {input: x, assert: [{type: json-schema, value: {type: object, «requried»⟦required⟧: [a]}}]}"),
            (YAML, f"- {{input: 'A cty: {{{{ «cty»⟦city⟧ }}}}', vars: {{city: a}}, {CHECK}}}"),
            (YAML, f"- {{input: '{{{{ «tiket_text»⟦ticket_text⟧ }}}}', each: rows.csv, {CHECK}}}"),
            (SUITE, f"cases:\n- {{input: x, {CHECK}}}\ntarget: «apq»⟦app⟧\n"),
            (JSON, f'[\n  {{\n    "«Input»⟦input⟧" : "x",\n    {JSON_CHECK}\n  }}\n]'),
            (JSONL, '{"input":"🙂","assert":[{"type":"«is_json»⟦is-json⟧"}]}\n'),
        ],
    )


def test_a_value_that_yaml_misreads_is_quoted(editor):
    texts = ["order #12", "&nbsp rest", "!important now", "*bold* text", "*bold", "Note: this", "{{ x }} and more"]
    flow = ["Polite, and short, too", "{{ x }}", "Hi {{ x }}", "!important", "a[0]"]
    check_fixes(
        editor,
        "Put the value in quotes",
        [
            *((YAML, f'- vars: {{x: 1}}\n  input: ⟦"⟧{text}⟦"⟧  # Why.\n  {CHECK}\n') for text in texts),
            *((YAML, f'- {{vars: {{x: 1}}, input: ⟦"⟧{text}⟦"⟧, {CHECK}}}  # Why.\n') for text in flow),
            (YAML, '- input: x\n  assert:\n    - {type: is-json, path: ⟦"⟧$.a[*].id⟦"⟧}\n'),
            (YAML, f"""- input: ⟦'⟧"Hi" it'⟦'⟧s me⟦'⟧\n  {CHECK}\n"""),
            (SUITE, f'cases:\n- {{input: x, {CHECK}}}\ndescription: ⟦"⟧Note: this⟦"⟧\n'),
            (YAML, f'- {{input_json: {{version: ⟦"⟧1.10⟦"⟧}}, {CHECK}}}'),
            (JSONL, f'{{"input_json": [⟦"⟧1.10⟦"⟧], {JSON_CHECK}}}'),
        ],
    )


def test_an_id_is_made_unique(editor, project):
    def cases(*ids):
        return [f'{{"id": "{name}", "input": "{number}", {JSON_CHECK}}}' for number, name in enumerate(ids)]

    project.write("more.cases.jsonl", cases("b-2")[0].replace('"0"', '"9"'))
    check_fixes(
        editor,
        "Change the id",
        [
            (YAML, f"- {{id: a, input: x, {CHECK}}}\n- id: 'a⟦-2⟧'  # Why.\n  input: y\n  {CHECK}\n"),
            (YAML, f"- {{id: 1, input: x, {CHECK}}}\n- {{id: 1⟦-2⟧, input: y, {CHECK}}}\n"),
            (SUITE, "cases:\n- include: more.cases.jsonl\n- " + "\n- ".join(cases("b", "b⟦-3⟧"))),
            (JSON, "[" + ", ".join(cases("a", "a⟦-3⟧", "a-2")) + "]"),
            (JSONL, "\n".join(cases("a", "a⟦-2⟧"))),
        ],
    )
    show(editor, SUITE, f"cases:\n- {{each: rows.csv, input: '{{{{ text }}}}', {CHECK}}}")
    editor.open("rows.csv", "text,ID\na,a\na b,a\n")
    assert apply(editor, "rows.csv", "a b", "Change the id") == "text,ID\na,a\na b,a-2\n"


def test_a_warning_is_silenced(editor):
    ignore, vacuous = "evalens: ignore matches-everything", '"assert": [{"type": "regex", "value": ".*"}]'
    check_fixes(
        editor,
        "Ignore matches-everything",
        [
            (YAML, f"- input: x\n  assert:\n    - type: regex\n      value: .*⟦  # {ignore}⟧\n"),
            (YAML, f"- input: x\n  assert:\n    - type: regex\n      value: .*  # Why.⟦  # {ignore}⟧\n"),
            (YAML, "- {input: x, assert: [{type: regex, value: .*}]}  # evalens: ignore⟦ matches-everything,⟧ other"),
            (YAML, f'[\n  ⟦# {ignore}\n  ⟧{{"input": "x", {vacuous}}},\n]'),
            (JSONL, f'{{"input": "x", {vacuous}⟦, "metadata": {{"lint": "{ignore}"}}⟧}}'),
            (JSON, f'[{{\n  "input": "x",\n  "metadata": {{⟦"lint": "{ignore}"⟧}},\n  {vacuous}\n}}]'),
        ],
    )


def test_a_fix_names_its_diagnostic(editor):
    editor.open(YAML, f"- inptu: x\n  {CHECK}\n")
    (action,) = actions(editor, YAML, "inptu")
    assert (action["kind"], action["isPreferred"]) == ("quickfix", True)
    assert [one["message"] for one in action["diagnostics"]] == [editor.diagnostics(YAML)[0]["message"]]
    assert actions(editor, YAML, "assert") == []


def test_a_missing_include_is_created(editor, project, start_editor):
    editor.open(SUITE, "cases:\n  - include: new/b.cases.jsonl\n")
    (action,) = actions(editor, SUITE, "new/")
    (change,) = action["edit"]["documentChanges"]
    assert (change["kind"], change["uri"]) == ("create", editor.uri("new/b.cases.jsonl"))
    project.write("new/b.cases.jsonl", "")
    editor.until(lambda: "has no cases" in editor.diagnostics(SUITE)[0]["message"])
    unable = start_editor()
    unable.open(YAML, "- include: gone.cases.yaml\n")
    assert actions(unable, YAML, "gone") == []


def check_actions(editor, title, rows):
    """Each is run first, and passes afterwards. The cursor goes at `here`."""
    for name, marked in rows:
        before, after = versions(marked)
        show(editor, name, before)
        editor.reply_to(editor.start({"command": "evalens.run", "arguments": [editor.document(name)]}))
        assert apply(editor, name, "here", title) == after
        outcome = editor.reply_to(editor.start({"command": "evalens.run", "arguments": [editor.document(name)]}))
        assert (outcome["passed"] > 0, outcome["failed"], outcome["error"]) == (True, 0, 0), after
        assert editor.diagnostics(name) == []
        assert not any(one.startswith(title) for one in titles(editor, name, "here"))


SHORT = "{type: length, max: 99}"


def test_the_last_output_is_accepted_as_expected(editor):
    check_actions(
        editor,
        ACCEPT,
        [
            (YAML, "- input: here  # A.\n  expected: «old»⟦here⟧  # B.\n  assert:\n  - type: equals\n"),
            (
                YAML,
                """
                - input: 'here: 1'  # A.⟦
                  expected: 'here: 1'⟧
                  assert:
                    - type: length  # B.
                      max: 99⟦
                    - type: equals⟧

                # The next.
                - {input: x, assert: [{type: contains, value: x}]}
                """,
            ),
            (
                YAML,
                '- input: "here\\n\\ntwo"\n  expected: «old  # A.»⟦|-  # A.\n    here\n\n    two⟧\n'
                "  assert: [{type: equals}]",
            ),
            (YAML, "- input: here\n  expected: «|  # A.\n    old»⟦here  # A.⟧\n  assert: [{type: equals}]"),
            (YAML, "- input: here\n  expected:«  # A.\n    old»⟦ here  # A.⟧\n  assert: [{type: equals}]"),
            (YAML, f"- {{input: here⟦, expected: here⟧, assert: [{SHORT}⟦, {{type: equals}}⟧]}}  # A."),
            (
                YAML,
                "- {\n    input: here,  # A.⟦\n    expected: here,⟧\n"
                "    assert: [{type: length, max: 9}⟦, {type: equals}⟧]\n  }",
            ),
            (
                SUITE,
                f"assert: [{SHORT}]\ncases:\n  - id: here\n    input: 1.10"
                "⟦\n    expected: '1.10'\n    assert:\n      - type: equals⟧\n",
            ),
            (YAML, "- {input: 'here Label: b', expected: «a»⟦b⟧, assert: [{type: equals, extract: 'Label: (.)'}]}"),
            (
                YAML,
                "- {id: here, input: '{{ a }}', vars: {a: '{{ 6 * 7 }}'}, "
                "expected: «x»⟦'{% raw %}{{ 6 * 7 }}{% endraw %}'⟧, assert: [{type: equals}]}",
            ),
            (
                YAML,
                "- turns:\n  - {input: a}\n"
                "  - {input: here, expected: «x»⟦here⟧, assert: [{type: equals}]}\n  - {input: c}",
            ),
            (
                JSON,
                """
                [
                  {
                    "input": "here \\"🙂\\"",⟦
                    "expected": "here \\"🙂\\"",⟧
                    "assert": [
                      {"type": "length", "max": 99}⟦,
                      {"type": "equals"}⟧
                    ]
                  }
                ]
                """,
            ),
            (
                JSONL,
                '{"input": "here\\u2028\\nb", "expected": "«x»⟦here\\u2028\\nb⟧", "assert": [{"type": "equals"}]}\n',
            ),
        ],
    )


def test_a_schema_is_drawn_from_the_last_output(editor, project):
    small = '{"type": "array", "items": {"type": "number"}}'
    project.write("rows.jsonl", '{"row": {"a": 1, "b": "x"}}\n{"row": {"a": null}}')
    check_actions(
        editor,
        SCHEMA,
        [
            (
                YAML,
                """
                - id: here
                  input_json: {id: a, lines: [{n: 1, gift: true}, {n: 2}]}
                  assert:
                    - type: is-json  # A.⟦
                    - type: json-schema
                      value:
                        type: object
                        required: [id, lines]
                        properties:
                          id: {type: string}
                          lines:
                            type: array
                            items:
                              type: object
                              required: [n]
                              properties:
                                n: {type: number}
                                gift: {type: boolean}⟧
                """,
            ),
            (
                YAML,
                "- {id: here, each: rows.jsonl, input: '{{ row }}', assert: [{type: is-json}"
                "⟦, {type: json-schema, value: "
                "{type: object, required: [a], properties: {a: {type: [number, 'null']}, b: {type: string}}}}⟧]}",
            ),
            (
                JSONL,
                f'{{"id": "here", "input": "[1]", "assert": [{{"type": "is-json"}}'
                f'⟦, {{"type": "json-schema", "value": {small}}}⟧]}}',
            ),
        ],
    )


def test_assertions_are_drawn_from_the_tools_that_were_called(editor):
    check_actions(
        editor,
        TOOLS,
        [
            (
                SUITE,
                """
                target: app
                cases:
                  - id: here
                    input: call look look pay ship {{7*7}}  # evalens: ignore not-rendered
                    assert:
                      - {type: tool-called, name: pay}⟦
                      - {type: tool-called, name: look}
                      - {type: tool-called, name: ship}⟧
                """,
            ),
            (
                SUITE,
                f"target: app\nassert: [{SHORT}]\ncases:\n- turns:\n  - input: call look\n"
                "  - {input: call here⟦, assert: [{type: tool-called, name: here}]⟧}\n",
            ),
        ],
    )


def test_each_target_with_its_own_output_gets_its_own_action(editor):
    editor.open(SUITE, f"target: [app, loud]\ncases:\n  - {{input: here, assert: [{SHORT}]}}\n")
    assert titles(editor, SUITE, "here") == []
    editor.click(SUITE, "here")
    assert sorted(titles(editor, SUITE, "here")) == [f"{ACCEPT} of {name} as expected" for name in ("app", "loud")]
    assert "expected: HERE" in apply(editor, SUITE, "here", f"{ACCEPT} of loud")


def test_the_output_of_an_input_that_has_been_edited_is_not_offered(editor):
    editor.open(SUITE, f"cases:\n  - {{id: here, input: old, assert: [{SHORT}]}}\n")
    editor.click(SUITE, "here")
    assert titles(editor, SUITE, "here") == [f"{ACCEPT} as expected"]
    # With a mistake in the suite, no re-grade comes to say that the output is stale.
    editor.replace(SUITE, "cases:", "repeat: 0\ncases:")
    editor.replace(SUITE, "old", "new")
    assert titles(editor, SUITE, "here") == []


def test_an_output_that_cannot_be_written_as_it_came_is_not_offered(editor):
    editor.open(
        SUITE,
        f"""
        target: app
        assert: [{{type: length, min: 1}}]
        cases:
          - input: leak
          - input: {json.dumps("long " * 5000)}
          - &shared {{input: anchored}}
          - {{<<: *shared, repeat: 2}}
          - input: fine
        """,
    )
    editor.reply_to(editor.start({"command": "evalens.run", "arguments": [editor.document(SUITE)]}))
    offered = {text: len(titles(editor, SUITE, text)) for text in ("leak", "long", "anchored", "fine")}
    assert offered == {"leak": 0, "long": 0, "anchored": 0, "fine": 1}
