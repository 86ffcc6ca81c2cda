"""Each mistake is reported on its own text, in plain words."""

import subprocess
import sys

import pytest

HEAD = "target: {type: echo}\ncases:\n"
CHECK = "assert: [{type: contains, value: x}]"


def case(*lines):
    return HEAD + "  - " + "\n    ".join(lines) + "\n"


def assertion(text):
    return case("input: x", "assert:", f"  - {text}")


def target(text):
    return f"target: {text}\ncases:\n  - input: x\n    {CHECK}\n"


# The suite, and then the code, the underlined text and a part of the message of its only diagnostic.
MISTAKES = [
    (case("input: x", "asertions: [{type: contains, value: x}]"), "unknown-key", "asertions", "Did you mean `assert`?"),
    (case("inptu: x", CHECK), "unknown-key", "inptu", "Did you mean `input`?"),
    (case("Input: x", CHECK), "unknown-key", "Input", "Did you mean `input`?"),
    (case("input: x", "colour: red", CHECK), "unknown-key", "colour", "The keys that fit here are `id`"),
    ("target: {type: echo}\ntests: []\n", "unknown-key", "tests", "Did you mean `cases`?"),
    ("targt: {type: echo}\ncases: []\n", "unknown-key", "targt", "Did you mean `target`?"),
    (assertion("{tipe: regex, value: x}"), "unknown-key", "tipe", "Did you mean `type`?"),
    (assertion("{type: contains, vaule: x}"), "unknown-key", "vaule", "Did you mean `value`?"),
    (assertion("{type: contians, value: x}"), "unknown-type", "contians", "Did you mean `contains`?"),
    (assertion("{type: not_contains, value: x}"), "unknown-type", "not_contains", "Did you mean `not-contains`?"),
    (assertion("equals: {value: 1}"), "missing-key", "equals: {value: 1}", "Write `type: equals`"),
    (assertion("contains"), "wrong-value", "contains", "must be an assertion"),
    (assertion("{type: contains, value: [a, b]}"), "wrong-value", "[a, b]", "`value` must be text, not a list"),
    (assertion("{type: contains-any, value: a}"), "wrong-value", "a", "This takes a list"),
    (assertion("{type: contains, value: x, ignore_case: yes}"), "wrong-value", "yes", "`true` or `false`"),
    (assertion("{type: contains, value: x, of: ouput}"), "wrong-value", "ouput", "Did you mean `output`?"),
    (assertion("{type: contains, value: x, weight: 0}"), "wrong-value", "0", "more than 0"),
    (assertion("{type: length, max: 1.5}"), "wrong-value", "1.5", "a whole number"),
    (assertion("{type: length}"), "missing-key", "length", "`min`, `max` or both"),
    (assertion("{type: length, min: 3, max: 2}"), "wrong-value", "3", "more than `max`"),
    (assertion("{type: number, value: '1,5'}"), "wrong-value", "'1,5'", "not a number"),
    (assertion("{type: contains, value: ''}"), "checks-nothing", "''", "checks nothing"),
    (assertion("{type: contains-all, value: []}"), "wrong-value", "[]", "at least one item"),
    (assertion("{type: equals}"), "missing-key", "{type: equals}", "no `expected`"),
    (assertion("{type: judge, value: Polite}"), "unknown-target", "judge", "needs `judge`"),
    (assertion("{type: similar, value: Hi}"), "unknown-target", "similar", "needs `embeddings`"),
    (
        "judge: {type: echo}\n" + assertion("{type: judge, value: Polite, context: ['']}"),
        "checks-nothing",
        "''",
        "empty",
    ),
    (assertion("{type: regex, value: '(a'}"), "bad-pattern", "'(a'", "unbalanced parenthesis"),
    (assertion("{type: regex, value: '(?i)a'}"), "bad-pattern", "'(?i)a'", "`ignore_case`"),
    (assertion(r"{type: not-regex, value: '\Ax'}"), "bad-pattern", r"'\Ax'", "Write `^` and `$`"),
    (assertion("{type: regex, value: a, flags: g}"), "wrong-value", "g", "`i`, `m` and `s`"),
    (assertion("{type: is-json, extract: '['}"), "bad-pattern", "'['", "ECMAScript"),
    (assertion("{type: is-json, path: answer}"), "bad-path", "answer", "`$.answer`"),
    (assertion("{type: is-json, path: $.a.0}"), "bad-path", "$.a.0", "`[0]`"),
    (assertion("{type: json-schema, value: {type: objet}}"), "bad-schema", "objet", "JSON Schema"),
    (assertion("{type: json-schema, value: {pattern: '('}}"), "bad-schema", "'('", "ECMAScript"),
    (assertion("{type: json-schema, value: {$ref: '#/$defs/a'}}"), "bad-schema", "'#/$defs/a'", "not in this schema"),
    (assertion("{type: json-schema, value: {$ref: other.json}}"), "bad-schema", "other.json", "Nothing is fetched"),
    (assertion("{type: python, function: checks.py}"), "wrong-value", "checks.py", "`app.py:answer`"),
    (assertion("{type: python, function: 'gone.py:f'}"), "missing-file", "'gone.py:f'", "no file `gone.py`"),
    (assertion("include: gone.assert.yaml"), "missing-file", "gone.assert.yaml", "no file"),
    (assertion("include: a.cases.yaml"), "wrong-file", "a.cases.yaml", "`.assert.yaml`"),
    (case("input: x", "input: y", CHECK), "duplicate-key", "input", "twice"),
    (case("id: a", "input: x", CHECK) + f"  - id: a\n    input: y\n    {CHECK}\n", "duplicate-id", "a", "line 3"),
    (case("input: x"), "checks-nothing", "input: x", "nothing to check"),
    (case("input: x", "expected: x"), "checks-nothing", "input: x", "`expected` alone"),
    (case("id: a", CHECK), "missing-key", "id: a", "needs `input`"),
    (case("input: x", "turns: [{input: y}]", CHECK), "wrong-value", "turns", "not both"),
    (case("input: x", "window: 2", CHECK), "wrong-value", "window", "for a case with `turns`"),
    (case("input: x", "assert:"), "checks-nothing|wrong-value", None, None),
    (case("input: x", "threshold: 80", CHECK), "wrong-value", "80", "1 or less"),
    (case("input: x", "repeat: 2", "min_passes: 3", CHECK), "wrong-value", "3", "more than `repeat`"),
    (case("input: x", "min_passes: 3", CHECK), "wrong-value", "3", "more than `repeat`"),
    (case("input: x", f"vars: {{q: hi, {CHECK}}}", CHECK), "checks-nothing", "assert", "inside `vars`"),
    (
        case("input: 'In {{ cty }}, a cty'", "vars: {city: Rome}", CHECK),
        "undefined-variable",
        "cty",
        "Did you mean `city`?",
    ),
    (case("input: \"{{ vars['a b'] }}\"", "vars: {a: 1}", CHECK), "undefined-variable", "a b", "not defined"),
    (case("input: '{{ a'", "vars: {a: 1}", CHECK), "bad-template", "'{{ a'", "cannot be read"),
    (case("input: '{{ a | shout }}'", "vars: {a: 1}", CHECK), "bad-template", "'{{ a | shout }}'", "no filter `shout`"),
    (case("input: Hi {{ a }}", CHECK), "not-rendered", "Hi {{ a }}", "`vars` or `each`"),
    (case("input: ${env:HOME}", CHECK), "not-rendered", "${env:HOME}", "stays text"),
    (case("input_json: {version: 1.10}", CHECK), "retyped", "1.10", "the number 1.1"),
    (
        "prompts: {p: '{{ expected }}'}\n" + case("input: x", "expected: y", CHECK),
        "undefined-variable",
        "expected",
        "never sees",
    ),
    ("prompts: {p: Say hello}\n" + case("input: x", CHECK), "checks-nothing", "p", "the same text"),
    ("prompts: {p: [{role: user, content: Hi}]}\n" + case("input: x", CHECK), "checks-nothing", "p", "the same text"),
    ("metrics: {pas_rate: {min: 0.5}}\n" + case("input: x", CHECK), "unknown-label", "pas_rate", "`pass_rate`"),
    ("metrics: {score: {confusion: true}}\n" + case("input: x", CHECK), "wrong-value", "confusion", "`equals`"),
    ("cases:\n  - input: x\n    " + CHECK, "unknown-target", "cases", "no `target`"),
    (target("prod"), "unknown-target", "prod", "evalens.yaml"),
    (target("{type: htttp}"), "unknown-type", "htttp", "Did you mean `http`?"),
    (target("{type: http}"), "missing-key", "{type: http}", "`url` is missing"),
    (target("{type: http, url: localhost}"), "wrong-value", "localhost", "web address"),
    (target("{type: http, url: 'http://a', body: '{{ inpt }}'}"), "undefined-variable", "inpt", "`input`"),
    (target("""{type: http, url: 'http://a', body: '{"q": "{{ input }}"}'}"""), "wrong-value", None, "as a mapping"),
    (target("{type: command, command: cat}"), "wrong-value", "cat", "must be a list"),
    (target("{type: openai, model: m, params: {stream: true}}"), "wrong-value", "true", "one whole reply"),
    ("budget_usd: 1\n" + target("{type: command, command: [cat]}"), "not-counted", "1", "reports no cost"),
    (
        f"target: {{type: command, command: [cat]}}\ncases:\n  - turns: [{{input: a}}, {{input: b}}]\n    {CHECK}\n",
        "no-history",
        "turns",
        "`protocol: json`",
    ),
    # What YAML drops, splits or cannot read.
    (case("input: order #12", CHECK), "misread", "order #12", "drops it"),
    (case("input: &nbsp rest", CHECK), "misread", "&nbsp rest", "anchor"),
    (case("input: !important now", CHECK), "misread", "!important now", "tag"),
    (case("input: *bold* text", CHECK), "misread", "*bold* text", "starts with `*`"),
    (case("input: *bold", CHECK), "misread", "*bold", "alias"),
    (case("input: Note: this", CHECK), "misread", "Note: this", "another key"),
    (case('input: "Hi" she said', CHECK), "misread", '"Hi" she said', "closing quote"),
    (case("input: {{ x }}", CHECK), "misread", "{{ x }}", "template"),
    (case("input: {{ x }} and more", CHECK), "misread", "{{ x }} and more", "template"),
    (assertion("{type: contains, value: {{ x }}}"), "misread", "{{ x }}", "template"),
    (assertion("{type: contains, value: Hi {{ x }}}"), "misread", "Hi {{ x }}", "template"),
    (assertion("{type: contains, value: Polite, and short}"), "misread", "Polite, and short", "comma"),
    (assertion("{type: number, value: 1,200}"), "misread", "1,200", "comma"),
    (assertion("{type: is-json, path: $.a[*].id}"), "misread", "$.a[*].id", "bracket"),
    (case("input: a #1  # Why.", CHECK), "misread", "a #1", "drops it"),
    (assertion("{type: contains, value: a, b, c}"), "misread", "a, b, c", "comma"),
    (case("input:\xa0x", CHECK), "syntax", "\xa0", "no-break space"),
    ("```yaml\n" + case("input: x", CHECK), "syntax", "```yaml", "code fence"),
    (assertion("{type: length, max: '12'}"), "wrong-value", "'12'", "Take off its quotes"),
    (case(r'input: "\d"', CHECK), "syntax", r"\d", "single quotes"),
    (case('input: "open', CHECK), "syntax", '"open', "never closed"),
    (case("input: x", "tags", CHECK), "syntax", "tags", "needs a `:`"),
    (HEAD + f"  - input: x\n   {CHECK}\n", "syntax", CHECK, "indented"),
    (HEAD + f"  - input: x\n\t{CHECK}\n", "syntax", "\t", "tab"),
    (case("input: x", CHECK) + "---\nmore: 1\n", "syntax", "---", "second YAML document"),
    (case("input: x", "vars: {a: " + "[" * 100 + "]" * 100 + "}", CHECK), "limit", "[", "nested"),
    (assertion("{type: regex, value: " + "a|" * 10_000 + "a}"), "bad-pattern", None, "at most 4,000"),
]


