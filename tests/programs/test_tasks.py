"""Generated cases, environments and weighted metrics."""

import pytest

import evalens
from programs.helpers import evaluate, metrics, program
from running.helpers import ECHO, said

GENERATOR = """
    import random

    def make(seed):
        open("called", "a").write(f"{seed} ")
        for name in ("a", "b"):
            number = random.Random(seed).randrange(1000)
            yield {"id": name, "tags": [name], "input": f"{{{{ {number} }}}}", "expected": f"{{{{ {number} }}}}"}
"""
NODE = {"id": "made", "generate": "cases.py:make", "seeds": [1, 2], "assert": [{"type": "equals"}]}


def test_each_seed_makes_its_cases_and_only_a_run_calls_the_generator(project):
    project.write("cases.py", GENERATOR)
    project.suite({"target": ECHO, "cases": [NODE]})
    assert (project.check(), project.cli("doctor").exit_code, (project.root / "called").exists()) == ([], 0, False)
    report = project.run()
    assert [(one["case"], one["status"], one["output"]) for one in report.results] == [
        (f"made[{seed}/{name}]", "passed", f"{{{{ {number} }}}}")
        for seed, number in ((1, 137), (2, 978))
        for name in "ab"
    ]


def test_generated_cases_can_be_selected(project):
    project.write("cases.py", GENERATOR)
    project.suite({"target": ECHO, "cases": [NODE, NODE | {"id": "other", "seeds": [3]}]})
    assert project.run("--case", "made[2/a]").result["case"] == "made[2/a]"
    assert (project.root / "called").read_text() == "1 2 "
    assert [one["case"] for one in project.run("--tag", "b").results] == ["made[1/b]", "made[2/b]", "other[3/b]"]
    assert project.cli("run", "--case", "made[3/a]").exit_code == 2


@pytest.mark.parametrize("body", ["raise ValueError", "return [{'tags': ['b'], 'imput': 'a'}]"])
def test_a_run_by_tag_does_not_pass_by_leaving_out_a_broken_generator(project, body):
    project.write("cases.py", GENERATOR)
    project.write("broken.py", f"def make(seed): {body}")
    cases = [NODE, NODE | {"id": "broken", "generate": "broken.py:make"}]
    assert evaluate(project, ECHO, cases, "--tag", "b").exit_code == 2
    assert evaluate(project, ECHO, cases, metrics={"pass_rate": {"min": 0.1}}).exit_code == 2


def test_an_edit_of_the_generator_makes_its_outputs_stale(project):
    project.write("cases.py", GENERATOR)
    evaluate(project, ECHO, [NODE])
    assert set(project.run("--regrade").statuses) == {"passed"}
    project.write("cases.py", GENERATOR + "\n    # An edit.")
    assert "`cases.py` has changed" in project.run("--regrade").results[0]["message"]


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("raise ValueError('oh')", "raised ValueError"),
        ("return []", "gave none for the seed 1"),
        ("return {'input': 'a'}", "must return or yield cases"),
        ("return [{'input': 'a'}]", "nothing to check"),
        ("return [{'input': 'a', 'asert': CHECKS}]", "Did you mean `assert`"),
        ("return [{'assert': CHECKS}]", "needs `input`"),
        ("return [{'input': {'file': 'cases.py'}, 'assert': CHECKS}]", "`input.file` cannot be used here"),
        ("return [{'include': 'more.cases.jsonl'}]", "`include` cannot be used here"),
        ("return [{'turns': [{'input': 'a', 'then': 'kill'}], 'assert': CHECKS}]", "`then` is for a `program`"),
        ("return [{'id': 'a', 'input': 'a', 'assert': CHECKS}] * 2", "already used"),
        ("return [3]", "a case, such as"),
    ],
)
def test_a_generators_mistake_is_an_error_and_the_other_cases_run(project, body, wanted):
    project.write("cases.py", f"CHECKS = [{{'type': 'contains', 'value': 'a'}}]\ndef make(seed): {body}")
    written = {"id": "written", "input": "a", "assert": [{"type": "equals", "value": "a"}]}
    report = evaluate(project, ECHO, [written, {"generate": "cases.py:make", "seeds": [1]}])
    assert (report.exit_code, report.statuses[0], report.statuses[-1]) == (2, "passed", "error")
    assert wanted in said(report.results[-1])


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        ({"seeds": [1, 1]}, "1"),
        ({"seeds": []}, "[]"),
        ({"input": "a"}, '"generate"'),
        ({"generate": "missing.py:make"}, '"missing.py:make"'),
        ({"expected": "a"}, '"expected"'),
    ],
)
def test_a_mistake_in_its_entry_is_underlined(project, keys, text):
    project.write("cases.py", GENERATOR)
    assert [one["text"] for one in project.suite({"target": ECHO, "cases": [NODE | keys]}).check()] == [text]


SHOP = """
    class Shop:
        tools = ["buy"]

        def __init__(self, given):
            self.task = given["task"]
            self.state = {"stock": given["stock"]}

        async def call(self, tool, arguments):
            self.state["stock"] -= arguments["count"]
            return {"ok": True}
"""
BUYER = """
    import json, sys
    start = json.loads(input())
    for action in start["task"]:
        print(json.dumps(action), flush=True)
        if "tool" in action:
            print(input(), file=sys.stderr)
"""
BUY = {"tool": "buy", "arguments": {"count": 2}}


