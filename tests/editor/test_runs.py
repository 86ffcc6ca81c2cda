"""Clicking a lens, and what then shows on the text."""

import psutil
import pytest

from evalens.lsp.positions import path_of
from support.project import SUITE

TWO_CASES = """
    target: {type: echo}
    cases:
      - id: good
        input: hello
        assert: [{type: contains, value: hello}]
      - id: bad
        input: hello there
        assert:
          - {type: starts-with, value: hello}
          - {type: contains, value: goodbye}
"""
FAILED = "{type: contains, value: goodbye}"


def test_a_failure_lands_on_its_assertion_and_clears_when_fixed(editor):
    editor.open(SUITE, TWO_CASES)
    assert editor.title(SUITE, "id: bad") == "▶ Run"
    assert editor.click(SUITE, "id: bad")["failed"] == 1
    (failure,) = editor.diagnostics(SUITE)
    assert failure["text"] == FAILED
    assert '"goodbye"' in failure["message"] and '"hello there"' in failure["message"]
    assert editor.title(SUITE, "id: bad").startswith("▶ Run · ✗ failed in ")
    assert editor.title(SUITE, "id: good") == "▶ Run"
    assert "1 not run" in editor.title(SUITE, "target")

    editor.replace(SUITE, "hello there", "hello and goodbye")
    assert editor.click(SUITE, "id: bad")["passed"] == 1
    assert editor.diagnostics(SUITE) == []
    assert editor.title(SUITE, "id: bad").startswith("▶ Run · ✓ passed in ")


def test_results_move_with_the_text_and_sit_beside_mistakes(editor):
    editor.open(SUITE, TWO_CASES)
    assert editor.click(SUITE, "target") | {"stopped": None} == {
        "passed": 1,
        "failed": 1,
        "error": 0,
        "skipped": 0,
        "stopped": None,
    }
    assert "✓ 1 passed, ✗ 1 failed in " in editor.title(SUITE, "target")
    editor.replace(SUITE, "cases:\n", "cases:\n  - id: new\n    inptu: x\n    assert: [{type: is-json}]\n")
    assert editor.underlined(SUITE) == ["inptu", FAILED]
    editor.replace(SUITE, "target:", "jugde: x\ntarget:")
    assert editor.underlined(SUITE) == ["jugde", "inptu", FAILED]
    assert "changed since its last run" in editor.title(SUITE, "id: good")


def test_a_deleted_case_takes_its_results_along(editor):
    editor.open(SUITE, TWO_CASES)
    editor.click(SUITE, "target")
    editor.splice(SUITE, editor.texts[SUITE].index("  - id: bad"), len(editor.texts[SUITE]), "")
    editor.until(lambda: "changed" not in editor.title(SUITE, "target"))
    assert editor.title(SUITE, "target").startswith("▶ Run 1 case · ✓ passed")
    assert editor.diagnostics(SUITE) == []


def test_a_copy_of_a_case_does_not_take_its_verdict(editor):
    editor.open(SUITE, TWO_CASES)
    editor.click(SUITE, "id: good")
    editor.splice(SUITE, len(editor.texts[SUITE]), len(editor.texts[SUITE]), "  - id: good # copy\n    input: x\n")
    assert "passed" not in editor.title(SUITE, "# copy")


def test_a_case_with_a_mistake_is_an_error_and_the_others_run(editor):
    editor.open(SUITE, TWO_CASES.replace("input: hello there", "inptu: hello there"))
    summary = editor.click(SUITE, "target")
    assert (summary["passed"], summary["error"]) == (1, 1)
    assert "⚠ error" in editor.title(SUITE, "id: bad")
    assert editor.underlined(SUITE) == ["inptu"]


def test_a_failure_in_an_included_file_shows_there_and_on_the_include(editor):
    editor.project.write("style.assert.yaml", "- {type: contains, value: saved}\n")
    editor.open(
        SUITE,
        "target: {type: echo}\ncases:\n  - id: a\n    input: saved\n    assert:\n      - include: style.assert.yaml\n",
    )
    editor.open("style.assert.yaml")
    editor.replace("style.assert.yaml", "saved", "unsaved")
    assert editor.click(SUITE, "id: a")["failed"] == 1
    assert editor.underlined("style.assert.yaml") == ["{type: contains, value: unsaved}"]
    assert editor.underlined(SUITE) == ["include: style.assert.yaml"]


def test_a_change_on_disk_checks_its_users_again(editor):
    editor.open(SUITE, "target: {type: echo}\ncases:\n  - include: more.cases.jsonl\n")
    assert editor.underlined(SUITE) == ["more.cases.jsonl"]
    editor.project.write("more.cases.jsonl", '{"input": "a", "assert": [{"type": "is-json"}]}\n')
    editor.until(lambda: not editor.diagnostics(SUITE))


