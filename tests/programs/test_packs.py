"""The task packs, and `evalens init --task`."""

import json
from pathlib import Path

import pytest
import yaml

from components.programs import require
from programs.helpers import LOCAL, audit, corpus, metrics

WORKSPACES = [(task, language) for task in ("durable-kv", "support-routing") for language in ("python", "javascript")]
FAULTS = {"durable-kv": 8, "support-routing": 7}


def init(project, task, language, *flags):
    """The workspace's suite, and where it is."""
    if language == "javascript":
        require("node")
    assert project.cli("init", "work", "--task", task, "--language", language, *flags).exit_code == 0
    name = f"work/evals/{task}.eval.yaml"
    return yaml.safe_load((project.root / name).read_text()), name


def with_seeds(suite, *seeds):
    return suite | {"cases": [case | {"seeds": list(seeds)} for case in suite["cases"]]}


@pytest.mark.parametrize(("task", "language"), WORKSPACES)
def test_every_verdict_is_the_same_as_evalarcs(project, task, language):
    """JavaScript, which is slower to start, gets one of the three seeds."""
    expected = json.loads((corpus() / "expected-verdicts.json").read_text())[task]
    suite, name = init(project, task, language)
    reference = suite["target"] | {"candidate": "reference"}
    faults = [reference | {"name": one["name"], "patch": one["patch"]} for one in suite.pop("controls")["faults"]]
    suite["target"] = [suite["target"] | {"name": "starter"}, reference | {"name": "reference"}, *faults]
    seeds = (17, 41, 97) if language == "python" else (41,)
    project.write(name, with_seeds(suite, *seeds))
    report = project.run("--tag", "standard", "--no-store", *LOCAL)
    found = {}
    for result in report.results:
        checks = {}
        for one in result["assertions"]:
            checks[one["label"]] = checks.get(one["label"], True) and one["status"] == "passed"
        case = result["case"].removeprefix("standard[").removesuffix("]")
        found.setdefault(result["target"], {})[case] = {"status": result["status"], "checks": checks}
    assert found == {
        candidate: {case: one for case, one in verdicts["cases"].items() if int(case.split("/")[0]) in seeds}
        for candidate, verdicts in expected.items()
    }
    for candidate, verdicts in expected.items():
        assert round(metrics(report, candidate)["score"]["value"], 8) == verdicts["score"]


@pytest.mark.parametrize(("task", "language"), WORKSPACES)
def test_the_reference_passes_and_every_fault_is_detected(project, task, language):
    suite, name = init(project, task, language)
    assert project.check() == []
    project.write(name, with_seeds(suite, 5))
    code, trials = audit(project, *LOCAL)
    assert (code, [one["outcome"] for one in trials.values()]) == (0, ["passed"] + ["detected"] * FAULTS[task])


HOLES = {
    "python": [
        ("store.commit([[key, value]])", "store.apply([[key, value]])", "sigkill-after-cas"),
        (
            "(left, sort_keys=True) == json.dumps(right, sort_keys=True)",
            "(left) == json.dumps(right)",
            "cas-ignores-key-order",
        ),
        ("handle(store, json.loads(line))", "handle(store, json.loads(line, parse_float=str))", "decimal-numbers"),
    ],
    "javascript": [
        ("BigInt(token).toString()", "BigInt(value).toString()", "large-integers"),
        ("BigInt(token).toString()", "BigInt(value).toString()", "cas-large-integers"),
        ("value.toExponential()", "value", "cas-one-is-not-one-point-zero"),
        ("data.get(keyOf(request));", "Object.fromEntries(data)[keyOf(request)];", "keys-of-javascript-objects"),
    ],
}


@pytest.mark.parametrize("language", HOLES)
def test_the_extended_cases_catch_what_the_standard_ones_let_through(project, language):
    suite, name = init(project, "durable-kv", language, "--reference")
    file = "main.py" if language == "python" else "main.js"
    suite["target"] = [
        suite["target"] | {"name": case, "patch": [{"file": file, "old": old, "new": new}]}
        for old, new, case in HOLES[language]
    ]
    project.write(name, with_seeds(suite, 17))
    failed = {
        (one["target"], one["case"])
        for one in project.run("--tag", "extended", *LOCAL).results
        if one["status"] == "failed"
    }
    assert {(case, f"extended[17/{case}]") for *_, case in HOLES[language]} <= failed


def test_init_needs_neither_node_nor_docker(project, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert project.cli("init", "a/b", "--task", "durable-kv", "--language", "javascript").exit_code == 0
    assert sorted(one.name for one in (project.root / "a/b").iterdir()) == [
        "TASK.md",
        "evalarc.toml",
        "evals",
        "main.js",
    ]
    assert "image: node:22-slim" in (project.root / "a/b/evals/durable-kv.eval.yaml").read_text()


@pytest.mark.parametrize("make", [Path.mkdir, Path.touch, lambda path: path.symlink_to("nowhere")])
def test_init_refuses_a_destination_that_is_there(project, make):
    make(project.root / "work")
    outcome = project.cli("init", "work", "--task", "durable-kv")
    assert (outcome.exit_code, "already there" in outcome.stderr) == (2, True)
    assert [one.name for one in project.root.rglob("*")] == ["work"]


@pytest.mark.parametrize("trouble", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_init_leaves_nothing_behind_if_it_cannot_finish(project, monkeypatch, trouble):
    write = Path.write_bytes

    def fail_late(path, content):
        assert list((project.root / "work").iterdir()) == []
        if path.name == "cases.py":
            raise trouble
        write(path, content)

    monkeypatch.setattr(Path, "write_bytes", fail_late)
    assert project.cli("init", "work", "--task", "durable-kv").exit_code != 0
    assert list(project.root.iterdir()) == []
