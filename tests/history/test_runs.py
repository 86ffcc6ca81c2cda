"""`evalens runs`, and `run --failed` and `--resume`."""

import asyncio
import json
import re
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from evalens.project.loading import load
from evalens.project.workspace import Workspace
from evalens.runner.options import Options, Selection
from evalens.runner.run import Run
from evalens.runner.selection import select
from evalens.runner.warm import Runner
from history.helpers import case, commit, contains, data, refusal, run_ids, suite
from support.servers import HANG, Reply, rules, says

PRICE = {"input": 0, "output": 200_000}


def click(project, name):
    """Runs one case with the options that the editor's runner gets."""

    async def work():
        options = Options(store=True)
        suites = select(load(Workspace([project.root]), [project.root]), Selection(cases=(name,)), options)
        async with Runner() as runner:
            await Run(runner, suites, options, lambda result: None).execute()

    asyncio.run(work())


def test_runs_are_listed_in_pages_and_found_by_prefix_or_position(project):
    assert "No runs" in project.cli("runs").stdout
    assert not (project.root / ".evalens").exists()
    project.suite(suite(case("ok"), case("bad")))
    ids = [data(project, "run")["run"]["id"] for _ in range(5)][::-1]
    assert [run_ids(project, "--limit", 2, "--page", page) for page in (1, 3, 4)] == [ids[:2], ids[4:], []]
    listing = project.cli("runs", "list", "--limit", 2).stdout
    assert "1 passed, 1 failed" in listing and "3 older runs: --page 2" in listing
    for name, wanted in [("latest", 0), ("latest~4", 4), (ids[2], 2), (ids[3][:8].upper(), 3)]:
        assert data(project, "runs", "show", name)["run"]["id"] == ids[wanted]
    for name in ("latest~5", "%", "", "zz"):
        assert "There is no run" in refusal(project, "runs", "show", name)


def test_an_ambiguous_prefix_deletes_nothing(project, monkeypatch):
    ids = iter(["abc1", "abc2"])
    monkeypatch.setattr("evalens.runner.run.token_hex", lambda _: next(ids))
    project.suite(suite(case("ok"))).run(), project.run()
    assert "2 runs start with `abc`" in refusal(project, "runs", "delete", "abc1", "abc")
    assert run_ids(project) == ["abc2", "abc1"]


def test_a_folder_comes_before_a_run_whose_id_starts_with_its_name(project, monkeypatch):
    monkeypatch.setattr("evalens.runner.run.token_hex", lambda _: "abc1")
    project.suite(suite(case("ok"))).run()
    project.suite(suite(case("bad"))).run("--no-store", "--shard", "1/1", "-o", "a/1.json")
    assert [project.cli("report", name).exit_code for name in ("a", "ab")] == [1, 0]


def test_a_killed_run_is_listed_with_what_it_spent(project, serve):
    written = suite(case("a"), case("b"), target=serve(says("ok")).openai(price=PRICE))
    project.suite(written).write("b.eval.yaml", written)
    spent = project.run().summary["cost_usd"]
    with closing(sqlite3.connect(project.root / ".evalens/evalens.db")) as database, database:
        # What a kill leaves of the second suite.
        database.execute("DELETE FROM summaries WHERE suite = 'b.eval.yaml'")
    (listed,) = data(project, "runs")["runs"]
    assert listed["summary"]["stopped"] and listed["summary"]["cost_usd"] == spent > 0


def test_a_stored_run_is_reported_as_it_was_live(project, serve):
    checks = [{"type": "judge", "value": ["Is kind.", "Is brief."], "label": "tone"}, contains("ok", label="word")]
    written = suite(
        case("ok", *checks, repeat=2, tags=["a"], metadata={"n": 1}),
        case("known", xfail="Not yet."),
        case("later", skip="Slow."),
        {"id": "rows", "each": "rows.csv", "input": "{{ text }}", "assert": [{"type": "equals", "value": "ok"}]},
        judge=serve(rules(True)).openai(price=PRICE),
        metrics={"pass_rate": {"min": 0.5}, "tone": {}},
    )
    project.write("rows.csv", "text\nok\nno\n")
    live, stored = data(project.suite(written), "run", "-o", "run.json"), data(project, "report")
    assert data(project, "report", "run.json") == live
    stored["summary"]["seconds"] = live["summary"]["seconds"]
    assert stored == live


