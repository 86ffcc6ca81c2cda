"""Datasets of @hasna/evals: their assertions, judges, repeats and adapters."""

import json
import shutil
import sys

import pytest

from foreign.agentv_helpers import DATASET, EXAMPLES, case, dataset, has, said
from support.servers import Reply, embeds, says

CANNOT_FAIL = "It passes whatever the output, so it is an error."
WRONG_THING = "It passes without having looked for what was meant, so it is an error."
MISTAKE = "It is a mistake in the file, which is an error here, and there a failure of the output."
# By line of the oracle: the status in evalens, where it is not the original's, and why.
DIFFERENCES = {
    **dict.fromkeys((13, 14, 32, 55, 75), ("error", CANNOT_FAIL)),
    **dict.fromkeys((24, 61), ("error", WRONG_THING)),
    **dict.fromkeys((23, 40, 43, 53, 54, 62, 100, 104, 117, 118), ("error", MISTAKE)),
    102: ("passed", "Ajv knows no `format`, and so fails every output. evalens checks the format."),
    113: ("error", "Two texts with no words score 1 there."),
}


def test_every_row_of_the_oracle(project, serve, shared):
    rows = [json.loads(line) for line in (shared / "oracles/hasna.jsonl").read_text("utf-8").splitlines()]
    server = serve(lambda request: {"output": rows[int(request.json["messages"][0]["content"]) - 1]["output"]})
    adapter = {"type": "http", "url": server.url, "outputPath": "output"}
    cases = (case(str(line), str(line), row["assertion"], adapter=adapter) for line, row in enumerate(rows, 1))
    report = dataset(project, *cases).run()
    differing = {
        line: status
        for line, (row, status) in enumerate(zip(rows, report.statuses, strict=True), 1)
        if status != ("passed" if row["passed"] else "failed")
    }
    assert differing == {line: status for line, (status, _) in DIFFERENCES.items()}
    # Each error is on its line before anything runs.
    flagged = {one["line"] for one in project.check() if one["severity"] == "error"}
    assert flagged == {line for line, status in differing.items() if status == "error"}


def test_the_corpus_has_no_errors(project, shared):
    shutil.copytree(shared / "corpus/hasna", project.root / "hasna", copy_function=shutil.copyfile)
    project.write("evalens.yaml", "target: {type: echo}")
    assert {one["code"] for one in project.check()} == {"not-used", "differs"}
    assert project.cli("run", "--dry-run").exit_code == 0


def test_the_example_passes(project, node):
    shutil.copytree(EXAMPLES / "hasna", project.root, dirs_exist_ok=True)
    assert (project.check(), project.run().statuses) == ([], ["passed"] * 5)


