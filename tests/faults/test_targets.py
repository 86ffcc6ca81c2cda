"""A target that hangs, floods, forks, dies or prints invalid bytes costs only its own case."""

import gzip
import itertools
import json

import pytest

import evalens
from faults.app import mcp_reply
from faults.helpers import MEMORY_CAP, misbehaving, write_node_config
from running.helpers import ask, case, cases, function, negated, run, said
from support.servers import HANG, Reply, says

# To these, what is printed is no answer. The end of it is kept, and the call runs into its timeout.
ONLY_LOGS = {("stdout", "python"), ("stderr", "command"), ("stderr", "python"), ("stderr", "mcp")}
BOMB = gzip.compress(bytes(20_000_000)) * 100


def by_target(report, name):
    return {one["target"]: one for one in report.results if one["case"] == name}


def test_forks_invalid_bytes_and_a_death(project, processes):
    rows = [case(name, name) for name in ("fork", "die", "bytes", "ok")]
    report = run(project, "--trust-local", target=misbehaving(project), cases=rows)
    processes.wait_for_none_left()
    for name in ("fork", "bytes", "ok"):
        assert {one["status"] for one in by_target(report, name).values()} == {"passed"}, by_target(report, name)
    assert {one["output"].strip() for one in by_target(report, "bytes").values()} == {"ok \ufffd"}
    for target, result in by_target(report, "die").items():
        assert result["status"] == ("failed" if target == "program" else "error")
        assert "killed by signal 9" in said(result)


def test_hangs_and_floods_under_capped_memory(project, processes):
    rows = [case(name, name) for name in ("hang", "stdout", "stderr")]
    targets = misbehaving(project, timeout=3, max_output_bytes=100_000)
    project.suite({"target": targets, "concurrency": 12, "cases": rows})
    report = processes.run(limits=MEMORY_CAP)
    processes.wait_for_none_left()
    for one in report.results:
        is_late = one["case"] == "hang" or (one["case"], one["target"]) in ONLY_LOGS
        assert one["status"] == ("failed" if one["target"] == "program" else "error")
        assert ("`timeout`" if is_late else "`max_output_bytes`") in said(one), (one["case"], one["target"])
        assert len(said(one)) < 5000


def test_a_node_worker(project, processes):
    write_node_config(project, ["fork", "bytes", "die", "stdout", "ok"])
    report = processes.run("--concurrency", "1")
    processes.wait_for_none_left()
    assert report.statuses == ["passed", "passed", "error", "error", "passed"]
    assert "signal 9" in said(report.results[2])
    assert "`max_output_bytes`" in said(report.results[3])


def test_a_node_worker_that_hangs_or_floods_its_log(project, processes):
    write_node_config(project, ["hang", "stderr"], evaluateOptions={"timeoutMs": 2000})
    report = processes.run()
    processes.wait_for_none_left()
    assert report.statuses == ["error", "error"]
    assert all("`timeout`" in said(one) and len(said(one)) < 5000 for one in report.results)


def test_a_node_worker_answers_whatever_is_thrown(project, processes):
    write_node_config(project, ["bare", "nameless"], evaluateOptions={"timeoutMs": 10_000})
    assert [said(one) for one in processes.run().results if "raised an error" not in said(one)] == []


def test_a_fork_that_also_returns_answers_no_other_case(project, processes):
    code = """
        import os, time
        def answer(text):
            time.sleep(0.1 if os.fork() else 0.15)
            return text
    """
    rows = [case(name, name, [{"type": "equals", "value": name}]) for name in "abc"]
    assert run(project, target=function(project, code), concurrency=1, cases=rows).statuses == ["passed"] * 3


@pytest.mark.parametrize("start", ["def", "async def"])
def test_an_endless_generator_is_refused(project, processes, start):
    code = f"{start} answer(text):\n    while True:\n        yield text * 1000"
    assert "`max_output_bytes`" in said(ask(project, function(project, code, timeout=3)))


def test_an_endless_generator_is_refused_in_the_sdk():
    def answer(text):
        for _ in range(10_000):
            yield text * 10_000
        raise AssertionError("It was read to its end.")

    report = evalens.run(evalens.Suite([case()], target=answer))
    assert "`max_output_bytes`" in report.results[0].reason


