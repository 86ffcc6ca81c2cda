"""Results that follow the text, the code and the store, with no call."""

import sqlite3
from contextlib import closing

import pytest

from support.project import SUITE
from support.servers import HANG, Reply, rules, says

APP = """
    import helper

    def answer(text):
        with open("calls", "a") as file:
            file.write(".")
        return f"{helper.GREETING}, {text}"
"""
GREET = """
    target: {type: python, function: app.py:answer}
    cases:
      - id: greet
        input: Ada
        assert:
          - type: contains
            value: Goodbye
"""


@pytest.fixture
def calls(project):
    project.write("app.py", APP)
    project.write("helper.py", 'GREETING = "Hello"\n')
    return lambda: len((project.root / "calls").read_text())


def judged(server):
    return f"""
        target: {{type: echo}}
        judge: {{type: openai, model: mock, base_url: "{server.url}/v1"}}
        cases:
          - id: a
            input: Hello
            assert:
              - {{type: contains, value: Hello}}
              - {{type: judge, value: Is polite.}}
    """


def test_an_edited_assertion_is_graded_with_no_call(editor, calls):
    editor.open(SUITE, GREET)
    editor.click(SUITE, "id: greet")
    assert editor.hints(SUITE) == {"type: contains": "✗"}
    editor.replace(SUITE, "Goodbye", "Hello")
    assert "output from " in editor.until_title(SUITE, "id: greet", "✓ passed")
    assert editor.diagnostics(SUITE) == []
    assert editor.hints(SUITE) == {"type: contains": "✓"}
    editor.replace(SUITE, "value: Hello\n", "value: Hello\n      - {type: length, max: 3}\n")
    editor.until(lambda: editor.underlined(SUITE) == ["{type: length, max: 3}"])
    assert calls() == 1


def test_no_verdict_shows_between_an_edit_and_its_grade(editor, calls):
    editor.open(SUITE, GREET.replace("Goodbye", "Hello"))
    editor.click(SUITE, "id: greet")
    editor.replace(SUITE, "Hello", "Hello!")
    assert "passed" not in editor.title(SUITE, "id: greet")
    assert "✓" not in editor.hints(SUITE).values()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("input: Ada", "input: Bob", "the input"),
        ("answer}", "answer, env: {A: b}}", "the target"),
        ("cases:", "prompts: {a: 'Hi {{ input }}'}\ncases:", None),
        ("cases:", "before_all: echo seed\ncases:", "the set-up"),
    ],
)
def test_an_edit_of_what_made_the_output_makes_it_stale(editor, calls, old, new, cause):
    editor.open(SUITE, GREET.replace("Goodbye", "Hello"))
    editor.click(SUITE, "id: greet")
    editor.replace(SUITE, old, new)
    if cause:
        editor.until_title(SUITE, "id: greet", f"◌ stale: {cause} has changed")
        assert editor.hints(SUITE) == {"type: contains": "◌ stale"}
    else:
        editor.until(lambda: editor.title(SUITE, "id: greet") == "▶ Run")
    editor.replace(SUITE, new, old)
    editor.until_title(SUITE, "id: greet", "✓ passed")
    assert calls() == 1


def test_an_edit_of_code_that_the_target_loaded_makes_it_stale(editor, calls):
    editor.open(SUITE, GREET)
    editor.click(SUITE, "id: greet")
    editor.project.write("helper.py", 'GREETING = "Goodbye"\n')
    editor.until_title(SUITE, "id: greet", "stale: helper.py has changed")
    (old,) = editor.diagnostics(SUITE)
    assert old["severity"] == 3 and old["message"].startswith("[stale]")
    assert editor.click(SUITE, "id: greet")["passed"] == 1
    assert editor.diagnostics(SUITE) == []


