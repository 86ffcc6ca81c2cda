"""Baselines, `evalens compare` and `run --baseline`."""

import json
import shutil
import sqlite3
from contextlib import chdir, closing

import pytest
from scipy.stats import binomtest

import evalens as ev
from evalens.reports.statistics import mcnemar, wilson
from evalens.store.store import Store
from history.helpers import VALIDATOR, case, compared, contains, data, refusal, suite
from support.project import SUITE, Project
from support.servers import Reply, rules


def test_a_regression_exits_with_1_even_where_the_total_rose(project, app):
    app.answers = {"b": "no", "c": "no"}
    project.suite(suite(*map(case, "abcd"), case("gone"), target=app.target)).run()
    app.answers = {"a": "no"}
    project.suite(suite(*map(case, "abc"), case("d", skip="Slow."), case("new"), target=app.target)).run()
    found = compared(project)
    kinds = {"a": "regression", "b": "fix", "c": "fix", "d": "not assessed", "gone": "removed", "new": "added"}
    assert (found["kinds"], found["exit_code"], found["matches"]) == (kinds, 1, True)
    (shift,) = found["targets"]
    assert (shift["before"]["value"], shift["after"]["value"], shift["significant"]) == (0.6, 0.75, False)
    text = project.cli("compare", "latest~1").stdout
    assert "regression a (passed, then failed)" in text and 'Got: "no"' in text and "could be noise (p = 1)" in text
    assert "#### Regressions (1)" in project.cli("compare", "latest~1", "--format", "markdown").stdout


@pytest.mark.parametrize("keys", [{}, {"threshold": 0.3}], ids=["failing already", "within its threshold"])
def test_one_assertion_can_regress_alone(project, app, keys):
    project.suite(suite(case("a", *map(contains, "xyz"), **keys), target=app.target))
    for app.answers["a"] in ("xy", "xz"):
        project.run()
    found = compared(project)
    (change,) = found["changes"]
    assert (found["exit_code"], change["before"] == change["after"]) == (1, True)
    assert ['"y"' in one["message"] for one in change["regressed"]] == [True] and len(change["fixed"]) == 1


def test_one_of_a_judges_criteria_can_regress_alone(project, serve):
    judge = serve(rules(False), rules(True), rules(False), rules(False, reason="It rambles.")).openai()
    project.suite(suite(case("a", {"type": "judge", "value": ["Is kind.", "Is brief."]}), judge=judge)).run()
    project.cli("baseline", "set", "main"), project.cli("baseline", "export", "main", "-o", "main.json")
    project.run("-o", "run.json")
    for pair in (["main", "latest"], ["main.json", "run.json"]):
        (change,) = compared(project, *pair)["changes"]
        assert ["It rambles." in one["message"] for one in change["regressed"]] == [True]


def test_a_turns_assertion_is_told_from_the_same_one_in_another_turn(project, serve):
    turns = [{"input": text, "assert": [contains("ok")]} for text in "ab"]
    target = serve("no", "ok", "ok", "no").http(body={"messages": "{{ messages }}"})
    project.suite(suite({"id": "chat", "turns": turns}, target=target)).run(), project.run()
    (change,) = compared(project)["changes"]
    assert [[one["turn"] for one in change[name]] for name in ("regressed", "fixed")] == [[2], [1]]


LENGTH = {"type": "length", "min": 2, "max": 3}


