"""What a promptfoo config sends, and how its results add up. `bench/peers.py` holds these against promptfoo."""

import json
import sys

import pytest

from evalens.project.loading import load
from evalens.project.workspace import Workspace
from foreign.promptfoo_helpers import CONFIG, OK, case, js, model, run, said, write
from support.servers import Reply, embeds, says

NO = {"type": "contains", "value": "no"}
ANY = {"type": "not-contains", "value": "☃"}
AT_AZURE = "/openai/deployments/d/chat/completions?api-version=1"


def outputs(report):
    return [result["output"] for result in report.results]


def test_templates_follow_javascript(project):
    wanted = {
        "{{ l }} {{ o }} {{ yes }} {{ n * 2.0 }} {{ o.nope.x }}|": "a,b [object Object] true 14 |",
        "{{ l | dump }} {{ l.length }} {{ l.join('-') }} {{ s.toUpperCase() }}{{ l[-1] }}": '["a","b"] 2 a-b HI',
        "{% if nope %}a{% elseif [] %}b{% endif %}{% for k, v in o %}{{ k }}={{ v }}{% endfor %}": "bk=1",
        "{{ s + n }} {{ n == '7' }} {{ n === '7' }} {{ 0 < n < 5 }}": "hi7 true false true",
        "{% set x = 1 %}{% for a in l %}{% set x = x + 1 %}{% endfor %}{{ x }}\n": "3\n",
        "{{ nope | default(s) }} {{ '{{kept}}' }} {{ chained }}": "hi {{kept}} hi, HI",
        '[{"content": "{{ quote }}"}]': '[\n  {\n    "content": "say \\"hi\\""\n  }\n]',
    }
    variables = {"l": ["a", "b"], "o": {"k": 1}, "s": "hi", "n": 7, "yes": True, "quote": 'say "hi"\n'}
    variables["chained"] = "{{ s }}, {{ s | upper }}"
    for number, template in enumerate(wanted):
        project.write(f"prompts/{number}.md", template.encode())
    test = {"vars": variables, "assert": [ANY], "options": {"disableVarExpansion": True}}
    assert outputs(run(project, test, prompts="file://prompts/*.md")) == list(wanted.values())


def test_each_test_runs_with_the_prompts_and_the_providers_that_it_allows(project):
    project.write("two.txt", "a {{out}}\n---\n b {{out}} \n")
    providers = [{"id": "echo", "label": "all"}, {"id": "echo", "label": "some", "prompts": ["terse"]}]
    prompts = ["file://two.txt", {"label": "terse", "raw": "{{out}}"}]
    report = run(project, case(), case(out="ok!", providers=["so*"]), providers=providers, prompts=prompts)
    assert [(one["target"], one["output"]) for one in report.results] == [
        ("all/two.txt 1", "a ok"),
        ("all/two.txt 2", "b ok"),
        ("all/terse", "ok"),
        ("some/terse", "ok"),
        ("some/terse", "ok!"),
    ]
    assert outputs(project.run("--target", "some")) == ["ok", "ok!"]


def test_one_failing_test_fails_in_every_kind_of_file(project):
    test = case(NO)
    project.write("deep/a.yaml", [test])
    project.write("deep/er/a.yaml", [test])
    project.write("one.yaml", test)
    project.write("a.json", [test])
    project.write("a.jsonl", json.dumps(test))
    project.write("a.csv", "\ufeffout,__expected\nok,contains: no\n")
    report = run(project, test, "deep/**/*.yaml", "file://one.yaml", "file://a.{json,jsonl,csv}")
    assert report.statuses == ["failed"] * 7
    assert len({one["case"] for one in report.results}) == 7
    assert project.run("a.csv:2").result["assertions"][0]["file"].endswith("a.csv")


def test_a_json_config_has_a_line_for_each_test(project):
    config = {"providers": ["echo"], "tests": [case(), case(NO)], "prompts": ["{{out}}"]}
    text = project.write("promptfooconfig.json", config).read_text()
    result = project.run("promptfooconfig.json:" + str(text[: text.index('"no"')].count("\n"))).result
    assert result["status"] == "failed"


