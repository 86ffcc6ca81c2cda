"""The `echo`, `command`, `python` and `mcp` targets."""

import json
import os
import subprocess
import sys
import venv

import pytest

from evalens.model.fields import split_function
from running.helpers import (
    ECHO,
    SPINNER,
    ask,
    case,
    cases,
    function,
    program,
    run,
    said,
    wait_for_spinner_to_end,
)

AWKWARD = "ok $(touch made) `touch made` $$ $& 'é🙂\" \\n\u2028\nend"
CAT = "import sys; sys.stdout.write(sys.stdin.read())"


def test_text_reaches_each_target_and_comes_back_as_it_is(project):
    targets = [ECHO, program(CAT), function(project, "def answer(text): return text")]
    report = run(project, target=targets, cases=[case(input=AWKWARD)])
    assert [(one["target"], one["output"]) for one in report.results] == [
        (name, AWKWARD) for name in ("echo", "command", "python")
    ]
    assert not (project.root / "made").exists()


def test_false_zero_and_empty_are_outputs(project):
    target = function(project, "def answer(name): return {'false': False, 'zero': 0, 'empty': ''}[name]")
    wanted = {"false": False, "zero": 0, "empty": ""}
    rows = [case(name, name, [{"type": "equals"}], expected=value) for name, value in wanted.items()]
    assert run(project, target=target, cases=rows).statuses == ["passed"] * 3


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (program("import sys; print('ok'); sys.exit('x' * 9000 + ' the end')"), ["exited with code 1", "the end"]),
        ({"type": "command", "command": ["./no-such-program"]}, ["cannot be started"]),
        (program("while True: print('ok' * 999)", max_output_bytes=5000), ["max_output_bytes"]),
        (ECHO | {"max_output_bytes": 1}, ["max_output_bytes"]),
        (program("print('ok')", protocol="json"), ["did not answer with JSON"]),
        (program("print('{}')", protocol="json"), ["no `output`"]),
        (program("""print('{"output": "ok", "cost_usd": -1}')""", protocol="json"), ["not an amount"]),
        (program("""print('{"output": "ok", "tool_calls": [{}]}')""", protocol="json"), ["no `name`"]),
    ],
)
def test_a_command_that_gives_no_answer_is_an_error(project, target, words):
    result = ask(project, target)
    assert result["status"] == "error"
    assert [one for one in words if one not in result["message"]] == []


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("def answer(text): raise RuntimeError()", ["raised RuntimeError", "app.py", "line 1"]),
        ("def answer(text): raise SystemExit(0)", ["SystemExit"]),
        ("import os\ndef answer(text): print('dying', flush=True); os._exit(3)", ["code 3", "dying"]),
        ("import missing_package\ndef answer(text): pass", ["cannot be loaded", "missing_package"]),
        ("def answer(text): yield None", ["returned None"]),
        ("def answer(text): return object()", ["neither text nor JSON"]),
        ("def answer(text): return 'ok' * 999", ["max_output_bytes"]),
    ],
)
def test_a_function_that_gives_no_answer_is_an_error(project, code, words):
    result = ask(project, function(project, code, max_output_bytes=100))
    assert result["status"] == "error"
    assert [one for one in words if one not in result["message"]] == []


@pytest.mark.parametrize(
    ("code", "output"),
    [
        ("import asyncio\nasync def answer(text): await asyncio.sleep(0); return text", "ok"),
        ("def answer(text): yield 'o'; yield 'k'", "ok"),
        ("def answer(text): yield from [None, 'o', 'k', None]", "ok"),
        ("import os\nprint('noise')\ndef answer(text): os.write(1, b'more\\n'); return text", "ok"),
        ("def answer(text): return {'é': [text]}", '{"é": ["ok"]}'),
        ("def answer(text): return text + '\\ud83d'", "ok\ufffd"),
    ],
)
def test_what_a_function_can_return(project, code, output):
    assert ask(project, function(project, code))["output"] == output


@pytest.mark.parametrize("type", ["command", "python"])
def test_a_timeout_ends_the_process_and_its_child(project, type):
    target = function(project, SPINNER, timeout=1) if type == "python" else program(SPINNER, timeout=3)
    result = ask(project, target)
    assert result["status"] == "error"
    assert "`timeout`" in result["message"]
    wait_for_spinner_to_end(project)


def test_a_crash_costs_only_its_own_case(project):
    target = function(project, "import os\ndef answer(text): return text if text == 'ok' else os._exit(1)")
    report = run(project, target=target, concurrency=1, cases=[case("a"), case("b", "crash"), case("c")])
    assert (report.statuses, report.exit_code) == (["passed", "error", "passed"], 2)


def test_the_next_run_sees_an_edit_of_an_imported_module(project):
    target = function(project, "import words\ndef answer(text): return words.WORD")
    for word in ("ok", "no"):
        os.utime(project.write("words.py", f"WORD = '{word}'"), (1e9, 1e9))
        assert ask(project, target)["output"] == word


def test_python_is_the_projects_own(project):
    venv.create(project.root / ".venv", symlinks=os.name != "nt")
    code = "import sys\ndef answer(text): return sys.prefix"
    targets = [function(project, code), {"type": "command", "command": ["python", "-c", code + "\nprint(answer(0))"]}]
    for result in run(project, target=targets).results:
        assert (project.root / ".venv").samefile(result["output"])


