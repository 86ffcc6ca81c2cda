"""A few small files cannot stand for a suite without bound, and a large one that is within the limits works."""

import json
import sys

import pytest

from evalens.formats.globs import MAX_FOLDERS, MAX_MATCHES
from evalens.formats.limits import MAX_INCLUDE_DEPTH
from evalens.project.loading import check, load
from evalens.project.workspace import Workspace
from files.test_limits import CHECK, ECHO, capped

ONE = f"- {{input: '1', {CHECK}}}\n"
PROMPTFOO = "providers: [echo]\nprompts: ['1']\ntests: "


def each(count, rows, more=""):
    cases = "".join(f"- {{id: c{n}, each: rows.csv, input: '{{{{ n }}}}', {CHECK}}}\n" for n in range(count))
    return {"a.eval.yaml": f"{ECHO}{more}cases:\n{cases}", "rows.csv": "n\n" + "".join(f"{n}\n" for n in range(rows))}


def chain(suffix, length, last, times=1):
    files = {f"{n}.{suffix}": f"- include: {n + 1}.{suffix}\n" * times for n in range(1, length)}
    return files | {f"{length}.{suffix}": last}


def including(*names, cases=1):
    includes = ", ".join(f"{{include: {name}}}" for name in names)
    return {
        "a.eval.yaml": ECHO + "cases:\n" + "".join(f"- {{input: '{n}', assert: [{includes}]}}\n" for n in range(cases))
    }


def write(project, files, folder="."):
    for name, text in files.items():
        project.write(f"{folder}/{name}", text)


TARGETS = [{"type": "echo", "name": f"t{n}"} for n in range(1000)]
PROMPTS = {f"p{n}": "{{ input }}" for n in range(1000)}
DEEP = MAX_INCLUDE_DEPTH + 1
# The files, and then the file, the line and some words of the refusal.
REFUSED = {
    "deep cases": (
        {"a.eval.yaml": f"{ECHO}cases: [include: 1.cases.yaml]"} | chain("cases.yaml", DEEP, ONE),
        ("16.cases.yaml", 1, "nested more than 16 deep"),
    ),
    "deep assertions": (
        including("1.assert.yaml") | chain("assert.yaml", DEEP, "- type: is-json"),
        ("16.assert.yaml", 1, "nested more than 16 deep"),
    ),
    "deep, with its end reached first": (
        including("9.assert.yaml", "1.assert.yaml") | chain("assert.yaml", DEEP, "- type: is-json"),
        ("8.assert.yaml", 1, "nested more than 16 deep"),
    ),
    "cases that multiply": (
        {"a.eval.yaml": f"{ECHO}cases: [include: 1.cases.yaml]"} | chain("cases.yaml", 12, ONE, times=9),
        ("1.cases.yaml", 1, "included twice"),
    ),
    "assertions that multiply": (
        including("1.assert.yaml") | chain("assert.yaml", 6, "- type: is-json", times=9),
        ("1.assert.yaml", 1, "more than 10,000 items"),
    ),
    "turns that multiply": (
        {"a.eval.yaml": f"{ECHO}cases: [{{turns: [include: 1.turns.yaml], {CHECK}}}]"}
        | chain("turns.yaml", 6, "- input: x", times=9),
        ("1.turns.yaml", 1, "more than 10,000 items"),
    ),
    "cases times includes": (
        including("1.assert.yaml", cases=1000) | chain("assert.yaml", 5, "- type: is-json", times=8),
        ("a.eval.yaml", 2, "The limit is 5,000,000"),
    ),
    "cases times rows": (each(2000, 2000), ("a.eval.yaml", 2, "4,000,000 cases")),
    "prompts times targets": (
        {"a.eval.yaml": f"target: {json.dumps(TARGETS)}\nprompts: {json.dumps(PROMPTS)}\ncases:\n{ONE}"},
        ("a.eval.yaml", 2, "1,000,000 targets"),
    ),
    "repeats": ({"a.eval.yaml": f"{ECHO}repeat: 1001\ncases:\n{ONE}"}, ("a.eval.yaml", 2, "1000 or less")),
    "repeats in another tool's file": (
        {"a.jsonl": json.dumps({"id": "a", "input": "1", "repeat": 10**9, "assertions": [{"type": "json_valid"}]})},
        ("a.jsonl", 1, "1000 or less"),
    ),
    "choices in a glob": (
        {"promptfooconfig.yaml": f"{PROMPTFOO}'file://{'{a,b}' * 40}.yaml'"},
        ("promptfooconfig.yaml", 3, "more than 100 patterns"),
    ),
    "choices in a glob of the project": (
        {"evalens.yaml": f"formats:\n  '{'{a,b}' * 40}': none"},
        ("evalens.yaml", 2, "more than 100 patterns"),
    ),
}


def assert_refused(found, file, line, words):
    errors = [(one["line"], one["message"]) for one in found if one["file"] == file and one["severity"] == "error"]
    assert any(at == line and words in message for at, message in errors), (file, errors)


def test_a_suite_past_a_limit_is_refused_at_its_place_and_runs_nothing(project):
    for name, (files, _) in REFUSED.items():
        write(project, files, name)
    found = capped(project, "check")
    for name, (_, (file, line, words)) in REFUSED.items():
        assert_refused(found, f"{name}/{file}", line, words)
    assert {one["status"] for one in capped(project, "run")["results"]} == {"error"}


def test_includes_can_be_as_deep_as_the_limit(project):
    write(project, including("1.assert.yaml") | chain("assert.yaml", MAX_INCLUDE_DEPTH, "- type: is-json"))
    assert project.run().statuses == ["passed"]


def test_a_glob_that_matches_too_many_files_is_refused(project):
    project.write("promptfooconfig.yaml", f"{PROMPTFOO}file://tests/*.csv")
    (project.root / "tests").mkdir()
    for number in range(MAX_MATCHES + 1):
        (project.root / f"tests/{number}.csv").touch()
    assert_refused(capped(project, "check"), "promptfooconfig.yaml", 3, "more than 10,000 files")


@pytest.mark.skipif(sys.platform == "win32", reason="Making a link needs a privilege there.")
def test_a_glob_does_not_go_round_links_without_end(project):
    for name, pattern in {"any": "**/" * 3, "each": "*/" * 30}.items():
        project.write(f"{name}/promptfooconfig.yaml", f"{PROMPTFOO}file://{pattern}*.csv")
        for link in "abc":
            (project.root / name / link).symlink_to(".")
    found = capped(project, "check")
    for name in ("any", "each"):
        assert_refused(found, f"{name}/promptfooconfig.yaml", 3, f"more than {MAX_FOLDERS:,} folders")


def test_a_run_of_too_many_attempts_is_refused_and_a_part_of_it_is_not(project):
    write(project, each(1, 10_001, "repeat: 1000\n"))
    outcome = project.cli("run")
    assert outcome.exit_code == 2
    assert "`a.eval.yaml` make 10,001,000 attempts" in " ".join(outcome.stderr.split())
    assert project.cli("run", "--dry-run", "--sample", 1).exit_code == 0


def test_a_hundred_thousand_cases_are_within_the_limits(project):
    write(
        project, each(1, 100_000, "assert: [include: 1.assert.yaml]\n") | {"1.assert.yaml": "- {type: length, max: 9}"}
    )
    workspace, paths = Workspace([project.root]), [project.root / "a.eval.yaml"]
    assert check(workspace, paths) == []
    (suite,) = load(workspace, paths)
    (case,) = suite.cases
    assert (suite.errors, case.errors, len(case.rows), case.rows[-1].values) == ((), (), 100_000, {"n": "99999"})