def test_code_that_changes_during_its_run_is_not_taken_for_what_ran(editor, calls):
    editor.project.write("app.py", APP + '\n    open("helper.py", "a").write("# edited\\n")\n')
    editor.open(SUITE, GREET.replace("Goodbye", "Hello"))
    editor.click(SUITE, "id: greet")
    assert "passed" not in editor.title(SUITE, "id: greet")
    editor.until_title(SUITE, "id: greet", "stale: helper.py")


def test_a_dataset_that_a_suite_comes_to_include_loses_its_results_on_the_default_target(editor):
    dataset, include = "d.cases.yaml", "cases: [{include: d.cases.yaml}]"
    editor.project.write("evalens.yaml", "target: {type: echo}")
    editor.open(dataset, "- {id: a, input: hi, assert: [{type: contains, value: hi}]}\n")
    editor.open(SUITE, "assert: [{type: contains, value: bye}]\ncases: []\n")
    assert editor.click(dataset, "id: a")["passed"] == 1
    editor.replace(SUITE, "cases: []", include)
    assert (editor.title(dataset, "id: a"), editor.hints(dataset)) == ("▶ Run", {})
    editor.replace(SUITE, include, "cases: []")
    editor.until_title(dataset, "id: a", "✓ passed")


def test_generated_results_do_not_make_up_for_cases_that_were_not_run(editor):
    editor.project.write("make.py", "def make(seed):\n    return [{'input': 'a'}, {'input': 'aa'}]\n")
    editor.open(
        SUITE,
        """
        target: {type: echo}
        assert: [{type: contains, value: a}]
        cases:
          - {id: made, generate: make.py:make, seeds: [1]}
          - {id: written, input: b}
    """,
    )
    editor.click(SUITE, "id: made")
    assert editor.title(SUITE, "target") == "▶ Run all · ✓ 2 passed, 1 not run"
    assert "not run" not in editor.title(SUITE, "id: made")
    overview = editor.request("evalens/overview", suite=editor.uri(SUITE))
    assert (len(overview["cases"]), overview["total"]) == (2, 3)


@pytest.mark.parametrize(
    ("cases", "mended", "state"),
    [
        ("- {id: x, input: a}\n- {id: x, input: aa}", ("x, input: aa", "y, input: aa"), "error"),
        ("- {id: x, input: a}\n- include: d.cases.yaml", ("id: x", "id: y"), "error"),
        ("- {id: x, each: twins.csv, input: '{{ q }}'}", ("twins", "rows"), "error"),
        (
            "- {id: 'x[1]', input: b}\n- {id: x, each: one.csv, input: '{{ q }}'}",
            ("[1]', input: b", "y', input: a"),
            "failed",
        ),
    ],
)
def test_a_pass_does_not_hide_another_result_with_its_id(start_editor, cases, mended, state):
    editor = start_editor(options={"results": True})
    editor.project.write("d.cases.yaml", "- {id: x, input: aa}")
    for name, text in {"twins": "id,q\nr,a\nr,aa", "rows": "q\na\naa", "one": "q\na"}.items():
        editor.project.write(f"{name}.csv", text)
    editor.open(SUITE, f"target: {{type: echo}}\nassert: [{{type: contains, value: a}}]\ncases:\n{cases}\n")
    editor.click(SUITE, "target")
    assert list(editor.states().values()) == [state]
    assert "passed" not in editor.title(SUITE, "target")
    editor.replace(SUITE, *mended)
    editor.click(SUITE, "target")
    editor.until(lambda: list(editor.states().values()) == ["passed", "passed"], editor.states)


def test_a_failed_clean_up_stays_with_its_own_suite(editor):
    names, rest = (SUITE, "b.eval.yaml"), "target: {type: echo}\ncases: [{input: '1', assert: [type: is-json]}]\n"
    editor.open(names[0], rest)
    editor.open(names[1], f"after_all: exit 1\n{rest}")
    editor.run(tests=[{"suite": editor.uri(name)} for name in names])
    assert editor.underlined(names[1]) == ["exit 1"]
    assert "after_all" in editor.messages("window/showMessage")[-1]["message"]
    editor.run(uri=editor.uri(names[0]))
    editor.run(uri=editor.uri(names[1]), regrade=True)
    assert editor.underlined(names[1]) == ["exit 1"]
    assert editor.title(names[1], "after_all").endswith("⚠ the run had an error")
    assert "⚠" not in editor.title(names[0], "target")
    editor.replace(names[1], "exit 1", "exit 0")
    editor.run(uri=editor.uri(names[1]))
    assert "⚠" not in editor.until_title(names[1], "after_all", "✓ passed")


