"""Each limit of the sandbox, on a real engine. The candidates only look at themselves."""

import json
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing

import docker
import psutil
import pytest

from components.programs import require
from programs import engine
from programs.engine import EMPTY, NODE, PYTHON
from programs.helpers import ANYTHING, COUNTER, COUNTING, add, audit, evaluate, program
from running.helpers import said, wait_until

SLEEPER = "import time; time.sleep(600)"


@pytest.fixture(scope="module")
def address():
    for name in ("dockerd", "node"):
        require(name)
    try:
        with engine.daemon() as address:
            engine.make_images(address)
            yield address
    except engine.NoEngine as error:
        # Unlike a skip, this passes in CI, on a machine that allows no containers. The summary shows the log.
        pytest.xfail(str(error))


@pytest.fixture(autouse=True)
def api(address, scratch, monkeypatch):
    """Afterwards, no container and no folder is left."""
    monkeypatch.setenv("DOCKER_HOST", address)
    with closing(docker.APIClient(address)) as api:
        yield api
        left = api.containers(all=True)
        for container in left:
            api.remove_container(container, force=True)
    assert (left, list(scratch.glob("evalens-*"))) == ([], [])


def boxed(project, code, folder="solution", **settings):
    return program(project, code, folder, **{"backend": "docker", "image": PYTHON, "timeout": 60, **settings})


def told(project, code, **settings):
    """The JSON that a candidate prints."""
    result = evaluate(project, boxed(project, code, **settings)).result
    assert result["status"] == "passed", said(result)
    return json.loads(result["output"])


def start_run(project, api):
    """A run in a process of its own, once its candidate is running."""
    project.suite({"target": boxed(project, SLEEPER, timeout=600), "cases": [{"input": "", "assert": [ANYTHING]}]})
    run = subprocess.Popen([sys.executable, "-m", "evalens", "run"], cwd=project.root, stdout=subprocess.DEVNULL)
    wait_until(api.containers)
    return run


def test_it_has_no_privileges_and_can_write_only_its_state_and_tmp(project):
    code = """
        import errno, json, os
        def write(path):
            try:
                open(path, "w").close()
                return "written"
            except OSError as error:
                return errno.errorcode[error.errno]
        status = dict(line.split(":", 1) for line in open("/proc/self/status"))
        print(json.dumps({
            "is root": 0 in (os.getuid(), os.getgid(), *os.getgroups()),
            **{name: int(status[name], 16) for name in ("CapEff", "CapBnd", "NoNewPrivs")},
            **{path: write(path) for path in ("/new", "/candidate/main.py", "/state/new", "/tmp/new")},
        }))
    """
    assert told(project, code) == {
        "is root": False,
        "CapEff": 0,
        "CapBnd": 0,
        "NoNewPrivs": 1,
        "/new": "EROFS",
        "/candidate/main.py": "EROFS",
        "/state/new": "written",
        "/tmp/new": "written",
    }


def test_it_has_no_network(project):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = f"""
            import json, socket
            is_refused = socket.socket().connect_ex({listener.getsockname()!r}) != 0
            print(json.dumps([[name for _, name in socket.if_nameindex()], is_refused]))
        """
        assert told(project, code) == [["lo"], True]


def test_nothing_of_the_host_and_no_expected_value_enters_it(project, monkeypatch, tmp_path):
    monkeypatch.setenv("HOST_ONLY", "from-the-host")
    # The SDK would pass these on by itself.
    (tmp_path / "config.json").write_text('{"proxies": {"default": {"noProxy": "from-the-host"}}}')
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    project.write("solution/.env", "KEY=from-the-host")
    code = """
        import os, pathlib, sys
        files = [one for top in ("/candidate", "/state", "/tmp") for one in pathlib.Path(top).rglob("*")]
        print(sys.argv, sys.stdin.read(), os.environ, [one.read_text() for one in files])
    """
    case = {"input": "the-input", "expected": "the-answer", "assert": [{"type": "not-contains"}]}
    result = evaluate(project, boxed(project, code, env={"GIVEN": "on-purpose"}), [case]).result
    assert result["status"] == "passed"
    assert [text in result["output"] for text in ("the-input", "on-purpose", "from-the-host")] == [True, True, False]