def test_the_columns_of_a_table(project):
    project.write(
        "t.csv",
        "out,__expected1,__expected2,__threshold,__description,__metadata:kind[],__config:__expected2:threshold\n"
        '007,007,"contains-any: x, 00",,Keeps zeros,"a, b",\n'
        "ok,icontains:NO,levenshtein:okay,0.5,,,2\n"
        "ok,levenshtein:oh,,,,,\n",
    )
    assert run(project, "file://t.csv").statuses == ["passed", "passed", "failed"]
    assert project.run("--tag", "kind=b").result["case"].startswith("keeps-zeros-")


def test_variables_come_from_lists_and_files(project):
    project.write("notes/a.txt", " one\n")
    project.write("notes/b.txt", "two")
    project.write("data.yaml", "a: [1.0]")
    project.write("vars.yaml", {"x": "file://data.yaml", "y": [1, 2]})
    tests = [{"vars": {"x": ["p", "q"], "y": "file://notes/*.txt"}}, {"vars": "vars.yaml"}]
    report = run(project, *tests, prompts=["{{x}} {{y}}"], defaultTest={"assert": [ANY]})
    assert outputs(report) == ["p one", "p two", "q one", "q two", '{"a":[1]} 1,2']
    assert project.run("--case", report.results[2]["case"]).result["output"] == "q one"


def test_scenarios_lie_between_the_default_and_their_tests(project):
    project.write("default.yaml", {"vars": {"a": "d", "b": "d", "c": "d"}, "assert": [ANY]})
    project.write("sides.yaml", [{"vars": {"b": "s1", "c": "s1"}, "assert": [NO]}, {"vars": {"b": "s2"}}])
    scenario = {"config": "file://sides.yaml", "tests": [{"description": "Own", "vars": {"c": "t"}}]}
    report = run(project, {}, prompts=["{{a}} {{b}} {{c}}"], defaultTest="file://default.yaml", scenarios=[scenario])
    assert [(one["output"], one["status"]) for one in report.results] == [
        ("d d d", "passed"),
        ("d s1 t", "failed"),
        ("d s2 t", "passed"),
    ]
    assert [one["case"] for one in report.results[1:]] == ["scenarios[s1-s1/own]", "scenarios[s2/own]"]


def test_a_scenarios_test_is_an_error_only_with_the_config_that_leaves_it_short(project):
    scenario = {"config": [{"vars": {"out": "ok"}}, {}], "tests": [{"assert": [OK]}]}
    assert run(project, scenarios=[scenario]).statuses == ["passed", "passed", "error"]


def test_code_gets_the_variables_of_dot_env_and_of_the_config(project, node):
    project.write(".env", "FROM_FILE=a")
    project.write("data.yaml", "word: c")
    reply = "os.environ['FROM_FILE'] + os.environ['OWN'] + options['config']['data']['word']"
    project.write("app.py", f"import os\ndef call_api(prompt, options, context):\n    return {{'output': {reply}}}")
    check = js("const require = process.env.FROM_FILE; output === require + 'bc'")
    provider = {"id": "file://app.py", "config": {"data": "file://data.yaml"}}
    assert run(project, case(check), providers=[provider], env={"OWN": "b"}).statuses == ["passed"]


def test_a_url_as_a_provider_is_named_without_its_key(project, serve):
    server = serve("ok")
    result = run(project, providers=[f"{server.url}/ask?key=s3cr3t-s3cr3t"]).result
    assert (result["status"], result["target"]) == ("passed", f"{server.url}/ask")


def test_a_config_with_no_tests_runs_its_default(project):
    project.write(CONFIG, {"providers": "echo", "prompts": "ok", "defaultTest": {"assert": [OK]}})
    assert project.run().statuses == ["passed"]


