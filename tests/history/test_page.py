"""The HTML report, opened as a file in Chromium."""

import pytest
from playwright.sync_api import expect

from components.vscode import chromium
from history.helpers import case, contains, suite
from support.project import Project


# Playwright keeps an event loop running while it is open, so the reports are made before it starts.
@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("reports"))
    rows = case("t", {"type": "equals", "value": "{{ label }}", "label": "team"}, input="{{ text }}", each="rows.csv")
    written = suite(rows | {"tags": ["rows"]}, case("ok", tags=["smoke"]), metrics={"team": {"confusion": True}})
    project.write("rows.csv", "text,label\n" + "sales,sales\n" * 40 + "tech,sales\n" * 9)
    prompts = {"old": "{{ input }}", "new": "{{ input }}"}
    project.suite(written | {"prompts": prompts}).run(), project.run(), project.run("--case", "t[1]")
    project.suite(written | {"prompts": prompts | {"new": "{{ input | replace('ok', 'no') }}"}})
    project.cli("run", "--baseline", "latest~1", "-o", "charts.html")

    text = '</script><img src=x onerror="window.made=1"><!--<script> 100%'
    check = {"type": "equals", "value": "x", "label": text}
    written = suite(case(text, check, tags=[text]), target={"type": "echo", "name": text})
    project.write("100%.eval.yaml", written | {"cases": [case(text, contains(text, label=text))]})
    project.cli("run", "100%.eval.yaml")
    project.write("100%.eval.yaml", written | {"metrics": {text: {"confusion": True}}})
    project.cli("run", "100%.eval.yaml", "--baseline", "latest", "-o", "text.html")

    project.write("twins.eval.yaml", suite(case("ok"), case("ok", input="other")))
    project.cli("run", "twins.eval.yaml", "-o", "twins.html")
    return project.root, text


@pytest.fixture(scope="module")
def browser(reports):
    with chromium() as browser:
        yield browser


@pytest.fixture
def show(browser, reports):
    page, complaints, requests = browser.new_page(), [], []
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def show(name):
        page.goto((reports[0] / name).as_uri())
        return page

    with page:
        yield show
    assert (complaints, len(requests)) == ([], 1)


def test_the_summary_has_charts_by_target_tag_and_run_and_a_confusion_matrix(show):
    page = show("charts.html")
    expect(page.locator("h1")).to_contain_text("Failed81 passed, 19 failed")
    targets = page.get_by_role("region", name="By target").locator("tbody tr")
    expect(targets).to_have_text(["echo/old82% of 50 (69.2% to 90.2%)0.820", "echo/new80% of 50 (67% to 88.8%)0.800"])
    track, filled = (targets.last.locator(one).first.bounding_box()["width"] for one in (".track", ".filled"))
    assert filled / track == pytest.approx(0.8, abs=0.01)
    expect(page.get_by_role("region", name="By tag").locator("tbody tr strong")).to_have_text(
        ["100%", "0%", "81.6%", "81.6%"]
    )
    dots = page.get_by_role("region", name="By run").locator("figure").first.locator(".series-1 circle")
    expect(dots).to_contain_text(["new: 82%", "new: 82%", "new: 80%"])
    expect(page.locator(".confusion").first.locator("tbody td.heat")).to_have_text(["40", "9"])


def test_a_regression_leads_to_its_result_in_the_results_view(show):
    page = show("charts.html")
    page.get_by_role("article", name="Comparison").get_by_role("button", name="ok").click()
    expect(page.locator(".detail h2")).to_have_text("ok")
    expect(page.locator(".detail .about")).to_contain_text("echo/new")
    expect(page.locator(".detail .assertions")).to_contain_text('Got: "no"')
    page.get_by_role("button", name="Failed 10").click()
    expect(page.locator("[role=rowheader] .name").first).to_have_text("t[41]")


def test_cases_with_one_id_each_have_their_own_result(show):
    page = show("twins.html")
    page.get_by_role("button", name="Results").click()
    expect(page.get_by_role("gridcell").locator(".verdict")).to_have_text(["passed", "error"])
    page.get_by_role("gridcell").last.click()
    expect(page.locator(".detail")).to_contain_text("already used")


def test_every_text_stays_text(show, reports):
    page, text = show("text.html"), reports[1]
    expect(page.locator(".chart th[scope=row]")).to_have_text([text, text])
    expect(page.locator(".changes")).to_contain_text(text)
    page.get_by_role("button", name="Results").click()
    page.get_by_role("gridcell").click()
    expect(page.locator(".detail .reply .text")).to_have_text(text)
    expect(page.locator(".detail .about")).to_contain_text("100%.eval.yaml:")
    assert (page.locator("img").count(), page.evaluate("window.made")) == (0, None)
