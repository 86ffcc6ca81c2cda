"""Each format, as the programs that read it see it."""

import csv
import io
import json
import os
import re
from urllib.parse import unquote

import pytest
from junitparser import Error, Failure, JUnitXml, Skipped
from markdown_it import MarkdownIt

from evalens.reports.formats import FORMATS
from history.helpers import SCHEMA, VALIDATOR, case, commit, contains, data, refusal, suite
from support.servers import Reply

MARKUP = '=1+1 </script><b id="x">&amp; ]]> [link](http://example.com) @team | ``` `\\|'
NASTY = f"{MARKUP}\n::error::made up\n  ::stop-commands::x\r::warning::too ##[error]old \x00\x1b[2J\x85\u202e\uffff%0A"


@pytest.fixture
def mixed(project, app):
    app.answers = {"bad": "no", "down": Reply("", 500), "known": "no"}
    project.suite(f"""
        target: {json.dumps(app.target)}
        metrics: {{pass_rate: {{min: 0.9}}}}
        cases:
          - {{id: good, input: good, assert: [{{type: contains, value: ok}}]}}
          - id: bad
            input: bad
            assert:
              - {{type: contains, value: o}}
              - {{type: contains, value: ok}}
          - {{id: down, input: down, assert: [{{type: contains, value: ok}}]}}
          - {{id: known, input: known, xfail: Not yet., assert: [{{type: contains, value: ok}}]}}
          - {{id: later, input: later, skip: Slow., assert: [{{type: contains, value: ok}}]}}
        """)
    return project


@pytest.fixture
def nasty(project, serve):
    """Gives a format of a run, against a baseline, in which every text is out to be taken for something else."""
    check = {"type": "equals", "value": "ok", "label": MARKUP}
    target = serve("ok", NASTY).http(name=MARKUP)
    written = case(MARKUP, check, input="-x", tags=[MARKUP])
    project.suite(suite(written | {"assert": [check, contains("k", label=MARKUP)]}, target=target)).run()
    project.suite(suite(written, target=target, metrics={MARKUP: {"min": 1}})).run()
    return lambda format: project.cli("report", "--baseline", "latest~1", "--verbose", "--format", format).stdout


def test_the_published_schema_is_current_and_real_reports_fit_it(mixed):
    assert json.loads(mixed.cli("schema", "run").stdout) == SCHEMA, "Run `make schemas`."
    VALIDATOR.check_schema(SCHEMA)
    turns = [{"input": text, "assert": [{"type": "equals", "value": "a", "label": "class"}]} for text in "ab"]
    mixed.write("b.eval.yaml", suite({"turns": turns, "repeat": 2}, metrics={"class": {"confusion": True}}))
    mixed.write("c.eval.yaml", "target: [")
    commit(mixed)
    # The published schema allows the fields of later releases, so this one finds those that it does not describe.
    closed = json.loads(json.dumps(SCHEMA).replace('"properties": {', '"additionalProperties": false, "properties": {'))
    for flags in ([], ["--regrade", "--baseline", "latest"], ["--shard", "1/2"]):
        report = data(mixed, "run", *flags)
        VALIDATOR.evolve(schema=closed).validate(report)
    assert not VALIDATOR.is_valid(report | {"results": [{"case": "a"}]})


def test_junit_keeps_failures_errors_and_skips_apart(mixed):
    mixed.run("-o", "out.xml")
    xml = JUnitXml.fromfile(str(mixed.root / "out.xml"))
    tests = {test.name: test.result for group in xml for test in group}
    kinds = {"good": [], "bad": [Failure], "down": [Error], "known": [Skipped], "later": [Skipped]}
    assert {name: list(map(type, found)) for name, found in tests.items()} == kinds | {"gate: pass_rate": [Failure]}
    assert "a.eval.yaml:9: contains" in tests["bad"][0].text and tests["later"][0].message == "Slow."
    claimed = xml.tests, xml.failures, xml.errors, xml.skipped
    xml.update_statistics()
    assert claimed == (xml.tests, xml.failures, xml.errors, xml.skipped) == (6, 2, 1, 2)


@pytest.mark.parametrize(
    ("written", "flags"),
    [
        (suite(case("ok", skip="Slow.")), []),
        (suite(case("ok"), after_all="exit 1"), []),
        ("a: [", []),
        (suite(case("ok"), case("ok, and never run")), ["--regrade"]),
    ],
)
def test_no_report_is_green_when_there_is_no_telling(project, written, flags):
    project.suite(suite(case("ok"))).run()
    assert project.suite(written).cli("run", *flags).exit_code == 2
    junit, markdown, github = (project.cli("report", "--format", one).stdout for one in ("junit", "markdown", "github"))
    assert JUnitXml.fromstring(junit.encode()).errors and "Could not tell" in markdown and "::error " in github


