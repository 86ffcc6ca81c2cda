"""The files of AgentV and of @hasna/evals in an editor."""

import json

from foreign.agentv_helpers import COPY, DATASET, TARGETS, case, has, model, targets
from support.project import SUITE
from support.servers import says

SHOP = """
    execution:
      target: default
    tests:
      - id: greet
        input: Hello
        assertions:
          - type: contains
            value: Goodbye
      - id: talk
        mode: conversation
        input: Hi
        turns:
          - input: One
            assertions: [{type: contains, value: One}]
          - input: Two
            assertions: [{type: contains, value: Two}]
      - file://rows.jsonl
"""


def labels(items):
    return {one["label"] for one in items}


def test_a_suite_from_its_first_run_to_a_stale_result(editor):
    project = editor.project
    project.write("app.sh", 'printf . >> calls; cp "$1" "$2"')
    project.write("rows.jsonl", json.dumps(case("row", "a", has("z"))))
    targets(project, COPY | {"command": "sh app.sh {PROMPT_FILE} {OUTPUT_FILE}"})
    editor.open(SUITE, SHOP)
    assert editor.diagnostics(SUITE) == []
    assert "`icontains` ignores" in editor.hover(SUITE, "contains")
    assert [one["case"] for one in editor.request("evalens/tests", suite=editor.uri(SUITE))] == ["greet", "talk", "row"]
    assert not (project.root / "calls").exists()

    editor.click(SUITE, "id: greet")
    assert editor.hints(SUITE) == {"type: contains": "✗"}
    editor.replace(SUITE, "Goodbye", "Hello")
    editor.until_title(SUITE, "id: greet", "✓ passed")
    editor.replace(SUITE, "input: Hello", "input: Hello!")
    editor.until_title(SUITE, "id: greet", "stale: the input")
    editor.replace(SUITE, "input: Hello!", "input: Hello")
    editor.open(TARGETS)
    editor.replace(TARGETS, "sh app.sh", "sh -e app.sh")
    editor.until_title(SUITE, "id: greet", "stale: the target")
    editor.replace(TARGETS, "sh -e app.sh", "sh app.sh")
    editor.until_title(SUITE, "id: greet", "✓ passed")
    project.write("app.sh", 'printf . >> calls; cat "$1" > "$2"')
    editor.until_title(SUITE, "id: greet", "stale: app.sh")
    assert (project.root / "calls").read_text() == "."

    editor.click(SUITE, "- input: One")
    assert (project.root / "calls").read_text() == ".."
    # It looks like a dataset of @hasna/evals too, but a suite has it.
    editor.open("rows.jsonl")
    assert editor.click("rows.jsonl", "row")["failed"] == 1
    assert json.dumps(has("z")) in editor.underlined("rows.jsonl")


def test_scripts_and_judges_wait_for_a_click(editor, serve):
    project, server = editor.project, serve(says('{"checks": [{"id": "rubric-1", "satisfied": true}]}'))
    project.write(".env", "KEY=local\nMODEL=m\n")
    project.write("tools/grade.sh", "printf . >> graded")
    targets(project, {"provider": "mock", "response": "Hello", "grader_target": "judge"}, judge=model(server))
    editor.open(
        SUITE,
        """
        tests:
          - id: a
            input: Hi
            assertions:
              - {type: contains, value: Hello}
              - {type: code-grader, command: sh grade.sh, cwd: tools, limit: 1}
              - Is kind
        """,
    )
    assert editor.click(SUITE, "id: a")["passed"] == 1
    editor.replace(SUITE, "value: Hello", "value: Hell")
    editor.until_title(SUITE, "id: a", "✓ passed")
    for old, new in (("limit: 1", "limit: 2"), ("Is kind", "Is rude")):
        editor.replace(SUITE, old, new)
        editor.until_title(SUITE, "id: a", "grade")
        editor.replace(SUITE, new, old)
        editor.until_title(SUITE, "id: a", "✓ passed")
    project.write("tools/grade.sh", "printf . >> graded; exit 1")
    editor.until(lambda: "passed" not in editor.title(SUITE, "id: a"))
    assert ((project.root / "tools/graded").read_text(), len(server.requests)) == (".", 1)


