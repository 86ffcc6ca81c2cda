"""AgentV's scores, inputs, targets, judges, scripts and hooks. bench/peer_agentv.py runs more beside AgentV itself."""

import json
import sys

import pytest

from evalens.formats.agentv import targets as lowered
from evalens.targets.openai import OpenAiCaller
from foreign.agentv_helpers import COPY, as_yaml, case, has, model, outcomes, said, suite, targets
from support.project import SUITE
from support.servers import Reply, says

YES, NO = has("a"), has("z")
PASSED, FAILED, ERROR = ("passed", 1), ("failed", 0), ("error", None)


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    monkeypatch.setenv("KEY", "sk-local-key")
    monkeypatch.setenv("MODEL", "m")


def graded(project, rows, **keys):
    """Each row is an answer, the assertions on it, and what should come of them."""
    answers = (one if isinstance(one, str) else json.dumps(one) for one, _, _ in rows)
    tests = [case(f"t{number}", answer, *rows[number][1], **keys) for number, answer in enumerate(answers)]
    report = suite(project, *tests).run()
    assert outcomes(report) == {f"t{number}": row[2] for number, row in enumerate(rows)}
    return report


def prints(text, code=0, **keys):
    return {"type": "code-grader", "command": ["sh", "-c", f'printf %s "$0"; exit {code}', text], **keys}


def composite(aggregator, *members, **keys):
    named = [{"name": f"m{index}", **one} for index, one in enumerate(members)]
    return {"type": "composite", "aggregator": aggregator, "assertions": named, **keys}


def test_scores(project):
    half = prints('{"score": 0.6}')
    graded(
        project,
        [
            ("a", [YES] * 4 + [NO], ("passed", 0.8)),
            ("a", [YES] * 3 + [NO], ("failed", 0.75)),
            ("a", [YES | {"weight": 9}, NO | {"required": True}], FAILED),
            ("a", [YES, NO | {"weight": 0}], PASSED),
            ("a", [YES, half | {"required": 0.5}], ("passed", 0.8)),
            ("a", [YES, half | {"required": True}], FAILED),
            ("a", [half | {"negate": True}], ("failed", 0.4)),
            ("a", [composite({"type": "weighted_average", "weights": {"m0": 4}}, YES, NO)], ("passed", 0.8)),
            ("a", [composite({"type": "threshold", "threshold": 0.3}, YES, NO, half)], ("failed", 0.333)),
            ("a", [composite({"type": "weighted_average"}, NO, NO, negate=True)], PASSED),
            ({"text": " Red\n"}, [{"type": "equals", "value": "Red "}, {"type": "starts_with", "value": "R"}], PASSED),
            ("STRASSE", [{"type": "icontains", "value": "straße"}], FAILED),
            ("a\nB", [{"type": "regex", "value": "^b$", "flags": "img"}], PASSED),
            ("```json\n{}\n```", [{"type": "is-json"}], FAILED),
        ],
    )


def test_a_test_s_threshold_comes_before_the_suite_s(project):
    own = case("own", "a", YES, NO, execution={"threshold": 0.6})
    assert suite(project, case("shared", "a", YES, NO), own, execution={"threshold": 0.5}).run().statuses == [
        "passed",
        "failed",
    ]


