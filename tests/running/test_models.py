"""The `openai` and `anthropic` targets: requests, replies, tools, keys and retries."""

import time

import pytest

from running.helpers import OK, ask, case, cases, run, said
from support.servers import DROP, Reply, says

PRICE = {"input": 1000, "output": 2000}
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}}
TOOLS = [{"name": "find", "description": "Finds.", "parameters": SCHEMA}]
HISTORY = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": ["Look:", {"file": "dot.png"}]},
]
both_apis = pytest.mark.parametrize("api", ["openai", "anthropic"])


def test_the_request_to_openai(project, vendor, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-openai")
    server = vendor(says("ok"))
    project.write("dot.png", b"\x89PNG")
    target = {"type": "openai", "model": "m", "max_tokens": 9, "tools": TOOLS, "params": {"temperature": 0}}
    assert ask(project, target, HISTORY)["status"] == "passed"
    (request,) = server.requests
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", "Bearer sk-openai")
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw=="}}
    assert request.json == {
        "model": "m",
        "messages": [HISTORY[0], {"role": "user", "content": [{"type": "text", "text": "Look:"}, image]}],
        "tools": [{"type": "function", "function": TOOLS[0]}],
        "temperature": 0,
        "max_completion_tokens": 9,
    }


def test_the_request_to_anthropic(project, vendor):
    project.write(".env", "ANTHROPIC_API_KEY=sk-anthropic")
    server = vendor(says("ok"))
    project.write("dot.png", b"\x89PNG")
    assert ask(project, {"type": "anthropic", "model": "m", "tools": TOOLS}, HISTORY)["status"] == "passed"
    (request,) = server.requests
    assert request.path == "/v1/messages"
    assert (request.headers["x-api-key"], request.headers["anthropic-version"]) == ("sk-anthropic", "2023-06-01")
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw=="}}
    assert request.json == {
        "model": "m",
        "system": "Be brief.",
        "messages": [{"role": "user", "content": [{"type": "text", "text": "Look:"}, image]}],
        "tools": [{"name": "find", "description": "Finds.", "input_schema": SCHEMA}],
        "max_tokens": 4096,
    }


@both_apis
def test_a_vendors_key_goes_to_no_other_host(project, serve, monkeypatch, api):
    monkeypatch.setenv(f"{api.upper()}_API_KEY", "sk-vendor")
    server = serve(says("ok"))
    for settings in ({}, {"api_key": "sk-local"}):
        assert ask(project, getattr(server, api)(**settings))["status"] == "passed"
    without, with_own = (str(one.headers) for one in server.requests)
    assert "sk-" not in without
    assert "sk-local" in with_own
    assert "sk-vendor" not in with_own


@both_apis
def test_no_call_is_made_without_a_key_that_is_meant_for_the_vendor(project, vendor, serve, monkeypatch, api):
    server, target = vendor(says("ok")), {"type": api, "model": "m"}
    assert f"`{api.upper()}_API_KEY` is not set" in ask(project, target)["message"]
    monkeypatch.setenv(f"{api.upper()}_API_KEY", "sk-for-a-proxy")
    monkeypatch.setenv(f"{api.upper()}_BASE_URL", serve("").url)
    assert "base_url" in ask(project, target)["message"]
    assert server.requests == []


@both_apis
def test_the_vendors_own_address_in_the_environment_is_no_obstacle(project, vendor, monkeypatch, api):
    server = vendor(says("ok"))
    monkeypatch.setenv(f"{api.upper()}_API_KEY", "sk-vendor")
    monkeypatch.setenv(f"{api.upper()}_BASE_URL", getattr(server, api)()["base_url"] + "/")
    assert ask(project, {"type": api, "model": "m"})["status"] == "passed"


@both_apis
def test_cost_comes_from_usage_and_price_or_is_unknown(project, serve, api):
    target = getattr(serve(says("ok"), says("ok"), says("ok", usage=None)), api)
    assert ask(project, target(price=PRICE))["cost_usd"] == 0.02
    assert ask(project, target())["cost_usd"] is None
    assert ask(project, target(price=PRICE))["cost_usd"] is None


@pytest.mark.parametrize(
    ("usage", "tokens", "cost"),
    [
        ({"total_tokens": 110}, 110, 0.21),
        ({"total_tokens": 0, "prompt_tokens_details": [1]}, 15, 0.02),
        ({"prompt_tokens": 0, "completion_tokens": 0}, None, None),
        ({"prompt_tokens_details": {"cached_tokens": 11}}, None, None),
    ],
)
def test_reasoning_in_the_total_is_charged_and_impossible_counts_are_unknown(project, serve, usage, tokens, cost):
    server = serve(
        lambda request: says("ok")(request) | {"usage": {"prompt_tokens": 10, "completion_tokens": 5} | usage}
    )
    result = ask(project, server.openai(price=PRICE))
    assert (result["status"], result["usage"]["total_tokens"], result["cost_usd"]) == ("passed", tokens, cost)


def test_a_system_prompt_in_params_is_kept_beside_that_of_the_messages(project, serve):
    server, block = serve(says("ok")), {"type": "text", "text": "Be kind."}
    for system in (block["text"], [block]):
        ask(project, server.anthropic(params={"system": system}), [HISTORY[0], {"role": "user", "content": "Hi"}])
    as_text, as_blocks = (one.json["system"] for one in server.requests)
    assert (as_text, as_blocks) == ("Be kind.\n\nBe brief.", [block, block | {"text": "Be brief."}])


def test_a_token_limit_in_params_must_be_a_number(project, serve):
    project.suite({"target": serve("").openai(params={"max_completion_tokens": "9"}), "cases": [case()]})
    assert [one["text"] for one in project.check()] == ['"9"']


def test_variables_are_filled_into_tools_and_their_mocks(project, serve, monkeypatch):
    monkeypatch.setenv("CITY", "Oslo")
    server = serve(says(None, [("find", {})]), says("ok"))
    tools, mocks = [{"name": "find", "description": "${env:CITY}"}], [{"name": "find", "result": "${env:CITY}"}]
    ask(project, server.openai(tools=tools, mocks=mocks))
    sent = server.requests[1].json
    assert sent["tools"][0]["function"]["description"] == sent["messages"][-1]["content"] == "Oslo"


def test_cached_tokens_are_counted_once_and_at_their_list_price(project, serve):
    def result(api, model, usage):
        server = serve(lambda request: says("ok")(request) | {"usage": usage})
        return ask(project, getattr(server, api)(model=model))

    for api, model, plain, cached in [
        (
            "openai",
            "gpt-4o-mini",
            {"prompt_tokens": 1000, "completion_tokens": 0},
            {"prompt_tokens_details": {"cached_tokens": 900}},
        ),
        (
            "anthropic",
            "claude-haiku-4-5",
            {"input_tokens": 1000, "output_tokens": 0},
            {"input_tokens": 100, "cache_read_input_tokens": 900},
        ),
    ]:
        dear, cheap = result(api, model, plain), result(api, model, plain | cached)
        assert dear["usage"]["input_tokens"] == cheap["usage"]["input_tokens"] == 1000
        assert dear["cost_usd"] > cheap["cost_usd"] > 0


@pytest.mark.parametrize(
    ("api", "reply", "words"),
    [
        ("openai", says("ok", finish="length"), "cut off"),
        ("anthropic", says("ok", finish="length"), "cut off"),
        ("openai", says("ok", finish="content_filter"), "content_filter"),
        ("openai", says("ok", finish="abort"), "abort"),
        ("openai", says("ok", finish="model_length"), "model_length"),
        ("anthropic", says("ok", finish="refusal"), "refusal"),
        ("anthropic", says("ok", finish="pause_turn"), "pause_turn"),
        ("openai", says(None), "not in the form"),
        ("openai", {"choices": []}, "not in the form"),
        ("anthropic", {"content": "ok"}, "not in the form"),
        ("openai", {"error": {"message": "ok"}}, "answered with an error"),
    ],
)
def test_a_reply_that_is_no_answer_is_an_error(project, serve, api, reply, words):
    result = ask(project, getattr(serve(reply), api)())
    assert result["status"] == "error"
    assert words in result["message"]


def test_a_reply_that_ends_at_the_users_own_limit_is_graded(project, serve):
    server = serve(says("Well,", finish="length"))
    result = ask(project, server.openai(max_tokens=2))
    assert (result["status"], server.requests[0].json["max_tokens"]) == ("failed", 2)
    assert "ended at its `max_tokens`" in said(result)


@both_apis
def test_without_mocks_the_first_reply_is_graded(project, serve, api):
    server = serve(says(None, [("find", {"id": "A"})]))
    check = {"type": "tool-called", "name": "find", "args": {"id": "A"}}
    assert ask(project, getattr(server, api)(tools=TOOLS), checks=[check])["status"] == "passed"
    assert len(server.requests) == 1


@both_apis
def test_with_mocks_the_tool_loop_runs(project, serve, api):
    server = serve(says(None, [("find", {"id": "A"}), ("find", {"id": "B"})]), says("ok"))
    target = getattr(server, api)(tools=TOOLS, price=PRICE, mocks=[{"name": "find", "result": "any"}])
    mocks = [{"name": "find", "args": {"id": "B"}, "result": {"n": 1}}]
    result = run(project, target=target, cases=[case(mocks=mocks)]).result
    assert (result["status"], result["usage"]["total_tokens"], result["cost_usd"]) == ("passed", 30, 0.04)
    _, calls, *answers = server.requests[1].json["messages"]
    assert calls["role"] == "assistant"
    pairs = [("id0", "any"), ("id1", '{"n": 1}')]
    if api == "openai":
        assert answers == [{"role": "tool", "tool_call_id": id, "content": text} for id, text in pairs]
    else:
        blocks = [{"type": "tool_result", "tool_use_id": id, "content": text} for id, text in pairs]
        assert answers == [{"role": "user", "content": blocks}]


@pytest.mark.parametrize(("id", "words", "requests"), [("B", "no mock matches", 1), ("A", "`max_steps`", 3)])
def test_a_tool_loop_that_cannot_finish_fails_the_case(project, serve, id, words, requests):
    server = serve(says("ok", [("find", {"id": id})]))
    target = server.openai(tools=TOOLS, max_steps=3, mocks=[{"name": "find", "args": {"id": "A"}, "result": "x"}])
    result = ask(project, target, checks=[OK], threshold=0.01)
    assert (result["status"], len(server.requests)) == ("failed", requests)
    assert words in said(result)


@pytest.mark.parametrize(
    "first", [DROP, *(Reply("", status, {"retry-after-ms": 1}) for status in (408, 429, 500, 529))]
)
def test_a_passing_fault_is_retried(project, serve, first):
    server = serve(first, says("ok"))
    assert (ask(project, server.anthropic())["status"], len(server.requests)) == ("passed", 2)


def test_a_retry_waits_as_long_as_it_is_asked_to(project, serve):
    times = []

    def reply(request):
        times.append(time.monotonic())
        return says("ok") if times[1:] else Reply("", 429, {"retry-after": 1})

    assert ask(project, serve(reply).openai())["status"] == "passed"
    assert times[1] - times[0] > 0.95


@pytest.mark.parametrize(
    ("reply", "settings", "arguments", "requests"),
    [
        (Reply("", 429, {"retry-after": 0}), {}, [], 3),
        (Reply("", 429), {"retries": 0}, [], 1),
        (Reply("", 429), {"retries": 5}, ["--retries", 0], 1),
        (Reply("", 429, {"retry-after": 3600}), {}, [], 1),
        (Reply("", 500, {"x-should-retry": "false"}), {}, [], 1),
        (Reply("", 400), {}, [], 1),
    ],
)
def test_retries_end(project, serve, reply, settings, arguments, requests):
    server = serve(reply)
    report = run(project, *arguments, target=server.openai(**settings))
    assert (report.statuses, len(server.requests), report.summary["stopped"]) == (["error"], requests, None)
    assert str(reply.status) in report.result["message"]


@pytest.mark.parametrize(
    "refusal",
    [
        Reply("bad key", 401),
        Reply({"error": {"type": "insufficient_quota"}}, 429),
        Reply({"error": {"details": {"error_code": "enforced_spend_limit_reached"}}}, 429),
        Reply({"error": {"message": "Your credit balance is too low"}}, 400),
    ],
)
def test_a_permanent_refusal_stops_the_run(project, serve, refusal):
    server = serve(says("ok"), refusal)
    report = run(project, target=server.openai(), concurrency=1, cases=cases(4))
    assert report.statuses == ["passed", "error", "skipped", "skipped"]
    assert (report.exit_code, len(server.requests)) == (2, 2)
    assert str(refusal.status) in report["c3"]["message"]


def test_another_model_temperature_or_address_makes_the_stored_output_stale(project, serve):
    server = serve(says("ok"))
    run(project, target=server.openai(name="m"))
    changes = [{"model": "other"}, {"params": {"temperature": 1}}, {"base_url": f"{server.url}/v2"}, {}]
    statuses = [run(project, "--regrade", target=server.openai(name="m", **one)).result["status"] for one in changes]
    assert (statuses, len(server.requests)) == (["skipped"] * 3 + ["passed"], 1)
