"""The Node worker, which has the Python worker's limits."""

import json

import pytest

from foreign.promptfoo_helpers import OK, case, js, run, said
from running.helpers import wait_for_spinner_to_end

pytestmark = pytest.mark.usefixtures("node")


def app(project, body, **keys):
    project.write("app.js", f"module.exports = class {{ async callApi(prompt) {{ {body} }} }};")
    return {"providers": ["file://app.js"], **keys}


def test_one_worker_serves_a_run_whatever_the_code_prints(project):
    noise = "console.log('{}'); require('fs').writeSync(1, 'a\\nb'); return {output: `ok ${process.pid}`};"
    report = run(
        project, *(case(out=str(n)) for n in range(3)), **app(project, noise, evaluateOptions={"maxConcurrency": 1})
    )
    assert report.statuses == ["passed"] * 3
    assert len({one["output"] for one in report.results}) == 1


def test_a_timeout_ends_the_worker_and_its_child(project):
    spin = """
        const child = require('child_process').spawn(process.execPath, ['-e', 'setTimeout(() => {}, 120000)']);
        require('fs').writeFileSync('pids', JSON.stringify([process.pid, child.pid]));
        for (;;);
    """
    result = run(project, **app(project, spin, evaluateOptions={"timeoutMs": 2000})).result
    assert result["status"] == "error" and "timeout" in said(result)
    wait_for_spinner_to_end(project)


def test_a_crash_costs_only_its_own_test(project):
    crash = {"type": "not-javascript", "value": "process.exit(3)"}
    report = run(project, case(crash), case(js("true")))
    assert report.statuses == ["error", "passed"]
    assert "exited with code 3" in said(report.results[0])


def test_an_exception_names_the_users_line_and_a_file_that_cannot_load_is_an_error(project):
    project.write("raises.js", "module.exports = () => {\n  throw new RangeError('Too far');\n};")
    project.write("broken.js", "module.exports = (;")
    report = run(project, *(case(js(f"file://{name}")) for name in ("raises.js", "broken.js", "raises.js:other")))
    assert report.statuses == ["failed", "error", "error"]
    assert "raises.js:2" in said(report.results[0]) and "worker.cjs" not in said(report.results[0])


def test_an_edit_of_an_imported_module_makes_the_output_stale(project):
    project.write("word.mjs", "export const word = 'ok';")
    run(project, **app(project, "return {output: (await import('./word.mjs')).word};"))
    assert project.run("--regrade").statuses == ["passed"]
    project.write("word.mjs", "export const word = 'no';")
    assert "`word.mjs` has changed" in json.dumps(project.run("--regrade").result)
    assert project.run().statuses == ["failed"]


def test_only_javascript_needs_node(project, monkeypatch):
    monkeypatch.setenv("PATH", "")
    report = run(project, case(js("true")), case(OK, {"type": "python", "value": "True"}))
    assert report.statuses == ["error", "passed"]
    assert "needs Node.js" in said(report.results[0])


def test_a_stray_error_belongs_to_the_assertion_that_caused_it(project):
    late = js("setTimeout(() => { throw new Error('late'); }, 50);\nreturn true;")
    slow = js("await new Promise((done) => setTimeout(done, 300));\nreturn true;")
    unawaited = js("Promise.reject(new Error('unawaited'));\nreturn true;")
    tests = case(late, out="a"), case(slow, out="b"), case(unawaited, out="c")
    report = run(project, *tests, evaluateOptions={"maxConcurrency": 1})
    assert report.statuses == ["passed", "passed", "failed"]
    assert "unawaited" in said(report.results[2])