def commands(text):
    """As the Actions runner reads a log."""
    lines = (line.lstrip() for line in re.split(r"\r\n|\r|\n", text))
    found = [re.fullmatch(r"::(\S+?)(?: (.*?))?::(.*)", line) for line in lines if line.startswith("::")]
    assert "##[" not in text
    pairs = ([pair.split("=", 1) for pair in (one[2] or "").split(",") if pair] for one in found)
    return [
        (one[1], {key: unquote(value) for key, value in its}, unquote(one[3]))
        for one, its in zip(found, pairs, strict=True)
    ]


def test_github_annotations_are_on_the_failing_lines_from_the_repositorys_root(mixed):
    commit(mixed)
    (mixed.root / "evals").mkdir()
    (mixed.root / "a.eval.yaml").rename(mixed.root / "evals" / "a,b.eval.yaml")
    mixed.root /= "evals"
    found = commands(mixed.cli("run", "--format", "github").stdout)
    assert [(level, one["file"], one["line"]) for level, one, _ in found] == [
        ("error", "evals/a,b.eval.yaml", line) for line in ("2", "9", "10")
    ]
    assert found[1][2] == 'Expected the output to contain "ok".\nGot: "no"'


def test_csv_has_a_row_for_each_result(mixed):
    rows = list(csv.DictReader(io.StringIO(mixed.cli("run", "--format", "csv").stdout)))
    assert [(one["case"], one["status"], one["score"], one["output"]) for one in rows[:3]] == [
        ("good", "passed", "1.0", "ok"),
        ("bad", "failed", "0.5", "no"),
        ("down", "error", "", ""),
    ]
    assert len(rows) == 5 and rows[1]["message"].startswith("contains: Expected")


def test_the_terminal_is_compact_or_verbose_and_lists_failures_first_within_its_limit(mixed):
    compact, verbose = mixed.cli("run").stdout, mixed.cli("report", "--verbose").stdout
    assert "good" not in compact and "passed good" in verbose and "a.eval.yaml:8: contains passed" in verbose
    assert "0.333 of 3 (95% interval 6.1% to 79.2%)" in compact
    limited = mixed.cli("report", "--verbose", "--limit", 2).stdout
    assert re.findall(r"(?m)^\S+: \w+ (\w+)$", limited) == ["bad", "down"] and "3 more are not listed" in limited


def test_the_values_of_metrics_line_up_whatever_their_names(project):
    text = (
        project.suite("""
        target: {type: echo}
        metrics: {pass_rate: {min: 1}, recovers_from_a_crash: {min: 1}}
        cases: [{id: a, input: a, assert: [{type: contains, value: a, label: recovers_from_a_crash}]}]
    """)
        .cli("run")
        .stdout
    )
    first, second = (line.index("1.000") for line in text.splitlines() if "1.000" in line)
    assert first == second


def test_markdown_fits_a_comment(project):
    project.suite(suite(*(case(f"c{n}", *map(contains, "abcde"), input="x" * 2000) for n in range(60)))).run()
    text = project.cli("report", "--format", "markdown").stdout
    assert text.startswith("## ❌ Failed: 60 failed") and 50_000 < len(text) < 65_536 and "left out" in text
    assert project.cli("report", "--format", "markdown", "--limit", 0).stdout.count("**Failed**") == 60


def test_no_format_lets_a_text_command_a_terminal_or_a_workflow(nasty):
    for format in FORMATS:
        text = nasty(format)
        assert "made up" in text and not re.search("[\x00\x1b\r\x85\u202e]", text), format
        titles = [one["title"].split()[0] for _, one, _ in commands(text)]
        # The first says that the conditions differ, since the gate is new.
        assert titles == (["The", "Gate", "Regression", "Weakened:"] if format == "github" else []), format


