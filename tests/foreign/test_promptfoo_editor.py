"""A promptfoo config in the editor."""

import pytest

from foreign.promptfoo_helpers import CONFIG

GREET = """
    providers: [file://app.py]
    prompts: [file://prompt.txt]
    tests:
      - description: Greets
        vars: {name: Ada}
        assert:
          - type: icontains
            value: goodbye
      - description: Is short
        vars: {name: Bo}
        assert: [{type: word-count, value: 2}]
"""


@pytest.fixture
def calls(project):
    project.write("prompt.txt", "Hello {{name}}")
    project.write(
        "app.py", "def call_api(prompt, *_):\n    open('calls', 'a').write('.')\n    return {'output': prompt}"
    )
    return lambda: len((project.root / "calls").read_text())


def test_errors_completion_hover_and_navigation(editor, calls):
    editor.open(CONFIG, GREET)
    assert editor.diagnostics(CONFIG) == []
    assert "lower-cases" in editor.hover(CONFIG, "icontains")
    assert "Nunjucks" in editor.hover(CONFIG, "prompts")
    (place,) = editor.request("textDocument/definition", **editor.at(CONFIG, "prompt.txt"))
    assert place["uri"] == editor.uri("prompt.txt")
    editor.replace(CONFIG, "type: icontains", "type: icontain")
    assert editor.underlined(CONFIG) == ["icontain"]

    def labels(old, new):
        return {item["label"] for item in editor.complete(CONFIG, GREET.replace(old, new))}

    assert {"llm-rubric", "not-icontains", "assert-set"} <= labels("icontains", "‸")
    assert {"threshold", "providerOutput"} <= labels("vars: {name: Bo}", "‸")
    assert labels("goodbye", "'{{ ‸ }}'") == {"name"}
    assert "defaultTest" in labels("tests:", "‸\n    tests:")


def test_a_failure_is_on_its_line_and_an_edit_is_graded_with_no_call(editor, calls):
    editor.open(CONFIG, GREET)
    editor.click(CONFIG, "Greets")
    (failure,) = editor.diagnostics(CONFIG)
    assert failure["text"].startswith("type: icontains") and "Hello Ada" in failure["message"]
    editor.replace(CONFIG, "goodbye", "hello {{name}}")
    editor.until_title(CONFIG, "Greets", "✓ passed")
    assert (editor.diagnostics(CONFIG), editor.title(CONFIG, "Is short"), calls()) == ([], "▶ Run", 1)


@pytest.mark.parametrize(("name", "old", "new"), [(CONFIG, "Bo", "Al"), ("prompt.txt", "Hello", "Hi")])
def test_an_edited_variable_or_prompt_makes_the_output_stale(editor, calls, name, old, new):
    editor.open(CONFIG, GREET)
    editor.open("prompt.txt")
    editor.click(CONFIG, "Is short")
    editor.replace(name, old, new)
    editor.until_title(CONFIG, "Is short", "stale")
    assert editor.click(CONFIG, "Is short")["passed"] == 1


@pytest.mark.parametrize("check", ["type: javascript, value: CODE", "type: equals, value: 'true', transform: CODE"])
def test_javascript_waits_for_a_click(editor, project, calls, node, check):
    editor.open(CONFIG, GREET)
    editor.click(CONFIG, "Is short")
    code = "\"!require('fs').writeFileSync('ran', '')\""
    editor.replace(CONFIG, "type: word-count, value: 2", check.replace("CODE", code))
    editor.until_title(CONFIG, "Is short", "waits for a click")
    assert not (project.root / "ran").exists()
    editor.click(CONFIG, "Is short", "Re-grade")
    editor.until_title(CONFIG, "Is short", "✓ passed")
    assert ((project.root / "ran").exists(), calls()) == (True, 1)


def test_files_of_tests_run_under_the_config_that_names_them(editor, project, calls):
    project.write(CONFIG, "providers: [echo]\nprompts: [file://prompt.txt]\ntests: file://more/*.{yaml,csv}\n")
    editor.open("more/a.yaml", "- vars: {name: [Ada, Bo]}\n  assert: [{type: contains, value: Ada}]\n")
    assert editor.title("more/a.yaml", "vars") == "▶ Run all 2 cases"
    assert editor.click("more/a.yaml", "vars")["failed"] == 1
    assert "contains" in {one["label"] for one in editor.complete("more/a.yaml", "- vars: {}\n  assert: [{type: ‸}]")}
    editor.open(CONFIG)
    editor.open("more/b.csv", "name,__expected\nCy,contains: Cy\n")
    editor.until(lambda: editor.lenses("more/b.csv"))
    assert editor.click("more/b.csv", "Cy")["passed"] == 1
    assert editor.title(CONFIG, "providers").startswith("▶ Run all 2 cases")


def test_scenarios_are_in_the_tree_and_are_graded_live(editor, calls):
    scenario = "scenarios:\n  - config: [{vars: {name: Ada}}]\n    tests: [{assert: [{type: contains, value: Bo}]}]\n"
    editor.open(CONFIG, f"providers: [file://app.py]\nprompts: [file://prompt.txt]\n{scenario}")
    (parent,) = editor.request("evalens/tests", suite=editor.uri(CONFIG))
    (row,) = editor.request("evalens/tests", suite=editor.uri(CONFIG), case=parent["case"])
    assert editor.run(tests=[{"suite": row["suite"], "case": row["case"]}])["failed"] == 1
    assert "{type: contains, value: Bo}" in editor.underlined(CONFIG)
    editor.replace(CONFIG, "Bo", "Ada")
    editor.until_title(CONFIG, "providers", "passed")
    assert (editor.diagnostics(CONFIG), calls()) == ([], 1)


def test_each_click_sees_the_javascript_and_the_variables_as_they_are_then(editor, project, node):
    project.write("check.js", "module.exports = () => process.env.MOOD === 'good';")
    project.write(".env", "MOOD=good")
    test = {"description": "Checks", "assert": [{"type": "javascript", "value": "file://check.js"}]}
    project.write(CONFIG, {"providers": ["echo"], "prompts": ["Hi"], "tests": [test]})
    editor.open(CONFIG)
    passes = [editor.run(uri=editor.uri(CONFIG))["passed"]]
    for name, text in (("check.js", "module.exports = () => process.env.MOOD === 'bad';"), (".env", "MOOD=bad")):
        project.write(name, text)
        passes.append(editor.run(uri=editor.uri(CONFIG))["passed"])
    assert passes == [1, 0, 1]