def test_a_run_records_its_commit_its_fingerprints_and_its_conditions(project):
    assert data(project.suite(suite(case("ok"))), "run")["run"]["commit"] is None
    head = commit(project)
    first = data(project, "run")
    assert first["run"]["commit"] == {"id": head, "branch": "trunk", "is_dirty": False}
    project.suite(suite(case("ok", contains("o")), target={"type": "echo", "name": "echo"}, before_all="echo"))
    project.run("--no-judge", "--budget", 2)
    second = data(project, "runs", "show")
    assert (
        second["run"]["commit"]["is_dirty"]
        and f"commit {head[:8]}+, branch trunk" in project.cli("runs", "show").stdout
    )
    assert (second["run"]["conditions"]["judging"], second["run"]["options"]) == ("off", {"budget_usd": 2})
    assert first["results"][0]["fingerprint"] != second["results"][0]["fingerprint"]
    assert first["suites"][0]["targets"] != second["suites"][0]["targets"]


@pytest.mark.parametrize("format", ["terminal", "markdown", "github"])
@pytest.mark.parametrize("repeat", [{}, {"repeat": 2, "min_passes": 1}])
def test_a_report_that_lists_no_passes_still_counts_them_and_lists_flaky_ones(project, serve, format, repeat):
    cases = [case("once", **repeat), case("good"), case("bad", contains("x")), case("later", skip="Slow.")]
    project.suite(suite(*cases, target=serve("no", "ok").http())).run("--concurrency", 1, "-o", "run.json")
    stored, whole = (project.cli("report", name, "--format", format).stdout for name in ("latest", "run.json"))
    assert re.sub(r" in [\d.]+ s", "", stored) == re.sub(r" in [\d.]+ s", "", whole)
    assert ("1 flaky" in stored) == bool(repeat) and "once" in stored


def test_a_click_is_not_the_latest_run_and_is_listed_only_on_request(project):
    click(project.suite(suite(case("ok"), case("bad"))), "ok")
    assert data(project, "report")["run"]["origin"] == "editor"
    ran = data(project, "run")["run"]["id"]
    click(project, "ok")
    assert (data(project, "report")["run"]["id"], run_ids(project), len(run_ids(project, "--all"))) == (ran, [ran], 3)
    assert "2 runs from the editor: --all" in project.cli("runs").stdout


def test_a_deleted_run_leaves_none_of_its_text_in_the_store(project, app):
    app.answers["a"] = "a private answer"
    project.suite(suite(case("a"), target=app.target)).run()
    assert project.cli("runs", "delete", "latest").exit_code == 0
    assert not [one for one in (project.root / ".evalens").iterdir() if b"a private answer" in one.read_bytes()]
    assert project.run("--regrade").statuses == ["skipped"]


def test_pruning_keeps_baselines_recent_runs_and_each_cases_last_output(project):
    project.suite(suite(case("ok"), case("bad")))
    oldest = data(project, "run", "--case", "ok")["run"]["id"]
    project.cli("baseline", "set", "main")
    whole, _, newest = (data(project, "run", *flags)["run"]["id"] for flags in ([], ["--case", "ok"], ["--case", "ok"]))
    click(project, "ok"), click(project, "ok")
    assert "Pruned 0 runs" in project.cli("runs", "prune", "--older-than", 1).stdout
    assert whole in project.cli("runs", "prune", "--keep", 1, "--dry-run").stdout
    assert "Pruned 3 runs" in project.cli("runs", "prune", "--keep", 1).stdout
    assert (run_ids(project), len(run_ids(project, "--all"))) == ([newest, oldest], 3)
    assert project.run("--regrade").statuses == ["passed", "failed"]
    assert "is the baseline `main`" in refusal(project, "runs", "delete", oldest)
    assert "0 or more" in refusal(project, "runs", "prune", "--older-than", "nan")


def test_a_run_of_two_projects_is_one_run(project):
    for name, text in (("one", "ok"), ("two", "bad")):
        project.write(f"{name}/evalens.yaml", {"target": {"type": "echo"}})
        project.write(f"{name}/a.eval.yaml", suite(case("a", input=text)))
    project.run()
    assert [one["name"] for one in data(project, "report")["suites"]] == ["one/a.eval.yaml", "two/a.eval.yaml"]
    assert (len(run_ids(project)), project.cli("baseline", "set", "main").exit_code) == (1, 0)
    project.root /= "two"
    gated = data(project, "run", "--baseline", "main")["comparison"]
    assert (gated["exit_code"], gated["counts"]["same"], gated["counts"]["not assessed"]) == (0, 1, 1)
    project.cli("baseline", "clear", "main"), project.cli("runs", "delete", "latest", "latest~1")
    project.root = project.root.parent
    assert (run_ids(project), data(project, "baseline")) == ([], [])