@pytest.mark.parametrize(("suite", "code", "text", "words"), MISTAKES, ids=[f"{row[1]} {row[2]}" for row in MISTAKES])
def test_a_mistake_is_reported_on_its_own_text(project, suite, code, text, words):
    found = project.suite(suite).check()
    assert "|".join(one["code"] for one in found) == code, found
    assert text in (None, found[0]["text"])
    assert words is None or words in found[0]["message"]
    if found[0]["severity"] == "error":
        report = project.cli("run")
        assert report.exit_code == 2
        assert " failed" not in report.output


def test_every_error_of_a_file_is_reported_in_order(project):
    project.suite("""
        target: {type: echo}
        concurrency: many
        cases:
          - input: "{{ nope }}"
            vars: {}
            tgas: [a]
            assert:
              - {type: regex, value: "("}
              - {type: contians}
              - include: gone.assert.yaml
          - input: "broken
          - input: fine
    """)
    found = [(one["line"], one["text"]) for one in project.check()]
    assert found == [
        (2, "many"),
        (4, "nope"),
        (6, "tgas"),
        (8, '"("'),
        (9, "contians"),
        (10, "gone.assert.yaml"),
        (11, '"broken'),
        (12, "input: fine"),
    ]


def test_a_broken_case_leaves_the_others_running(project):
    project.suite(f"""
        target: {{type: echo}}
        cases:
          - id: broken
            tags: [smoke]
            input: "never closed
          - id: fine
            tags: [smoke]
            input: x
            {CHECK}
    """)
    report = project.run("--tag", "smoke")
    assert (report["broken"]["status"], report["fine"]["status"], report.exit_code) == ("error", "passed", 2)
    assert report["broken"]["errors"][0]["line"] == 5


