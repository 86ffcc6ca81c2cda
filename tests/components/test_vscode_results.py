"""Results in the editor's own text, in real VS Code: hints, hovers, re-grading, staleness, diffs and spend."""

import json
import re

from playwright.sync_api import expect

from components.programs import EVALENS, run, wait_until, write_files
from components.vscode import command_of
from support.servers import HANG, rules, says

APP = """\
import pathlib
def answer(name):
    with pathlib.Path(__file__).with_name("calls").open("a") as calls:
        calls.write(".")
    return f"Hello, {name} **and** [all](command:workbench.action.closeAllEditors)"
"""
SUITE = """\
target: {type: python, function: "app.py:answer"}
cases:
  - id: greet
    input: Ada
    assert:
      - type: starts-with
        value: Hello
      - type: contains
        value: Bob
"""


def test_an_output_is_paid_for_once_and_graded_as_you_type(open_window, workspace):
    with open_window({"greet.eval.yaml": SUITE, "app.py": APP}) as window:
        window.lens("▶ Run").click()
        expect(window.line("type: starts-with")).to_contain_text("✓")
        expect(window.line("type: contains")).to_contain_text("✗")
        expect(window.status()).to_have_text("1 failed")
        badge = window.page.locator(".test-error-content-widget")
        expect(badge).to_contain_text("Expected the output to contain")
        hover = window.hover_over("greet")
        expect(hover).to_contain_text("Hello, Ada **and** [all](command:")
        expect(hover.locator("a[data-href*=closeAll]")).to_have_count(0)

        window.replace_line_end(9, "Bob", "Ada")
        expect(window.lens(re.compile("^▶ Run · ✓ passed · output from"))).to_be_visible()
        expect(window.line("type: contains")).to_contain_text("✓")
        window.expect_underlined()
        expect(window.gutter("passed")).to_have_count(1)
        expect(badge).to_be_hidden()

        window.replace_line_end(4, "", "m")
        expect(window.lens(re.compile("stale: the input has changed"))).to_be_visible()
        expect(window.line("type: contains")).to_contain_text("stale")
        expect(window.status()).to_have_text("1 out of date")
        expect(window.gutter("passed")).to_have_count(0)
        window.press("Backspace")
        expect(window.gutter("passed")).to_have_count(1)

        write_files(workspace, {"app.py": APP.replace("Hello", "Hi")})
        expect(window.lens(re.compile("stale: app.py has changed"))).to_be_visible()
    assert (workspace / "calls").read_text() == "."


def test_a_terminal_run_shows_survives_a_restart_and_opens_as_a_diff(open_window, workspace):
    suite = """\
target: {type: echo}
cases:
  - id: letter
    input: "Dear Ada,\\nSee you on Monday."
    assert:
      - {type: equals, value: "Dear Ada,\\nSee you on Friday."}
"""
    with open_window({"letter.eval.yaml": suite}) as window:
        expect(window.lens("▶ Run")).to_be_visible()
        run(EVALENS, "run", cwd=workspace, status=1)
        expect(window.lens(re.compile("^▶ Run · ✗ failed"))).to_be_visible()
        expect(window.gutter("failed")).to_have_count(1)

    with open_window({"letter.eval.yaml": suite}) as window:
        expect(window.status()).to_have_text("1 failed")
        window.lens("⇄ Show diff").click()
        expect(window.page.locator(".tab.active")).to_contain_text("letter: expected ↔ actual")
        diff = window.page.locator(".monaco-diff-editor")
        expect(diff.locator(".original .view-line", has_text="Friday")).to_be_visible()
        expect(diff.locator(".modified .view-line", has_text="Monday")).to_be_visible()