def test_references_are_followed_across_files(project):
    project.write("lib/checks.yaml", {"no": NO, "both": [OK, {"$ref": "#/no"}], "vars": {"out": "ok no"}})
    tests = [
        case({"$ref": "#/assertionTemplates/ok"}),
        case({"$ref": "lib/checks.yaml#/no"}),
        {"vars": {"$ref": "lib/checks.yaml#/vars"}, "assert": {"$ref": "lib/checks.yaml#/both"}},
    ]
    templates = {"ok": OK, "app": {"id": "echo"}}
    report = run(project, *tests, assertionTemplates=templates, providers=[{"$ref": "#/assertionTemplates/app"}])
    assert (report.statuses, project.check()) == (["passed", "failed", "passed"], [])


def test_an_id_outlasts_a_move_and_a_change_of_assertions(project):
    before = run(project, case(description="Knows the window"), case(out="ok then"), case(out="ok then"))
    after = run(project, case(NO, out="ok then"), case(NO, out="new", description="Knows the window"))
    first, second, twin = (one["case"] for one in before.results)
    assert [one["case"] for one in after.results] == [second, first]
    assert (first[:-6], second[:-6], twin) == ("knows-the-window-", "ok-then-", f"{second}-2")


def test_scores(project, node):
    either = {"type": "assert-set", "threshold": 0.5, "assert": [OK, NO]}
    table = [
        (case(OK, js("0.5")), "passed", 0.75),
        (case(OK, NO | {"weight": 3}), "failed", 0.25),
        (case(OK, NO | {"weight": 3}, threshold=0.25), "passed", 0.25),
        (case(OK, js("0.5"), threshold=0.8), "failed", 0.75),
        (case(OK, NO | {"weight": 0}), "passed", 1),
        (case({"type": "python", "value": "return True\n"}, js("true\n")), "passed", 1),
        (case(either, OK), "passed", 0.75),
        (case({"type": "assert-set", "assert": [OK, NO]}, OK), "failed", 0.75),
        (case(OK, {"type": "not-javascript", "value": "output.no.such"}), "failed", 0.5),
        (case(OK, {"type": "cost", "threshold": 0}, {"type": "latency", "threshold": 500}), "passed", 1),
        (case(OK, {"type": "finish-reason", "value": "stop"}, threshold=0.1), "error", None),
    ]
    report = run(project, *(row[0] for row in table))
    assert [(one["status"], one["score"]) for one in report.results] == [row[1:] for row in table]


def test_a_set_and_its_members_each_feed_their_own_metric(project):
    group = {"type": "assert-set", "metric": "set", "threshold": 0.5, "assert": [OK, NO | {"metric": "member"}]}
    metrics = {one["name"]: one["value"] for one in run(project, case(group)).summary["metrics"]}
    assert (metrics["set"], metrics["member"]) == (1, 0)


def test_transforms_go_from_the_provider_to_the_test_to_the_assertion(project, node):
    project.write("t.py", "def get_transform(output, context):\n    return {'said': output, **context['vars']}")
    checks = [js("output.said === 'OK'"), {"type": "equals", "value": "ok", "transform": "output.out"}]
    checks.append({"type": "contains", "value": '{"said":"OK",'})
    provider = {"id": "echo", "transform": "output.toUpperCase()"}
    tests = [case(*checks, options={"transform": "file://t.py"}), case()]
    report = run(project, *tests, providers=[provider], defaultTest={"options": {"transform": "undefined"}})
    assert (report.statuses, outputs(report)) == (["passed", "error"], ["OK", "OK"])
    assert "returned nothing" in said(report.results[1])


def test_code_is_found_from_the_config_wherever_it_is_named(project, node):
    project.write("check.py", "def get_assert(output, context):\n    return context['test']['metadata']['fine']")
    project.write("app.py", "def call_api(prompt, options=None, context=None):\n    return {'output': options['id']}")
    test = case({"type": "python", "value": "file://check.py"}, provider="file://app.py", metadata={"fine": True})
    project.write("more/tests.yaml", [test])
    result = run(project, "more/tests.yaml").result
    assert (result["status"], result["output"]) == ("passed", "file://app.py")