def test_memory_is_limited(project):
    code = "data = b'x' * (100 * 2**20)"
    report = evaluate(project, [boxed(project, code, name=str(size), memory_mb=size) for size in (48, 256)])
    assert report.statuses == ["failed", "passed"]
    assert "`memory_mb` of 48" in said(report.results[0])


def test_processes_are_limited(project):
    code = """
        import os, time
        made = 0
        try:
            for made in range(30):
                if os.fork() == 0:
                    time.sleep(60)
        except BlockingIOError:
            print(made)
    """
    assert told(project, code, processes=12) == 11


def test_cpu_is_limited(project):
    code = """
        import pathlib, time
        while time.process_time() < 0.2:
            pass
        stats = [one for name in ("cpu.stat", "cpu*/cpu.stat") for one in pathlib.Path("/sys/fs/cgroup").glob(name)]
        print(dict(line.split() for line in stats[0].open())["nr_throttled"])
    """
    assert told(project, code, cpus=0.1) > 0


def test_time_output_and_state_are_limited(project):
    filler = "import time\nfor n in range(3): open(f'/state/{n}', 'wb').write(bytes(2**20))\ntime.sleep(600)"
    targets = [
        boxed(project, SLEEPER, "a", name="timeout", timeout=0.5),
        boxed(project, "while True: print('x' * 999)", "b", name="max_output_bytes"),
        boxed(project, filler, "c", name="state_mb", state_mb=2),
    ]
    for result in evaluate(project, targets).results:
        assert (result["status"], f"`{result['target']}`" in said(result)) == ("failed", True), said(result)


def test_a_large_input_is_no_trouble_whether_or_not_it_is_read(project):
    targets = [
        boxed(project, "import sys; print(len(sys.stdin.read()))", "a", name="reads"),
        boxed(project, "print(2_000_000)", "b", name="ignores"),
    ]
    case = {"input": "x" * 2_000_000, "assert": [{"type": "number", "value": 2_000_000}]}
    assert evaluate(project, targets, [case]).statuses == ["passed"] * 2


def test_only_the_state_folder_outlasts_a_restart_or_a_kill(project):
    late = COUNTER.replace("    saved.write_text(str(total))\n", "") + "saved.write_text(str(total))\n"
    targets = [
        boxed(project, COUNTER, "a", name="right", **COUNTING),
        boxed(project, late, "b", name="late", **COUNTING),
        boxed(project, COUNTER, "c", name="tmp", protocol="lines", command=["python3", "main.py", "/tmp/total"]),
    ]
    cases = [{"id": then, "turns": [add(1, 1, then=then), add(1, 2)]} for then in ("restart", "kill")]
    passed = [
        (one["case"], one["target"]) for one in evaluate(project, targets, cases).results if one["status"] == "passed"
    ]
    assert passed == [("restart", "right"), ("restart", "late"), ("kill", "right")]


def test_a_compiled_program_needs_nothing_in_the_image(project):
    source = project.write("main.c", '#include <stdio.h>\nint main() { int n; scanf("%d", &n); printf("%d", n * n); }')
    project.write("c/evalarc.toml", 'command = ["./square"]')
    subprocess.run([require("gcc"), "-static", source, "-o", project.root / "c/square"], check=True)
    case = {"input": "12", "assert": [{"type": "equals", "value": "144"}]}
    assert evaluate(project, {"type": "program", "candidate": "c", "image": EMPTY}, [case]).statuses == ["passed"]


def test_the_environments_fault_is_an_error_and_the_candidates_is_not(project):
    targets = [
        boxed(project, "", name="no image", image="evalens-test/missing:1"),
        boxed(project, "", name="no interpreter", image=EMPTY),
        boxed(project, "raise SystemExit(127)", "other", name="exits as a shell would"),
    ]
    report = evaluate(project, targets)
    assert report.statuses == ["error", "error", "failed"]
    assert "docker pull evalens-test/missing:1" in said(report.results[0])
    assert "`python3` cannot be started" in said(report.results[1])