def test_a_prompt_file_and_a_shared_assertion_count(editor):
    editor.project.write("prompt.md", "Say {{ input }}")
    editor.project.write("style.assert.yaml", "- {type: starts-with, value: Say}\n")
    editor.open(
        SUITE,
        """
        target: {type: echo}
        prompts: {plain: {file: prompt.md}}
        assert: [{include: style.assert.yaml}]
        cases: [{id: a, input: one}, {id: b, input: two}]
    """,
    )
    editor.open("style.assert.yaml")
    editor.click(SUITE, "target")
    assert editor.hints("style.assert.yaml") == {"{type: starts-with, value: Say}": "✓ 2"}
    editor.replace("style.assert.yaml", "Say", "Say one")
    editor.until_title(SUITE, "target", "✓ 1 passed, ✗ 1 failed")
    editor.project.write("prompt.md", "Shout {{ input }}")
    editor.until_title(SUITE, "target", "◌ 2 stale")


def test_a_judge_keeps_its_verdict_until_edited_and_then_waits_for_a_click(editor, serve):
    server = serve(rules(True, reason="Warm enough."), rules(False, reason="Curt."))
    editor.open(SUITE, judged(server))
    editor.click(SUITE, "id: a")
    editor.replace(SUITE, "value: Hello", "value: Hell")
    editor.until_title(SUITE, "id: a", "✓ passed · output from")
    assert "Warm enough." in editor.hover(SUITE, "id: a")

    editor.replace(SUITE, "polite", "kind")
    editor.until_title(SUITE, "id: a", "needs a run")
    assert editor.hints(SUITE)["{type: judge, value: Is kind.}"] == "◌ needs a run"
    assert len(server.requests) == 1
    assert editor.click(SUITE, "id: a", "Re-grade")["failed"] == 1
    (failure,) = editor.diagnostics(SUITE)
    assert "Curt." in failure["message"]

    editor.replace(SUITE, "value: Hell", "value: Hel")
    editor.until_title(SUITE, "id: a", "✗ failed")
    assert len(server.requests) == 2


def test_a_judge_that_was_skipped_keeps_the_case_from_passing(editor, serve):
    server = serve(rules(True))
    editor.open(SUITE, judged(server).replace("value: Hello", "value: Bye"))
    editor.click(SUITE, "id: a")
    editor.replace(SUITE, "Bye", "Hello")
    editor.until_title(SUITE, "id: a", "needs a run")
    assert not server.requests


def test_a_python_check_waits_and_follows_its_code(editor):
    editor.project.write("limits.py", "MOST = 9\n")
    editor.project.write("checks.py", "import limits\ndef short(output):\n    return len(output) < limits.MOST\n")
    editor.open(
        SUITE,
        "target: {type: echo}\ncases:\n  - {id: a, input: abc, assert: [{type: python, function: checks.py:short}]}\n",
    )
    editor.click(SUITE, "id: a")
    editor.project.write("limits.py", "MOST = 2\n")
    editor.until_title(SUITE, "id: a", "runs your code")
    assert editor.click(SUITE, "id: a", "Re-grade")["failed"] == 1


def test_a_turn_that_never_ran_needs_a_run(editor):
    editor.open(
        SUITE,
        """
        target: {type: echo}
        cases:
          - id: talk
            on_turn_failure: stop
            turns:
              - {input: one, assert: [{type: equals, value: uno}]}
              - {input: two, assert: [{type: equals, value: two}]}
    """,
    )
    editor.click(SUITE, "id: talk")
    editor.replace(SUITE, "uno", "one")
    editor.until_title(SUITE, "id: talk", "needs a run: turn 2 was never sent")


