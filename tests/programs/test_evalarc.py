"""EvalArc's `suite.toml` and `evalarc.toml`."""

import json
import shutil
from xml.etree import ElementTree

import pytest

from programs.helpers import LOCAL, corpus, metrics
from running.helpers import said

HEAD = 'schema_version = "evalarc.suite-config.v1"\nname = "nightly"\n'


def job(name="desk", candidate="bot", more=""):
    return f'\n[[jobs]]\nid = "{name}"\ntask = "support-routing"\ncandidate = "{candidate}"\nseeds = [17]\n{more}\n'


@pytest.fixture
def bots(project):
    """`bot` is right. `careless` adds a note twice in one case of four, for a score of 0.9375."""
    for name in ("bot", "careless"):
        project.cli("init", name, "--task", "support-routing", "--reference")
        shutil.rmtree(project.root / name / "evals")
    main = project.root / "careless/main.py"
    slip = 'arguments.update({"request_id": "again"} if tool == "add_note" else {})\n        if not result['
    main.write_text(main.read_text().replace("if not result[", slip))
    return project


def test_its_own_files_have_no_problems_and_run_as_they_are(bots):
    shutil.copytree(corpus(), bots.root / "arc", ignore=shutil.ignore_patterns("*.json*"))
    for name in ("suite-coding", "kv-python", "kv-javascript", "support-javascript", "suite-support"):
        bots.cli(
            "init",
            f"arc/workspace/{name}",
            "--task",
            "support-routing" if "support" in name else "durable-kv",
            "--reference",
        )
    for name in (
        "suite-support-fault",
        "../examples/workspace/kv-python",
        "../examples/workspace/kv-javascript",
        "../examples/workspace/support-javascript",
    ):
        shutil.copytree(bots.root / "careless", (bots.root / "arc/workspace" / name).resolve())
    assert bots.check("arc") == []
    report = bots.run("arc/examples/suite/suite.toml", "--output", "junit.xml", *LOCAL)
    jobs = ("coding-reference", "support-partial", "support-protected")
    assert [metrics(report, name)["score"]["value"] for name in jobs] == [1, 0.9375, 0.9375]
    assert (report.exit_code, len(report.results)) == (1, 15 + 4 + 4)
    gates = [one for one in ElementTree.parse(bots.root / "junit.xml").iter("testcase") if "gate" in one.get("name")]
    assert [(one.get("classname").split()[-1], one.find("failure") is None) for one in gates] == [
        *((name, True) for name in jobs for _ in ("score", "resolution_rate")),
        ("support-protected", False),
    ]


@pytest.mark.parametrize(
    ("gate", "exit_code"),
    [
        ("", 1),
        ("gate = { min_mean_score = 0.9 }", 1),
        ("gate = { min_mean_score = 0.9375, min_resolution_rate = 0 }", 0),
        ("gate = { min_mean_score = 0.94, min_resolution_rate = 0 }", 1),
        ('[jobs.gate]\nmin_mean_score = 0\nmin_resolution_rate = 0\nrequired_dimensions = ["scope"]', 0),
    ],
)
def test_a_jobs_gates_decide(bots, gate, exit_code):
    bots.write("suite.toml", HEAD + job(candidate="careless", more=gate))
    assert bots.run(*LOCAL).exit_code == exit_code


def test_an_error_meets_no_gate_however_low_and_later_jobs_still_run(bots):
    bots.write("broken/evalarc.toml", 'command = ["no-such-program"]')
    gate = "gate = { min_mean_score = 0, min_resolution_rate = 0 }"
    bots.write("suite.toml", HEAD + job("first", "broken", gate) + job())
    report = bots.run(*LOCAL)
    assert (report.exit_code, report.statuses) == (2, ["error"] * 4 + ["passed"] * 4)


