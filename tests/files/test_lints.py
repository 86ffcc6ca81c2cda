"""Checks that cannot fail are found without running anything, and can be silenced."""

import json
from itertools import product

import pytest
import regress

ECHO = "target: {type: echo}\njudge: {type: echo}\n"
X = "{type: contains, value: x}"
NOT_X = "{type: not-contains, value: x}"
KEY = "sk-proj-" + "Ab3" * 9


def case(*assertions, more="", head=""):
    items = "".join(f"      - {one}\n" for one in assertions)
    return f"{ECHO}{head}\ncases:\n  - input: x\n    {more}\n    assert:{'' if items else ' []'}\n{items}"


def schema(text):
    return case(f"{{type: json-schema, value: {text}}}")


def target(settings):
    return f"target: {{{settings}}}\ncases: [{{input: x, assert: [{X}]}}]"


def warnings(project):
    found = project.check()
    assert {one["severity"] for one in found} <= {"warning"}, found
    return [(one["code"], one["text"]) for one in found]


# The suite, and the code and the underlined text of its only warning.
FLAGGED = [
    (case("{type: contains}", more="expected: ''"), "checks-nothing", "{type: contains}"),
    (case(X, more="vars: {assert: polite}"), "checks-nothing", "assert"),
    (case("{type: regex, value: '.*'}"), "matches-everything", "'.*'"),
    (case("{type: regex, value: 'yes|no|'}"), "matches-everything", "'yes|no|'"),
    (case("{type: regex, value: '^.*$', flags: s}"), "matches-everything", "'^.*$'"),
    (case(r"{type: not-regex, value: '\d*', path: $.a}"), "matches-everything", r"'\d*'"),
    (case("{type: regex, value: /sorry/i}"), "slashed-pattern", "/sorry/i"),
    (case(r"{type: is-json, extract: '/(\d+)/'}"), "slashed-pattern", r"'/(\d+)/'"),
    (case(X, "{value: x, type: contains, weight: 2}"), "duplicate-assertion", "{value: x, type: contains, weight: 2}"),
    (case(X, head=f"assert: [{X}]"), "duplicate-assertion", X),
    (case(X, head=f"assert: [{NOT_X}]"), "contradiction", X),
    (case("{type: is-json}", head=f"assert: [{X}, {NOT_X}]"), "contradiction", NOT_X),
    (f"{ECHO}cases:\n  - turns: [{{input: a, assert: [{X}, {NOT_X}]}}]", "contradiction", NOT_X),
    (case(X) + f"  - {{id: b, tags: [c], assert: [{X}], input: x}}", "duplicate-case", None),
    (schema("{}"), "accepts-everything", "{}"),
    (schema("{title: Order, properties: {id: {description: Its id}}, required: []}"), "accepts-everything", None),
    (schema("{anyOf: [{type: string}, {}]}"), "accepts-everything", None),
    (schema("{type: object, requried: [id]}"), "unknown-keyword", "requried"),
    (schema("{type: array, items: {properties: {a: {min_length: 1}}}}"), "unknown-keyword", "min_length"),
    (schema("{type: object, name: {type: string}}"), "unknown-keyword", "name"),
    (schema("{type: array, additionalItems: false}"), "unknown-keyword", "additionalItems"),
    (schema("{type: string, pattern: /a/}"), "slashed-pattern", "/a/"),
    (case(*(f"{{type: equals, value: {one}}}" for one in "abc"), more="threshold: 0.5"), "cannot-reach", "0.5"),
    (case(X, NOT_X, head="threshold: 0.8"), "cannot-reach", "input: x"),
    (case("{type: latency, max: 0}"), "cannot-reach", "0"),
    (case(X, NOT_X, more="threshold: 0.5"), "cannot-miss", "0.5"),
    (case("{type: is-json, required: true, weight: 4}", X, more="threshold: 0.8"), "cannot-miss", "0.8"),
    (case(X, head="threshold: 0.5\nassert: [{type: is-json, required: true}]"), "cannot-miss", "input: x"),
    (case(X, more="expected: y"), "unused-expected", "expected"),
    (
        f"{ECHO}assert: [{{type: judge, value: Right}}]\ncases:\n  - turns: [{{input: a, expected: b}}]",
        "unused-expected",
        "expected",
    ),
    (target(f"type: openai, model: m, api_key: {KEY}"), "literal-key", KEY),
    (
        target("type: http, url: 'http://a', headers: {Authorization: Bearer 0123456789abcdef01234567}"),
        "literal-key",
        None,
    ),
    (target("type: http, url: 'http://a/?api_key=0123456789abcdef01234567'"), "literal-key", None),
    (target("type: command, command: [cat], env: {APP_TOKEN: 0123456789abcdef01234567}"), "literal-key", None),
    (case(X, more=f"vars: {{token: {KEY}}}"), "literal-key", KEY),
]