def test_a_variable_that_only_some_cases_lack_is_their_mistake(project):
    project.suite("""
        target: {type: echo}
        assert: [{type: contains, value: "{{ city }}"}]
        cases:
          - {input: Rome, vars: {city: Rome}}
          - {input: Oslo}
    """)
    assert [(one["code"], one["text"]) for one in project.check()] == [("undefined-variable", "{input: Oslo}")]
    assert project.run().statuses == ["passed", "error"]


def test_defaults_loops_and_real_comments_are_no_mistakes(project):
    project.suite("""
        # A comment.
        target: {type: echo}  # Another.
        cases:
          - input: "{% for one in items %}{{ one }}{{ loop.index }}{% endfor %} {{ tone | default('calm') }}"
            vars: {items: [a, b]}
            assert:
              - type: equals
                value: a1b2 calm # And another.
    """)
    assert project.check() == []
    assert project.run().statuses == ["passed"]


def test_checking_evaluates_no_template_and_imports_no_code(project):
    project.write("app.py", "open('ran', 'w')")
    project.suite("""
        target: {type: python, function: "app.py:f"}
        before_all: echo > ran
        cases:
          - {input: "{{ 9**(9**9) }}", vars: {}, assert: [{type: regex, value: '^(\\w+\\s?)+$'}]}
    """)
    assert project.check() == []
    assert not (project.root / "ran").exists()