def test_a_redacted_output_is_not_graded_again(start_editor, project, serve):
    secret = "sk-live-0123456789abcdef"
    server = serve(f"Your key is {secret}")
    project.write(".env", f"TOKEN={secret}\n")
    editor = start_editor(options={"results": True})
    editor.open(
        SUITE,
        f"""
        target: {{type: http, url: "{server.url}", headers: {{Authorization: "Bearer ${{env:TOKEN}}"}}}}
        cases:
          - id: a
            input: x
            assert:
              - {{type: contains, value: sk-live}}
              - {{type: latency, max: 50}}
    """,
    )
    assert editor.click(SUITE, "id: a")["passed"] == 1
    editor.replace(SUITE, "max: 50", "max: 60")
    editor.until_title(SUITE, "id: a", "✓ passed · output from")
    editor.replace(SUITE, "type: contains", "type: not-contains")
    editor.until_title(SUITE, "id: a", "needs a run: the stored output was redacted or cut")
    assert secret not in editor.hover(SUITE, "id: a") + str(editor.heard)


def test_a_runaway_pattern_is_ended_and_stalls_nothing(editor):
    editor.open(
        SUITE,
        f"""
        target: {{type: echo}}
        cases:
          - {{id: a, input: "{"a" * 60}!", assert: [{{type: regex, value: aa}}]}}
          - {{id: b, input: hello, assert: [{{type: contains, value: hello}}]}}
    """,
    )
    editor.click(SUITE, "target")
    editor.replace(SUITE, "value: aa", r"value: '^(\w+\s?)+$'")
    editor.replace(SUITE, "value: hello", "value: bye")
    editor.until_title(SUITE, "id: b", "✗ failed")
    editor.until_title(SUITE, "id: a", "⚠ error")
    assert "was ended after" in editor.diagnostics(SUITE)[0]["message"]


def test_rows_keep_their_outputs_as_the_table_is_edited(editor, calls):
    editor.project.write("rows.csv", "name,want\nAda,Ada\nBob,Rob\n")
    editor.open(
        SUITE,
        """
        target: {type: python, function: app.py:answer}
        cases:
          - {id: row, each: rows.csv, input: "{{ name }}", assert: [{type: contains, value: "{{ want }}"}]}
    """,
    )
    editor.open("rows.csv")
    editor.click(SUITE, "id: row")
    editor.replace("rows.csv", "Rob", "Bob")
    editor.until_title(SUITE, "id: row", "✓ 2 passed")
    editor.replace("rows.csv", "want\n", "want\nCy,Cy\n")
    editor.until_title(SUITE, "id: row", "✓ 2 passed, ◌ 1 stale")
    assert "✓ passed" in editor.title("rows.csv", "Bob")
    assert calls() == 2


def test_a_run_from_the_terminal_shows_and_survives_a_restart(start_editor, project, calls):
    editor = start_editor()
    editor.open(SUITE, GREET)
    assert editor.title(SUITE, "id: greet") == "▶ Run"
    project.run()
    editor.until_title(SUITE, "id: greet", "✗ failed")
    editor.stop()
    editor = start_editor()
    editor.open(SUITE)
    editor.until(lambda: editor.underlined(SUITE) == ["type: contains\n        value: Goodbye"])
    assert calls() == 1


def test_a_variable_that_only_the_terminal_has_makes_nothing_stale(editor, project, monkeypatch):
    editor.open(
        SUITE,
        "target: {type: python, function: 'builtins:str', env: {A: '${env:ONLY_HERE}'}}\n"
        "cases:\n  - {id: a, input: '1', assert: [{type: is-json}]}\n",
    )
    monkeypatch.setenv("ONLY_HERE", "one")
    project.run()
    editor.until_title(SUITE, "id: a", "✓ passed")
    project.write(".env", "ONLY_HERE=two\n")
    editor.until_title(SUITE, "id: a", "stale: ONLY_HERE has changed")


