"""`run --shard`, and merging shards with `evalens report`."""

import pytest

from history.helpers import VALIDATOR, case, commit, data, refusal, suite
from support.servers import rules, says


def shards(project, total, *flags):
    return [data(project, "run", "--shard", f"{n}/{total}", "-o", f"out/{n}.json", *flags) for n in range(1, total + 1)]


def numbered(count, **keys):
    return suite(*(case(f"c{n}", input="ok" if n % 4 else "no") for n in range(count)), **keys)


def test_merged_shards_are_the_run_of_one_machine(project, serve):
    project.write("rows.csv", "text,label\n" + "".join(f"{n % 3},{n % 2}\n" for n in range(12)))
    rows = case("t", {"type": "equals", "value": "{{ label }}", "label": "class"}, input="{{ text }}", each="rows.csv")
    judged = case("j", {"type": "judge", "value": ["Is kind.", "Is brief."], "label": "tone"}, repeat=2)
    metrics = {"pass_rate": {"min": 0.3}, "class": {"confusion": True}, "tone": {"min": 1}}
    targets = [{"type": "echo", "name": name} for name in "xy"]
    project.suite(suite(rows, judged, target=targets, metrics=metrics, judge=serve(rules(True)).openai()))
    project.write("b.eval.yaml", numbered(8, metrics={"pass_rate": {"min": 0.75}}))
    whole, parts = data(project, "run"), shards(project, 3)
    assert all(part["results"] for part in parts)
    assert {one["gate"] for part in parts for one in part["summary"]["metrics"]} == {None, "not judged"}
    merged = data(project, "report", "out/3.json", "out/1.json", "out/2.json")
    VALIDATOR.validate(merged)
    assert merged["summary"] | {"seconds": 0} == whole["summary"] | {"seconds": 0}
    assert [one["fingerprint"] for one in merged["results"]] == [one["fingerprint"] for one in whole["results"]]
    assert (merged["run"]["shard"], project.cli("report", "out").exit_code) == (None, 0)


def test_a_gate_is_missed_on_the_merged_run_and_never_holds_over_a_broken_case(project):
    written = numbered(20, metrics={"pass_rate": {"min": 0.8}})
    shards(project.suite(written), 2)
    assert project.cli("report", "out").exit_code == 1
    written["cases"].append(case("rows", each="missing.csv"))
    shards(project.suite(written | {"metrics": {"pass_rate": {"min": 0.5}}}), 2)
    for summary in (data(project, "report", "out")["summary"], project.run().summary):
        assert (summary["exit_code"], summary["metrics"][0]["gate"]) == (2, "undecided")


def test_a_case_stays_in_its_shard_as_others_are_added(project):
    def placed(count):
        parts = shards(project.suite(numbered(count)), 4, "--no-store")
        return {one["case"]: index for index, part in enumerate(parts) for one in part["results"]}

    few, many = placed(10), placed(40)
    assert (len(few), len(many)) == (10, 40) and few.items() <= many.items()


def test_an_empty_shard_is_fine_but_a_run_that_checked_nothing_is_not(project):
    parts = shards(project.suite(suite(case("ok"))), 3)
    assert [part["summary"]["exit_code"] for part in parts] == [0, 0, 0]
    assert [project.cli("runs").stdout.count(f" {word}  ") for word in ("empty", "error")] == [2, 0]
    assert data(project, "report", "out")["summary"]["passed"] == 1
    shards(project.suite(suite(case("ok", skip="Slow."))), 3)
    assert project.cli("report", "out").exit_code == 2


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["out/1.json"], "missing: 2/3, 3/3"),
        (["latest"], "missing: 1/3, 2/3"),
        (["out", "out/2.json"], "given more than once: 2/3"),
        (["out/1.json", "out/2.json", "half.json"], "one has 2 shards, and one 3"),
        (["out", "whole.json"], "not all of these were run with `--shard`"),
    ],
)
def test_a_missing_repeated_or_foreign_shard_is_an_error(project, names, cause):
    project.suite(numbered(6)).run("-o", "whole.json"), project.run("--shard", "1/2", "-o", "half.json")
    shards(project, 3)
    for command in (["report"], ["baseline", "set", "main"], ["proof", "bundle"]):
        assert cause in refusal(project, *command, *names)


@pytest.mark.parametrize(
    ("change", "what"),
    [
        (commit, "commits"),
        (lambda project: project.suite(numbered(7)), "cases"),
        (lambda project: project.suite(numbered(6) | {"assert": [{"type": "length", "min": 1}]}), "cases"),
        (lambda project: project.suite(numbered(6, before_all="echo")), "targets"),
        (lambda project: project.suite(numbered(6, metrics={"score": {"min": 0.1}})), "gates"),
    ],
)
def test_shards_of_different_code_are_not_merged(project, change, what):
    commit(project.suite(numbered(6)))
    project.run("--shard", "1/2", "-o", "out/1.json")
    change(project)
    project.run("--shard", "2/2", "-o", "out/2.json")
    assert f"their {what} differ" in refusal(project, "report", "out")


def test_shards_that_ran_different_files_are_not_merged(project):
    project.suite(numbered(6, target={"type": "python", "function": "app.py:answer"}))
    for number in (1, 2):
        project.write("app.py", f"def answer(text): return 'ok {number}'")
        project.run("--shard", f"{number}/2", "-o", f"out/{number}.json")
    assert "their `app.py` differs" in refusal(project, "report", "out")


@pytest.mark.parametrize(("keys", "flags"), [({"budget_usd": 6}, []), ({"budget_usd": 99}, ["--budget", 6])])
def test_the_shards_together_keep_to_the_budget(project, serve, keys, flags):
    # Each call costs $1.
    target = serve(says("ok")).openai(price={"input": 0, "output": 200_000}, max_tokens=5)
    shards(project.suite(numbered(12, target=target, **keys)), 3, *flags)
    summary = data(project, "report", "out")["summary"]
    assert 4 <= summary["cost_usd"] <= 6 and summary["exit_code"] == 2 and "budget" in summary["stopped"]
    shards(project, 3, "--budget", 12)
    assert data(project, "report", "out")["summary"]["passed"] == 12