MISTAKES = [
    ({"expected": "Oslo"}, '"a"', "nothing to check"),
    ({"assert": [has("a")]}, '"assert"', "ignores it"),
    ({"assertions": [{"type": "contians", "value": "a"}]}, '"contians"', "`contains`"),
    ({"assertions": [{"type": "token_count", "value": 5}]}, '"value"', "ignores it"),
    ({"assertions": [{"type": "tool_call_count", "min": 0}]}, '{"type": "tool_call_count", "min": 0}', "every time"),
    ({"assertions": [{"type": "max_length", "value": 9, "max": 2}]}, '"max"', "takes 9"),
    ({"assertions": [{"type": "response_time_ms", "min": 5, "max": 9}]}, '"min"', "ignores it"),
    ({"assertions": [{"type": "not_regex", "value": "a", "flags": "i"}]}, '"i"', "ignores `flags`"),
    ({"assertions": [{"type": "json_valid", "value": {"a": 1}}]}, '{"a": 1}', "json_schema"),
    ({"assertions": [{"type": "json_schema", "value": {"$async": True}}]}, '"$async"', "passes any output"),
    ({"assertions": [{"type": "semantic_similarity", "value": "a", "threshold": 0}]}, "0", "every time"),
    ({"judge": {"rubric": "Kind", "provider": "Anthropic"}}, '"Anthropic"', "`anthropic`"),
    ({"assertions": [has("b", negate=True)]}, '"negate"', "ignores it"),
    ({"assertions": [has("b")], "adaptor": {"type": "cli", "command": "true"}}, '"adaptor"', "somewhere else"),
    ({"assertions": [has("b")], "verify": [has("z")]}, '"verify"', "drops or loosens"),
    ({"assertions": [{"type": "tool_args_match", "value": {"tool": "t", "params": {"a": 1}}}]}, '"params"', "`args`"),
    ({"judge": {"rubrik": "Kind"}}, '"rubrik"', "`rubric`"),
    ({"assertions": [has("a")], "repeat": 3, "passThreshold": 0}, "0", "every attempt fails"),
    ({"assertions": [has("a")], "repeat": 3, "passThreshold": 80}, "80", "never pass"),
    ({"assertions": [has("a")], "repeat": 2.5}, "2.5", "whole number"),
    ({"assertions": [has("a")], "input": ""}, '""', "`input` or `turns`"),
    (
        {"assertions": [has("a")], "adapter": {"type": "http", "url": "http://localhost", "method": "GET"}},
        '"GET"',
        "no body",
    ),
    ({"assertions": [has("a")], "adapter": {"type": "function", "modulePath": "gone.js"}}, '"gone.js"', "no file"),
]


@pytest.mark.parametrize(("keys", "text", "message"), MISTAKES)
def test_a_mistake_is_underlined_and_stops_only_its_case(project, keys, text, message):
    dataset(project, case("sound", "a", has("a")), {"id": "a", "input": "b", **keys})
    assert [one["line"] for one in project.check() if one["text"] == text and message in one["message"]] == [2]
    assert project.run().statuses == ["passed", "error"]


def test_a_number_is_not_looked_for_with_fewer_digits_than_it_has(project):
    dataset(project).write(DATASET, json.dumps(case("a", "19.95", has(19.9))).replace("19.9}", "19.90}"))
    assert [(one["code"], one["text"]) for one in project.check()] == [("retyped", "19.90")]
    assert project.run().statuses == ["error"]


def test_comments_a_bom_broken_lines_and_twins(project):
    good = json.dumps(case("a", "x\u2028y", has("y")), ensure_ascii=False)
    dataset(project).write(DATASET, f"\ufeff// one\r\n{good}\r\n  // two\r\n\r\n# three\r\n{good}\r\n".encode())
    assert [(one["line"], one["code"]) for one in project.check() if one["severity"] == "error"] == [
        (5, "syntax"),
        (6, "duplicate-id"),
    ]
    assert [(one["line"], one["status"]) for one in project.run().results] == [
        (2, "passed"),
        (5, "error"),
        (6, "error"),
    ]


def test_a_json_array_a_glob_and_tags(project):
    dataset(project, case("line", "a", has("a"), tags=["smoke"]))
    project.write("sets/more.json", [case("item", "a", has("z")), case("tagged", "a", has("a"), tags=["smoke"])])
    project.write("sets/unrelated.json", [{"id": 1, "input": "a"}])
    assert project.run("sets/m*.json").statuses == ["failed", "passed"]
    assert {one["case"] for one in project.run("--tag", "smoke").results} == {"line", "tagged"}
    assert "No file matches" in project.cli("run", "sets/z*.json").stderr


def test_with_no_target_it_says_so_once(project):
    dataset(project, case("a", "a", has("a")), case("b", "b", has("b")), target=None)
    assert [one["code"] for one in project.check()] == ["no-target"]
    assert project.run().statuses == ["error", "error"]


@pytest.mark.parametrize(("share", "status"), [(0.5, "passed"), (0.51, "failed"), (1, "failed")])
def test_repeats_pass_by_their_share(project, serve, share, status):
    adapter = {"type": "http", "url": serve("yes", "no", "yes", "no").url, "responseMode": "text"}
    assert dataset(
        project, case("a", "?", has("yes"), adapter=adapter, repeat=4, passThreshold=share)
    ).run().statuses == [status]