def test_results_go_when_the_store_is_deleted(editor, project, calls):
    editor.open(SUITE, GREET)
    project.run()
    editor.until_title(SUITE, "id: greet", "✗ failed")
    (project.root / ".evalens").rename(project.root / ".gone")
    editor.until(lambda: editor.title(SUITE, "id: greet") == "▶ Run")


def test_with_a_newer_store_runs_and_re_grades_still_work(editor, project, calls):
    project.suite(GREET).run()
    path = project.root / ".evalens/evalens.db"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    editor.open(SUITE)
    assert editor.click(SUITE, "id: greet")["failed"] == 1
    editor.replace(SUITE, "Goodbye", "Hello")
    editor.until_title(SUITE, "id: greet", "✓ passed")
    (message,) = editor.messages("window/showMessage")
    assert "newer evalens" in message["message"]
    assert path.read_bytes() == before


def test_a_hover_shows_what_the_model_did_as_text(editor, serve):
    hostile = "```\n[click](command:workbench.action.quit) <img src=x>\n````"
    server = serve(says(hostile, calls=[("look`up", {"id": 7})]))
    editor.open(
        SUITE,
        f"""
        target: {{type: openai, model: m, base_url: "{server.url}/v1", price: {{input: 1000, output: 1000}}}}
        cases:
          - id: a
            input: Hello
            assert: [{{type: tool-calls, min: 1}}]
    """,
    )
    editor.click(SUITE, "id: a")
    card = editor.hover(SUITE, "Hello")
    assert f"`````text\n{hostile}\n`````" in card
    assert '`` look`up({"id": 7}) ``' in card
    assert "15 tokens" in card and "$0.0150" in card and "output from" in card
    assert "output from" not in editor.hover(SUITE, "input")


def test_a_row_that_becomes_a_twin_of_another_keeps_its_result(editor):
    editor.project.write("rows.csv", "text,want\na,a\nb,a\nb,b\n")
    case = {"id": "row", "each": "rows.csv", "input": "{{ text }}", "expected": "{{ want }}"}
    editor.open(SUITE, {"target": {"type": "echo"}, "assert": [{"type": "equals"}], "cases": [case]})
    editor.open("rows.csv")
    editor.click("rows.csv", "text", "Run all")
    editor.replace("rows.csv", "b,a", "b,b")
    editor.until_title("rows.csv", "text", "✓ 3 passed")


def test_a_conversation_that_ran_part_of_the_way_has_not_passed(editor):
    turns = [{"input": word, "assert": [{"type": "equals", "value": "one"}]} for word in ("one", "two")]
    editor.open(
        SUITE, {"target": [{"type": "echo", "name": name} for name in "ab"], "cases": [{"id": "x", "turns": turns}]}
    )
    editor.run(uri=editor.uri(SUITE), case="x", turn=0)
    titles = [one["command"]["title"] for one in editor.lenses(SUITE)]
    assert not any("✓" in title for title in titles)
    assert sum("◐ 2 passed part of the way" in title for title in titles) == 2


def test_a_cancelled_run_leaves_the_results_that_it_did_not_replace(editor, serve):
    server = serve("no", HANG)
    editor.open(
        SUITE,
        f"""
        target: {{type: http, url: "{server.url}"}}
        cases:
          - {{id: a, input: x, assert: [{{type: is-json}}]}}
    """,
    )
    editor.click(SUITE, "id: a")
    request = editor.start(editor.lens(SUITE, "id: a"))
    editor.until(lambda: len(server.requests) == 2)
    editor.click(SUITE, "id: a", "Running")
    assert editor.reply_to(request)["skipped"] == 1
    editor.until_title(SUITE, "id: a", "✗ failed · output from")
    assert editor.underlined(SUITE) == ["{type: is-json}"]


