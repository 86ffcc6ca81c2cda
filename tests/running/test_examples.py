"""The examples have no problems, and run as they are written."""

import csv
import shutil
from collections import Counter
from pathlib import Path

import pytest

from components.programs import free_port
from support.servers import embeds, rules, says

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def examples(project):
    """A copy, whose server has a port of its own."""
    shutil.copytree(EXAMPLES, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "__*", "sdk"))
    port = str(free_port()).encode()
    for path in [*project.root.rglob("*.yaml"), *project.root.rglob("*.py")]:
        path.write_bytes(path.read_bytes().replace(b"8765", port))
    return project


def not_passed(report):
    return {one["case"]: one["status"] for one in report.results if one["status"] != "passed"}


def test_they_have_no_problems(examples):
    assert examples.check() == []


def test_the_offline_ones_fail_only_where_they_mean_to(examples):
    report = examples.run("support-bot", "maths")
    assert not_passed(report) == {
        "question[twice]": "failed",
        "two-questions-at-once": "failed",
        "refunds-after-a-no": "failed",
        "in-french": "skipped",
    }
    assert (report.exit_code, report.summary["warnings"]) == (0, [])


def good_model(request):
    """Answers as the examples hope that a model will."""
    body, text = request.json, request.body.decode()
    if "input" in body:
        return embeds(lambda text: [1, "password" in text])
    if "response_format" in body:
        return rules(True)
    if "image/png" in text:
        return says("Red.")
    if "tools" not in body:
        tickets = csv.DictReader((EXAMPLES / "support-bot/tickets.csv").read_text("utf-8").splitlines())
        return says(f"Label: {next(row['team'] for row in tickets if row['text'] in text).title()}")
    last = body["messages"][-1]
    if last["role"] == "tool":
        return says(f"The tool says: {last['content']}")
    tool = {"Where": "get_order", "Yes,": "refund"}.get(last["content"].split()[0])
    return says(None, [(tool, {"id": "A-17"})]) if tool else says("It takes 14 days. Shall I?")


def test_the_ones_for_models_pass_on_a_good_model(examples, vendor):
    examples.write("models/.env", "OPENAI_API_KEY=sk-openai\nANTHROPIC_API_KEY=sk-anthropic")
    vendor(good_model)
    report = examples.run("models")
    assert (not_passed(report), report.exit_code) == ({}, 0)
    assert Counter(one["target"] for one in report.results if one["case"].startswith("ticket")) == {
        f"{model}/{prompt}": 12 for model in ("mini", "haiku") for prompt in ("terse", "careful")
    }
    assert [one["classes"]["refund"]["precision"] for one in report.summary["metrics"] if "classes" in one] == [1] * 4
    assert report.summary["cost_usd"] > 0
