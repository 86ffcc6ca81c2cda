"""What is said of AgentV's files before anything runs."""

import random
import shutil
from collections import Counter

import pytest

from evalens.project.workspace import Workspace
from foreign.agentv_helpers import COPY, EXAMPLES, TARGETS, case, has, suite, targets
from support.project import SUITE

SOUND = """\
execution:
  target: default
tests:
  - id: sound
    input: a
    assertions: [{type: contains, value: a}]
"""
HOSTED = {"api_key": "${{ UNSET_KEY }}", "model": "${{ UNSET_MODEL }}"}
TEST = SOUND + "  - id: other\n    input: a\n"
CHECKED = TEST + "    assertions:\n      - {type: contains, value: a}\n"
TALK = TEST + "    mode: conversation\n    turns:\n"

# The text of a suite, what is underlined on the line that has `# here`, and a part of the message.
IN_A_TEST = [
    (TEST + "    criteria: Kind\n    asertions: [{type: contains, value: z}] # <", "asertions", "`assertions`"),
    (CHECKED + "      - {type: contains, value: a, requird: true} # <", "requird", "`required`"),
    (CHECKED + "    execution: {treshold: 1} # <", "treshold", "`threshold`"),
    (CHECKED + "      - {type: contians, value: a} # <", "contians", "`contains`"),
    (CHECKED + "      - {type: regex, value: '(?i)a'} # <", "'(?i)a'", "not a valid"),
    (TALK + "      - {input: b, assertions: [{type: regex, value: '('}]} # <", "'('", "not a valid"),
    (TALK + "      - {input: b, assertions: [{type: contians, value: a}]} # <", "contians", "`contains`"),
    (CHECKED + "      - {type: contains, value: 42} # <", "42", "in quotes"),
    (CHECKED + "      - {type: contains, value: a, weight: heavy} # <", "heavy", "a number"),
    (CHECKED + "      - {type: llm-grader, prompt: 'file://gone.md'} # <", "'file://gone.md'", "no file"),
    (SOUND + "  - id: 7 # <\n    input: a\n    criteria: Kind", "7", "in quotes"),
    (SOUND + "  - id: sound # <\n    input: b\n    criteria: Kind", "sound", "already used"),
    (CHECKED + "    depends_on: [gone] # <", "gone", "No test"),
    (CHECKED + "    depends_on: [other] # <", "other", "each other"),
    (
        SOUND + "  - id: b\n    criteria: Kind\n    input: [{role: user, content: [{type: file, value: gone.md}]}] # <",
        "gone.md",
        "no file",
    ),
    (CHECKED + "    input_files: [gone.md] # <", "gone.md", "no file"),
    (CHECKED + "      - {type: code-grader, command: [python, gone.py]} # <", "gone.py", "no file"),
    (SOUND + "  - file://gone.yaml # <", "file://gone.yaml", "no file"),
    (SOUND + "  - file://cases/*.yaml # <", "file://cases/*.yaml", "No file matches"),
    (CHECKED + "      - include: gone # <", "gone", "no file"),
    (CHECKED + "      - {type: llm-grader, target: gone} # <", "gone", "Unknown target"),
    (CHECKED + "      - {type: llm-judge} # <", "llm-judge", "`llm-grader`"),
    (SOUND + "  - {id: b, criteria: Kind, input: [{role: human, content: a}]} # <", "human", "The choices"),
    (SOUND + "  - {id: b, criteria: Kind, input: {role: user, content: 4}} # <", "4", "in quotes"),
    # Each of these lets a test pass in AgentV with a check that is gone, or that cannot fail.
    (SOUND + "  - {id: bare, input: a} # <", "bare", "nothing to check"),
    (CHECKED + "    assert: [{type: contains, value: z}] # <", "assert", "reads only"),
    (CHECKED + "    execution: {assertions: [{type: contains, value: z}]} # <", "assertions", "drops"),
    (CHECKED + "    graders: [{type: is-json}] # <", "graders", "drops"),
    (CHECKED + "    verify: [{type: contains, value: z}] # <", "verify", "drops"),
    (CHECKED + "      - {type: llm-grader, min_score: 0.95} # <", "min_score", "a lower score can pass"),
    (
        CHECKED + "      - type: composite\n        aggregator: {type: weighted_average, threshold: 1} # <\n"
        "        assertions: [{name: a, type: contains, value: a}]",
        "threshold",
        "ignores `threshold`",
    ),
    (
        CHECKED + "      - type: tool-trajectory\n        mode: exact\n        args_match: [qeury]\n"
        "        expected: [{tool: a, args: {query: b}}] # <",
        "args",
        "compares none",
    ),
    (
        SOUND
        + "  - {id: b, criteria: Kind, input: [{role: user, content: a}]} # <\ninput_files: [.agentv/targets.yaml]",
        "input",
        "The suite's `input_files`",
    ),
    (CHECKED + "    execution: {threshold: 0} # <", "0", "checks nothing"),
    (CHECKED + "    turns: [{input: b, assertions: [Kind]}] # <", "turns", "`mode: conversation`"),
    (TEST + "    mode: conversation\n    turns: [{input: b}] # <", "[{input: b}]", "nothing to check"),
    (
        TEST
        + "    mode: conversation\n    aggregation: max\n    turns: [{input: b}, {input: c, assertions: [Kind]}] # <",
        "turns",
        "cannot fail",
    ),
    (TALK + "      - input: I am Ada\n    assertions: [{type: contains, value: Ada}] # <", "Ada", "own words"),
    (
        CHECKED + "      - {type: contains, value: '{{ x }}', negate: true} # <\n    vars: {x: a}",
        "'{{ x }}'",
        "does not fill",
    ),
    (CHECKED + "      - {type: tool-trajectory, mode: in_order} # <", "in_order", "full marks"),
    (
        CHECKED + "      - {type: tool-trajectory, mode: any_order, expected: [{tool: a}]} # <",
        "expected",
        "drops these",
    ),
    (
        CHECKED
        + "      - {type: field-accuracy, fields: [{path: totl, match: exact}]} # <\n    expected_output: {total: 1}",
        "totl",
        "full marks",
    ),
    (CHECKED + "      - {type: code-grader, command: 'true', negat: true} # <", "negat", "`negate`"),
    (CHECKED + "      - {type: rubrics, criteria: [{score_ranges: {2: Bad}}]} # <", "{2: Bad}", "from 0 to 10"),
    (
        CHECKED + "      - type: composite\n        aggregator: {type: weighted_average}\n"
        "        assertions: [{name: a, type: contains, value: a, negate: true}] # <",
        "negate",
        "ignores a member's",
    ),
    (CHECKED + "    workspace: {template: app} # <", "workspace", "does not support"),
    (
        CHECKED + "      - {type: llm-grader, prompt: 'See {{ file_changes }}'} # <",
        "'See {{ file_changes }}'",
        "does not track",
    ),
]
IN_THE_SUITE = [
    (SOUND.replace("target: default", "target: defualt # <"), "defualt", "`default`"),
    (SOUND.replace("target: default", "budget_uds: 1 # <"), "budget_uds", "`budget_usd`"),
    ("name: shop\nversion: 1.0 # <\n" + SOUND, "1.0", "in quotes"),
    ("name: My Shop # <\n" + SOUND, "My Shop", "refuses"),
    ("assertions: [{type: contians, value: a}] # <\n" + SOUND, "contians", "`contains`"),
    (
        "assertions: [{type: contains, value: '{{ x }}', negate: true}] # <\n" + SOUND + "    vars: {x: a}",
        "'{{ x }}'",
        "does not fill",
    ),
    ("evaluators: [{type: contains, value: z}] # <\n" + SOUND, "evaluators", "drops"),
    ("workspace: {hooks: {before_all: ./seed.sh}} # <\n" + SOUND, "./seed.sh", "a mapping"),
    ("workspace: {repos: [{path: a}]} # <\n" + SOUND, "repos", "does not support"),
]


