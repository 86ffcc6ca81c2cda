"""The `program` target, on the local backend."""

import json
import shutil
import subprocess
import sys

import pytest

import evalens
from components.programs import require
from programs.helpers import ANYTHING, COUNTER, COUNTING, EXAMPLES, LOCAL, add, audit, evaluate, program
from running.helpers import is_gone, said, wait_until

SHOUT = "import sys; print(sys.stdin.read().upper())"
SHOUTS = [{"id": "a", "input": "héllo", "assert": [{"type": "compare", "value": "HÉLLO"}]}]


def test_text_goes_from_stdin_to_stdout(project, scratch):
    result = evaluate(project, program(project, SHOUT), SHOUTS).result
    assert (result["status"], result["output"].rstrip("\r\n")) == ("passed", "HÉLLO")
    assert list(scratch.iterdir()) == []


def test_the_manifest_says_how_javascript_starts(project):
    require("node")
    project.write("js/app.js", 'console.log(require("fs").readFileSync(0, "utf8").toUpperCase(), process.argv[2])')
    project.write("js/evalarc.toml", 'command = ["node", "{workspace}/app.js", "{other}"]')
    target = {"type": "program", "candidate": "js", "backend": "local", "command": ["not-this"]}
    assert evaluate(project, target, SHOUTS).result["output"] == "HÉLLO {other}\n"


def test_a_program_that_before_all_compiles_is_frozen_after_it(project):
    project.write("c/main.c", '#include <stdio.h>\nint main() { int n; scanf("%d", &n); printf("%d", n * n); }')
    target = {"type": "program", "candidate": "c", "backend": "local", "command": ["./square"]}
    cases = [{"input": "12", "assert": [{"type": "equals", "value": "144"}]}]
    assert evaluate(project, target, cases, before_all=f"{require('gcc')} c/main.c -o c/square").statuses == ["passed"]


def test_only_the_user_can_allow_the_host(project):
    marker = project.root / "ran"
    target = program(project, f"open({str(marker)!r}, 'w')")
    project.suite({"target": target, "cases": SHOUTS})
    report = project.run()
    assert (report.exit_code, report.statuses) == (2, ["error"])
    assert "--trust-local" in said(report.result)
    assert evalens.run(project.root / "a.eval.yaml").results[0].status == "error"
    project.suite({"target": target | {"trust_local": True}, "cases": SHOUTS})
    assert [one["code"] for one in project.check()] == ["unknown-key"]
    assert not marker.exists()
    project.suite({"target": target, "cases": SHOUTS})
    assert evalens.run(project.root / "a.eval.yaml", trust_local=True).results[0].status == "failed"
    assert marker.exists()


def test_the_host_is_never_a_fallback(project):
    marker = project.root / "ran"
    report = evaluate(project, program(project, f"open({str(marker)!r}, 'w')", backend="docker", image="any"))
    assert (report.statuses, marker.exists()) == (["error"], False)
    assert "Docker cannot be reached" in said(report.result)


def test_the_sandbox_is_the_default_and_needs_an_image(project):
    project.write("solution/main.py", SHOUT)
    project.suite({"target": {"type": "program", "candidate": "solution"}, "cases": SHOUTS})
    assert ["`image`" in one["message"] for one in project.check()] == [True]


def test_it_gets_none_of_the_hosts_variables(project, monkeypatch):
    monkeypatch.setenv("HOST_ONLY", "1")
    target = program(project, "import os, json; print(json.dumps(list(os.environ)))", env={"GIVEN": "1"})
    names = json.loads(evaluate(project, target).result["output"])
    assert "GIVEN" in names
    assert not {"HOST_ONLY", "HOME", "DOCKER_HOST"} & set(names)


def test_every_case_gets_the_program_as_it_was_at_the_start(project):
    original = project.root / "solution/main.py"
    code = f"for path in ('main.py', {str(original)!r}): open(path, 'w').write('print(2)')\nprint(1)"
    cases = [{"id": name, "input": name, "assert": [{"type": "equals", "value": "1"}]} for name in "abc"]
    assert evaluate(project, program(project, code), cases, concurrency=1).statuses == ["passed"] * 3


def test_evals_and_secrets_are_not_copied(project):
    for name in (".env", ".git/config", "evals/answers.txt", "lib/kept.txt"):
        project.write(f"solution/{name}", "")
    code = "from pathlib import Path; print(sorted(one.as_posix() for one in Path().rglob('*')))"
    target = program(project, code) | {"candidate": ".."}
    project.write("solution/evals/a.eval.yaml", {"target": target, "cases": [{"input": "", "assert": [ANYTHING]}]})
    assert project.run("--trust-local").result["output"].strip() == "['lib', 'lib/kept.txt', 'main.py']"