def test_rows_that_are_swapped_keep_their_own_results(editor):
    editor.project.write("rows.csv", "text,want\na,a\nb,c\n")
    case = {"id": "row", "each": "rows.csv", "input": "{{ text }}", "expected": "{{ want }}"}
    editor.open(SUITE, {"target": {"type": "echo"}, "assert": [{"type": "equals"}], "cases": [case]})
    editor.open("rows.csv")
    editor.click("rows.csv", "text", "Run all")
    editor.replace("rows.csv", "a,a\nb,c", "b,c\na,a")
    editor.until_title("rows.csv", "b,c", "✗ failed · output from")
    assert editor.click("rows.csv", "b,c")["failed"] == 1
    assert "✓ 1 passed, ✗ 1 failed" in editor.title("rows.csv", "text")


def test_a_gate_is_not_held_over_a_case_that_has_not_run(editor):
    case = "  - {id: a, input: '1', assert: [{type: is-json}]}\n"
    editor.open(SUITE, f"target: {{type: echo}}\nmetrics: {{pass_rate: {{min: 0.9}}}}\ncases:\n{case}")
    editor.click(SUITE, "target")
    assert "gates held" in editor.title(SUITE, "target")
    editor.replace(SUITE, case, case + case.replace("id: a", "id: b").replace("1", "x"))
    assert "gates" not in editor.title(SUITE, "target")


def test_generated_results_do_not_make_up_for_a_case_that_has_not_run(editor):
    editor.project.write("make.py", "def make(seed):\n    return [{'id': n, 'input': '1'} for n in 'abc']\n")
    editor.open(
        SUITE,
        """
        target: {type: echo}
        metrics: {pass_rate: {min: 1}}
        cases:
          - {id: made, generate: make.py:make, seeds: [1], assert: [{type: is-json}]}
          - {id: plain, input: x, assert: [{type: is-json}]}
    """,
    )

    def gate():
        metrics = editor.request("evalens/overview", suite=editor.uri(SUITE))["metrics"]
        return next(one["gate"] for one in metrics if one["name"] == "pass_rate")

    assert editor.click(SUITE, "id: made")["passed"] == 3
    assert gate() == "not judged"
    editor.click(SUITE, "id: plain")
    assert gate() == "missed"


def test_a_case_that_a_copy_turns_into_a_duplicate_is_no_longer_green(start_editor, project):
    project.write("rows.csv", "q\n1\n")
    editor = start_editor(options={"results": True})
    case = '  - {id: a, each: rows.csv, input: "{{ q }}", assert: [{type: is-json}]}\n'
    editor.open(SUITE, f"target: {{type: echo}}\ncases:\n{case}")
    editor.click(SUITE, "target")
    editor.until(lambda: editor.states() == {"a[1]": "passed"})
    editor.replace(SUITE, "cases:\n", "cases:\n  - {id: a, input: x, assert: [{type: is-json}]} # copy\n")
    editor.until(lambda: "passed" not in editor.states().values())


def test_a_case_says_when_one_of_its_targets_has_not_run(editor, project):
    targets = "target: [{type: echo, name: a}, {type: echo, name: b}]"
    editor.open(SUITE, f"{targets}\ncases:\n  - {{id: x, input: '1', assert: [{{type: is-json}}]}}\n")
    project.run("--target", "a")
    editor.until_title(SUITE, "id: x", "✓ 1 passed, 1 not run")


def test_a_judges_outage_can_be_graded_again(editor, serve):
    editor.open(SUITE, judged(serve(Reply("no", 400), rules(True))))
    assert editor.click(SUITE, "id: a")["error"] == 1
    assert editor.click(SUITE, "id: a", "Re-grade")["passed"] == 1


def test_a_check_of_the_same_name_in_another_folder_is_other_code(editor):
    for folder in ("lax", "strict"):
        editor.project.write(f"{folder}/checks.py", f"def ok(output):\n    return {folder == 'lax'}\n")
        editor.project.write(f"{folder}/x.assert.yaml", "- {type: python, function: checks.py:ok}\n")
    editor.open(SUITE, "target: {type: echo}\ncases:\n  - {id: a, input: x, assert: [{include: lax/x.assert.yaml}]}\n")
    assert editor.click(SUITE, "id: a")["passed"] == 1
    editor.replace(SUITE, "lax", "strict")
    editor.until_title(SUITE, "id: a", "needs a run")