def test_a_verdict_shows_on_its_lens_while_other_results_keep_coming(open_window):
    suite = """\
target: {type: python, function: "app.py:answer"}
concurrency: 1
assert: [{type: contains, value: x}]
cases:
  - {id: first, input: x}
  - {id: rest, each: rows.csv, input: "x{{ n }}"}
"""
    app = "import time\ndef answer(text):\n    time.sleep(0.05)\n    return text\n"
    rows = "n\n" + "".join(f"{n}\n" for n in range(6000))
    with open_window({"long.eval.yaml": suite, "app.py": app, "rows.csv": rows}) as window:
        window.lens("▶ Run all 6,001 cases").click()
        expect(window.lens(re.compile(r"✓ (?:[5-9]\d|[\d,]{3,}) passed"))).to_be_visible()
        expect(window.lens(re.compile("^▶ Run · ✓ passed"))).to_be_visible()
        expect(window.status()).to_contain_text("of 6,001")


def test_money_is_spent_only_when_asked_for(open_window, serve):
    price = {"input": 1000, "output": 1000}
    model, judge = serve(says("Hi"), HANG), serve(rules(True, reason="Warm enough."), rules(False, reason="Curt."))
    suite = f"""\
target: {json.dumps(model.openai(price=price))}
judge: {json.dumps(judge.openai(price=price))}
concurrency: 1
cases:
  - id: polite
    input: Hello
    assert:
      - type: judge
        value: Is polite
  - id: slow
    input: Hello
    assert: [{{type: contains, value: Hi}}]
"""
    with open_window({"paid.eval.yaml": suite}) as window:
        question = window.notification("Running paid.eval.yaml will cost about $")
        window.lens("▶ Run all 2 cases").click()
        question.get_by_role("button", name="Cancel").click()
        expect(question).to_be_hidden()
        window.lens("▶ Run all 2 cases").click()
        expect(question).to_be_visible()
        assert model.requests == []
        question.get_by_role("button", name="Run").click()

        expect(window.status()).to_have_text("1 of 2 · $0.03")
        window.click_under_mouse(window.status(), window.page.locator(".workbench-hover").get_by_text("Cancel"))
        expect(window.status()).to_have_text(re.compile(r"1 passed.* · \$0.03"))
        expect(window.hover_over("polite")).to_contain_text("Warm enough.")

        window.replace_line_end(9, "polite", "kind")
        expect(window.line("type: judge")).to_contain_text("needs a run")
        assert len(judge.requests) == 1
        calls = len(model.requests)
        window.lens("↻ Re-grade").first.click()
        expect(window.hover_over_squiggle()).to_contain_text("Curt.")
        expect(window.status()).to_contain_text("$0.045")
        assert len(model.requests) == calls


def test_a_killed_server_comes_back_with_its_results_and_says_so(open_window, ready_vscode, serve):
    app = serve(says("Hi"), HANG, says("Hi"))
    suite = f"""\
target: {json.dumps(app.http())}
concurrency: 1
assert: [{{type: contains, value: Hi}}]
cases:
  - {{id: quick, input: a}}
  - {{id: slow, input: b}}
"""
    with open_window({"notes.txt": "The suite is not on screen.", "chat.eval.yaml": suite}) as window:
        window.page.locator('.activitybar a[aria-label^="Testing"]').click()
        window.run_test("chat.eval.yaml")
        expect(window.status()).to_contain_text("1 of 2")
        wait_until(lambda: len(app.requests) == 2, "the slow case is under way")

        server = ready_vscode.language_server()
        helpers = server.children(recursive=True)
        assert helpers
        server.kill()
        expect(window.notification("")).to_have_text([re.compile("ended unexpectedly, and was started again")])
        wait_until(lambda: not any(map(command_of, helpers)), "what the server had started has ended")
        expect(window.status()).to_contain_text("1 passed")
        window.expand_test("chat.eval.yaml")
        window.expect_tests({"quick": "Passed", "slow": "Skipped"})

        window.go_to_file("chat.eval.yaml")
        window.lens("▶ Run").click()
        window.expect_tests({"slow": "Passed"})
        window.replace_line_end(2, "1", "x")
        window.expect_underlined("x")
    assert len(app.requests) == 3