@pytest.mark.parametrize(
    ("before", "after", "kind", "note"),
    [
        ({}, {"assert": [contains("o")]}, "weakened", "`length` was removed."),
        ({}, {"assert": [contains("o"), LENGTH | {"max": 9}]}, "weakened", "`max` of `length` went from 3 to 9."),
        ({}, {"assert": [contains("o"), {"type": "length", "min": 2}]}, "weakened", "went from 3 to none."),
        ({}, {"threshold": 0.5}, "weakened", "`threshold` went from none to 0.5."),
        ({}, {"xfail": "Not yet."}, "weakened", "now marked `xfail`."),
        ({"repeat": 2}, {"repeat": 2, "min_passes": 1}, "weakened", "`min_passes` went from 2 to 1."),
        ({}, {"assert": [contains("k"), LENGTH | {"min": 3}]}, "changed", "`contains` was rewritten."),
        ({}, {"input": "ok"}, "changed", "Its input or its variables changed."),
        ({}, {"assert": [LENGTH | {"min": 3}, contains("o", label="new"), contains("k")]}, None, None),
        ({}, {"id": "renamed", "tags": ["new"], "metadata": {"a": 1}}, None, None),
    ],
)
def test_a_case_that_was_made_easier_is_not_a_fix(project, before, after, kind, note):
    written = case("a", contains("o"), LENGTH, input="okay")
    project.suite(suite(written | before)).run(), project.suite(suite(written | after)).run()
    found = compared(project)
    assert (list(found["kinds"].values()), found["exit_code"]) == ([kind] if kind else [], 0)
    assert compared(project, "latest~1", "--strict")["exit_code"] == bool(kind)
    assert not kind or (note in " ".join(found["changes"][0]["notes"]) and found["targets"][0]["pairs"] == 0)


def test_a_case_that_was_weakened_is_noticed_even_if_it_was_an_error(project, app):
    app.answers = {"a": Reply("", 500)}
    project.suite(suite(case("a", contains("ok"), contains("more")), case("b"), target=app.target)).run()
    app.answers = {}
    project.suite(suite(case("a"), case("b"), target=app.target)).run()
    assert [compared(project, "latest~1", *flags)["exit_code"] for flags in ([], ["--strict"])] == [0, 1]


def test_one_more_checked_turn_is_no_fix_where_the_best_turn_counts(project):
    for last in ({}, {"assert": [contains("b")]}):
        turns = [{"input": "a", "assert": [contains("x")]}, {"input": "b", **last}]
        project.suite(suite({"id": "a", "turns": turns, "aggregation": "max"})).run()
    assert [(one["after"], one["kind"]) for one in compared(project)["changes"]] == [("passed", "changed")]


def test_an_assertion_that_has_lost_all_its_weight_is_no_fix(project):
    for weight in (1, 0):
        test = {"vars": {"q": "ok"}, "assert": [contains("ok"), contains("more", weight=weight)]}
        project.write("promptfooconfig.yaml", {"prompts": ["{{q}}"], "providers": ["echo"], "tests": [test]})
        project.run()
    assert [(one["after"], one["kind"]) for one in compared(project)["changes"]] == [("passed", "weakened")]


def test_a_change_to_an_assertions_code_is_noticed(project):
    project.suite(suite(case("a", {"type": "python", "function": "checks.py:check"})))
    for verdict in (False, True):
        project.write("checks.py", f"def check(output):\n    return {verdict}\n")
        project.run()
    assert compared(project)["kinds"] == {"a": "changed"}


def test_a_change_to_a_file_of_answers_is_noticed(project):
    project.suite(suite(case("a", {"type": "compare", "file": "answer.txt"})))
    for answer in "ba":
        project.write("answer.txt", answer)
        project.run()
    assert compared(project)["kinds"] == {"a": "changed"}


def test_rows_are_paired_by_their_content_when_their_numbers_shift(project, app):
    app.answers = {"y": "no"}
    project.suite(suite(case("t", input="{{ text }}", each="rows.csv"), target=app.target))
    for rows in ("x\ny\nz", "new\nx\ny\nz"):
        project.write("rows.csv", f"text\n{rows}\n")
        project.run()
    assert compared(project)["kinds"] == {"t[1]": "added"}


def test_a_suites_only_target_is_paired_whatever_its_name(project, app):
    app.answers = {"ok": "no"}
    project.suite(suite(case("ok"))).run(), project.suite(suite(case("ok"), target=app.target)).run()
    found = compared(project)
    assert (found["kinds"], found["target_changes"]) == (
        {"ok": "regression"},
        ["`http` has taken the place of `echo`."],
    )