def test_tools_and_measures(project):
    calls = [
        {"tool": "search", "input": {"q": "tea", "n": 2}, "duration_ms": 40},
        {"tool": "Read", "input": {"path": "skills/brew/a"}},
    ]
    run = {"output": [{"role": "assistant", "content": "a", "tool_calls": calls}], "duration_ms": 300, "cost_usd": 0.02}
    run["token_usage"] = {"input": 60, "output": 40, "cached": 20}
    search, read = {"tool": "search", "args": {"q": "tea"}}, {"tool": "Read"}

    def path(mode, *steps, **keys):
        return [{"type": "tool-trajectory", "mode": mode, "expected": steps, **keys}]

    report = graded(
        project,
        [
            (run, path("in_order", search, read), ("failed", 0.5)),
            (run, path("in_order", search, read, args_match="superset"), PASSED),
            (run, path("superset", read, search, args_match=["q"]), PASSED),
            (run, path("subset", read), ("failed", 0.5)),
            (run, path("in_order", {"tool": "search", "max_duration_ms": 39}), ("failed", 0.5)),
            (
                run,
                [{"type": "tool-trajectory", "mode": "any_order", "minimums": {"search": 1, "Read": 2}}],
                ("failed", 0.5),
            ),
            (run, [{"type": "skill-trigger", "skill": "brew", "should_trigger": False}], FAILED),
            (run, [{"type": "latency", "threshold": 300}, {"type": "cost", "budget": 0.02}], PASSED),
            (run, [{"type": "token-usage", "max_input": 60, "max_total": 100}], FAILED),
            (
                run,
                [
                    {
                        "type": "execution-metrics",
                        "max_tokens": 100,
                        "max_llm_calls": 1,
                        "target_exploration_ratio": 0.9,
                        "max_tool_calls": 1,
                    }
                ],
                ("failed", 0.75),
            ),
            # AgentV passes each of these.
            (run, path("exact", {"tool": "search"}), ("failed", 0.5)),
            (run, path("in_order", read | {"max_duration_ms": 1}), ERROR),
            ("a", path("subset"), ERROR),
            ("a", [YES] * 4 + [{"type": "cost", "budget": 1}], ERROR),
            ("a", [{"type": "token-usage", "max_total": 1, "negate": True}], ERROR),
        ],
    )
    assert "one too many" in said(report["t10"])


def test_fields(project):
    def fields(*rules, **keys):
        return [{"type": "field-accuracy", "fields": rules, **keys}]

    total, day = {"path": "total", "match": "numeric_tolerance", "tolerance": 0.5}, {"path": "day", "match": "date"}
    name = {"path": "items[0].name", "match": "exact"}
    graded(
        project,
        [
            (
                'See ```json\n{"total": "100.4 USD", "items": [{"name": "Tea"}]}\n```',
                fields(total | {"weight": 3}, name),
                ("failed", 0.75),
            ),
            ({"total": 100}, fields(total | {"weight": 9}, name, aggregation="all_or_nothing"), FAILED),
            ({"total": 140}, fields(total | {"relative": True}, name | {"required": False}), PASSED),
            *(
                ({"day": text}, fields(day), PASSED)
                for text in ("03/14/2026", "14/03/2026", "14-MAR-2026", "March 14, 2026")
            ),
            ({"day": "soon"}, fields(day), FAILED),
            ("no JSON", fields(total), FAILED),
            ({"total": 5}, fields(total, {"path": "absent", "match": "exact", "required": False, "weight": 9}), FAILED),
        ],
        expected_output={"total": 100, "day": "2026-03-14", "items": [{"name": "tea"}]},
    )


def test_a_script_s_answer(project):
    crash = {"type": "code-grader", "command": "echo Traceback >&2; exit 1", "negate": True}
    report = graded(
        project,
        [
            ("a", [prints('{"score": 7}')], PASSED),
            (
                "a",
                [prints('{"assertions": [{"text": "x", "passed": true}, {"text": "Too long", "passed": false}]}')],
                ("failed", 0.5),
            ),
            ("a", [prints("looks fine")], PASSED),
            ("a", [prints("too long", 1)], FAILED),
            *(("a", [prints(text)], ERROR) for text in ("0.2", "false", 'loading\n{"score": 0}')),
            ("a", [prints('{"pass": true}', negate=True)], ERROR),
            ("a", [crash], ERROR),
            ("a", [prints('{"assertions": [{"text": "x", "passed": "false"}]}')], FAILED),
            ("a", [prints('{"score": "0", "assertions": [{"text": "x", "passed": true}]}')], ERROR),
        ],
    )
    assert "Missed: Too long" in said(report["t1"])


