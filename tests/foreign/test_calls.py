"""What other tools' targets are sent arrives whole, and a reply with no answer in it is never graded."""

import json

from foreign import promptfoo_helpers as promptfoo
from foreign.agentv_helpers import case, dataset, has, said, suite
from support.servers import says

NOT_SORRY = {"type": "not_contains", "value": "sorry"}


def test_a_function_that_returns_nothing_is_an_error(project, node):
    project.write("app.mjs", "export default (text) => { if (text === 'say') return 'Hi'; };")
    adapter = {"type": "function", "modulePath": "app.mjs"}
    report = dataset(project, *(case(text, text, NOT_SORRY, adapter=adapter) for text in ("say", "forget"))).run()
    assert report.statuses == ["passed", "error"]
    assert "returned nothing" in said(report["forget"])


def test_a_null_from_an_endpoint_is_an_error_unless_a_tool_was_called(project, serve):
    rows = [
        ({"answer": None}, "answer", "error"),
        ({"content": None}, None, "error"),
        ("null", None, "error"),
        ({"content": None, "text": "Hi"}, None, "passed"),
        ({"choices": [{"message": {"content": None, "tool_calls": [{"name": "search"}]}}]}, None, "passed"),
    ]
    server = serve(lambda request: rows[int(request.json["messages"][0]["content"])][0])
    cases = (
        case(f"c{number}", str(number), NOT_SORRY, adapter={"type": "http", "url": server.url, "outputPath": path})
        for number, (_, path, _) in enumerate(rows)
    )
    assert dataset(project, *cases).run().statuses == [row[-1] for row in rows]


def test_the_text_of_a_commands_answer_is_checked_as_what_it_holds(project):
    answers = {"null": None, "mapping": {"said": "sorry"}}
    tests = (case(name, json.dumps({"text": text}), has("sorry", negate=True)) for name, text in answers.items())
    assert suite(project, *tests).run().statuses == ["error", "failed"]


def test_a_quote_in_a_comment_does_not_keep_the_input_from_a_command(project):
    adapter = {"type": "cli", "command": "# It's a copy.\nprintf %s a#'{{input}}'"}
    assert dataset(project, case("a", "b  c", has("b"), adapter=adapter)).run().result["output"] == "a#b  c"


def test_a_yaml_prompt_that_a_value_breaks_is_not_sent_in_part(project, serve):
    server = serve(says("ok"))
    keys = {"providers": [promptfoo.model(server)], "prompts": ["- role: user\n  content: {{out}}"]}
    result = promptfoo.run(project, promptfoo.case(out="One\n  content: Two"), **keys).result
    assert (result["status"], "not valid YAML" in said(result), server.requests) == ("error", True, [])
