"""The JSON files that commands read, as other programs save them and as they get damaged."""

import json
import os
import random
from contextlib import chdir, suppress
from functools import reduce
from operator import getitem

import pytest

import evalens as ev
from evalens.reports.formats import FORMATS
from history.helpers import case, contains, data, refusal, suite
from support.project import Project

# Each kind of file, with a command that reads it from `x.json`.
READERS = {
    "run.json": ["report", "x.json", "--format", "csv"],
    "shard.json": ["report", "x.json", "--format", "csv"],
    "baseline.json": ["compare", "x.json", "run.json", "--format", "json"],
    "plan.json": ["proof", "bundle", "run.json", "--plan", "x.json", "-o", "out.json"],
    "bundle.json": ["proof", "verify", "x.json"],
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("made"))
    turns = [{"input": text, "assert": [{"type": "equals", "value": "a", "label": "class"}]} for text in "ab"]
    metrics = {"pass_rate": {"min": 0.5}, "class": {"confusion": True}}
    project.suite(suite(case("ok Zürich", contains("ok")), {"turns": turns, "repeat": 2}, metrics=metrics))
    for command in (
        "run --shard 1/1 -o shard.json",
        "run -o run.json",
        "baseline set main",
        "baseline export main -o baseline.json",
        "proof plan -o plan.json",
        "proof bundle -o bundle.json",
    ):
        assert project.cli(*command.split()).exit_code < 2
    return project


@pytest.fixture
def given(made):
    """The path of `x.json`, which is not there yet."""
    path = made.root / "x.json"
    yield path
    path.unlink(missing_ok=True)


@pytest.mark.parametrize("name", READERS)
def test_a_file_gives_the_same_however_it_was_saved(made, given, name):
    given.write_bytes(clean := (made.root / name).read_bytes())
    wanted = made.cli(*READERS[name])
    assert wanted.stdout and wanted.exit_code < 2
    text = json.dumps(json.loads(clean), indent=4, ensure_ascii=False).replace("\n", "\r\n")
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be"):
        given.write_bytes(text.encode(encoding))
        outcome = made.cli(*READERS[name])
        assert (outcome.exit_code, outcome.output) == (wanted.exit_code, wanted.output), encoding


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: b"\xef\xbb\xbf\r\n", "is empty"),
        (lambda text: text[: len(text) // 2], "may have been cut short"),
        (lambda text: text.rstrip()[:-1], "may have been cut short"),
        (lambda text: text.decode().encode("utf-16")[:-1], "is not UTF-16"),
        (lambda text: b'{"a": "Z\xfcrich"}', "is not UTF-8 text, from byte 8 on"),
        (lambda text: b"Installing...\n" + text, "is not JSON: Expecting value: line 1"),
        (lambda text: text + text, "is not JSON: Extra data"),
        (lambda text: b"[NaN]", "NaN is no JSON value"),
        (lambda text: b"[" * 201 + b"]" * 201, "nested more than 200 levels deep"),
        (lambda text: b'{"a":' * 200_000, "nested more than 200 levels deep"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(made, given, damage, cause):
    for name, command in READERS.items():
        given.write_bytes(damage((made.root / name).read_bytes()))
        assert cause in (said := refusal(made, *command)) and "`x.json`" in said, name


def test_a_huge_file_is_refused_unread(made, given):
    with given.open("wb") as file:
        file.truncate(1_000_000_001)
    for command in READERS.values():
        assert "larger than 1,000 MB" in refusal(made, *command)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="There are no named pipes here.")
def test_a_pipe_is_refused_and_not_waited_for(made, given):
    os.mkfifo(given)
    for command in (*READERS.values(), ["proof", "bundle", "--evidence", "log=x.json"]):
        assert "is not a regular file" in refusal(made, *command)


def test_a_mistake_deep_in_a_long_run_is_named_by_its_place(made, given):
    run = json.loads((made.root / "run.json").read_bytes())
    first = run["results"][0]
    given.write_text(json.dumps(run | {"results": [*[first] * 2500, first | {"status": "good"}]}))
    assert "`results.2500.status`" in refusal(made, "report", "x.json")


def test_a_plan_of_null_is_not_the_lack_of_a_plan(made, given):
    given.write_text("null")
    assert "The plan is not valid" in refusal(made, *READERS["plan.json"])
    with chdir(made.root), pytest.raises(ev.UsageError, match="The plan is not valid"):
        ev.proof_bundle(plan=given)


def test_a_folder_of_shards_as_artifacts_are_unpacked(made, project):
    project.write("shards/1.json/1.JSON", (made.root / "shard.json").read_bytes())
    project.write("shards/1.json/._1.json", b"\x00\x05\x16\x07")
    assert [len(data(project, "report", name)["results"]) for name in ("shards", "shards/1.json")] == [2, 2]
    for number in range(1000):
        project.write(f"shards/{number}a.json", "")
    assert "more than 1,000 JSON files" in refusal(project, "report", "shards")


def places(value, path=()):
    if isinstance(value, dict | list):
        for step in value if isinstance(value, dict) else range(len(value)):
            yield (*path, step)
            yield from places(value[step], (*path, step))


@pytest.mark.parametrize("name", ["run.json", "shard.json", "baseline.json"])
def test_any_value_in_a_run_is_used_or_refused(made, given, name, monkeypatch):
    monkeypatch.chdir(made.root)
    text, seeded, used = (made.root / name).read_text("utf-8"), random.Random(1), 0
    for *path, step in seeded.sample(list(places(json.loads(text))), 40):
        holder = reduce(getitem, path, document := json.loads(text))
        odd = {str: ["", "\0\ud83d", "/"], int: [0, -1, 10**400], float: [-1.0, 1e300], list: [[]], dict: [{}]}
        holder[step] = seeded.choice(odd.get(type(holder[step]), [None]))
        given.write_text(json.dumps(document))
        with suppress(ev.UsageError):
            report = ev.History().report("x.json", baseline="run.json")
            assert all(report.render(format, verbose=True) for format in FORMATS)
            used += 1
            assert ev.verify_proof(ev.proof_bundle(report, plan="plan.json")) == []
    assert 0 < used < 40