def test_what_a_script_is_given(project):
    project.write("notes.md", "Notes")
    project.write("tools/keep.sh", "cat > given.json")
    check = {"type": "code-grader", "command": "sh keep.sh", "cwd": "tools", "maxWords": 3, "config": {"tone": "dry"}}
    test = case(
        "a", "Hi", check, criteria="Kind", expected_output={"n": 1}, input_files=["notes.md"], metadata={"of": ["b"]}
    )
    assert suite(project, test, metadata={"of": ["a"], "team": "x"}).run().statuses == ["passed"]
    given = json.loads((project.root / "tools/given.json").read_text())
    assert given["output"] == f'<file: path="{project.root / "notes.md"}">\n\nHi'
    assert (given["config"], given["metadata"]) == ({"max_words": 3, "tone": "dry"}, {"of": ["a", "b"], "team": "x"})
    assert (given["criteria"], given["expected_output"]) == ("Kind", [{"role": "assistant", "content": {"n": 1}}])
    assert (given["input_files"], given["cost_usd"]) == ([str(project.root / "notes.md")], None)
    assert [one["role"] for one in given["messages"]] == ["user", "assistant"]


def test_a_custom_type_is_a_script_that_bun_runs(project, monkeypatch):
    project.write(".agentv/assertions/word-count.ts", "echo '{\"score\": 0.5}'")
    project.write("bin/bun", '#!/bin/sh\nshift; exec sh "$@"').chmod(0o755)
    monkeypatch.setenv("PATH", str(project.root / "bin"), prepend=":")
    assert outcomes(suite(project, case("a", "a", {"type": "word-count"})).run()) == {"a": ("failed", 0.5)}


def test_every_place_that_tests_can_be(project):
    targets(project)
    project.write("evals/all.eval.yaml", "tags: [smoke]\neval_cases:\n  - file://more/*.yaml\n  - file://rows.jsonl\n")
    project.write("evals/more/b.yaml", as_yaml([case("b", "a", NO)]))
    project.write("evals/more/a.yaml", as_yaml([case("a", "a", YES)]))
    project.write("evals/rows.jsonl", json.dumps(case("row", "a", YES)))
    project.write("evals/folders.eval.yaml", "tests: cases\n")
    project.write("evals/cases/first/case.yaml", as_yaml({"input": "a", "assertions": [YES]}))
    project.write("evals/cases/second/case.yaml", as_yaml({"input": "a", "assertions": [NO]}))
    project.write("solo.jsonl", json.dumps(case("solo", "a", YES, criteria="Says a")))
    project.write("solo.yaml", "execution: {threshold: 1}\nassertions: [{type: contains, value: z, weight: 0.1}]")
    report = project.run()
    assert {one["case"]: (one["file"], one["status"]) for one in report.results} == {
        "a": ("evals/more/a.yaml", "passed"),
        "b": ("evals/more/b.yaml", "failed"),
        "row": ("evals/rows.jsonl", "passed"),
        "first": ("evals/cases/first/case.yaml", "passed"),
        "second": ("evals/cases/second/case.yaml", "failed"),
        "solo": ("solo.jsonl", "failed"),
    }
    assert len(report.results) == 6
    assert [one["case"] for one in project.run("--tag", "smoke").results] == ["a", "b", "row"]


def test_a_failure_in_a_template_is_on_its_own_line(project):
    project.write(".agentv/templates/style.yaml", "assertions:\n  - include: ./inner.yaml\n")
    project.write("inner.yaml", "assertions:\n  - {type: contains, value: a}\n  - {type: contains, value: z}\n")
    own = case("own", "a", YES, execution={"skip_defaults": True})
    report = suite(project, case("a", "a"), own, assertions=[{"include": "style"}]).run()
    assert [(one["file"], one["line"], one["status"]) for one in report["a"]["assertions"]] == [
        ("inner.yaml", 2, "passed"),
        ("inner.yaml", 3, "failed"),
    ]
    assert report["own"]["status"] == "passed"
    project.write("inner.yaml", "assertions: [{include: style}]")
    assert "limit" in [one["code"] for one in project.check()]
    assert project.run().statuses == ["error", "passed"]