def test_providers_and_prompts_in_code(project, node):
    project.write("prompt.js", "module.exports = ({vars}) => `${vars.out} {{out}}`;")
    project.write(
        "app.py", "def call_api(p, options, c):\n    return {'output': p + options['config']['m'], 'cost': 2}"
    )
    project.write(
        "app.mjs",
        """
        export default class {
          constructor(options) { this.mark = options.config.m; }
          async callApi(prompt, context) { return {output: [prompt, context.vars.out, this.mark]}; }
        }
        """,
    )
    project.write("my tool.py", "import json, sys\nprint(' ', sys.argv[1], json.loads(sys.argv[3])['vars'])")
    providers = [{"id": f"file://{name}", "config": {"m": "!"}} for name in ("app.py", "app.mjs")]
    providers.append(f'exec: "{sys.executable}" "my tool.py"')
    report = run(project, providers=providers, prompts=["file://prompt.js"])
    assert outputs(report) == ["ok ok!", '["ok ok","ok","!"]', "ok ok {'out': 'ok'}"]
    assert report.summary["cost_usd"] == 2


@pytest.mark.parametrize(
    ("code", "words"),
    [("return {'error': 'Out of tea'}", "Out of tea"), ("return 'ok'", "a mapping"), ("return {}", "no `output`")],
)
def test_a_provider_with_no_answer_is_an_error(project, code, words):
    project.write("app.py", f"def call_api(*_):\n    {code}")
    result = run(project, case(ANY), providers=["python:app.py"]).result
    assert result["status"] == "error" and words in said(result)


def test_http_keeps_values_as_text_and_keys_out_of_results(project, serve, monkeypatch, node):
    monkeypatch.setenv("APP_TOKEN", "s3cr3t-s3cr3t")
    server = serve(lambda request: {"data": {"text": "ok " + request.headers["authorization"]}})
    config = {
        "url": server.url + "/chat?q={{out}}",
        "headers": {"Authorization": "Bearer {{ env.APP_TOKEN }}"},
        "method": "POST",
        "body": {"message": "{{prompt}}"},
        "transformResponse": "json.data.text",
    }
    result = run(project, case(out='a&b="c"'), providers=[{"id": "http", "config": config}]).result
    (request,) = server.requests
    assert (request.path, request.json) == ("/chat?q=a%26b%3D%22c%22", {"message": 'a&b="c"'})
    assert request.headers["authorization"] == "Bearer s3cr3t-s3cr3t"
    assert result["status"] == "passed" and "s3cr3t" not in json.dumps(result)


def test_a_chat_prompt_goes_as_messages_with_promptfoos_defaults(project, serve):
    server = serve(says("ok"))
    project.write("chat.yaml", "- {role: system, content: Be brief.}\n- {role: user, content: '{{out}}'}")
    providers = [model(server, passthrough={"a": 1}), model(server, "anthropic:messages:claude-opus-5", max_tokens=9)]
    providers.append(model(server, "openai:o4-mini", temperature=1))
    write(project, providers=providers, prompts=["file://chat.yaml"]).run("--concurrency", "1")
    chat, anthropic, reasoning = (request.json for request in server.requests)
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "ok"}]
    assert chat == {"model": "mock", "messages": messages, "temperature": 0, "max_tokens": 1024, "a": 1}
    assert (anthropic["system"], anthropic["max_tokens"], "temperature" in anthropic) == ("Be brief.", 9, False)
    assert reasoning == {"model": "o4-mini", "messages": messages}


def test_tool_calls_are_the_output(project, serve, node):
    server = serve(says(None, [("look_up", {"id": 7})]))
    project.write("tools.json", [{"type": "function", "function": {"name": "look_up"}}])
    checks = [js("output[0].function.name === 'look_up'"), {"type": "finish-reason", "value": "tool_calls"}]
    assert run(project, case(*checks), providers=[model(server, tools="file://tools.json")]).statuses == ["passed"]
    assert server.requests[0].json["tools"][0]["function"] == {"name": "look_up"}


