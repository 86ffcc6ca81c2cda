"""The `http` target."""

import socket
from urllib.parse import parse_qs

import pytest

from running.helpers import OK, ask, case, reporting, run, verdicts
from support.servers import DROP, HANG, Reply

AWKWARD = 'a "b" \\ & c=d/é?\n#'


def test_values_are_rendered_and_then_encoded(project, serve):
    server = serve({"answer": "ok"})
    target = server.http(
        url=server.url + "/chat?q={{ input }}",
        method="put",
        headers={"X-City": "{{ city }}"},
        body={"text": "Q: {{ input }}", "sizes": "{{ sizes }}", "note": "{{ city if not sizes }}"},
        response={"output": "$.answer"},
    )
    report = run(project, target=target, cases=[case(input=AWKWARD, vars={"city": "Oslo", "sizes": [1, 2]})])
    (request,) = server.requests
    assert (report.result["output"], request.method, request.headers["x-city"]) == ("ok", "PUT", "Oslo")
    assert request.json == {"text": f"Q: {AWKWARD}", "sizes": [1, 2], "note": ""}
    assert parse_qs(request.path.partition("?")[2]) == {"q": [AWKWARD]}


def test_a_form_a_bare_body_and_a_get(project, serve):
    server = serve("ok")
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    for settings in (
        {"headers": form, "body": {"q": "{{ input }}"}},
        {},
        {"method": "GET", "url": server.url + "/{{ input }}"},
    ):
        assert ask(project, server.http(**settings), AWKWARD)["status"] == "passed"
    as_form, bare, get = server.requests
    assert parse_qs(as_form.body.decode()) == {"q": [AWKWARD]}
    assert (bare.body.decode(), get.body, get.path.count("/")) == (AWKWARD, b"", 1)


def test_a_line_break_cannot_add_a_header(project, serve):
    server = serve("ok")
    assert ask(project, server.http(headers={"X-Q": "{{ input }}"}), "a\r\nX-Admin: 1")["status"] == "error"
    assert server.requests == []


@pytest.mark.parametrize(("answer", "output"), [(False, "false"), (0, "0"), ("", ""), ({"a": [1]}, '{"a": [1]}')])
def test_any_value_at_the_output_path_is_the_output(project, serve, answer, output):
    assert ask(project, serve({"answer": answer}).http(response={"output": "$.answer"}))["output"] == output


@pytest.mark.parametrize(
    ("reply", "settings", "words"),
    [
        (Reply("ok, but broken", 500), {}, "500 Internal Server Error.\nok, but broken"),
        (Reply("ok", 302, {"location": "/login"}), {}, "to /login"),
        ({"text": "ok"}, {"response": {"output": "$.answer"}}, "finds nothing"),
        ({"answer": None}, {"response": {"output": "$.answer"}}, "null"),
        ({"parts": [{"text": None}]}, {"response": {"output": "$.parts[*].text"}}, "null"),
        ("<p>ok", {"response": {"output": "$.answer"}}, "did not answer with JSON"),
        ("ok" * 99, {"max_output_bytes": 100}, "max_output_bytes"),
        (HANG, {"timeout": 0.5}, "`timeout`"),
        (Reply("ok", headers={"content-length": 99}), {"timeout": 0.5}, "`timeout`"),
        (DROP, {}, "was lost"),
    ],
    ids=range(10),
)
def test_no_answer_is_an_error_and_is_not_sent_again(project, serve, reply, settings, words):
    server = serve(reply)
    result = ask(project, server.http(**settings))
    assert result["status"] == "error"
    assert words in result["message"]
    assert len(server.requests) <= 1


def test_a_refused_connection_is_an_error(project):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = ask(project, {"type": "http", "url": f"http://127.0.0.1:{deaf.getsockname()[1]}", "timeout": 5})
    assert result["status"] == "error"
    assert "127.0.0.1" in result["message"]


def test_a_missing_file_of_certificates_is_named(project, serve, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(project.root / "gone.pem"))
    assert ask(project, serve("ok").http())["message"].startswith("`SSL_CERT_FILE`")


def test_retries_can_be_turned_on(project, serve):
    server = serve(Reply("busy", 503, {"retry-after": 0}), "ok")
    assert ask(project, server.http(retries=1))["status"] == "passed"


@pytest.mark.parametrize(("reply", "verdict"), [({"steps": [{"kind": "think"}]}, "passed"), ({}, "error")])
def test_a_filter_that_finds_no_call_differs_from_no_list(project, serve, reply, verdict):
    target = serve(reply).http(response={"tool_calls": "$.steps[?@.kind == 'tool']"})
    assert verdicts(ask(project, target, checks=[{"type": "tool-calls", "max": 0}])) == [verdict]


@pytest.mark.parametrize(
    ("call", "verdict"),
    [("pay", "error"), ({"name": "pay", "kwargs": {"n": 1}}, "error"), ({"name": "pay", "arguments": ""}, "passed")],
)
def test_arguments_that_were_not_reported_are_unknown(project, serve, call, verdict):
    wanted = {"name": "pay", "args": {"n": 1}}
    checks = [{"type": "not-tool-called", **wanted}, {"type": "not-tool-calls", "value": [wanted]}]
    checks.append({"type": "tool-called", "name": "pay"})
    target = reporting(serve({"output": "ok", "tool_calls": [call]}))
    assert verdicts(ask(project, target, checks=checks)) == [verdict, verdict, "passed"]


@pytest.mark.parametrize("sent", [{"input_tokens": 3}, {"prompt_tokens": 100}])
def test_cached_tokens_that_an_app_reports_are_counted_once(project, serve, sent):
    usage = {"cache_read_input_tokens": 90, "cache_creation_input_tokens": 7, "output_tokens": 2, **sent}
    assert ask(project, reporting(serve({"output": "ok", "usage": usage})))["usage"]["total_tokens"] == 102


def test_the_servers_cookies_join_the_targets_own(project, serve):
    server = serve(Reply("ok", headers={"set-cookie": "cart=1"}))
    target = server.http(headers={"Cookie": "user=ada; cart=0"}, body="{{ session }}")
    run(project, target=target, cases=[{"turns": [{"input": "a"}, {"input": "b"}], "assert": [OK]}])
    assert [one.headers["cookie"] for one in server.requests] == ["user=ada; cart=0", "user=ada; cart=1"]


def test_a_session_and_its_cookies_last_for_one_conversation(project, serve):
    server = serve(Reply("ok", headers={"set-cookie": "cart=1"}))
    target = server.http(body={"text": "{{ input }}", "session": "{{ session }}"})
    rows = [{"id": name, "turns": [{"input": "a"}, {"input": "b"}], "assert": [OK]} for name in "xy"]
    assert run(project, target=target, concurrency=1, cases=rows).exit_code == 0
    first, second, third, fourth = (one.json["session"] for one in server.requests)
    assert first == second != third == fourth
    assert [one.headers.get("cookie") for one in server.requests] == [None, "cart=1"] * 2
