"""Mistakes that promptfoo lets through or finds late are reported on their line, and make no call."""

import random

import pytest

from foreign.promptfoo_helpers import CONFIG, OK, case, model, run, said, write
from support.servers import says

GOOD = """\
providers:
  - id: openai:chat:mock
    config: {apiBaseUrl: "URL"}
prompts:
  - "Capital of {{country}}?"
defaultTest:
  assert:
    - {type: not-contains, value: sorry}
tests:
  - description: Peru
    vars: {country: Peru}
    threshold: 0.9
    assert:
      - type: contains
        value: Lima
"""
CHECK = "type: contains\n        value: Lima"


def check_of(kind, value):
    return f"type: {kind}\n        value: {value}"


@pytest.mark.parametrize(
    ("old", "new", "code", "text", "words"),
    [
        ("type: contains", "type: contians", "unknown-type", "contians", "`contains`"),
        ("    assert:\n      - type", "    asserts:\n      - type", "unknown-key", "asserts", "drops or loosens"),
        ("threshold", "treshold", "unknown-key", "treshold", "`threshold`"),
        ("defaultTest", "defaultTests", "unknown-key", "defaultTests", "promptfoo ignores it"),
        ("value: Lima", "vaule: Lima", "unknown-key", "vaule", "`value`"),
        ("{{country}}", "{{contry}}", "undefined-variable", "contry", "`country`"),
        ("value: Lima", "value: '{{city}}'", "undefined-variable", "city", "leaves it empty"),
        ("{{country}}?", "{{country?", "bad-template", '"Capital of {{country?"', "nothing filled in"),
        ("{{country}}", "{{country | tojson}}", "bad-template", "tojson", "`dump`"),
        (CHECK, check_of("regex", ".*"), "matches-everything", ".*", "promptfoo passes it"),
        (CHECK, check_of("contains-all", "[]"), "checks-nothing", "[]", "promptfoo"),
        (CHECK, check_of("not-regex", "/x/i"), "slashed-pattern", "/x/i", "promptfoo passes"),
        (CHECK, check_of("not-regex", r"\Asorry"), "literal-escape", r"\Asorry", "plain text `A`"),
        ("value: Lima", "value: 1.10", "retyped", "1.10", "looks for `1.1`"),
        (CHECK, check_of("regex", "("), "bad-pattern", "(", "not a valid"),
        (CHECK, check_of("regex", "(?i)lima"), "bad-pattern", "(?i)lima", "(?i:...)"),
        (CHECK, check_of("javascript", "output.includes('a'"), "bad-code", "output.includes('a'", "syntax error"),
        (CHECK, check_of("javascript", "return true"), "bad-code", "return true", "take out its `return`"),
        (CHECK, check_of("python", "len(output"), "bad-code", "len(output", "syntax error"),
        (CHECK, check_of("python", "file://check.py"), "missing-file", "file://check.py", "no file"),
        (CHECK, check_of("is-json", "{requierd: [a]}"), "unknown-keyword", "requierd", "`required`"),
        (CHECK, check_of("is-json", "{contains: {}, minContains: 2}"), "unknown-keyword", "minContains", "nothing"),
        (CHECK, check_of("is-json", "{dependencies: {a: {tyep: b}}}"), "unknown-keyword", "tyep", "`type`"),
        ("value: Lima", "value: Lima\n        negate: true", "unknown-key", "negate", "drops or loosens"),
        (CHECK, check_of("not-regex", "lima\n        flags: i"), "checks-nothing", "i", "ignores `flags`"),
        ("threshold: 0.9", "expect: [{type: equals, value: x}]", "unknown-key", "expect", "drops or loosens"),
        ("country: Peru", "country: file://land.txt", "missing-file", "file://land.txt", "no file"),
        ('"Capital of {{country}}?"', "file://ask.txt", "missing-file", "file://ask.txt", "no file"),
        ("{{country}}?", "a/{{country}}", "missing-file", '"Capital of a/{{country}}"', "for a path"),
        ("openai:", "opnai:", "unknown-target", "opnai", "`openai`"),
        ("value: Lima", "value: Lima\n        weight: high", "wrong-value", "high", "a number"),
        (CHECK, "value: Lima", "missing-key", "value: Lima", "needs a `type`"),
        ("threshold: 0.9", "description: Again", "duplicate-key", "description", "twice"),
        ("value: Lima", "value: {{country}}", "misread", "{{country}}", "quotes"),
        ("threshold: 0.9", "threshold: 0", "checks-nothing", "0", "promptfoo passes it"),
        ("threshold: 0.9", "prompts: [terse]", "unknown-label", "[terse]", "`terse`"),
        ("threshold: 0.9", "options: {transfrom: output}", "unknown-key", "transfrom", "`transform`"),
        ("threshold: 0.9", "options: {factuality: {subsett: 0}}", "unknown-key", "subsett", "`subset`"),
        ("Peru}", "Peru, assert: [{type: equals, value: x}]}", "checks-nothing", "assert", "inside `vars`"),
        (CHECK, "$ref: '#/nowhere'", "bad-reference", "$ref: '#/nowhere'", "leads nowhere"),
        (CHECK, "$ref: '#/tests/0/assert/0'", "bad-reference", "$ref: '#/tests/0/assert/0'", "back to itself"),
    ],
)
def test_a_mistake_is_an_error_on_its_line(project, serve, old, new, code, text, words):
    server = serve(says("Lima"))
    project.write(CONFIG, GOOD.replace(old, new).replace("URL", server.url))
    (found,) = project.check()
    assert (found["severity"], found["code"], found["text"]) == ("error", code, text)
    assert words in found["message"]
    report = project.run()
    assert (report.exit_code, report.statuses, server.requests) == (2, ["error"], [])