def test_variables(project):
    project.write(".env", "CITY=Oslo\nWEIGHT=4\nPATTERN=(\nAPP_TOKEN=tok-0123456789abcdef\n")
    report = suite(
        project,
        case("vars", "{{ who.name }} {{ who }} {{ other }}", has("Ada"), vars={"who": {"name": "Ada"}}),
        case("env", "In ${{ CITY }}", has("${{ CITY }}", weight="${{ WEIGHT }}"), NO),
        case("unset", "a", has("${{ NOT_SET }}", negate=True)),
        case("bad", "a", {"type": "regex", "value": "${{ PATTERN }}", "negate": True}),
        case("secret", "${{ APP_TOKEN }}", NO),
    ).run()
    assert report["vars"]["output"] == 'Ada {"name":"Ada"} {{ other }}'
    assert list(outcomes(report).values()) == [PASSED, ("passed", 0.8), ERROR, ERROR, FAILED]
    assert "`NOT_SET` is not set" in report["unset"]["message"]
    assert "tok-0123" not in json.dumps(report.results)


def test_a_command_gets_each_value_as_one_word(project):
    project.write("my notes.md", "Notes")
    project.write("scan.pdf", b"\xff\xfe")
    line = "sh -c 'printf \"%s|\" {EVAL_ID} {PROMPT} {FILES} > {OUTPUT_FILE}'"
    targets(
        project,
        {"provider": "cli", "command": line, "files_format": "-f {basename}"},
        silent=COPY | {"command": "echo {OUTPUT_FILE}"},
    )
    text = "it's $(touch ran)"
    suite(project, case("a/b", text, YES), case("files", "x", YES, input_files=["my notes.md", "scan.pdf"]))
    first, second = project.run().results
    assert (first["output"], (project.root / "ran").exists()) == (f"a/b|{text}|", False)
    assert second["output"].endswith("x|-f|my notes.md|-f|scan.pdf|")
    assert "wrote no" in suite(project, case("a", "a", NO | {"negate": True}), target="silent").run().result["message"]


def test_hosted_models(project, serve, monkeypatch):
    server = serve(says("a"))
    for name in ("ANTHROPIC_BASE_URL", "ENDPOINT"):
        monkeypatch.setenv(name, server.url)
    monkeypatch.setattr(lowered, "OPENROUTER", f"{server.url}/router/v1")
    monkeypatch.setattr(lowered, "GEMINI", f"{server.url}/gemini")
    keys = {"api_key": "${{ KEY }}", "model": "${{ MODEL }}"}
    named = {
        "openai": model(server, base_url="${{ ENDPOINT }}", temperature=0, max_output_tokens=9),
        "azure": {"provider": "azure-openai", "endpoint": "${{ ENDPOINT }}", **keys},
        "anthropic": {"provider": "anthropic", "thinking_budget": 2000, **keys},
        "openrouter": {"provider": "openrouter", **keys},
        "gemini": {"provider": "google", "api_key": "${{ KEY }}"},
    }
    targets(project, **named)
    project.write("notes.md", " Notes\n")
    suite(project, case("a", "Hi", YES, input_files=["notes.md"]), execution={"targets": list(named), "workers": 1})
    assert project.run().statuses == ["passed"] * 5
    openai, azure, anthropic, _, gemini = server.requests
    assert [one.path.removesuffix("/chat/completions") for one in server.requests] == [
        "/v1",
        "/openai/v1",
        "/v1/messages",
        "/router/v1",
        "/gemini",
    ]
    assert [one["content"] for one in openai.json["messages"]] == [
        lowered.SYSTEM,
        '<file path="notes.md">\nNotes\n</file>\nHi',
    ]
    assert (openai.json["model"], openai.json["temperature"], openai.json["max_tokens"]) == ("m", 0, 9)
    assert (azure.headers["api-key"], gemini.headers["authorization"]) == ("sk-local-key", "Bearer sk-local-key")
    assert (anthropic.json["thinking"]["budget_tokens"], gemini.json["model"]) == (2000, "gemini-2.5-flash")


