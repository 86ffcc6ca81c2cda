"""The results view outside an editor: in a plain page in Chromium, with embedded JSON as its host."""

import json
import re

import pytest
from playwright.sync_api import expect

from components.programs import REPOSITORY

PAGE = REPOSITORY / "server/evalens/reports/page"
HOST = """
const {details, overview} = JSON.parse(document.getElementById("data").textContent);
const table = new Table();
details.forEach((one) => table.put(one));
window.opened = [];
const view = mount(document.body, {
  suites: async () => {
    if (window.isDown) throw new Error("It has stopped.");
    return [{id: "shop", label: "shop.eval.yaml"}];
  },
  summary: async () => table.summary(overview),
  rows: async (suite, ...which) => table.page(overview, ...which),
  detail: async (key) => table.cellsOf(key.case).find((one) => one.target === key.target) ?? null,
  open: (location) => opened.push(location.range.start.line),
});
window.arrive = (cell) => {
  table.put(cell);
  overview.cases = [...new Set([cell.case, ...overview.cases])];
  view.refresh();
};
"""


def place(line):
    return {"uri": "file:///shop.eval.yaml", "range": {end: {"line": line, "character": 0} for end in ("start", "end")}}


def result(case, state="passed", target="bot", output="Hello", line=0, **changes):
    turn = {"input": "Hi", "output": output, "toolCalls": None}
    turn |= dict.fromkeys(["inputTokens", "outputTokens", "seconds", "costUsd"])
    attempt = {"status": state, "note": "", "errors": [], "turns": [turn], "assertions": []}
    cell = {"suite": "shop", "case": case, "target": target, "state": state, "note": "", "tags": [], "failures": []}
    cell |= {"passes": 1, "attempts": 1, "seconds": 0.1, "madeAt": 1.7e9, "regraded": False}
    cell |= {"input": "Hi", "preview": output[:200], "location": place(line), "history": [attempt]}
    return cell | dict.fromkeys(["parent", "score", "costUsd", "row"]) | changes


@pytest.fixture
def show(browser):
    page, errors = browser.new_page(viewport={"width": 1000, "height": 600}), []
    page.on("pageerror", lambda error: errors.append(error))

    def show(details, metrics=()):
        cases, targets = (list(dict.fromkeys(one[name] for one in details)) for name in ("case", "target"))
        overview = {"targets": targets, "cases": cases, "total": len(cases), "metrics": metrics}
        data = json.dumps({"details": details, "overview": overview}).replace("<", "\\u003c")
        script = re.sub(r"(?m)^import .*", "", "".join(one.read_text("utf-8") for one in sorted(PAGE.glob("*.js"))))
        page.set_content(
            f"<!DOCTYPE html><style>{(PAGE / 'view.css').read_text('utf-8')}</style>"
            f'<script id="data" type="application/json">{data}</script><script type="module">{script}{HOST}</script>'
        )
        return page

    with page:
        yield show
    assert errors == []


def names(page):
    return page.locator("[role=rowheader] .name")


def test_ten_thousand_results_from_the_keyboard(show):
    page = show([result(f"c{n}", target=target, line=n) for n in range(5000) for target in ("old", "new")])
    title = page.locator(".detail h2")
    expect(page.get_by_role("columnheader").last).to_contain_text("5,000 of 5,000 passed")
    for key, case in [("ArrowDown", "c0"), ("ArrowDown", "c1"), ("PageDown", "c8"), ("End", "c4999")]:
        page.keyboard.press(key)
        expect(title).to_have_text(case)
        expect(page.locator("#selected")).to_be_in_viewport(ratio=0.9)
    assert names(page).count() < 60

    for key in ("ArrowUp", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".detail .about")).to_contain_text("new")
    page.wait_for_function("opened.length")
    assert page.evaluate("opened") == [4998]
    page.keyboard.press("Escape")
    expect(title).to_be_hidden()

    page.keyboard.type("/c123")
    expect(names(page)).to_have_text(["c123", *(f"c123{digit}" for digit in range(10))])
    page.keyboard.press("ArrowDown")
    expect(title).to_have_text("c123")