def test_the_config_that_they_are_made_in_is_right(project, serve):
    project.write(CONFIG, GOOD.replace("URL", serve(says("Lima")).url))
    assert (project.check(), project.run().statuses) == ([], ["passed"])


def test_a_missing_file_of_tests_is_an_error_beside_the_other_tests(project):
    (found,) = write(project, case(), "file://more.yaml").check()
    assert (found["code"], found["text"]) == ("missing-file", '"file://more.yaml"')
    assert project.run().statuses == ["passed", "error"]


def test_assertions_beside_the_path_of_a_file_of_tests_are_not_dropped(project):
    project.write("more.yaml", [case()])
    (found,) = write(project, case(), {"path": "file://more.yaml", "assert": [OK]}).check()
    assert (found["severity"], found["text"]) == ("error", '"assert"')
    assert project.run().statuses == ["passed", "error"]


def test_mistakes_in_a_table(project):
    project.write("tests.csv", "out,__expected,_expected2\nok,contians: ok,\n")
    found = write(project, "file://tests.csv").check()
    assert [(one["line"], one["code"], one["text"]) for one in found] == [
        (1, "unknown-key", "_expected2"),
        (2, "unknown-type", "contians"),
    ]


def test_contradictions_are_a_warning_unless_a_threshold_makes_them_a_choice(project):
    test = case({"type": "icontains", "value": "ok"}, {"type": "not-icontains", "value": "OK"})
    assert [(one["severity"], one["code"]) for one in write(project, test).check()] == [("warning", "contradiction")]
    assert write(project, test, defaultTest={"threshold": 0.5}).check() == []


def test_a_key_that_drops_no_check_is_a_warning_and_a_place_for_anchors_is_none(project):
    project.write(
        CONFIG,
        """
        maxConcurrency: 2
        common:
          - &ok {type: contains, value: ok}
        providers: [echo]
        prompts: [ok]
        tests:
          - {note: mine, assert: [*ok]}
        """,
    )
    assert [(one["severity"], one["text"]) for one in project.check()] == [
        ("warning", "maxConcurrency"),
        ("warning", "note"),
    ]
    assert project.run().statuses == ["passed"]


def test_a_variable_that_only_some_tests_lack_is_a_mistake_in_those(project):
    assert run(project, case(), {"assert": [OK]}).statuses == ["passed", "error"]
    assert "This test has no `out`" in project.check()[0]["message"]
    assert write(project, {"assert": [OK]}, prompts=["ok{% if out %}{{ out }}{% endif %}"]).check() == []


@pytest.mark.parametrize("test", [{"vars": {"out": "ok"}}, case(OK | {"weight": 0})])
def test_nothing_to_check_never_passes(project, test):
    assert run(project, case(), test).statuses == ["passed", "error"]
    assert [one["code"] for one in project.check()] == ["no-assertions"]


SIMILAR = {"type": "similar", "value": "ok"}
STORES = case(options={"storeOutputAs": "earlier"})


