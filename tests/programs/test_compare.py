"""The `compare` and `checker` assertions."""

import itertools
import random
import shutil
import sys
from fractions import Fraction

import pytest

from components.programs import require
from programs.helpers import EXAMPLES, evaluate
from running.helpers import ECHO, negated, said

LINES, TOKENS, JSON = ({"type": "compare", "by": name} for name in ("lines", "tokens", "json"))
NEAR = TOKENS | {"tolerance": "0.1"}

# The check, what is expected, the output, and what a failure says.
ROWS = [
    (LINES, "a\nb", "a\r\nb\r\n", None),
    (LINES, "", "", None),
    (LINES, "a b", "a  b", 'Line 1 differs: expected "a b", got "a  b".'),
    (LINES, "a\n", "a\n\n", 'Line 2, "", is extra.'),
    (LINES, "a\nb\nc", "a\nb", 'Line 3 is missing: expected "c".'),
    (LINES, "a\u2028b", "a\nb", "Line 1 differs"),
    (LINES | {"ignore_case": True}, "Yes", "yES", None),
    (LINES | {"any_order": True}, "a\nb\na", "b\na\na", None),
    (LINES | {"any_order": True}, "a\nb\na", "b\na\nb", '"a", is missing. Line 1, "b", is extra.'),
    (LINES | {"tolerance": "0.1"}, "x 1\n2", "x  1.05\n2", None),
    (LINES | {"tolerance": "0.1"}, "1 2\n3", "1\n2 3", "Line 1 differs"),
    (TOKENS, "a\nb\n", " a  b", None),
    (TOKENS, "1 2", "1\x1f2", "Token 1 differs"),
    (LINES | {"tolerance": "0.1"}, "1 2", "1\xa02", "Line 1 differs"),
    (TOKENS, "Yes", "yes", "Token 1 differs"),
    (TOKENS, "1", "1.0", "Token 1 differs"),
    (TOKENS, "1", "", 'Token 1 is missing: expected "1".'),
    (NEAR, "0.5", "0.4", 'Token 1 differs: expected "0.5", got "0.4".'),
    (NEAR, "0.5", "0.401", None),
    (NEAR, "0.4", "0.3", "Token 1 differs"),
    (NEAR, "1000 .5 5", "1e3 0.5 +5.", None),
    (NEAR, "1 2", "1 2 x", 'Token 3, "x", is extra.'),
    (NEAR, "12", "12abc", "Token 1 differs"),
    (NEAR, "1 1", "nan inf", "Token 1 differs"),
    (NEAR, "10", "1_0", "Token 1 differs"),
    (NEAR, "1", "1e999999999999", "Token 1 differs"),
    (NEAR, "9" * 40 + ".5", "9" * 40 + ".4", "Token 1 differs"),
    (TOKENS | {"tolerance": 0}, "1", "1.0", None),
    (TOKENS | {"relative_tolerance": "1e-6"}, "-1000000000 0", "-1000000500 0", None),
    (TOKENS | {"relative_tolerance": "1e-6"}, "1000000", "1000001", "Token 1 differs"),
    (NEAR | {"relative_tolerance": "0.01"}, "0 1000", "0.05 1005", None),
    (NEAR | {"any_order": True}, "1 x 1.09", "x 1.15 1.08", None),
    (JSON, '{"a": 1.0, "b": [true]}', '{"b":[true],"a":1e0}', None),
    (JSON, '{"a": [1]}', '{"a": [1.0]}', "$.a[0]: expected 1, got 1.0."),
    (JSON, "1", "true", "$: expected 1, got true."),
    (JSON, "0.0", "-0.0", "got -0.0"),
    (JSON, "{}", '{"a": null}', "$.a, which is extra."),
    (JSON, "9007199254740993", "9007199254740992", "expected 9007199254740993"),
]


def grade(project, rows):
    cases = [
        {"id": str(number), "input": output, "expected": expected, "assert": [check]}
        for number, (check, expected, output, *_) in enumerate(rows)
    ]
    return evaluate(project, ECHO, cases, "--no-store").results