def test_an_alias_a_filter_and_the_project_s_default(project, monkeypatch):
    targets(project, {"use_target": "${{ CHOICE }}"}, fixed={"provider": "mock", "response": "z"}, copy=COPY)
    assert "`CHOICE` is not set" in suite(project, case("a", "a", YES)).run().result["message"]
    monkeypatch.setenv("CHOICE", "fixed")
    assert project.run().result["output"] == "z"
    only = case("b", "b", YES, execution={"targets": ["mine"]})
    report = suite(
        project, case("a", "a", YES), only, execution={"targets": ["fixed", {"name": "mine", "use_target": "copy"}]}
    ).run()
    assert [(one["case"], one["target"]) for one in report.results] == [("a", "fixed"), ("a", "mine"), ("b", "mine")]
    (project.root / ".agentv/targets.yaml").unlink()
    project.write(SUITE, as_yaml({"tests": [case("a", "a", YES)]}))
    assert [one["code"] for one in project.check()] == ["no-target"]
    project.write("evalens.yaml", "target: {type: echo}")
    assert project.run().statuses == ["passed"]


def checks(**verdicts):
    listed = [
        {"id": name.replace("_", "-"), "satisfied" if isinstance(one, bool) else "score": one}
        for name, one in verdicts.items()
    ]
    return says(json.dumps({"checks": listed}))


def judged(project, server, *tests):
    targets(project, COPY | {"grader_target": "judge"}, judge=model(server, max_retries=0))
    return suite(project, *tests).run()


def test_plain_texts_share_one_call_and_each_has_its_line(project, serve):
    server = serve(checks(rubric_1=True, rubric_2=False, rubric_3=True))
    result = judged(project, server, case("a", "a", "Kind", YES, "Brief", "True")).result
    assert (result["status"], result["score"], len(server.requests)) == ("failed", 0.75, 1)
    (failed,) = (one for one in result["assertions"] if one["status"] == "failed")
    assert (project.root / SUITE).read_text().splitlines()[failed["line"] - 1].strip() == "- Brief"


ITEMS = [{"id": "a", "outcome": "Kind", "weight": 4}, {"id": "b", "outcome": "Brief"}]
RANGED = {"id": "b", "score_ranges": {"0": "Thin", "6": "Deep"}}


def by_verdict(last):
    member = {"name": "tone", "type": "rubrics", "criteria": [ITEMS[0], last]}
    return {"type": "composite", "aggregator": {"type": "threshold"}, "assertions": [member]}


@pytest.mark.parametrize(
    ("check", "reply", "outcome"),
    [
        ({"type": "rubrics", "criteria": ITEMS}, checks(a=True, b=False), ("passed", 0.8)),
        ({"type": "rubrics", "criteria": [ITEMS[0], ITEMS[1] | {"required": True}]}, checks(a=True, b=False), FAILED),
        ({"type": "rubrics", "criteria": ITEMS}, checks(a=True), ERROR),
        ({"type": "rubric", "rubrics": [ITEMS[0], RANGED]}, checks(a=True, b=5), ("passed", 0.9)),
        ({"type": "rubric", "rubrics": [ITEMS[0], RANGED | {"min_score": 0.6}]}, checks(a=True, b=5), FAILED),
        (by_verdict(ITEMS[1]), checks(a=True, b=False), FAILED),
        (by_verdict(ITEMS[1] | {"required": False}), checks(a=True, b=False), PASSED),
        (by_verdict(RANGED), checks(a=True, b=5), PASSED),
        (
            {"type": "rubrics", "negate": True, "criteria": [ITEMS[0], ITEMS[1] | {"required": True}]},
            checks(a=True, b=False),
            ("failed", 0.2),
        ),
        ({"type": "llm-grader"}, says('```json\n{"score": 0.7}\n```'), ("failed", 0.7)),
        ({"type": "llm-grader", "negate": True}, says('{"pass": false}'), ERROR),
        ({"type": "llm-grader", "negate": True}, Reply("down", 404), ERROR),
    ],
)
def test_a_judge_s_score(project, serve, check, reply, outcome):
    assert outcomes(judged(project, serve(reply), case("a", "a", check))) == {"a": outcome}