def test_a_drive_letter_is_part_of_the_path():
    assert split_function(r"C:\my evals\g.py:check") == (r"C:\my evals\g.py", "check")


@pytest.mark.parametrize("type", ["command", "python"])
def test_the_json_protocol(project, type):
    code = """
import json, os, sys
def answer(request):
    usage = {"input_tokens": 2, "output_tokens": 3}
    return {"output": [request, os.environ["MODE"]], "tool_calls": ["find"], "usage": usage, "cost_usd": 0.5}
if __name__ == "__main__":
    print(json.dumps(answer(json.load(sys.stdin))))
"""
    settings = {"protocol": "json", "env": {"MODE": "test"}}
    target = function(project, code, **settings) if type == "python" else program(code, **settings)
    report = run(project, target=target, cases=cases(2, vars={"city": "Oslo", "expected": "hidden"}))
    (first, mode), (second, _) = (json.loads(one["output"]) for one in report.results)
    assert first.pop("session") != second.pop("session")
    assert first == {"input": "ok", "messages": [{"role": "user", "content": "ok"}], "vars": {"city": "Oslo"}}
    assert mode == "test"
    assert report["c0"]["tool_calls"] == [{"name": "find", "args": None}]
    assert (report["c0"]["usage"]["total_tokens"], report.summary["cost_usd"]) == (5, 1.0)


MCP_SERVER = """
import socket, sys
from mcp.server.mcpserver import MCPServer
from mcp.types import EmbeddedResource, TextResourceContents

server = MCPServer("test")

@server.tool()
def shout(text: str) -> str:
    if text == "fail":
        raise ValueError("ok")
    return f"ok {text.upper()}"

@server.tool(structured_output=False)
def read():
    return ["ok", EmbeddedResource(type="resource", resource=TextResourceContents(uri="file:///a", text="the file"))]

if sys.argv[1:]:
    import uvicorn
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="critical")).run([listener])
else:
    server.run()
"""


@pytest.fixture(params=["stdio", "http"])
def mcp_server(request, project):
    command = [sys.executable, str(project.write("server.py", MCP_SERVER))]
    if request.param == "stdio":
        yield {"command": command}
        return
    with subprocess.Popen([*command, "http"], stdout=subprocess.PIPE) as process:
        try:
            yield {"url": f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"}
        finally:
            process.kill()


def test_an_mcp_tool_answers_and_a_flagged_reply_is_an_error(project, mcp_server):
    target = {"type": "mcp", "tool": "shout", "args": {"text": "{{ input }}"}, **mcp_server}
    report = run(project, target=target, concurrency=1, cases=[case("a", "fail"), case("b", 'é"')])
    assert report.statuses == ["error", "passed"]
    assert "answered with an error" in said(report["a"])
    assert report["b"]["output"] == 'ok É"'


def test_the_text_of_an_embedded_resource_is_part_of_an_mcp_reply(project):
    command = [sys.executable, str(project.write("server.py", MCP_SERVER))]
    assert ask(project, {"type": "mcp", "tool": "read", "args": {}, "command": command})["output"] == "ok\nthe file"


def test_an_mcp_server_that_dies_is_an_error_with_its_stderr(project):
    command = [sys.executable, "-c", "raise SystemExit('no database')"]
    result = ask(project, {"type": "mcp", "tool": "shout", "args": {}, "command": command})
    assert result["status"] == "error"
    assert "no database" in result["message"]


def test_a_function_that_returns_nothing_is_an_error(project):
    result = ask(
        project,
        function(project, "def answer(text):\n    text.upper()"),
        checks=[{"type": "not-contains", "value": "x"}],
    )
    assert result["status"] == "error" and "returned None" in said(result)


def test_a_verdict_under_another_name_is_not_overruled_by_its_score(project):
    project.write("checks.py", "def rate(output): return {'success': False, 'score': 0.6}")
    result = ask(project, ECHO, checks=[{"type": "python", "function": "checks.py:rate"}])
    assert result["status"] == "error" and "it has `success`" in said(result)


def test_a_check_gets_the_context_only_if_it_asks_for_it(project):
    project.write(
        "checks.py",
        """
        def clean(output, banned=("secret",)):
            return not any(word in output for word in banned)

        def same(output, context=None):
            return output == context["input"]
        """,
    )
    checks = [{"type": "python", "function": f"checks.py:{name}"} for name in ("clean", "same")]
    result = ask(project, {"type": "echo"}, "the secret", checks)
    assert [one["status"] for one in result["assertions"]] == ["failed", "passed"]


@pytest.mark.parametrize("before", ["return 'ok'", "raise ValueError"])
def test_an_edit_of_a_module_outside_the_project_makes_the_result_stale(project, before):
    project.write("src/app.py", "from helper import answer")
    project.write("src/helper.py", f"def answer(text):\n    {before}")
    project.write("evals/evalens.yaml", {"target": {"type": "python", "function": "../src/app.py:answer"}})
    project.write("evals/a.eval.yaml", {"cases": [case()]})
    project.run("evals")
    project.write("src/helper.py", "def answer(text):\n    return 'no'")
    assert "helper.py` has changed" in project.run("evals", "--regrade").result["message"]