def test_compare_names_the_first_difference_and_its_negation_disagrees(project):
    opposites = grade(project, [(negated(check), *rest) for check, *rest in ROWS])
    for row, result, opposite in zip(ROWS, grade(project, ROWS), opposites, strict=True):
        status, reverse = ("failed", "passed") if row[3] else ("passed", "failed")
        assert (result["status"], opposite["status"]) == (status, "error" if row[1] == "" else reverse), row
        assert (row[3] or "") in said(result), row


def test_an_expected_number_that_no_double_holds_matches_nothing(project):
    code = "from evalens.comparator import *\ndef same(_, e, a): return are_sequences_equal(e, a, kind=float)"
    project.write("check.py", code)
    rows = [(check, "1e999", "2e999") for check in (JSON, {"type": "checker", "function": "check.py:same"})]
    assert [one["status"] for one in grade(project, rows)] == ["error", "error"]


def test_an_empty_file_asks_for_an_empty_output_and_passes_no_negation(project):
    project.write("empty.out", "")
    check = TOKENS | {"file": "empty.out"}
    results = grade(project, [(check, "unused", ""), (negated(check), "unused", "5")])
    assert [one["status"] for one in results] == ["passed", "error"]


@pytest.mark.parametrize("width", [1, 2])
def test_any_order_finds_a_pairing_whenever_there_is_one(project, width):
    chance, check = random.Random(width), LINES | {"any_order": True, "tolerance": 2, "relative_tolerance": 0.4}
    tables = [[[[chance.randint(-3, 7) for _ in range(width)] for _ in range(4)] for _ in "ea"] for _ in range(300)]
    for expected, actual in tables[::2]:
        actual[:] = chance.sample([[one + chance.randint(-2, 1) for one in row] for row in expected], 4)
    wanted = [
        any(
            all(
                abs(e - a) < max(2, Fraction(2, 5) * abs(e))
                for pair in zip(expected, order, strict=True)
                for e, a in zip(*pair, strict=True)
            )
            for order in itertools.permutations(actual)
        )
        for expected, actual in tables
    ]
    rows = [(check, *("\n".join(" ".join(map(str, row)) for row in side) for side in table)) for table in tables]
    assert [one["status"] == "passed" for one in grade(project, rows)] == wanted
    assert 10 < sum(wanted) < 290


def test_the_expected_text_can_be_in_a_file_for_each_row(project):
    project.write("rows.csv", "id,says\na,1 2\nb,1 3\nc,1\n")
    for name in "ab":
        project.write(f"answers/{name}.txt", b"1\r\n2\r\n")
    case = {
        "id": "row",
        "each": "rows.csv",
        "input": "{{ says }}",
        "assert": [TOKENS | {"file": "answers/{{ id }}.txt"}],
    }
    assert evaluate(project, ECHO, [case]).statuses == ["passed", "failed", "error"]


def test_an_edit_of_the_answers_is_a_changed_case_and_a_changed_verdict(project):
    project.write("answers.txt", "1 2")
    evaluate(project, ECHO, [{"id": "a", "input": "1 2", "assert": [TOKENS | {"file": "answers.txt"}]}])
    project.write("answers.txt", "1 3")
    assert project.run("--regrade").statuses == ["failed"]
    assert "`compare` was rewritten" in project.cli("compare", "latest~1").stdout


@pytest.mark.parametrize(
    ("check", "text"),
    [
        (TOKENS | {"file": "missing.txt"}, '"missing.txt"'),
        (TOKENS | {"value": "1", "tolerance": -1}, "-1"),
        (JSON | {"value": "1", "any_order": True}, "true"),
        ({"type": "checker", "source": "missing.cc"}, '"missing.cc"'),
        ({"type": "checker", "command": ["./check"]}, '["./check"]'),
    ],
)
def test_a_mistake_is_underlined(project, check, text):
    project.suite({"target": ECHO, "cases": [{"input": "1", "assert": [check]}]})
    assert ["".join(one["text"].split()) for one in project.check()] == [text]