def test_a_check_that_floods_is_an_error_under_not_too(project, processes):
    flood = ["python", "-c", "while True: print('true' * 999)"]
    checks = [{"type": "script", "command": flood}, {"type": "checker", "protocol": "testlib", "command": flood}]
    report = run(project, cases=[case(one["type"], checks=[negated(one)]) for one in checks])
    assert report.statuses == ["error", "error"]
    assert all("1,000,000 bytes" in said(one) for one in report.results)


def mcp_over_http(server, **settings):
    return {"type": "mcp", "url": server.url, "tool": "answer", "args": {"what": "{{ input }}"}, **settings}


def as_mcp(on_call):
    """Goes through the handshake, and leaves each call of the tool to `on_call`."""

    def reply(request):
        if request.method != "POST":
            return Reply("", 405) if request.method == "GET" else HANG
        if "id" not in request.json:
            return Reply("", 202)
        if request.json["method"] == "tools/call":
            return on_call
        return Reply(mcp_reply(request.json), headers={"content-type": "application/json", "mcp-session-id": "1"})

    return reply


def test_floods_over_http_under_capped_memory(project, processes, serve):
    as_json, as_events = {"content-type": "application/json"}, {"content-type": "text/event-stream"}
    floods = {
        "endless": lambda _: Reply(itertools.repeat(b"x" * 100_000), headers=as_json),
        "events": lambda _: Reply(itertools.repeat(b": " + b"x" * 100_000 + b"\n\n"), headers=as_events),
        "bomb": Reply(BOMB, headers=as_json | {"content-encoding": "gzip"}),
        "error": lambda _: Reply(itertools.repeat(b"x" * 100_000), 500, as_json),
    }
    targets = []
    for name, flood in floods.items():
        server = serve(flood)
        kinds = server.http(), server.openai(), server.anthropic(), mcp_over_http(serve(as_mcp(flood)))
        targets += [one | {"name": f"{name} {one['type']}", "max_output_bytes": 100_000} for one in kinds]
    project.suite({"target": targets, "concurrency": 16, "cases": [case()]})
    model = serve(floods["bomb"])
    graders = [{"type": "not-judge", "value": "Rude."}, {"type": "not-similar", "value": "no", "min_score": 0.5}]
    rows = [case(one["type"], checks=[one]) for one in graders]
    models = {"judge": model.openai(), "embeddings": model.embeddings()}
    project.write("b.eval.yaml", {"target": {"type": "echo"}, **models, "cases": rows})
    report = processes.run(limits=MEMORY_CAP)
    assert report.statuses == ["error"] * 18
    assert [(one["target"], said(one)) for one in report.results if " gave more than " not in said(one)] == []


def test_an_mcp_server_over_http_that_hangs_is_left(project, serve):
    assert "`timeout`" in said(ask(project, mcp_over_http(serve(as_mcp(HANG)), timeout=0.3)))


def test_a_large_mcp_event_is_within_the_limit(project, serve):
    def event(request):
        reply = json.dumps(mcp_reply(request.json, lambda what: what * 1_000_000))
        return Reply(f"data: {reply}\n\n", headers={"content-type": "text/event-stream"})

    assert ask(project, mcp_over_http(serve(as_mcp(event))))["status"] == "passed"


@pytest.mark.parametrize("charset", ["utf-8", "nonsense", "base64", "idna"])
def test_invalid_bytes_over_http(project, serve, charset):
    server = serve(Reply(b"ok \xff", headers={"content-type": f"text/plain; charset={charset}"}))
    assert ask(project, server.http())["output"] == "ok \ufffd"


def test_a_reply_that_is_nested_without_end(project, serve):
    deep = "[" * 100_000 + "]" * 100_000
    server, model = serve(deep), serve(says(deep))
    targets = [
        server.http(response={"output": "$[0]"}),
        server.openai(),
        {"type": "command", "command": ["cat", project.write("deep.json", deep).name], "protocol": "json"},
        function(project, "def answer(text):\n    for _ in range(500):\n        text = [text]\n    return text"),
    ]
    results = run(project, target=targets).results
    for check in ({"type": "judge", "value": "Good."}, {"type": "equals", "path": "$[0]", "value": "1"}):
        results += run(project, judge=model.openai(), cases=cases(1, input=deep, checks=[check])).results
    assert [one["status"] for one in results] == ["error"] * 5 + ["failed"]
    assert [said(one)[:200] for one in results if "levels deep" not in said(one)] == []