@pytest.mark.parametrize(("suite", "code", "text"), FLAGGED, ids=[f"{row[1]} {row[2]}" for row in FLAGGED])
def test_a_warning_is_on_its_own_text_and_a_comment_there_silences_it(project, suite, code, text):
    (found,) = project.suite(suite).check()
    assert (found["severity"], found["code"]) == ("warning", code)
    assert text in (None, found["text"])
    assert KEY not in found["message"]
    lines = suite.split("\n")
    row, line = found["line"] - 1, lines[found["line"] - 1]
    for silenced, is_silent in [
        (f"{line}  # evalens: ignore {code}", True),
        (f"# We mean it. evalens: ignore other, {code}\n{line}", True),
        (f"{line}  # evalens: ignore", True),
        (f"{line}  # evalens: ignore other", False),
        (f"# evalens: ignore {code}\n\n{line}", False),
    ]:
        assert (project.suite("\n".join([*lines[:row], silenced, *lines[row + 1 :]])).check() == []) == is_silent


@pytest.mark.parametrize(
    "suite",
    [
        case("{type: regex, value: '^.*$'}", "{type: regex, value: '.+'}", "{type: regex, value: '^a*$'}"),
        case("{type: regex, value: /usr/bin/}", "{type: regex, value: '.*', path: $.id}"),
        case("{type: regex, value: '{{ a }}*'}", more="vars: {a: b}"),
        case("{type: is-json, label: a}", "{type: is-json, label: b}", "{type: is-json, path: $.a}"),
        case("{type: equals, value: a}", "{type: equals, value: b}", more="threshold: 0.5"),
        case("{type: is-json, required: true}", X, more="threshold: 0.8"),
        case("{type: judge, value: Kind, required: true}", more="threshold: 0.8"),
        case("{type: is-json, required: true}", head="threshold: 0.8"),
        case("{type: number}", more="expected: 1"),
        case("{type: judge, value: Right}", more="expected: y"),
        case(more="expected: y", head="assert: [{type: contains, value: 'Is {{ expected }}'}]"),
        case(X) + f"  - {{input: x, repeat: 2, assert: [{X}]}}",
        schema("{type: object, x-owner: me, properties: {requried: {const: {tpye: 1}}}}"),
        schema("{$schema: 'http://json-schema.org/draft-07/schema#', items: [{}], additionalItems: false}"),
        target("type: openai, model: m, api_key: '${env:OPENAI_API_KEY_2024_PRODUCTION}'"),
        target("type: openai, model: m, api_key: sk-no-key-required, base_url: 'http://localhost:8080/v1'"),
        case("{type: contains, value: a task-0123456789abcdef0123 and a risk-free-no-obligation-trial}"),
    ],
)
def test_what_is_meant_gets_no_warning(project, suite):
    assert project.suite(suite).check() == []


# Two assertions, and an output that passes both, or None where there is none.
PAIRS = [
    ("contains, value: refund", "not-contains, value: fun", None),
    ("contains, value: fun", "not-contains, value: refund", "fun"),
    ("contains, value: a, ignore_case: true", "not-contains, value: a", "A"),
    ("contains, value: A", "not-contains, value: a, ignore_case: true", None),
    ("contains-any, value: [a, b]", "not-contains-any, value: [b, a]", None),
    ("contains-any, value: [a, b]", "not-contains, value: a", "b"),
    ("contains, value: refund, path: $", "not-contains, value: fun, path: $", '["refund"]'),
    ("equals, value: 'yes'", "equals, value: 'no'", None),
    ("equals, value: 'yes', ignore_case: true", "equals, value: 'YES'", "YES"),
    ("equals, value: a, path: $.x", "equals, value: b, path: $.x", None),
    ("equals, value: a, path: $.x", "equals, value: b, path: $.y", '{"x": "a", "y": "b"}'),
    ("equals, value: '1', path: $.x", "equals, value: '1.0', path: $.x", '{"x": 1}'),
    ("equals, value: Paris", "contains, value: Rome", None),
    ("equals, value: Paris", "contains, value: 'Paris '", "Paris "),
    ("equals, value: Paris", "ends-with, value: Par", None),
    ("starts-with, value: Hi", "starts-with, value: Hello", None),
    ("starts-with, value: Hi", "starts-with, value: Hi there", "Hi there"),
    ("length, max: 5", "length, min: 6", None),
    ("length, max: 5, unit: words", "length, min: 6", "a long one"),
    ("length, max: 5", "contains, value: refund", None),
    ("number, value: 5", "number, min: 6", None),
    ("number, value: 5, tolerance: 2", "number, min: 6", "6"),
    ("is-json", "not-is-json", None),
    ("tool-called, name: a, args: {b: 1}", "not-tool-called, name: a", None),
    ("tool-called, name: a", "tool-calls, max: 0", None),
    ("tokens, max: 5", "tokens, min: 6", None),
]


@pytest.mark.parametrize(("one", "other", "output"), PAIRS)
def test_assertions_contradict_each_other_only_if_no_output_passes_both(project, one, other, output):
    for first, second in ((one, other), (other, one)):
        suite = case(f"{{type: {first}}}", f"{{type: {second}}}").replace(
            "input: x", f"input: {json.dumps(output or 'x')}"
        )
        assert warnings(project.suite(suite)) == ([] if output else [("contradiction", f"{{type: {second}}}")])
    assert (project.run().statuses == ["passed"]) == bool(output)