def shop(project, *scripts, **settings):
    project.write("shop.py", SHOP)
    checks = [{"type": "equals", "of": "state", "path": "$.stock", "value": 5}, {"type": "tool-called", "name": "buy"}]
    cases = [{"input_json": {"task": actions, "stock": 7}, "assert": checks} for actions in scripts]
    return evaluate(project, program(project, BUYER, environment="shop.py:Shop", **settings), cases)


def test_the_final_state_is_graded_and_each_case_gets_a_new_one(project):
    done = {"finish": True, "message": "Bought."}
    report = shop(project, [BUY, done], [BUY, BUY, done], [BUY, {"finish": True}], [done])
    assert (report.statuses, report.results[0]["output"]) == (["passed", "failed", "passed", "failed"], "Bought.")


def test_a_program_that_breaks_the_protocol_fails_and_its_state_is_still_graded(project):
    wrong = [{"finish": 1}, {"finish": True, "message": 3}, {"finish": True, "more": 1}, BUY | {"more": 1}, []]
    nothing = {"tool": "buy", "arguments": {"count": 0}}
    report = shop(project, *([BUY, last] for last in wrong), [BUY], [BUY, nothing, nothing, nothing], max_steps=3)
    for result in report.results:
        assert [one["status"] for one in result["assertions"]] == ["failed", "passed", "passed"]
    assert "`max_steps` of 3" in said(report.results[-1])
    assert '{"type": "tool_result", "result": {"ok": true}, "remaining_actions": 2}' in said(report.results[-2])


def test_an_environment_that_raises_is_an_error(project):
    result = shop(project, [{"tool": "buy", "arguments": {}}]).result
    assert (result["status"], "KeyError" in said(result)) == ("error", True)


def test_the_sdk_passes_a_generator_and_an_environment_as_callables(project):
    class Lamp:
        task, tools = [{"tool": "on", "arguments": {}}, {"finish": True}], ("on",)

        def __init__(self, given):
            self.state = "off"

        def call(self, tool, arguments):
            self.state = tool

    project.write("solution/main.py", BUYER)
    target = evalens.ProgramTarget(project.root / "solution", environment=Lamp, image="unused")
    case = evalens.Case(
        id="lamp", generate=lambda seed: [{"input": "x"}], seeds=[1, 2], assertions=[evalens.Equals("on", of="state")]
    )
    run = evalens.run(
        evalens.Suite(target=target, cases=[case], folder=project.root), backend="local", trust_local=True
    )
    assert [(one.case, one.status) for one in run.results] == [("lamp[1/1]", "passed"), ("lamp[2/1]", "passed")]


def labelled(name, **verdicts):
    """A case with an assertion for each letter of each label's verdicts: Passed, Failed or an Error."""
    kinds = {"P": {"type": "contains"}, "F": {"type": "not-contains"}, "E": {"type": "contains", "of": "state"}}
    checks = [kinds[one] | {"value": "ok", "label": label} for label, letters in verdicts.items() for one in letters]
    return {"id": name, "turns": [{"input": "ok", "assert": [check]} for check in checks]}


def test_the_score_is_the_weighted_mean_of_dimensions_in_which_each_case_counts_once(project):
    cases = [labelled("a", x="PPPF", y="P"), labelled("b", x="P"), labelled("c", y="P", other="F")]
    report = evaluate(project, ECHO, cases, metrics={"x": {"weight": 3}, "y": {"weight": 1}, "score": {"min": 0.625}})
    found = metrics(report, "echo")
    assert [(found[name]["value"], found[name]["count"]) for name in ("x", "y", "score")] == [
        (0.5, 2),
        (1, 2),
        (0.625, 3),
    ]
    assert report.exit_code == 0
    assert metrics(project.run("--case", "b"), "echo")["score"]["value"] == 1


@pytest.mark.parametrize(
    ("verdicts", "gates", "exit_code"),
    [
        ("PF", {"score": {"min": 0.5}}, 0),
        ("PF", {"score": {"min": 0.6}}, 1),
        ("PF", {"score": {"min": 0.5}, "x": {"weight": 1, "min": 1}}, 1),
        ("PE", {"score": {"min": 0.6}}, 2),
        ("PF", {"resolution_rate": {"min": 1}}, 1),
        ("PP", {"resolution_rate": {"min": 1}}, 0),
        ("FE", {"resolution_rate": {"min": 1}}, 2),
    ],
)
def test_gates_decide_the_exit_code(project, verdicts, gates, exit_code):
    cases = [labelled(f"c{number}", x=one) for number, one in enumerate(verdicts)]
    assert evaluate(project, ECHO, cases, metrics={"x": {"weight": 1}} | gates).exit_code == exit_code


def test_a_dimension_that_nothing_measured_is_not_taken_for_met(project):
    project.write("cases.py", GENERATOR)
    node = NODE | {"assert": [{"type": "equals", "label": "x"}]}
    gates = {"x": {"weight": 1}, "misspelt": {"weight": 1}, "score": {"min": 0.9}}
    assert evaluate(project, ECHO, [node], metrics=gates).exit_code == 2