@pytest.mark.parametrize(
    ("name", "config", "env", "path", "header"),
    [
        ("openai:m", {}, {"OPENAI_BASE_URL": "URL/v1"}, "/v1/chat/completions", "Bearer vendor-key"),
        ("openai:m", {"apiBaseUrl": "URL"}, {}, "/chat/completions", None),
        ("openai:m", {"apiBaseUrl": "URL", "apiKeyEnvar": "MINE"}, {"MINE": "own"}, "/chat/completions", "Bearer own"),
        ("ollama:chat:m:7b", {}, {"OLLAMA_BASE_URL": "URL"}, "/v1/chat/completions", None),
        ("groq:m", {"apiBaseUrl": "URL", "apiKey": "{{env.K}}"}, {"K": "own"}, "/chat/completions", "Bearer own"),
        ("openrouter:a/m", {"apiBaseUrl": "URL", "apiKey": "own"}, {}, "/chat/completions", "Bearer own"),
        ("google:m", {"apiBaseUrl": "URL", "apiKey": "own"}, {}, "/chat/completions", "Bearer own"),
        (
            "azure:chat:d",
            {"apiBaseUrl": "{{env.MINE}}", "apiVersion": "1"},
            {"AZURE_API_KEY": "own", "MINE": "URL"},
            AT_AZURE,
            "own",
        ),
        ("azure:chat:d", {"apiBaseUrl": "URL", "apiVersion": "1"}, {"AZURE_API_KEY": "vendor-key"}, AT_AZURE, None),
    ],
)
def test_where_a_request_goes_and_with_which_key(project, serve, monkeypatch, name, config, env, path, header):
    server = serve(says("ok"))
    for variable, value in {"OPENAI_API_KEY": "vendor-key", **env}.items():
        monkeypatch.setenv(variable, value.replace("URL", server.url))
    config = {key: value.replace("URL", server.url) for key, value in config.items()}
    assert run(project, providers=[{"id": name, "config": config}]).statuses == ["passed"]
    (request,) = server.requests
    assert (request.path, request.headers.get("authorization") or request.headers.get("api-key")) == (path, header)


@pytest.mark.parametrize("name", ["openai:m", "anthropic:m", "groq:m", "openrouter:m", "google:m"])
def test_a_missing_key_is_named(project, name):
    assert f"`{name[:-2].upper()}_API_KEY` is not set" in said(run(project, providers=[name]).result)


STEPS = '{"steps": ["Read it."]}'


@pytest.mark.parametrize(
    ("check", "replies", "status", "score"),
    [
        ({"type": "llm-rubric"}, ['Well: {"pass": true, "score": 0.6}'], "passed", 0.6),
        ({"type": "llm-rubric", "threshold": 0.7}, ['{"pass": true, "score": 0.6}'], "failed", 0.6),
        ({"type": "llm-rubric", "threshold": 0.7}, ['{"pass": false, "score": 0.9}'], "failed", 0.9),
        ({"type": "llm-rubric"}, ['{"score": 0.1}'], "passed", 0.1),
        ({"type": "not-llm-rubric"}, ['{"pass": "false"}'], "passed", 1),
        ({"type": "llm-rubric"}, ['{"pass": true, "score": 0}'], "error", None),
        ({"type": "llm-rubric"}, ['It claims {"pass": true}. I say {"pass": false}'], "error", None),
        ({"type": "not-llm-rubric"}, ["{}"], "error", None),
        ({"type": "not-llm-rubric"}, [Reply("down", 404)], "error", None),
        ({"type": "factuality"}, ['{"category": "B"}'], "passed", 1),
        ({"type": "factuality"}, ["(D) They differ."], "failed", 0),
        ({"type": "model-graded-closedqa"}, ["It does.\nY"], "passed", 1),
        ({"type": "model-graded-closedqa"}, ["NOT REALLY"], "error", None),
        ({"type": "g-eval"}, [STEPS, '{"score": 7}'], "passed", 0.7),
        ({"type": "g-eval", "value": ["a", "b"]}, [STEPS, '{"score": 9}', STEPS, '{"score": 4}'], "failed", 0.65),
        ({"type": "g-eval"}, [STEPS, '{"score": 70}'], "error", None),
    ],
)
def test_a_judges_reply_is_scored_by_promptfoos_rule(project, serve, check, replies, status, score):
    server = serve(*(says(one) if isinstance(one, str) else one for one in replies))
    result = run(project, case({"value": "Is kind."} | check, options={"provider": model(server)})).result
    assert (result["status"], result["score"]) == (status, score)


