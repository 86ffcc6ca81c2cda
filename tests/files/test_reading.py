"""A file gives the same cases however it is written down."""

import json

import pytest

CASE = {"id": "one", "input": "hello", "assert": [{"type": "equals", "value": "bye"}]}
BLOCK = "- id: one\n  input: hello\n  assert:\n    - type: equals\n      value: bye\n"
DATASETS = {
    "a.cases.yaml": BLOCK,
    "flow.cases.yaml": "[{id: one, input: hello,\n  assert: [{type: equals, value: bye}]},\n]",
    "dumped.cases.yaml": json.dumps([CASE], indent="\t"),
    "a.cases.json": json.dumps([CASE], indent=2),
    "a.cases.jsonl": f"\n{json.dumps(CASE)}\n\n",
}
SAVED = {
    "clean": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", DATASETS)
def test_one_failing_case_fails_alike_in_every_format(project, name, saved):
    inline = project.suite("target: {type: echo}\ncases:\n" + BLOCK).run().result
    project.suite(f"target: {{type: echo}}\ncases:\n  - include: {name}\n")
    project.write(name, SAVED[saved](DATASETS[name]))
    included = project.run().result
    assert (included["case"], included["status"], included["file"]) == ("one", "failed", name)
    assert included["assertions"][0]["message"] == inline["assertions"][0]["message"]
    project.write(name, SAVED[saved](DATASETS[name].replace("equals", "eqals")))
    assert [one["text"].strip('"') for one in project.check()] == ["eqals"]


@pytest.mark.parametrize(
    "typed", ["no", "off", "010", "1.10", "12:30", "1e3", "True", "null", "0x1F", "2024-01-02", "007"]
)
def test_an_unquoted_scalar_is_the_text_as_typed(project, typed):
    project.suite(f"""
        target: {{type: echo}}
        cases:
          - input: {typed}
            expected: {typed}
            assert:
              - type: equals
              - type: equals
                value: "{typed}"
    """)
    result = project.run().result
    assert (result["status"], result["output"]) == ("passed", typed)


def test_a_variable_keeps_its_spelling_in_text_and_its_type_in_json(project):
    project.suite("""
        target: {type: echo}
        assert: [{type: length, min: 1}]
        cases:
          - {input: "{{ price }} {{ zip }} {{ items }}", vars: &v {price: 1.10, zip: 02134, items: [a, 2]}}
          - {input_json: {price: "{{ price }}", zip: "{{ zip }}", items: "{{ items }}"}, vars: *v}
    """)
    outputs = [result["output"] for result in project.run().results]
    assert outputs == ['1.10 02134 ["a", 2]', '{"price": 1.1, "zip": "02134", "items": ["a", 2]}']


@pytest.mark.parametrize("character", ["\u2028", "\u2029", "\x85", "\x0c", "\x1b", "\x7f", "🙂"])
def test_a_character_that_is_no_line_break_stays_in_its_text(project, character):
    text = f"a{character}b"
    project.write("a.cases.jsonl", json.dumps(CASE | {"id": "json", "input": text}, ensure_ascii=character < " "))
    project.suite(f"target: {{type: echo}} # {text}\ncases:\n- include: a.cases.jsonl\n" + BLOCK.replace("hello", text))
    assert [result["output"] for result in project.run().results] == [text, text]


def test_json_is_read_as_json(project):
    project.write("evalens.yaml", "target: {type: echo}")
    rows = [
        json.dumps(CASE | {"input": "🙂"}),
        '{"input": "a", "input": "b", "assert": [{"type": "is-json"}]}',
        '{"input": "c", "vars": {"n": NaN}, "assert": [{"type": "is-json"}]}',
        '{"input": "d", "tags": [1 2]}',
        '{"input": "e",}',
        '{"input": "\\ud83d", "assert": [{"type": "length", "max": 1}]}',
    ]
    project.write("a.cases.jsonl", "\n".join(rows[:5]))
    found = [(one["line"], one["code"], one["text"]) for one in project.check()]
    assert found[:3] == [(2, "duplicate-key", '"input"'), (3, "syntax", "NaN"), (4, "syntax", "2")]
    assert found[3][:2] == (5, "syntax")
    assert project.run().results[0]["output"] == "🙂"
    project.write("a.cases.jsonl", rows[5])
    assert project.run().result["output"] in (None, "\ufffd")


def test_a_broken_item_of_a_json_list_leaves_the_others(project):
    project.write("evalens.yaml", "target: {type: echo}")
    text = json.dumps([CASE | {"id": name, "input": name} for name in "abcd"], indent=2)
    project.write("a.cases.json", text.replace('"id": "b",', '"id": "b"').replace('"id": "d"', '"di": "d"'))
    assert [one["code"] for one in project.check()] == ["syntax", "unknown-key"]
    assert project.run().statuses == ["failed", "error", "failed", "error"]


@pytest.mark.parametrize(
    "text", ["[A, A,]", "[A A]", "[A", "[A] x", "[A,, A]", "[A,", "[,A]", "[A, {\n", "[A, x \u2028"]
)
def test_a_json_list_with_wrong_punctuation_is_an_error(project, text):
    project.write("evalens.yaml", "target: {type: echo}")
    project.write("a.cases.json", text.replace("A", '{"input": "1", "assert": [{"type": "is-json"}]}'))
    assert "syntax" in [one["code"] for one in project.check()]
    assert project.run().exit_code == 2


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [("a.cases.json", "// Mine.\n[]", "no comments"), ("a.cases.jsonl", "[\n]", "ends in `.json`")],
)
def test_json_of_another_kind_says_what_it_is(project, name, text, words):
    project.write("evalens.yaml", "target: {type: echo}")
    project.write(name, text)
    assert words in project.check()[0]["message"]