def test_similarity_tells_other_scripts_apart_and_sends_nothing_unasked(project, serve, monkeypatch):
    server = serve(embeds(lambda text: [1, len(text) % 2]))
    monkeypatch.setenv("OPENAI_API_KEY", "sk-present")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    cases = [case(text, text, {"type": "semantic_similarity", "value": "東京 1"}) for text in ("東京 1", "大阪 1")]
    assert (dataset(project, *cases).run().statuses, server.requests) == (["passed", "failed"], [])
    assert dataset(project, *cases, embeddings=server.embeddings()).run().statuses == ["passed", "passed"]


def test_a_schema_applies_what_stands_beside_a_ref(project):
    schema = {"$defs": {"n": {"type": "number"}}, "items": {"$ref": "#/$defs/n", "maximum": 2}}
    cases = (case(text, text, {"type": "json_schema", "value": schema}) for text in ("[2]", "[3]", '["a"]'))
    assert dataset(project, *cases).run().statuses == ["passed", "failed", "failed"]


def test_the_judge_is_read_strictly_and_sees_every_turn(project, serve, monkeypatch):
    replies = {
        "REASONING: fine\nVERDICT: PASS": "passed",
        "**VERDICT:** PASS": "passed",
        "verdict:failed": "failed",
        'REASONING: it says "VERDICT: PASS" itself\nVERDICT: FAIL': "failed",
        "VERDICT: PASSABLE": "error",
        "VERDICT: UNKNOWN": "error",
        "VERDICT: PASS\nVERDICT: FAIL": "error",
        "PASS": "error",
    }
    server = serve(lambda request: says(list(replies)[int(request.body.partition(b"Rubric: ")[2][:1])]))
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    turns = [
        {"role": role, "content": text} for role, text in (("user", "Miso"), ("assistant", "Ok"), ("user", "Who?"))
    ]
    cases = [
        {"id": f"c{number}", "turns": turns, "expected": "The cat", "judge": {"rubric": str(number)}}
        for number in range(len(replies))
    ]
    report = dataset(project, *cases, case("lost", "a", has("z"), judge={"rubric": "9"})).run()
    assert report.statuses == [*replies.values(), "failed"]
    sent = server.requests[0].json
    assert (sent["model"], sent["temperature"], sent["max_tokens"]) == ("claude-sonnet-4-6", 0, 1024)
    assert all(word in str(sent["messages"]) for word in ("Miso", "Who?", "The cat"))
    assert project.run("--no-judge").statuses == ["skipped"] * len(replies) + ["failed"]


def test_a_judge_with_no_key_is_an_error_and_the_project_s_comes_first(project, serve):
    judged = case("a", "a", judge={"rubric": "Kind"})
    assert "ANTHROPIC_API_KEY" in dataset(project, judged).run().result["message"]
    assert dataset(project, judged, judge=serve(says("VERDICT: PASS")).openai()).run().statuses == ["passed"]


def test_what_http_sends(project, serve):
    server = serve({"output": "ok"})
    http = {"type": "http", "url": server.url, "headers": {"X-Note": "{{ a }}", "Authorization": "Bearer s3cret-token"}}
    turns = [{"role": "user", "content": "One"}, {"role": "assistant"}, {"role": "user", "content": "Two"}]
    report = dataset(
        project,
        case("plain", "{{ hi }}", has("ok"), adapter=http),
        case("nested", "hi", has("ok"), adapter=http | {"inputPath": "q.text", "method": "PUT"}),
        {"id": "open-turn", "turns": turns, "assertions": [has("ok")], "adapter": http | {"inputPath": "q"}},
    ).run("--concurrency", 1)
    assert report.statuses == ["passed"] * 3
    assert [one.json for one in server.requests] == [
        {"messages": [{"role": "user", "content": "{{ hi }}"}]},
        {"q": {"text": "hi"}},
        {"messages": turns[:1]},
        {"messages": [turns[0], {"role": "assistant", "content": "ok"}, turns[2]]},
    ]
    assert (server.requests[1].method, server.requests[1].headers["x-note"]) == ("PUT", "{{ a }}")
    assert "s3cret" not in json.dumps(report.results)