def test_the_image_is_fixed_for_the_run_and_recorded(project, api, address):
    api.tag(PYTHON, "evalens-test/moving", "1")
    retag = f"import docker; docker.APIClient('{address}').tag('{EMPTY}', 'evalens-test/moving', '1')"
    project.write("retag.py", retag)
    cases = [{"id": name, "input": name, "assert": [ANYTHING]} for name in "ab"]
    target = boxed(project, "", image="evalens-test/moving:1")
    report = evaluate(project, target, cases, "--output", "run.json", after_each=f'"{sys.executable}" retag.py')
    assert report.statuses == ["passed"] * 2
    assert api.inspect_image(PYTHON)["Id"] in (project.root / "run.json").read_text()
    assert "the image has changed" in project.run("--regrade")["a"]["message"]


def test_a_cancel_ends_its_containers(project, api):
    run = start_run(project, api)
    (container,) = api.containers()
    settings = api.inspect_container(container)["HostConfig"]
    # With no bridge on this engine, the default network would look the same from inside.
    assert (settings["NetworkMode"], settings["AutoRemove"]) == ("none", True)
    assert container["Labels"]["evalens.owner"].split("-")[1] == str(run.pid)
    run.send_signal(signal.SIGINT)
    assert run.wait(60) == 2


def test_a_container_that_someone_else_stops_is_no_fault_of_the_candidates(project, api):
    run = start_run(project, api)
    api.kill(api.containers()[0])
    assert run.wait(60) == 2


def test_a_killed_runner_leaves_no_container(project, api, scratch):
    run = start_run(project, api)
    run.kill()
    run.wait()
    wait_until(lambda: not api.containers(all=True) and not list(scratch.glob("evalens-*")))


def test_what_a_crash_left_is_swept_and_a_live_ones_is_not(project, api):
    run = start_run(project, api)
    assert evaluate(project, boxed(project, "", "other")).statuses == ["passed"]
    assert len(api.containers()) == 1
    (janitor,) = psutil.Process(run.pid).children()
    janitor.kill()
    run.kill()
    run.wait()
    assert "left 1 of its containers" in project.cli("doctor").stdout
    assert evaluate(project, boxed(project, "", "other")).statuses == ["passed"]


def test_both_packs_run_as_evalarc_jobs_and_two_languages_do_not_match(project):
    job = '[[jobs]]\nid = "{0}"\ntask = "{0}"\ncandidate = "{0}"\nseeds = [17]\nruntime.image = "{1}"\n'
    for language, image in (("python", PYTHON), ("javascript", NODE)):
        for task in ("durable-kv", "support-routing"):
            shutil.rmtree(project.root / task, ignore_errors=True)
            project.cli("init", task, "--task", task, "--language", language, "--reference")
        jobs = job.format("durable-kv", image) + job.format("support-routing", image)
        project.write("suite.toml", f'schema_version = "evalarc.suite-config.v1"\nname = "n"\n{jobs}')
        report = project.run("suite.toml", "--sample", "6")
        assert (report.exit_code, report.statuses) == (0, ["passed"] * 6)
    outcome = project.cli("compare", "latest~1", "latest", "--strict")
    assert (outcome.exit_code != 0, "image" in outcome.stdout, "command" in outcome.stdout) == (True, True, True)


def test_an_audit_runs_in_the_sandbox(project):
    fault = {"name": "forgets", "patch": [{"file": "main.py", "old": "saved.exists()", "new": "False"}]}
    cases = [{"turns": [add(1, 1, then="kill"), add(1, 2)]}]
    project.suite({"target": boxed(project, COUNTER, **COUNTING), "controls": {"faults": [fault]}, "cases": cases})
    code, trials = audit(project)
    assert (code, trials["forgets"]["outcome"]) == (0, "detected")


def test_doctor_looks_for_the_program_in_the_image(project):
    project.write("js/evalarc.toml", 'command = ["node", "main.js"]')
    outcomes = [project.cli("doctor", "--candidate", "js", "--image", image) for image in (NODE, PYTHON, "none:1")]
    assert [one.exit_code for one in outcomes] == [0, 1, 1]
    assert "has no `node`" in outcomes[1].stdout
    assert "docker pull none:1" in outcomes[2].stdout