def test_an_outage_or_nothing_in_common_is_never_green(project, app):
    project.suite(suite(*map(case, "abc"), target=app.target, metrics={"pass_rate": {"min": 0.5}})).run()
    app.answers = {"a": Reply("", 503)}
    assert project.run().exit_code == 0
    found = compared(project)
    assert (found["kinds"], found["exit_code"]) == ({"a": "not assessed"}, 2)
    project.run("--case", "b"), project.run("--case", "c")
    assert (compared(project)["exit_code"], compared(project, "latest~3")["exit_code"]) == (2, 0)
    assert compared(project, "latest~3")["kinds"] == {"a": "not assessed", "b": "not assessed"}
    assert compared(project, "latest~3", "--strict")["exit_code"] == 1


def test_conditions_that_differ_are_named(project, serve):
    judge = serve(rules(True))
    written = suite(case("ok"), case("b", contains("b"), {"type": "judge", "value": "Is kind."}))
    project.suite(written | {"judge": judge.openai()}).run()
    project.suite(written | {"judge": judge.openai(model="lenient")}).run("--no-judge")
    found = compared(project)
    assert (found["matches"], [one.split(":")[0] for one in found["differences"]]) == (False, ["judging", "judge"])
    assert [one["type"] for one in found["changes"][0]["not_assessed"]] == ["judge"]
    assert "the two runs do not match" in project.cli("compare", "latest~1").stdout


def test_a_run_is_the_same_as_itself_and_as_its_export_even_when_flaky(project, serve):
    checks = contains("a"), contains("b")
    project.suite(suite(case("a", *checks, repeat=3, min_passes=1), target=serve("a", "b", "ab").http())).run()
    project.cli("baseline", "set", "main"), project.cli("baseline", "export", "main", "-o", "main.json")
    for pair in (["main", "main"], ["main.json", "main"], ["main", "main.json"]):
        assert compared(project, *pair, "--strict").items() >= {"changes": [], "exit_code": 0}.items()


@pytest.mark.parametrize("count", [1, 2, 7, 40, 1000, 100_000])
def test_the_statistics_agree_with_scipy(count):
    for part in {0, 1, count // 3, count // 2, count * 499 // 1000, count}:
        test = binomtest(part, count)
        assert wilson(part / count, count) == pytest.approx(tuple(test.proportion_ci(method="wilson")), abs=1e-8)
        assert mcnemar(part, count - part) == pytest.approx(test.pvalue, rel=1e-6, abs=1e-300)


def test_many_fixes_are_more_than_noise(project, app):
    app.answers = {f"c{number}": "no" for number in range(8)}
    project.suite(suite(*(case(f"c{number}") for number in range(10)), target=app.target)).run()
    app.answers = {}
    project.run()
    assert (
        "0 worse and 8 better: better by more than chance explains (p = 0.0078)"
        in project.cli("compare", "latest~1").stdout
    )


@pytest.mark.parametrize(
    ("answers", "more", "keys", "code"),
    [
        ({"old": "no"}, [], {}, 0),
        ({}, [case("new")], {}, 0),
        ({"a": "no"}, [], {}, 1),
        ({"a": "no"}, [], {"metrics": {"pass_rate": {"min": 0.1}}}, 1),
        ({"old": "no", "new": "no"}, [case("new")], {}, 1),
        ({"old": "no", "new": "no"}, [case("new", xfail="Not yet.")], {}, 0),
        ({"old": "no"}, [], {"metrics": {"pass_rate": {"min": 0.9}}}, 1),
        ({"old": Reply("", 500)}, [], {}, 2),
    ],
)
def test_a_baseline_excuses_its_own_failures_and_no_others(project, app, answers, more, keys, code):
    app.answers = {"old": "no"}
    project.suite(suite(case("a"), case("old"), target=app.target)).run()
    project.cli("baseline", "set", "main")
    app.answers = answers
    project.suite(suite(case("a"), case("old"), *more, target=app.target, **keys))
    assert project.cli("run", "--baseline", "main", "-o", "run.json").exit_code == code
    VALIDATOR.validate(report := json.loads((project.root / "run.json").read_bytes()))
    assert report["comparison"]["exit_code"] == project.cli("report", "--baseline", "main").exit_code == code


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        (case("bad"), case("renamed", input="bad"), 0),
        (case("bad"), case("bad", contains("ok"), contains("a")), 0),
        (case("bad"), case("bad", input="worse"), 1),
        (case("bad"), case("bad", contains("ok"), contains("new")), 1),
        (case("bad", contains("ok"), contains("a")), case("bad", contains("ok"), contains("rewritten")), 1),
        (case("bad", xfail="Not yet."), case("bad"), 1),
    ],
)
def test_a_baseline_excuses_only_the_very_failure_that_it_had(project, before, after, code):
    project.suite(suite(case("ok"), before)).run()
    project.cli("baseline", "set", "main")
    project.cli("baseline", "export", "main", "-o", "main.json")
    project.suite(suite(case("ok"), after))
    assert [project.run("--baseline", name).exit_code for name in ("main", "main.json")] == [code, code]