def test_the_recipes_accept_what_is_right_and_nothing_else(project):
    require("g++")
    shutil.copytree(EXAMPLES / "comparators", project.root, dirs_exist_ok=True)
    assert set(project.run("recipes.eval.yaml").statuses) == {"passed"}
    rows = [
        ("lines", "a\nb", "a\nb\n\n", "line 3 is extra"),
        ("lines", "a", "a ", 'line 1: expected "a", got "a "'),
        ("one-number", "1", "1.000001", "expected 1, got 1.000001"),
        ("one-number", "1", "", "got nothing"),
        ("one-number", "1", "nan", "got nothing"),
        ("numbers", "1 2", "1 2 x", "token 3 is extra"),
        ("numbers", "1 2 3", "1 2x 3", "token 2"),
        ("first-line", "yes", "no\nyes", 'got "no"'),
    ]
    checks = [({"type": "checker", "source": f"{name}/comparator.cc"}, *rest) for name, *rest in rows]
    (project.root / "recipes.eval.yaml").unlink()
    *failures, unreadable = grade(project, [*checks, (checks[5][0], "1 x", "1 x")])
    for row, result in zip(rows, failures, strict=True):
        assert (result["status"], row[3] in said(result)) == ("failed", True), said(result)
    assert unreadable["status"] == "error"


WHOLE_API = r"""
    #include "comparator.h"
    #include "limit.h"
    #define HOLDS(claim) if (!(claim)) throw std::runtime_error(#claim)

    namespace evalagent {
    bool Comparator::Compare(std::ifstream* input, std::ifstream* expected, std::ifstream* actual) {
      Optional<std::string> order = ReadToken<std::string>(input);
      if (*order == "exit") std::exit(0);
      if (*order == "abort") std::abort();
      HOLDS(!AreEqual(0.5, 0.4, WithPrecision(0.1)) && AreEqual(0.5, 0.401, WithPrecision(0.1)));
      HOLDS(!AreEqual(0.4f, 0.5f, WithPrecision(0.1f)) && !AreEqual(0.5L, 0.4L, WithPrecision(0.1L)));
      HOLDS(!AreEqual(0.05, -0.05, WithPrecision(0.1)) && !AreEqual(2.0, 2.000001, WithPrecision(1e-6)));
      HOLDS(AreEqual(0.1, 1e-300, WithPrecision(0.1)) && AreEqual(1.0, 1.0, WithPrecision(0.0)));
      HOLDS(AreEqual<double>(1, 1.0) && AreEqual<int>(Optional<int>(2), 2, Exactly<int>()) && AreEqual("a", "a"));
      HOLDS(!AreEqual(Optional<int>(), Optional<int>()));
      HOLDS(!ReadToken<int>(input).has_value() && ReadToken<int>(input).value() == 7);
      std::function<bool(std::string, std::string)> starts_alike = [](std::string a, std::string b) {
        return std::tolower(a[0]) == std::tolower(b[0]);
      };
      HOLDS(AreEqual<std::string>(ReadLine(expected), ReadLine(actual), starts_alike));
      return AreSequencesEqual<int>(expected, actual, Exactly<int>()) && AreLinesEqual(expected, actual, starts_alike)
          && kAllowed;
    }
    }
"""


def test_the_whole_api_compiles_once_for_each_content(project, cache, monkeypatch):
    require("g++")
    project.write("comparator.cc", WHOLE_API)
    project.write("limit.h", "const bool kAllowed = true;")
    check = {"type": "checker", "source": "comparator.cc"}
    rows = [
        (check, "GO\n1 2", "go 3.7 007\n1\n2"),
        (check, "g\n1", "go 3.7 7\n2"),
        (check, "", "exit"),
        (check, "", "abort"),
    ]
    assert [one["status"] for one in grade(project, rows)] == ["passed", "failed", "error", "error"]
    assert sorted(one.name for one in project.root.iterdir()) == ["a.eval.yaml", "comparator.cc", "limit.h"]
    monkeypatch.setenv("PATH", "")
    assert grade(project, rows[:1])[0]["status"] == "passed"
    project.write("limit.h", "const bool kAllowed = false;")
    assert "no C++ compiler" in said(grade(project, rows[:1])[0])


