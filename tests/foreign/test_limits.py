"""What a few lines can expand to is refused past a limit, at its place, and leaves the other cases running."""

import pytest

from foreign import agentv_helpers as agentv
from foreign.promptfoo_helpers import case, run, said, write

MEGABYTE = "x" * 1_000_000


def errors(project):
    return [(one["code"], one["message"]) for one in project.check() if one["severity"] == "error"]


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("{% for a in out %}{% for b in out %}{% for c in out %}{% endfor %}{% endfor %}{% endfor %}", "steps"),
        ("{% for a in out %}{% for b in out %}{{ out }}{% endfor %}{% endfor %}", "characters"),
        ("{% set s = out %}{% for a in out %}{% set s = s + s %}{% endfor %}", "characters"),
        ("{% set s = out %}{% for a in out %}{% set s = s ~ s %}{% endfor %}", "characters"),
        ("{% set s = [out] %}{% for a in out %}{% set s = [s, s] %}{% endfor %}{{ s }}", "characters"),
        ("{{ out | replace('x', out) | replace('x', out) | replace('x', out) }}\n", "characters"),
        ("{% set s = out | replace('x', out) %}{% for a in out %}{% set t = s | upper %}{% endfor %}", "characters"),
        ("{% for a in range(1000000000) %}{% endfor %}", "does not support a call of `range`"),
        ("{% macro m() %}{{ m() }}{{ m() }}{% endmacro %}{{ m() }}", "does not support `macro`"),
        ("{{ " + "(" * 2000 + "1" + ")" * 2000 + " }}", "too deep"),
    ],
    ids=range(10),
)
def test_a_template_cannot_run_away(project, template, words):
    result = run(project, case(out="x" * 1000), prompts=[template]).result
    assert (result["status"], words in said(result)) == ("error", True), said(result)


@pytest.mark.parametrize("prompt", ["{{out}}" * 21, '["{{out}}"' + ', "{{out}}"' * 20 + "]"], ids=["plain", "json"])
def test_the_texts_of_a_prompt_share_one_limit(project, prompt):
    report = run(project, case(out=MEGABYTE), case(out="ok"), prompts=[prompt])
    assert report.statuses == ["error", "passed"]
    assert "20,000,000 characters" in said(report.results[0])


def test_variables_cannot_grow_without_end_in_each_other(project):
    variables = {"out": MEGABYTE, "copy": "{{out}}", **lists(3)}
    report = run(project, case(vars=variables), case())
    assert report.statuses == ["error", "passed"]
    assert "grow by more than" in said(report.results[0])


def ref(name):
    return {"$ref": f"#/definitions/{name}"}


@pytest.mark.parametrize(
    ("definitions", "words"),
    [
        ({"0": ref(0)}, "leads back to itself"),
        ({"0": [[[ref(1)]]], "1": {"a": ref(0)}}, "leads back to itself"),
        ({str(n): [ref(n + 1)] * 10 for n in range(9)} | {"9": 1}, "stands for more than"),
        ({"0": [ref(1)] * 21, "1": MEGABYTE}, "stands for more than"),
    ],
)
def test_references_are_bounded(project, definitions, words):
    report = run(project, case(metadata={"more": ref(0)}), case(), definitions=definitions)
    assert report.statuses == ["error", "passed"]
    ((code, message),) = errors(project)
    assert (code, words in message) == ("bad-reference", True)


def test_files_of_tests_cannot_nest_without_end(project):
    project.write("a.yaml", [case(), "file://b.yaml"])
    project.write("b.yaml", ["file://a.yaml"])
    assert [code for code, _ in errors(write(project, "file://a.yaml"))] == ["cyclic-include"]
    for number in range(20):
        project.write(f"{number}.yaml", [f"file://{number + 1}.yaml"])
    assert [code for code, _ in errors(write(project, "file://0.yaml"))] == ["limit"]


def lists(count):
    return {f"v{number}": list("abcdefghij") for number in range(count)}


