"""The Testing view and the results panel, in real VS Code."""

import json
import re

from playwright.sync_api import expect

from components.programs import EVALENS, run, wait_until
from support.servers import HANG, says

TICKETS = {
    "tickets.eval.yaml": """\
target: {type: python, function: "app.py:route"}
metrics: {team: {confusion: true}, pass_rate: {min: 0.9}}
cases:
  - id: plain
    tags: [smoke]
    input: billing
    assert: [{type: equals, value: billing}]
  - id: ticket
    each: rows.csv
    input: "{{ text }}"
    expected: "{{ label }}"
    assert: [{type: equals, label: team}]
  - include: more.cases.jsonl
""",
    "rows.csv": "text,label\nbilling,billing\nsales,billing\nlegal,legal\n",
    "more.cases.jsonl": '{"id": "extra", "input": "crash", "assert": [{"type": "is-json"}]}\n',
    "app.py": """\
import pathlib
def route(text):
    with pathlib.Path(__file__).with_name("calls").open("a") as calls:
        calls.write(text + "\\n")
    assert text != "crash"
    return text
""",
}


def test_the_testing_view_and_the_lenses_share_one_state(open_window, workspace):
    def expect_calls(*texts):
        calls = workspace / "calls"
        wait_until(lambda: calls.exists() and len(calls.read_text().split()) >= len(texts), "the target is called")
        expect(window.status()).not_to_contain_text(re.compile(r"\d of \d"))
        assert sorted(calls.read_text().split()) == sorted(texts)
        calls.unlink()

    with open_window(TICKETS) as window:
        window.lens("▶ Run").first.click()
        window.run_command("Testing: Focus on Test Explorer View")
        window.expand_test("tickets.eval.yaml")
        window.expand_test("ticket")
        window.expect_tests({"plain": "Passed", "ticket[2]": "Not yet run", "extra": "Not yet run"})
        expect_calls("billing")
        # VS Code turns a suite green for one passed case, so the suite has to say how few that is.
        expect(window.test("tickets.eval.yaml")).to_contain_text("1 of 5 passed")
        expect(window.test("tickets.eval.yaml").locator(".codicon-warning")).to_be_visible()
        expect(window.gutter("passed")).to_have_count(1)

        window.test("ticket[3]").click(button="right")
        window.choose("Hide Test")
        window.run_command("Test: Run All Tests")
        window.expect_tests({"ticket[1]": "Passed", "ticket[2]": "Failed", "extra": "Errored"})
        expect(window.lens(re.compile("^▶ Run all 3 cases · ✓ 1 passed, ✗ 1 failed.*, 1 not run"))).to_be_visible()
        expect_calls("billing", "billing", "sales", "crash")
        expect(window.test("ticket")).to_contain_text("1 of 3 passed")
        expect(window.test("tickets.eval.yaml").locator(".codicon-warning")).to_be_hidden()

        window.run_command("Test: Rerun Failed Tests")
        expect_calls("sales", "crash")

        window.test("ticket[2]").click()
        peek = window.page.locator(".test-output-peek .monaco-diff-editor")
        expect(peek.locator(".original .view-lines").first).to_have_text("billing")
        expect(peek.locator(".modified .view-lines").first).to_have_text("sales")

        # The tooltip of the row under the mouse would cover the next one.
        window.page.mouse.move(0, 0)
        window.test("extra").click(button="right")
        window.choose("Show Results")
        expect(window.panel().locator(".detail h2")).to_have_text("extra")
        expect(window.panel().locator(".detail .note")).to_contain_text("AssertionError")
        window.page.locator(".tab", has_text="Eval Results").locator(".codicon-close").click()

        window.go_to_file("tickets.eval.yaml")
        window.replace_line_end(6, "billing", "other")
        window.expect_tests({"plain": "Skipped"})
        expect(window.test("plain")).to_contain_text("stale")
        window.replace_line_end(4, "plain", "renamed")
        expect(window.test("renamed")).to_be_visible()
        expect(window.test("plain")).to_be_hidden()

        window.page.locator(".testing-filter-action-item .view-line").click()
        window.page.keyboard.insert_text("@evalens:smoke")
        expect(window.tests()).to_have_text([re.compile("tickets.eval.yaml"), re.compile("renamed")])


def test_a_case_is_not_green_until_each_target_has_passed(open_window, workspace):
    suite = """\
target: [{type: echo, name: old}, {type: echo, name: new}]
cases:
  - {id: both, input: x, assert: [{type: equals, value: x}]}
"""
    with open_window({"two.eval.yaml": suite}) as window:
        run(EVALENS, "run", "--target", "old", cwd=workspace)
        window.run_command("Testing: Focus on Test Explorer View")
        window.expand_test("two.eval.yaml")
        expect(window.test("both")).to_contain_text("not run on every target")
        window.expect_tests({"both": "Skipped", "two.eval.yaml": "Skipped"})
        window.run_command("Test: Run All Tests")
        window.expect_tests({"both": "Passed", "two.eval.yaml": "Passed"})
        expect(window.test("both")).not_to_contain_text("not run")


def test_a_run_is_cancelled_from_the_testing_view(open_window, serve):
    server = serve(HANG)
    suite = f"target: {json.dumps(server.http())}\ncases:\n  - {{id: slow, input: x, assert: [{{type: is-json}}]}}\n"
    with open_window({"notes.txt": "No eval file is open.", "slow.eval.yaml": suite}) as window:
        window.page.locator('.activitybar a[aria-label^="Testing"]').click()
        window.run_test("slow.eval.yaml")
        window.expect_tests({"slow.eval.yaml": "Running"})
        wait_until(lambda: server.requests, "the target is called")
        window.go_to_file("slow.eval.yaml")
        running = window.lens("Running… (click to cancel)")
        expect(running.first).to_be_visible()
        window.run_command("Test: Cancel Test Run")
        expect(running).to_have_count(0)
        window.expect_tests({"slow.eval.yaml": "(Skipped|Not yet run)"})