def test_a_python_checker_has_the_helpers_where_evalens_is_not_installed(project, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.base_prefix)
    project.write(
        "check.py",
        """
        from evalens.comparator import *

        def compare(given, expected, actual):
            if not are_equal(read_token(expected, int), read_token(actual, int), exactly()):
                return {"pass": False, "reason": f"Wrong count for {read_line(given)}"}
            rest_of_line = are_equal(read_line(expected), read_line(actual))
            return rest_of_line and are_sequences_equal(expected, actual, with_precision(0.1), float)
        """,
    )
    check = {"type": "checker", "function": "check.py:compare"}
    outputs = ["1 a\n0.401", "1 a\n0.4", "1 b\n0.5", "1 a\n0.5 x", "1.0 a\n0.5"]
    results = grade(project, [*((check, "1 a\n0.5", one) for one in outputs), (check, "1 a\nx", "1 a\nx")])
    assert [one["status"] for one in results] == ["passed", "failed", "failed", "failed", "failed", "error"]
    assert "Wrong count for 1.0 a" in said(results[4])


def test_testlib_checkers_and_kattis_validators_by_their_arguments_and_exit_codes(project):
    project.write(
        "testlib.py",
        """
        import sys
        given, actual, expected = (open(name).read() for name in sys.argv[1:])
        code = int(actual)
        print(expected, file=sys.stderr)
        sys.exit(code)
        """,
    )
    project.write(
        "kattis.py",
        """
        import sys
        given, expected, feedback, *flags = sys.argv[1:]
        open(feedback + "judgemessage.txt", "w").write(" ".join([open(expected).read(), *flags]))
        sys.exit(int(sys.stdin.read()))
        """,
    )
    project.write("crash.js", "null.length")
    testlib, kattis = (
        {"type": "checker", "protocol": one, "command": ["python", f"{one}.py"]} for one in ("testlib", "kattis")
    )
    kattis["args"] = ["case_sensitive"]
    rows = [
        *((testlib, "why", code, status) for code, status in enumerate(["passed", "failed", "failed", "error"])),
        (testlib, "points 0.5 half", 7, "failed"),
        (testlib | {"min_score": 0.5}, "points 0.5 half", 7, "passed"),
        (testlib, "points 50", 7, "error"),
        (negated(testlib), "why", 3, "error"),
        (negated(testlib), "why", "raises", "error"),
        (testlib | {"command": ["python", "missing.py"]}, "why", 0, "error"),
        (negated(testlib) | {"command": ["python", "-m", "missing"]}, "why", 0, "error"),
        (testlib | {"command": ["python", "-c", "def"]}, "why", 0, "error"),
        (negated(testlib) | {"command": ["node", "crash.js"]}, "why", 0, "error"),
        (negated(testlib) | {"command": ["sh", "-c", "if"]}, "why", 0, "error"),
        (
            negated(testlib) | {"command": ["python", "-c", "import os; os.write(2, b'1\\n'); 1/0"]},
            "",
            0,
            "error",
        ),
        (testlib, "wrong answer, found:\nTraceback (most recent call last):", 1, "failed"),
        *(
            (kattis, "why", code, status)
            for code, status in ((42, "passed"), (43, "failed"), (0, "error"), (1, "error"))
        ),
    ]
    results = grade(project, rows)
    assert [one["status"] for one in results] == [row[3] for row in rows]
    assert ("why" in said(results[1]), "why case_sensitive" in said(results[-3])) == (True, True)