@pytest.mark.parametrize(
    ("prompt", "wanted"),
    [
        (None, ["Goal: Be kind", '"expected": "Hello"']),
        ("Be brief", ["Goal: Be brief", '"output": "{{ criteria }}"']),
        ("file://judge.md", ["Grade {{ criteria }} by Be kind"]),
        ("./judge.md", ["Grade {{ criteria }} by Be kind"]),
        ({"command": [sys.executable, "prompt.py"], "config": {"n": 3}}, ["3 words for {{ criteria }}"]),
    ],
)
def test_what_a_judge_is_asked(project, serve, prompt, wanted):
    project.write("judge.md", "Grade {{ output }} by {{criteria}}")
    project.write(
        "prompt.py",
        "import json, sys\ngiven = json.load(sys.stdin)\nprint(given['config']['n'], 'words for', given['output'])",
    )
    server, check = serve(says('{"score": 1}')), [{"type": "llm-grader", "prompt": prompt}] if prompt else []
    assert judged(
        project, server, case("a", "{{ criteria }}", *check, criteria="Be kind", expected_output="Hello")
    ).statuses == ["passed"]
    assert all(text in server.requests[0].json["messages"][-1]["content"] for text in wanted)


def test_conversations(project, serve):
    server = serve(lambda request: says(" ".join(one["content"] for one in request.json["messages"])))
    targets(project, model(server))
    turns = [{"input": "a", "assertions": [YES]}, {"input": "b", "assertions": [NO]}, {"input": "c"}]
    settings = {
        "mean": {},
        "min": {"aggregation": "min"},
        "stop": {"on_turn_failure": "stop"},
        "window": {"window_size": 1},
        "whole": {"assertions": [{"type": "regex", "value": "user: b\\n\\nassistant: "}]},
    }
    opening = [{"role": "system", "content": "S"}]
    report = suite(
        project, *(case(name, opening, mode="conversation", turns=turns, **one) for name, one in settings.items())
    ).run()
    assert [score for _, score in outcomes(report).values()] == [0.667, 0, 0.333, 0.667, 0.75]
    assert report["window"]["output"] == "S S S a b c"


def test_arguments_that_were_not_reported_pass_no_negated_trajectory(project):
    run = {"output": [{"role": "assistant", "content": "a", "tool_calls": [{"tool": "pay"}]}]}
    path = {"type": "tool-trajectory", "mode": "in_order", "expected": [{"tool": "pay", "args": {"sum": 5}}]}
    graded(project, [(run, [path], ("failed", 0)), (run, [path | {"negate": True}], ("error", None))])


def test_a_limit_may_be_spelt_in_camel_case(project, serve):
    targets(project, model(serve(says("a", usage=(10, 10)))))
    suite(project, *(case(f"c{most}", "a", {"type": "token-usage", "maxTotal": most}) for most in (20, 19)))
    assert (project.check(), project.run().statuses) == ([], ["passed", "failed"])


def test_a_negated_set_that_was_never_graded_earns_nothing(project, serve):
    targets(project, model(serve(says("a"))))
    group = {"type": "composite", "aggregator": {"type": "weighted_average"}, "assertions": [has("zoo", name="n")]}
    turns = [{"input": "a", "assertions": [NO]}, {"input": "b"}]
    stops = {"mode": "conversation", "turns": turns, "on_turn_failure": "stop", "aggregation": "max"}
    report = suite(project, case("a", "S", group | {"negate": True}, **stops)).run()
    assert (report.result["status"], report.result["score"]) == ("failed", 0)