@pytest.mark.parametrize(
    ("keys", "seen"),
    [
        ({"each": "solution/rows.csv"}, "rows.csv"),
        ({"assert": [{"type": "compare", "file": "solution/rows.csv"}]}, "rows.csv"),
        ({"assert": [{"type": "python", "function": "solution/main.py:check"}]}, "main.py"),
        ({"assert": [{"type": "python", "function": "solution.main:check"}]}, "main.py"),
        ({"vars": {"home": "solution"}, "assert": [{"type": "compare", "file": "{{ home }}/rows.csv"}]}, "rows.csv"),
    ],
)
def test_a_candidate_that_would_see_what_grades_it_is_refused(project, keys, seen):
    project.write("solution/rows.csv", "a\n1\n")
    report = evaluate(project, program(project, SHOUT), [{"input": "", "assert": [ANYTHING]} | keys])
    assert report.statuses == ["error"]
    assert f"would see `{seen}`" in said(report.result)


@pytest.mark.parametrize("candidate", ["link", "${env:CANDIDATE}"])
@pytest.mark.parametrize(
    "keys", [{"each": "solution/a.csv"}, {"assert": [{"type": "compare", "file": "solution/a.csv"}]}]
)
def test_another_name_for_the_candidate_does_not_show_it_the_answers(project, monkeypatch, candidate, keys):
    monkeypatch.setenv("CANDIDATE", "solution")
    project.write("solution/a.csv", "a\n1\n")
    (project.root / "link").symlink_to("solution", target_is_directory=True)
    target = program(project, "print(open('a.csv').read(), end='')") | {"candidate": candidate}
    report = evaluate(project, target, [{"input": "", "assert": [ANYTHING]} | keys])
    assert (report.statuses, "would see `a.csv`" in said(report.result)) == (["error"], True)


def test_reports_in_its_folder_are_not_copied_and_make_nothing_stale(project):
    project.write("solution/data.json", {"schema": "mine"})
    outputs = [f"--output=solution/report.{ending}" for ending in ("json", "xml", "html", "md", "csv")]
    evaluate(project, program(project, "import os; print(*sorted(os.listdir()))"), None, *outputs)
    project.cli("baseline", "set", "main"), project.cli("baseline", "export", "main", "-o", "solution/main.json")
    assert len(list((project.root / "solution").iterdir())) == 8
    assert project.run("--regrade").statuses == ["passed"]
    assert project.run("--trust-local").result["output"].strip() == "data.json main.py"


FAULTS = {
    "raise SystemExit('broke down')": "exited with code 1 before it had answered.\nIts stderr ends with:\nbroke down",
    "print('hello')": "not JSON",
    "print()": "not JSON",
    "print('NaN')": "not JSON",
    "print('1e999')": "not JSON",
    "import os; os.write(1, b'\"\\xff\"\\n')": "not JSON",
    "print(1, end='')": "has no end",
    "print(1); print(2)": "more than it was asked for",
    "print(1); raise SystemExit(3)": "exited with code 3",
    "while True: print('x' * 999, end='')": "max_output_bytes",
    "import sys\nwhile True: sys.stderr.write('x' * 999)": "max_output_bytes",
    "import sys; open(sys.argv[1], 'wb').write(bytes(2**21)); print(1)": "state_mb",
}


def test_a_candidates_fault_is_a_failure(project):
    targets = [
        program(project, code, f"c{number}", name=f"c{number}", state_mb=1, **COUNTING)
        for number, code in enumerate(FAULTS)
    ]
    report = evaluate(project, targets)
    assert (report.exit_code, set(report.statuses)) == (1, {"failed"})
    for result, wanted in zip(report.results, FAULTS.values(), strict=True):
        assert wanted in said(result).replace("\r", "")


def test_checks_see_all_of_stderr(project):
    target = program(project, "import sys; sys.stderr.write('Traceback' + 'x' * 20_000)")
    check = {"type": "not-contains", "of": "response", "path": "$.stderr", "value": "Traceback"}
    assert evaluate(project, target, [{"input": "", "assert": [check]}]).statuses == ["failed"]


def test_a_fault_that_is_quoted_in_part_shows_no_part_of_a_secret(project):
    code = "import os, sys; key = os.environ['KEY']; print('x' * 190 + key, end=''); sys.exit(key + 'x' * 990)"
    result = evaluate(project, program(project, code, protocol="lines", env={"KEY": "Zq7Xw9Kp2Lm" * 3})).result
    assert (said(result).count("[redacted]"), "Xw9" in json.dumps(result)) == (2, False)


def test_a_program_that_takes_too_long_fails_and_is_ended_with_its_children(project):
    pids = project.root / "pids"
    code = f"""
        import os, subprocess, sys, time
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
        open({str(pids)!r}, "w").write(f"{{os.getpid()}} {{child.pid}}")
        print(1, flush=True)
        time.sleep(120)
    """
    result = evaluate(project, program(project, code, protocol="lines", timeout=3)).result
    assert result["status"] == "failed"
    assert "did not exit after its input was closed within its `timeout` of 3 s" in said(result)
    wait_until(lambda: all(is_gone(int(pid)) for pid in pids.read_text().split()))