@pytest.mark.parametrize(
    ("last", "wanted"),
    [
        (job("last", "missing"), "no folder `missing`"),
        (job("last", "unready", 'runtime.backend = "local"'), "`command` is missing"),
        (job("last"), "Docker cannot be reached"),
    ],
)
def test_no_job_starts_unless_all_can(bots, last, wanted):
    marker = bots.root / "ran"
    bots.write("first/main.py", f"open({str(marker)!r}, 'w')")
    bots.write("unready/evalarc.toml", "")
    bots.write("suite.toml", HEAD + job("first", "first", 'runtime.backend = "local"') + last)
    report = bots.run("suite.toml", "--trust-local")
    assert (report.exit_code, set(report.statuses), marker.exists()) == (2, {"error"}, False)
    assert wanted in said(report.results[0])


def test_a_file_cannot_grant_the_host_and_a_dry_run_starts_nothing(bots):
    bots.write("suite.toml", HEAD + job(more='attempts = 2\n[jobs.runtime]\nbackend = "local"') + job("boxed"))
    assert "--trust-local" in said(bots.run().results[0])
    outcome = bots.cli("run", "--dry-run", "--format", "json")
    assert outcome.exit_code == 0
    assert [(one["target"], one["calls"]) for one in json.loads(outcome.stdout)["plan"]] == [("desk", 2)] * 4 + [
        ("boxed", 1)
    ] * 4
    alone = bots.run("--target", "desk", "--trust-local")
    assert (alone.exit_code, metrics(alone, "desk")["score"]["gate"]) == (0, "held")


def test_jobs_may_be_inline_tables(bots):
    jobs = ",\n".join(f'  {{id = "{name}", task = "support-routing", candidate = "bot", seeds = [1]}}' for name in "ab")
    bots.write("any name.toml", f"{HEAD}jobs = [\n{jobs},\n]\n")
    assert [(one["target"], one["line"]) for one in bots.run(*LOCAL).results] == [("a", 4)] * 4 + [("b", 5)] * 4


MISTAKES = [
    (HEAD + job(more="atempts = 2"), "atempts"),
    (HEAD + job(more="attempts = 0"), "0"),
    (HEAD + job(more="attempts = true"), "true"),
    (HEAD + job(more="attempts = 1979-05-27"), "1979-05-27"),
    (HEAD + job(more="attempts ="), "="),
    (HEAD + job(more="[jobs.runtime]\ntrust = true"), "trust"),
    (HEAD + job(more='runtime.backend = "host"'), '"host"'),
    (HEAD + job(more="runtime = { image = 'a', timeout = inf }"), "inf"),
    (HEAD + job(more='[jobs.gate]\nrequired_dimensions = [\n  "scope", # ]\n  "basic",\n]'), '"basic"'),
    (HEAD + job(more="gate.min_mean_score = 1.5"), "1.5"),
    (HEAD + job(more="[extra]\na = 1"), "extra"),
    (HEAD + job().replace("[17]", "[17, 4, 17]"), "17"),
    (HEAD + job().replace("support-routing", "robot-evidence-review"), '"robot-evidence-review"'),
    (HEAD + job("Desk"), '"Desk"'),
    (HEAD + job() + job(candidate="careless"), '"desk"'),
    (HEAD + job().replace('id = "desk"\n', ""), "[[jobs]]"),
    (HEAD.replace("v1", "v2") + job(), '"evalarc.suite-config.v2"'),
    (HEAD + "jobs = []", '"nightly"'),
    (HEAD + 'jobs = [{id = "a", task = "durable-kv", candidate = "bot", seed = 1}]', "seed"),
]


def test_each_mistake_is_underlined_where_it_is(bots):
    for text, wanted in MISTAKES:
        bots.write("suite.toml", text)
        assert [(one["severity"], one["text"]) for one in bots.check()] == [("error", wanted)], text


def test_other_toml_files_are_left_alone(bots):
    bots.write("pyproject.toml", "[project\n")
    bots.write("bot/evalarc.toml", 'command = ["node", 3]')
    assert [(one["file"], one["text"]) for one in bots.check()] == [("bot/evalarc.toml", "3")]