def test_aliases_and_merge_keys_work_across_cases(project):
    project.suite("""
        target: {type: echo}
        cases:
          - {id: z, input: hi, assert: [&short {type: length, max: 9}]}
          - &first {id: a, input: &greeting hello, assert: [*short]}
          - <<: *first
            id: b
            input: far too long
          - {id: c, input: *greeting, assert: [*short, {type: contains, value: h}]}
    """)
    assert project.check() == []
    assert project.run().statuses == ["passed", "passed", "failed", "passed"]


@pytest.mark.parametrize(
    "suite",
    [
        '{"target": {"type": "echo"}, "cases": [{"input": "1", "assert": [{"type": "is-json"}]}], "repeat": 1}',
        '  target: {type: echo}\n  "cases":\n    - input: 1\n      assert: [{type: is-json}]\n  repeat: 1\n',
        "---\ncases:\n\n# A comment.\n-\n  input: 1\n  assert: [\n{type: is-json}\n]\ntarget: {type: echo}\n...\n",
    ],
)
def test_unusual_layouts_hold_the_same_case(project, suite):
    assert project.suite(suite.encode()).check() == []
    assert project.run().statuses == ["passed"]


def test_a_flow_list_that_closes_in_the_middle_of_a_case_is_an_error(project):
    project.suite("target: {type: echo}\ncases: [{id: ] input: x},\n  {id: b}]\n")
    assert [one["code"] for one in project.check()] == ["syntax"]


def test_cases_from_an_alias_are_refused_and_not_dropped(project):
    project.suite("target: {type: echo}\nassert: &all [{type: is-json}]\ncases: *all\n")
    assert [one["text"] for one in project.check()] == ["*all"]


def test_a_case_with_no_id_gets_one_that_outlasts_edits_of_its_assertions(project):
    def ids(value, before=""):
        cases = f"  - {{input: Where is my order?, assert: [{{type: contains, value: {value}}}]}}\n"
        return [
            one["case"] for one in project.suite(f"target: {{type: echo}}\ncases:\n{before}{cases * 2}").run().results
        ]

    first, second = ids("order")
    assert first.startswith("where-is-my-order-")
    assert second == f"{first}-2"
    assert ids("other", before=f"  - {json.dumps(CASE)}\n") == ["one", first, second]


@pytest.mark.parametrize(
    ("name", "text", "lines"),
    [
        (
            "a.cases.yaml",
            "- input: a\n  assert:\n  - &one {type: is-json}\n\n  -\n    type: is-json\n  - *one",
            [3, 6, 7],
        ),
        ("a.cases.yaml", "[{input: a, assert: [{type: is-json},\n\n {type: is-json}]}]", [1, 3]),
        ("a.cases.yaml", "- input: a\u2028b\n  assert:\n  - type: is-json\n", [3]),
        ("a.cases.json", '[\n{"input": "a", "assert": [\n{"type": "is-json"},\n{"type": "is-json"}]}]', [3, 4]),
        ("a.cases.jsonl", '\n{"input": "a", "assert": [{"type": "is-json"}]}\n\n', [2]),
    ],
)
def test_each_assertion_of_a_result_has_its_line(project, name, text, lines):
    project.write("evalens.yaml", "target: {type: echo}")
    project.write(name, text.encode())
    assert [one["line"] for one in project.run().result["assertions"]] == lines