@pytest.mark.parametrize(("text", "underlined", "message"), IN_A_TEST + IN_THE_SUITE, ids=lambda one: one[-30:])
def test_a_mistake_is_on_its_line_and_stops_only_what_needs_it(project, text, underlined, message):
    targets(project, {"provider": "mock", "response": "a"})
    project.write(SUITE, text + "\n")
    line = text[: text.index("# <")].count("\n") + 1
    found = [(one["line"], one["text"]) for one in project.check() if message in one["message"]]
    assert found == [(line, underlined)]
    assert project.run().statuses == (["passed", "error"] if text.startswith(SOUND) else ["error"])


def test_a_variable_in_an_assertion_is_noted_only_if_a_test_has_it(project):
    project.write(".agentv/templates/style.yaml", "assertions: ['Names {{ city }}', 'Leaves out {{ other }}']")
    suite(project, case("a", "a", {"include": "style"}, "Praises {{ city }}", vars={"city": "Oslo"}))
    found = sorted((one["code"], one["text"]) for one in project.check())
    assert found == [("unrendered", "'Names {{ city }}'"), ("unrendered", "Praises {{ city }}")]


def test_a_missing_file_of_tests_is_an_error(project):
    targets(project)
    project.write(SUITE, "tests: gone.yaml\n")
    assert [one["text"] for one in project.check()] == ["gone.yaml"]
    assert project.cli("run").exit_code == 2