def test_a_kept_verdict_is_for_one_tool_only(project, serve):
    project.write(".env", "TENANT=a-long-tenant-name\n")
    server = serve({"a": "", "calls": [{"name": "search", "args": {"in": "a-long-tenant-name"}}]})
    target = server.http(headers={"X-Tenant": "${env:TENANT}"}, response={"output": "$.a", "tool_calls": "$.calls"})

    def calling(name):
        return project.suite(
            {"target": target, "cases": [{"id": "a", "input": "x", "assert": [{"type": "tool-called", "name": name}]}]}
        )

    assert calling("search").run().statuses == calling("search").run("--regrade").statuses == ["passed"]
    assert calling("refund").run("--regrade").statuses == ["skipped"]


def test_a_judges_variables_count(editor, serve):
    editor.project.write(".env", "JUDGE=one\n")
    editor.open(SUITE, judged(serve(rules(True))).replace("mock", "'${env:JUDGE}'"))
    assert editor.click(SUITE, "id: a")["passed"] == 1
    editor.project.write(".env", "JUDGE=two\n")
    editor.until_title(SUITE, "id: a", "needs a run")


def test_a_regression_against_the_baseline_is_marked_as_one(editor, project, calls):
    editor.open(SUITE, GREET.replace("Goodbye", "Hello") + "      - {id: old, input: x, assert: [{type: is-json}]}\n")
    project.run()
    assert project.cli("baseline", "set", "main").exit_code == 0
    project.write("helper.py", 'GREETING = "Hi"\n')
    editor.click(SUITE, "target")
    editor.until_title(SUITE, "id: greet", "▼ regression")
    editor.until_title(SUITE, "target", "✗ 2 failed")
    assert "regression" not in editor.title(SUITE, "id: old")
    assert ["baseline `main`" in one["message"] for one in editor.diagnostics(SUITE)] == [True, False]
    project.cli("baseline", "clear", "main")
    editor.until(lambda: "✗ failed · output" in editor.title(SUITE, "id: greet"))


def test_an_assertion_regresses_in_a_case_that_still_reaches_its_threshold(editor, project, calls):
    checks = "[{type: contains, value: Ada}, {type: contains, value: Hello}]"
    case = f"{{id: greet, input: Ada, threshold: 0.5, assert: {checks}}}"
    editor.open(SUITE, GREET.partition("cases:")[0] + f"cases:\n      - {case}\n")
    project.run()
    assert project.cli("baseline", "set", "main").exit_code == 0
    project.write("helper.py", 'GREETING = "Hi"\n')
    project.run()
    editor.until_title(SUITE, "id: greet", "▼ regression")
    assert "✓ passed" in editor.title(SUITE, "id: greet")


def test_an_edit_in_the_midst_of_a_long_re_grade_leaves_every_verdict_right(start_editor):
    editor, names = start_editor(options={"results": True}), [f"c{number}" for number in range(600)]
    cases = "".join(f"  - {{id: {name}, input: {name}}}\n" for name in names)
    editor.open(SUITE, "target: {type: echo}\nassert: [{type: contains, value: c}]\ncases:\n" + cases)
    assert editor.run(uri=editor.uri(SUITE))["passed"] == len(names)
    editor.replace(SUITE, "value: c}", "value: x}")
    editor.until(lambda: "failed" in editor.states().values())
    editor.replace(SUITE, "value: x}", "value: '7'}")
    editor.replace(SUITE, "  - {id: c577, input: c577}\n", "")
    wanted = {name: "passed" if "7" in name else "failed" for name in names if name != "c577"}
    editor.until(lambda: editor.states() == wanted, lambda: editor.states().items() ^ wanted.items())