def test_rows_get_two_lenses_and_a_failed_row_shows_on_its_line(editor):
    rows = "".join(f"q{number},{'wrong' if number == 7 else f'q{number}'}\n" for number in range(30))
    editor.project.write("rows.csv", f"text,label\n{rows}")
    editor.open(
        SUITE,
        """
        target: {type: echo}
        cases:
          - id: row
            each: rows.csv
            input: "{{ text }}"
            expected: "{{ label }}"
            assert: [{type: equals}]
    """,
    )
    summary = editor.click(SUITE, "id: row", "Run 20")
    assert summary["passed"] + summary["failed"] == 20
    assert editor.click(SUITE, "id: row", "Run all 30")["failed"] == 1
    assert editor.underlined("rows.csv") == ["q7,wrong"]
    editor.open("rows.csv")
    assert "✗ failed" in editor.title("rows.csv", "q7")
    assert editor.click("rows.csv", "q8")["passed"] == 1


def test_a_turn_runs_the_conversation_up_to_it(editor):
    editor.project.write("rest.turns.yaml", "- input: two\n  assert: [{type: equals, value: nope}]\n- input: three\n")
    editor.open(
        SUITE,
        """
        target: {type: echo}
        cases:
          - id: talk
            turns:
              - input: one
                assert: [{type: equals, value: one}]
              - include: rest.turns.yaml
    """,
    )
    assert editor.click(SUITE, "input: one", "Run to here")["passed"] == 1
    assert "passed to turn 1" in editor.title(SUITE, "id: talk")
    editor.open("rest.turns.yaml")
    assert editor.click("rest.turns.yaml", "input: two", "Run to here")["failed"] == 1
    assert editor.underlined("rest.turns.yaml") == ["{type: equals, value: nope}"]


def test_a_failed_hook_is_an_error_on_its_line(editor):
    editor.open(SUITE, TWO_CASES.replace("    cases:", "    before_all: exit 3\n    cases:"))
    assert editor.click(SUITE, "id: good")["error"] == 1
    assert editor.underlined(SUITE) == ["exit 3"]


def test_a_missed_gate_shows_on_its_line(editor):
    editor.open(SUITE, TWO_CASES.replace("    cases:", "    metrics: {pass_rate: {min: 0.9}}\n    cases:"))
    editor.click(SUITE, "target")
    assert editor.title(SUITE, "target").endswith("gates missed")
    assert editor.underlined(SUITE) == ["{min: 0.9}", FAILED]
    editor.replace(SUITE, "goodbye", "there")
    editor.until_title(SUITE, "target", "gates held")
    editor.until(lambda: not editor.diagnostics(SUITE))


def test_an_untrusted_workspace_validates_and_runs_nothing(start_editor, project):
    project.suite(TWO_CASES).run()
    editor = start_editor(options={"trusted": False})
    editor.open(
        SUITE, TWO_CASES.replace("    cases:", "    before_all: echo x > ran\n    cases:") + "      - inptu: x\n"
    )
    assert "inptu" in editor.underlined(SUITE)
    assert "not trusted" in editor.click(SUITE, "id: good")["stopped"]
    assert not (project.root / "ran").exists()
    assert not psutil.Process(editor.process.pid).children()


@pytest.mark.parametrize(("encoding", "column"), [("utf-16", 15), ("utf-8", 18), ("utf-32", 14)])
def test_columns_are_in_the_clients_encoding(start_editor, encoding, column):
    editor, name = start_editor(encoding=encoding), "a.cases.jsonl"
    editor.project.write("evalens.yaml", "target: {type: echo}\n")
    editor.open(name, '{"input":"🙂é","bad":1,"assert":[{"type":"is-json"}]}\n')
    (found,) = editor.diagnostics(name)
    assert found["range"]["start"]["character"] == column
    editor.replace(name, '"bad":1', '"id":"a"')
    assert editor.diagnostics(name) == []


def test_a_line_separator_in_a_row_is_no_line_break(editor):
    name, check = "a.cases.jsonl", '"assert":[{"type":"contains","value":"b"}]'
    editor.project.write("evalens.yaml", "target: {type: echo}\n")
    editor.open(name, f'{{"input":"a\u2028b",{check}}}\n{{"inptu":"c",{check}}}\n')
    editor.replace(name, "inptu", "input")
    assert editor.diagnostics(name) == []
    summary = editor.run(uri=editor.uri(name))
    assert (summary["passed"], summary["failed"]) == (1, 1)


def test_two_spellings_of_a_uri_are_one_document(editor):
    editor.open(SUITE, TWO_CASES)
    editor.replace(SUITE, "goodbye", "there")
    assert editor.run(uri=editor.uri(SUITE).replace("a.eval", "%61.eval"))["passed"] == 2


def test_a_drive_is_one_drive_however_it_is_spelt():
    assert path_of("file:///c%3A/my%20evals/a.eval.yaml") == path_of("file:///C:/my%20evals/a.eval.yaml") is not None


def test_a_large_file_gets_lenses_and_squiggles_near_the_screen(editor):
    cases = "".join(f"  - {{id: c{number}, inptu: x, assert: [{{type: is-json}}]}}\n" for number in range(3000))
    editor.open(SUITE, f"target: {{type: echo}}\ncases:\n{cases}")
    editor.notify("evalens/viewport", uri=editor.uri(SUITE), first=2500, last=2540)
    *near, rest = editor.diagnostics(SUITE)
    assert len(near) == 200 and "2,800 more" in rest["message"]
    assert all(2300 < one["range"]["start"]["line"] < 2700 for one in near)
    lines = {one["range"]["start"]["line"] for one in editor.lenses(SUITE)}
    assert {0, 2500, 2540} <= lines and len(lines) < 400