def test_failed_repeats_each_failure_on_its_own_target_until_it_passes(project, app):
    app.answers = {"ok-here": "no", "down": Reply("", 500), "known": "no"}
    cases = case("ok"), case("ok-here"), case("down", input="down"), case("known", xfail="Not yet.")
    project.suite(suite(*cases, target=[app.target, {"type": "echo"}], metrics={"pass_rate": {"min": 0.1}}))
    first = data(project, "run", "-o", "first.json")["run"]["id"]
    project.run("--case", "ok")

    def repeated(*flags):
        report = project.run("--failed", *flags)
        assert {one["gate"] for one in report.summary["metrics"]} == {"not judged", None}
        return [(one["case"], one["target"]) for one in report.results]

    everything = [("ok-here", "http"), ("down", "http"), ("down", "echo")]
    assert repeated() == everything
    app.answers = {}
    click(project, "ok-here")
    assert repeated() == everything[1:]
    assert repeated() == everything[2:]
    assert repeated("--from", first) == repeated("--from", "first.json") == everything
    assert "Nothing failed" in refusal(project, "run", "--failed", "--target", "http")


@pytest.mark.parametrize("flags", [[], ["--from", "first.json"]])
def test_failed_finds_a_row_whose_number_has_changed(project, app, flags):
    app.answers = {"bad": "no"}
    project.write("rows.csv", "text\none\ntwo\nbad\n")
    rows = {"id": "row", "each": "rows.csv", "input": "{{ text }}", "assert": [contains("ok")]}
    project.suite(suite(rows, target=app.target)).run("-o", "first.json")
    project.write("rows.csv", "text\none\nbad\n")
    assert project.run("--failed", *flags)["row[2]"]["status"] == "failed"
    app.answers = {}
    assert project.run("--failed", *flags).statuses == ["passed"]
    assert "Nothing failed" in refusal(project, "run", "--failed")


def test_failed_forgets_a_broken_suites_errors_once_it_has_run(project):
    project.suite(suite(case("ok"), target={"type": "ecko"})).run()
    assert project.suite(suite(case("ok"))).run("--failed").statuses == ["passed"]
    assert "Nothing failed" in refusal(project, "run", "--failed")


def test_a_killed_run_is_resumed_with_its_selection_and_its_gates(project, app):
    reached = threading.Event()
    app.answers = {"b": "no", "c": lambda _: reached.set() or HANG}
    project.suite(suite(*map(case, "abcd"), target=app.target, metrics={"pass_rate": {"min": 0.7}}))
    project.write("b.eval.yaml", suite(case("e"), case("f"), target=app.target))
    command = [sys.executable, "-m", "evalens", "run", "--concurrency", "1", *(f"--case={one}" for one in "abcde")]
    with subprocess.Popen(command, cwd=project.root) as process:
        assert reached.wait(60)
        try:
            for arguments in (["run", "--resume"], ["runs", "delete", "latest"]):
                assert "is still going" in refusal(project, *arguments)
            assert "Pruned 0 runs" in project.cli("runs", "prune", "--keep", 0).stdout
        finally:
            process.kill()
    killed = data(project, "report")
    assert (killed["summary"]["exit_code"], len(killed["results"]), app.asked) == (2, 2, ["a", "b", "c"])
    assert "unfinished" in project.cli("runs").stdout
    assert "did not finish" in refusal(project, "baseline", "set", "main")
    del app.answers["c"]
    assert data(project, "run", "--resume", "--dry-run")["summary"]["calls"] == 3
    report = project.run("--resume")
    assert (report.statuses, report.exit_code) == (["passed", "failed", "passed", "passed", "passed"], 0)
    assert (app.asked, report.summary["metrics"][0]["gate"]) == (["c", "d", "e"], "held")
    assert (run_ids(project), len(data(project, "report")["results"])) == ([killed["run"]["id"]], 5)
    assert "has finished" in refusal(project, "run", "--resume")
    assert not list(project.root.glob(".evalens/*.lock"))