def test_the_nearest_grader_is_asked(project, serve):
    servers = {name: serve(says('{"pass": true}')) for name in ("own", "test", "default", "project")}
    rubric = {"type": "llm-rubric", "value": "About {{out}}."}
    own = rubric | {"provider": model(servers["own"]), "rubricPrompt": "{{rubric}} {{output}} {{out}}"}
    tests = [case(own, rubric, options={"provider": model(servers["test"])}), case(rubric)]
    project.write("evalens.yaml", {"judge": servers["project"].openai()})
    assert run(project, *tests, defaultTest={"options": {"provider": model(servers["default"])}}).exit_code == 0
    assert run(project, case(rubric)).exit_code == 0
    assert project.run("--no-judge").statuses == ["skipped"]
    assert [len(server.requests) for server in servers.values()] == [1, 1, 1, 1]
    assert servers["own"].requests[0].json["messages"] == [{"role": "user", "content": "About ok. ok ok"}]


def test_the_provider_of_the_default_test_grades_where_no_grader_is_named(project, serve):
    server = serve(says('{"pass": false}'))
    report = run(project, case({"type": "llm-rubric", "value": "Kind."}), defaultTest={"provider": model(server)})
    assert (report.statuses, len(server.requests)) == (["failed"], 2)


def test_similar_passes_on_any_one_text(project, serve):
    server = serve(embeds(lambda text: [1, 5 * ("far" in text)]))
    grader = {"embedding": model(server, "openai:embedding:m")}
    tests = [case({"type": "similar", "value": value}) for value in ("far", ["far", "near"])]
    assert run(project, *tests, defaultTest={"options": {"provider": grader}}).statuses == ["failed", "passed"]


@pytest.mark.parametrize(
    ("kind", "prompt", "words"),
    [
        ("llm-rubric", "Grade by {{rubric}}", "never shows the judge `{{ output }}`"),
        ("llm-rubric", [{"role": "user", "content": "{{output}} {{rubrik}}"}], "`rubrik`"),
        ("factuality", "{{ideal}} {{output}}", "`completion`"),
    ],
)
def test_a_grader_is_not_asked_with_a_hole_in_its_prompt(project, serve, kind, prompt, words):
    server = serve(says('{"pass": true, "category": "C"}'))
    result = run(
        project, case({"type": kind, "value": "Yes", "rubricPrompt": prompt, "provider": model(server)})
    ).result
    assert (result["status"], server.requests) == ("error", [])
    assert words in said(result)


def test_an_item_of_a_list_is_read_from_its_file(project):
    project.write("banned.txt", "ok\n")
    check = {"type": "not-contains-any", "value": ["no", "file://banned.txt"]}
    assert run(project, case(check), case(check, out="fine")).statuses == ["failed", "passed"]


def test_a_file_of_tests_names_its_file_of_variables_from_its_own_folder(project):
    project.write("vars.yaml", {"out": "by the config"})
    project.write("deep/vars.yaml", {"out": "by the tests"})
    project.write("deep/tests.yaml", [{"vars": name, "assert": [ANY]} for name in ("vars.yaml", "file://vars.yaml")])
    assert outputs(run(project, "file://deep/tests.yaml")) == ["by the tests", "by the config"]


def test_a_test_with_its_own_output_needs_no_variables_for_the_prompt(project):
    assert run(project, case(), {"providerOutput": "ok", "assert": [OK]}).statuses == ["passed", "passed"]


def test_a_tests_own_output_goes_through_each_providers_transform(project, node):
    providers = ["echo", "echo", {"id": "echo", "transform": "output.toUpperCase()"}]
    assert run(project, case(providerOutput="ok"), providers=providers).statuses == ["passed", "failed"]