def test_what_agentv_s_own_validation_gets_wrong_is_left_alone(project):
    project.write(".agentv/templates/style.yaml", "assertions: [{type: is_json}]")
    suite(
        project,
        case("a", {"order": 7}, {"include": "style"}, has("7", weight="${{ WEIGHT }}", negate="${{ NO }}")),
        version=1.0,
    )
    assert project.check() == []


@pytest.mark.parametrize(
    ("target", "underlined", "message"),
    [
        ({"provider": "codex"}, "codex", "does not run"),
        ({"provider": "opnai"}, "opnai", "`openai`"),
        ({"provider": "azure", "api_key": "${{ A }}", "model": "${{ B }}"}, "azure", "`endpoint`"),
        ({"provider": "cli", "command": "app {PROMT} {OUTPUT_FILE}"}, "PROMT", "Unknown placeholder"),
        ({"provider": "cli", "command": "app"}, "app", "{OUTPUT_FILE}"),
        ({"use_target": "other"}, "other", "back to itself"),
        (COPY | {"timeoutSeconds": 3}, "timeoutSeconds", "refuses"),
        (HOSTED | {"provider": "openai", "base_ulr": "http://127.0.0.1:1"}, "base_ulr", "to the vendor"),
        (HOSTED | {"provider": "anthropic", "base_url": "http://127.0.0.1:1"}, "base_url", "to the vendor"),
        ({"use_target": "gone"}, "gone", "Unknown target"),
    ],
)
def test_a_target_that_cannot_run_is_marked_and_spares_the_others(project, target, underlined, message):
    targets(project, other=target)
    suite(project, case("a", "a", has("a")), execution={"targets": ["default", "other"]})
    assert [one["text"] for one in project.check() if one["file"] == TARGETS and message in one["message"]] == [
        underlined
    ]
    assert project.run().statuses == ["passed", "error"]


def test_a_key_that_does_nothing_warns_and_a_null_is_nothing(project):
    targets(project, COPY | {"temperature": 0})
    suite(project, case("a", "a", has("a"), execution={"targets": ["mini"]}, vars=None, metadata=None), execution=None)
    assert {(one["severity"], one["text"]) for one in project.check()} == {
        ("warning", "temperature"),
        ("warning", "mini"),
    }
    assert project.run().statuses == ["passed"]


def test_the_corpus_has_only_true_errors(project, shared):
    shutil.copytree(shared / "corpus/agentv", project.root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    errors = [one for one in project.check() if one["severity"] == "error"]
    # Scripts were left out of the corpus, and so was this one text.
    left_out = (".ts`", ".py`", ".mjs`", "`AGENTS.md`")
    others = [
        one for one in errors if one["code"] != "missing-file" or not any(name in one["message"] for name in left_out)
    ]
    # One is the name of such a script, and the other is no target of the corpus.
    assert Counter(one["text"] for one in others) == {"word-count": 3, "dry-run": 1}
    assert "Nothing was called" in project.cli("run", "--dry-run").output


def test_the_example_passes(project):
    shutil.copytree(EXAMPLES / "agentv", project.root, dirs_exist_ok=True)
    assert (project.check(), project.run().statuses) == ([], ["passed"] * 5)


@pytest.mark.parametrize(
    ("example", "name"), [("agentv", "evals/shop.eval.yaml"), ("agentv", "targets.yaml"), ("hasna", "shop.jsonl")]
)
def test_any_edits_leave_a_file_as_a_fresh_reading_would(project, example, name):
    shutil.copytree(EXAMPLES / example, project.root, dirs_exist_ok=True)
    project.write("evalens.yaml", {"target": {"type": "echo"}, "formats": {name: example}})
    path, chance = project.root / name, random.Random(7)

    def opened(text):
        workspace = Workspace([project.root])
        workspace.open(path, text)
        return workspace

    def problems(workspace):
        for source in workspace.behind(path):
            source.catch_up()
        link = workspace.link(path)
        cases = [(one.id, bool(one.errors)) for one in link.linked.suite().cases] if link.linked.case_sources else []
        return sorted((one.span, one.finding.message) for one in workspace.problems(path, [link])), cases

    for _ in range(8):
        typed = opened(path.read_text("utf-8").replace("\ntests:", "\neval_cases:"))
        for _ in range(6):
            problems(typed)
            lines = typed.buffer(path).lines
            row = chance.randrange(len(lines))
            start = chance.choice([0, chance.randint(0, len(lines[row]))])
            end = min(len(lines[row]), start + chance.choice([0, 1, 5]))
            typed.edit(path, (row, start), (row, end), chance.choice(["", "x", "\n", "// ", "# ", "  ", ": "]))
            assert problems(typed) == problems(opened(typed.buffer(path).text))