@pytest.mark.parametrize(
    ("trials", "answers", "status", "calls"),
    [
        ({}, "zaa", "passed", 2),
        ({}, "zzz", "failed", 3),
        ({"cost_limit_usd": 0.2}, "zza", "failed", 2),
        ({"strategy": "mean"}, "aaz", "passed", 3),
        ({"strategy": "mean"}, "azz", "failed", 3),
        ({"strategy": "confidence_interval"}, "aaz", "failed", 3),
    ],
)
def test_trials(project, trials, answers, status, calls):
    project.write("answers", "".join(json.dumps({"text": one, "cost_usd": 0.1}) + "\n" for one in answers))
    targets(project, COPY | {"command": "echo >> calls; head -n $(wc -l < calls) answers | tail -n 1 > {OUTPUT_FILE}"})
    suite(project, case("a", "?", YES), execution={"threshold": 0.6, "trials": {"count": 3, **trials}})
    assert (project.run().statuses, len((project.root / "calls").read_text())) == ([status], calls)


def test_a_spent_budget_is_no_pass(project):
    tests = (case(f"t{number}", json.dumps({"text": "a", "cost_usd": 0.5}), YES) for number in range(4))
    report = suite(project, *tests, execution={"budget_usd": 1}).run()
    assert (sorted(report.statuses), report.exit_code) == (["passed", "passed", "skipped", "skipped"], 2)


def test_a_workspace_that_cannot_be_made_is_an_error(project, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(project.root / "gone"))
    hooks = {name: {"command": ["true"]} for name in ("before_all", "after_all")}
    report = suite(project, case("a", "Hi", YES), workspace={"hooks": hooks}).run()
    assert (report.statuses, report.exit_code) == (["error"], 2)
    assert "Temporary files cannot be written" in report.result["message"]


def test_hooks_prepare_a_workspace_and_tests_wait_for_those_they_depend_on(project):
    project.write("hook.sh", 'cat > "$1/told"; echo "$2" >> log; echo "$1" > where; test "$2" != broken')
    hook = {"command": ["sh", "hook.sh", "{{workspace_path}}", "{{test_id}}"]}
    targets(project, COPY | {"command": "cp told {OUTPUT_FILE}"})
    in_workspace = {"type": "code-grader", "command": 'test -f "$AGENTV_WORKSPACE_PATH/told"'}
    report = suite(
        project,
        case("second", "Hi", has('"case_input": "Hi"'), in_workspace, depends_on=["first"]),
        case("first", "a", has('"n": 1'), metadata={"n": 1}),
        case("broken", "a", YES),
        workspace={"hooks": dict.fromkeys(("before_all", "before_each", "after_all"), hook)},
    ).run()
    assert outcomes(report) == {"first": PASSED, "broken": ERROR, "second": PASSED}
    assert (project.root / "log").read_text().split() == [
        "__before_all__",
        "first",
        "broken",
        "second",
        "__after_all__",
    ]
    assert not (project.root / (project.root / "where").read_text().strip()).exists()


@pytest.mark.parametrize("check", [has("Hello"), {"type": "regex", "value": "Hel+o"}])
def test_the_suite_s_assertion_is_not_met_by_the_user_s_own_words(project, check):
    targets(project, {"provider": "mock", "response": "Hello"})
    talks = (case(name, "Hi", mode="conversation", turns=[{"input": name}]) for name in ("Bob", "Hello"))
    assert suite(project, *talks, assertions=[check]).run().statuses == ["passed", "error"]


def test_each_broken_test_of_a_folder_is_its_own_error(project):
    targets(project)
    project.write(SUITE, "tests: cases\n")
    for name, check in (("a", has(1)), ("b", has(2)), ("c", YES)):
        project.write(f"cases/{name}/case.yaml", as_yaml({"input": "a", "assertions": [check]}))
    assert outcomes(project.run()) == {"a": ERROR, "b": ERROR, "c": PASSED}


def test_a_composite_does_not_drop_the_negation_of_what_it_includes(project):
    project.write(".agentv/templates/no.yaml", {"assertions": [has("a", name="n", negate=True)]})
    composite = {"type": "composite", "aggregator": {"type": "weighted_average"}, "assertions": [{"include": "no"}]}
    assert suite(project, case("a", "a", composite)).run().statuses == ["error"]