def test_the_terminal_format_gives_clickable_places(project):
    outcome = project.suite(assertion("{type: contians, value: x}")).cli("check")
    assert outcome.exit_code == 1
    assert (
        outcome.output
        == "a.eval.yaml:5:16: error: Unknown type `contians`. Did you mean `contains`? [unknown-type]\n1 error\n"
    )


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        ("xfail: no, assert: [{type: is-json}]", "wrong-value"),
        ("xfail: 0, assert: [{type: is-json}]", "wrong-value"),
        ("skip: None, assert: [{type: is-json}]", "wrong-value"),
        ("assert: [{type: json-schema, value: {required: [a]}}]", "accepts-everything"),
    ],
)
def test_what_would_quietly_excuse_a_failure_is_flagged(project, keys, code):
    found = project.suite(f"target: {{type: echo}}\ncases:\n  - {{input: a, {keys}}}\n").check()
    assert [one["code"] for one in found] == [code]


def test_an_escaped_surrogate_pair_is_one_character_only_in_double_quotes(project):
    pair = r"\ud83d\ude00"
    project.suite(
        f"""target: {{type: echo}}\ncases:\n  - {{input: "{pair}", assert: [{{type: equals, value: '{pair}'}}]}}\n"""
    )
    result = project.run().result
    assert (result["status"], result["output"]) == ("failed", "😀")


def test_files_of_one_name_in_two_folders_make_up_different_ids(project):
    project.suite(HEAD + "  - include: a/x.cases.yaml\n  - include: b/x.cases.yaml\n")
    project.write("a/x.cases.yaml", f"- {{input: x, {CHECK}}}")
    project.write("b/x.cases.yaml", "- {input: x, assert: [{type: is-json}]}")
    assert {one["case"].partition("[")[2]: one["status"] for one in project.run().results} == {
        "": "passed",
        "b]": "failed",
    }


def test_rows_with_no_fields_are_an_error_and_not_an_empty_case(project):
    project.write("rows.jsonl", "{}\n{}\n")
    project.suite(case("each: rows.jsonl", "input: x", CHECK))
    assert project.run().statuses == ["error"]


@pytest.mark.parametrize(
    ("name", "text", "package"),
    [
        ("a.eval.yaml", case("input: x", CHECK), "native"),
        ("promptfooconfig.yaml", f"providers: [echo]\nprompts: [x]\ntests:\n- {CHECK}", "promptfoo"),
    ],
)
def test_a_check_imports_only_the_format_of_its_files(project, name, text, package):
    project.write(name, text)
    code = "import atexit, sys, evalens.cli; atexit.register(lambda: print(*sys.modules)); evalens.cli.main()"
    imported = subprocess.check_output([sys.executable, "-c", code, "check"], cwd=project.root, text=True).split()
    formats = [
        one for one in ("native", "promptfoo", "agentv", "hasna", "evalarc") if f"evalens.formats.{one}" in imported
    ]
    assert formats == [package]