@pytest.mark.parametrize(
    ("file", "cases"),
    [
        ("moved/b.eval.yaml", [case("a"), case("b"), case("c")]),
        ("a.eval.yaml", [case("renamed", contains("ok"), contains("o"), input="a"), case("b")]),
        ("a.eval.yaml", [case("b", input="a"), case("a", input="b")]),
    ],
)
def test_no_move_or_new_name_hides_a_regression(project, app, file, cases):
    app.answers = {"b": "no"}
    project.write("other.eval.yaml", suite(case("ok")))
    project.suite(suite(case("a"), case("b"), target=app.target)).run()
    (project.root / "a.eval.yaml").unlink()
    app.answers["a"] = "no"
    project.write(file, suite(*cases, target=app.target)), project.run()
    found = compared(project)
    assert (found["exit_code"], found["counts"]["regression"], found["counts"]["removed"]) == (1, 1, 0)


def test_a_gate_that_was_lowered_is_a_condition_that_differs(project):
    project.suite(suite(case("ok"), metrics={"pass_rate": {"min": 0.9}})).run()
    project.cli("baseline", "set", "main"), project.cli("baseline", "export", "main", "-o", "main.json")
    project.suite(suite(case("ok"), case("bad"), metrics={"pass_rate": {"min": 0.1}}))
    found = data(project, "run", "--baseline", "main.json", "--strict")["comparison"]
    assert (found["exit_code"], found["differences"]) == (1, ["gating: pass_rate 0.9, then pass_rate 0.1"])


def test_a_run_is_not_held_against_itself_unawares(project):
    project.suite(suite(case("bad"))).run()
    project.cli("baseline", "set", "main")
    assert "no later one" in refusal(project, "compare", "main")
    assert project.cli("report", "--baseline", "latest").exit_code == 2


def test_a_baseline_that_is_not_there_stops_the_run_before_any_call(project, app):
    project.suite(suite(case("a"), target=app.target))
    assert "`mian`" in refusal(project, "run", "--baseline", "mian")
    assert "main.json" in refusal(project, "run", "--baseline", "main.json")
    assert app.asked == []


def test_baselines_are_set_listed_shown_and_cleared(project):
    project.suite(suite(case("ok"), case("bad")))
    first, second = (data(project, "run")["run"]["id"] for _ in range(2))
    for arguments in (["main", first[:6]], ["release/1.0"], ["main", "latest"], ["main", "latest~1"]):
        assert project.cli("baseline", "set", *arguments).exit_code == 0
    assert {one["name"]: one["run"] for one in data(project, "baseline")} == {"main": first, "release/1.0": second}
    assert "failed bad" in project.cli("baseline", "show", "main").stdout
    assert project.cli("baseline", "clear", "main").exit_code == 0
    for verb in ("show", "clear", "export"):
        assert "The baselines are release/1.0." in refusal(project, "baseline", verb, "main")
    for name in ("latest", "a.json", "a b"):
        assert "cannot name a baseline" in refusal(project, "baseline", "set", name)