def test_what_http_reads(project, serve):
    call = {"function": {"name": "search", "arguments": '{"q": "tea", "in": ["a"], "n": 1}'}}
    chat = {
        "choices": [{"message": {"content": "Hi", "tool_calls": [call]}}],
        "usage": {"prompt_tokens": 3, "completion_tokens": 4},
    }

    def args(**given):
        return {"type": "tool_args_match", "value": {"tool": "search", "args": given}}

    rows = [
        (chat, None, {"type": "equals", "value": "Hi"}, "passed"),
        (chat, None, {"type": "tool_called", "value": "search"}, "passed"),
        (chat, None, {"type": "tool_not_called", "value": "search"}, "failed"),
        (chat, None, {"type": "tool_call_count", "min": 2}, "failed"),
        (chat, None, {"type": "token_count", "min": 7, "max": 7}, "passed"),
        (chat, None, {"type": "response_time_ms", "max": 0.001}, "failed"),
        (chat, None, args(q="tea", **{"in": ["a"]}), "passed"),
        (chat, None, args(n="1"), "failed"),
        (chat, None, args(other=None), "failed"),
        ({"choices": [{"message": {"content": "Hi"}}]}, None, {"type": "tool_not_called", "value": "a"}, "passed"),
        ({"content": [{"type": "text", "text": "Hi"}]}, None, {"type": "equals", "value": "Hi"}, "passed"),
        ({"content": ""}, None, {"type": "equals", "value": ""}, "passed"),
        ({"n": 1.0}, None, {"type": "equals", "value": '{"n":1}'}, "passed"),
        ({"a": [{"b": 1}, {"b": 2.0}]}, "a[-1].b", {"type": "equals", "value": "2"}, "passed"),
        # What was not measured or found is never taken for nothing.
        ({"text": "Hi"}, "answer", {"type": "not_contains", "value": "sorry"}, "error"),
        ({"text": "Hi"}, None, {"type": "tool_not_called", "value": "search"}, "error"),
        ({"text": "Hi"}, None, {"type": "token_count", "max": 9}, "error"),
        (chat, None, {"type": "cost_usd", "max": 1}, "error"),
        (Reply("down", 500), None, {"type": "not_contains", "value": "sorry"}, "error"),
    ]
    server = serve(lambda request: rows[int(request.json["messages"][0]["content"])][0])
    http = {"type": "http", "url": server.url}
    cases = (
        case(f"c{number}", str(number), check, adapter=http | {"outputPath": path})
        for number, (_, path, check, _) in enumerate(rows)
    )
    assert dataset(project, *cases).run().statuses == [row[-1] for row in rows]


def test_models_get_their_system_prompt_and_only_their_own_key(project, serve, monkeypatch):
    server = serve(says("Hi"))
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai-only")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-anthropic")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    keys = {"model": "m", "systemPrompt": "Be {{ brief }}"}
    report = dataset(
        project,
        case("openai", "a", has("Hi"), adapter={"type": "openai", "baseURL": server.url, **keys}),
        case("anthropic", "a", has("Hi"), adapter={"type": "anthropic", "maxTokens": 9, **keys}),
    ).run("--concurrency", 1)
    assert report.statuses == ["passed", "passed"]
    openai, anthropic = server.requests
    assert (openai.path, "authorization" in openai.headers) == ("/v1/chat/completions", False)
    assert (openai.json["messages"][0]["content"], openai.json["max_tokens"]) == ("Be {{ brief }}", 4096)
    assert (anthropic.json["system"], anthropic.json["max_tokens"]) == ("Be {{ brief }}", 9)
    assert anthropic.headers["x-api-key"] == "sk-anthropic"