def test_no_pattern_that_can_fail_is_said_to_match_everything(project):
    parts = ["", "^", "$", "a", "a*", ".*", r"[\s\S]*", "(a|)", "(^|a)", "(?!a)", r"\b", "|", "(?:$){2}", r"\u0061?"]
    patterns = list(dict.fromkeys(filter(None, map("".join, product(parts, repeat=3)))))
    project.write("evalens.yaml", ECHO)
    cases = ({"input": "x", "assert": [{"type": "regex", "value": one}]} for one in patterns)
    project.write("a.cases.jsonl", "\n".join(map(json.dumps, cases)))
    flagged = [json.loads(text) for _, text in warnings(project)]
    assert {"^a*", "a*$", r"^[\s\S]*$", "a|", "(^|a)"} <= set(flagged)
    for pattern in flagged:
        assert all(regress.Regex(pattern, "u").find(text) for text in ("", "a", "b", "b\n\nab", " ")), pattern


def test_a_pattern_that_would_run_away_is_only_read(project):
    suite = case(r"{type: regex, value: '^(\w+\s?)+$'}", f"{{type: equals, value: {'a' * 99}!}}")
    assert project.suite(suite).check() == []


def test_included_files_are_compared_with_what_is_around_them(project):
    project.suite(case("include: a.assert.yaml", X, more="expected: y", head="assert: [{type: length, max: 3}]"))
    project.write("a.assert.yaml", f"- {X}\n- type: equals\n- include: b.assert.yaml\n")
    project.write("b.assert.yaml", "- {type: length, min: 5}\n- {type: length, min: 5}\n")
    assert [(one["file"], one["code"], one["text"]) for one in project.check()] == [
        ("a.eval.yaml", "contradiction", "a.assert.yaml"),
        ("a.eval.yaml", "duplicate-assertion", X),
        ("b.assert.yaml", "duplicate-assertion", "{type: length, min: 5}"),
    ]


def test_turns_schemas_and_datasets_in_their_own_files_are_linted(project):
    project.suite(
        case("{type: json-schema, file: s.json}")
        + "  - turns: [{include: a.turns.yaml}]\n  - include: a.cases.jsonl\n"
        + f"  - {{each: a.cases.jsonl, input: x, assert: [{X}]}}"
    )
    project.write("s.json", {"typ": "object"})
    project.write("a.turns.yaml", f"- {{input: a, expected: b, assert: [{X}]}}")
    project.write("a.cases.jsonl", '{"input": "x", "assert": [{"type": "json-schema", "file": "s.json"}]}')
    assert [(one["file"], one["code"]) for one in project.check()] == [
        ("a.cases.jsonl", "duplicate-case"),
        ("a.eval.yaml", "checks-nothing"),
        ("a.turns.yaml", "unused-expected"),
        ("s.json", "unknown-keyword"),
    ]


@pytest.mark.parametrize("name", ["a.cases.json", "a.cases.jsonl"])
def test_in_json_a_text_of_the_case_silences_it(project, name):
    vacuous = {"assert": [{"type": "regex", "value": ".*"}]}
    cases = [
        {"input": "a", "metadata": {"lint": "evalens: ignore matches-everything"}} | vacuous,
        {"input": "b"} | vacuous,
    ]
    project.write("evalens.yaml", ECHO)
    project.write(name, cases if name.endswith(".json") else "\n".join(map(json.dumps, cases)))
    (found,) = project.check()
    assert '"b"' in "".join((project.root / name).read_text().splitlines()[: found["line"]])


def test_an_error_cannot_be_silenced(project):
    project.suite(
        case("{type: contains, value: ''}  # evalens: ignore", more=f"vars: {{assert: [{X}]}}  # evalens: ignore")
    )
    assert [(one["code"], one["severity"]) for one in project.check()] == [("checks-nothing", "error")] * 2
    assert project.run().statuses == ["error"]


def test_a_warning_stops_no_run(project):
    assert project.suite(case(X, X, more="expected: y")).run().statuses == ["passed"]


def test_the_editor_shows_the_same_warnings_and_keeps_them_current(project, editor):
    editor.open("a.eval.yaml", case(X, head=f"assert: [{NOT_X}]") + f"  - {{input: y, assert: [{X}]}}\n")
    shown = [(one["code"], one["text"], one["severity"]) for one in editor.diagnostics("a.eval.yaml")]
    assert shown == [(*one, 2) for one in warnings(project)] == [("contradiction", X, 2)] * 2
    editor.replace("a.eval.yaml", "not-contains, value: x", "not-contains, value: z")
    assert editor.diagnostics("a.eval.yaml") == []
    editor.replace("a.eval.yaml", "input: y", "input: x")
    assert [one["code"] for one in editor.diagnostics("a.eval.yaml")] == ["duplicate-case"]
    editor.replace("a.eval.yaml", "}]}\n", "}]}  # evalens: ignore duplicate-case\n")
    assert editor.diagnostics("a.eval.yaml") == []