@pytest.mark.parametrize(
    ("tests", "keys", "text", "statuses"),
    [
        ([case(), case({"type": "is-sql"})], {}, '"is-sql"', "passed error"),
        ([case(), case({"type": "promptfoo:redteam:pii"})], {}, '"promptfoo:redteam:pii"', "passed error"),
        ([case(), case(assertScoringFunction="file://s.js")], {}, '"assertScoringFunction"', "passed error"),
        ([case(), case(out="file://v.py")], {}, '"file://v.py"', "passed error"),
        ([STORES, case(out="{{earlier}}")], {}, "{", "passed error"),
        ([case(), case(provider="bedrock:x")], {}, '"bedrock:x"', "passed error"),
        ([case(), "file://make.py"], {}, '"file://make.py"', "passed error"),
        ([], {"providers": ["echo", "bedrock:x"]}, '"bedrock:x"', "passed error"),
        ([], {"prompts": ["ok", "{{ out | batch(2) }}"]}, '"{{ out | batch(2) }}"', "passed error"),
        ([], {"prompts": ["ok", "{{ _conversation }}"]}, "_conversation", "passed error"),
        ([], {"prompts": ["ok", "{{ env.HOME }}"]}, "env", "passed error"),
        ([], {"redteam": {"plugins": ["pii"]}}, '"redteam"', "passed error"),
        ([], {"scenarios": [{"config": [{}], "tests": [case({"type": "bleu"})]}]}, '"bleu"', "passed error"),
        ([], {"defaultTest": {"providerOutput": "ok"}}, '"providerOutput"', "error"),
        ([case(), case(SIMILAR | {"provider": "echo"})], {}, "{", "passed error"),
        ([case(), case(SIMILAR)], {"defaultTest": {"options": {"provider": "echo"}}}, "{", "passed error"),
        ([], {"extensions": ["file://hooks.py:run"]}, '"extensions"', "error"),
        (
            [case(), case({"type": "llm-rubric", "value": "Kind."})],
            {"defaultTest": {"options": {"provider": "vertex:x"}}},
            '"vertex:x"',
            "passed error",
        ),
    ],
)
def test_what_is_unsupported_is_marked_and_stops_only_what_needs_it(project, tests, keys, text, statuses):
    (found,) = write(project, *tests, **keys).check()
    assert (found["severity"], found["code"], found["text"]) == ("warning", "unsupported", text)
    report = project.run()
    assert (report.exit_code, report.statuses) == (2, statuses.split())
    assert found["message"] in said(report.results[-1])


def test_no_value_in_any_place_trips_evalens_up(project, serve):
    scenario = {"config": [{"vars": {"a": ["x", "y"]}}], "tests": [case()]}
    members = [{"type": "is-json", "value": {"type": "object"}}, {"type": "word-count", "value": {"min": 1}}]
    rubric = {"type": "llm-rubric", "value": "x", "provider": {"text": "echo"}, "rubricPrompt": "x"}
    http = {"id": "http", "config": {"url": serve("ok").url, "body": {"a": "{{prompt}}"}, "headers": {"a": "b"}}}
    config = {
        "providers": [model(serve("ok"), temperature=0, tools=[], headers={}), http, {"echo": {"label": "e"}}],
        "prompts": [{"raw": "{{out}}", "label": "p", "config": {}}],
        "env": {"A": "b"},
        "evaluateOptions": {"repeat": 1},
        "defaultTest": case(rubric, options={"prefix": "a", "factuality": {"subset": 1}}),
        "scenarios": [scenario],
        "tests": [case({"type": "assert-set", "assert": members}, metadata={"a": [1]}, providers=["e"]), case()],
    }
    odd = [None, True, 0, 1.5, "", "x", "file://", "file://*", "{{", [], ["x"], [[]], [None], {}, {"a": None}]
    odd += [{"$ref": "#/prompts"}, {"$ref": "#"}, {"$ref": "x.yaml"}, {"type": "x"}, {"path": 1}]
    chance = random.Random(7)

    def changed(value):
        if not isinstance(value, dict | list) or not value or chance.random() < 0.2:
            return chance.choice(odd)
        step = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
        copy = value.copy()
        copy[step] = changed(value[step])
        return copy

    for _ in range(60):
        path = project.write(CONFIG, changed(config))
        has_errors = any(one["severity"] == "error" for one in project.check())
        assert project.cli("run", "--dry-run").exit_code in ((2,) if has_errors else (0, 2)), path.read_text()


@pytest.mark.parametrize(
    ("check", "code"),
    [
        ({"type": "is-json", "value": "file://empty.yaml"}, "checks-nothing"),
        ({"type": "not-is-json", "value": '{"const": "{{out}}"}'}, "unsupported"),
        ({"type": "not-contains", "value": "package:words:banned"}, "unsupported"),
        ({"type": "not-contains-any", "value": ["no", "file://missing.txt"]}, "missing-file"),
    ],
)
def test_a_value_is_not_taken_for_plain_text_or_for_none(project, check, code):
    project.write("empty.yaml", "")
    assert {one["code"] for one in write(project, case(check, out="1")).check()} == {code}
    assert project.run().statuses == ["error"]


def test_a_flag_that_is_not_used_is_noted(project):
    found = write(project, commandLineOptions={"repat": 3, "verbose": True}).check()
    assert [(one["severity"], one["code"]) for one in found] == [("warning", "not-used"), ("info", "not-used")]


def test_a_config_with_an_empty_list_of_tests_is_marked(project):
    (found,) = write(project, tests=[], defaultTest=case()).check()
    assert (found["code"], found["text"]) == ("checks-nothing", '"tests"')


def test_a_type_that_takes_no_value_reads_no_file(project):
    assert run(project, case({"type": "cost", "threshold": 1, "value": "file://cost.txt"})).statuses == ["passed"]
