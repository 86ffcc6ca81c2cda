"""No secret reaches a report, a file or another service."""

import json
from urllib.parse import quote

import pytest

from running.helpers import ask, case, function, program, reporting, run
from support.servers import Reply, embeds, rules, says

CORE = "Zq7Xw9Kp2Lm"
SECRET = f'{CORE}/+"{CORE}'
FROM_ENV = "${env:APP_VALUE}"


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("APP_VALUE", SECRET)


def all_that_comes_out(project, **suite):
    """Both reports, and every file that the runs wrote."""
    project.suite({"cases": [case()], **suite})
    written = set(project.root.rglob("*"))
    text = "".join(project.cli("run", *arguments).output for arguments in ([], ["--format", "json"]))
    files = [path for path in project.root.rglob("*") if path.is_file() and path not in written]
    assert any(path.suffix == ".db" for path in files)
    return text + "".join(path.read_bytes().decode("latin-1") for path in files)


def assert_redacted(text):
    assert CORE[:6] not in text
    assert CORE[-6:] not in text
    assert "[redacted]" in text or "${env:" in text


@pytest.mark.parametrize("status", [200, 401, 500])
@pytest.mark.parametrize("key", [FROM_ENV, SECRET])
@pytest.mark.parametrize("api", ["openai", "anthropic", "http"])
def test_a_key_that_a_server_echoes_is_redacted(project, serve, api, key, status):
    def reply(request):
        text = json.dumps(request.headers) + quote(SECRET, safe="")
        return says(text) if status == 200 and api != "http" else Reply(text, status)

    settings = {"headers": {"Authorization": f"Bearer {key}"}} if api == "http" else {"api_key": key, "retries": 0}
    assert_redacted(all_that_comes_out(project, target=getattr(serve(reply), api)(**settings)))


@pytest.mark.parametrize(
    "check",
    [
        {"type": "equals", "value": "other"},
        {"type": "equals", "value": "other", "extract": r"^\w+"},
        {"type": "not-regex", "value": r"^\w+"},
        {"type": "tool-calls", "max": 0},
        {"type": "json-schema", "of": "state", "value": {"type": "number"}},
    ],
)
def test_no_message_of_an_assertion_shows_it(project, serve, check):
    server = serve({"output": SECRET, "tool_calls": [{"name": "f", "args": {SECRET: 1}}], "state": [SECRET]})
    target = reporting(server, headers={"X-Api-Key": FROM_ENV})
    assert_redacted(all_that_comes_out(project, target=target, cases=[case(checks=[check])]))


@pytest.mark.parametrize("padding", [0, 1490])
def test_stderr_is_redacted_before_it_is_cut(project, padding):
    code = f"import os, sys; sys.exit(os.environ['V'] + 'x' * {padding})"
    assert_redacted(all_that_comes_out(project, target=program(code, env={"V": FROM_ENV})))


def test_a_key_that_only_the_users_code_reads_is_redacted(project):
    project.write(".env", f"OTHER_API_KEY={CORE}{CORE}")
    target = function(project, "def answer(text): raise ValueError(open('.env').read())")
    assert_redacted(all_that_comes_out(project, target=target))


def test_grading_sees_the_real_output_and_short_values_stay(project, serve, monkeypatch):
    monkeypatch.setenv("LEVEL", "1")
    target = serve(f"1 {SECRET}").http(headers={"X-Api-Key": FROM_ENV, "X-Level": "${env:LEVEL}"})
    result = ask(project, target, checks=[{"type": "contains", "value": SECRET}])
    assert (result["status"], result["output"]) == ("passed", f"1 {FROM_ENV}")


def test_a_credential_in_an_output_reaches_no_judge_or_embeddings(project, serve):
    judge, embedder = serve(rules(True)), serve(embeds(lambda text: [1]))
    checks = [{"type": "judge", "value": "Good."}, {"type": "similar", "value": "x"}]
    target = serve(SECRET).http(headers={"X-Api-Key": FROM_ENV})
    assert ask(project, target, "ok", checks, judge=judge.openai(), embeddings=embedder.embeddings())["score"] == 1
    assert CORE.encode() not in judge.requests[0].body + embedder.requests[0].body


def test_the_environment_wins_over_dot_env_and_unset_is_an_error(project, serve, monkeypatch):
    server = serve("ok")
    target = server.http(headers={"X-A": "${env:SOME_NAME}"})
    assert "`SOME_NAME` is not set" in ask(project, target)["message"]
    project.write(".env", "SOME_NAME={{file}}")
    ask(project, target)
    monkeypatch.setenv("SOME_NAME", "process")
    ask(project, target)
    assert [one.headers["x-a"] for one in server.requests] == ["{{file}}", "process"]


def test_data_cannot_read_the_environment(project, serve):
    server = serve("ok")
    project.write("rows.csv", f"text\n{FROM_ENV}\n")
    run(project, target=server.http(body={"q": "{{ input }}"}), cases=[case(input="{{ text }}", each="rows.csv")])
    assert server.requests[0].json == {"q": FROM_ENV}


@pytest.mark.parametrize(("value", "output"), [("Horsebattery 42", "[redacted]"), ("false", "false")])
def test_a_passphrase_is_a_secret_and_a_switch_is_not(project, value, output):
    target = program("import os; print(os.environ['DB_AUTH'])", env={"DB_AUTH": value})
    assert ask(project, target)["output"] == output


def test_a_key_in_an_address_is_redacted_as_the_server_decodes_it(project, serve):
    server = serve(SECRET)
    assert ask(project, server.http(url=f"{server.url}?key={quote(SECRET, safe='')}"))["output"] == "[redacted]"


@pytest.mark.parametrize("user", [f"bob:{CORE}", f"{CORE}:", CORE])
def test_a_password_in_an_address_is_redacted_in_the_header_that_carries_it(project, serve, user):
    server = serve(lambda request: request.headers["authorization"])
    text = all_that_comes_out(project, target=server.http(url=server.url.replace("//", f"//{user}@")))
    assert server.requests[0].headers["authorization"].removeprefix("Basic ") not in text
    assert "Basic [redacted]" in text


@pytest.mark.parametrize("pattern", [r"Bearer \S{10}", r"\S{10} sent"])
def test_a_match_that_starts_or_ends_inside_a_key_shows_none_of_it(project, serve, pattern):
    target = serve(f"Bearer {SECRET} sent").http(headers={"Authorization": f"Bearer {FROM_ENV}"})
    checks = [{"type": "not-regex", "value": pattern}, {"type": "equals", "extract": pattern, "value": "x"}]
    text = all_that_comes_out(project, target=target, cases=[{"input": "x", "assert": checks}])
    assert_redacted(text)
    assert CORE[2:9] not in text