def test_an_own_output_that_is_false_in_javascript_is_none(project):
    assert outputs(run(project, *(case(providerOutput=one) for one in ("", 0, False)))) == ["ok"] * 3


@pytest.mark.parametrize(
    ("inner", "good", "bad"),
    [
        ({"$ref": "#/definitions/thing", "required": ["a"]}, {"a": 1}, {}),
        ({"type": ["string"], "nullable": True}, None, 1),
        ({"format": "email"}, "a@shop.example", "a@b"),
    ],
)
def test_a_schema_means_what_it_does_to_ajv(project, inner, good, bad):
    schema = {"definitions": {"thing": {"type": "object"}}, "type": "object", "properties": {"enum": inner}}
    tests = (case({"type": "is-json", "value": schema}, out=json.dumps({"enum": one})) for one in (good, bad))
    assert run(project, *tests).statuses == ["passed", "failed"]


def test_formats_in_a_schema_are_checked_or_marked(project):
    texts = [("uuid", "0a1b2c3d-0000-4000-8000-00000000000F"), ("uuid", "0a1b"), ("email", "a.b+c@shop.example")]
    texts += [("email", "not @ all"), ("hostname", "shop.example")]
    tests = (
        case({"type": "is-json", "value": {"type": "array", "items": {"format": name}}}, out=json.dumps([text]))
        for name, text in texts
    )
    assert run(project, *tests).statuses == ["passed", "failed", "passed", "failed", "error"]


def test_a_run_by_tag_keeps_its_broken_tests(project):
    broken = case({"type": "contians", "value": "ok"})
    project.write("tests.csv", "out,__metadata:team,__expected\nok,a,contains\nok,b,contains\n")
    tests = [case(), broken, case(metadata={"team": "b"}), broken | {"metadata": {"team": "b"}}, "file://tests.csv"]
    scenario = {"config": [{"metadata": {"team": "c"}}], "tests": [case(), broken]}
    write(project, *tests, defaultTest={"metadata": {"team": "a"}}, scenarios=[scenario])
    assert project.run("--tag", "team=a").statuses == ["passed", "error", "error"]
    assert project.run("--tag", "team=c").statuses == ["passed", "error"]


def test_an_empty_transform_turns_off_that_of_the_default_test(project):
    tests = [case(), case(options={"transform": ""})]
    project.write("no.py", "def get_transform(output, context):\n    return 'no'\n")
    assert run(project, *tests, defaultTest={"options": {"transform": "file://no.py"}}).statuses == ["failed", "passed"]


@pytest.mark.parametrize("unread", ["file://missing.yaml", "file://broken.yaml", 'description: "open'])
def test_a_run_by_tag_keeps_what_cannot_be_read(project, unread):
    project.write("broken.yaml", "just text")
    good = json.dumps(case(metadata={"team": "a"}))
    project.write(CONFIG, f"providers: [echo]\nprompts: ['{{{{out}}}}']\ntests:\n  - {good}\n  - {unread}\n")
    assert project.run("--tag", "team=a").statuses == ["passed", "error"]


def test_a_scenario_that_asks_to_run_alone_makes_the_config_serial(project):
    write(project, scenarios=[{"config": [{}], "tests": [case(options={"runSerially": True})]}])
    (suite,) = load(Workspace([project.root]), [project.root / CONFIG])
    assert suite.concurrency == 1


def test_assertions_that_only_look_alike_are_read_apart(project):
    values = ("1.10", "'1.10'", "1.1", "1", "true", "'1'")
    tests = "".join(f"  - {{vars: {{out: '1.10'}}, assert: [{{type: equals, value: {one}}}]}}\n" for one in values)
    project.write(CONFIG, f"providers: [echo]\nprompts: ['{{{{out}}}}']\ntests:\n{tests}")
    expected = [result["assertions"][0]["message"] or "passed" for result in project.run().results]
    assert [text.count('"1.1"') for text in expected] == [1, 0, 1, 0, 0, 0]
    assert [(one["line"], one["code"]) for one in project.check()] == [(4, "retyped")]
