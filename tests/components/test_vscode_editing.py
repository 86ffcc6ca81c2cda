"""Writing and running evals in real VS Code."""

import re
import sys

import psutil
from playwright.sync_api import expect

from components.programs import wait_until

SUITE = """\
target: {type: echo}
cases:
  - id: greeting
    input: Hello
    assert: [{type: equals, value: Hello}]
  - id: refund
    input: Café refunds take 14 days
    assert:
      - type: starts-with
        value: Café
      - type: contians
        value: 30 days
"""


def test_from_a_typo_to_a_passing_case(open_window, workspace):
    with open_window({"shop.eval.yaml": SUITE}) as window:
        window.expect_underlined("contians")
        expect(window.hover_over_squiggle()).to_contain_text("contains")

        window.replace_line_end(11, "contians", "conta")
        window.suggestion("contains").click()
        window.expect_underlined()

        window.lens("▶ Run").nth(1).click()
        failed = window.lens(re.compile(r"^▶ Run · ✗ failed in \d"))
        expect(failed).to_have_count(1)
        expect(window.lens("▶ Run")).to_have_count(1)
        window.expect_underlined("type: contains", "value: 30 days")
        hover = window.hover_over_squiggle()
        expect(hover).to_contain_text("30 days")
        expect(hover).to_contain_text("Café refunds take 14 days")

        window.replace_line_end(12, "30 days", "14 days")
        window.lens(re.compile("^▶ Run · ✓ passed · output from")).click()
        expect(window.lens(re.compile(r"^▶ Run · ✓ passed in \d"))).to_have_count(1)
        window.expect_underlined()
    assert (workspace / "shop.eval.yaml").read_text(encoding="utf-8") == SUITE, "all of that was on the unsaved buffer"


def test_palette_commands_and_cancelling(open_window, workspace):
    suite = f"""\
target: {{type: command, command: ['{sys.executable}', app.py]}}
assert: [{{type: contains, value: done}}]
cases:
  - id: quick
    input: "0"
  - id: slow
    input: "600"
"""
    app = """\
import os, pathlib, time
if seconds := int(input()):
    pathlib.Path("pid").write_text(str(os.getpid()))
time.sleep(seconds)
print("done")
"""
    pid_file = workspace / "pid"

    def cancel_slow_case(cancel):
        wait_until(lambda: pid_file.exists() and pid_file.read_text(), "the slow case starts")
        pid = int(pid_file.read_text())
        pid_file.unlink()
        expect(running).to_have_count(1)
        cancel()
        expect(running).to_have_count(0)
        wait_until(lambda: not psutil.pid_exists(pid), "the slow case's process ends")

    with open_window({"slow.eval.yaml": suite, "app.py": app}) as window:
        running = window.lens("Running… (click to cancel)")
        expect(window.lens("▶ Run all 2 cases")).to_be_visible()
        window.go_to_line(5)
        window.run_command("evalens: Run Case at Cursor")
        expect(window.lens(re.compile("^▶ Run · ✓ passed"))).to_have_count(1)
        assert not pid_file.exists()

        window.lens("▶ Run").click()
        cancel_slow_case(running.click)
        window.run_command("evalens: Run File")
        cancel_slow_case(lambda: window.run_command("evalens: Cancel Runs"))


def test_yaml_and_json_support_keep_working(open_window):
    broken = '[\n  {"id": "a", "input": "x" "tags": []}\n]\n'
    with open_window({"shop.eval.yaml": SUITE, "a.cases.json": broken, "b.cases.jsonl": '{"id": "a" "b"}\n'}) as window:
        window.expect_underlined("contians")
        expect(window.page.locator('[id="status.editor.mode"]')).to_have_text("YAML")
        tokens = window.page.locator(".view-line", has_text="greeting").locator("span[class^=mtk]")
        key, value = tokens.filter(has_text=re.compile("^id$")), tokens.filter(has_text="greeting")
        assert key.get_attribute("class") != value.get_attribute("class")

        problems = window.problems()
        window.open_file("a.cases.json")
        expect(problems.filter(has_text="Expected comma")).to_have_count(1)
        # Nothing else checks JSONL, so this error stays. It also shows that the server has answered for the JSON file.
        window.open_file("b.cases.jsonl")
        expect(problems.filter(has_text="[Ln 1,").filter(has_text="syntax")).to_have_count(1)
        expect(problems.filter(has_text="[Ln 2,")).to_have_text([re.compile("Expected comma")])


def test_completions_pop_up_inside_a_jsonl_string(open_window):
    with open_window({"a.cases.jsonl": '{"id": "a", "input": "x", "assert": [{"type": "x"}]}\n'}) as window:
        window.page.locator(".squiggly-error").first.wait_for()
        window.go_to_line(1)
        window.press(*["ArrowLeft"] * len('"}]}'), "Backspace", "r")
        expect(window.suggestion("regex")).to_be_visible()