def test_the_env_file_beside_a_suite_reaches_its_models_commands_hooks_and_scripts(project, serve):
    server, knows = serve(says("a")), ["sh", "-c", 'test "$WORD" = a']
    command = {"provider": "cli", "command": "echo $WORD > {OUTPUT_FILE}"}
    targets(project, command, llm=model(server, base_url="${{ URL }}"))
    project.write(".env", f"WORD=z\nURL={serve(says('z')).url}")
    project.write("evals/.env", f"WORD=a\nURL={server.url}")
    project.write(".agentv/templates/knows.yaml", {"assertions": [{"type": "code-grader", "command": knows}]})
    settings = {
        "execution": {"targets": ["default", "llm"]},
        "workspace": {"hooks": {"before_all": {"command": knows}}},
    }
    project.write(f"evals/{SUITE}", as_yaml({**settings, "tests": [case("a", "Hi", YES, {"include": "knows"})]}))
    assert project.run().statuses == ["passed", "passed"]


def test_an_unset_address_sends_no_other_service_s_key_to_openai(project, serve, monkeypatch):
    vendor = serve(says("a"))
    monkeypatch.setattr(OpenAiCaller, "vendor", OpenAiCaller.vendor._replace(base_url=vendor.url))
    monkeypatch.setenv("OPENAI_API_KEY", "sk-its-own-key")
    unset = model(vendor, base_url="${{ UNSET }}")
    targets(project, unset, own=unset | {"api_key": "${{ OPENAI_API_KEY }}"})
    suite(project, case("a", "Hi", YES), execution={"targets": ["default", "own"]})
    assert project.run().statuses == ["error", "passed"]
    assert [one.headers["authorization"] for one in vendor.requests] == ["Bearer sk-its-own-key"]


@pytest.mark.parametrize(
    ("line", "script"),
    [
        ("python -m app.bot", "app/bot.py"),
        ("cd app && python bot.py", "app/bot.py"),
        ('python "my bot.py"', "my bot.py"),
        ("MODE=test ./bot", "bot"),
    ],
)
def test_an_output_goes_stale_with_its_command_s_script(project, line, script):
    targets(project, {"provider": "cli", "command": line + " > {OUTPUT_FILE}"})
    project.write(script, "#!/usr/bin/env python\nprint('a')").chmod(0o755)
    assert suite(project, case("a", "Hi", YES)).run().statuses == ["passed"]
    project.write(script, "#!/usr/bin/env python\nprint('no')")
    assert project.run("--regrade").statuses == ["skipped"]


def test_a_verdict_goes_stale_with_the_metadata_in_its_prompt(project, serve):
    judge = serve(says('{"score": 1}'), says('{"score": 0}'))
    targets(project, COPY | {"grader_target": "judge"}, judge=model(judge))
    test = case("a", "Hi", {"type": "llm-grader", "prompt": "Is {{ output }} in {{ metadata_json }}?"})
    assert suite(project, test | {"metadata": {"fine": "Hi"}}).run().statuses == ["passed"]
    assert suite(project, test | {"metadata": {"fine": "Bye"}}).run("--regrade").statuses == ["failed"]
    assert '{"fine":"Bye"}' in judge.requests[1].json["messages"][-1]["content"]


@pytest.mark.parametrize("changed", ["hook", "metadata", "address"])
def test_an_output_goes_stale_with_its_hook_what_that_is_told_and_its_address(project, serve, monkeypatch, changed):
    def write(changed=None):
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url + "/other" * (changed == "address"))
        project.write("scripts/seed.sh", "true" + " again" * (changed == "hook"))
        hooks = {"before_each": {"command": "sh seed.sh", "cwd": "scripts"}}
        return suite(project, case("a", "Hi", YES, metadata={"new": changed == "metadata"}), workspace={"hooks": hooks})

    server = serve(says("a"))
    targets(project, {"provider": "anthropic", "api_key": "${{ KEY }}", "model": "${{ MODEL }}"})
    assert write().run().statuses == write().run("--regrade").statuses == ["passed"]
    assert write(changed).run("--regrade").statuses == ["skipped"]