def test_the_panel_shows_a_run_and_leads_to_its_source(open_window, workspace):
    with open_window(TICKETS) as window:
        expect(window.lens("▶ Run all 5 cases")).to_be_visible()
        window.run_command("evalens: Show Results")
        panel = window.panel()
        expect(panel.get_by_text("no results yet")).to_be_visible()
        panel.get_by_role("button", name="Run all").click()
        expect(panel.get_by_role("columnheader").last).to_contain_text("3 of 5 passed")
        expect(panel.locator(".tabs")).to_contain_text("gate of 90% missed")

        panel.get_by_role("button", name="Metrics").click()
        expect(panel.locator(".confusion .heat")).to_have_text(["1", "0", "1", "0", "1", "0"])
        panel.get_by_role("button", name="Cases").click()
        panel.get_by_role("button", name="Failed 1").click()
        expect(panel.get_by_role("rowheader")).to_have_text([re.compile(r"ticket\[2\]")])
        (workspace / "calls").unlink()
        panel.get_by_role("button", name="Run these").click()
        wait_until((workspace / "calls").exists, "the failed row runs again")

        panel.get_by_role("gridcell").click()
        panel.get_by_role("button", name="Diff", exact=True).click()
        expect(window.page.locator(".tab", has_text="ticket[2]: expected ↔ actual")).to_be_visible()
        panel.get_by_role("grid").press("Enter")
        expect(window.cursor()).to_have_text("Ln 3, Col 1")
        expect(window.page.locator(".editor-group-container.active .tab.active")).to_contain_text("rows.csv")
        window.replace_line_end(3, "billing", "sales")
        expect(panel.get_by_role("columnheader").last).to_contain_text("4 of 5 passed")
        expect(panel.locator(".detail header")).to_contain_text("re-graded")
        assert (workspace / "calls").read_text() == "sales\n"


def test_the_panel_shows_a_conversation_as_text_in_the_editors_theme(open_window, serve):
    markup = '<img src=x onerror="document.body.remove()">'
    server = serve(says("Looking.", calls=[("get_order", {"id": "A-17"})]), says(markup))
    turns = [{"input": "Where is A-17?"}, {"input": "Thanks", "assert": [{"type": "contains", "value": "welcome"}]}]
    mapping = {"output": "$.choices[0].message.content", "tool_calls": "$.choices[0].message.tool_calls"}
    target = server.http(body={"text": "{{ input }}", "session": "{{ session }}"}, response=mapping)
    suite = f"target: {json.dumps(target)}\ncases:\n  - {json.dumps({'id': 'talk', 'turns': turns})}\n"
    with open_window({"talk.eval.yaml": suite}) as window:
        window.lens("▶ Run").click()
        window.lens("☰ Results").click()
        panel = window.panel()
        panel.get_by_role("gridcell").click()
        texts = ["Where is A-17?", "Looking.", "Thanks", markup]
        expect(panel.locator(".message > .text")).to_have_text(texts)
        expect(panel.locator(".call summary")).to_have_text('get_order {"id":"A-17"}')
        expect(panel.locator(".transcript li.failed")).to_contain_text("welcome")
        expect(panel.locator("img")).to_have_count(0)
        # Even markup that did get in could run nothing.
        script = "Object.assign(document.createElement('script'), {text: 'ran = 1'})"
        assert panel.locator("body").evaluate(f"body => (body.append({script}), window.ran)") is None

        expect(panel.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
        window.run_command("Preferences: Color Theme")
        window.page.locator(".quick-input-list .label-name", has_text="Abyss").wait_for()
        window.page.keyboard.type("Abyss")
        expect(panel.locator("body")).to_have_css("background-color", "rgb(0, 12, 24)")


def test_ten_thousand_results_and_a_sample_of_them(open_window):
    suite = """\
target: [{type: echo, name: old}, {type: echo, name: new}]
cases:
  - {id: row, each: rows.csv, input: "{{ n }}", assert: [{type: not-equals, value: "4321"}]}
"""
    rows = "n\n" + "".join(f"{n}\n" for n in range(1, 5002))
    with open_window({"many.eval.yaml": suite, "rows.csv": rows}) as window:
        window.lens("▶ Run 20").click()
        window.run_command("Testing: Focus on Test Explorer View")
        window.expand_test("many.eval.yaml")
        expect(window.test("row")).to_contain_text("20 of 5,001 passed")
        window.expect_tests({"row": "Skipped", "many.eval.yaml": "Skipped"})

        window.lens(re.compile("^▶ Run all 5,001 cases")).first.click()
        expect(window.status()).to_have_text("10,000 passed, 2 failed")
        window.expect_tests({"row": "Failed"})
        window.status().click()
        panel = window.panel()
        expect(panel.get_by_role("columnheader").last).to_contain_text("5,000 of 5,001 passed")
        panel.get_by_role("gridcell").first.click()
        window.press("End")
        expect(panel.locator(".detail h2")).to_have_text("row[5001]")
        assert panel.get_by_role("row").count() < 60
        panel.get_by_role("button", name="Failed 1").click()
        expect(panel.get_by_role("rowheader")).to_have_text([re.compile(r"row\[4321\]")])