def test_an_exported_baseline_is_the_same_on_another_machine(project, app, tmp_path, monkeypatch):
    target = app.target | {"headers": {"Authorization": "${env:APP_TOKEN}"}}
    cases = [case("b", input=[{"role": "user", "content": {"file": "text.md"}}]), case("a")]
    project.suite(suite(case("a"), cases[0] | {"input": "{{ 'b' }}", "vars": {"n": 1}}, target=target))
    project.write("b.eval.yaml", suite(*cases, case("c", {"type": "python", "function": "checks.py:check"})))
    shutil.copytree(project.root, (other := Project(tmp_path / "elsewhere")).root)
    other.write("b.eval.yaml", suite(case("c", {"type": "python", "function": "checks.py:check"}), *cases[::-1]))
    texts = []
    for one, newline, token in ((project, "\n", "the first token"), (other, "\r\n", "the second token")):
        monkeypatch.setenv("APP_TOKEN", token)
        one.write("text.md", f"ok{newline}".encode())
        one.write("checks.py", f"def check(output):{newline}    return True{newline}".encode())
        one.run("-o", "run.json"), one.cli("baseline", "set", "main")
        texts.append(one.cli("baseline", "export", "main").stdout)
    assert texts[0] == texts[1] and len(texts[0].splitlines()) == 11
    with closing(sqlite3.connect(project.root / ".evalens" / "evalens.db")) as store:
        sources = [dict(json.loads(text)) for (text,) in store.execute("SELECT data FROM sources")]
    (keyed,) = {one["env:APP_TOKEN"] for one in sources if "env:APP_TOKEN" in one}
    for command in (["report", "--format", "json"], ["report", "--format", "html"], ["proof", "bundle"]):
        assert keyed not in project.cli(*command).stdout
    assert compared(other, project.root / "run.json", "--strict")["exit_code"] == 0


def test_the_editor_can_hold_one_result_against_an_imported_baseline(project, app):
    project.suite(suite(case("a", contains("o"), contains("k")), target=app.target)).run()
    project.cli("baseline", "set", "main"), project.cli("baseline", "export", "main", "-o", "main.json")
    shutil.rmtree(project.root / ".evalens")
    app.answers = {"a": "o"}
    with closing(Store(project.root)) as store, chdir(project.root):
        before = store.identity()
        assert store.baseline_for(project.root / SUITE) is None
        project.cli("baseline", "set", "main", "main.json")
        assert store.identity() != before and store.baseline_for(project.root / "b.eval.yaml") is None
        result = ev.run_case(SUITE, "a")
        change = store.baseline_for(project.root / SUITE).change(result)
    assert change.is_regression and change.regressed == [result.assertions[1]]
    assert "target http" in project.cli("baseline", "show", "main").stdout


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-20], "is not JSON"),
        (lambda text: text.replace('"count": 1', '"count": 0'), "over 0 results"),
        (lambda text: text.replace('"gate": null', '"gate": "held"'), "has no `min`"),
        (lambda text: text.replace('"started": "2', '"started": "0'), "`run.started`"),
        (lambda text: "[]", "neither a run"),
        (lambda text: text.replace("run.v1", "run.v2"), "its `schema` is `evalens.run.v2`"),
        (lambda text: text.replace('"status": "failed"', '"status": "good"'), "`results.0.status`"),
        (lambda text: text.replace('"failed": 1', '"failed": 0'), "`summary.failed` is 0, but `results` has 1"),
        (lambda text: text.replace('"suites": [{"file": "a', '"suites": [{"file": "b'), "not among `suites`"),
    ],
)
def test_a_file_that_is_no_run_is_refused_with_its_cause(project, damage, cause):
    text = project.suite(suite(case("bad"))).cli("run", "--format", "json").stdout
    project.write("run.json", damage(text))
    assert cause in refusal(project, "compare", "run.json")