@pytest.mark.skipif(os.name == "nt", reason="No file can have this name.")
def test_no_name_at_the_start_of_a_line_commands_a_workflow(project):
    command, file = "::error::made up", "::error::\x1b[2J\n::error::.eval.yaml"
    check = {"type": "equals", "value": f"{command} ##teamcity[x]", "label": command}
    written = suite(
        case("bad", check), case("weak", {"type": "length", "min": 1}), metrics={command: {"confusion": True}}
    )
    project.write(file, written | {"after_all": "exit 1"}), project.write(f"2{file}", "cases: [{inptu: a}]")
    lines = [["check"], ["run", "--dry-run"], ["runs", "show"], ["audit"], ["compare", "latest~1"]]
    lines = [["run", "-v"], ["run", "--case", "weak"], *lines, *(["run", "--format", name] for name in FORMATS)]
    for line in lines:
        text = project.cli(*line).stdout
        titles = {one.get("title") for _, one, _ in commands(text)}
        assert text and "\x1b" not in text and "##teamcity[" not in text and None not in titles, line
        assert bool(titles) == ("github" in line), line


def test_text_stays_text_in_json_junit_csv_and_markdown(nasty):
    assert json.loads(nasty("json"))["results"][0]["output"] == NASTY

    test = next(iter(next(iter(JUnitXml.fromstring(nasty("junit").encode())))))
    assert test.name == MARKUP and test.system_out.startswith(f"{MARKUP}\n::error::made up\n")

    (row,) = csv.DictReader(io.StringIO(nasty("csv")))
    assert (row["case"], row["input"], row["change"]) == (f"'{MARKUP}", "'-x", "regression")
    assert not [cell for cell in row.values() if cell.startswith(tuple("=+-@"))]

    tokens = MarkdownIt("commonmark").enable("table").parse(nasty("markdown"))
    tokens += [child for token in tokens for child in token.children or ()]
    assert not [one for one in tokens if one.type.startswith(("html", "link", "image"))]
    assert not [one for one in tokens if one.type == "text" and re.search(r"@|<b|example\.com", one.content)]
    assert MARKUP in [one.content for one in tokens if one.type == "code_inline"]


def test_values_that_json_cannot_hold_still_give_every_report(project):
    project.write("rows.jsonl", '{"id": "half \\ud83d", "text": "ok"}\n')
    project.suite("""
        target: {type: echo}
        cases:
          - {id: t, each: rows.jsonl, input: "{{ text }}", metadata: {n: .nan}, assert: [{type: is-json}]}
          - {id: u, input: "1", assert: [{type: is-json}]}
        """)
    outputs = [f"--output={format}=out/{format}" for format in FORMATS]
    code = project.cli("run", *outputs).exit_code
    assert project.cli("report", "out/json", "--format", "json").exit_code == code
    assert sorted(one.name for one in (project.root / "out").iterdir()) == sorted(FORMATS)


def test_several_files_are_written_at_once_beside_what_is_printed(mixed):
    outcome = mixed.cli("run", "-o", "out/a.json", "-o", "out/a.MD", "-o", "a.txt", "--output", "junit=a=b")
    assert (outcome.exit_code, (mixed.root / "a.txt").read_text("utf-8")) == (1, outcome.stdout)
    starts = [(mixed.root / name).read_text("utf-8")[:2] for name in ("out/a.json", "out/a.MD", "a=b")]
    assert starts == ['{"', "##", "<?"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("a.pdf", "no telling the format"),
        ("json=.", "is a folder"),
        ("a.eval.yaml/a.md", "cannot be written"),
        ("json=a.eval.yaml", "is an eval file"),
    ],
)
def test_a_file_that_cannot_be_written_is_refused_before_any_call(mixed, app, name, cause):
    assert cause in refusal(mixed, "run", "-o", name)
    assert app.asked == []


def test_a_name_that_is_too_long_or_is_the_stores_is_refused(project):
    project.suite(suite(case("ok"))).run()
    assert "cannot be written" in refusal(project, "run", "-o", "x" * 300 + ".json")
    assert "is the store" in refusal(project, "run", "-o", "json=.evalens/evalens.db")
    assert "There is no run" in refusal(project, "report", "x" * 300)


def test_a_write_that_fails_leaves_the_old_file_and_keeps_back_no_other(project, monkeypatch):
    project.suite(suite(case("ok"))).write("out/a.json", "old")
    failures = iter([OSError(28, "No space left on device")])

    def fsync(_):
        if failure := next(failures, None):
            raise failure

    monkeypatch.setattr(os, "fsync", fsync)
    outcome = project.cli("run", "-o", "out/a.json", "-o", "out/a.md")
    assert (outcome.exit_code, "1 passed" in outcome.stdout, "No space left" in outcome.stderr) == (2, True, True)
    assert {one.name: one.read_text("utf-8")[:3] for one in (project.root / "out").iterdir()} == {
        "a.json": "old",
        "a.md": "## ",
    }