def test_an_unsaved_data_file_counts(open_window):
    suite = """\
target: {type: echo}
cases:
  - id: row
    each: rows.csv
    input: "{{ question }}"
    assert: [{type: contains, value: Why}]
"""
    with open_window({"rows.eval.yaml": suite, "rows.csv": "questio\nWhy?\n"}) as window:
        undefined = window.problems().filter(has_text="question")
        expect(undefined).to_have_count(1)
        window.open_file("rows.csv")
        window.replace_line_end(1, "", "n")
        expect(undefined).to_have_count(0)


def test_lenses_follow_the_viewport_of_a_large_file(open_window):
    cases = "".join(f"  - id: c{n}\n    input: x\n    assert: [{{type: equals, value: x}}]\n" for n in range(5000))
    with open_window({"large.eval.yaml": f"target: {{type: echo}}\ncases:\n{cases}"}) as window:
        expect(window.lens(re.compile("Run all 5,?000 cases"))).to_be_visible()
        window.go_to_line(12000)
        expect(window.page.locator(".view-line", has_text="c4000")).to_be_visible()
        window.lens("▶ Run").nth(3).click()
        expect(window.lens(re.compile("^▶ Run · ✓ passed"))).to_have_count(1)


def test_warnings_and_quick_fixes(open_window, workspace):
    suite = """\
target: {type: echo}
assert:
  - include: style.assert.yaml
cases:
  - id: greeting  # keep me
    inptu: Hello
    assert:
      - {type: regex, value: /hello/i}
"""

    def fix(line, text, title):
        window.go_to_line(line, suite.splitlines()[line - 1].index(text) + 2)
        window.quick_fix(title)

    with open_window({"shop.eval.yaml": suite}) as window:
        fix(6, "inptu", "Change to input")
        expect(window.line("input: Hello")).to_be_visible()
        expect(window.page.locator(".squiggly-warning")).to_have_count(1)
        fix(8, "/hello", "Ignore")
        expect(window.page.locator(".squiggly-warning")).to_have_count(0)

        fix(3, "style", "Create style.assert.yaml")
        wait_until((workspace / "style.assert.yaml").exists, "the include is created")
        window.go_to_file("shop.eval.yaml")
        window.replace_line_end(3, "include: style.assert.yaml", "type: is-json")
        window.expect_underlined()
        window.lens("▶ Run").click()
        expect(window.lens(re.compile("^▶ Run · ✗ failed"))).to_be_visible()
        fix(6, "Hello", "Accept the last output as expected")
        expect(window.line("expected: Hello")).to_be_visible()
        expect(window.line("# keep me")).to_be_visible()


def test_navigation(open_window):
    suite = """\
target: bot
cases:
  - id: greeting
    input: Hello
    assert:
      - include: style.assert.yaml
  - id: farewell
    input: Bye
    assert: [{type: contains, value: Bye}]
"""
    files = {
        "shop.eval.yaml": suite,
        "style.assert.yaml": "- {type: length, max: 80}\n",
        "evalens.yaml": 'targets:\n  bot:\n    type: python\n    function: "app.py:answer"\n',
        "app.py": "import re\n\n\ndef answer(text):\n    return text\n",
    }

    def expect_at(file, line):
        expect(window.page.locator(".tab.active")).to_contain_text(file)
        expect(window.cursor()).to_contain_text(f"Ln {line},")

    with open_window(files) as window:
        expect(window.page.locator(".detected-link")).to_have_text("style.assert.yaml")
        window.run_command("Explorer: Focus on Outline View")
        window.page.locator(".outline-element", has_text="farewell").click()
        expect_at("shop.eval.yaml", 7)
        window.go_to_line(7)
        window.run_command("Fold")
        expect(window.line("input: Bye")).to_be_hidden()

        window.go_to_line(1)
        window.press("F12")
        expect_at("evalens.yaml", 2)
        window.go_to_line(4, 26)
        window.press("F12")
        expect_at("app.py", 4)

        window.pick("#greet", "greeting")
        expect_at("shop.eval.yaml", 3)
        window.go_to_line(6)
        window.press("F12")
        expect_at("style.assert.yaml", 1)
        window.run_command("References: Find All References")
        expect(window.page.get_by_role("treeitem", name=re.compile("include: style"))).to_be_visible()


def test_another_tools_file_starts_the_server(open_window):
    config = "providers: [echo]\nprompts: [Hi]\ntests:\n  - assert: [{type: equals, value: Hi}]\n"
    with open_window({"promptfooconfig.yaml": config}) as window:
        window.lens("▶ Run").click()
        expect(window.gutter("passed")).to_have_count(1)