def test_a_test_whose_lists_multiply_too_far_is_one_error(project):
    report = run(project, case(vars={"out": "ok", **lists(30)}), case())
    assert report.statuses == ["error", "passed"]
    assert "more than 100,000 tests" in said(report.results[0])


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"defaultTest": {"vars": lists(5)}, "tests": [case(out=f"ok{n}") for n in range(11)]}, "1,100,000 cases"),
        ({"scenarios": [{"config": [{"vars": lists(5)}] * 11, "tests": [case()]}]}, "1,100,001 cases"),
        ({"scenarios": [{"config": [{}] * 300, "tests": [case()] * 300}]}, "more than 50,000 tests"),
        ({"providers": ["echo"] * 40, "prompts": ["{{out}}"] * 40}, "more than 1,000 targets"),
    ],
)
def test_a_config_that_multiplies_too_far_is_refused_whole(project, keys, words):
    ((code, message),) = errors(write(project, **keys))
    assert (code, words in message) == ("limit", True), message
    outcome = project.cli("run")
    assert (outcome.exit_code, words in " ".join(outcome.output.split())) == (2, True)


@pytest.mark.parametrize("holder", ["tests", "prompts"])
def test_a_glob_cannot_spell_out_without_end(project, holder):
    ((_, message),) = errors(write(project, **{holder: ["file://" + "{a,b}" * 40 + ".yaml"]}))
    assert "more than" in message


def templates(project, width):
    for name, item in (("a", {"include": "b"}), ("b", {"include": "c"}), ("c", agentv.has("x"))):
        project.write(f".agentv/templates/{name}.yaml", agentv.as_yaml({"assertions": [item] * width}))


@pytest.mark.parametrize("name", ["a", "${{ NAME }}"])
def test_agentv_templates_cannot_multiply_too_far(project, monkeypatch, name):
    monkeypatch.setenv("NAME", "a")
    templates(project, 200)
    tests = agentv.case("many", "x", {"include": name}), agentv.case("one", "x", agentv.has("x"))
    report = agentv.suite(project, *tests).run()
    assert report.statuses == ["error", "passed"]
    assert "more than 10,000 assertions" in said(report["many"])


def test_agentv_templates_are_limited_over_the_whole_suite(project):
    templates(project, 20)
    agentv.suite(project, *(agentv.case(str(n), f"x{n}", {"include": "a"}) for n in range(600)))
    assert ["5,000,000 assertions" in message for _, message in errors(project)] == [True]


def test_an_agentv_template_cannot_hide_itself_in_a_composite(project, monkeypatch):
    monkeypatch.setenv("NAME", "a")
    composite = {"type": "composite", "name": "c", "aggregator": {"type": "weighted_average"}}
    looping = composite | {"assertions": [{"include": "${{ NAME }}"}]}
    project.write(".agentv/templates/a.yaml", agentv.as_yaml({"assertions": [looping]}))
    assert "nested 3 deep" in said(agentv.suite(project, agentv.case("a", "x", {"include": "a"})).run().result)


def test_agentv_variables_are_limited(project):
    agentv.suite(project, agentv.case("a", "{{ big }}" * 21, agentv.has("x"), vars={"big": MEGABYTE}))
    assert [code for code, _ in errors(project)] == ["limit"]


@pytest.mark.parametrize("execution", [{"trials": {"count": 1001}}, {"targets": ["default"] * 1001}])
def test_agentv_trials_and_targets_are_limited(project, execution):
    ((_, message),) = errors(agentv.suite(project, agentv.case("a", "x", agentv.has("x")), execution=execution))
    assert "1000" in message.replace(",", "")


def test_a_chain_of_agentv_targets_is_limited(project):
    chain = {f"t{n}": {"use_target": f"t{n + 1}"} for n in range(20)} | {"t20": agentv.COPY}
    agentv.targets(project, {"use_target": "t0"}, **chain)
    assert "more than 16 targets" in said(agentv.suite(project, agentv.case("a", "x", agentv.has("x"))).run().result)