def test_completion_and_errors_as_they_are_typed(editor):
    targets(editor.project, other=COPY)
    start = "tests:\n  - id: a\n    input: a\n"
    assert {"criteria", "assertions", "vars"} <= labels(editor.complete(SUITE, start + "    ‸"))
    assert {"icontains", "tool-trajectory"} <= labels(
        editor.complete(SUITE, start + "    assertions:\n      - type: ‸")
    )
    assert {"flags", "negate"} <= labels(
        editor.complete(SUITE, start + "    assertions:\n      - type: regex\n        ‸")
    )
    assert {"default", "other"} <= labels(editor.complete(SUITE, f"execution:\n  target: ‸\n{start}"))
    assert labels(editor.complete(SUITE, "tests:\n  - id: a\n    vars: {city: Oslo}\n    input: In {{ ‸")) == {"city"}
    assert "openai" in labels(editor.complete(TARGETS, "targets:\n  - name: default\n    provider: ‸"))
    editor.complete(SUITE, start + "    asertions: [Kind]‸")
    assert editor.underlined(SUITE) == ["asertions"]

    opening = f"// cases\n{json.dumps(case('a', 'a', has('a')))}\n// more\n"
    assert "not_contains" in labels(editor.complete(DATASET, opening + '{"id": "b", "assertions": [{"type": "‸"}]}'))
    assert {"judge", "passThreshold"} <= labels(editor.complete(DATASET, opening + '{"id": "b", "‸"}'))


def test_a_dataset_from_its_first_run_to_a_stale_result(editor):
    editor.project.write("evalens.yaml", "target: {type: echo}")
    cli = {"type": "cli", "command": "printf . >> calls; cat"}
    rows = [case("own", "Hello", has("Goodbye"), adapter=cli), case("plain", "a", has("a"))]
    editor.open(DATASET, "// cases\n" + "\n".join(map(json.dumps, rows)))
    assert "bash" in editor.hover(DATASET, 'cli"')
    assert [one["case"] for one in editor.request("evalens/tests", suite=editor.uri(DATASET))] == ["own", "plain"]
    editor.click(DATASET, '"own"')
    assert editor.underlined(DATASET) == [json.dumps(has("Goodbye"))]
    editor.click(DATASET, '"plain"')
    editor.replace(DATASET, "Goodbye", "Hello")
    editor.until_title(DATASET, '"own"', "✓ passed")
    editor.replace(DATASET, "; cat", "; cat -")
    editor.until_title(DATASET, '"own"', "stale: the target")
    assert "✓ passed" in editor.title(DATASET, '"plain"')
    assert (editor.project.root / "calls").read_text() == "."


def test_a_test_in_a_folder_and_what_its_output_offers(editor):
    project, name = editor.project, "cases/first/case.yaml"
    targets(project)
    project.write(SUITE, "tests: cases\n")
    project.write("evalens.yaml", "target: {type: echo}")
    editor.open(name, "input: Hello\nassertions:\n  - {type: contains, value: Bye}\n")
    assert editor.click(name, "input")["failed"] == 1
    editor.replace(name, "Bye", "Hello")
    editor.until_title(name, "input", "✓ passed")

    editor.open(DATASET, json.dumps(case("a", '{"n": 1}', {"type": "json_valid"})))
    editor.click(DATASET, '"a"')
    at = editor.at(DATASET, '"a"')["position"]
    span = {"start": at, "end": at}
    (action,) = editor.request(
        "textDocument/codeAction", textDocument=editor.document(DATASET), range=span, context={"diagnostics": []}
    )
    assert '"json_schema"' in action["edit"]["changes"][editor.uri(DATASET)][0]["newText"]