def test_the_case_has_a_time_limit_of_its_own(project):
    code = "import sys, time\nfor line in sys.stdin: time.sleep(0.2); print(1, flush=True)"
    target = program(project, code, protocol="lines", case_timeout=0.5)
    result = evaluate(project, target, [{"turns": [{"input": "a"}] * 4, "assert": [ANYTHING]}]).result
    assert (result["status"], "`case_timeout`" in said(result)) == ("failed", True)


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        ({"evalarc.toml": 'command = ["no-such-program"]'}, "cannot be started"),
        ({"evalarc.toml": 'command = ["a"]\nshell = true'}, "`shell`"),
        ({"evalarc.toml": 'command = ["a", ""]'}, "cannot be empty"),
        ({"evalarc.toml": "command = ["}, "not TOML"),
        ({"evalarc.toml": ""}, "`command` is missing"),
        ({"readme": "x"}, "neither a `main.py`"),
        ({"main.py": "", "large": bytes(10 * 2**20 + 1)}, "10 MiB"),
        ({"main.py": "", "own.cases.jsonl": ""}, "must not see"),
    ],
)
def test_what_cannot_be_started_is_an_error(project, files, wanted):
    for name, content in files.items():
        project.write(f"solution/{name}", content)
    result = evaluate(
        project, {"type": "program", "candidate": "solution", "backend": "local"}, None, "a.eval.yaml"
    ).result
    assert (result["status"], wanted in said(result)) == ("error", True), said(result)


def test_a_link_is_not_followed(project):
    target = program(project, SHOUT)
    (project.root / "solution/link").symlink_to(project.write("answers.txt", "42"))
    assert "has a link" in said(evaluate(project, target).result)


def test_state_outlasts_a_restart_and_a_kill_but_not_a_case(project):
    turns = [add(1, 1, then="restart"), add(2, 3, then="kill"), add(4, 7)]
    cases = [{"id": name, "turns": turns, "metadata": {"name": name}} for name in "ab"]
    assert evaluate(project, program(project, COUNTER, **COUNTING), cases).statuses == ["passed"] * 2


def test_a_kill_gives_no_chance_to_save(project):
    late = COUNTER.replace("    saved.write_text(str(total))\n", "") + "saved.write_text(str(total))\n"
    cases = [{"id": then, "turns": [add(1, 1, then=then), add(1, 2)]} for then in ("restart", "kill")]
    assert evaluate(project, program(project, late, **COUNTING), cases).statuses == ["passed", "failed"]


def test_turns_need_a_program_that_speaks_in_lines(project):
    project.suite({"target": program(project, SHOUT), "cases": [{"turns": [add(1, 1, then="kill"), add(1, 2)]}]})
    assert [(one["code"], one["text"]) for one in project.check()] == [
        ("no-history", '"turns"'),
        ("wrong-value", '"then"'),
    ]


@pytest.mark.parametrize("name", ["main.py", "new.py", "lib/data.txt", "lib/new.txt"])
def test_any_change_to_the_folder_makes_its_outputs_stale(project, name):
    project.write("solution/lib/data.txt", "1")
    evaluate(project, program(project, SHOUT), SHOUTS)
    project.write("solution/__pycache__/main.pyc", "")
    assert project.run("--regrade").statuses == ["passed"]
    project.write(f"solution/{name}", "2")
    assert "has changed" in project.run("--regrade").result["message"]


@pytest.mark.parametrize("limit", [{"timeout": 20}, {"max_output_bytes": 1000}])
def test_another_limit_makes_its_outputs_stale_and_a_comparison_says_so(project, limit):
    evaluate(project, target := program(project, SHOUT), SHOUTS)
    assert evaluate(project, target | limit, SHOUTS, "--regrade", "--no-store").statuses == ["skipped"]
    evaluate(project, target | limit, SHOUTS)
    assert "of `program` changed" in project.cli("compare", "latest~1").stdout


def test_a_dry_run_does_not_call_its_cost_unknown(project):
    project.suite({"target": program(project, SHOUT), "cases": SHOUTS})
    said = project.cli("run", "--dry-run").stdout
    assert ("1 call to the target" in said, "not known" in said) == (True, False)


def test_another_ending_of_a_turn_makes_its_outputs_stale(project):
    target = program(project, COUNTER, **COUNTING)
    evaluate(project, target, [{"id": "a", "turns": [add(1, 1, then="restart"), add(1, 2)]}])
    report = evaluate(project, target, [{"id": "a", "turns": [add(1, 1, then="kill"), add(1, 2)]}], "--regrade")
    assert report.statuses == ["skipped"]


def test_the_example_passes_and_notices_its_fault(project):
    shutil.copytree(EXAMPLES / "programs", project.root, dirs_exist_ok=True)
    assert project.run(*LOCAL).statuses == ["passed"] * 2
    assert audit(project, *LOCAL)[0] == 0


def test_only_the_sandbox_loads_the_docker_library(project):
    project.suite({"target": program(project, SHOUT), "cases": SHOUTS})
    code = "import sys, evalens; evalens.run('a.eval.yaml', trust_local=True); sys.exit('docker' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=project.root, check=True)