def test_a_run_that_is_killed_before_its_first_result_is_the_latest_and_has_its_commit(project, app):
    head, reached = commit(project.suite(suite(case("a"), target=app.target))), threading.Event()
    assert project.run().exit_code == 0
    app.answers = {"a": lambda _: reached.set() or HANG}
    with subprocess.Popen([sys.executable, "-m", "evalens", "run"], cwd=project.root) as process:
        assert reached.wait(60)
        process.kill()
    killed = data(project, "report")
    assert (killed["summary"]["exit_code"], killed["run"]["commit"]["id"]) == (2, head)
    app.answers = {}
    assert project.run("--resume").statuses == ["passed"]


def test_a_run_that_ended_in_errors_is_resumed_with_its_backend(project, app):
    app.answers = {"b": Reply("", 500)}
    project.suite(suite(case("a"), case("b"), target=app.target, metrics={"pass_rate": {"min": 1}}))
    assert project.run("--backend", "local", "--image", "old").exit_code == 2
    app.answers = {}
    resumed = data(project, "run", "--resume", "--image", "new")
    assert (resumed["summary"]["metrics"][0]["gate"], app.asked) == ("held", ["a", "b", "b"])
    assert resumed["run"]["options"] == {"backend": "local", "image": "new"}


def test_a_resumed_run_pays_for_no_attempt_or_verdict_twice_and_keeps_to_one_budget(project, serve):
    model, judge = serve(says("ok")), serve(rules(True))
    paid = {"price": PRICE, "max_tokens": 5}
    written = suite(case("a", {"type": "judge", "value": "Is kind."}, repeat=3), target=model.openai(**paid))
    project.suite(written | {"judge": judge.openai(**paid), "concurrency": 1})

    def calls(*flags):
        report = project.run(*flags)
        return len(model.requests), len(judge.requests), report.summary["cost_usd"], report.exit_code

    # Each call costs $1.
    assert calls("--budget", 3.5) == (2, 1, 3, 2)
    assert calls("--resume") == (2, 1, 3, 2)
    assert calls("--resume", "--budget", 6) == (3, 3, 6, 0)


def test_a_resumed_run_says_why_its_judge_cannot_be_asked(project, serve, monkeypatch):
    model, judge = serve(says("ok")), serve(Reply("", 401), rules(True))
    written = suite(case("a", {"type": "judge", "value": "Is kind."}), target=model.openai())
    project.suite(written | {"judge": judge.openai(api_key="${env:JUDGE_KEY}")})
    monkeypatch.setenv("JUDGE_KEY", "a-key-for-the-judge")
    assert project.run().statuses == ["error"]
    with monkeypatch.context() as without:
        without.delenv("JUDGE_KEY")
        told = project.cli("run", "--resume")
    assert told.exit_code == 2 and "JUDGE_KEY" in told.stdout
    assert (project.run("--resume").statuses, len(model.requests)) == (["passed"], 1)


@pytest.mark.parametrize(("edit", "asked"), [({"input": "a2"}, ["a2", "b"]), ({"assert": [contains("o")]}, ["b"])])
def test_a_resumed_run_calls_again_only_for_an_output_that_is_stale(project, serve, edit, asked):
    model = serve(says("ok"), Reply("", 401), says("ok"))
    written = suite(case("a"), case("b"), target=model.openai(), concurrency=1)
    assert project.suite(written).run().summary["stopped"]
    assert "Mend this first" in refusal(project.suite(written | {"budget_usd": "much"}), "run", "--resume")
    written["cases"][0] |= edit
    assert project.suite(written).run("--resume").statuses == ["passed", "passed"]
    assert [json.loads(one.body)["messages"][0]["content"] for one in model.requests[2:]] == asked


def test_a_resume_that_stops_again_loses_nothing(project, serve):
    model = serve(says("ok"), Reply("", 401), Reply("", 401), says("ok"))
    written = suite(case("a"), case("b"), target=model.openai(), concurrency=1)
    project.suite(written).run()
    written["cases"].reverse()
    assert project.suite(written).run("--resume").statuses == ["error", "passed"]
    assert (project.run("--resume").statuses, len(model.requests)) == (["passed", "passed"], 4)


@pytest.mark.parametrize(
    "flags",
    [["--resume", "--tag", "a"], ["--from", "latest"], ["--strict"], ["--dry-run", "-o", "a.json"], ["--shard", "0/2"]],
)
def test_options_that_do_not_go_together_are_refused(project, flags):
    assert refusal(project.suite(suite(case("ok"))), "run", *flags)