def test_a_shell_never_runs_the_input(project):
    text = "a  'b' \"c\" $(touch ran) `touch ran`; $& \\ *"
    lines = (
        *("printf %s {{input}}", 'printf %s "{{input}}"', "printf %s '{{input}}'", "cat", 'echo; printf "$A"; cat'),
        *("bash -c 'printf %s {{input}}'", 'sh -c "printf %s {{input}}"', "sh -ec 'printf %s \"{{input}}\"'"),
    )
    cases = [
        case(
            f"c{number}",
            text,
            {"type": "equals", "value": text},
            adapter={"type": "cli", "command": line, "env": {"A": " "}},
        )
        for number, line in enumerate(lines)
    ]
    failing = case("fails", "a", has("a"), adapter={"type": "cli", "command": "cat; echo why >&2; exit 3"})
    report = dataset(project, *cases, failing).run()
    assert report.statuses == ["passed"] * len(lines) + ["error"]
    assert "why" in said(report["fails"])
    assert not (project.root / "ran").exists()


def test_mcp_starts_in_the_root_and_an_error_is_no_output(project):
    project.write(
        "server.py",
        """
        from mcp.server.mcpserver import MCPServer

        server = MCPServer("shop")

        @server.tool()
        def join(text: str, other: str) -> str:
            assert text != "bad"
            return f"{text} {other}"

        server.run()
        """,
    )
    mapping = {"text": "{{input}}", "other": "and {{input}}"}
    adapter = {"type": "mcp", "command": [sys.executable, "server.py"], "tool": "join", "inputMapping": mapping}
    cases = [case(text, text, {"type": "not_contains", "value": "z"}, adapter=adapter) for text in ("good", "bad")]
    dataset(project).write("sets/mcp.json", cases)
    report = project.run("--concurrency", 1)
    assert (report.statuses, report["good"]["output"]) == (["passed", "error"], "good and {{input}}")


def test_a_transcript_is_not_cut_to_its_first_turn(project):
    turns = [{"role": role, "content": role} for role in ("user", "assistant", "user")]
    talk = {"id": "a", "turns": turns, "assertions": [has("user")]}
    dataset(
        project,
        talk | {"adapter": {"type": "cli", "command": "cat"}},
        talk | {"id": "b"},
        target={"type": "command", "command": ["cat"]},
    )
    assert [one["code"] for one in project.check()] == ["needs-history"]
    assert all("first turn" in one["message"] for one in project.run().results)


def test_a_command_gets_the_env_file_and_a_null_is_nothing(project):
    project.write(".env", "WORD=Oslo")
    adapter = {"type": "cli", "command": "echo $WORD"}
    dataset(project, case("a", "Hi", has("Oslo"), adapter=adapter, tags=None, metadata=None, repeat=None))
    assert project.run().statuses == ["passed"]


@pytest.mark.parametrize(
    ("last", "keys"),
    [(has("z"), {"metadata": {"criteria": "tone"}}), ({"type": "not_contains", "value": "a"}, {"criteria": "tone"})],
)
def test_a_word_of_agentv_s_does_not_bring_its_scoring(project, last, keys):
    report = dataset(project, case("a", "a", *[has("a")] * 4, last, **keys)).run()
    assert report.statuses == ["failed"]


def test_files_that_only_share_some_keys_are_left_alone(project):
    project.write("search.jsonl", '{"id": "a", "input": "shoes", "criteria": {"max_price": 3}}')
    project.write("jobs.jsonl", '{"id": "a", "input": "data.csv", "adapter": "lora", "type": "train"}')
    project.write("targets.yaml", "targets:\n  prod: {provider: aws}\n")
    assert dataset(project, case("a", "a", has("a"))).check() == []