def test_filters_combine(show):
    page = show(
        [
            *(result("agree", target=target, tags=["smoke"]) for target in "ab"),
            *(result("differ", state, target, tags=["smoke"]) for state, target in [("passed", "a"), ("failed", "b")]),
            *(result("wrong", "failed", target, output="Goodbye", regression="main") for target in "ab"),
            result("old", "stale", "a"),
        ]
    )
    expect(page.get_by_role("columnheader").nth(1)).to_contain_text("2 of 4 passed")
    expect(page.get_by_role("gridcell").last).to_have_text("not run")
    for chip, cases in [
        ("Out of date 1", ["old"]),
        ("Targets differ 1", ["differ"]),
        ("Failed 2", ["differ", "wrong"]),
    ]:
        page.get_by_role("button", name=chip).press("Enter")
        expect(names(page)).to_have_text(cases)
        expect(page.get_by_role("button", name=chip, pressed=True)).to_be_focused()
    page.get_by_label("Tag").select_option("smoke")
    expect(names(page)).to_have_text(["differ"])
    page.get_by_label("Filter cases").fill("GOODBYE")
    expect(page.get_by_role("grid")).to_contain_text("No case matches")
    page.get_by_label("Tag").select_option("Any tag")
    expect(names(page)).to_have_text(["wrong"])

    page.get_by_label("Filter cases").clear()
    page.get_by_role("button", name="Regressions 1").click()
    expect(page.get_by_role("gridcell")).to_contain_text(["regression", "regression"])
    page.get_by_role("gridcell").first.click()
    expect(page.locator(".detail")).to_contain_text('It did better in the baseline "main".')


def test_the_selection_keeps_to_its_case_as_results_arrive(show):
    page = show([result("b"), result("c")])
    names(page).first.click()
    expect(page.locator(".detail h2")).to_have_text("b")
    page.evaluate("cells => cells.forEach(arrive)", [result("b", "failed", output="Changed"), result("a")])
    expect(names(page)).to_have_text(["a", "b", "c"])
    expect(page.locator("#selected")).to_contain_text("Changed")
    expect(page.locator(".detail .reply")).to_contain_text("Changed")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".detail h2")).to_have_text("c")


def test_results_go_while_the_host_is_down(show):
    page = show([result("a")])
    for is_down in (False, True, False):
        page.evaluate("([isDown, cell]) => { window.isDown = isDown; arrive(cell); }", [is_down, result("a")])
        expect(page.get_by_role("alert")).to_be_visible(visible=is_down)
        expect(page.get_by_role("gridcell")).to_be_visible(visible=not is_down)


def test_a_case_has_passed_once_each_of_its_own_targets_has(show):
    page = show([result("own", target="a", targets=1), result("half", target="b", targets=2)])
    page.get_by_role("button", name="Passed 1").click()
    expect(names(page)).to_have_text(["own"])


def test_every_text_stays_text(show):
    text = '<i id="made">x</i></script>'
    one = result(text, "failed", text, text + "y" * 30_000, tags=[text], note=text, input=text)
    [attempt] = one["history"]
    attempt["turns"][0] |= {"input": [{"role": text, "content": text}], "toolCalls": [{"name": text, "args": text}]}
    fields = dict.fromkeys(["type", "label", "message", "expected", "actual"], text)
    attempt["assertions"] = [fields | {"status": "failed", "score": 0, "turn": None, "location": place(1)}]
    metric = {"target": text, "name": text, "value": 0, "count": 1, "min": None, "gate": None}
    page = show([one], [metric | {"confusion": {text: {"constructor": 1}}}])

    names(page).click()
    expect(page.locator(".assertions .text")).to_have_text(text)
    page.get_by_role("button", name="Show all").click()
    expect(page.locator(".reply > .text")).to_have_text(text + "y" * 30_000)
    page.get_by_role("button", name="Metrics").click()
    expect(page.locator(".confusion tbody tr > *")).to_have_text([text, "0", "1", *["\N{EN DASH}"] * 3])
    assert page.locator("#made").count() == 0


def test_a_near_miss_is_not_rounded_to_all(show):
    metric = {"target": "bot", "name": "pass_rate", "value": 0.99999, "count": 100_000, "min": 1, "gate": "missed"}
    page = show([result("a")], [metric])
    page.get_by_role("button", name="Metrics").click()
    expect(page.locator(".measures td")).to_have_text("99.9% of 100,000gate of 100% missed")


def test_the_systems_theme_is_followed(show):
    page = show([result("a")])
    for scheme, colour in [("light", "rgb(255, 255, 255)"), ("dark", "rgb(31, 31, 31)")]:
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", colour)
